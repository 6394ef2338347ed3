// The edge cases of each elementwise op. accuracy_test.cc has those of the real math functions.
#include <cfloat>
#include <cmath>
#include <initializer_list>
#include <numbers>
#include <string>

#include "tests/elements/apply.h"
#include "tests/support/subnormals.h"

namespace tenon::test {
namespace {

using std::numbers::pi;

struct Case {
  std::string_view op;
  std::vector<Array> operands;
  Array expected;
  std::string attributes;
};

void ExpectAll(std::initializer_list<Case> cases, Tolerance tolerance = {}) {
  for (const Case& c : cases) {
    const Outcome outcome = RunOp(c.op, c.operands, c.expected.type, c.attributes);
    EXPECT_THAT(ExcuseSubnormals(outcome, c.expected, c.operands),
                YieldsNear(tolerance, c.expected))
        << c.op << " " << c.attributes << " of " << testing::PrintToString(c.operands);
  }
}

std::string Comparison(const std::string& direction, const std::string& type) {
  return "comparison_direction = #stablehlo<comparison_direction " + direction +
         ">, compare_type = #stablehlo<comparison_type " + type + ">";
}

std::string Precision(int exponent_bits, int mantissa_bits) {
  return "exponent_bits = " + std::to_string(exponent_bits) +
         " : i32, mantissa_bits = " + std::to_string(mantissa_bits) + " : i32";
}

TEST_P(EveryDevice, ComputesOnBooleans) {
  const std::vector<Array> pairs = {Bools({0, 0, 1, 1}), Bools({0, 1, 0, 1})};
  ExpectAll({
      {"add", pairs, Bools({0, 1, 1, 1})},
      {"maximum", pairs, Bools({0, 1, 1, 1})},
      {"or", pairs, Bools({0, 1, 1, 1})},
      {"multiply", pairs, Bools({0, 0, 0, 1})},
      {"minimum", pairs, Bools({0, 0, 0, 1})},
      {"and", pairs, Bools({0, 0, 0, 1})},
      {"xor", pairs, Bools({0, 1, 1, 0})},
      {"not", {Bools({0, 1})}, Bools({1, 0})},
      {"compare", pairs, Bools({0, 1, 0, 0}), Comparison("LT", "UNSIGNED")},
  });
}

TEST_P(EveryDevice, WrapsIntegerArithmetic) {
  ExpectAll({
      {"add", {I4({7, -8}), I4({1, -1})}, I4({-8, 7})},
      {"subtract", {U2({0}), U2({1})}, U2({3})},
      {"multiply", {I32({INT32_MAX}), I32({2})}, I32({-2})},
      {"negate", {I8({-128, 1})}, I8({-128, -1})},
      {"abs", {I4({-8, -3})}, I4({-8, 3})},
      {"sign", {I64({INT64_MIN, 0, 5})}, I64({-1, 0, 1})},
      {"maximum", {U32({UINT32_MAX}), U32({1})}, U32({UINT32_MAX})},
      {"minimum", {I4({-8}), I4({7})}, I4({-8})},
      {"clamp", {I8.Scalar(-1), I8({-9, 0, 9}), I8({3, 3, 3})}, I8({-1, 0, 3})},
      {"chlo.mulhi", {I8({-128, -1}), I8({-128, 1})}, I8({64, -1})},
      {"chlo.mulhi", {U64({UINT64_MAX}), U64({UINT64_MAX})}, U64({UINT64_MAX - 1})},
      {"chlo.mulhi", {I64({INT64_MIN, -1}), I64({6, -1})}, I64({-3, 0})},
  });
}

TEST_P(EveryDevice, DividesAnyIntegers) {
  const std::vector<Array> signed_pairs = {I32({7, -7, 7, INT32_MIN, 5}), I32({2, 2, 0, -1, -1})};
  const std::vector<Array> unsigned_pairs = {U64({UINT64_MAX, 7, 7}), U64({2, 0, UINT64_MAX})};
  ExpectAll({
      {"divide", signed_pairs, I32({3, -3, -1, INT32_MIN, -5})},
      {"remainder", signed_pairs, I32({1, -1, 7, 0, 0})},
      {"divide", unsigned_pairs, U64({INT64_MAX, UINT64_MAX, 0})},
      {"remainder", unsigned_pairs, U64({1, 7, 7})},
      {"divide", {I4({-8, 3}), I4({-1, 0})}, I4({-8, -1})},
  });
}

TEST_P(EveryDevice, RaisesIntegersToPowers) {
  ExpectAll({
      {"power",
       {I32({0, -3, 2, 2, 3}), I32({0, 3, 31, 64, 100})},
       I32({1, -27, INT32_MIN, 0, -818408495})},
      {"power", {I64({1, -1, -1, 2, 0}), I64({-5, -5, -4, -1, -1})}, I64({1, -1, 1, 0, 0})},
      {"power", {U8({3, 2}), U8({255, 128})}, U8({171, 0})},
  });
}

TEST_P(EveryDevice, ShiftsAndCountsBits) {
  const std::vector<Array> wide = {I32({-8, -8, -8, 8}), I32({1, 32, -1, 33})};
  const std::vector<Array> narrow = {I4({-8, -8, 3}), I4({1, 4, 2})};
  ExpectAll({
      {"shift_left", wide, I32({-16, 0, 0, 0})},
      {"shift_right_logical", wide, I32({0x7FFFFFFC, 0, 0, 0})},
      {"shift_right_arithmetic", wide, I32({-4, -1, -1, 0})},
      {"shift_left", narrow, I4({0, 0, -4})},
      {"shift_right_logical", narrow, I4({4, 0, 0})},
      {"shift_right_arithmetic", {U4({8, 8}), U4({1, 9})}, U4({12, 15})},
      {"popcnt", {I4({-1, 5})}, I4({4, 2})},
      {"popcnt", {I64({-1, 0})}, I64({64, 0})},
      {"count_leading_zeros", {I4({-1, 0, 1})}, I4({0, 4, 3})},
      {"count_leading_zeros", {U16({0, 256})}, U16({16, 7})},
      {"not", {U4({0, 5})}, U4({15, 10})},
  });
}

TEST_P(EveryDevice, FollowsIeeeInEveryFloatType) {
  for (const ArrayMaker<double>& f : {BF16, F16, F32, F64}) {
    const std::vector<Array> pairs = {f({-0.0, 0, kNan, 1}), f({0, -0.0, 1, kNan})};
    const Array halves = f({-2.5, -0.5, -0.25, 1.5, kInf});
    const Array specials = f({-kInf, -0.0, 3, kInf, kNan});
    ExpectAll({
        {"add", {f({-0.0, kInf}), f({-0.0, -kInf})}, f({-0.0, kNan})},
        {"divide", {f({1, 0, 1}), f({-0.0, 0, 3})}, f({-kInf, kNan, 1.0 / 3})},
        {"maximum", pairs, f({0, 0, kNan, kNan})},
        {"minimum", pairs, f({-0.0, -0.0, kNan, kNan})},
        {"floor", {halves}, f({-3, -1, -1, 1, kInf})},
        {"ceil", {halves}, f({-2, -0.0, -0.0, 2, kInf})},
        {"round_nearest_afz", {halves}, f({-3, -1, -0.0, 2, kInf})},
        {"round_nearest_even", {halves}, f({-2, -0.0, -0.0, 2, kInf})},
        {"abs", {specials}, f({kInf, 0, 3, kInf, kNan})},
        {"negate", {specials}, f({kInf, 0, -3, -kInf, kNan})},
        {"sign", {specials}, f({-1, -0.0, 1, 1, kNan})},
        {"sqrt", {specials}, f({kNan, -0.0, std::sqrt(3), kInf, kNan})},
        {"is_finite", {specials}, Bools({0, 1, 1, 0, 0})},
    });
  }
}

TEST_P(EveryDevice, RoundsAndClassifiesFloats) {
  const Array specials = F32({-kInf, 0, kInf, kNan});
  ExpectAll({
      {"round_nearest_afz", {F32({0x1.fffffep-2, 8388609})}, F32({0, 8388609})},
      {"round_nearest_afz", {F64({0x1.fffffffffffffp-2, 0x1p52 + 1})}, F64({0, 0x1p52 + 1})},
      {"clamp", {F32.Scalar(0), specials, F32.Scalar(1)}, F32({0, 0, 1, kNan})},
      {"chlo.is_inf", {specials}, Bools({1, 0, 1, 0})},
      {"chlo.is_pos_inf", {specials}, Bools({0, 0, 1, 0})},
      {"chlo.is_neg_inf", {specials}, Bools({1, 0, 0, 0})},
      {"chlo.next_after",
       {F32({0, 0, 1, kInf, 0x1p-149, 1}), F32({-1, -0.0, 2, 0, -1, kNan})},
       F32({-0x1p-149, -0.0, 1 + FLT_EPSILON, FLT_MAX, 0, kNan})},
      {"reduce_precision",
       {F32({2049, 2051, 65520, -0x1p-15, kNan})},
       F32({2048, 2052, kInf, -0.0, kNan}),
       Precision(5, 10)},
      {"reduce_precision", {F32({0x1p-130, FLT_MAX})}, F32({0x1p-130, kInf}), Precision(8, 7)},
      {"reduce_precision", {F64({kNan, 1.25})}, F64({kInf, 1}), Precision(5, 0)},
      {"reduce_precision", {F16({1.25, 1.75, 0x1p-24})}, F16({1, 2, 0x1p-24}), Precision(8, 1)},
  });
}

TEST_P(EveryDevice, RoundsAFusedMultiplyAddOnce) {
  ExpectAll({
      {"fma",
       {F32({4097, FLT_MAX}), F32({4097, 2}), F32({-0x1p24, -FLT_MAX})},
       F32({8193, FLT_MAX})},
      {"fma", {F64({1 + 0x1p-30}), F64({1 - 0x1p-30}), F64({-1})}, F64({-0x1p-60})},
      // 259 and 261 are ties, which an addend too small for an f64 sum still decides.
      {"fma",
       {BF16({7, -7, 7, 2}), BF16({37, 37, 37, kInf}), BF16({-0x1p-100, 0x1p-100, 0, 1})},
       BF16({258, -258, 260, kInf})},
      {"fma", {BF16({9}), BF16({29}), BF16({0x1p-100})}, BF16({262})},
      {"fma", {F16({-0.0, 256}), F16({1, 256}), F16({-0.0, -65504})}, F16({-0.0, 32})},
  });
}

TEST_P(EveryDevice, Compares) {
  const std::vector<Array> floats = {F32({-0.0, kNan, 1, kInf}), F32({0, kNan, 2, kNan})};
  const std::vector<Array> complex = {C64({{1, 5}, {1, 1}, {1, 1}}), C64({{2, 0}, {1, 2}, {1, 1}})};
  ExpectAll({
      {"compare", floats, Bools({1, 0, 0, 0}), Comparison("EQ", "FLOAT")},
      {"compare", floats, Bools({0, 1, 1, 1}), Comparison("NE", "FLOAT")},
      {"compare", floats, Bools({1, 0, 0, 0}), Comparison("GE", "FLOAT")},
      {"compare", floats, Bools({1, 0, 1, 1}), Comparison("LT", "TOTALORDER")},
      {"compare", floats, Bools({0, 1, 0, 0}), Comparison("EQ", "TOTALORDER")},
      {"compare", {I4({-1, 1}), I4({1, 1})}, Bools({1, 1}), Comparison("LE", "SIGNED")},
      {"compare", {U8({255, 1}), U8({1, 1})}, Bools({1, 0}), Comparison("GT", "UNSIGNED")},
      {"compare", complex, Bools({0, 0, 1}), Comparison("EQ", "FLOAT")},
      {"compare", complex, Bools({1, 1, 0}), Comparison("NE", "FLOAT")},
      {"compare", complex, Bools({1, 1, 0}), Comparison("LT", "FLOAT")},
      {"maximum", complex, complex[1]},
      {"minimum", complex, complex[0]},
      {"select", {Bools({0, 1, 1}), complex[0], complex[1]}, C64({{2, 0}, {1, 1}, {1, 1}})},
  });
}

TEST_P(EveryDevice, GivesExactResultsExactly) {
  for (const ArrayMaker<double>& f : {F32, F64}) {
    ExpectAll({
        {"power",
         {f({10, 3, -2, 49, 2, 7}), f({2, 15, 5, 0.5, -140, 1})},
         f({100, 14348907, -32, 7, 0x1p-140, 7})},
        {"cbrt", {f({27, -1000, 0x1p-141, 343})}, f({3, -10, 0x1p-47, 7})},
        {"exponential", {f({0, -1e9})}, f({1, 0})},
        {"exp2", {f({0, 10, 127, -149})}, f({1, 1024, 0x1p127, 0x1p-149})},
        {"log2", {f({1, 1024, 0x1p127, 0x1p-149})}, f({0, 10, 127, -149})},
        {"cosine", {f({0, pi})}, f({1, -1})},
        {"logistic", {f({0, 50})}, f({0.5, 1})},
        {"tanh", {f({-30, kInf})}, f({-1, 1})},
        {"chlo.erf", {f({-30, kInf})}, f({-1, 1})},
        {"chlo.lgamma", {f({1, 2})}, f({0, 0})},
        {"chlo.cosh", {f({0})}, f({1})},
        {"atan2", {f({1, 1, 0}), f({1, 0, -1})}, f({pi / 4, pi / 2, pi})},
    });
  }
}

TEST_P(EveryDevice, RaisesFloatsToConstantPowers) {
  const std::vector<double> bases = {-kInf, -3, -0.0, 0, 1e-160, 0.7, 1e155, kInf, kNan};
  for (const double exponent : {0.0, 1.0, 2.0, 3.0, 4.0, 5.0, -1.0, -2.0, 0.5, -0.5, 1.5}) {
    const std::string program = R"(
      func.func @main(%x: tensor<9xf64>) -> tensor<9xf64> {
        %y = stablehlo.constant dense<)" +
                                std::to_string(exponent) + R"(> : tensor<9xf64>
        %power = stablehlo.power %x, %y : tensor<9xf64>
        return %power : tensor<9xf64>
      })";
    std::vector<double> powers = bases;
    for (double& x : powers) x = std::pow(x, exponent);
    EXPECT_THAT(ExcuseSubnormals(Execute(program, F64(bases)), F64(powers)),
                YieldsNear({.ulps = 2}, F64(powers)))
        << exponent;
  }
}

