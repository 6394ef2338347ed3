// Measures the error of each math function against long double, and prints it.
// TENON_TEST_SAMPLES sets the number of random arguments.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <optional>
#include <random>

#include "core/compiler/elements/elements.h"
#include "tests/elements/apply.h"
#include "tests/support/subnormals.h"

namespace tenon::test {
namespace {

using Real = long double;
using Pair = std::complex<Real>;
using Column = std::vector<double>;

struct Range {
  double low = -10;
  double high = 10;
};

// A function of one or two real arguments, or of the two parts of a complex one.
struct Function {
  const char* op;
  Real (*unary)(Real);
  std::vector<Range> ranges = {{}};  // Where each argument is most interesting.
  double ulps = 3;
  Real (*binary)(Real, Real);
  Pair (*complex)(const Pair&);
};

Function Binary(const char* op, Real (*reference)(Real, Real), Range x, Range y, double ulps = 3) {
  return {op, nullptr, {x, y}, ulps, reference};
}

Function OfComplex(const char* op, Pair (*reference)(const Pair&), double ulps) {
  return {op, nullptr, {{-3, 3}, {-3, 3}}, ulps, nullptr, reference};
}

// Newton's iteration, which is concave here and so converges from below.
Real ErfInv(Real x) {
  const Real a = std::abs(x);
  if (!(a < 1)) return a == 1 ? x * kInf : kNan;
  Real y = 0;
  for (int i = 0; i < 60; ++i) {
    const Real residual = a < 0.5 ? a - erfl(y) : erfcl(y) - (1 - a);
    y += residual * expl(y * y) / (2 * std::numbers::inv_sqrtpi_v<Real>);
  }
  return std::copysign(y, x);
}

// The asymptotic series from x + 64, and the reflection formula below 0.
Real Digamma(Real x) {
  constexpr Real kPi = std::numbers::pi_v<Real>;
  if (x <= 0 && x == std::floor(x)) return kNan;
  if (x < 0) return Digamma(1 - x) - kPi / tanl(kPi * (x - std::round(x)));
  const Real far = x + 64;
  const Real s = 1 / (far * far);
  Real sum =
      logl(far) - 0.5L / far - s * (1.0L / 12 - s * (1.0L / 120 - s * (1.0L / 252 - s / 240)));
  for (int k = 63; k >= 0; --k) sum -= 1 / (x + k);
  return sum;
}

std::vector<Function> Functions() {
  return {
      {"exponential", expl, {{-110, 90}}},
      {"exp2", exp2l, {{-150, 130}}},
      {"exponential_minus_one", expm1l, {{-2, 2}}},
      {"logistic", [](Real x) { return 1 / (1 + expl(-x)); }},
      {"log", logl, {{0, 3}}},
      {"log2", log2l, {{0, 3}}},
      {"log_plus_one", log1pl, {{-1, 2}}},
      {"tanh", tanhl, {{-2, 2}}},
      {"sine", sinl},
      {"cosine", cosl},
      {"tan", tanl, {{0, 0x1p20}}},
      {"cbrt", cbrtl},
      {"rsqrt", [](Real x) { return 1 / sqrtl(x); }, {{0, 4}}},
      Binary("power", powl, {0.5, 2}, {-1000, 1000}),
      Binary("atan2", atan2l, {}, {}),
      Binary("remainder", fmodl, {-1000, 1000}, {}, 0),
      {"chlo.erf", erfl, {{-4, 4}}},
      {"chlo.erfc", erfcl, {{-2, 28}}, 4},
      {"chlo.erf_inv", ErfInv, {{-1, 1}}},
      {"chlo.sinh", sinhl, {{-3, 3}}},
      {"chlo.cosh", coshl, {{-3, 3}}},
      {"chlo.asin", asinl, {{-1, 1}}},
      {"chlo.acos", acosl, {{-1, 1}}},
      {"chlo.atan", atanl, {{-3, 3}}},
      {"chlo.asinh", asinhl, {{-2, 2}}},
      {"chlo.acosh", acoshl, {{1, 2}}},
      {"chlo.atanh", atanhl, {{-1, 1}}},
      OfComplex("sqrt", std::sqrt, 3),
      OfComplex("exponential", std::exp, 4),
      OfComplex("log", std::log, 3),
      OfComplex("sine", std::sin, 5),
      OfComplex("cosine", std::cos, 5),
      OfComplex("tan", std::tan, 8),
      OfComplex("tanh", std::tanh, 8),
      OfComplex("chlo.sinh", std::sinh, 5),
      OfComplex("chlo.cosh", std::cosh, 5),
      OfComplex("chlo.atan", std::atan, 6),
      OfComplex("chlo.asin", std::asin, 6),
      OfComplex("chlo.acos", std::acos, 6),
      OfComplex("chlo.asinh", std::asinh, 6),
      OfComplex("chlo.acosh", std::acosh, 6),
      OfComplex("chlo.atanh", std::atanh, 6),
  };
}

int SampleCount(int usual) {
  const char* text = std::getenv("TENON_TEST_SAMPLES");
  return text == nullptr ? usual : static_cast<int>(std::strtol(text, nullptr, 10));
}

// Arguments of type T, a column for each: every combination of special values, then in turn any
// encoding, any moderate magnitude, and a point of the function's range.
template <typename T>
std::vector<Column> Samples(const Function& function, int count) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  Column specials = {0, Limits::denorm_min(), Limits::min(), 0.5, 1, 2, 3, Limits::max(), kInf};
  for (const double x : Column(specials)) specials.push_back(-x);
  specials.push_back(kNan);

  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto uniform = [&](double low, double high) {
    return static_cast<T>(std::uniform_real_distribution(low, high)(random));
  };
  std::vector<Column> columns;
  for (const Range& range : function.ranges) {
    Column column;
    const size_t stride = columns.empty() ? 1 : specials.size();
    for (size_t i = 0; i < specials.size() * specials.size(); ++i) {
      column.push_back(specials[i / stride % specials.size()]);
    }
    for (int i = 0; i < count; i += 3) {
      column.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
      column.push_back(std::ldexp(uniform(-2, 2), static_cast<int>(uniform(-24, 24))));
      column.push_back(uniform(range.low, range.high));
    }
    columns.push_back(column);
  }
  return columns;
}

// In units of the spacing of T at the exact value. A wrong special value is infinitely wrong.
template <typename T>
double Ulps(double actual, Real exact, bool checks_sign_of_zero) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(actual) || std::isnan(exact)) {
    return std::isnan(actual) == std::isnan(exact) ? 0 : kInf;
  }
  if (exact == 0 && checks_sign_of_zero) {
    return actual == 0 && std::signbit(actual) == std::signbit(exact) ? 0 : kInf;
  }
  if (std::isinf(exact)) return actual == exact ? 0 : kInf;
  const Real overflow = std::ldexp(Real{1}, Limits::max_exponent);
  const Real wanted = std::clamp(exact, -overflow, overflow);
  const int exponent = std::max(std::ilogb(wanted), Limits::min_exponent - 1);
  const Real error = std::abs(std::clamp<Real>(actual, -overflow, overflow) - wanted);
  return std::ldexp(error, Limits::digits - 1 - exponent);
}

