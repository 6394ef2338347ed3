#include "core/compiler/kernel/gpu/stages.h"

#include <bit>

#include "core/compiler/kernel/gpu/threads.h"
#include "core/compiler/kernel/group.h"

namespace tenon {
namespace {

// Threads that exchange values need whole warps.
int BlockSize(const ThreadSchedule& schedule, const Target& target) {
  const int64_t threads =
      schedule.team > 1 ? RoundUp(schedule.threads, target.gpu->warp_size) : schedule.threads;
  return std::bit_ceil<uint64_t>(std::min<int64_t>(threads, kBlockThreads));
}

void EmitAlone(KernelBuilder& builder, const Stage& stage) {
  const KernelContext& context = builder.context();
  if (context.optimize && (EmitWarpProduct(builder, stage) || EmitTiledProduct(builder, stage) ||
                           EmitTiledTranspose(builder, stage))) {
    return;
  }
  const ThreadSchedule schedule = ChooseThreadSchedule(stage, context, /*is_in_one_block=*/false);
  const int size = BlockSize(schedule, context.target);
  const Scalar thread = builder.Thread(size);
  ForBlocks(builder, CeilDiv(schedule.threads, size), [&](Scalar block) {
    EmitThread(builder, stage, schedule, {block * size + thread, thread, size});
  });
}

// A block takes a row through all the stages, with a barrier between each and the next.
void EmitRow(KernelBuilder& builder, const Group& group, Scalar row) {
  std::vector<std::pair<Stage, ThreadSchedule>> parts;
  int size = 1;
  for (const Stage& stage : group.stages) {
    Stage part = RowOf(stage, group.rows, row);
    ThreadSchedule schedule = ChooseThreadSchedule(part, builder.context(), true);
    size = std::max(size, BlockSize(schedule, builder.context().target));
    parts.emplace_back(std::move(part), std::move(schedule));
  }
  const Scalar thread = builder.Thread(size);
  for (const auto& part : parts) {
    builder.For(builder.scalars().Index(CeilDiv(part.second.threads, size)), [&](Scalar round) {
      EmitThread(builder, part.first, part.second, {round * size + thread, thread, size});
    });
    builder.Barrier();
  }
}

}  // namespace

void ForBlocks(KernelBuilder& builder, int64_t count, absl::FunctionRef<void(Scalar)> body) {
  constexpr int64_t kMaxBlocks = 1 << 22;  // HIP counts a grid's threads in 32 bits.
  const int64_t rounds = CeilDiv(count, kMaxBlocks);
  const int64_t blocks = CeilDiv(count, rounds);
  const Scalar block = builder.Task(blocks);
  builder.For(builder.scalars().Index(rounds), [&](Scalar round) {
    const Scalar piece = round * blocks + block;
    builder.If(Lt(piece, count), [&] { body(piece); });
    if (rounds > 1) builder.Barrier();
  });
}

void EmitGpuGroup(KernelBuilder& builder, const Graph& graph, const Node& node) {
  const auto& group = std::get<Group>(node.op);
  if (group.tiling) return EmitSweep(builder, group);
  if (group.stages.size() == 1) return EmitAlone(builder, group.stages[0]);
  ForBlocks(builder, group.rows, [&](Scalar row) {
    PlaceInternalTensors(builder, graph, node, row);
    EmitRow(builder, group, row);
  });
}

}  // namespace tenon