TEST_P(EveryDevice, ComputesSpecialFunctions) {
  ExpectAll(
      {
          {"chlo.lgamma",
           {F64({1e-300, 0.25, 2.5, 7.25, 7.75, 1e10})},
           F64({690.7755278982137, 1.2880225246980774, 0.2846828704729192, 7.0521854507385395,
                8.025458396315983, 220258509288.81058})},
          {"chlo.lgamma",
           {F64({1.125, -0.25, -5.5, 0, -3, -kInf, kNan})},
           F64({-0.06002318412603958, 1.589575312551186, -4.517832174007741, kInf, kInf, kInf,
                kNan})},
          {"chlo.digamma",
           {F64({0.001, 1, 1e10, -0.75, -100.25, -2})},
           F64({-1000.5755719318103, -0.5772156649015329, 23.025850929890456, -2.894120200042932,
                7.754238959208646, kNan})},
          {"chlo.polygamma",
           {F64({0, 1, 2, 5, 1, 0.5}), F64({2, 1, 0.5, 30, -20.5, 1})},
           F64({0.42278433509846713, 1.6449340668482264, -16.82879664423432, 1.0726994936161623e-06,
                9.82199434464988, kNan})},
          {"chlo.zeta",
           {F64({1.5, 20, 3, 4, 1, 0.5}), F64({0.25, 12, -30.25, 1e6, 1, 1})},
           F64({10.213055360466601, 3.2961147801024273e-22, -62.01202471454503,
                3.3333383333366667e-19, kInf, kNan})},
          {"chlo.bessel_i1e",
           {F64({1e-10, -1, 8, 1e12, kInf})},
           F64({4.9999999995e-11, -0.20791041534970844, 0.13414249329269817, 3.989422804012831e-07,
                0})},
      },
      {.relative = 1e-14});
}

