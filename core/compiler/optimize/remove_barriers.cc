#include <utility>

#include "core/compiler/graph/rename.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

void RemoveFromBlock(Block& block, Renaming& renaming) {
  for (Node& node : std::exchange(block.nodes, {})) {
    renaming.ApplyOutsideBlocks(node);
    for (Block& inner : node.blocks) RemoveFromBlock(inner, renaming);
    if (std::holds_alternative<Barrier>(node.op)) {
      renaming.Add(node.outputs, node.operands);
      node = {.op = Barrier{}};
    }
    block.nodes.push_back(std::move(node));
  }
  renaming.Apply(block.results);
}

}  // namespace

void RemoveBarriers(Graph& graph) {
  Renaming renaming;
  for (GraphFunction& function : graph.functions) RemoveFromBlock(function.body, renaming);
}

}  // namespace tenon
