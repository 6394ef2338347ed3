#include "core/compiler/kernel/cpu/schedule.h"

#include <bit>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/work.h"

namespace tenon {
namespace {

constexpr int64_t kMinTransposedExtent = 4;  // The side of the smallest square in registers.
constexpr int64_t kLightCost = 12;  // A body this short needs several vectors to hide latency.

// A core's prefetchers fetch half as fast again for several streams as for one.
constexpr int kStreams = 4;
constexpr int64_t kMaxStreamedCost = 32;  // In instructions. Each stream has its own copy of them.

// Whether the stage is large enough for its data to be out of the first two caches.
bool ReadsFromMemory(const Stage& stage) {
  constexpr int64_t kMinPoints = 128 << 10;
  return stage.points() >= kMinPoints;
}

// The bytes in the widest element that a vector along `axis` would hold.
int WidestAlong(const Stage& stage, absl::Span<const Scalar> nodes, int axis) {
  int widest = 1;
  for (Scalar node : nodes) {
    const bool is_vector = DependsOnAxis(node, axis) || node->has_placeholders;
    if (is_vector && node.type() != ScalarType::kIndex) {
      widest = std::max(widest, ByteSize(node.type()));
    }
  }
  for (const Store* store : AllStores(stage)) {
    widest = std::max(widest, ByteSize(store->value.type()));
  }
  return widest;
}

// What the choice of a vector axis depends on. Costs are in instructions, of which a core runs
// about four in a cycle.
class CostModel {
 public:
  CostModel(const Stage& stage, const Target& target)
      : stage_(stage), extents_(stage.extents()), serial_points_(Product(stage.serial)) {
    std::vector<Scalar> nodes = Reachable(Roots(stage));
    std::erase_if(nodes, [](Scalar node) { return node->axes == 0 && !node->has_placeholders; });
    for (Scalar node : nodes) {
      if (node->opcode == Opcode::kLoad) loads_.push_back(node);
    }
    for (int axis = 0; axis < stage.rank(); ++axis) {
      lanes_.push_back(target.vector_bytes / WidestAlong(stage, nodes, axis));
    }
    arithmetic_ = Cost(nodes) - std::ssize(loads_);
    for (int axis = stage.parallel.size(); axis < stage.rank(); ++axis) serial_ |= AxisBit(axis);
    std::erase_if(nodes, [&](Scalar node) { return (node->axes & serial_) == 0; });
    step_cost_ = Cost(nodes) + std::ssize(stage.folds);
  }

  int lanes(int axis) const { return lanes_[axis]; }
  int64_t step_cost() const { return step_cost_; }
  bool is_light() const { return step_cost_ <= kLightCost; }

  double ScalarCost() const {
    return std::max(1.0 + arithmetic_ + loads_.size() + stage_.stores.size(), Latency());
  }

  // For one point.
  double VectorCost(const Schedule& schedule) const {
    constexpr double kJoiningLanes = 10;  // The shuffles and operations that leave one value.
    const int axis = schedule.vector_axis;
    const int64_t used = std::min<int64_t>(lanes(axis), extents_[axis]);
    double cost = 1.0 + arithmetic_;
    for (Scalar load : loads_) cost += Frequency(load) * LoadCost(load, schedule, used);
    cost += StoreCost(stage_.stores, axis, used) + StoreCost(stage_.final_stores, axis, used);
    if (axis >= std::ssize(stage_.parallel) && stage_.is_scan()) {
      cost += 2.0 * std::bit_width<uint64_t>(used) * stage_.folds.size();
    }
    cost *= static_cast<double>(CeilDiv(extents_[axis], lanes(axis))) / extents_[axis];
    if (axis >= std::ssize(stage_.parallel)) {
      cost += kJoiningLanes * stage_.folds.size() / serial_points_;
    }
    return cost;
  }

  // The axis along which a load that is far apart along `vector_axis` is contiguous, or -1.
  int TransposedAxis(int vector_axis) const {
    if (!stage_.is_map() || extents_[vector_axis] < kMinTransposedExtent) return -1;
    for (int axis = stage_.rank() - 1; axis >= 0; --axis) {
      const auto is_transposed = [&](Scalar load) {
        return IsTransposed(load, {.vector_axis = vector_axis, .transposed_axis = axis});
      };
      if (extents_[axis] >= kMinTransposedExtent && std::ranges::any_of(loads_, is_transposed)) {
        return axis;
      }
    }
    return -1;
  }

