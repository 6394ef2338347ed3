#include "core/compiler/kernel/cpu/scatter.h"

#include <algorithm>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/kernel/cpu/batches.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// A task bisects twice, which takes about as long as so many points.
constexpr int64_t kMinTaskPoints = 64;

// The first point from `start` on that does not write where the point before `start` does.
Scalar EndOfRun(KernelBuilder& builder, const Stage& stage, Scalar start) {
  const int64_t length = stage.serial[0];
  const auto destination = [&](Scalar step) {
    Point point(builder, stage);
    point[stage.rank() - 1] = ClampedIndex(step, /*is_signed=*/true, 0, length - 1);
    return point.Rewrite()(Position(stage.stores[0]));
  };
  const Scalar first = Convert(start, ScalarType::kI64);
  const Scalar run = destination(first - 1);
  const auto low = builder.NewVariable(first);
  const auto high = builder.NewVariable(Select(Eq(first, 0), first, length));
  builder.While([&] { return Lt(builder.Get(low), builder.Get(high)); },
                [&] {
                  const Scalar from = builder.Get(low);
                  const Scalar to = builder.Get(high);
                  const Scalar middle = Shr(from + to, 1);
                  const Scalar is_in_run = Eq(destination(middle), run);
                  builder.Set(low, Select(is_in_run, middle + 1, from));
                  builder.Set(high, Select(is_in_run, to, middle));
                });
  return AssumeIndex(builder.Get(low), {0, length});
}

// In points. Its scratch stays in the first-level cache, and a row's prefetches seldom meet its
// end.
constexpr int64_t kStrip = 256;
// Fewer points do not repay the compile time of a second loop.
constexpr int64_t kMinStripedPoints = 16 * kStrip;

// Whether the Update's ordered part gets `x` as cheaply as it would from scratch.
bool IsAtHand(Scalar x) {
  if (x->opcode == Opcode::kLoad) return !Position(x)->has_loads && IsTrue(LoadGuard(x));
  return x.type() == ScalarType::kIndex && !x->has_loads;
}

// The largest expressions that vary along the last axis, and depend on neither the vector axis nor
// what the Update writes.
std::vector<Scalar> UnorderedParts(const Stage& stage, int vector_axis) {
  const std::vector<Scalar> roots = Roots(stage);
  std::vector<Scalar> parts = roots;
  HashSet<Scalar> ordered;
  for (Scalar x : Reachable(roots)) {
    const bool is_written = x->opcode == Opcode::kLoad &&
                            std::ranges::count(stage.stores, LoadedTensor(x), &Store::tensor) > 0;
    const bool follows =
        std::ranges::any_of(x->operands, [&](Scalar y) { return ordered.contains(y); });
    if (!is_written && !follows && !(vector_axis >= 0 && DependsOnAxis(x, vector_axis))) continue;
    ordered.insert(x);
    parts.insert(parts.end(), x->operands.begin(), x->operands.end());
  }
  HashSet<Scalar> seen;
  std::erase_if(parts, [&](Scalar x) {
    return ordered.contains(x) || !DependsOnAxis(x, stage.rank() - 1) || IsAtHand(x) ||
           !seen.insert(x).second;
  });
  return parts;
}

// Stores `x` at `place` of new scratch, as part of `map`, and returns how it is read back.
Scalar ThroughScratch(KernelBuilder& builder, Scalar x, Scalar place, Stage& map) {
  const bool is_index = x.type() == ScalarType::kIndex;
  const bool is_short = x->range.min >= INT32_MIN && x->range.max <= INT32_MAX;
  const Scalar value = is_index ? Convert(x, is_short ? ScalarType::kI32 : ScalarType::kI64) : x;
  const TensorId scratch = builder.Scratch(value.type(), kStrip);
  map.stores.push_back(StoreAt(scratch, place, value));
  const Scalar read = LoadAt(value.type(), scratch, place);
  return is_index ? AssumeIndex(read, x->range) : read;
}

// Does an Update's `steps` along its last axis, without vectors. Each reads `parts` early.
void EmitSteps(KernelBuilder& builder, const Stage& stage, const Stretch& steps,
               const Scalars& parts) {
  ForBatches(builder, steps.count, [&](const Scalars& batch) {
    builder.Fence();
    std::vector<Point> points(batch.size(), Point(builder, stage));
    for (size_t i = 0; i < batch.size(); ++i) {
      points[i][stage.rank() - 1] = steps.origin + batch[i];
      for (Scalar load : Loads(parts)) {
        points[i].Replace(load, builder.LoadNow(points[i].Rewrite()(load)));
      }
    }
    for (Point& point : points) {
      builder.Fence();
      point.Step(State());
    }
  });
}

