#include "core/compiler/kernel/cpu/lifting.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/cpu/subnormals.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// What the lifting routine found, as bits.
constexpr int kTiny = 1;
constexpr int kHuge = 2;

constexpr int kMostDepthBits = 16;  // No block sums more than 2^16 products.

int Lanes(const KernelContext& context, ScalarType type) {
  return context.target.vector_bytes / ByteSize(type);
}

// A factor is multiplied by two to this power.
int LiftOf(Scalar x) { return MantissaBits(x) + 1; }

Scalar PowerBits(Scalar like, int exponent) { return BitsOf(Constant(like, TwoToThe(exponent))); }

// A subnormal's bits, under a normal exponent, are that power of two plus the lifted subnormal.
Scalar Lifted(Scalar x) {
  const int least_normal = 1 - ExponentBias(x);
  const Scalar is_subnormal = Lt(MagnitudeBits(x), PowerBits(x, least_normal));
  const Scalar power = Constant(x, TwoToThe(least_normal + LiftOf(x)));
  const Scalar floor = Select(is_subnormal, TimesSignOf(power, x), 0);
  const Scalar factor = Select(is_subnormal, 1, Constant(x, TwoToThe(LiftOf(x))));
  return MulAdd(FloatOf(BitsOf(x) | BitsOf(floor)), factor, -floor);
}

// Adding the lifted least normal number rounds a sum as the subnormals are spaced.
Scalar Lowered(Scalar sum) {
  const int lift = 2 * LiftOf(sum);
  const Scalar floor = Constant(sum, TwoToThe(1 - ExponentBias(sum) + lift));
  const Scalar subnormal = BitsOf(Abs(sum) + floor) - BitsOf(floor);
  const Scalar normal = MagnitudeBits(sum) - (int64_t{lift} << MantissaBits(sum));
  return TimesSignOf(FloatOf(Select(Lt(Abs(sum), floor), subnormal, normal)), sum);
}

// Calls `body` with each run's number, a vector of places in it, and which of those it has.
void ForVectors(KernelBuilder& builder, Scalar runs, Scalar length, int lanes,
                absl::FunctionRef<void(Scalar, Scalar, Scalar)> body) {
  builder.For(runs, [&](Scalar run) {
    builder.For(FloorDiv(length + (lanes - 1), lanes), [&](Scalar vector) {
      const Scalar place = vector * lanes + builder.Lane(lanes);
      body(run, place, Lt(place, length));
    });
  });
}

// Lifter::LiftRuns passes the parameters.
Kernel BuildLiftRoutine(const KernelContext& context, ScalarType type) {
  KernelBuilder builder(context);
  const TensorId findings = builder.PointerParameter();
  const TensorId from = builder.PointerParameter();
  const TensorId to = builder.PointerParameter();
  const Scalar runs = builder.Parameter(ScalarType::kIndex);
  const Scalar length = builder.Parameter(ScalarType::kIndex);
  const Scalar from_stride = builder.Parameter(ScalarType::kIndex);
  const Scalar to_stride = builder.Parameter(ScalarType::kIndex);

  const int lanes = Lanes(context, type);
  const Scalar zero = context.scalars.Bits(type, 0);
  const auto least = builder.NewVariable(BitsOf(zero) - 1, lanes);  // Less 1, to pass over zeros.
  const auto greatest = builder.NewVariable(BitsOf(zero), lanes);
  ForVectors(builder, runs, length, lanes, [&](Scalar run, Scalar place, Scalar exists) {
    const Scalar x = builder.LoadNow(Load(type, from, {run * from_stride + place}, exists));
    builder.Store(to, run * to_stride + place, Lifted(x));
    builder.Set(least, MinU(builder.Get(least), MagnitudeBits(x) - 1));
    builder.Set(greatest, MaxU(builder.Get(greatest), MagnitudeBits(x)));
  });

  const int half_range = ExponentBias(zero) / 2;
  const Scalar is_tiny = LtU(builder.Get(least), PowerBits(zero, -half_range));
  const Scalar limit = PowerBits(zero, half_range - LiftOf(zero) - kMostDepthBits / 2);
  const Scalar is_huge = LtU(limit, builder.Get(greatest));
  const Scalar none = context.scalars.Bits(ScalarType::kI32, 0);
  const Scalar found = Select(is_tiny, kTiny, none) | Select(is_huge, kHuge, none);
  builder.Store(findings, context.scalars.Index(0), JoinLanes(builder, Opcode::kOr, found, lanes));
  return std::move(builder).Finish();
}

