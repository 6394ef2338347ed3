// One emitter for maps, folds, scans and updates, under any schedule.
#include <map>
#include <numeric>

#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/cpu/prefetch.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/cpu/transpose.h"
#include "core/compiler/kernel/point.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

using Body = absl::FunctionRef<void()>;

Scalar ScanLanes(KernelBuilder& builder, Opcode join, Scalar x, int lanes) {
  const Scalar identity = Identity(builder.scalars(), join, x.type());
  for (int distance = 1; distance < lanes; distance *= 2) {
    const Scalar earlier =
        builder.Shuffle(identity, x, lanes, AxisRange(lanes - distance, 2 * lanes - distance));
    x = Apply(join, x.type(), {earlier, x});
  }
  return x;
}

class NestEmitter {
 public:
  NestEmitter(KernelBuilder& builder, const Nest& nest, const Schedule& schedule)
      : builder_(builder),
        nest_(nest),
        stage_(nest.stage),
        box_(nest.box),
        schedule_(schedule),
        point_(builder, stage_),
        parallel_(AxisRange(0, stage_.parallel.size())),
        serial_(AxisRange(stage_.parallel.size(), stage_.rank())) {
    if (schedule.vector_axis >= 0) segments_ = Segments(nest, schedule.vector_axis);
    const bool has_bit_per_axis = AxisBit(stage_.rank()) != AxisBit(stage_.rank() + 1);
    // A fold would work out its masks at every step.
    const bool masks_are_slow =
        !builder.context().target.has_masked_memory || !stage_.folds.empty();
    if (schedule.vector_axis >= 0 && has_bit_per_axis && masks_are_slow && schedule.streams == 1) {
      edge_tests_ = EdgeTests(stage_, schedule.vector_axis);
    }
  }

  void Emit() {
    builder_.Fence();
    if (schedule_.transposed_axis >= 0) return EmitTransposing();
    if (schedule_.sweeps) return EmitSweep();
    Loops(parallel_, [&] { point_.Finish(RunSerialAxes()); });
  }

 private:
  // The lane counts that a stretch runs with: whole vectors, and each possible remainder.
  std::vector<int> LaneCounts(const Stretch& stretch) const {
    std::vector<int> counts;
    if (stretch.size >= schedule_.lanes) counts.push_back(schedule_.lanes);
    for (int64_t count : {stretch.size, stretch.last}) {
      const int rest = count % schedule_.lanes;
      if (rest != 0 && std::ranges::count(counts, rest) == 0) counts.push_back(rest);
    }
    return counts;
  }

  // Whether `test` holds in every lane from `first` on, throughout the loops that are yet to open.
  Scalar HoldsThroughout(Scalar test, Scalar first) {
    ScalarGraph& scalars = builder_.scalars();
    const int along = schedule_.vector_axis;
    const Affine gap = ToAffine(test->operands[0] - test->operands[1]);
    Scalar greatest = scalars.Index(gap.constant);
    for (const auto& [atom, coefficient] : gap.terms) {
      Scalar worst = scalars.Index(coefficient > 0 ? atom->range.max : atom->range.min);
      if (atom == scalars.Axis(along, box_[along].size)) {
        worst = first + (coefficient > 0 ? lanes_ - 1 : 0);
      } else if ((atom->axes & unopened_) == 0) {
        worst = point_.Rewrite()(atom);
      }
      greatest = greatest + worst * coefficient;
    }
    return Lt(greatest, 0);
  }

  // Where masks are slow, a vector that is clear of every edge gets code without them.
  void SplitOnEdges(Scalar first, Body body) {
    Scalar is_clear = builder_.scalars().Bool(true);
    Scalars assumed;
    for (Scalar test : edge_tests_) {
      const Scalar holds = HoldsThroughout(test, first);
      if (IsFalse(holds)) continue;
      is_clear = is_clear & holds;
      assumed.push_back(test);
    }
    builder_.If(is_clear, [&] { point_.Assuming(assumed, body); });
    builder_.If(Not(is_clear), body);
  }

  // In the innermost loop, asks for the same place in a later row.
  void Prefetch(Scalar first) {
    const int along = schedule_.vector_axis;
    if (row_axis_ < 0 || unopened_ != AxisBit(along)) return;
    const Scalar current = point_[row_axis_];
    point_[along] = first;
    for (Scalar row : ScatteredRows(nest_, row_axis_, along)) {
      const Scalar later = current + RowsAhead(nest_, row, along);
      // An index must not be read from beyond the box.
      point_[row_axis_] = Position(row)->has_loads ? Min(later, box_[row_axis_].count - 1) : later;
      builder_.Prefetch(row.type(), LoadedTensor(row), point_.Rewrite()(Position(row)));
    }
    point_[row_axis_] = current;
  }