TEST_P(EveryDevice, ComputesOnComplexNumbers) {
  const Array z = C64({{3, -4}});
  ExpectAll({
      {"complex", {F32({3}), F32({-4})}, z},
      {"real", {z}, F32({3})},
      {"imag", {z}, F32({-4})},
      {"imag", {F16({2})}, F16({0})},
      {"chlo.conj", {z}, C64({{3, 4}})},
      {"negate", {z}, C64({{-3, 4}})},
      {"add", {z, C64({{1, 2}})}, C64({{4, -2}})},
      {"subtract", {z, C64({{1, 2}})}, C64({{2, -6}})},
      {"multiply", {z, C64({{1, 2}})}, C64({{11, 2}})},
      {"chlo.square", {C64({{3, -4}, {FLT_MAX, FLT_MAX}})}, C64({{-7, -24}, {0, kInf}})},
      {"sign", {C64({{3, -4}, {0, 0}, {kNan, 0}})}, C64({{0.6, -0.8}, {0, 0}, {kNan, kNan}})},
      {"abs",
       {C64({{0x3p125, 0x4p125}, {0x3p-149, 0x4p-149}, {kNan, -kInf}})},
       F32({0x5p125, 0x5p-149, kInf})},
      {"divide",
       {C128({{DBL_MAX, DBL_MAX}, {0x2p-1074, 0x4p-1074}}),
        C128({{DBL_MAX, DBL_MAX}, {0x1p-1074, 0x1p-1074}})},
       C128({{1, 0}, {3, 1}})},
  });
}

