// Neighbouring threads read neighbouring elements, 16 bytes each where the addresses allow it.
#include <bit>

#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/gpu/threads.h"

namespace tenon {
namespace {

struct MemoryAccess {
  Scalar position;
  Scalar guard;
  ScalarType type;
  bool is_store;
};

std::vector<MemoryAccess> AccessesOf(const Stage& stage) {
  std::vector<MemoryAccess> accesses;
  for (Scalar load : Loads(Roots(stage))) {
    accesses.push_back({Position(load), LoadGuard(load), load.type(), false});
  }
  for (const Store* store : AllStores(stage)) {
    accesses.push_back({Position(*store), store->guard, store->value.type(), true});
  }
  return accesses;
}

// Puts last the axis along which most accesses are contiguous.
std::vector<int> ThreadOrder(const Stage& stage, const std::vector<MemoryAccess>& accesses) {
  // What it is worth that an access is coalesced. One in a fold is made at every step.
  constexpr int64_t kLoadWeight = 1;
  constexpr int64_t kStoreWeight = 2;
  constexpr int64_t kRepeatedWeight = 8;
  // The f32 in 32 bytes, the least that memory gives. A shorter axis wastes some of them.
  constexpr int64_t kSectorElements = 8;
  std::vector<int> order = AxisRange(0, stage.parallel.size());
  if (order.empty()) return order;
  const auto weight = [&](const MemoryAccess& access) {
    const bool is_repeated =
        !stage.serial.empty() && DependsOnAxis(access.position, stage.rank() - 1);
    if (is_repeated) return kRepeatedWeight;
    return access.is_store ? kStoreWeight : kLoadWeight;
  };
  const auto score = [&](int axis) {
    int64_t contiguous = 0;
    for (const MemoryAccess& access : accesses) {
      if (Stride(access.position, axis) == 1) contiguous += weight(access);
    }
    return std::pair(contiguous * std::min(stage.parallel[axis], kSectorElements), axis);
  };
  const auto best = std::ranges::max_element(order, {}, score);
  std::rotate(best, best + 1, order.end());
  return order;
}

int TeamSize(const Stage& stage) {
  constexpr int64_t kMinShare = 4;        // The steps of each thread in a team.
  constexpr int64_t kLongestAlone = 16;   // Joining a team would take as long as such a fold.
  constexpr int64_t kFullGpu = 64 << 10;  // Threads.
  if (!CanCut(stage) || stage.is_scan() || stage.serial.empty()) return 1;
  const int64_t length = Product(stage.serial);
  if (length <= kLongestAlone) return 1;
  const int64_t points = Product(stage.parallel);
  // Across rows, a team would scatter a warp's reads; it only takes up threads that would be idle.
  int64_t team = kBlockThreads / points;
  if (FoldsAlongRows(stage) && stage.serial.back() >= kMinSharedRow) {
    team = std::max<int64_t>(kFullGpu / points, kWarpThreads);
  }
  team = std::min({team, length / kMinShare, int64_t{kBlockThreads}});
  return std::bit_floor<uint64_t>(std::max<int64_t>(team, 1));
}

bool SuitsVectors(const MemoryAccess& access, int axis, int lanes) {
  if (DependsOnAxis(access.guard, axis)) return false;
  return Stride(access.position, axis) == 0 || IsAlignedVector(access.position, axis, lanes);
}

int VectorLanes(const Stage& stage, const std::vector<MemoryAccess>& accesses, int axis) {
  constexpr int64_t kMaxCost = 120;  // Beyond this, arithmetic hides the loads anyway.
  if (!stage.proceeds.is_null() || Cost(Reachable(Roots(stage))) > kMaxCost) return 1;
  int lanes = 4;
  for (const MemoryAccess& access : accesses) {
    lanes = std::min(lanes, kWidestAccessBytes / ByteSize(access.type));
  }
  const auto suits = [&](const MemoryAccess& access) {
    const bool collides =
        access.is_store && axis < std::ssize(stage.parallel) && Stride(access.position, axis) != 1;
    return !collides && SuitsVectors(access, axis, lanes);
  };
  const bool is_atomic = !stage.stores.empty() && stage.stores[0].atomic;
  return !is_atomic && stage.extents()[axis] % lanes == 0 && std::ranges::all_of(accesses, suits)
             ? lanes
             : 1;
}

}  // namespace

bool IsAlignedVector(Scalar position, int axis, int lanes) {
  if (Stride(position, axis) != 1) return false;
  const Affine sum = ToAffine(position);
  return sum.constant % lanes == 0 && std::ranges::all_of(sum.terms, [&](const Term& term) {
           const bool is_axis = term.atom->opcode == Opcode::kAxis && term.atom->immediate == axis;
           return is_axis || term.coefficient % lanes == 0;
         });
}

ThreadSchedule ChooseThreadSchedule(const Stage& stage, const KernelContext& context,
                                    bool is_in_one_block) {
  const int64_t points = Product(stage.parallel);
  if (!context.optimize) return {.order = AxisRange(0, stage.parallel.size()), .threads = points};
  const std::vector<MemoryAccess> accesses = AccessesOf(stage);
  ThreadSchedule schedule{ThreadOrder(stage, accesses), TeamSize(stage)};
  if (is_in_one_block && schedule.team > 1) {
    const int64_t fills_block = std::max<int64_t>(kBlockThreads / points, kWarpThreads);
    schedule.team = std::min<int>(schedule.team, std::bit_floor<uint64_t>(fills_block));
  }
  if (schedule.team > 1) {
    if (CanRegroup(stage)) schedule.lanes = VectorLanes(stage, accesses, stage.rank() - 1);
    schedule.threads = points * schedule.team;
    return schedule;
  }
  // Vectors leave fewer threads, so there must be plenty.
  constexpr int64_t kMinPointsForGrid = int64_t{64} * kBlockThreads;
  if (points >= (is_in_one_block ? 2 * kBlockThreads : kMinPointsForGrid)) {
    schedule.lanes = VectorLanes(stage, accesses, schedule.order.back());
  }
  schedule.threads = points / schedule.lanes;
  return schedule;
}

}  // namespace tenon
