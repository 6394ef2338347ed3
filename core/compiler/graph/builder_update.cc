// GraphBuilder::Update: finds which axes are parallel, and when a Map does the job better.
#include "core/compiler/graph/builder.h"

namespace tenon {
namespace {

// Rewriting an operand this small costs less than a kernel of its own.
constexpr int64_t kSmallOperandElements = 64;

// The dimension of `index` that is `axis` plus something that depends on no axis, or -1.
int DimensionFollowing(const Index& index, Scalar axis) {
  for (size_t dim = 0; dim < index.size(); ++dim) {
    if ((index[dim] - axis)->axes == 0) return static_cast<int>(dim);
  }
  return -1;
}

}  // namespace

// Writing a box that covers much of the operand is a choice between two values at each element.
// That needs no copy first, and fuses with what comes before and after.
std::optional<Tensors> GraphBuilder::UpdateAsMaps(const Tensors& operands, const Dims& space,
                                                  const Write& write,
                                                  const std::optional<Combiner>& combiner) {
  const Dims& whole = dims(operands[0]);
  if (Product(whole) > std::max(2 * Product(space), kSmallOperandElements)) return std::nullopt;
  const Index element = Axes(scalars(), whole);
  const Index axes = Axes(scalars(), space);
  Index point = axes;
  Scalar inside = scalars().Bool(true);
  std::vector<bool> follows_axis(whole.size());
  for (size_t axis = 0; axis < space.size(); ++axis) {
    if (space[axis] == 1) continue;
    const int dim = DimensionFollowing(write.index, axes[axis]);
    if (dim < 0) return std::nullopt;
    follows_axis[dim] = true;
    point[axis] = element[dim] - (write.index[dim] - axes[axis]);
    inside = inside & InBounds(point[axis], space[axis]);
  }
  for (size_t dim = 0; dim < whole.size(); ++dim) {
    if (follows_axis[dim]) continue;
    if (write.index[dim]->axes != 0) return std::nullopt;
    inside = inside & Eq(element[dim], write.index[dim]);
  }
  Rewriter at_point([&](Scalar load) { return load->axes == 0 ? load : GuardLoads(inside)(load); });
  at_point.Bind(axes, point);
  Scalars old_values;
  for (TensorId operand : operands) old_values.push_back(Load(operand, element));
  Scalars values = at_point(write.values);
  if (combiner) values = Combine(*combiner, old_values, values);
  const Scalar written = inside & at_point(write.guard);
  for (size_t i = 0; i < values.size(); ++i) values[i] = Select(written, values[i], old_values[i]);
  return Maps(whole, values);
}

Tensors GraphBuilder::Update(const Tensors& operands, const Dims& space,
                             absl::FunctionRef<Write(const Index&)> write,
                             const std::optional<Combiner>& combiner, Collisions collisions) {
  if (Product(space) == 0 || graph_.elements(operands[0]) == 0) return operands;
  const Index axes = Axes(scalars(), space);
  Write point = write(axes);
  // As Load does, so that the old value is read at the very index that is written.
  for (size_t dim = 0; dim < point.index.size(); ++dim) {
    if (dims(operands[0])[dim] == 1) point.index[dim] = scalars().Index(0);
  }
  const bool fills = being_filled_.contains(operands[0]);
  if (!fills) {
    if (auto maps = UpdateAsMaps(operands, space, point, combiner)) return *std::move(maps);
  }

  Tensors results = AddTensorsLike(operands);
  if (fills) being_filled_.insert(results.begin(), results.end());
  Scalars values = point.values;
  if (combiner) {
    Scalars old_values;
    for (TensorId result : results) old_values.push_back(Load(result, point.index, point.guard));
    values = Combine(*combiner, old_values, values);
  }
  Stage stage{.kind = Stage::Kind::kUpdate,
              .serial = space,
              .updated = operands,
              .has_sorted_points = collisions == Collisions::kNeighbours};
  for (size_t i = 0; i < results.size(); ++i) {
    stage.stores.push_back({results[i], point.index, values[i], point.guard});
  }
  // Points that differ along an axis which a dimension follows never collide.
  Dims parallel;
  Dims serial;
  Index renumbered = axes;
  for (bool want_parallel : {true, false}) {
    for (size_t axis = 0; axis < space.size(); ++axis) {
      const bool is_parallel = collisions == Collisions::kNone || space[axis] == 1 ||
                               DimensionFollowing(point.index, axes[axis]) >= 0;
      if (is_parallel != want_parallel) continue;
      renumbered[axis] = scalars().Axis(parallel.size() + serial.size(), space[axis]);
      (is_parallel ? parallel : serial).push_back(space[axis]);
    }
  }
  Reindex(stage, renumbered, parallel, serial);
  Add(StageNode(std::move(stage)));
  return results;
}

}  // namespace tenon
