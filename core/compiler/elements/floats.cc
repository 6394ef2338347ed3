#include "core/compiler/elements/floats.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace tenon {
namespace {

// The upper half of x's digits. Masking cannot overflow, as splitting by multiplication can.
Scalar UpperHalf(Scalar x) {
  return FloatOf(BitsOf(x) & -(int64_t{1} << (MantissaBits(x) + 2) / 2));
}

// Decomposes x, whose exponent field exceeds the exponent that is wanted by `bias`.
Decomposed DecomposeBiased(Scalar x, Operand bias) {
  // This offset makes the mantissa carry into the exponent at sqrt(2).
  const Scalar lowest = BitsOf(Constant(x, std::numbers::sqrt2 / 2));
  const Scalar bits = BitsOf(x) + (BitsOf(Constant(x, 1)) - lowest);
  const Scalar fraction = bits & ((int64_t{1} << MantissaBits(x)) - 1);
  // Few targets convert vectors of i64 to floats.
  const Scalar field = Convert(ShrU(bits, MantissaBits(x)), ScalarType::kI32);
  return {FloatOf(fraction + lowest), Convert(field, x.type()) - bias};
}

}  // namespace

double TwoToThe(int exponent) { return std::ldexp(1.0, exponent); }

Scalar Constant(Scalar like, double value) { return like.graph().Number(like.type(), value); }

Scalar BitsOf(Scalar x) { return Bitcast(x, IntegerOfWidth(BitWidth(x.type()))); }

Scalar FloatOf(Scalar bits) {
  return Bitcast(bits, bits.type() == ScalarType::kI32 ? ScalarType::kF32 : ScalarType::kF64);
}

Scalar IsNan(Scalar x) { return Ne(x, x); }

Scalar IsInfinite(Scalar x) { return Eq(Abs(x), kInfinity); }

Scalar IsFinite(Scalar x) { return Lt(Abs(x), kInfinity); }

Scalar IsWhole(Scalar x) { return Eq(Trunc(x), x); }

Scalar HasSignBit(Scalar x) { return Lt(BitsOf(x), 0); }

Scalar TimesSignOf(Operand x, Scalar sign) {
  return FloatOf(BitsOf(x.Like(sign)) ^ (BitsOf(sign) & BitsOf(Constant(sign, -0.0))));
}

Scalar CopySign(Scalar x, Scalar sign) { return TimesSignOf(Abs(x), sign); }

Scalar NegateIf(Scalar condition, Scalar x) { return Select(condition, -x, x); }

Scalar AtMost(Scalar x, Operand limit) { return Select(Gt(x, limit), limit, x); }

Scalar AtLeast(Scalar x, Operand limit) { return Select(Lt(x, limit), limit, x); }

Scalar Polynomial(Scalar x, absl::Span<const double> coefficients) {
  Scalar sum = Constant(x, coefficients.back());
  for (int i = static_cast<int>(coefficients.size()) - 2; i >= 0; --i) {
    sum = MulAdd(sum, x, coefficients[i]);
  }
  return sum;
}

Scalar Polynomial(Scalar x, absl::Span<const double> for_f32, absl::Span<const double> for_f64) {
  return Polynomial(x, IsSingle(x) ? for_f32 : for_f64);
}

Extended ExactSum(Scalar x, Scalar y) {
  const Scalar sum = x + y;
  const Scalar y_share = sum - x;
  return {sum, (x - (sum - y_share)) + (y - y_share)};
}

Extended ExactOrderedSum(Scalar large, Scalar small) {
  const Scalar sum = large + small;
  return {sum, small - (sum - large)};
}

Extended ExactProduct(Scalar x, Scalar y) {
  const Scalar product = x * y;
  if (x.graph().has_fma()) return {product, Fma(x, y, -product)};
  const Scalar x1 = UpperHalf(x);
  const Scalar y1 = UpperHalf(y);
  const Scalar x2 = x - x1;
  const Scalar y2 = y - y1;
  return {product, x1 * y1 - product + x1 * y2 + x2 * y1 + x2 * y2};
}

Scalar SumRoundedToOdd(Scalar x, Scalar y) {
  const auto [sum, error] = ExactSum(x, y);
  const Scalar outwards = TimesSignOf(error, sum);
  const Scalar bits = BitsOf(sum);
  return FloatOf(Select(Gt(outwards, 0), bits | 1, Select(Lt(outwards, 0), (bits - 1) | 1, bits)));
}

Scalar NarrowPositive(Scalar x) {
  constexpr double kMinNormal = std::numeric_limits<float>::min();
  // The last place of an f64 of this size is the least subnormal f32.
  constexpr double kShifter = 0x1p52 * std::numeric_limits<float>::denorm_min();
  const Scalar normal = BitsOf(Convert(AtLeast(x, kMinNormal), ScalarType::kF32));
  const Scalar shifted = Select(Lt(x, kMinNormal), x, kMinNormal) + kShifter;
  // One of the two is the least normal f32, and the other is the result.
  const Scalar sum = normal + Convert(BitsOf(shifted), ScalarType::kI32);
  return FloatOf(sum - std::bit_cast<int32_t>(std::numeric_limits<float>::min()));
}

Decomposed Decompose(Scalar x) {
  const int bias = ExponentBias(x);
  const Scalar is_subnormal = Lt(x, TwoToThe(1 - bias));
  return DecomposeBiased(Select(is_subnormal, x * TwoToThe(MantissaBits(x)), x),
                         Select(is_subnormal, bias + MantissaBits(x), Constant(x, bias)));
}

Decomposed DecomposeNormal(Scalar x) { return DecomposeBiased(x, ExponentBias(x)); }

Rounded RoundProduct(Scalar x, double factor, int offset) {
  // Floats of this size are one apart.
  const double shifter = 1.5 * TwoToThe(MantissaBits(x)) + offset;
  const Scalar shifted = MulAdd(x, factor, shifter);
  return {shifted - shifter, BitsOf(shifted)};
}

Scalar WithExponentField(Scalar field) {
  return FloatOf(Shl(field, field.type() == ScalarType::kI32 ? 23 : 52));
}

}  // namespace tenon
