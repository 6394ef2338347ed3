#include "core/compiler/kernel/cpu/subnormals.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// Of x86-64's MXCSR. Flags stay set until they are cleared.
constexpr int kSubnormalFlags = 0x12;  // A subnormal operand, and an underflow.
constexpr int kFlushModes = 0x8040;    // Subnormal results, and operands, are zero.

// In vectors. That finds subnormals that are one element in a hundred, in a few percent of a task.
constexpr int64_t kSamples = 16;

bool StallsOnSubnormals(const KernelContext& context) {
  return context.optimize && context.target.subnormals == Subnormals::kSlow;
}

ScalarType BitsType(ScalarType type) { return IntegerOfWidth(BitWidth(type)); }

// Magnitudes order as these integers do, with NaN above infinity.
Scalar MagnitudeBits(Scalar x) {
  const uint64_t sign = uint64_t{1} << (BitWidth(x.type()) - 1);
  return Bitcast(x, BitsType(x.type())) & (sign - 1);
}

// Stores the least or greatest MagnitudeBits of a matrix. Flusher::Extreme passes the parameters.
Kernel BuildExtremeRoutine(const KernelContext& context, Opcode which, ScalarType type) {
  KernelBuilder builder(context);
  const TensorId result = builder.PointerParameter();
  const TensorId matrix = builder.PointerParameter();
  const Scalar rows = builder.Parameter(ScalarType::kIndex);
  const Scalar columns = builder.Parameter(ScalarType::kIndex);
  const Scalar row_stride = builder.Parameter(ScalarType::kIndex);
  const Scalar column_stride = builder.Parameter(ScalarType::kIndex);

  const int lanes = context.target.vector_bytes / ByteSize(type);
  const ScalarType bits = BitsType(type);
  const auto extreme = builder.NewVariable(Identity(context.scalars, which, bits), lanes);
  const auto include = [&](Scalar position) {
    const Scalar magnitude = MagnitudeBits(builder.LoadNow(type, matrix, position));
    builder.Set(extreme, Apply(which, bits, {builder.Get(extreme), magnitude}));
  };
  const Scalar vectors = Select(Eq(column_stride, 1), FloorDiv(columns, lanes), 0);
  builder.For(rows, [&](Scalar row) {
    const Scalar start = row * row_stride;
    builder.For(vectors, [&](Scalar i) { include(start + i * lanes + builder.Lane(lanes)); });
    builder.For(columns - vectors * lanes,
                [&](Scalar i) { include(start + (vectors * lanes + i) * column_stride); });
  });
  builder.Store(result, context.scalars.Index(0),
                JoinLanes(builder, which, builder.Get(extreme), lanes));
  return std::move(builder).Finish();
}

bool SumsSingleProducts(const Stage& stage) {
  const auto suits = [](const Fold& fold) {
    return fold.is_contraction() && fold.initial[0].type() == ScalarType::kF32;
  };
  return stage.kind == Stage::Kind::kReduction && std::ranges::all_of(stage.folds, suits);
}

Stage SummingInDoubles(Stage stage) {
  ScalarGraph& scalars = ScalarsOf(stage);
  constexpr ScalarType kWide = ScalarType::kF64;
  Rewriter narrowed;
  for (Fold& fold : stage.folds) {
    const Scalar sum = scalars.Placeholder(kWide);
    const Scalars factors = {scalars.Placeholder(kWide), scalars.Placeholder(kWide)};
    narrowed.Bind(fold.combiner.left[0], Convert(sum, ScalarType::kF32));
    fold.combiner = {{sum}, factors, {MulAdd(factors[0], factors[1], sum)}};
    fold.initial[0] = Convert(fold.initial[0], kWide);
    for (Scalar& element : fold.elements) element = Convert(element, kWide);
  }
  RewriteRoots(stage, narrowed);
  return stage;
}

// Whether a factor is subnormal at any of some points, which lie evenly through the nest.
Scalar SampleHasSubnormal(KernelBuilder& builder, const Nest& nest, int vector_axis, int lanes) {
  constexpr int kGreatestSubnormalBits = (1 << 23) - 1;
  Dims space;  // Of the whole vectors that even the last box has.
  for (const Stretch& stretch : nest.box) space.push_back(stretch.last);
  space[vector_axis] /= lanes;
  const int64_t samples = std::min(kSamples, Product(space));
  // An odd step keeps the samples out of a single column.
  const int64_t step = std::max<int64_t>(Product(space) / samples - 1, 1) | 1;

  // One less than the bits, so that zero is the greatest.
  const auto least = builder.NewVariable(builder.scalars().Bits(ScalarType::kI32, -1), lanes);
  builder.For(builder.scalars().Index(samples), [&](Scalar sample) {
    const Index place = Delinearize(sample * step, space);
    Point point(builder, nest.stage);
    for (int axis = 0; axis < std::ssize(place); ++axis) point[axis] = place[axis];
    point[vector_axis] = place[vector_axis] * lanes + builder.Lane(lanes);
    Scalar so_far = builder.Get(least);
    for (const Fold& fold : nest.stage.folds) {
      for (Scalar x : point.Rewrite()(fold.elements)) so_far = MinU(so_far, MagnitudeBits(x) - 1);
    }
    builder.Set(least, so_far);
  });
  return LtU(JoinLanes(builder, Opcode::kMinU, builder.Get(least), lanes), kGreatestSubnormalBits);
}

}  // namespace