  void VectorLoop(const Stretch& stretch, Body body) {
    const Scalar vectors = FloorDiv(stretch.count, schedule_.lanes);
    const auto run = [&](Scalar vector) {
      point_[schedule_.vector_axis] =
          stretch.origin + vector * schedule_.lanes + builder_.Lane(lanes_);
      body();
    };
    for (int lanes : LaneCounts(stretch)) {
      lanes_ = lanes;
      if (lanes == schedule_.lanes) {
        builder_.For(vectors, [&](Scalar vector) {
          Prefetch(stretch.origin + vector * lanes);
          SplitOnEdges(stretch.origin + vector * lanes, [&] { run(vector); });
        });
      } else {
        builder_.If(Eq(FloorMod(stretch.count, schedule_.lanes), lanes), [&] { run(vectors); });
      }
    }
    lanes_ = 1;
  }

  void Loops(absl::Span<const int> axes, Body body) {
    if (axes.empty()) return body();
    const auto inner = [&] {
      unopened_ &= ~AxisBit(axes[0]);
      Loops(axes.subspan(1), body);
      unopened_ |= AxisBit(axes[0]);
    };
    if (axes[0] == schedule_.vector_axis) {
      for (const Stretch& segment : segments_) VectorLoop(segment, inner);
    } else {
      const int outer = std::exchange(row_axis_, box_[axes[0]].size > 1 ? axes[0] : row_axis_);
      builder_.For(box_[axes[0]].count, [&](Scalar counter) {
        point_[axes[0]] = counter;
        inner();
      });
      row_axis_ = outer;
    }
    point_[axes[0]] = builder_.scalars().Index(0);
  }

  State RunSerialAxes() {
    if (schedule_.turns > 1) return FoldInTurns();
    if (std::ranges::count(serial_, schedule_.vector_axis) == 0) return FoldInOrder();
    return stage_.is_scan() ? ScanInLanes() : FoldInLanes();
  }

  // Each vector is scanned by itself, in doubling steps, and joined to what came before it.
  State ScanInLanes() {
    const Variables carries = NewVariables(builder_, point_.Initial(), 1);
    Loops(serial_, [&] {
      State state;
      for (size_t i = 0; i < carries.size(); ++i) {
        const Opcode join = *stage_.folds[i].join;
        const Scalar own =
            ScanLanes(builder_, join, point_.Rewrite()(stage_.folds[i].elements[0]), lanes_);
        const Scalar carry = builder_.Get(carries[i]);
        const Scalar total = lanes_ == 1 ? own : builder_.Shuffle(own, own, lanes_, {lanes_ - 1});
        state.push_back(Apply(join, own.type(), {carry, own}));
        builder_.Set(carries[i], Apply(join, own.type(), {carry, total}));
      }
      point_.DoStores(state);
    });
    return Get(builder_, carries);
  }

  State FoldInOrder() {
    const Variables variables = NewVariables(builder_, point_.Initial(), lanes_);
    Loops(serial_, [&] { point_.Step(variables); });
    return Get(builder_, variables);
  }

  State Identities() const {
    State identities;
    for (const Fold& fold : stage_.folds) {
      identities.push_back(Identity(builder_.scalars(), *fold.join, fold.initial[0].type()));
    }
    return identities;
  }

  State FoldInTurns() {
    const int axis = serial_[0];
    const int turns = schedule_.turns;
    std::vector<Variables> sets = {NewVariables(builder_, point_.Initial(), lanes_)};
    while (std::ssize(sets) < turns) sets.push_back(NewVariables(builder_, Identities(), lanes_));
    const auto step = [&](Scalar round, Operand turn, const Variables& set) {
      point_[axis] = round * turns + turn;
      point_.Step(set);
    };
    const Scalar rounds = FloorDiv(box_[axis].count, turns);
    builder_.For(rounds, [&](Scalar round) {
      for (int turn = 0; turn < turns; ++turn) step(round, turn, sets[turn]);
    });
    builder_.For(FloorMod(box_[axis].count, turns),
                 [&](Scalar turn) { step(rounds, turn, sets[0]); });
    point_[axis] = builder_.scalars().Index(0);
    State state = Get(builder_, sets[0]);
    for (int turn = 1; turn < turns; ++turn) {
      for (size_t i = 0; i < state.size(); ++i) {
        state[i] = JoinParts(stage_.folds[i], {state[i]}, {builder_.Get(sets[turn][i])})[0];
      }
    }
    return state;
  }

