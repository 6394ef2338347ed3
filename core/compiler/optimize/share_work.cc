// Common subexpression elimination, over whole nodes.
#include <algorithm>
#include <tuple>
#include <utility>

#include "core/compiler/graph/rename.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// A node is compared with at most so many that read the same tensors, which keeps the pass linear.
constexpr size_t kMaxComparisons = 16;

// The same value, with its operands in one order whichever way the program wrote them.
Scalar InCanonicalOrder(Scalar x) {
  const Scalars& operands = x->operands;
  if (!Commutes(x->opcode) || operands[0]->id < operands[1]->id) return x;
  return Apply(x->opcode, x.type(), {operands[1], operands[0]});
}

bool MayBeShared(const Node& node) {
  return !HasEffects(node) && !std::holds_alternative<Barrier>(node.op) &&
         !std::holds_alternative<Uninitialized>(node.op);
}

class Sharer {
 public:
  explicit Sharer(Graph& graph) : graph_(graph) {}

  void Visit(Block& block) {
    scopes_.emplace_back();
    std::vector<Node> nodes = std::exchange(block.nodes, {});
    block.nodes.reserve(nodes.size());  // The scope points into it.
    for (Node& node : nodes) {
      renaming_.ApplyOutsideBlocks(node);
      for (Block& inner : node.blocks) Visit(inner);
      const Node& added = block.nodes.emplace_back(std::move(node));
      if (const std::optional<Tensors> earlier = FindOrAdd(added)) {
        renaming_.Add(added.outputs, *earlier);
        block.nodes.pop_back();
      }
    }
    renaming_.Apply(block.results);
    scopes_.pop_back();
  }

 private:
  // A plain Map is known by its value and its dims. Other nodes are known only in part: by their
  // kind, their inputs and the dims of an output.
  using Key = std::tuple<size_t, Scalar, Tensors, Dims>;
  using Scope = HashMap<Key, std::vector<const Node*>>;

  // The tensors that already hold the node's outputs, if there are any.
  std::optional<Tensors> FindOrAdd(const Node& node) {
    if (!MayBeShared(node) || node.outputs.empty()) return std::nullopt;
    const Stage* map = AsPlainMap(graph_, node);
    if (map != nullptr) {
      if (const auto copied = AsSameElement(graph_, *map, ValueOf(*map))) return Tensors{*copied};
    }
    const Key key(node.op.index(), map ? InCanonicalOrder(ValueOf(*map)) : Scalar(),
                  map ? Tensors() : Inputs(node), graph_.type(node.outputs[0]).dims);
    for (const Scope& scope : scopes_) {
      const auto found = scope.find(key);
      if (found == scope.end()) continue;
      for (const Node* earlier : found->second) {
        if (map != nullptr || AreEquivalent(graph_, *earlier, node)) return earlier->outputs;
      }
    }
    std::vector<const Node*>& alike = scopes_.back()[key];
    if (alike.size() == kMaxComparisons) alike.erase(alike.begin());
    alike.push_back(&node);
    return std::nullopt;
  }

  Graph& graph_;
  Renaming renaming_;
  std::vector<Scope> scopes_;  // One for each block that is open.
};

}  // namespace

void ShareWork(Graph& graph) {
  for (GraphFunction& function : graph.functions) Sharer(graph).Visit(function.body);
}

}  // namespace tenon
