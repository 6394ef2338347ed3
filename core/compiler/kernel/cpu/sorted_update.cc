#include "core/compiler/kernel/cpu/sorted_update.h"

#include <algorithm>

#include "core/compiler/graph/access.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// A task bisects twice, which takes about as long as so many points.
constexpr int64_t kLeastTaskPoints = 64;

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

}  // namespace

bool EmitSortedUpdate(KernelBuilder& builder, const Stage& stage) {
  if (!stage.has_sorted_points || stage.serial.size() != 1) return false;
  const int serial_axis = stage.rank() - 1;
  const auto only_shifts = [&](int axis) {
    return Stride(Position(stage.stores[0]), axis).has_value();
  };
  const int64_t length = stage.serial[0];
  const int64_t tasks = std::min(Work(stage) / kWorkPerTask, length / kLeastTaskPoints);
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
    EmitNest(builder, Restrict(stage, box), schedule);
  });
  return true;
}

}  // namespace tenon
