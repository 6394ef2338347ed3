// Products of i8 and of bf16 on every matrix unit: the real one, or else its portable form.
#include <cmath>
#include <random>
#include <string>

#include "loader/host.h"
#include "tests/support/every_device.h"

namespace tenon::test {
namespace {

// None is a whole number of tiles, and the depth takes several blocks.
constexpr int kRows = 35;
constexpr int kDepth = 1403;
constexpr int kColumns = 41;

constexpr std::string_view kProducts = R"(
    func.func @main(%a: tensor<35x1403xi8>, %b: tensor<1403x41xi8>,
                    %x: tensor<35x1403xbf16>, %y: tensor<1403x41xbf16>)
        -> (tensor<35x41xi32>, tensor<35x41xf32>) {
      %c = stablehlo.dot %a, %b : (tensor<35x1403xi8>, tensor<1403x41xi8>) -> tensor<35x41xi32>
      %z = stablehlo.dot %x, %y : (tensor<35x1403xbf16>, tensor<1403x41xbf16>) -> tensor<35x41xf32>
      return %c, %z : tensor<35x41xi32>, tensor<35x41xf32>
    })";

std::vector<int64_t> RandomIntegers(int count, int limit, std::mt19937& random) {
  std::vector<int64_t> values(count);
  for (int64_t& x : values) x = static_cast<int>(random() % 256) * limit / 128 - limit;
  return values;
}

std::vector<int64_t> Multiply(const std::vector<int64_t>& a, const std::vector<int64_t>& b) {
  std::vector<int64_t> c;
  for (int i = 0; i < kRows * kColumns; ++i) {
    int64_t& sum = c.emplace_back();
    for (int k = 0; k < kDepth; ++k) {
      sum += a[i / kColumns * kDepth + k] * b[k * kColumns + i % kColumns];
    }
  }
  return c;
}

std::vector<double> Scaled(const std::vector<int64_t>& values, int exponent) {
  std::vector<double> scaled(values.begin(), values.end());
  for (double& x : scaled) x = std::ldexp(x, exponent);
  return scaled;
}

// The floats are fractions whose sums an f32 holds exactly, and a bf16 does not.
TEST_P(EveryDevice, EveryMatrixUnitMultipliesExactly) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<int64_t> a = RandomIntegers(kRows * kDepth, 128, random);
  const std::vector<int64_t> b = RandomIntegers(kDepth * kColumns, 128, random);
  const std::vector<int64_t> y = RandomIntegers(kDepth * kColumns, 64, random);
  std::vector<std::string> units = {"native", "off"};
  std::vector<int> exponents = {-7};
  if (client().platform_name() == "tenon_cpu") {
    units.insert(units.end(), {"amx_int8", "amx_bf16", "avx512_vnni", "avx_vnni", "avx512_bf16",
                               "neon_i8mm", "neon_sdot", "neon_bfmmla", "pairs"});
    exponents.push_back(-131);  // Some factors are then subnormal, which a GPU's unit may flush.
  }
  for (const std::string& unit : units) {
    for (const int exponent : exponents) {
      EXPECT_THAT(ExecuteWith({{"matrix_units", unit}}, kProducts,
                              {I8(a, {kRows, kDepth}), I8(b, {kDepth, kColumns}),
                               BF16(Scaled(a, exponent), {kRows, kDepth}),
                               BF16(Scaled(y, -6), {kDepth, kColumns})}),
                  Yields(I32(Multiply(a, b), {kRows, kColumns}),
                         F32(Scaled(Multiply(a, y), exponent - 6), {kRows, kColumns})))
          << unit << ", 2^" << exponent;
    }
  }
}

}  // namespace
}  // namespace tenon::test