// StoreLowered passes the parameters.
Kernel BuildLowerRoutine(const KernelContext& context, ScalarType type) {
  KernelBuilder builder(context);
  const TensorId from = builder.PointerParameter();
  const TensorId to = builder.PointerParameter();
  const Scalar rows = builder.Parameter(ScalarType::kIndex);
  const Scalar columns = builder.Parameter(ScalarType::kIndex);
  const Scalar stride = builder.Parameter(ScalarType::kIndex);
  const Scalar accumulate = builder.Parameter(ScalarType::kBool);
  ForVectors(
      builder, rows, columns, Lanes(context, type), [&](Scalar row, Scalar column, Scalar exists) {
        const Scalar position = row * stride + column;
        const Scalar sum = builder.LoadNow(Load(type, from, {position}, exists));
        const Scalar before = builder.LoadNow(Load(type, to, {position}, exists & accumulate));
        builder.Store({to, {position}, Lowered(sum) + before, exists});
      });
  return std::move(builder).Finish();
}

bool RunsAlongRows(const Matrix& matrix) {
  return std::abs(matrix.column_stride) <= std::abs(matrix.row_stride);
}

int64_t StepWithinRun(const Matrix& matrix) {
  return RunsAlongRows(matrix) ? matrix.column_stride : matrix.row_stride;
}

}  // namespace

bool Lifter::Suits(const MatrixBlock& block) {
  const int64_t step = StepWithinRun(block.matrix);
  return step >= 1 && step <= kMostShuffledStride;
}

Lifter::Lifter(KernelBuilder& builder, ScalarType type, const MatrixBlock& block)
    : builder_(builder), type_(type), source_(block.matrix.tensor), lifted_(block.matrix) {
  const bool along_rows = RunsAlongRows(block.matrix);
  int64_t& stride = along_rows ? lifted_.row_stride : lifted_.column_stride;
  const Scalar elements = along_rows ? block.columns : block.rows;
  runs_ = {.start = block.matrix.position,
           .count = along_rows ? block.rows : block.columns,
           .length = (elements - 1) * StepWithinRun(block.matrix) + 1,
           .stride = builder.scalars().Index(stride)};
  const int lanes = Lanes(builder.context(), type);
  // An odd number of vectors spreads the runs over the sets of a cache.
  lifted_stride_ = (CeilDiv(runs_.length->range.max, lanes) | 1) * lanes;
  stride = lifted_stride_;
  lifted_.tensor = builder.Scratch(type, runs_.count->range.max * lifted_stride_);
  lifted_.position = builder.scalars().Index(0);
  findings_ = builder.Scratch(ScalarType::kI32, 1);
}

// The sample runs from the top right to the bottom left, so that it crosses every band.
Scalar Lifter::SampleIsTiny() {
  const Scalar width = Min(runs_.length, Lanes(builder_.context(), type_));
  const Scalar room = Max(runs_.length - width, 0);
  const Scalar down = Max(FloorDiv(runs_.count, kSampledVectors), 1);
  const Runs sample = {.start = runs_.start + room,
                       .count = Min(runs_.count, kSampledVectors),
                       .length = width,
                       .stride = down * runs_.stride - FloorDiv(room, kSampledVectors)};
  return Ne(LiftRuns(sample) & kTiny, 0);
}

Scalar Lifter::Lift() { return Eq(LiftRuns(runs_) & kHuge, 0); }

Scalar Lifter::LiftRuns(const Runs& runs) {
  const KernelContext& context = builder_.context();
  const int routine = context.library.Routine(absl::StrCat("lift_", Name(type_)),
                                              [&] { return BuildLiftRoutine(context, type_); });
  const Scalar zero = context.scalars.Index(0);
  Values arguments = {builder_.AddressOf(ScalarType::kI32, findings_, zero),
                      builder_.AddressOf(type_, source_, runs.start),
                      builder_.AddressOf(type_, lifted_.tensor, zero)};
  for (Scalar x : {runs.count, runs.length, runs.stride, zero + lifted_stride_}) {
    arguments.push_back(builder_.Emit(x));
  }
  builder_.Call(routine, std::move(arguments));
  return builder_.LoadNow(ScalarType::kI32, findings_, zero);
}

void StoreLowered(KernelBuilder& builder, ScalarType type, const MatrixBlock& sums,
                  const Matrix& to, Scalar accumulate) {
  const KernelContext& context = builder.context();
  const int routine = context.library.Routine(absl::StrCat("lower_", Name(type)),
                                              [&] { return BuildLowerRoutine(context, type); });
  Values arguments = {builder.AddressOf(type, sums.matrix.tensor, sums.matrix.position),
                      builder.AddressOf(type, to.tensor, to.position)};
  for (Scalar x : {sums.rows, sums.columns, context.scalars.Index(to.row_stride), accumulate}) {
    arguments.push_back(builder.Emit(x));
  }
  builder.Call(routine, std::move(arguments));
}

}  // namespace tenon