// `box` has one point along each axis but the vector axis and the last. Along the last it has a
// whole strip, of which the Update does the `steps`.
void EmitStrip(KernelBuilder& builder, const Stage& stage, const Box& box, const Stretch& steps,
               const Schedule& schedule) {
  ScalarGraph& scalars = builder.scalars();
  Nest ordered = Restrict(stage, box);
  const Scalar place = scalars.Axis(stage.rank() - 1, kStrip);
  Stage map{.parallel = ordered.stage.extents()};
  Rewriter from_scratch;
  Scalars reads;
  for (Scalar part : UnorderedParts(ordered.stage, schedule.vector_axis)) {
    from_scratch.Bind(part, reads.emplace_back(ThroughScratch(builder, part, place, map)));
  }
  if (!map.stores.empty()) {
    Index point(stage.rank(), scalars.Index(0));
    point.back() = scalars.Axis(0, kStrip);
    Reindex(map, point, {kStrip}, {});
    EmitNest(builder, {std::move(map), WholeBox(scalars, {kStrip})});
  }
  RewriteRoots(ordered.stage, from_scratch);
  if (schedule.vector_axis < 0) return EmitSteps(builder, ordered.stage, steps, reads);
  for (Stretch& stretch : ordered.box) stretch.origin = scalars.Index(0);
  ordered.box.back() = steps;
  EmitNest(builder, Restrict(std::move(ordered.stage), ordered.box), schedule);
}

// Loops over the nest's axes from `axis` on. `box` holds the points of those before it.
void EmitStrips(KernelBuilder& builder, const Nest& nest, const Schedule& schedule, int axis,
                Box& box) {
  ScalarGraph& scalars = builder.scalars();
  const Stretch& whole = nest.box[axis];
  if (axis == schedule.vector_axis) {
    box[axis].origin = scalars.Index(0);
    return EmitStrips(builder, nest, schedule, axis + 1, box);
  }
  if (axis < nest.stage.rank() - 1) {
    return builder.For(whole.count, [&](Scalar point) {
      box[axis] = {point, scalars.Index(1), 1, 1};
      EmitStrips(builder, nest, schedule, axis + 1, box);
    });
  }
  builder.For(FloorDiv(whole.count + (kStrip - 1), kStrip), [&](Scalar strip) {
    // A strip that would pass the end of the axis begins earlier, and skips what is done.
    const Scalar first = strip * kStrip;
    const Scalar origin = Min(first, whole.size - kStrip - whole.origin);
    box[axis] = {origin, scalars.Index(kStrip), kStrip, kStrip};
    const Stretch steps{first - origin, Min(whole.count - first, kStrip), kStrip, kStrip};
    EmitStrip(builder, nest.stage, box, steps, schedule);
  });
}

}  // namespace

void EmitUpdateNest(KernelBuilder& builder, const Nest& nest, const Schedule& schedule) {
  const Stage& stage = nest.stage;
  const int axis = schedule.vector_axis;
  // Beside the vectors of a longer row, a point's own arithmetic does not show.
  const bool has_short_rows =
      axis < 0 || (axis < std::ssize(stage.parallel) && stage.parallel[axis] <= schedule.lanes);
  const bool is_long = !stage.serial.empty() && stage.serial.back() >= kMinStripedPoints;
  if (!builder.context().optimize || !has_short_rows || !is_long) {
    return EmitNest(builder, nest, schedule);
  }
  Box box = nest.box;
  EmitStrips(builder, nest, schedule, 0, box);
}

bool EmitSortedUpdate(KernelBuilder& builder, const Stage& stage) {
  if (!stage.has_sorted_points || stage.serial.size() != 1) return false;
  const int serial_axis = stage.rank() - 1;
  const auto only_shifts = [&](int axis) {
    return Stride(Position(stage.stores[0]), axis).has_value();
  };
  const int64_t length = stage.serial[0];
  const int64_t tasks = std::min(Work(stage) / kWorkPerTask, length / kMinTaskPoints);
  const Schedule schedule = ChooseSchedule(stage, builder.context());
  if (tasks < 2 || schedule.vector_axis == serial_axis ||
      !std::ranges::all_of(AxisRange(0, serial_axis), only_shifts)) {
    return false;
  }
  const int64_t share = CeilDiv(length, tasks);
  builder.ForTasks(tasks, [&](Scalar task) {
    const Scalar begin = EndOfRun(builder, stage, Min(task * share, length));
    const Scalar end = EndOfRun(builder, stage, Min((task + 1) * share, length));
    Box box = WholeBox(builder.scalars(), stage.extents());
    box[serial_axis].origin = begin;
    box[serial_axis].count = Max(end - begin, 0);  // Negative only if the promise is false.
    EmitUpdateNest(builder, Restrict(stage, box), schedule);
  });
  return true;
}

}  // namespace tenon