// The error of result `i`. The parts of complex results alternate.
template <typename T>
double ErrorAt(const Function& function, const std::vector<Column>& arguments,
               const Column& results, size_t i) {
  const Real x = arguments.front()[i];
  const Real y = arguments.back()[i];
  if (function.unary != nullptr) return Ulps<T>(results[i], function.unary(x), true);
  if (function.binary != nullptr) return Ulps<T>(results[i], function.binary(x, y), true);
  const Pair exact = function.complex({x, y});
  // C leaves the signs open beside a NaN, and that of a zero when both parts are infinite.
  const bool has_nan =
      std::isnan(x) || std::isnan(y) || std::isnan(exact.real()) || std::isnan(exact.imag());
  const auto error = [&](double actual, Real wanted) {
    if (has_nan || (wanted == 0 && std::isinf(x) && std::isinf(y))) {
      return Ulps<T>(std::abs(actual), std::abs(wanted), false);
    }
    return Ulps<T>(actual, wanted, true);
  };
  return std::max(error(results[2 * i], exact.real()), error(results[2 * i + 1], exact.imag()));
}

template <typename T>
ElementType TypeFor(const Function& function) {
  if (sizeof(T) == 4) return function.complex != nullptr ? ElementType::kC64 : ElementType::kF32;
  return function.complex != nullptr ? ElementType::kC128 : ElementType::kF64;
}

