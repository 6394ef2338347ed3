// The serial loops outside the vector axis, so that memory is read in whole rows. The accumulators
// are then rows of scratch.
#include <numeric>

#include "core/compiler/graph/access.h"
#include "core/compiler/kernel/cpu/nest_loops.h"
#include "core/compiler/kernel/cpu/prefetch.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

// How the serial points are dealt out to streams, which read distant rows side by side. Each band
// of steps gives an equal run to every stream.
struct Streams {
  int count = 1;
  int64_t step_points = 1;  // Those that share a dense array's bytes, which are then read once.
  int64_t band_steps = 1;
  int64_t bands = 1;

  int64_t run() const { return band_steps / count; }
};

// Whether a row of values serves a whole run of the last axis, as the scales of quantized weights
// do.
bool SharesRowAlongLastAxis(const Stage& stage, int vector_axis) {
  if (stage.serial.size() < 2) return false;
  const int last = stage.rank() - 1;
  return std::ranges::any_of(Loads(stage.folds[0].elements), [&](Scalar load) {
    return DependsOnAxis(load, vector_axis) && !DependsOnAxis(load, last);
  });
}

Streams ChooseStreams(const Stage& stage, const Schedule& schedule) {
  constexpr int64_t kMaxStepPoints = 4;  // Each has its own copy of the code.
  const int64_t last = stage.serial.back();
  const int64_t step_points =
      std::gcd(PointsInByte(stage, stage.rank() - 1), std::gcd(last, kMaxStepPoints));
  // Streams that stay within one run of that axis read such a row once for them all.
  const bool has_bands = SharesRowAlongLastAxis(stage, schedule.vector_axis) &&
                         last % (step_points * schedule.streams) == 0;
  const int64_t band_points = has_bands ? last : Product(stage.serial);
  return {.count = schedule.streams,
          .step_points = step_points,
          .band_steps = band_points / step_points,
          .bands = Product(stage.serial) / band_points};
}

class RowSweep {
 public:
  explicit RowSweep(NestLoops& loops)
      : loops_(loops),
        builder_(loops.builder()),
        point_(loops.point()),
        axis_(loops.schedule().vector_axis),
        serial_(loops.SerialAxes()) {
    for (Scalar x : point_.Initial()) {
      rows_.emplace_back(x.type(), builder_.Scratch(x.type(), loops.box()[axis_].size));
    }
  }

  void Emit() {
    loops_.Over(loops_.ParallelAxes(/*except=*/{axis_}), [&] {
      if (!rows_.empty()) AlongRow([&] { Save(point_.Initial()); });
      if (loops_.schedule().streams > 1) {
        SweepInStreams(ChooseStreams(loops_.stage(), loops_.schedule()));
      } else {
        loops_.Over(serial_, [&] { AlongRow([&] { Save(point_.Step(Load())); }); });
      }
      if (!loops_.stage().final_stores.empty()) AlongRow([&] { point_.Finish(Load()); });
    });
  }

 private:
  void AlongRow(NestLoops::Body body) { loops_.Over({axis_}, body); }

  State Load() {
    State state;
    for (const auto& [type, row] : rows_)
      state.push_back(builder_.LoadNow(type, row, point_[axis_]));
    return state;
  }

  void Save(const State& state) {
    for (size_t i = 0; i < rows_.size(); ++i)
      builder_.Store(rows_[i].second, point_[axis_], state[i]);
  }

  // The few steps that do not divide among the streams come last.
  void SweepInStreams(const Streams& streams) {
    ScalarGraph& scalars = builder_.scalars();
    const int64_t streamed = streams.run() * streams.count;
    builder_.For(scalars.Index(streams.bands), [&](Scalar band) {
      const Scalar first = band * streams.band_steps;
      builder_.For(scalars.Index(streams.run()), [&](Scalar step) {
        AlongRow([&] {
          PrefetchLaterStep(streams, band, step);
          StepThrough(PointsOfStep(streams, first + step, streams.count));
        });
      });
      builder_.For(scalars.Index(streams.band_steps - streamed), [&](Scalar step) {
        AlongRow([&] { StepThrough(PointsOfStep(streams, first + streamed + step, 1)); });
      });
    });
    point_.MoveTo(serial_, scalars.Index(0));
  }

  // The serial points of `step`, and of its like in the streams that follow, up to `count` streams.
  static Index PointsOfStep(const Streams& streams, Scalar step, int count) {
    Index points;
    for (int stream = 0; stream < count; ++stream) {
      for (int64_t i = 0; i < streams.step_points; ++i) {
        points.push_back((step + stream * streams.run()) * streams.step_points + i);
      }
    }
    return points;
  }

  // The processor does not run far enough ahead by itself, least of all where it must widen what it
  // reads. After its last band, a task is likely to go on with the rows that follow in memory.
  void PrefetchLaterStep(const Streams& streams, Scalar band, Scalar step) {
    const Scalar lanes = point_[axis_];
    point_[axis_] = lanes - builder_.Lane(loops_.lanes());
    for (Scalar row : SweptRows(loops_.stage(), axis_)) {
      const Scalar later = step + RowsAhead(row, loops_.box()[axis_].size);
      const Scalar later_band = band + FloorDiv(later, streams.run());
      const Scalar first = later_band * streams.band_steps + FloorMod(later, streams.run());
      Index positions;
      for (Scalar point : PointsOfStep(streams, first, streams.count)) {
        point_.MoveTo(serial_, point);
        const Scalar position = point_.Rewrite()(Position(row));
        if (std::ranges::count(positions, position) == 0) positions.push_back(position);
      }
      for (Scalar position : positions) PrefetchRun(builder_, row, position, loops_.lanes());
    }
    point_[axis_] = lanes;
  }

  // Folds in the serial `points`, one after another. Small products are first summed in 16 bits.
  void StepThrough(const Index& points) {
    State state = Load();
    if (const std::optional<Scalars> products = AsNarrowProducts(loops_.stage(), points.size())) {
      return Save(AddNarrowProducts(*products, points, std::move(state)));
    }
    for (Scalar position : points) {
      point_.MoveTo(serial_, position);
      state = point_.Step(state);
    }
    Save(state);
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

  NestLoops& loops_;
  KernelBuilder& builder_;
  Point& point_;
  int axis_;  // The vector axis.
  std::vector<int> serial_;
  std::vector<std::pair<ScalarType, TensorId>> rows_;  // One for each accumulator.
};

}  // namespace

void EmitRowSweep(NestLoops& loops) { RowSweep(loops).Emit(); }

}  // namespace tenon
