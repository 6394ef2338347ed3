#include "core/compiler/elements/special.h"

#include <numbers>

#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/math.h"

namespace tenon {
namespace {

using std::numbers::pi;

// log(erfc(x)) / x + 1 from 0 to where erf(x) rounds to 1: 4 for f32 and 6 for f64.
constexpr double kErf32[] = {-0.12837917,  -0.63661957,    -0.102776304,
                             0.019147823,  0.00016950344,  -0.0016756742,
                             0.0006373613, -0.00011886043, 9.387821e-06};
constexpr double kErf64[] = {
    -0.12837916709551256,   -0.6366197723675898,     -0.10277260330135796,
    0.01912844699382912,    0.00020919484668509639,  -0.0016962076243658526,
    0.0005901322343762087,  -2.5903894925330726e-05, -6.442186012334929e-05,
    2.9578093273561553e-05, -3.1729581011298128e-06, -3.129464530666563e-06,
    2.034236906017924e-06,  -5.686460334101727e-07,  1.0639209948921057e-08,
    6.619324056258687e-08,  -3.474212921514196e-08,  1.0815793972383514e-08,
    -2.369420123204064e-09, 3.7749141074193994e-10,  -4.318397099815306e-11,
    3.377767295062078e-12,  -1.6215511956075945e-13, 3.6076270319725715e-15};

// erfc(x) exp(x^2) (1 + 2x) in (x - 4) / (x + 4), for x from 0 to 28.
constexpr double kErfc[] = {
    1.2329951186255526,     -0.13962111684056308,    0.015379652102606067,
    0.06809705425475836,    -0.10103906603556202,    0.0937328349963119,
    -0.06633036582817903,   0.03716751556469796,     -0.016197733880270685,
    0.005031969793173302,   -0.0007577744447418971,  -0.00019925603756450736,
    0.00015062635979204008, -2.4400211749437913e-05, -1.1234098802182867e-05,
    5.7089833402963735e-06, 3.1338077549539873e-07,  -8.199811347318572e-07,
    5.566205986318893e-08,  1.0153501698525195e-07,  -8.23569169543641e-09,
    -8.448748569410814e-09};

// The same for an f32, in (x - 2) / (x + 2) from x = 0.5 to 10.1, where erfc(x) rounds to 0.
constexpr double kErfc32[] = {1.2769784,     -0.092763826,  -0.16603033, 0.16405004,
                              -0.054216225,  -0.008013449,  0.00867715,  0.0011628774,
                              -0.0012871362, -0.00023496902};

// erfinv(x) / x for an f32, with w = -log(1 - x^2): in w - 2 up to w = 4, and then in sqrt(w) - 3.
constexpr double kErfInvCentre32[] = {1.3772153,      0.24976808,    -0.001968511,
                                      -0.0016922688,  0.00021633347, 7.7677705e-06,
                                      -5.0123244e-06, 2.3103e-07,    8.308032e-08};
constexpr double kErfInvTail32[] = {2.8329768,     1.0016749,     0.00944546,   -0.007636122,
                                    0.0056827776,  -0.0036008684, 0.0014996002, -5.7484856e-05,
                                    -0.0003232433, 0.00012192069};

// erfinv(x) / x in sqrt(4 - log(1 - x^2)) - 4, to 26 bits.
constexpr double kErfInv[] = {
    3.2993270935551218,      1.1629284787441547,      -0.04377658263406659,
    0.012325088468884596,    -0.002991129254830461,   -1.975271141410211e-05,
    0.0009401491768531527,   -0.0009238287291216091,  0.0004624841093976192,
    -0.00013563729152080316, 9.151643057179544e-05,   -3.3328028188530195e-05,
    -6.355090154340879e-05,  5.338481094859647e-05,   2.581634886767315e-06,
    -1.395576423173006e-05,  2.5204454161951293e-06,  1.4498391132792454e-06,
    -4.7281653880752813e-07, -3.7276330058634845e-08, 2.6659475059720915e-08,
    -2.2857767986837982e-09};

// The same as a ratio in log(1 - x^2), to 31 bits, for the x that an f32 can hold.
constexpr double kErfInvNumerator[] = {
    0.8862269257350276,   -0.2873536842746339,     0.053628680888250985,  -0.006689422885917152,
    0.000513118387391092, -1.5709571929697905e-05, -5.895674241196345e-07};
constexpr double kErfInvDenominator[] = {1,
                                         -0.062444534392678226,
                                         0.0311334452751617,
                                         -0.0012187192179180832,
                                         0.00016309105937129548,
                                         2.3395129614244945e-06,
                                         -3.488107222024713e-08};

// sin(pi r) / (pi r) in r^2, for |r| <= 1/2.
constexpr double kSinc[] = {1,
                            -1.6449340668482264,
                            0.8117424252833462,
                            -0.19075182412167535,
                            0.02614784780794348,
                            -0.0023460809132996334,
                            0.00014842791662443152,
                            -6.972267445308411e-06,
                            2.451834355050041e-07};

// lgamma(2 + t) / t for |t| <= 1/2.
constexpr double kLgamma[] = {
    0.42278433509846713,     0.3224670334241132,    -0.06735230105319528,    0.020580808427788453,
    -0.007385551028941037,   0.002890510330497409,  -0.001192753901901218,   0.0005096695307082699,
    -0.00022315493875261095, 9.945744912219857e-05, -4.492437870997433e-05,  2.050742201965673e-05,
    -9.450647300356437e-06,  4.376313920392878e-06, -2.0009212975350345e-06, 9.402394383439908e-07,
    -5.161690143055666e-07,  2.589011366267277e-07, -6.4285244811703e-08};

// x times what Stirling's formula leaves of lgamma(x), in 1 / x^2, for x >= 7.5.
constexpr double kStirling[] = {0.08333333333330266, -0.0027777777429180027, 0.0007936396755427247,
                                -0.0005937819680709288, 0.0007569390280329503};

// x^2 (log(x) - 1 / 2x - digamma(x)) in 1 / x^2, for x >= 8.
constexpr double kDigamma[] = {0.08333333333332583,    -0.008333333323897917, 0.003968250005934182,
                               -0.0041658978650554145, 0.007499527691087282,  -0.01727061504761269};

// i1e(x) (x + 1)^1.5 / x in (x - 6) / (x + 6), for x >= 0.
constexpr double kBesselI1e[] = {
    0.4693387391172243,      -0.12947108975494384,   0.10038840469168402,   -0.05479105718387878,
    -0.01329468038593558,    0.09626907714266021,    -0.15102087620469637,  0.11103756885618837,
    0.024714915437077167,    -0.1203824194832784,    0.045486261327599656,  0.08476304548968447,
    -0.04666954548253616,    -0.07485896805611642,   0.027130941799926145,  0.07271742533638464,
    0.005395088308481456,    -0.0604507530302432,    -0.03936307967700124,  0.023289572373285383,
    0.052203075567843496,    0.03704231369938285,    -0.018535932429892894, -0.09614795346953768,
    -0.06450518183202039,    0.1200514459008082,     0.16089155630310148,   -0.0947002216357842,
    -0.2151249486342769,     0.04140175841509851,    0.1982457233879602,    0.002849234939233761,
    -0.1318989503553341,     -0.01885950257603747,   0.0628259459897475,    0.014412570150321359,
    -0.020440282775744393,   -0.005919853491528981,  0.004082128440522661,  0.0013559094631863937,
    -0.00037816239301384876, -0.00013696288416883252};

// Bernoulli's numbers B(2k), each over (2k)!, from k = 1.
constexpr double kBernoulli[] = {1.0 / 12,
                                 -1.0 / 720,
                                 1.0 / 30240,
                                 -1.0 / 1209600,
                                 1.0 / 47900160,
                                 -691.0 / 1307674368000,
                                 1.0 / 74724249600,
                                 -3617.0 / 10670622842880000.0,
                                 43867.0 / 5109094217170944000.0,
                                 -174611.0 / 802857662698291200000.0};

// The inverse of erf at an f32 x >= 0, given log(1 - x^2).
Scalar SingleErfInv(Scalar x, Scalar log) {
  if (AvoidsDouble(x)) {
    return x * Select(Gt(log, -4), Polynomial(-2 - log, kErfInvCentre32),
                      Polynomial(Sqrt(-log) - 3, kErfInvTail32));
  }
  x = Convert(x, ScalarType::kF64);
  log = Convert(log, ScalarType::kF64);
  const Scalar y = x * Polynomial(log, kErfInvNumerator) / Polynomial(log, kErfInvDenominator);
  return Convert(y, ScalarType::kF32);
}

// The same for an f64, by Halley's step from an estimate.
Scalar DoubleErfInv(Scalar x, Scalar log) {
  const Scalar y = x * Polynomial(Sqrt(4 - log) - 4, kErfInv);
  const Scalar residual = Select(Lt(x, 0.5), x - Erf(y), Erfc(y) - (1 - x));
  const Scalar step = residual * Exp(y * y) * (0.5 / std::numbers::inv_sqrtpi);
  // So near 0 the function is a line, and the residual may be subnormal.
  return Select(Lt(x, 0x1p-30), x * (0.5 / std::numbers::inv_sqrtpi), y + step / (1 - y * step));
}

// lgamma(x) for x > -1/2.
Scalar LgammaRight(Scalar x) {
  constexpr double kHalfLogTwoPi = 0.9189385332046728;
  // Below 7.5, gamma(x + 1) = x gamma(x) leads to the integer 2, where lgamma has a zero.
  const Scalar nearest = RoundEven(x);
  const Scalar offset = x - nearest;
  Scalar product = Select(Eq(nearest, 0), Abs(x) * (x + 1), Select(Eq(nearest, 1), x, 1));
  for (int k = 1; k <= 5; ++k) product = Select(Ge(nearest, k + 2), product * (x - k), product);

  const Scalar is_small = Lt(x, 7.5);
  const Scalar log = Log(Select(is_small, product, x));
  const Scalar small = MulAdd(offset, Polynomial(offset, kLgamma), NegateIf(Lt(nearest, 2), log));
  const Scalar correction = Polynomial(1 / (x * x), kStirling) / x + (kHalfLogTwoPi - 0.5);
  return Select(is_small, small, MulAdd(x - 0.5, log - 1, correction));
}

// sin(pi r) / pi for |r| <= 1/2.
Scalar SinPiOverPi(Scalar r) { return r * Polynomial(r * r, kSinc); }

Scalar IsPole(Scalar x) { return Le(x, 0) & IsWhole(x); }

// Zeta needs a dozen powers, too many to inline.
Scalar CallPow(Scalar x, Scalar y) {
  const int pow = x.graph().DefineRoutine(
      "pow_f64", {x.type(), x.type()}, [](absl::Span<const Scalar> p) { return Pow(p[0], p[1]); });
  return CallIf(x.graph().Bool(true), pow, {x, y}, x);
}

// Zeta for q > 0, by the formula of Euler and Maclaurin.
Scalar ZetaRight(Scalar s, Scalar q) {
  constexpr int kDirectTerms = 10;
  const Scalar start = q + kDirectTerms;
  Scalar derivative = s / start;
  Scalar tail = Constant(s, 0.5);
  int order = 1;
  for (const double coefficient : kBernoulli) {
    tail = MulAdd(derivative, coefficient, tail);
    derivative = derivative * ((s + order) / start) * ((s + (order + 1)) / start);
    order += 2;
  }
  const Scalar integral = CallPow(start, 1 - s);
  Scalar sum = Select(Eq(integral, 0), 0, integral * (1 / (s - 1) + tail / start));
  for (int k = kDirectTerms - 1; k >= 0; --k) sum = sum + CallPow(q + k, -s);
  return sum;
}

// Zeta for a negative q and a whole s. The terms of each sign make sums of positive arguments.
Scalar ZetaLeft(Scalar s, Scalar q) {
  const Scalar negative_terms = ZetaRight(s, Ceil(q) - q) - ZetaRight(s, 1 - q);
  return ZetaRight(s, q - Floor(q)) + NegateIf(Not(IsWhole(s * 0.5)), negative_terms);
}

// digamma(x) for x > 0, from digamma(x + 8).
Scalar DigammaRight(Scalar x) {
  const Scalar reciprocal = 1 / (x + 8);
  const Scalar square = reciprocal * reciprocal;
  const Scalar series = MulAdd(square, Polynomial(square, kDigamma), reciprocal * 0.5);
  // The steps 1 / (x + k) for k from 1 to 7, as one fraction. They vanish beside a huge logarithm.
  const Scalar middle = AtMost(x, 1e30) + 4;
  Scalar numerator = Constant(x, 1);
  Scalar denominator = middle;
  for (const int offset : {1, 2, 3}) {
    const Scalar pair = (middle - offset) * (middle + offset);
    numerator = MulAdd(numerator, pair, denominator * (middle + middle));
    denominator = denominator * pair;
  }
  return Log(x + 8) - (series + numerator / denominator + 1 / x);
}

}  // namespace

Scalar Erf(Scalar x) {
  const Scalar a = AtMost(Abs(x), IsSingle(x) ? 4 : 6);
  return CopySign(BoundedExpm1(MulAdd(a, Polynomial(a, kErf32, kErf64), -a)), x);
}

Scalar Erfc(Scalar x) {
  const Scalar a = AtMost(Abs(x), IsSingle(x) ? 10.1 : 28);
  const Scalar mapped = MulAdd(a / (a + (IsSingle(x) ? 2 : 4)), 2, -1);
  const Scalar scaled = Polynomial(mapped, kErfc32, kErfc) / MulAdd(a, 2, 1);
  const Scalar tail = Exp(ExactProduct(a, -a)) * scaled;
  return Select(Lt(x, 0.5), 1 - Erf(x), tail);
}

Scalar ErfInv(Scalar x) {
  const Scalar a = Abs(x);
  const Scalar log = Log((1 - x) * (1 + x));
  const Scalar y = IsSingle(x) ? SingleErfInv(a, log) : DoubleErfInv(a, log);
  return TimesSignOf(Select(Eq(Abs(x), 1), kInfinity, y), x);
}

Scalar Lgamma(Scalar x) {
  const Scalar is_left = Le(x, -0.5);
  const Scalar right = LgammaRight(NegateIf(is_left, x));
  const Scalar reflected = -Log(Abs(x * SinPiOverPi(x - RoundEven(x)))) - right;
  return Select(IsPole(x) | IsInfinite(x), kInfinity, Select(is_left, reflected, right));
}

Scalar Digamma(Scalar x) {
  const Scalar is_left = Lt(x, 0);
  const Scalar right = DigammaRight(Select(is_left, 1 - x, x));
  const Scalar offset = x - RoundEven(x);
  const Scalar cotangent = SinPiOverPi(0.5 - Abs(offset)) / SinPiOverPi(offset);
  return Select(IsPole(x), kNan, Select(is_left, MulAdd(cotangent, -pi, right), right));
}

Scalar Polygamma(Scalar n, Scalar x) {
  // Rounding makes the small factorials exact.
  const Scalar factorial = RoundEven(Exp(LgammaRight(n + 1)));
  const Scalar derivative = NegateIf(IsWhole(n * 0.5), factorial * Zeta(n + 1, x));
  return Select(Eq(n, 0), Digamma(x), Select(Gt(n, 0) & IsWhole(n), derivative, kNan));
}

Scalar Zeta(Scalar s, Scalar q) {
  const int left =
      s.graph().DefineRoutine("left_zeta_f64", {s.type(), s.type()},
                              [](absl::Span<const Scalar> p) { return ZetaLeft(p[0], p[1]); });
  const Scalar at_pole = Select(IsWhole(s * 0.5), kInfinity, Constant(s, kNan));
  const Scalar sum = Select(IsPole(q), at_pole, CallIf(Lt(q, 0), left, {s, q}, ZetaRight(s, q)));
  const Scalar is_undefined = Lt(s, 1) | (Le(q, 0) & Not(IsWhole(s)));
  return Select(Eq(s, 1), kInfinity, Select(is_undefined, kNan, sum));
}

Scalar BesselI1e(Scalar x) {
  const Scalar a = Abs(x);
  const Scalar scaled = Polynomial((a - 6) / (a + 6), kBesselI1e) * (a / (a + 1)) / Sqrt(a + 1);
  return TimesSignOf(Select(IsInfinite(x), 0, scaled), x);
}

}  // namespace tenon