// Whether an argument or a part of the exact result `i` is subnormal. Complex functions divide
// their parts by up to 4 on the way.
template <typename T>
bool MeetsSubnormal(const Function& function, const std::vector<Column>& arguments, size_t i) {
  const Real x = arguments.front()[i];
  const Real y = arguments.back()[i];
  const Pair exact = function.unary != nullptr    ? function.unary(x)
                     : function.binary != nullptr ? function.binary(x, y)
                                                  : function.complex({x, y});
  const PJRT_Buffer_Type type = sizeof(T) == 4 ? F32.type : F64.type;
  const int divisor = function.complex != nullptr ? 4 : 1;
  return std::ranges::any_of(std::array{x, y, exact.real(), exact.imag()},
                             [&](Real value) { return IsSubnormal(type, value / divisor); });
}

template <typename T>
Column OnDevice(const Function& function, const std::vector<Column>& arguments) {
  std::vector<Array> operands;
  if (function.complex != nullptr) {
    std::vector<std::complex<double>> pairs(arguments[0].size());
    for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {arguments[0][i], arguments[1][i]};
    operands.push_back((sizeof(T) == 4 ? C64 : C128)(pairs));
  } else {
    for (const Column& column : arguments) operands.push_back((sizeof(T) == 4 ? F32 : F64)(column));
  }
  const Outcome outcome = RunOp(function.op, operands, operands[0].type);
  EXPECT_EQ(outcome.message, "");
  return outcome.arrays.empty() ? Column() : ToDoubles(outcome.arrays[0]);
}

// Constants fold to what a kernel computes, here that of a target that lacks something.
template <typename T, bool kHasFma, bool kHasF64>
Column Folded(const Function& function, const std::vector<Column>& arguments) {
  const ElementType type = TypeFor<T>(function);
  const hlo::Op op = {.kind = OpKindNamed(function.op)};
  std::optional<ScalarGraph> graph;
  Column results;
  for (size_t i = 0; i < arguments[0].size(); ++i) {
    if (i % 100 == 0) graph.emplace(kHasFma, kHasF64);
    std::vector<Stored> operands;
    for (const Column& column : arguments) {
      if (operands.empty() || !IsComplex(type)) operands.emplace_back().type = type;
      operands.back().parts.push_back(graph->Number(StorageType(type), column[i]));
    }
    const Stored result = ApplyElementwise(op, operands, type).value();
    for (const Scalar part : result.parts) results.push_back(FloatValue(part));
  }
  return results;
}

using Evaluate = Column (*)(const Function&, const std::vector<Column>&);

