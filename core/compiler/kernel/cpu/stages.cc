#include "core/compiler/kernel/cpu/stages.h"

#include "core/compiler/graph/products.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/kernel/cpu/scatter.h"
#include "core/compiler/kernel/cpu/subnormals.h"
#include "core/compiler/kernel/cpu/unroll.h"
#include "core/compiler/kernel/group.h"

namespace tenon {
namespace {

void EmitPiece(KernelBuilder& builder, const Nest& nest, const Schedule& schedule, bool is_large) {
  if (nest.stage.is_update()) return EmitUpdateNest(builder, nest, schedule);
  if (is_large) return EmitNestAvoidingStalls(builder, nest, schedule);
  EmitNest(builder, nest, schedule);
}

void EmitStage(KernelBuilder& builder, Stage stage, bool as_tasks) {
  if (stage.is_sort()) return EmitSort(builder, stage, as_tasks);
  if (const auto axes = AsMatrixProduct(stage); axes && builder.context().optimize) {
    return EmitMatrixProduct(builder, stage, *axes, as_tasks);
  }
  if (as_tasks && builder.context().optimize && EmitSortedUpdate(builder, stage)) return;
  UnrollShortAxis(stage, builder.context());
  const Schedule schedule = ChooseSchedule(stage, builder.context());
  const int cores = as_tasks ? builder.context().target.cores : 1;
  const TileSpace pieces{stage.extents(), ChooseTaskTile(stage, schedule, cores)};
  const std::vector<int> axes = AxisRange(0, stage.parallel.size());
  ForPieces(builder, pieces.Count(axes), as_tasks, [&](Scalar piece) {
    Box box = WholeBox(builder.scalars(), pieces.extents);
    pieces.Place(axes, piece, box);
    EmitPiece(builder, Restrict(stage, box), schedule, as_tasks);
  });
}

void EmitSmallStages(KernelBuilder& builder, const std::vector<Stage>& stages) {
  Unroller unroller(builder);
  for (const Stage& stage : stages) {
    if (Unroller::Suits(stage)) {
      unroller.Emit(stage);
    } else {
      EmitStage(builder, stage, false);
      builder.Fence();
    }
  }
}

}  // namespace

void ForPieces(KernelBuilder& builder, int64_t count, bool as_tasks,
               absl::FunctionRef<void(Scalar)> body) {
  if (as_tasks) return builder.ForTasks(count, body);
  builder.For(builder.scalars().Index(count), body);
}

void EmitTileStage(KernelBuilder& builder, const Stage& stage, int row_axis) {
  if (const auto axes = AsMatrixProduct(stage)) {
    return EmitMatrixProduct(builder, stage, *axes, /*as_tasks=*/false);
  }
  const Nest nest{stage, WholeBox(builder.scalars(), stage.extents())};
  EmitNestAvoidingStalls(builder, nest, ChooseTileSchedule(stage, row_axis, builder.context()));
}

void EmitCpuGroup(KernelBuilder& builder, const Graph& graph, const Node& node) {
  const auto& group = std::get<Group>(node.op);
  if (group.tiling) return EmitTiledGroup(builder, graph, node);
  const bool is_large = Work(group.stages) >= kMinParallelWork;
  if (group.stages.size() == 1) return EmitStage(builder, group.stages[0], is_large);
  ForPieces(builder, group.rows, is_large, [&](Scalar row) {
    PlaceInternalTensors(builder, graph, node, row);
    if (group.rows == 1) return EmitSmallStages(builder, group.stages);
    for (const Stage& stage : group.stages) {
      Stage part = RowOf(stage, group.rows, row);
      UnrollShortAxis(part, builder.context());
      Box box = WholeBox(builder.scalars(), part.extents());
      const Schedule schedule = ChooseSchedule(part, builder.context());
      EmitPiece(builder, {std::move(part), std::move(box)}, schedule, is_large);
    }
  });
}

}  // namespace tenon
