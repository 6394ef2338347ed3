#include "core/compiler/graph/stage.h"

#include <numeric>

namespace tenon {
namespace {

// For a const or a mutable stage.
template <typename AnyStage, typename Visit>
void ForEachRoot(AnyStage& stage, Visit visit) {
  const auto visit_all = [&](auto& scalars) { std::ranges::for_each(scalars, visit); };
  for (auto& fold : stage.folds) {
    visit_all(fold.initial);
    visit_all(fold.elements);
    visit_all(fold.combiner.results);
  }
  if (stage.ordering) {
    visit_all(stage.ordering->elements);
    if (stage.ordering->less) visit_all(stage.ordering->less->results);
  }
  if (!stage.proceeds.is_null()) visit(stage.proceeds);
  for (auto* stores : {&stage.stores, &stage.final_stores}) {
    for (auto& store : *stores) {
      visit_all(store.index);
      visit(store.value);
      visit(store.guard);
    }
  }
}

}  // namespace

Scalars Combine(const Combiner& combiner, absl::Span<const Scalar> left,
                absl::Span<const Scalar> right) {
  Rewriter rewriter;
  rewriter.Bind(combiner.left, left);
  rewriter.Bind(combiner.right, right);
  return rewriter(combiner.results);
}

Dims Stage::extents() const {
  Dims all = parallel;
  all.insert(all.end(), serial.begin(), serial.end());
  return all;
}

int64_t Stage::points() const {
  constexpr double kMaxPoints = 0x1p50;  // Leaves room to multiply by a cost.
  double count = 1;
  for (int64_t extent : extents()) count *= static_cast<double>(extent);
  return static_cast<int64_t>(std::min(count, kMaxPoints));
}

Index Axes(ScalarGraph& graph, absl::Span<const int64_t> extents, int first) {
  Index axes;
  for (int64_t extent : extents) axes.push_back(graph.Axis(first++, extent));
  return axes;
}

std::vector<int> AxisRange(int begin, int end) {
  std::vector<int> axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

ScalarGraph& ScalarsOf(const Stage& stage) {
  return (stage.stores.empty() ? stage.final_stores : stage.stores).front().value.graph();
}

std::vector<Scalar> Roots(const Stage& stage) {
  std::vector<Scalar> roots;
  ForEachRoot(stage, [&](Scalar root) { roots.push_back(root); });
  return roots;
}

void RewriteRoots(Stage& stage, Rewriter& rewriter) {
  ForEachRoot(stage, [&](Scalar& root) { root = rewriter(root); });
}

void Reindex(Stage& stage, absl::Span<const Scalar> old_axes, Dims parallel, Dims serial) {
  Rewriter rewriter;
  rewriter.Bind(Axes(ScalarsOf(stage), stage.extents()), old_axes);
  RewriteRoots(stage, rewriter);
  stage.parallel = std::move(parallel);
  stage.serial = std::move(serial);
}

void ReplaceAxes(Stage& stage, const std::vector<Dims>& replacements) {
  ScalarGraph& graph = ScalarsOf(stage);
  Dims parallel;
  Dims serial;
  Index old_axes;
  for (size_t axis = 0; axis < replacements.size(); ++axis) {
    const Dims& extents = replacements[axis];
    old_axes.push_back(
        Linearize(graph, Axes(graph, extents, parallel.size() + serial.size()), extents));
    Dims& side = axis < stage.parallel.size() ? parallel : serial;
    side.insert(side.end(), extents.begin(), extents.end());
  }
  if (parallel != stage.parallel || serial != stage.serial) {
    Reindex(stage, old_axes, parallel, serial);
  }
}

void FlattenSerialAxes(Stage& stage) {
  ScalarGraph& graph = ScalarsOf(stage);
  const int64_t length = Product(stage.serial);
  Index point = Axes(graph, stage.parallel);
  const Index steps = Delinearize(graph.Axis(point.size(), length), stage.serial);
  point.insert(point.end(), steps.begin(), steps.end());
  Reindex(stage, point, stage.parallel, {length});
}

std::vector<const Store*> AllStores(const Stage& stage) {
  std::vector<const Store*> all;
  all.reserve(stage.stores.size() + stage.final_stores.size());
  for (const Store& store : stage.stores) all.push_back(&store);
  for (const Store& store : stage.final_stores) all.push_back(&store);
  return all;
}

int64_t Cost(absl::Span<const Scalar> nodes) {
  int64_t cost = 0;
  for (Scalar node : nodes) {
    if (node->operands.empty() || node.type() == ScalarType::kIndex) continue;
    const bool is_slow = Divides(node->opcode) || node->opcode == Opcode::kSqrt;
    cost += is_slow ? 4 : 1;
  }
  return cost;
}

}  // namespace tenon