TEST_P(EveryDevice, HasComplexSpecialValues) {
  ExpectAll({
      {"divide",
       {C64({{1, -1}, {kInf, kInf}, {1, 1}}), C64({{0, 0}, {1, 0}, {kInf, kNan}})},
       C64({{kInf, -kInf}, {kInf, kInf}, {0, 0}})},
      {"sqrt",
       {C64({{-4, -0.0}, {-0.0, 0}, {kNan, kInf}, {-kInf, 1}})},
       C64({{0, -2}, {0, 0}, {kInf, kInf}, {0, kInf}})},
      {"exponential",
       {C64({{kInf, 0}, {-kInf, 1}, {kNan, -0.0}, {kInf, kNan}})},
       C64({{kInf, 0}, {0, 0}, {kNan, -0.0}, {kInf, kNan}})},
      {"log",
       {C64({{-0.0, 0}, {-1, -0.0}, {kNan, kInf}})},
       C64({{-kInf, pi}, {0, -pi}, {kInf, kNan}})},
      {"tanh", {C64({{kInf, 1}, {kNan, 0}})}, C64({{1, 0}, {kNan, 0}})},
      {"chlo.acos", {C64({{-kInf, 1}, {0, kNan}})}, C64({{pi, -kInf}, {pi / 2, kNan}})},
      {"chlo.atanh", {C64({{1, 0}, {kInf, -1}})}, C64({{kInf, 0}, {0, -pi / 2}})},
      {"power", {C64({{0, 0}, {0, 0}}), C64({{0, 0}, {2, 1}})}, C64({{1, 0}, {0, 0}})},
  });
}

