#include "core/compiler/elements/division.h"

#include "core/compiler/elements/floats.h"

namespace tenon {
namespace {

// 1 / x from 0.707 to 1.415, and 1 / sqrt(x) from 0.707 to 2.83, to over 6 bits.
constexpr double kReciprocal[] = {2.9992223, -2.9076946, 0.91350305};
constexpr double kReciprocalRoot[] = {1.8504395, -1.2421479, 0.4627081, -0.06400556};
constexpr int kNewtonSteps = 2;  // Each doubles the bits.

Scalar IsOrdinary(Scalar x) { return IsFinite(x) & Ne(x, 0); }

// x - a * b, where the two nearly cancel.
Scalar Residual(Scalar x, Scalar a, Scalar b) {
  if (x.graph().has_fma()) return Fma(-a, b, x);
  const Extended product = ExactProduct(a, b);
  return x - product.high - product.low;
}

// x * 2^exponent in two steps, of which only the second may round.
Scalar Scale(Scalar x, Scalar exponent) {
  const Scalar fields = Convert(AtMost(AtLeast(exponent, -200), 200), ScalarType::kI32) + 2 * 127;
  const Scalar half = ShrU(fields, 1);
  return x * WithExponentField(half) * WithExponentField(fields - half);
}

}  // namespace

Scalar RefinedQuotient(Scalar x, Scalar y) {
  const auto [dividend, dividend_exponent] = Decompose(Abs(x));
  const auto [divisor, divisor_exponent] = Decompose(Abs(y));
  Scalar reciprocal = Polynomial(divisor, kReciprocal);
  for (int step = 0; step < kNewtonSteps; ++step) {
    reciprocal = MulAdd(MulAdd(-divisor, reciprocal, 1), reciprocal, reciprocal);
  }
  Scalar quotient = dividend * reciprocal;
  quotient = MulAdd(Residual(dividend, quotient, divisor), reciprocal, quotient);
  const Scalar ordinary = Scale(quotient, dividend_exponent - divisor_exponent);
  const Scalar factor =
      Select(Eq(y, 0), kInfinity, Select(IsInfinite(y), 0, Select(IsNan(y), y, 1)));
  const Scalar size = Select(IsOrdinary(x) & IsOrdinary(y), ordinary, Abs(x) * Abs(factor));
  return TimesSignOf(TimesSignOf(size, x), y);
}

Scalar RefinedSquareRoot(Scalar x) {
  const auto [mantissa, exponent] = Decompose(x);
  const Scalar half_exponent = Floor(exponent * 0.5);
  const Scalar square = mantissa * (MulAdd(half_exponent, -2, exponent) + 1);
  Scalar reciprocal = Polynomial(square, kReciprocalRoot);
  for (int step = 0; step < kNewtonSteps; ++step) {
    reciprocal = MulAdd(MulAdd(-square * reciprocal, reciprocal, 1), reciprocal * 0.5, reciprocal);
  }
  Scalar root = square * reciprocal;
  root = MulAdd(Residual(square, root, root), reciprocal * 0.5, root);
  return Select(Lt(x, 0), kNan, Select(IsOrdinary(x), Scale(root, half_exponent), x));
}

}  // namespace tenon
