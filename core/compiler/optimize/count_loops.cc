// A loop whose condition is `counter < bound` and whose body adds 1 to the counter needs no test
// between iterations, which on a GPU would be a round trip to the host.
#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/passes.h"
#include "core/compiler/optimize/single_values.h"

namespace tenon {
namespace {

class LoopCounter {
 public:
  explicit LoopCounter(Graph& graph)
      : graph_(graph), first_(graph.scalars.Index(0)), values_(graph) {}

  void Visit(Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) {
      for (Block& inner : node.blocks) Visit(inner);
      values_.Remember(node);
      if (auto* loop = std::get_if<While>(&node.op)) {
        if (const std::optional<Scalar> count = Count(node, loop->carried)) {
          loop->is_counted = true;
          node.blocks[0] = {.results = {Define(*count, block)}};
        }
      }
      block.nodes.push_back(std::move(node));
    }
  }

 private:
  std::optional<Scalar> Count(const Node& node, const Tensors& carried) const {
    const Block& condition = node.blocks[0];
    if (condition.nodes.size() != 1 || condition.nodes[0].outputs != condition.results)
      return std::nullopt;
    const Scalar test = values_.Definition(condition.results[0]);
    if (test->opcode != Opcode::kLt && test->opcode != Opcode::kLtU) return std::nullopt;
    const Scalar counter = test->operands[0];
    const Scalar bound = test->operands[1];
    const auto place = [&](Scalar load) {
      return std::ranges::find(carried, LoadedTensor(load)) - carried.begin();
    };
    const auto is_carried = [&](Scalar load) { return place(load) < std::ssize(carried); };
    if (counter->opcode != Opcode::kLoad || IsFloat(counter.type()) ||
        BitWidth(counter.type()) < 8 || !is_carried(counter) ||
        graph_.elements(LoadedTensor(counter)) != 1 ||
        std::ranges::any_of(Loads({bound}), is_carried) ||
        values_.Definition(node.blocks[1].results[place(counter)]) != counter + 1) {
      return std::nullopt;
    }
    const TensorId initial = node.operands[place(counter)];
    const Scalar start = IsConstant(values_.Definition(initial)) ? values_.Definition(initial)
                                                                 : values_.LoadOnly(initial);
    const Scalar steps = MinU(ConvertU(bound - start, ScalarType::kI64), INT64_MAX);
    return Select(Apply(test->opcode, ScalarType::kBool, {start, bound}), steps, 0);
  }

  TensorId Define(Scalar count, Block& block) {
    if (IsConstant(count)) return graph_.AddInteger(count->immediate);
    const TensorId tensor = graph_.AddTensor({ScalarType::kI64, {}});
    block.nodes.push_back(StageNode({.stores = {StoreAt(tensor, first_, count)}}));
    return tensor;
  }

  Graph& graph_;
  Scalar first_;
  SingleValues values_;
};

}  // namespace

void CountLoops(Graph& graph) {
  for (GraphFunction& function : graph.functions) LoopCounter(graph).Visit(function.body);
}

}  // namespace tenon
