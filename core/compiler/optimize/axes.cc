// SplitAxes and JoinAxes: the same points in the same order, under the axes that suit them.
#include <numeric>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

std::vector<Dims> AxesWithoutUnits(const Stage& stage) {
  std::vector<Dims> axes;
  for (int64_t extent : stage.extents()) axes.push_back(extent == 1 ? Dims{} : Dims{extent});
  return axes;
}

// Returns whether it split any.
bool SplitDividedAxes(Stage& stage) {
  std::vector<Dims> axes = AxesWithoutUnits(stage);
  const int splittable = stage.is_sort() ? stage.rank() - 1 : stage.rank();
  bool found = false;
  for (Scalar node : Reachable(Roots(stage))) {
    if (node->opcode != Opcode::kFloorDiv && node->opcode != Opcode::kFloorMod) continue;
    for (const Term& term : ToAffine(node->operands[0]).terms) {
      if (term.atom->opcode != Opcode::kAxis || term.atom->immediate >= splittable) continue;
      Dims& axis = axes[term.atom->immediate];
      const int64_t period = node->immediate / std::gcd(node->immediate, term.coefficient);
      if (axis.size() != 1 || period == 1 || period >= axis[0] || axis[0] % period != 0) continue;
      // So short an axis would spoil a product's blocks and a fold's rows.
      if (period <= PointsInByte(stage, term.atom->immediate)) continue;
      axis = {axis[0] / period, period};
      found = true;
    }
  }
  ReplaceAxes(stage, axes);
  return found;
}

void SplitStageAxes(Stage& stage) {
  while (SplitDividedAxes(stage)) {
  }
}

// Element k says whether axes k and k + 1 appear only as one row-major position.
std::vector<bool> JoinableWithNext(const Stage& stage) {
  const Dims extents = stage.extents();
  std::vector<bool> joinable(extents.size(), true);
  const auto check = [&](Scalar index) {
    if (index->opcode != Opcode::kAxis && index->opcode != Opcode::kSum) return;
    Dims strides(extents.size());
    for (const Term& term : ToAffine(index).terms) {
      if (term.atom->opcode == Opcode::kAxis) strides[term.atom->immediate] = term.coefficient;
    }
    for (size_t axis = 0; axis + 1 < extents.size(); ++axis) {
      const __int128 span = static_cast<__int128>(strides[axis + 1]) * extents[axis + 1];
      if (strides[axis] != span) joinable[axis] = false;
    }
  };
  const std::vector<Scalar> roots = Roots(stage);
  std::ranges::for_each(roots, check);
  for (Scalar node : Reachable(roots)) {
    if (node->opcode != Opcode::kSum) std::ranges::for_each(node->operands, check);
  }
  if (!stage.parallel.empty()) joinable[stage.parallel.size() - 1] = false;
  return joinable;
}

// The same comparison of indices, in terms of the position along `axis` and the next together.
Scalar OverJoinedAxes(Scalar test, int axis, int64_t next_extent) {
  const Scalar gap = test->operands[0] - test->operands[1];
  const Scalar next = test.graph().Axis(axis + 1, next_extent);
  const std::optional<int64_t> stride = Stride(gap, axis);
  if (DependsOnAxis(gap, axis + 1) || std::abs(stride.value_or(0)) != 1) return test;
  return Lt(gap * next_extent + (*stride > 0 ? next : next_extent - 1 - next), 0);
}

// A convolution's test for padding would keep a window's row apart from its few channels, which
// alone fill no vector.
void JoinAcrossGuards(Stage& stage) {
  constexpr int64_t kVectorLanes = 16;
  const Dims extents = stage.extents();
  for (int axis = 0; axis + 1 < stage.rank(); ++axis) {
    if (extents[axis + 1] >= kVectorLanes) continue;
    Rewriter rewriter;
    for (Scalar node : Reachable(stage.folds[0].elements)) {
      if (node->opcode != Opcode::kLt || node->operands[0].type() != ScalarType::kIndex) continue;
      rewriter.Bind(node, OverJoinedAxes(node, axis, extents[axis + 1]));
    }
    Stage rewritten = stage;
    RewriteRoots(rewritten, rewriter);
    if (!JoinableWithNext(rewritten)[axis]) continue;
    stage = std::move(rewritten);
  }
}

void JoinStageAxes(Stage& stage) {
  if (AsMatrixProduct(stage)) JoinAcrossGuards(stage);
  const std::vector<bool> joinable = JoinableWithNext(stage);
  std::vector<Dims> axes = AxesWithoutUnits(stage);
  for (size_t axis = 0; axis + 1 < axes.size(); ++axis) {
    if (!joinable[axis] || axes[axis].empty() || axes[axis + 1].empty()) continue;
    axes[axis + 1][0] *= axes[axis][0];
    axes[axis].clear();
  }
  ReplaceAxes(stage, axes);
}

void ForEachStage(Graph& graph, void (*change)(Stage&)) {
  ForEachBlock(graph, [&](Block& block) {
    for (Node& node : block.nodes) {
      if (auto* stage = std::get_if<Stage>(&node.op)) change(*stage);
    }
  });
}

}  // namespace

void SplitAxes(Graph& graph) { ForEachStage(graph, SplitStageAxes); }
void JoinAxes(Graph& graph) { ForEachStage(graph, JoinStageAxes); }

}  // namespace tenon
