// The circular functions and their inverses.
#include <cstdint>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/integers.h"
#include "core/compiler/elements/math.h"

namespace tenon {
namespace {

using enum ScalarType;
using std::numbers::pi;

// Up to here, subtracting multiples of pi/2 in a few parts is accurate.
constexpr double kNearLimit = 0x1p20;
constexpr double kHalfPiParts[] = {0x1.921fb4p+0, 0x1.4442dp-24,
                                   0x1.846988p-48};  // Each is an f32.

// These are in r^2 for |r| <= pi/4, and 0.83 for f32, whose 2/pi is that far off at kNearLimit.
// sin(r) / r:
constexpr double kSin32[] = {1, -0.16666651, 0.008331911, -0.00019481334};
constexpr double kSin64[] = {1,
                             -0.16666666666666632,
                             0.008333333333322463,
                             -0.00019841269829824418,
                             2.7557313692356424e-06,
                             -2.5050757577773186e-08,
                             1.5896737242336771e-10};
// cos(r):
constexpr double kCos32[] = {1, -0.5, 0.041666638, -0.0013886947, 2.4391504e-05};
constexpr double kCos64[] = {1,
                             -0.5,
                             0.0416666666666666,
                             -0.0013888888888874448,
                             2.4801587289643547e-05,
                             -2.7557314390307407e-07,
                             2.0875727530443742e-09,
                             -1.1359830724000698e-11};
// (tan(r) - r) / r^3:
constexpr double kTan32[] = {0.33333376,  0.13331789,    0.054155808, 0.020802965,
                             0.012037881, -0.0013847742, 0.0050797365};
constexpr double kTan64[] = {0.33333333333332765,    0.13333333333416303,    0.0539682539258756,
                             0.02186948962785238,    0.008863218899837193,   0.0035922914588763554,
                             0.0014547435200087872,  0.0005951255442433904,  0.00022220036144048904,
                             0.00013689571685240862, -2.690883661444665e-05, 8.993362108550609e-05,
                             -4.513691467599431e-05, 2.0926011020101768e-05};

// (atan(x) - x) / x^3 in x^2, for |x| <= 1.
constexpr double kAtan32[] = {-0.33333153,  0.19993769,  -0.14211024, 0.10665893,
                              -0.075519934, 0.043209426, -0.01636652, 0.0029203598};
constexpr double kAtan64[] = {
    -0.3333333333333307,    0.19999999999951754,   -0.1428571428258835,     0.1111111100734897,
    -0.090909070079027,     0.07692279889907272,   -0.06666404429882124,    0.05880529839492835,
    -0.05253526896074536,   0.047223486938791186,  -0.04219244351537538,    0.03664317466141079,
    -0.029905769834030555,  0.021987104586278127,  -0.013902601590426878,   0.007197899994596089,
    -0.0028856154943761162, 0.0008315611348289314, -0.00015221136709311342, 1.3230013644723445e-05};

// (asin(x) - x) / x^3 in x^2, for |x| <= 1/2.
constexpr double kAsin32[] = {0.16666754, 0.07495253, 0.04547591, 0.024152815, 0.042210512};
constexpr double kAsin64[] = {0.16666666666665383,  0.07500000000342932,   0.044642856823560235,
                              0.030381959328407544, 0.02237175358586609,   0.01735977022591886,
                              0.013884606669584104, 0.01217322836746342,   0.006511062548601466,
                              0.019573360629144058, -0.016293255214117904, 0.03195842771675922};

// The binary digits of 2/pi, after one word for its integer part.
constexpr uint64_t kTwoOverPi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// What pi/2 loses when it is rounded to the type of x.
double HalfPiError(Scalar x) {
  return IsSingle(x) ? pi / 2 - static_cast<float>(pi / 2) : 0x1.1a62633145c07p-54;
}

// quadrant * pi/2 + rest. Only the quadrant's two low bits count.
struct Angle {
  Scalar quadrant;
  Scalar rest;
};

// Cody and Waite's reduction, in f64. The parts of pi/2 have 33 bits, apart from the last, so their
// products with n are exact even without an FMA.
Angle ReduceInDouble(Scalar x) {
  const Scalar wide = Convert(x, kF64);
  const auto [n, quadrant] = RoundProduct(wide, 2 / pi);
  const Scalar first = MulAdd(n, -0x1.921fb544p+0, wide);
  if (IsSingle(x)) return {quadrant, Convert(MulAdd(n, -0x1.0b4611a626331p-34, first), kF32)};
  const Extended second = ExactOrderedSum(first, n * -0x1.0b4611a6p-34);
  const Scalar third = second.high - MulAdd(n, 0x1.3198a2ep-69, -second.low);
  return {quadrant, MulAdd(n, -0x1.b839a252049c1p-104, third)};
}

// As accurate for an f32, by keeping the errors of its products and sums.
Angle ReduceInPairs(Scalar x) {
  const auto [n, quadrant] = RoundProduct(x, 2 / pi);
  const Extended first = ExactProduct(n, Constant(x, -kHalfPiParts[0]));
  const Extended second = ExactProduct(n, Constant(x, -kHalfPiParts[1]));
  const Extended rest = ExactSum(x + first.high + first.low, second.high);
  const Scalar reduced = rest.high + MulAdd(n, -kHalfPiParts[2], rest.low + second.low);
  return {quadrant, Select(Eq(x, 0), x, reduced)};
}

Angle ReduceClosely(Scalar x) { return AvoidsDouble(x) ? ReduceInPairs(x) : ReduceInDouble(x); }

// With an FMA, an f32 stays in its own lanes, at the price of a second rounding.
Angle ReduceNear(Scalar x) {
  if (!IsSingle(x) || !x.graph().has_fma()) return ReduceClosely(x);
  const auto [n, quadrant] = RoundProduct(x, 2 / pi);
  for (const double part : kHalfPiParts) x = Fma(n, -part, x);
  return {quadrant, x};
}

// Three words of kTwoOverPi, from a bit `position` that is at most `last`.
Scalars DigitsOfTwoOverPi(Scalar position, int last) {
  const auto word = [&](int offset) {
    Scalar chosen = position.graph().Bits(kI64, kTwoOverPi[offset]);
    for (int i = 1; i <= last / 64; ++i) {
      chosen = Select(Ge(position, 64 * i), kTwoOverPi[i + offset], chosen);
    }
    return chosen;
  };
  const Scalar shift = position & 63;
  Scalars digits;
  for (int i = 0; i < 3; ++i) {
    digits.push_back(Shl(word(i), shift) | ShrU(ShrU(word(i + 1), 1), 63 - shift));
  }
  return digits;
}

// `fraction` quadrants, in fixed point with 62 bits after the point and 64 more in `low`, as
// radians.
Scalar RadiansOf(Scalar fraction, Scalar low, ScalarType type) {
  if (type == kF32) {  // No f32 lies so near a multiple of pi/2 that it needs `low`.
    constexpr int64_t kHalfPi = 0x6487ED5110B4611A;  // With 62 bits after the point.
    const Scalar half_pi = fraction.graph().Bits(kI64, kHalfPi);
    return Convert(integers::MultiplyHigh(ElementType::kI64, fraction, half_pi), kF32) * 0x1p-60;
  }
  const Scalar head = Convert(fraction, kF64);
  const Scalar tail =
      MulAdd(ConvertU(low, kF64), 0x1p-64, Convert(fraction - Convert(head, kI64), kF64));
  const Extended product = ExactProduct(head, Constant(head, pi / 2));
  const Scalar error = MulAdd(tail, pi / 2, MulAdd(head, HalfPiError(head), product.low));
  return (product.high + error) * 0x1p-62;
}

// Payne and Hanek's reduction: multiplies by just those digits of 2/pi that matter modulo 4.
Angle ReduceFar(Scalar x) {
  const int64_t hidden_bit = int64_t{1} << MantissaBits(x);
  const Scalar bits = Convert(BitsOf(Abs(x)), kI64);
  const Scalar mantissa = Shl((bits & (hidden_bit - 1)) | hidden_bit, 52 - MantissaBits(x));
  const Scalar exponent = ShrU(bits, MantissaBits(x)) - ExponentBias(x);
  // The digit that is worth two quadrants for each unit of the mantissa.
  const Scalars digits = DigitsOfTwoOverPi(exponent + 10, ExponentBias(x) + 10);

  // The product in fixed point, with two bits before the point and 126 after it.
  const auto carried = [&](Scalar word) {
    return integers::MultiplyHigh(ElementType::kU64, mantissa, word);
  };
  const Scalar middle = mantissa * digits[1];
  const Scalar low = middle + carried(digits[2]);
  const Scalar high = mantissa * digits[0] + carried(digits[1]) + ConvertU(LtU(low, middle), kI64);
  const Scalar quadrant = ShrU(high + (int64_t{1} << 61), 62);
  const Scalar rest = RadiansOf(high - Shl(quadrant, 62), low, x.type());
  return {NegateIf(Lt(x, 0), quadrant), Select(IsFinite(x), NegateIf(Lt(x, 0), rest), kNan)};
}

// The sine of the angle plus `turn` quadrants.
Scalar Sine(Angle angle, Scalar turn) {
  const Scalar quadrant = angle.quadrant + Convert(turn, angle.quadrant.type());
  const Scalar square = angle.rest * angle.rest;
  const Scalar sine = angle.rest * Polynomial(square, kSin32, kSin64);
  const Scalar cosine = Polynomial(square, kCos32, kCos64);
  return NegateIf(Ne(quadrant & 2, 0), Select(Ne(quadrant & 1, 0), cosine, sine));
}

// x + x^3 P(x^2), given x^2.
Scalar OddSeries(Scalar x, Scalar square, absl::Span<const double> for_f32,
                 absl::Span<const double> for_f64) {
  return MulAdd(x * square, Polynomial(square, for_f32, for_f64), x);
}

Scalar Tangent(Angle angle) {
  const Scalar tangent = OddSeries(angle.rest, angle.rest * angle.rest, kTan32, kTan64);
  return Select(Ne(angle.quadrant & 1, 0), -1 / tangent, tangent);
}

Scalar IsFar(Scalar x) { return Gt(Abs(x), kNearLimit); }

Scalar TurnedSine(Scalar x, int quadrants) {
  ScalarGraph& graph = x.graph();
  const int far =
      graph.DefineRoutine(absl::StrCat("far_sine_", Name(x.type())), {x.type(), kI32},
                          [](absl::Span<const Scalar> p) { return Sine(ReduceFar(p[0]), p[1]); });
  const Scalar turn = graph.Bits(kI32, quadrants);
  return CallIf(IsFar(x), far, {x, turn}, Sine(ReduceNear(x), turn));
}

// quadrants * pi/2 - x.
Scalar SubtractFromQuadrants(int quadrants, Scalar x) {
  return (quadrants * pi / 2 - x) + quadrants * HalfPiError(x);
}

Scalar IsPastHalf(Scalar x) { return Gt(Abs(x), 0.5); }

// asin(|x|) up to 1/2, and acos(|x|) / 2 past it.
Scalar ReducedArcsine(Scalar x) {
  const Scalar square = Select(IsPastHalf(x), MulAdd(Abs(x), -0.5, 0.5), x * x);
  return OddSeries(Select(IsPastHalf(x), Sqrt(square), Abs(x)), square, kAsin32, kAsin64);
}

// The angle in the first quadrant whose tangent is `ratio`, or its reciprocal if `is_steep`.
Scalar Arctangent(Scalar ratio, Scalar is_steep) {
  const Scalar angle = OddSeries(ratio, ratio * ratio, kAtan32, kAtan64);
  return Select(is_steep, pi / 2 - angle, angle);
}

}  // namespace

Scalar Sin(Scalar x) { return TurnedSine(x, 0); }

Scalar Cos(Scalar x) { return TurnedSine(x, 1); }

Scalar Tan(Scalar x) {
  const int far =
      x.graph().DefineRoutine(absl::StrCat("far_tangent_", Name(x.type())), {x.type()},
                              [](absl::Span<const Scalar> p) { return Tangent(ReduceFar(p[0])); });
  return CallIf(IsFar(x), far, {x}, Tangent(ReduceClosely(x)));
}

Scalar Asin(Scalar x) {
  const Scalar angle = ReducedArcsine(x);
  return TimesSignOf(Select(IsPastHalf(x), SubtractFromQuadrants(1, angle * 2), angle), x);
}

Scalar Acos(Scalar x) {
  const Scalar angle = ReducedArcsine(x);
  const Scalar near_ends = Select(Lt(x, 0), pi - angle * 2, angle * 2);
  return Select(IsPastHalf(x), near_ends, pi / 2 - TimesSignOf(angle, x));
}

Scalar Atan(Scalar x) {
  const Scalar is_steep = Gt(Abs(x), 1);
  return TimesSignOf(Arctangent(Select(is_steep, 1 / Abs(x), Abs(x)), is_steep), x);
}

Scalar Atan2(Scalar y, Scalar x) {
  const Scalar is_steep = Gt(Abs(y), Abs(x));
  const Scalar smaller = Select(is_steep, Abs(x), Abs(y));
  const Scalar larger = Select(is_steep, Abs(y), Abs(x));
  // Two zeros have the ratio 0, and two infinities 1.
  const Scalar ratio = Select(Eq(smaller, larger), Select(Eq(y, 0), smaller, 1), smaller / larger);
  const Scalar angle = Arctangent(ratio, is_steep);
  return TimesSignOf(Select(HasSignBit(x), pi - angle, angle), y);
}

}  // namespace tenon
