#include "core/compiler/matrix_units.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace tenon {
namespace {

using enum ElementType;
using enum MatrixUnit::Form;
using enum MatrixUnit::Id;

constexpr bool kUnsignedRows = true;
constexpr bool kFlushes = true;

// A unit gets whole vectors, so one of 256 bits needs AVX-512 to be absent.
// Intel's vdpbf16ps is slower than its fused multiply-add, and only AMD's processors have SSE4a.
constexpr MatrixUnit kCpuUnits[] = {
    {kAmxInt8, "amx_int8", kTiles, kI8, 4, "+amx-tile +amx-int8"},
    {kAmxBFloat16, "amx_bf16", kTiles, kBF16, 2, "+amx-tile +amx-bf16", false, kFlushes},
    {kAvx512Vnni, "avx512_vnni", kLanes, kI8, 4, "+avx512bw +avx512vnni", kUnsignedRows},
    {kAvxVnni, "avx_vnni", kLanes, kI8, 4, "+avx2 +avxvnni -avx512f", kUnsignedRows},
    {kAvx512BFloat16, "avx512_bf16", kLanes, kBF16, 2, "+avx512bf16 +sse4a", false, kFlushes},
    {kNeonI8mm, "neon_i8mm", kSquares, kI8, 8, "+i8mm"},
    {kNeonSdot, "neon_sdot", kLanes, kI8, 4, "+dotprod"},
    {kNeonBfmmla, "neon_bfmmla", kSquares, kBF16, 4, "+bf16", false, kFlushes},
    {kPairs, "pairs", kLanes, kI16, 2, ""},
};

constexpr MatrixUnit OnGpu(MatrixUnit unit, int step_words) {
  unit.step_words = step_words;
  return unit;
}

// gfx90a's instructions flush subnormal factors, and in f16 those are numbers of everyday size.
constexpr MatrixUnit kGpuUnits[] = {
    OnGpu({kMmaBFloat16, "mma_bf16", kMma, kBF16, 2, "sm_80 sm_90"}, 2),
    OnGpu({kMmaHalf, "mma_f16", kMma, kF16, 2, "sm_80 sm_90"}, 2),
    OnGpu({kMmaInt8, "mma_int8", kMma, kI8, 4, "sm_80 sm_90"}, 2),
    OnGpu({kMmaTf32, "mma_tf32", kMma, kF32, 1, "sm_80 sm_90"}, 2),
    OnGpu({kMfmaBFloat16, "mfma_bf16", kMfma, kBF16, 2, "gfx90a gfx942 gfx950"}, 2),
    OnGpu({kMfmaHalf, "mfma_f16", kMfma, kF16, 2, "gfx942 gfx950"}, 2),
    OnGpu({kMfmaInt8, "mfma_int8", kMfma, kI8, 4, "gfx90a"}, 1),
    OnGpu({kMfmaInt8Wide, "mfma_int8", kMfma, kI8, 4, "gfx942 gfx950"}, 2),
    OnGpu({kMfmaTf32, "mfma_tf32", kMfma, kF32, 1, "gfx942"}, 2),
    OnGpu({kWmmaBFloat16, "wmma_bf16", kWmma11, kBF16, 2, "gfx11"}, 8),
    OnGpu({kWmmaHalf, "wmma_f16", kWmma11, kF16, 2, "gfx11"}, 8),
    OnGpu({kWmmaInt8, "wmma_int8", kWmma11, kI8, 4, "gfx11"}, 4),
    OnGpu({kWmmaBFloat16, "wmma_bf16", kWmma12, kBF16, 2, "gfx120"}, 4),
    OnGpu({kWmmaHalf, "wmma_f16", kWmma12, kF16, 2, "gfx120"}, 4),
    OnGpu({kWmmaInt8, "wmma_int8", kWmma12, kI8, 4, "gfx120"}, 2),
    {kCooperativeHalf, "cooperative_f16", kCooperative, kF16, 2, "vulkan"},
    {kCooperativeInt8, "cooperative_int8", kCooperative, kI8, 4, "vulkan"},
};

}  // namespace

absl::Span<const MatrixUnit> CpuMatrixUnits() { return kCpuUnits; }

absl::Status CheckUnitChoice(absl::string_view choice) {
  std::vector<absl::string_view> names = {"native", "off"};
  for (const absl::Span<const MatrixUnit> units : {CpuMatrixUnits(), absl::MakeSpan(kGpuUnits)}) {
    for (const MatrixUnit& unit : units) {
      if (std::ranges::count(names, unit.name) == 0) names.push_back(unit.name);
    }
  }
  if (std::ranges::count(names, choice) > 0) return absl::OkStatus();
  return Invalid("the option matrix_units (TENON_MATRIX_UNITS) is \"%s\": expected one of %s",
                 absl::Utf8SafeCEscape(choice), absl::StrJoin(names, ", "));
}

std::vector<MatrixUnit> GpuUnitsOf(absl::string_view architecture) {
  std::vector<MatrixUnit> units;
  for (const MatrixUnit& unit : kGpuUnits) {
    for (const absl::string_view family : absl::StrSplit(unit.needs, ' ')) {
      if (absl::StartsWith(architecture, family)) units.push_back(unit);
    }
  }
  return units;
}

absl::StatusOr<std::vector<MatrixUnit>> ChooseGpuUnits(std::vector<MatrixUnit> units,
                                                       absl::string_view choice) {
  TENON_RETURN_IF_ERROR(CheckUnitChoice(choice));
  std::erase_if(units,
                [&](const MatrixUnit& unit) { return choice != "native" && choice != unit.name; });
  return units;
}

}  // namespace tenon
