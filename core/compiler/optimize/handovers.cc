// DonateParameters and RemakeFills: each saves the copy that a node would make of what it
// overwrites.
#include <utility>

#include "core/compiler/graph/rename.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// A smaller copy costs less than a kernel's launch.
constexpr int64_t kMinRemadeBytes = 4096;

// For each tensor that is made by overwriting a parameter, the parameter's number.
using Origins = HashMap<TensorId, int>;

void Inherit(TensorId from, TensorId to, Origins& origins) {
  if (const auto found = origins.find(from); found != origins.end()) {
    origins.emplace(to, found->second);
  }
}

void TraceOrigins(Graph& graph, const Block& block, Origins& origins) {
  for (const Node& node : block.nodes) {
    for (const auto [from, to] : Handovers(graph, node)) Inherit(from, to, origins);
    if (const Stage* map = AsPlainMap(graph, node)) {
      if (const auto source = ReshapedTensor(graph, *map)) {
        Inherit(*source, node.outputs[0], origins);
      }
    }
    const bool is_barrier = std::holds_alternative<Barrier>(node.op);
    for (size_t i = 0; is_barrier && i < node.outputs.size(); ++i) {
      Inherit(node.operands[i], node.outputs[i], origins);
    }
    if (!std::holds_alternative<Case>(node.op)) continue;
    for (const Block& branch : node.blocks) {
      TraceOrigins(graph, branch, origins);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        Inherit(branch.results[i], node.outputs[i], origins);
      }
    }
  }
}

void FindDonors(Graph& graph, GraphFunction& function) {
  Origins origins;
  for (int i = 0; i < std::ssize(function.parameters); ++i) origins[function.parameters[i]] = i;
  TraceOrigins(graph, function.body, origins);
  HashSet<int> donated;
  for (TensorId result : function.body.results) {
    const auto origin = origins.find(result);
    const bool has_donor = origin != origins.end() && donated.insert(origin->second).second;
    function.donors.push_back(has_donor ? std::optional(origin->second) : std::nullopt);
  }
}

class FillRemaker {
 public:
  explicit FillRemaker(Graph& graph) : graph_(graph) {}

  void Visit(Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) {
      for (Block& inner : node.blocks) Visit(inner);
      if (IsLargeFill(node)) fills_.emplace(node.outputs[0], node);
      if (auto* stage = std::get_if<Stage>(&node.op)) {
        for (TensorId& tensor : stage->updated) Remake(tensor, block);
      }
      if (std::holds_alternative<While>(node.op)) {
        for (TensorId& tensor : node.operands) Remake(tensor, block);
      }
      for (const std::optional<int> operand : Aliases(graph_, node)) {
        if (operand) Remake(node.operands[*operand], block);
      }
      block.nodes.push_back(std::move(node));
    }
  }

 private:
  bool IsLargeFill(const Node& node) const {
    const Stage* map = AsPlainMap(graph_, node);
    return map != nullptr && ValueOf(*map)->axes == 0 && IsView(*map) &&
           graph_.bytes(node.outputs[0]) >= kMinRemadeBytes;
  }

  void Remake(TensorId& tensor, Block& block) {
    const auto fill = fills_.find(tensor);
    if (fill == fills_.end()) return;
    Renaming renaming;
    block.nodes.push_back(Clone(graph_, fill->second, renaming));
    tensor = renaming(tensor);
  }

  Graph& graph_;
  HashMap<TensorId, Node> fills_;
};

}  // namespace

// The entry's donors are its caller's choice. Each other function follows those that it calls.
void DonateParameters(Graph& graph) {
  for (size_t i = 1; i < graph.functions.size(); ++i) FindDonors(graph, graph.functions[i]);
}

void RemakeFills(Graph& graph) {
  for (GraphFunction& function : graph.functions) FillRemaker(graph).Visit(function.body);
}

}  // namespace tenon