  // Each lane folds its own share, and the lanes are joined at the end.
  State FoldInLanes() {
    std::map<int, Variables> by_lanes;
    for (int lanes : LaneCounts(segments_[0])) {
      by_lanes[lanes] = NewVariables(builder_, Identities(), lanes);
    }
    Loops(serial_, [&] { point_.Step(by_lanes[lanes_]); });
    State state = point_.Initial();
    for (const auto& [lanes, variables] : by_lanes) {
      for (size_t i = 0; i < variables.size(); ++i) {
        const Opcode join = *stage_.folds[i].join;
        const Scalar joined = JoinLanes(builder_, join, builder_.Get(variables[i]), lanes);
        state[i] = Apply(join, joined.type(), {joined, state[i]});
      }
    }
    return state;
  }

  std::vector<int> ParallelExcept(int axis, int other) const {
    std::vector<int> axes = parallel_;
    std::erase_if(axes, [&](int a) { return a == axis || a == other; });
    return axes;
  }

  // Folds in the serial `points`, one after another. Small products are first summed in 16 bits.
  State StepThrough(const Index& points, State state) {
    const std::optional<Scalars> narrow_products = AsNarrowProducts(stage_, points.size());
    if (narrow_products) return AddNarrowProducts(*narrow_products, points, std::move(state));
    for (Scalar position : points) {
      point_.MoveTo(serial_, position);
      state = point_.Step(state);
    }
    return state;
  }

