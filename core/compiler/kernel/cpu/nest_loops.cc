#include "core/compiler/kernel/cpu/nest_loops.h"

#include "core/compiler/graph/access.h"
#include "core/compiler/kernel/cpu/prefetch.h"

namespace tenon {

NestLoops::NestLoops(KernelBuilder& builder, const Nest& nest, const Schedule& schedule)
    : builder_(builder),
      nest_(nest),
      schedule_(schedule),
      point_(builder, nest.stage),
      unopened_(AxisBit(nest.stage.rank()) - 1) {
  if (schedule.vector_axis < 0) return;
  segments_ = Segments(nest, schedule.vector_axis);
  const bool has_bit_per_axis = AxisBit(stage().rank()) != AxisBit(stage().rank() + 1);
  // A fold would work out its masks at every step.
  const bool masks_are_slow = !builder.context().target.has_masked_memory || !stage().folds.empty();
  if (has_bit_per_axis && masks_are_slow && schedule.streams == 1) {
    edge_tests_ = EdgeTests(stage(), schedule.vector_axis);
  }
}

std::vector<int> NestLoops::SerialAxes() const {
  return AxisRange(stage().parallel.size(), stage().rank());
}

std::vector<int> NestLoops::ParallelAxes(absl::Span<const int> except) const {
  std::vector<int> axes = AxisRange(0, stage().parallel.size());
  for (int axis : except) std::erase(axes, axis);
  return axes;
}

std::vector<int> NestLoops::LaneCounts(const Stretch& stretch) const {
  std::vector<int> counts;
  if (stretch.size >= schedule_.lanes) counts.push_back(schedule_.lanes);
  for (int64_t count : {stretch.size, stretch.last}) {
    const int rest = count % schedule_.lanes;
    if (rest != 0 && std::ranges::count(counts, rest) == 0) counts.push_back(rest);
  }
  return counts;
}

// Whether `test` holds in every lane from `first` on, throughout the loops that are yet to open.
Scalar NestLoops::HoldsThroughout(Scalar test, Scalar first) {
  ScalarGraph& scalars = builder_.scalars();
  const int along = schedule_.vector_axis;
  const Affine gap = ToAffine(test->operands[0] - test->operands[1]);
  Scalar greatest = scalars.Index(gap.constant);
  for (const auto& [atom, coefficient] : gap.terms) {
    Scalar worst = scalars.Index(coefficient > 0 ? atom->range.max : atom->range.min);
    if (atom == scalars.Axis(along, box()[along].size)) {
      worst = first + (coefficient > 0 ? lanes_ - 1 : 0);
    } else if ((atom->axes & unopened_) == 0) {
      worst = point_.Rewrite()(atom);
    }
    greatest = greatest + worst * coefficient;
  }
  return Lt(greatest, 0);
}

// Where masks are slow, a vector that is clear of every edge gets code without them.
void NestLoops::SplitOnEdges(Scalar first, Body body) {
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
void NestLoops::Prefetch(Scalar first) {
  const int along = schedule_.vector_axis;
  if (row_axis_ < 0 || unopened_ != AxisBit(along)) return;
  const Scalar current = point_[row_axis_];
  point_[along] = first;
  for (Scalar row : ScatteredRows(nest_, row_axis_, along)) {
    const Scalar later = current + RowsAhead(row, box()[along].size);
    // An index must not be read from beyond the box.
    point_[row_axis_] = Position(row)->has_loads ? Min(later, box()[row_axis_].count - 1) : later;
    builder_.Prefetch(row.type(), LoadedTensor(row), point_.Rewrite()(Position(row)));
  }
  point_[row_axis_] = current;
}

void NestLoops::VectorLoop(const Stretch& stretch, Body body) {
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

void NestLoops::Over(absl::Span<const int> axes, Body body) {
  if (axes.empty()) return body();
  const auto inner = [&] {
    unopened_ &= ~AxisBit(axes[0]);
    Over(axes.subspan(1), body);
    unopened_ |= AxisBit(axes[0]);
  };
  if (axes[0] == schedule_.vector_axis) {
    for (const Stretch& segment : segments_) VectorLoop(segment, inner);
  } else {
    const int outer = std::exchange(row_axis_, box()[axes[0]].size > 1 ? axes[0] : row_axis_);
    builder_.For(box()[axes[0]].count, [&](Scalar counter) {
      point_[axes[0]] = counter;
      inner();
    });
    row_axis_ = outer;
  }
  point_[axes[0]] = builder_.scalars().Index(0);
}

}  // namespace tenon