Flusher::Flusher(KernelBuilder& builder, const Stage& product)
    : builder_(builder),
      type_(product.folds[0].initial[0].type()),
      depth_(Product(product.serial)),
      is_active_(StallsOnSubnormals(builder.context()) && IsFloat(type_) &&
                 product.points() >= kWorkPerTask) {}

void Flusher::Run(const MatrixBlock& sums, absl::FunctionRef<void()> multiply) {
  if (!is_active_) return multiply();
  ScalarGraph& scalars = builder_.scalars();
  const Scalar nothing = scalars.Bits(BitsType(type_), 0);
  extreme_ = builder_.Scratch(BitsType(type_), 1);
  may_flush_ = builder_.NewVariable(scalars.Bool(true));
  largest_ = builder_.NewVariable(nothing);
  const auto is_due = builder_.NewVariable(scalars.Bool(true));

  const Scalar state = builder_.GetFloatState();
  builder_.If(Ne(state & kSubnormalFlags, 0),
              [&] { builder_.SetFloatState(state & ~kSubnormalFlags); });
  builder_.While([&] { return builder_.Get(is_due); },
                 [&] {
                   multiply();
                   const Scalar largest = builder_.Get(largest_);
                   builder_.Set(is_due, scalars.Bool(false));
                   builder_.If(Ne(largest, 0),
                               [&] { builder_.Set(is_due, FlushingMayShow(sums, largest)); });
                   builder_.Set(may_flush_, scalars.Bool(false));
                   builder_.Set(largest_, nothing);
                 });
}

void Flusher::BeforeTile(const MatrixBlock& a, const MatrixBlock& b) {
  if (!is_active_) return;
  const Scalar state = builder_.GetFloatState();
  const Scalar has_stalled = Ne(state & kSubnormalFlags, 0) & Eq(state & kFlushModes, 0);
  builder_.If(has_stalled & builder_.Get(may_flush_), [&] {
    // A flushed sum counts as a factor of 1 would.
    Scalar largest =
        Max(builder_.Get(largest_), MagnitudeBits(builder_.scalars().Number(type_, 1)));
    for (const MatrixBlock* block : {&a, &b}) largest = Max(largest, Extreme(Opcode::kMax, *block));
    builder_.Set(largest_, largest);
    builder_.SetFloatState(state | kFlushModes);
  });
}

void Flusher::AfterTiles() {
  if (!is_active_) return;
  builder_.If(Ne(builder_.Get(largest_), 0),
              [&] { builder_.SetFloatState(builder_.GetFloatState() & ~kFlushModes); });
}

Scalar Flusher::Extreme(Opcode which, const MatrixBlock& block) {
  const KernelContext& context = builder_.context();
  const int routine =
      context.library.Routine(absl::StrCat(Name(which), "_magnitude_", Name(type_)),
                              [&] { return BuildExtremeRoutine(context, which, type_); });
  const Matrix& matrix = block.matrix;
  const Scalar zero = context.scalars.Index(0);
  Scalars layout = {block.rows, block.columns, zero + matrix.row_stride,
                    zero + matrix.column_stride};
  if (matrix.column_stride != 1) layout = {layout[1], layout[0], layout[3], layout[2]};
  Values arguments = {builder_.AddressOf(BitsType(type_), extreme_, zero),
                      builder_.AddressOf(type_, matrix.tensor, matrix.position)};
  for (Scalar x : layout) arguments.push_back(builder_.Emit(x));
  builder_.Call(routine, std::move(arguments));
  return builder_.LoadNow(BitsType(type_), extreme_, zero);
}

// Each step loses less than the least normal number for each of its two factors, times the other,
// and for its sum. So four such losses a step must stay under half of a sum's last place.
Scalar Flusher::FlushingMayShow(const MatrixBlock& sums, Scalar largest_bits) {
  const bool is_single = type_ == ScalarType::kF32;
  const double least_normal =
      is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const int digits =
      is_single ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
  const Scalar largest = Bitcast(largest_bits, type_);
  const Scalar least_safe_sum = largest * std::ldexp(4.0 * depth_ * least_normal, digits + 1);
  const Scalar least_sum = Bitcast(Extreme(Opcode::kMin, sums), type_);
  return Not(Lt(largest, INFINITY) & Le(least_safe_sum, least_sum));
}

void EmitNestAvoidingStalls(KernelBuilder& builder, const Nest& nest, const Schedule& schedule) {
  const int lanes = builder.context().target.vector_bytes / ByteSize(ScalarType::kF32);
  const int axis = schedule.vector_axis;
  if (!StallsOnSubnormals(builder.context()) || !SumsSingleProducts(nest.stage) || axis < 0 ||
      nest.box[axis].last < lanes) {
    return EmitNest(builder, nest, schedule);
  }
  builder.Fence();
  const Scalar would_stall = SampleHasSubnormal(builder, nest, axis, lanes);
  builder.If(Not(would_stall), [&] { EmitNest(builder, nest, schedule); });
  builder.If(would_stall, [&] { EmitNest(builder, {SummingInDoubles(nest.stage), nest.box}); });
}

}  // namespace tenon
