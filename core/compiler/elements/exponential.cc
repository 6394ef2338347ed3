// The exponential function, and the functions that are built on it.
#include <numbers>

#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/math.h"

namespace tenon {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
constexpr double kExp32[] = {0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646};
constexpr double kExp64[] = {0.5000000000000006,     0.16666666666666646,    0.04166666666657612,
                             0.008333333333361854,   0.0013888888931455612,  0.00019841269766888235,
                             2.4801505523051065e-05, 2.7557372190251985e-06, 2.7625925043125353e-07,
                             2.506326274878407e-08};

// (sinh(x) - x) / x^3 in x^2, for |x| <= 1.
constexpr double kSinh32[] = {0.16666667, 0.008333311, 0.00019842635, 2.783925e-06};
constexpr double kSinh64[] = {
    0.16666666666666669,    0.008333333333332915,   0.00019841269841589488, 2.7557319108297696e-06,
    2.5052130725569895e-08, 1.6056681533146414e-10, 7.775912621084415e-13};

// x - n ln(2).
Scalar Reduce(Scalar x, Scalar n) { return MulAdd(n, -Ln2Low(x), MulAdd(n, -Ln2High(x), x)); }

// The exponents beyond which a power of two rounds to 0, and half of one to infinity.
int LeastExponent(Scalar x) { return -ExponentBias(x) - MantissaBits(x) - 2; }
int MostExponent(Scalar x) { return ExponentBias(x) + 3; }

Scalar Clamp(Scalar x) { return AtMost(AtLeast(x, LeastExponent(x) * ln2), MostExponent(x) * ln2); }

// Whether exp(x) is subnormal. The results of neighbouring arguments are many last places apart
// there, so the rounded result is on the same side as the exact one.
Scalar Underflows(Scalar x) { return Lt(x, IsSingle(x) ? -87.33654 : -708.3964185322641); }

// A result that may be subnormal, held as a normal float. Some processors take a hundred cycles
// over each multiplication that yields a subnormal. Added to a power of two whose last place
// stands for the least subnormal, it is rounded just the same, and its bits can be read off.
struct Lifted {
  Scalar sum;
  Scalar floor;  // The bits of that power of two, or 0 for a normal result.

  Scalar Lowered() const { return FloatOf(BitsOf(sum) - floor); }
};

// x * factor, for a factor that is below 1 if the product `is_subnormal`.
Lifted LiftedProduct(Scalar x, Scalar factor, Scalar is_subnormal) {
  // Without an FMA the product is rounded by itself, so it has to be made normal first.
  const int lift = x.graph().has_fma() ? 0 : 2 * MantissaBits(x);
  const Scalar power = BitsOf(Constant(x, TwoToThe(1 - ExponentBias(x) + lift)));
  const Scalar floor = Select(is_subnormal, power, 0);
  const Scalar raised = Select(is_subnormal, factor * TwoToThe(lift), factor);
  return {MulAdd(x, raised, FloatOf(floor)), floor};
}

// x * 2^n as two normal factors, given n plus twice the bias.
struct Factors {
  Scalar first;
  Scalar second;
};

Factors Split(Scalar x, Scalar fields) {
  const Scalar half = ShrU(fields, 1);
  return {x * WithExponentField(half), WithExponentField(fields - half)};
}

Scalar Scale(Scalar x, Scalar fields, Scalar is_subnormal) {
  const auto [first, second] = Split(x, fields);
  return LiftedProduct(first, second, is_subnormal).Lowered();
}

// exp(r) for |r| <= ln(2) / 2.
Scalar ReducedExp(Scalar r) { return MulAdd(MulAdd(Polynomial(r, kExp32, kExp64), r, 1), r, 1); }

// exp(|x|) / 2.
Scalar HalfExp(Scalar x) {
  const Scalar clamped = AtMost(Abs(x), MostExponent(x) * ln2);
  const Rounded n = RoundProduct(clamped, log2e, 2 * ExponentBias(x) - 1);
  const auto [first, second] = Split(ReducedExp(Reduce(clamped, n.value)), n.bits);
  return first * second;
}

// exp(-|x|) / 2 from HalfExp(x), or something else that is lost beside that but is not subnormal.
Scalar HalfExpOfOpposite(Scalar half) { return 0.25 / AtMost(half, TwoToThe(MantissaBits(half))); }

// (exp(x) - 1) * 2^exponent, where the result is far from both ends of the range.
Scalar ScaledExpm1(Scalar x, int exponent) {
  const Rounded n = RoundProduct(x, log2e, ExponentBias(x) + exponent);
  const Scalar r = Reduce(x, n.value);
  const Scalar power = WithExponentField(n.bits);
  const Scalar reduced = MulAdd(r * r, Polynomial(r, kExp32, kExp64), r);
  return MulAdd(power, reduced, power - TwoToThe(exponent));
}

// Beyond this, exp(-x) is lost beside 1.
double Saturation(Scalar x) { return (MantissaBits(x) + 4) * ln2; }

}  // namespace

