#include "core/compiler/optimize/rows.h"

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

// Whether a fold reads at each step what the stage writes once. Threads may share out the steps.
bool IsReadThroughout(const Stage& stage, TensorId input, Scalar written) {
  if (stage.folds.empty()) return false;
  for (int axis : AxisRange(stage.parallel.size(), stage.rank())) {
    if (DependsOnAxis(written, axis)) return false;
  }
  Stage steps = stage;
  steps.final_stores.clear();
  for (Fold& fold : steps.folds) fold.initial.clear();
  return !LoadPositions(steps, input).empty();
}

}  // namespace

bool StaysInRow(const Graph& graph, const Stage& stage, TensorId tensor) {
  const int64_t rows = stage.parallel[0];
  const int64_t share = graph.elements(tensor) / rows;
  const auto stays = [&](Scalar position) {
    const Scalar within = position - position.graph().Axis(0, rows) * share;
    return share * rows == graph.elements(tensor) && IsTrue(InBounds(within, share));
  };
  return std::ranges::all_of(Positions(stage, tensor), stays);
}

bool MayOverwrite(const Graph& graph, const Group& group, TensorId output, TensorId input) {
  if (group.tiling) return false;  // It reads rows of other tasks, and some rows twice.
  if (ByteSize(graph.type(output).element) != ByteSize(graph.type(input).element)) return false;
  bool is_written = false;
  for (const Stage& stage : group.stages) {
    const std::vector<Scalar> reads = LoadPositions(stage, input);
    const std::vector<Scalar> writes = StorePositions(stage, output);
    if (group.rows > 1 && !(StaysInRow(graph, stage, input) && StaysInRow(graph, stage, output))) {
      return false;
    }
    const auto is_where_written = [&](Scalar read) {
      return writes.size() == 1 && read == writes[0] && !stage.is_sort() &&
             !IsReadThroughout(stage, input, read);
    };
    is_written |= !writes.empty();
    if (is_written && !std::ranges::all_of(reads, is_where_written)) return false;
  }
  return true;
}

}  // namespace tenon