template <typename T>
void ExpectAccurateAt(Evaluate evaluate, const Function& function,
                      const std::vector<Column>& arguments) {
  if (std::numeric_limits<Real>::digits < std::numeric_limits<T>::digits + 8) {
    GTEST_SKIP() << "long double is too short to serve as the reference";
  }
  const std::string name = function.op + (" " + std::string(Name(TypeFor<T>(function))));
  const Column results = evaluate(function, arguments);
  ASSERT_FALSE(results.empty()) << name;
  Column errors(arguments[0].size());
  const bool flushes = evaluate == OnDevice<T> && FlushesSubnormals();
  for (size_t i = 0; i < errors.size(); ++i) {
    if (flushes && MeetsSubnormal<T>(function, arguments, i)) continue;
    errors[i] = ErrorAt<T>(function, arguments, results, i);
  }
  const size_t worst = std::ranges::max_element(errors) - errors.begin();
  std::printf("%-32s %.2f ULP\n", name.c_str(), errors[worst]);
  EXPECT_LE(errors[worst], function.ulps)
      << name << " at " << arguments.front()[worst] << ", " << arguments.back()[worst];
}

template <typename T>
void ExpectAccurate(Evaluate evaluate, int count) {
  for (const Function& function : Functions()) {
    ExpectAccurateAt<T>(evaluate, function, Samples<T>(function, SampleCount(count)));
  }
}

TEST_P(EveryDevice, IsAccurateInF32) { ExpectAccurate<float>(OnDevice<float>, 6000); }

TEST_P(EveryDevice, IsAccurateInF64) { ExpectAccurate<double>(OnDevice<double>, 6000); }

TEST_P(EveryDevice, ReducesAnglesBesideMultiplesOfHalfPi) {
  // Each list begins with two floats that come unusually close.
  Column singles = {16367173 * 0x1p72, 252.89821F};
  Column doubles = {6381956970095103 * 0x1p797, 45.553093477052};
  for (int64_t k = 1; k < int64_t{1} << 50; k += k / 16 + 1) {
    singles.push_back(static_cast<float>(k * std::numbers::pi_v<Real> / 2));
    doubles.push_back(static_cast<double>(k * std::numbers::pi_v<Real> / 2));
  }
  for (const Function& function : {Function{"sine", sinl}, {"cosine", cosl}, {"tan", tanl}}) {
    ExpectAccurateAt<float>(OnDevice<float>, function, {singles});
    ExpectAccurateAt<double>(OnDevice<double>, function, {doubles});
  }
}

// The floats on each side of every change of sign between -40 and 3.
Column BesideZeros(Real (*function)(Real)) {
  Column arguments;
  for (int quarters = -160; quarters < 12; ++quarters) {
    const float start = quarters * 0.25F;
    float low = std::nextafter(start, 4.0F);
    float high = std::nextafter(start + 0.25F, -41.0F);
    if ((function(low) < 0) == (function(high) < 0)) continue;
    while (std::nextafter(low, high) != high) {
      const float middle = (low + high) / 2;
      if ((function(middle) < 0) == (function(low) < 0)) {
        low = middle;
      } else {
        high = middle;
      }
    }
    arguments.insert(arguments.end(), {low, high});
  }
  return arguments;
}

TEST_P(EveryDevice, HasGammaFunctionsRightToTheLastPlaceInF32) {
  for (const Function& function : {Function{"chlo.lgamma", lgammal, {{-20, 20}}, 1},
                                   Function{"chlo.digamma", Digamma, {{-20, 20}}, 1}}) {
    Column arguments = Samples<float>(function, SampleCount(6000))[0];
    for (const double x : BesideZeros(function.unary)) arguments.push_back(x);
    for (const float zero : {1.0F, 2.0F}) {
      arguments.insert(arguments.end(), {std::nextafter(zero, 0.0F), std::nextafter(zero, 3.0F)});
    }
    ExpectAccurateAt<float>(OnDevice<float>, function, {arguments});
  }
}

TEST(WithoutFma, IsAccurateInF32) { ExpectAccurate<float>(Folded<float, false, true>, 300); }

TEST(WithoutFma, IsAccurateInF64) { ExpectAccurate<double>(Folded<double, false, true>, 300); }

TEST(WithoutF64, IsAccurateInF32) {
  ExpectAccurate<float>(Folded<float, true, false>, 300);
  ExpectAccurate<float>(Folded<float, false, false>, 300);
}

}  // namespace
}  // namespace tenon::test
