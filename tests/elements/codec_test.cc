// Conversions, and through them the encodings of every narrow type.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "loader/tools/elements.h"
#include "tests/elements/apply.h"
#include "tests/support/subnormals.h"

namespace tenon::test {
namespace {

using Floats = ArrayMaker<double>;

constexpr Floats kNarrowFloats[] = {F4E2M1FN, F6E2M3FN,   F6E3M2FN,      F8E3M4,   F8E4M3,
                                    F8E4M3FN, F8E4M3FNUZ, F8E4M3B11FNUZ, F8E5M2,   F8E5M2FNUZ,
                                    BF16,     F16,        F8E5M3FNU,     F8E8M0FNU};

Array EveryEncoding(PJRT_Buffer_Type type) {
  std::vector<uint64_t> codes(size_t{1} << tools::InfoOf(type).bits);
  std::iota(codes.begin(), codes.end(), 0);
  return FromBits(type, codes);
}

// In ascending order.
std::vector<double> FiniteValues(PJRT_Buffer_Type type) {
  std::vector<double> values = ToDoubles(EveryEncoding(type));
  std::erase_if(values, [](double x) { return !std::isfinite(x); });
  std::ranges::sort(values);
  return values;
}

// Each finite value of the type, each midpoint, and the two neighbours in T of each midpoint.
template <typename T>
std::vector<double> RoundingBoundaries(PJRT_Buffer_Type type) {
  const std::vector<double> values = FiniteValues(type);
  std::vector<double> boundaries = values;
  for (size_t i = 1; i < values.size(); ++i) {
    const T middle = (values[i - 1] + values[i]) / 2;
    boundaries.insert(boundaries.end(), {std::nextafter(middle, static_cast<T>(-kInf)), middle,
                                         std::nextafter(middle, static_cast<T>(kInf))});
  }
  return boundaries;
}

void ExpectConverts(const Array& from, const Array& to) {
  EXPECT_THAT(ExcuseSubnormals(RunOp("convert", {from}, to.type), to, {from}), Yields(to))
      << "from " << testing::PrintToString(from);
}

TEST_P(EveryDevice, DecodesEveryNarrowFloat) {
  for (const Floats& narrow : kNarrowFloats) {
    const Array encodings = EveryEncoding(narrow.type);
    ExpectConverts(encodings, F32(ToDoubles(encodings)));
  }
}

TEST_P(EveryDevice, RoundsToEveryNarrowFloatOnce) {
  for (const Floats& narrow : kNarrowFloats) {
    const std::vector<double> singles = RoundingBoundaries<float>(narrow.type);
    ExpectConverts(F32(singles), narrow(singles));
    const std::vector<double> doubles = RoundingBoundaries<double>(narrow.type);
    ExpectConverts(F64(doubles), narrow(doubles));
  }
}

TEST_P(EveryDevice, EncodesWhatANarrowFloatCannotHold) {
  for (const Floats& wide : {F32, F64}) {
    ExpectConverts(wide({65519, 65520, -1e30, kInf, kNan}), F16({65504, kInf, -kInf, kInf, kNan}));
    ExpectConverts(wide({0x1.ffp127, -kInf, kNan}), BF16({kInf, -kInf, kNan}));
    ExpectConverts(wide({464, 465, -kInf, kNan}), F8E4M3FN({448, kNan, kNan, kNan}));
    ExpectConverts(wide({247, 248, kInf, kNan, -1e-9}), F8E4M3FNUZ({240, kNan, kNan, kNan, 0}));
    ExpectConverts(wide({7, -kInf, kNan}), F4E2M1FN({6, -6, 0}));
    ExpectConverts(wide({-0.0, -1e-9, 118784, 119000, kInf}),
                   F8E5M3FNU({0, kNan, 114688, kNan, kNan}));
    ExpectConverts(wide({0, -1, kInf, kNan, 0x1.8p127, 0x1p-140}),
                   F8E8M0FNU({kNan, kNan, kNan, kNan, kNan, 0x1p-127}));
  }
  // NaNs whose payload is all in the bits that are dropped, or would carry out of them.
  const Array nans = FromBits(F32.type, {0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF});
  for (const Floats& narrow : {BF16, F16, F8E5M2}) ExpectConverts(nans, narrow({kNan, kNan, kNan}));
}

TEST_P(EveryDevice, RoundsIntegersToFloatsOnce) {
  // Each first value is just past a tie, by less than the next wider float can tell.
  ExpectConverts(I32({0x40400001, 0x40400000, -0x40400001}), BF16({0x1.02p30, 0x1p30, -0x1.02p30}));
  ExpectConverts(I64({0x4040000000000001, 0x4040000000000000, -0x4040000000000001, INT64_MIN, -3}),
                 BF16({0x1.02p62, 0x1p62, -0x1.02p62, -0x1p63, -3}));
  ExpectConverts(U64({0x8080000000000001, UINT64_MAX}), BF16({0x1.02p63, 0x1p64}));
  ExpectConverts(U64({0x8000008000000001, UINT64_MAX}), F32({0x1.000002p63, 0x1p64}));
  ExpectConverts(I64({2049, 2051, 65520, INT64_MIN}), F16({2048, 2052, kInf, -kInf}));
  ExpectConverts(U32({UINT32_MAX}), F64({UINT32_MAX}));
}

TEST_P(EveryDevice, SaturatesFloatsToIntegers) {
  for (const Floats& floats : {BF16, F32, F64}) {
    const Array x = floats({-1.5, -0.5, 1.75, 1e30, -1e30, kInf, kNan});
    ExpectConverts(x, I4({-1, 0, 1, 7, -8, 7, 0}));
    ExpectConverts(x, U8({0, 0, 1, 255, 0, 255, 0}));
    ExpectConverts(x, I32({-1, 0, 1, INT32_MAX, INT32_MIN, INT32_MAX, 0}));
    ExpectConverts(x, I64({-1, 0, 1, INT64_MAX, INT64_MIN, INT64_MAX, 0}));
    ExpectConverts(x, U64({0, 0, 1, UINT64_MAX, 0, UINT64_MAX, 0}));
  }
  ExpectConverts(F32({0x1p31, 0x1.fffffep30, -0x1p31}), I32({INT32_MAX, 0x7FFFFF80, INT32_MIN}));
  ExpectConverts(F32({0x1p31, 0x1p32}), U32({0x80000000, UINT32_MAX}));
}

TEST_P(EveryDevice, WrapsAndExtendsIntegers) {
  ExpectConverts(EveryEncoding(I2.type), I32({0, 1, -2, -1}));
  ExpectConverts(EveryEncoding(U2.type), I32({0, 1, 2, 3}));
  ExpectConverts(I4({-8, -1, 7}), U16({0xFFF8, 0xFFFF, 7}));
  ExpectConverts(U4({15, 8}), I4({-1, -8}));
  ExpectConverts(I32({-1, 24, 7}), U4({15, 8, 7}));
  ExpectConverts(U32({UINT32_MAX}), I64({UINT32_MAX}));
}

TEST_P(EveryDevice, ConvertsBooleansAndComplexNumbers) {
  ExpectConverts(F16({0, -0.0, 0x1p-24, kNan}), Bools({0, 0, 1, 1}));
  ExpectConverts(I32({0, 256}), Bools({0, 1}));
  ExpectConverts(Bools({0, 1}), I8({0, 1}));
  ExpectConverts(Bools({0, 1}), BF16({0, 1}));
  ExpectConverts(I8({-3}), C64({{-3, 0}}));
  ExpectConverts(C128({{0.1, -2}}), C64({{0.1, -2}}));
  ExpectConverts(C64({{2.5, 7}}), I32({2}));
}

TEST_P(EveryDevice, ChangesTheSignOfAWidenedHalf) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<2xf16>, %y: tensor<2xf16>) -> tensor<2xf32> {
      %wide_x = stablehlo.convert %x : (tensor<2xf16>) -> tensor<2xf32>
      %wide_y = stablehlo.convert %y : (tensor<2xf16>) -> tensor<2xf32>
      %size = stablehlo.abs %wide_x : tensor<2xf32>
      %opposite = stablehlo.negate %wide_y : tensor<2xf32>
      %product = stablehlo.multiply %size, %opposite : tensor<2xf32>
      return %product : tensor<2xf32>
    })";
  EXPECT_THAT(Execute(kProgram, F16({-1.5, 2}), F16({3, -0.25})), Yields(F32({-4.5, 0.5})));
}

