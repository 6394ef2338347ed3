// SplitAxes and JoinAxes: the same points in the same order, under the axes that suit them.
#include <numeric>

#include "core/compiler/graph/access.h"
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

void JoinStageAxes(Stage& stage) {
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
