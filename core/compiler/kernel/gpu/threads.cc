#include "core/compiler/kernel/gpu/threads.h"

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

std::vector<int> SerialAxes(const Stage& stage) {
  return AxisRange(stage.parallel.size(), stage.rank());
}

void StepWhileItProceeds(KernelBuilder& builder, const Stage& stage, Point& point,
                         const Variables& variables) {
  const int64_t length = stage.serial[0];
  const auto counter = builder.NewVariable(builder.scalars().Bits(ScalarType::kI64, 0));
  Scalar& step = point[stage.rank() - 1];
  builder.While(
      [&] {
        const Scalar count = builder.Get(counter);
        step = AssumeIndex(Min(count, length - 1), {0, length - 1});
        return Lt(count, length) & point.Rewrite(Get(builder, variables))(stage.proceeds);
      },
      [&] {
        const Scalar count = builder.Get(counter);
        step = AssumeIndex(count, {0, length - 1});
        point.Step(variables);
        builder.Set(counter, count + 1);
      });
  step = builder.scalars().Index(0);
}

// Short windows get a loop for each axis, which needs no division.
void StepInOrder(KernelBuilder& builder, const Stage& stage, Point& point,
                 const Variables& variables, int axis) {
  if (axis == stage.rank()) return point.Step(variables);
  builder.For(builder.scalars().Index(stage.extents()[axis]), [&](Scalar step) {
    point[axis] = step;
    StepInOrder(builder, stage, point, variables, axis + 1);
  });
  point[axis] = builder.scalars().Index(0);
}

void EmitLoneThread(KernelBuilder& builder, const Stage& stage, const ThreadSchedule& schedule,
                    Scalar number) {
  builder.If(Lt(number, schedule.threads), [&] {
    Point point(builder, stage);
    point.MoveTo(schedule.order, number * schedule.lanes + builder.Lane(schedule.lanes));
    const Variables variables = NewVariables(builder, point.Initial(), schedule.lanes);
    if (stage.proceeds.is_null()) {
      StepInOrder(builder, stage, point, variables, stage.parallel.size());
    } else {
      StepWhileItProceeds(builder, stage, point, variables);
    }
    point.Finish(Get(builder, variables));
  });
}

// Each member of a team folds its share of the serial points. The shares are then joined in a
// fixed order, by exchanges within each warp and through shared memory between warps.
class TeamFold {
 public:
  TeamFold(KernelBuilder& builder, const Stage& stage, const ThreadSchedule& schedule,
           const Worker& worker)
      : builder_(builder),
        stage_(stage),
        partial_(stage),
        schedule_(schedule),
        worker_(worker),
        member_(FloorMod(worker.number, schedule.team)),
        has_point_(Lt(worker.number, schedule.threads)) {
    for (Fold& fold : partial_.folds) fold = PartialFold(fold, builder.scalars().Bool(true));
  }

  void Emit() {
    const int warp = builder_.context().target.gpu->warp_size;
    State state = JoinNeighbours(FoldShare(), std::min(schedule_.team, warp));
    for (int joined = warp; joined < schedule_.team; joined *= warp) {
      state = JoinRuns(state, joined, std::min(schedule_.team / joined, warp));
    }
    builder_.If(has_point_ & Eq(member_, 0), [&] { Finish(state); });
  }

 private:
  Point TeamPoint(const Stage& stage) {
    Point point(builder_, stage);
    point.MoveTo(schedule_.order, FloorDiv(worker_.number, schedule_.team));
    return point;
  }

  // Shares interleave where the order is free, so that reads coalesce; otherwise they are runs.
  State FoldShare() {
    const int team = schedule_.team;
    const int lanes = schedule_.lanes;
    const bool interleaves = CanRegroup(stage_);
    const int64_t length = Product(stage_.serial) / lanes;
    const int64_t share = CeilDiv(length, team);
    const Scalar first = interleaves ? member_ : member_ * share;
    const Scalar count =
        interleaves ? FloorDiv(length - member_ + (team - 1), team) : Min(length - first, share);

    Point point = TeamPoint(partial_);
    const Variables variables = NewVariables(builder_, point.Initial(), lanes);
    builder_.If(has_point_ & Lt(first, length), [&] {
      builder_.For(count, [&](Scalar step) {
        const Scalar position = first + step * (interleaves ? team : 1);
        point.MoveTo(SerialAxes(stage_), position * lanes + builder_.Lane(lanes));
        point.Step(variables);
      });
    });
    State state = Get(builder_, variables);
    for (size_t i = 0; lanes > 1 && i < state.size(); ++i) {
      state[i] = JoinLanes(builder_, *stage_.folds[i].join, state[i], lanes);
    }
    return state;
  }

  // Leaves the join of each `count` neighbouring threads in the first of them.
  State JoinNeighbours(State state, int count) {
    for (int distance = 1; distance < count; distance *= 2) {
      State other;
      for (Scalar x : state) other.push_back(builder_.WarpShuffle(x, distance));
      state = JoinStates(partial_.folds, state, other);
    }
    return state;
  }

  // The first of each `run` threads has their join. Does as much for `count` such runs together.
  State JoinRuns(State state, int run, int count) {
    const Scalar thread = worker_.in_block;
    Tensors shared;
    for (Scalar x : state) {
      shared.push_back(builder_.Scratch(x.type(), worker_.block_size / run));
      builder_.Store({shared.back(), {FloorDiv(thread, run)}, x, Eq(FloorMod(thread, run), 0)});
    }
    builder_.Barrier();
    const Scalar place = FloorDiv(thread, int64_t{run} * count) * count + FloorMod(thread, count);
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] = builder_.LoadNow(state[i].type(), shared[i], place);
    }
    builder_.Barrier();  // The block may come here again, with other points.
    return JoinNeighbours(state, count);
  }

  // Each state has the accumulators of a partial fold, of which `folds` may use only the first.
  State JoinStates(const std::vector<Fold>& folds, absl::Span<const Scalar> left,
                   absl::Span<const Scalar> right) const {
    State joined;
    for (size_t i = 0; i < folds.size(); ++i) {
      const size_t count = folds[i].initial.size();
      for (Scalar x : JoinParts(folds[i], left.first(count), right.first(count))) {
        joined.push_back(x);
      }
      left.remove_prefix(count);
      right.remove_prefix(partial_.folds[i].initial.size());
    }
    return joined;
  }

  void Finish(const State& total) {
    Point point = TeamPoint(stage_);
    point.Finish(JoinStates(stage_.folds, point.Initial(), total));
  }

  KernelBuilder& builder_;
  const Stage& stage_;
  Stage partial_;
  const ThreadSchedule& schedule_;
  const Worker& worker_;
  Scalar member_;
  Scalar has_point_;
};

}  // namespace

void EmitThread(KernelBuilder& builder, const Stage& stage, const ThreadSchedule& schedule,
                const Worker& worker) {
  builder.Fence();
  if (schedule.team == 1) return EmitLoneThread(builder, stage, schedule, worker.number);
  TeamFold(builder, stage, schedule, worker).Emit();
}

}  // namespace tenon