TEST_P(EveryDevice, ComputesComplexFunctions) {
  const Array z = C128({{0.5, -1.25}});
  const Array w = C128({{2, 0.5}});
  const Array tiny = C128({{1e-20, 1e-30}});
  ExpectAll(
      {
          {"cbrt", {z}, C128({{1.018418680678539, -0.4267002825324969}})},
          {"rsqrt", {z}, C128({{0.7136677874451546, 0.483176615608977}})},
          {"logistic", {z}, C128({{0.6805661698086823, -0.3288352746951482}})},
          {"exponential_minus_one", {z}, C128({{-0.4801213139915063, -1.5646111274988195}})},
          {"exponential_minus_one", {tiny}, tiny},
          {"exp2", {z}, C128({{0.9157712445719304, -1.0776655453410293}})},
          {"log2", {z}, C128({{0.42899049756378604, -1.7172254076269622}})},
          {"log_plus_one", {z}, C128({{0.669142570966765, -0.6947382761967031}})},
          {"log_plus_one", {tiny}, tiny},
          {"tan", {z}, C128({{0.12610856648423438, -0.9067248043194309}})},
          {"chlo.sinh", {z}, C128({{0.16431300276137265, -1.0700996973668528}})},
          {"chlo.cosh", {z}, C128({{0.355565683247121, -0.49451143013196674}})},
          {"chlo.atan", {z}, C128({{1.1265564408348223, -0.708303336014054}})},
          {"power", {z, w}, C128({{-2.0179392288000293, -2.594152682289471}})},
          {"atan2", {z, w}, C128({{0.14924946579308965, -0.7557828119355263}})},
      },
      {.relative = 2e-15});
}

TEST_P(EveryDevice, CallsTheDecompositionOfACompositeWithAnotherSignature) {
  for (const std::string name : {"chlo.zeta", "chlo.next_after", "chlo.is_inf"}) {
    const std::string program = R"(
      func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
        %y = stablehlo.composite ")" +
                                name + R"(" %x {decomposition = @negate}
            : (tensor<1xf32>) -> tensor<1xf32>
        return %y : tensor<1xf32>
      }
      func.func private @negate(%x: tensor<1xf32>) -> tensor<1xf32> {
        %y = stablehlo.negate %x : tensor<1xf32>
        return %y : tensor<1xf32>
      })";
    EXPECT_THAT(Execute(program, F32({2})), Yields(F32({-2}))) << name;
  }
}

}  // namespace
}  // namespace tenon::test
