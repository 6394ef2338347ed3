#include "core/compiler/cost.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

void Add(PlanCost& sum, const PlanCost& part) {
  sum.flops += part.flops;
  sum.bytes_accessed += part.bytes_accessed;
}

double Operations(absl::Span<const Scalar> roots) {
  double count = 0;
  for (Scalar node : Reachable(roots)) {
    const bool computes = !node->operands.empty() && node->opcode != Opcode::kLoad;
    if (computes && node.type() != ScalarType::kIndex)
      count += node->opcode == Opcode::kFma ? 2 : 1;
  }
  return count;
}

// How many points differ along the axes that `x` depends on.
double DistinctPoints(const Stage& stage, Scalar x) {
  const Dims extents = stage.extents();
  double count = 1;
  for (int axis = 0; axis < stage.rank(); ++axis) {
    if (DependsOnAxis(x, axis)) count *= static_cast<double>(extents[axis]);
  }
  return count;
}

// A product works out an element of a factor once, for all the points that share it.
double ProductFlops(const Stage& stage) {
  const Fold& fold = stage.folds[0];
  double flops = Operations(fold.combiner.results) * static_cast<double>(stage.points());
  for (Scalar factor : fold.elements) flops += Operations({factor}) * DistinctPoints(stage, factor);
  return flops;
}

double Flops(const Stage& stage) {
  Scalars finals;
  for (const Store& store : stage.final_stores) finals.push_back(store.value);
  const double per_result = Operations(finals);
  const double finishing = per_result * static_cast<double>(Product(stage.parallel));
  if (stage.is_contraction() && stage.stores.empty()) return ProductFlops(stage) + finishing;
  const double per_point = std::max(Operations(Roots(stage)) - per_result, 0.0);
  return per_point * static_cast<double>(stage.points()) + finishing;
}

// For each tensor, how many elements the stages load or store. Some may count twice.
HashMap<TensorId, double> ElementsTouched(absl::Span<const Stage> stages) {
  HashMap<TensorId, double> touched;
  for (const Stage& stage : stages) {
    for (Scalar load : Loads(Roots(stage))) {
      touched[LoadedTensor(load)] += DistinctPoints(stage, load);
    }
    for (const Store* store : AllStores(stage)) {
      touched[store->tensor] += DistinctPoints(stage, Position(*store));
    }
  }
  return touched;
}

double BytesAccessed(const Graph& graph, const Node& node) {
  HashMap<TensorId, double> touched = ElementsTouched(StagesOf(node));
  double bytes = 0;
  for (const Tensors& tensors : {Inputs(node), node.outputs}) {
    for (TensorId tensor : tensors) {
      const auto whole = static_cast<double>(graph.elements(tensor));
      const double elements = StagesOf(node).empty() ? whole : std::min(touched[tensor], whole);
      bytes += elements * ByteSize(graph.type(tensor).element);
    }
  }
  return bytes;
}

class Estimator {
 public:
  explicit Estimator(const Graph& graph) : graph_(graph), functions_(graph.functions.size()) {}

  PlanCost OfFunction(int number) {
    std::optional<PlanCost>& known = functions_[number];
    if (!known) known = OfBlock(graph_.functions[number].body);
    return *known;
  }

 private:
  PlanCost OfBlock(const Block& block) {
    PlanCost cost;
    for (const Node& node : block.nodes) Add(cost, OfNode(node));
    return cost;
  }

  PlanCost OfNode(const Node& node) {
    if (const auto* call = std::get_if<Call>(&node.op)) return OfFunction(call->function);
    PlanCost cost;
    for (const Block& block : node.blocks) {
      const PlanCost inner = OfBlock(block);
      if (!std::holds_alternative<Case>(node.op)) {
        Add(cost, inner);
      } else if (inner.flops >= cost.flops) {
        cost = inner;
      }
    }
    if (!node.blocks.empty() || std::holds_alternative<Uninitialized>(node.op)) return cost;
    return EstimateCost(graph_, node);
  }

  const Graph& graph_;
  std::vector<std::optional<PlanCost>> functions_;
};

}  // namespace

PlanCost EstimateCost(const Graph& graph) { return Estimator(graph).OfFunction(0); }

PlanCost EstimateCost(const Graph& graph, const Node& node) {
  PlanCost cost{.bytes_accessed = BytesAccessed(graph, node)};
  for (const Stage& stage : StagesOf(node)) cost.flops += Flops(stage);
  return cost;
}

}  // namespace tenon
