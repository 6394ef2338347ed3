// Dead code elimination: of nodes, of stores, and of what loops carry and branches yield.
#include <algorithm>
#include <utility>

#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

using TensorSet = HashSet<TensorId>;

void RemoveFromBlock(Block& block);

bool IsNeeded(const Node& node, const TensorSet& read) {
  const auto is_read = [&](TensorId tensor) { return read.contains(tensor); };
  return std::ranges::any_of(node.outputs, is_read) || HasEffects(node);
}

void KeepOnly(const std::vector<bool>& keeps, Tensors& tensors) {
  Tensors kept;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (keeps[i]) kept.push_back(tensors[i]);
  }
  tensors = std::move(kept);
}

// Which carried tensors the condition, an effect or an output in `is_read` depends on.
std::vector<bool> NeededInLoop(const Node& node, const Tensors& carried,
                               const std::vector<bool>& is_read) {
  HashMap<TensorId, Tensors> sources;
  Tensors pending = node.blocks[0].results;
  for (const Block& block : node.blocks) {
    for (const Node& inner : block.nodes) {
      const Tensors inputs = Inputs(inner);
      for (TensorId output : inner.outputs) sources[output] = inputs;
      if (HasEffects(inner)) pending.insert(pending.end(), inputs.begin(), inputs.end());
    }
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    sources[carried[i]] = {node.blocks[1].results[i]};
    if (is_read[i]) pending.push_back(carried[i]);
  }
  TensorSet needed;
  while (!pending.empty()) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    if (!needed.insert(tensor).second) continue;
    const Tensors& more = sources[tensor];
    pending.insert(pending.end(), more.begin(), more.end());
  }
  std::vector<bool> keeps(carried.size());
  for (size_t i = 0; i < carried.size(); ++i) keeps[i] = needed.contains(carried[i]);
  return keeps;
}

void RemoveUnreadOutputs(Node& node, const TensorSet& read) {
  std::vector<bool> keeps(node.outputs.size());
  for (size_t i = 0; i < keeps.size(); ++i) keeps[i] = read.contains(node.outputs[i]);
  if (std::ranges::count(keeps, false) == 0) return;

  if (auto* stage = std::get_if<Stage>(&node.op); stage != nullptr && !stage->is_update()) {
    const auto is_unread = [&](const Store& store) { return !read.contains(store.tensor); };
    std::erase_if(stage->stores, is_unread);
    std::erase_if(stage->final_stores, is_unread);
    KeepOnly(keeps, node.outputs);
  } else if (auto* loop = std::get_if<While>(&node.op)) {
    keeps = NeededInLoop(node, loop->carried, keeps);
    for (Tensors* list : {&node.operands, &loop->carried, &node.blocks[1].results, &node.outputs}) {
      KeepOnly(keeps, *list);
    }
  } else if (std::holds_alternative<Case>(node.op)) {
    for (Block& branch : node.blocks) KeepOnly(keeps, branch.results);
    KeepOnly(keeps, node.outputs);
  }
}

void RemoveFromBlock(Block& block) {
  TensorSet read(block.results.begin(), block.results.end());
  std::vector<Node> kept;
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    if (!IsNeeded(*node, read)) continue;
    RemoveUnreadOutputs(*node, read);
    for (Block& inner : node->blocks) RemoveFromBlock(inner);
    for (TensorId input : Inputs(*node)) read.insert(input);
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  block.nodes = std::move(kept);
}

}  // namespace

void RemoveUnused(Graph& graph) {
  for (GraphFunction& function : graph.functions) RemoveFromBlock(function.body);
}

}  // namespace tenon