  State AddNarrowProducts(const Scalars& products, const Index& points, State state) {
    Scalars narrow_sums(state.size(), builder_.scalars().Bits(ScalarType::kI16, 0));
    for (Scalar position : points) {
      point_.MoveTo(serial_, position);
      for (size_t i = 0; i < state.size(); ++i) {
        narrow_sums[i] = narrow_sums[i] + point_.Rewrite()(products[i]);
      }
    }
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] = state[i] + Convert(narrow_sums[i], state[i].type());
    }
    return state;
  }

  // Each stream takes an equal run of steps, and the few that are left come last. A step is one
  // serial point, or those that share a dense array's bytes, which are then read once.
  void SweepStreams(absl::FunctionRef<State()> load, absl::FunctionRef<void(const State&)> save) {
    constexpr int64_t kMaxStepPoints = 4;
    const int64_t step_points = std::gcd(PointsInByte(stage_, serial_.back()),
                                         std::gcd(stage_.serial.back(), kMaxStepPoints));
    const int64_t steps = Product(stage_.serial) / step_points;
    const int64_t run = steps / schedule_.streams;
    const auto sweep = [&](Scalar first, int streams) {
      Index points;
      for (int64_t i = 0; i < streams * step_points; ++i) {
        points.push_back((first + i / step_points * run) * step_points + i % step_points);
      }
      Loops({schedule_.vector_axis}, [&] { save(StepThrough(points, load())); });
    };
    ScalarGraph& scalars = builder_.scalars();
    const int64_t streamed = run * schedule_.streams;
    builder_.For(scalars.Index(run), [&](Scalar step) { sweep(step, schedule_.streams); });
    builder_.For(scalars.Index(steps - streamed), [&](Scalar step) { sweep(streamed + step, 1); });
    point_.MoveTo(serial_, scalars.Index(0));
  }

  void EmitSweep() {
    const int axis = schedule_.vector_axis;
    std::vector<std::pair<ScalarType, TensorId>> rows;
    for (Scalar x : point_.Initial()) {
      rows.emplace_back(x.type(), builder_.Scratch(x.type(), box_[axis].size));
    }
    const auto load = [&] {
      State state;
      for (const auto& [type, row] : rows) {
        state.push_back(builder_.LoadNow(type, row, point_[axis]));
      }
      return state;
    };
    const auto save = [&](const State& state) {
      for (size_t i = 0; i < rows.size(); ++i) {
        builder_.Store(rows[i].second, point_[axis], state[i]);
      }
    };
    Loops(ParallelExcept(axis, axis), [&] {
      if (!rows.empty()) Loops({axis}, [&] { save(point_.Initial()); });
      if (schedule_.streams > 1) {
        SweepStreams(load, save);
      } else {
        Loops(serial_, [&] { Loops({axis}, [&] { save(point_.Step(load())); }); });
      }
      if (!stage_.final_stores.empty()) Loops({axis}, [&] { point_.Finish(load()); });
    });
  }

  // Transposes into `to` the plane that `load` reads at the current point, and `extra` more
  // columns.
  void Transpose(Scalar load, int64_t extra, const Rows& to) {
    const Scalar position = Position(load);
    const Rows from{LoadedTensor(load), point_.Rewrite()(position),
                    *Stride(position, schedule_.vector_axis)};
    const int64_t step = *Stride(position, schedule_.transposed_axis);
    Stretch columns = box_[schedule_.transposed_axis];
    columns.count = (columns.count - 1) * step + 1 + extra;
    columns.size *= step;
    EmitTranspose(builder_, load.type(), from, to, box_[schedule_.vector_axis], columns);
  }

  // A stage that only transposes needs no tile in between.
  bool TransposeDirectly() {
    const Store& store = stage_.stores[0];
    const std::optional<int64_t> stride = Stride(Position(store), schedule_.transposed_axis);
    if (stage_.stores.size() != 1 || store.value->opcode != Opcode::kLoad || !stride ||
        !IsTransposed(store.value, schedule_) ||
        Stride(Position(store.value), schedule_.transposed_axis) != 1 ||
        Stride(Position(store), schedule_.vector_axis) != 1) {
      return false;
    }
    Transpose(store.value, 0, {store.tensor, point_.Rewrite()(Position(store)), *stride});
    return true;
  }

  // The two parts of a complex number share a tile.
  void FillTiles() {
    const int across = schedule_.transposed_axis;
    const int along = schedule_.vector_axis;
    const int64_t width = box_[along].size;
    ScalarGraph& scalars = builder_.scalars();
    std::vector<Scalar> loads = Loads(Roots(stage_));
    std::erase_if(loads, [&](Scalar load) { return !IsTransposed(load, schedule_); });
    for (Scalar load : loads) {
      const int64_t step = *Stride(Position(load), across);
      const auto is_read = [&](int offset) {
        const Scalar beside = LoadAt(load.type(), LoadedTensor(load), Position(load) + offset);
        return step == 2 && std::ranges::count(loads, beside) > 0;
      };
      const bool is_second_part = is_read(-1) && !is_read(-2);
      if (is_second_part) continue;
      const bool has_second_part = is_read(1) && !is_read(-1);
      const int parts = has_second_part ? 2 : 1;
      const TensorId tile = builder_.Scratch(load.type(), box_[across].size * step * width);
      Transpose(load, parts - 1, {tile, scalars.Index(0), width});
      for (int part = 0; part < parts; ++part) {
        const Scalar row = scalars.Axis(across, box_[across].size) * step + part;
        point_.Replace(LoadAt(load.type(), LoadedTensor(load), Position(load) + part),
                       LoadAt(load.type(), tile, row * width + scalars.Axis(along, width)));
      }
    }
    builder_.Fence();
  }

  void EmitTransposing() {
    const int across = schedule_.transposed_axis;
    const int along = schedule_.vector_axis;
    Loops(ParallelExcept(across, along), [&] {
      if (TransposeDirectly()) return;
      FillTiles();
      Loops({across, along}, [&] { point_.Step(State()); });
    });
  }

  KernelBuilder& builder_;
  const Nest& nest_;
  const Stage& stage_;
  const Box& box_;
  Schedule schedule_;
  Point point_;
  int lanes_ = 1;      // Of the point.
  int row_axis_ = -1;  // Of the innermost scalar loop that is open.
  std::vector<int> parallel_;
  std::vector<int> serial_;
  std::vector<Stretch> segments_;  // Of the vector axis.
  Scalars edge_tests_;
  uint64_t unopened_ = AxisBit(stage_.rank()) - 1;  // The axes whose loops the code is outside.
};

}  // namespace

void EmitNest(KernelBuilder& builder, const Nest& nest, const Schedule& schedule) {
  NestEmitter(builder, nest, schedule).Emit();
}

void EmitNest(KernelBuilder& builder, const Nest& nest) {
  EmitNest(builder, nest, ChooseSchedule(nest.stage, builder.context()));
}

}  // namespace tenon
