// The arithmetic that stands in for what a GPU lacks, folded, against the host's.
#include "core/compiler/elements/soft_float.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "core/compiler/elements/division.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/graph/rewrite.h"

namespace tenon {
namespace {

using enum Opcode;
using enum ScalarType;

constexpr int kSamples = 3000;

// Bit patterns that are special, arbitrary, sparse, or near the one before.
class Sampler {
 public:
  Scalar Next(ScalarGraph& graph, ScalarType type) {
    constexpr double kSpecials[] = {0,   0x1p-1074, 0x1p-1022, 0x1p-149, 0x1p-126, 0.5,       1,
                                    1.5, 2.5,       0x1p52,    0x1p127,  0x1p1023, kInfinity, kNan};
    const uint64_t sign = (random_() & 1) << (BitWidth(type) - 1);
    const ScalarType like = BitWidth(type) == 64 ? kF64 : kF32;
    switch (random_() % 5) {
      case 0:
        last_ = graph.Number(like, kSpecials[random_() % std::size(kSpecials)])->immediate;
        break;
      case 1: last_ = random_() >> random_() % 2 * (random_() % 64); break;
      case 2: last_ = random_() & random_() & random_(); break;
      case 3:
        last_ = graph.Number(like, std::ldexp(random_() % 4096, random_() % 60) / 64)->immediate;
        break;
      default: last_ += random_() % 5 - 2;
    }
    return graph.Bits(type, last_ ^ sign);
  }

 private:
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed)
  uint64_t last_ = 0;
};

Scalar Evaluate(Scalar x, const Scalars& parameters, const Scalars& arguments) {
  Rewriter rewriter;
  rewriter.Bind(parameters, arguments);
  return rewriter(x);
}

bool IsNanConstant(Scalar x) { return IsFloat(x.type()) && std::isnan(FloatValue(x)); }

// Whether the operation defines its result.
bool IsDefined(ScalarType to, Opcode opcode, Scalar x) {
  if (!Converts(opcode) || IsFloat(to)) return true;
  const double limit = TwoToThe(BitWidth(to) - (opcode == kConvert ? 1 : 0));
  return FloatValue(x) < limit && FloatValue(x) >= (opcode == kConvert ? -limit : 0);
}

void ExpectSameAsHost(Opcode opcode, ScalarType from, ScalarType to) {
  Sampler sampler;
  ScalarGraph graph(/*has_fma=*/true);
  Scalars parameters;
  for (int i = 0; i < Arity(opcode); ++i) parameters.push_back(graph.Placeholder(from));
  const Scalar soft = InIntegers(Apply(opcode, to, parameters));
  for (int sample = 0; sample < kSamples; ++sample) {
    Scalars arguments;
    for (int i = 0; i < Arity(opcode); ++i) arguments.push_back(sampler.Next(graph, from));
    if (opcode == kFma && sample % 3 == 0) arguments[2] = -(arguments[0] * arguments[1]);
    if (!IsDefined(to, opcode, arguments[0])) continue;
    const Scalar expected = Apply(opcode, to, arguments);
    const Scalar actual = Evaluate(soft, parameters, arguments);
    if (IsNanConstant(expected) && IsNanConstant(actual)) continue;
    ASSERT_EQ(actual->immediate, expected->immediate)
        << Name(opcode) << " from " << Name(from) << " to " << Name(to) << std::hex << " of "
        << arguments.front()->immediate << " ... " << arguments.back()->immediate;
  }
}

TEST(SoftFloat, ComputesAsTheHostDoes) {
  for (Opcode opcode : {kAdd, kSub, kMul, kDiv, kFma, kSqrt, kMin, kMax, kNeg, kAbs, kFloor, kCeil,
                        kTrunc, kRoundEven}) {
    ExpectSameAsHost(opcode, kF64, kF64);
  }
  ExpectSameAsHost(kFma, kF32, kF32);
  for (Opcode opcode : {kEq, kNe, kLt, kLe}) ExpectSameAsHost(opcode, kF64, kBool);
}

TEST(SoftFloat, ConvertsAsTheHostDoes) {
  for (ScalarType type : {kF32, kI8, kI32, kI64}) {
    for (Opcode opcode : {kConvert, kConvertU}) {
      ExpectSameAsHost(opcode, kF64, type);
      ExpectSameAsHost(opcode, type, kF64);
    }
  }
}

// The f64 result is all but exact.
void ExpectNearlyRounded(Scalar actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  EXPECT_EQ(IsNanConstant(actual), std::isnan(rounded));
  if (std::isnan(rounded)) return;
  const double value = FloatValue(actual);
  EXPECT_EQ(std::signbit(value), std::signbit(rounded));
  if (value == rounded) return;
  const bool is_normal = std::isnormal(rounded);
  const double ulp = is_normal ? std::ldexp(1.0, std::ilogb(exact) - 23) : 0x1p-149;
  EXPECT_NEAR(value, exact, ulp * (is_normal ? 0.501 : 1));
}

TEST(RefinedDivision, IsAllButCorrectlyRounded) {
  for (const bool has_fma : {false, true}) {
    Sampler sampler;
    ScalarGraph graph(has_fma);
    for (int sample = 0; sample < kSamples; ++sample) {
      const Scalar x = sampler.Next(graph, kF32);
      const Scalar y = sampler.Next(graph, kF32);
      ExpectNearlyRounded(RefinedQuotient(x, y), FloatValue(x) / FloatValue(y));
      ExpectNearlyRounded(RefinedSquareRoot(x), std::sqrt(FloatValue(x)));
    }
  }
}

}  // namespace
}  // namespace tenon
