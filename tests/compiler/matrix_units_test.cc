// That each matrix unit's instruction is in the code, whether or not this processor could run it.
#include <gtest/gtest.h>

#include <cstring>

#include "absl/strings/str_replace.h"
#include "core/compiler/compile.h"
#include "plugins/cpu/host_target.h"

namespace tenon {
namespace {

// The bits of `mask` that the instruction fixes, in the order of memory from the low end.
struct Encoding {
  absl::string_view unit;
  const char* cpu;
  int vector_bytes;
  uint64_t mask;
  uint64_t bits;
};

constexpr Encoding kEncodings[] = {
#if defined(__x86_64__)
    {"amx_int8", "sapphirerapids", 64, 0xFF'87'1F'FF, 0x5E'03'02'C4},        // tdpbssd
    {"amx_bf16", "sapphirerapids", 64, 0xFF'87'1F'FF, 0x5C'02'02'C4},        // tdpbf16ps
    {"avx512_vnni", "cascadelake", 64, 0xFF'60'83'07'FF, 0x50'40'01'02'62},  // vpdpbusd
    {"avx_vnni", "alderlake", 32, 0xFF'87'1F'FF, 0x50'05'02'C4},             // vpdpbusd
    {"avx512_bf16", "znver4", 64, 0xFF'60'83'07'FF, 0x52'40'02'02'62},       // vdpbf16ps
    {"pairs", "znver3", 32, 0xFF'07'1F'FF, 0xF5'05'01'C4},                   // vpmaddwd
#else
    {"neon_i8mm", "neoverse-v1", 16, 0xFFE0FC00, 0x4E80A400},    // smmla
    {"neon_sdot", "neoverse-n1", 16, 0xFFE0FC00, 0x4E809400},    // sdot
    {"neon_bfmmla", "neoverse-v1", 16, 0xFFE0FC00, 0x6E40EC00},  // bfmmla
#endif
};

int CountInCode(const std::string& program, Target target, const Encoding& encoding) {
  target.cpu = encoding.cpu;
  target.vector_bytes = encoding.vector_bytes;
  const absl::StatusOr<Plan> plan = Compile(program, target, {.verify = true});
  if (!plan.ok()) throw std::runtime_error(plan.status().ToString());
  int count = 0;
  for (const std::string& object : plan->objects) {
    for (size_t at = 0; at + sizeof(uint64_t) <= object.size(); ++at) {
      uint64_t bytes = 0;
      std::memcpy(&bytes, object.data() + at, sizeof bytes);
      count += (bytes & encoding.mask) == encoding.bits;
    }
  }
  return count;
}

int CountInstructions(const Encoding& encoding, bool is_portable) {
  const absl::Span<const MatrixUnit> units = CpuMatrixUnits();
  MatrixUnit unit = *std::ranges::find(units, encoding.unit, &MatrixUnit::name);
  unit.is_portable = is_portable;
  Target target = *DetectHostTarget("baseline");
  target.matrix_units = {unit};
  const bool is_float = IsFloat(unit.factors);
  const std::string program = absl::StrReplaceAll(
      R"(
    func.func @main(%a: tensor<64x64x$F>, %b: tensor<64x64x$F>) -> tensor<64x64x$S> {
      %c = stablehlo.dot %a, %b : (tensor<64x64x$F>, tensor<64x64x$F>) -> tensor<64x64x$S>
      return %c : tensor<64x64x$S>
    })",
      {{"$F", is_float ? "bf16" : "i8"}, {"$S", is_float ? "f32" : "i32"}});
  return CountInCode(program, target, encoding);
}

TEST(MatrixUnits, EmitTheirInstructions) {
  for (const Encoding& encoding : kEncodings) {
    EXPECT_GE(CountInstructions(encoding, /*is_portable=*/false), 4) << encoding.unit;
  }
}

TEST(MatrixUnits, HavePortableFormsWithoutThem) {
  for (const Encoding& encoding : kEncodings) {
    if (encoding.unit == "pairs") continue;  // LLVM finds it by itself.
    EXPECT_EQ(CountInstructions(encoding, /*is_portable=*/true), 0) << encoding.unit;
  }
}

#if defined(__x86_64__)
TEST(NibbleTable, WidensFourBitsInOneInstruction) {
  constexpr Encoding kPermute{"", "skylake-avx512", 64, 0xDF'60'83'07'FF,
                              0x16'40'01'02'62};  // vpermps or vpermd
  const std::string program = R"(
    func.func @main(%x: tensor<512x512xf4E2M1FN>) -> tensor<512x512xf32> {
      %y = stablehlo.convert %x : (tensor<512x512xf4E2M1FN>) -> tensor<512x512xf32>
      return %y : tensor<512x512xf32>
    })";
  EXPECT_GE(CountInCode(program, *DetectHostTarget("baseline"), kPermute), 1);
}
#endif

}  // namespace
}  // namespace tenon
