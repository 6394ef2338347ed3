// Powers and roots.
#include <optional>

#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/math.h"

namespace tenon {
namespace {

// With s = (m - 1) / (m + 1) for m between sqrt(1/2) and sqrt(2), both in s^2:
// log2(m) / s to 37 bits, and (log(m) - 2s - 2s^3 / 3) / s^5.
constexpr double kLog2[] = {2.885390081790107, 0.9617966733138806, 0.5770835906422891,
                            0.4116723594510932, 0.3407370805643368};
constexpr double kLogTail[] = {0.4000000000000226,  0.2857142857009678,  0.22222222520447332,
                               0.18181784319235245, 0.15386759621177604, 0.13256762617193768,
                               0.13196855987492656};

// 2^r for |r| <= 1/2, to 28 bits.
constexpr double kExp2[] = {1,
                            0.6931472028571217,
                            0.2402264791383421,
                            0.05550332468345254,
                            0.009618437329981721,
                            0.0013398875231808655,
                            0.00015353370020912562};

// The cube root between 0.35 and 2.83, to 9 bits.
constexpr double kCbrt[] = {0.4427724, 0.9011234, -0.47693047, 0.15465808, -0.019750431};

Scalar IsPositiveAndFinite(Scalar x) { return Gt(x, 0) & Lt(x, kInfinity); }

// A logarithm of x >= 0 in any base, given its value for ordinary arguments.
Scalar WithLogLimits(Scalar x, Scalar ordinary) {
  return Select(Eq(x, 0), -kInfinity, Select(Lt(x, kInfinity), ordinary, x));
}

// x^y for x >= 0. The product y log(x) needs a dozen spare bits, which f64 has for an f32.
Scalar SinglePower(Scalar x, Scalar y) {
  const Scalar wide = Convert(x, ScalarType::kF64);
  const auto [mantissa, exponent] = DecomposeNormal(wide);
  const Scalar s = (mantissa - 1) / (mantissa + 1);
  const Scalar log2 = WithLogLimits(wide, MulAdd(s, Polynomial(s * s, kLog2), exponent));
  const Scalar product = AtMost(AtLeast(Convert(y, ScalarType::kF64) * log2, -200), 200);
  const Rounded n = RoundProduct(product, 1, ExponentBias(wide));
  return NarrowPositive(Polynomial(product - n.value, kExp2) * WithExponentField(n.bits));
}

// (m - 1) / (m + 1).
Extended LogArgument(Scalar m) {
  const Extended divisor = ExactOrderedSum(Constant(m, 1), m);
  const Scalar reciprocal = 1 / divisor.high;
  const Scalar s = (m - 1) * reciprocal;
  const Extended back = ExactProduct(s, divisor.high);
  return {s, (m - 1 - back.high - MulAdd(s, divisor.low, back.low)) * reciprocal};
}

Extended Product(Extended x, Scalar y) {
  const Extended product = ExactProduct(x.high, y);
  return {product.high, MulAdd(x.low, y, product.low)};
}

// The logarithm of a positive float, to about 10 bits more than it has.
Extended ExtendedLog(Scalar x) {
  const double two_thirds_low = IsSingle(x) ? -0x1.555556p-26 : 0x1.5555555555555p-55;
  const auto [mantissa, exponent] = Decompose(x);
  const Extended s = LogArgument(mantissa);
  const Extended square = ExactProduct(s.high, s.high);
  const Extended cube = Product(square, s.high);
  const Extended cubic = Product(cube, Constant(x, 2.0 / 3));
  const Extended first = ExactOrderedSum(exponent * Ln2High(x), s.high * 2);
  const Extended second = ExactOrderedSum(first.high, cubic.high);

  // The low part of s enters through the derivative, 2 / (1 - s^2).
  Scalar low = MulAdd(s.low, Polynomial(square.high, {2, 2, 2}), cubic.low);
  low = MulAdd(exponent, Ln2Low(x), low + first.low + second.low);
  low = MulAdd(cube.high, MulAdd(square.high, Polynomial(square.high, kLogTail), two_thirds_low),
               low);
  return ExactOrderedSum(second.high, low);
}

// x^y for x >= 0, in their own type.
Scalar ExtendedPower(Scalar x, Scalar y) {
  const Extended log = ExtendedLog(x);
  return Exp(Product({WithLogLimits(x, log.high), log.low}, y));
}

// The exponents that a few operations serve, with the same special values.
std::optional<Scalar> SimplePower(Scalar x, double y) {
  if (y == 1) return x;
  if (y == 2) return x * x;
  if (y == 3) return x * x * x;
  if (y == 4) return (x * x) * (x * x);
  if (y == -1) return 1 / x;
  if (y == -2) return 1 / x / x;
  if (y != 0.5 && y != -0.5 && y != 1.5) return std::nullopt;
  const Scalar root = Sqrt(Select(Eq(x, -kInfinity), kInfinity, x + 0));
  if (y == 1.5) return Abs(x) * root;
  return y > 0 ? root : 1 / root;
}

// Halley's step towards the cube root of x, given x - root^3. It triples the correct digits.
Scalar ImproveCubeRoot(Scalar root, Scalar x, Scalar residual) {
  return MulAdd(root, residual / MulAdd(residual, -2, x * 3), root);
}

}  // namespace

Scalar Pow(Scalar x, Scalar y) {
  if (IsConstant(y)) {
    if (std::optional<Scalar> simple = SimplePower(x, FloatValue(y))) return *simple;
  }
  const Scalar general =
      IsSingle(x) && !AvoidsDouble(x) ? SinglePower(Abs(x), y) : ExtendedPower(Abs(x), y);
  const Scalar magnitude = Select(Eq(y, 0) | Eq(Abs(x), 1), 1, general);
  const Scalar is_odd = IsWhole(y) & Not(IsWhole(y * 0.5));
  const Scalar is_complex = IsPositiveAndFinite(-x) & Not(IsWhole(y));
  return Select(is_complex, kNan, Select(is_odd, TimesSignOf(magnitude, x), magnitude));
}

Scalar Cbrt(Scalar x) {
  const auto [mantissa, exponent] = Decompose(Abs(x));
  const Rounded third = RoundProduct(exponent, 1.0 / 3, ExponentBias(x));
  // The exponent that is left over is -1, 0 or 1, and this parabola is 2 to that power.
  const Scalar reduced = mantissa * Polynomial(MulAdd(third.value, -3, exponent), {1, 0.75, 0.25});

  Scalar root = Polynomial(reduced, kCbrt);
  root = ImproveCubeRoot(root, reduced, reduced - root * root * root);
  // An exact residual makes the roots of perfect cubes exact.
  const Extended cube = Product(ExactProduct(root, root), root);
  root = ImproveCubeRoot(root, reduced, reduced - cube.high - cube.low);
  return Select(IsPositiveAndFinite(Abs(x)), TimesSignOf(root * WithExponentField(third.bits), x),
                x);
}

Scalar Rsqrt(Scalar x) { return 1 / Sqrt(x); }

Scalar Hypot(Scalar x, Scalar y) {
  // The squares of operands between 1 / limit and limit neither overflow nor underflow.
  const double limit = TwoToThe(IsSingle(x) ? 50 : 450);
  const double factor = TwoToThe(IsSingle(x) ? 100 : 700);
  const Scalar size = Abs(x) + Abs(y);
  const Scalar scale =
      Select(Gt(size, limit), 1 / factor, Select(Lt(size, 1 / limit), factor, Constant(x, 1)));
  const Scalar a = x * scale;
  const Scalar b = y * scale;
  return Select(IsInfinite(x) | IsInfinite(y), kInfinity, Sqrt(MulAdd(a, a, b * b)) / scale);
}

}  // namespace tenon
