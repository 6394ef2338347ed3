// Maps, folds, scans and updates, with the serial loops inside the parallel ones.
#include <map>

#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/cpu/nest_loops.h"
#include "core/compiler/kernel/cpu/stages.h"

namespace tenon {
namespace {

Scalar ScanLanes(KernelBuilder& builder, Opcode join, Scalar x, int lanes) {
  const Scalar identity = Identity(builder.scalars(), join, x.type());
  for (int distance = 1; distance < lanes; distance *= 2) {
    const Scalar earlier =
        builder.Shuffle(identity, x, lanes, AxisRange(lanes - distance, 2 * lanes - distance));
    x = Apply(join, x.type(), {earlier, x});
  }
  return x;
}

// Each vector is scanned by itself, in doubling steps, and joined to what came before it.
State ScanInLanes(NestLoops& loops) {
  KernelBuilder& builder = loops.builder();
  Point& point = loops.point();
  const Variables carries = NewVariables(builder, point.Initial(), 1);
  loops.Over(loops.SerialAxes(), [&] {
    State state;
    for (size_t i = 0; i < carries.size(); ++i) {
      const Opcode join = *loops.stage().folds[i].join;
      const Scalar own = ScanLanes(
          builder, join, point.Rewrite()(loops.stage().folds[i].elements[0]), loops.lanes());
      const Scalar carry = builder.Get(carries[i]);
      const Scalar total =
          loops.lanes() == 1 ? own : builder.Shuffle(own, own, loops.lanes(), {loops.lanes() - 1});
      state.push_back(Apply(join, own.type(), {carry, own}));
      builder.Set(carries[i], Apply(join, own.type(), {carry, total}));
    }
    point.DoStores(state);
  });
  return Get(builder, carries);
}

State FoldInOrder(NestLoops& loops) {
  KernelBuilder& builder = loops.builder();
  Point& point = loops.point();
  const Variables variables = NewVariables(builder, point.Initial(), loops.lanes());
  loops.Over(loops.SerialAxes(), [&] { point.Step(variables); });
  return Get(builder, variables);
}

State Identities(const Stage& stage) {
  State identities;
  for (const Fold& fold : stage.folds) {
    identities.push_back(Identity(ScalarsOf(stage), *fold.join, fold.initial[0].type()));
  }
  return identities;
}

State FoldInTurns(NestLoops& loops) {
  KernelBuilder& builder = loops.builder();
  Point& point = loops.point();
  const int axis = loops.SerialAxes()[0];
  const int turns = loops.schedule().turns;
  std::vector<Variables> sets = {NewVariables(builder, point.Initial(), loops.lanes())};
  while (std::ssize(sets) < turns)
    sets.push_back(NewVariables(builder, Identities(loops.stage()), loops.lanes()));
  const auto step = [&](Scalar round, Operand turn, const Variables& set) {
    point[axis] = round * turns + turn;
    point.Step(set);
  };
  const Scalar rounds = FloorDiv(loops.box()[axis].count, turns);
  builder.For(rounds, [&](Scalar round) {
    for (int turn = 0; turn < turns; ++turn) step(round, turn, sets[turn]);
  });
  builder.For(FloorMod(loops.box()[axis].count, turns),
              [&](Scalar turn) { step(rounds, turn, sets[0]); });
  point[axis] = builder.scalars().Index(0);
  State state = Get(builder, sets[0]);
  for (int turn = 1; turn < turns; ++turn) {
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] = JoinParts(loops.stage().folds[i], {state[i]}, {builder.Get(sets[turn][i])})[0];
    }
  }
  return state;
}

// Each lane folds its own share, and the lanes are joined at the end.
State FoldInLanes(NestLoops& loops) {
  KernelBuilder& builder = loops.builder();
  Point& point = loops.point();
  std::map<int, Variables> by_lanes;
  for (int lanes : loops.LaneCounts()) {
    by_lanes[lanes] = NewVariables(builder, Identities(loops.stage()), lanes);
  }
  loops.Over(loops.SerialAxes(), [&] { point.Step(by_lanes[loops.lanes()]); });
  State state = point.Initial();
  for (const auto& [lanes, variables] : by_lanes) {
    for (size_t i = 0; i < variables.size(); ++i) {
      const Opcode join = *loops.stage().folds[i].join;
      const Scalar joined = JoinLanes(builder, join, builder.Get(variables[i]), lanes);
      state[i] = Apply(join, joined.type(), {joined, state[i]});
    }
  }
  return state;
}

State RunSerialAxes(NestLoops& loops) {
  if (loops.schedule().turns > 1) return FoldInTurns(loops);
  if (loops.schedule().vector_axis < std::ssize(loops.stage().parallel)) return FoldInOrder(loops);
  return loops.stage().is_scan() ? ScanInLanes(loops) : FoldInLanes(loops);
}

}  // namespace

void EmitNest(KernelBuilder& builder, const Nest& nest, const Schedule& schedule) {
  NestLoops loops(builder, nest, schedule);
  builder.Fence();
  if (schedule.transposed_axis >= 0) return EmitTransposingMap(loops);
  if (schedule.sweeps) return EmitRowSweep(loops);
  loops.Over(loops.ParallelAxes(), [&] { loops.point().Finish(RunSerialAxes(loops)); });
}

void EmitNest(KernelBuilder& builder, const Nest& nest) {
  EmitNest(builder, nest, ChooseSchedule(nest.stage, builder.context()));
}

}  // namespace tenon