 private:
  // What depends on no serial axis is done once per fold.
  double Frequency(Scalar x) const { return (x->axes & serial_) != 0 ? 1 : 1.0 / serial_points_; }

  // Each step of a fold waits for the one before.
  double Latency() const {
    constexpr double kPerOperation = 4;  // Each takes a cycle at least.
    double slowest = 0;
    for (const Fold& fold : stage_.folds) {
      const bool is_extreme = fold.join == Opcode::kMin || fold.join == Opcode::kMax;
      const int operations = is_extreme && IsFloat(fold.initial[0].type())
                                 ? 4
                                 : Cost(Reachable(fold.combiner.results));
      slowest = std::max(slowest, kPerOperation * operations);
    }
    return slowest;
  }

  double StoreCost(absl::Span<const Store> stores, int axis, int64_t lanes) const {
    double cost = 0;
    for (int count = 0; !stores.empty(); stores.remove_prefix(count)) {
      count = InterleavedCount(stores, axis);
      const std::optional<int64_t> stride = Stride(Position(stores[0]), axis);
      const bool is_plain = stride && std::abs(*stride) <= 1;
      cost += Frequency(Position(stores[0])) * (is_plain    ? 1
                                                : count > 1 ? count * count
                                                            : 4 * lanes);
    }
    return cost;
  }

  static double LoadCost(Scalar load, const Schedule& schedule, int64_t lanes) {
    const std::optional<int64_t> stride = Stride(Position(load), schedule.vector_axis);
    if (stride == 1) return 1;
    if (IsTransposed(load, schedule)) return 6;
    if (stride && std::abs(*stride) <= kMaxShuffledStride) return 1 + 2 * std::abs(*stride);
    return 2 * lanes;
  }