Scalar Exp(Scalar x) {
  const Scalar clamped = Clamp(x);
  const Rounded n = RoundProduct(clamped, log2e, 2 * ExponentBias(x));
  return Scale(ReducedExp(Reduce(clamped, n.value)), n.bits, Underflows(x));
}

Scalar Exp(Extended x) {
  const Scalar high = Clamp(x.high);
  const Scalar low = Select(Eq(high, x.high), x.low, 0);
  const Rounded n = RoundProduct(high, log2e, 2 * ExponentBias(high));
  const Extended r =
      ExactSum(MulAdd(n.value, -Ln2High(high), high), MulAdd(n.value, -Ln2Low(high), low));
  const Extended linear = ExactOrderedSum(Constant(high, 1), r.high);
  const Scalar rest = MulAdd(r.high * r.high, Polynomial(r.high, kExp32, kExp64),
                             MulAdd(r.low, linear.high, linear.low));
  const Scalar reduced = linear.high + rest;
  // At the least normal exponent the bound is 1, and at the others it is 0 or 2 or beyond.
  return Scale(reduced, n.bits, Lt(reduced, (2 - ExponentBias(high)) - n.value));
}

Scalar Exp2(Scalar x) {
  const Scalar clamped = AtMost(AtLeast(x, LeastExponent(x)), MostExponent(x));
  const Rounded n = RoundProduct(clamped, 1, 2 * ExponentBias(x));
  return Scale(ReducedExp((clamped - n.value) * ln2), n.bits, Lt(x, 1 - ExponentBias(x)));
}

Scalar Expm1(Scalar x) {
  const double overflow = (ExponentBias(x) + 1.25) * ln2;
  const Scalar half = ScaledExpm1(AtMost(AtLeast(x, -Saturation(x)), overflow), -1);
  // Halving would lose a bit of a subnormal, and the sum the sign of a zero.
  return Select(Lt(Abs(x), TwoToThe(-60)), x, half + half);
}

Scalar BoundedExpm1(Scalar x) { return ScaledExpm1(x, 0); }

Scalar Logistic(Scalar x) {
  const Scalar least = Select(Lt(x, 0), LeastExponent(x) * ln2, Constant(x, -Saturation(x)));
  const Scalar exponent = AtLeast(-Abs(x), least);
  // The power of two is at most 1, so one of its two factors can be fixed.
  const int shift = 2 * MantissaBits(x);
  const Rounded n = RoundProduct(exponent, log2e, ExponentBias(x) + shift);
  const Scalar large = ReducedExp(Reduce(exponent, n.value)) * WithExponentField(n.bits);
  Lifted small = LiftedProduct(large, Constant(x, TwoToThe(-shift)), Underflows(x));
  // A lifted sum is lost beside 1, so it passes through the division unchanged.
  small.sum = Select(Lt(x, 0), small.sum, 1) / (small.sum + 1);
  return small.Lowered();
}

Scalar Sinh(Scalar x) {
  const Scalar square = x * x;
  const Scalar series = MulAdd(Abs(x) * square, Polynomial(square, kSinh32, kSinh64), Abs(x));
  const Scalar half = HalfExp(x);
  return TimesSignOf(Select(Lt(square, 1), series, half - HalfExpOfOpposite(half)), x);
}

Scalar Cosh(Scalar x) {
  const Scalar half = HalfExp(x);
  return half + HalfExpOfOpposite(half);
}

Scalar Tanh(Scalar x) {
  const Scalar grown = BoundedExpm1(AtMost(Abs(x) * 2, Saturation(x)));
  return TimesSignOf(grown / (grown + 2), x);
}

}  // namespace tenon
