#include "core/compiler/kernel/cpu/boxes.h"

#include <set>

namespace tenon {
namespace {

// Adds the ends of the part of `axis` in which `test`, a comparison of indices, can go either way.
void AddCuts(Scalar test, Scalar axis, std::set<int64_t>& cuts) {
  constexpr int64_t kMaxEdge = 8;  // In steps. Over a wider part, cuts would remove few tests.
  const Scalar gap = test->operands[0] - test->operands[1];
  const int64_t stride = Stride(gap, axis->immediate).value_or(0);
  if (stride == 0) return;
  const Interval rest = (gap - axis * stride)->range;
  if (rest.max - rest.min > kMaxEdge * std::abs(stride)) return;
  // Where the gap changes its sign.
  for (int64_t offset : {rest.min, rest.max}) {
    const int64_t cut = stride > 0 ? CeilDiv(std::max<int64_t>(-offset, 0), stride)
                                   : offset / -stride + (offset >= 0);
    if (cut > 0 && cut <= axis->range.max) cuts.insert(cut);
  }
}

}  // namespace

Box WholeBox(ScalarGraph& graph, const Dims& extents) {
  Box box;
  for (int64_t extent : extents)
    box.push_back({graph.Index(0), graph.Index(extent), extent, extent});
  return box;
}

int64_t TileSpace::Count(absl::Span<const int> axes) const {
  int64_t count = 1;
  for (int axis : axes) count *= CeilDiv(extents[axis], tile[axis]);
  return count;
}

void TileSpace::Place(absl::Span<const int> axes, Scalar number, Box& box) const {
  Dims counts;
  for (int axis : axes) counts.push_back(CeilDiv(extents[axis], tile[axis]));
  const Index place = Delinearize(number, counts);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = extents[axes[i]];
    const int64_t size = tile[axes[i]];
    const Scalar origin = place[i] * size;
    box[axes[i]] = {origin, Min(extent - origin, size), size, extent - (counts[i] - 1) * size};
  }
}

Nest Restrict(Stage stage, Box box) {
  Index point;
  Dims parallel;
  Dims serial;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    point.push_back(box[axis].origin + ScalarsOf(stage).Axis(axis, box[axis].size));
    (axis < stage.parallel.size() ? parallel : serial).push_back(box[axis].size);
  }
  Reindex(stage, point, parallel, serial);
  return {std::move(stage), std::move(box)};
}

std::vector<Stretch> Segments(const Nest& nest, int axis) {
  constexpr size_t kMaxCuts = 4;
  constexpr int64_t kMaxCost = 60;   // Each segment has its own copy of the code.
  constexpr int64_t kMinSteps = 24;  // A shorter axis would be cut into partial vectors.
  ScalarGraph& graph = ScalarsOf(nest.stage);
  Stretch whole = nest.box[axis];
  whole.origin = graph.Index(0);
  if (axis >= std::ssize(nest.stage.parallel) || whole.last != whole.size ||
      whole.size < kMinSteps) {
    return {whole};
  }
  const std::vector<Scalar> nodes = Reachable(Roots(nest.stage));
  std::set<int64_t> cuts;
  for (Scalar node : nodes) {
    if (node->opcode == Opcode::kLt && node->operands[0].type() == ScalarType::kIndex) {
      AddCuts(node, graph.Axis(axis, whole.size), cuts);
    }
  }
  if (cuts.size() > kMaxCuts || Cost(nodes) > kMaxCost) return {whole};
  cuts.insert(whole.size);
  std::vector<Stretch> segments;
  int64_t begin = 0;
  for (int64_t end : cuts) {
    segments.push_back({graph.Index(begin), graph.Index(end - begin), end - begin, end - begin});
    begin = end;
  }
  return segments;
}

Scalars EdgeTests(const Stage& stage, int axis) {
  constexpr size_t kMaxTests = 12;
  constexpr int64_t kMaxCost = 120;     // In instructions.
  constexpr int64_t kMinPoints = 1024;  // Fewer do not repay the second copy.
  const std::vector<Scalar> nodes = Reachable(Roots(stage));
  if (stage.points() < kMinPoints || Cost(nodes) > kMaxCost) return {};
  Scalars guards;
  for (Scalar node : nodes) {
    if (node->opcode == Opcode::kLoad) guards.push_back(LoadGuard(node));
  }
  Scalars tests;
  for (Scalar node : Reachable(guards)) {
    if (node->opcode == Opcode::kLt && node->operands[0].type() == ScalarType::kIndex &&
        !node->has_loads && DependsOnAxis(node, axis)) {
      tests.push_back(node);
    }
  }
  return tests.size() <= kMaxTests ? tests : Scalars();
}

}  // namespace tenon