  const Stage& stage_;
  Dims extents_;
  int64_t serial_points_;
  uint64_t serial_ = 0;
  std::vector<Scalar> loads_;
  int64_t arithmetic_ = 0;
  int64_t step_cost_ = 0;   // Of what is done at each serial point.
  std::vector<int> lanes_;  // Along each axis.
};

// Whether the points along `axis` may run at once.
bool MayVectorize(const Stage& stage, int axis) {
  if (std::ranges::any_of(stage.folds, &Fold::is_recurrence)) return false;  // It chases loads.
  if (axis < std::ssize(stage.parallel)) {
    // A false promise of unique indices must not make every lane write one element.
    return std::ranges::all_of(AllStores(stage), [&](const Store* store) {
      return DependsOnAxis(Position(*store), axis);
    });
  }
  if (stage.is_scan())
    return axis == stage.rank() - 1 &&
           std::ranges::all_of(stage.folds, [](const Fold& fold) { return fold.join.has_value(); });
  // Two or three lanes gain too little to be worth rounding otherwise than the program is written.
  if (!stage.folds.empty()) return CanRegroup(stage) && stage.extents()[axis] >= 4;
  return axis == stage.rank() - 1 && Stride(Position(stage.stores[0]), axis).value_or(0) != 0;
}

// Whether a large map's arithmetic is so long a chain that the processor cannot look past it to the
// next vector. Two vectors side by side then fill each other's waits.
bool WaitsOnItself(const Stage& stage) {
  constexpr int kMinDepth = 18;     // In operations that each need the last.
  constexpr int64_t kMinCost = 42;  // In instructions.
  if (!stage.is_map() || Work(stage) < kMinParallelWork) return false;
  const std::vector<Scalar> nodes = Reachable(Roots(stage));
  HashMap<Scalar, int> depths;
  int deepest = 0;
  for (Scalar node : nodes) {
    int depth = 0;
    for (Scalar operand : node->operands) depth = std::max(depth, depths[operand]);
    depths[node] = depth + (IsFloat(node.type()) ? 1 : 0);
    deepest = std::max(deepest, depths[node]);
  }
  return deepest >= kMinDepth && Cost(nodes) >= kMinCost;
}

// The least of a row that a task updates. Unless rows are whole cache lines, neighbouring tasks
// write to the same line, which only a long strip repays.
int64_t UpdatedStrip(int64_t row) { return row % 16 == 0 ? 32 : 256; }

// With its cost for one point.
std::pair<Schedule, double> BestVectorAxis(const Stage& stage, const CostModel& model) {
  const Dims extents = stage.extents();
  Schedule best;
  double least = model.ScalarCost();
  for (int axis = stage.rank() - 1; axis >= 0; --axis) {
    if (extents[axis] == 1 || !MayVectorize(stage, axis)) continue;
    const Schedule candidate{axis, model.lanes(axis), model.TransposedAxis(axis)};
    if (const double cost = model.VectorCost(candidate); cost < least) {
      least = cost;
      best = candidate;
    }
  }
  return {best, least};
}

// Completes a schedule whose lanes each have a fold of their own.
Schedule AcrossFolds(const Stage& stage, const CostModel& model, Schedule schedule, int vectors) {
  constexpr int64_t kMinSweptSteps = 32;    // Fewer rows stay in the cache from strip to strip.
  constexpr int64_t kMinStepsInTurns = 64;  // Enough to repay the joining of the accumulators.
  const int64_t width = stage.parallel[schedule.vector_axis];
  const bool has_folds = !stage.folds.empty();
  const bool reads_across = !has_folds || !FoldsAlongRows(stage);
  const bool is_large = width > schedule.lanes * vectors && Product(stage.serial) >= kMinSweptSteps;
  schedule.sweeps = reads_across && (!has_folds || is_large);

  const bool is_bound_by_memory = ReadsFromMemory(stage) && model.step_cost() <= kMaxStreamedCost;
  if (schedule.sweeps && is_bound_by_memory && CanRegroup(stage) && stage.stores.empty()) {
    schedule.streams = kStreams;
    schedule.lanes *= model.is_light() ? 4 : 2;
  }
  // A lone vector of accumulators would wait for itself at every step.
  const bool has_one_long_axis = stage.serial.size() == 1 && stage.serial[0] >= kMinStepsInTurns;
  if (width <= schedule.lanes && has_one_long_axis && CanRegroup(stage)) schedule.turns = vectors;
  if (reads_across && !schedule.sweeps) schedule.lanes *= vectors;
  return schedule;
}

// How wide a strip of columns one task of a sweeping fold takes. Wide ones read longer runs.
int64_t VectorsInStrip(const Stage& stage, const Schedule& schedule, int cores) {
  constexpr int64_t kEnoughTasks = 8;
  constexpr int64_t kWideStrip = 256;   // Its accumulators stay in the first-level cache.
  constexpr int64_t kNarrowStrip = 32;  // Over all streams, where strips are the only tasks.
  const int64_t results = Product(stage.parallel);
  const bool has_other_tasks = results >= kEnoughTasks * stage.parallel[schedule.vector_axis];
  const int64_t widest = has_other_tasks ? kWideStrip : kNarrowStrip / schedule.streams;
  if (cores <= 2) return widest;
  return std::min(widest, std::max<int64_t>(results / schedule.lanes / cores, 1));
}

}  // namespace

bool IsTransposed(Scalar load, const Schedule& schedule) {
  if (schedule.transposed_axis < 0 || !IsTrue(LoadGuard(load))) return false;
  const std::optional<int64_t> stride = Stride(Position(load), schedule.vector_axis);
  return stride && std::abs(*stride) > kMaxShuffledStride &&
         IsDenseAlong(Position(load), schedule.transposed_axis);
}

void UnrollShortAxis(Stage& stage, const KernelContext& context) {
  constexpr int64_t kMaxCost = 200;    // In instructions, of all the copies.
  constexpr int64_t kMinPoints = 256;  // Fewer do not repay the longer code.
  if (!context.optimize || !stage.is_map() || stage.rank() < 2 || stage.points() < kMinPoints) {
    return;
  }
  const int64_t extent = stage.parallel.back();
  if (extent > kMaxShuffledStride || extent * Cost(Reachable(Roots(stage))) > kMaxCost) return;
  Stage unrolled{.parallel = Dims(stage.parallel.begin(), stage.parallel.end() - 1)};
  unrolled.stores.resize(extent * stage.stores.size());
  for (int64_t i = 0; i < extent; ++i) {
    Stage copy = stage;
    Rewriter at_step;
    at_step.Bind(context.scalars.Axis(stage.rank() - 1, extent), context.scalars.Index(i));
    RewriteRoots(copy, at_step);
    for (size_t k = 0; k < copy.stores.size(); ++k)
      unrolled.stores[k * extent + i] = copy.stores[k];
  }
  const auto cost = [&](const Stage& s) {
    return BestVectorAxis(s, CostModel(s, context.target)).second;
  };
  if (cost(unrolled) < extent * cost(stage)) stage = std::move(unrolled);
}

Schedule ChooseSchedule(const Stage& stage, const KernelContext& context) {
  if (!context.optimize) return {};
  const CostModel model(stage, context.target);
  Schedule best = BestVectorAxis(stage, model).first;
  if (best.vector_axis >= 0 && WaitsOnItself(stage)) best.lanes *= 2;
  if (best.vector_axis < 0 || stage.serial.empty()) return best;

  // Several vectors of accumulators hide the wait of each step for the one before.
  const int vectors = model.is_light() && stage.folds.size() <= 2 ? 4 : 1;
  if (best.vector_axis < std::ssize(stage.parallel))
    return AcrossFolds(stage, model, best, vectors);
  if (!stage.folds.empty() && !stage.is_scan()) best.lanes *= vectors;
  return best;
}

// The tile is in the cache, so several vectors of rows can run down its columns together.
Schedule ChooseTileSchedule(const Stage& stage, int row_axis, const KernelContext& context) {
  Schedule schedule = ChooseSchedule(stage, context);
  const bool has_rows_in_lanes = row_axis >= 0 && schedule.vector_axis == row_axis;
  if (!has_rows_in_lanes || row_axis >= std::ssize(stage.parallel)) return schedule;
  const CostModel model(stage, context.target);
  const int vectors = model.is_light() ? 4 : 2;
  return {row_axis, model.lanes(row_axis) * vectors, schedule.transposed_axis};
}

int64_t EvenTile(int64_t extent, int64_t wanted, int64_t unit) {
  const int64_t count = CeilDiv(extent, std::max(wanted, unit));
  return std::min(RoundUp(CeilDiv(extent, count), unit), extent);
}

Dims ChooseTaskTile(const Stage& stage, const Schedule& schedule, int cores) {
  constexpr int64_t kTransposedTile = 64;  // In elements: whole cache lines, on both sides.
  Dims tile = stage.extents();
  if (Work(stage) < kMinParallelWork) return tile;
  const int64_t task_work = std::clamp(Work(stage) / cores, kMinWorkPerTask, kWorkPerTask);

  // Each tile is a multiple of its unit.
  Dims units(stage.parallel.size(), 1);
  const int axis = schedule.vector_axis;
  if (schedule.transposed_axis >= 0) {
    units[axis] = kTransposedTile;
    units[schedule.transposed_axis] = kTransposedTile;
  } else if (schedule.sweeps && !stage.folds.empty()) {
    units[axis] = schedule.lanes * VectorsInStrip(stage, schedule, cores);
  } else if (axis >= 0 && axis < std::ssize(units)) {
    units[axis] = schedule.sweeps ? UpdatedStrip(stage.parallel[axis]) : schedule.lanes;
  }
  int64_t room = task_work / WorkPerPoint(stage) / Product(stage.serial);
  for (size_t i = 0; i < units.size(); ++i) room /= std::min(units[i], tile[i]);
  for (size_t i = units.size(); i-- > 0;) {
    const int64_t unit = std::min(units[i], tile[i]);
    // Tiles that differ little are better than tiles of whole units.
    tile[i] = EvenTile(tile[i], unit * std::max<int64_t>(room, 1),
                       units[i] > kTransposedTile ? schedule.lanes : unit);
    room /= CeilDiv(tile[i], unit);
  }
  return tile;
}

}  // namespace tenon