TEST_P(EveryDevice, KeepsTheRoundingOfARoundTrip) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %narrow = stablehlo.convert %x : (tensor<2xf32>) -> tensor<2xbf16>
      %wide = stablehlo.convert %narrow : (tensor<2xbf16>) -> tensor<2xf32>
      return %wide : tensor<2xf32>
    })";
  EXPECT_THAT(Execute(kProgram, F32({257, 259})), Yields(F32({256, 260})));
}

TEST_P(EveryDevice, OrdersAndStepsThroughEveryNarrowFloat) {
  constexpr std::string_view kTotallyBelow =
      "comparison_direction = #stablehlo<comparison_direction LT>, "
      "compare_type = #stablehlo<comparison_type TOTALORDER>";
  for (const Floats& narrow : kNarrowFloats) {
    std::vector<double> values = FiniteValues(narrow.type);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    std::ranges::replace(values, 0.0, -0.0);  // The zero that a step up reaches.
    const Array lower = narrow(std::vector(values.begin(), values.end() - 1));
    const Array upper = narrow(std::vector(values.begin() + 1, values.end()));
    const Array top = narrow(std::vector(values.size() - 1, values.back()));
    EXPECT_THAT(RunOp("compare", {lower, upper}, Bools.type, kTotallyBelow),
                Yields(Bools(std::vector(values.size() - 1, 1))));
    const Outcome next = RunOp("chlo.next_after", {lower, top}, narrow.type);
    EXPECT_THAT(ExcuseSubnormals(next, upper, {lower}), Yields(upper));
  }
}

}  // namespace
}  // namespace tenon::test
