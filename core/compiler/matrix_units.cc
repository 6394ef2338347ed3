#include "core/compiler/matrix_units.h"

namespace tenon {
namespace {

using enum ElementType;
using enum MatrixUnit::Form;
using enum MatrixUnit::Id;

constexpr bool kUnsignedRows = true;
constexpr bool kFlushes = true;

// Intel's vdpbf16ps is slower than its fused multiply-add, and only AMD's processors have SSE4a.
constexpr MatrixUnit kUnits[] = {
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

}  // namespace

absl::Span<const MatrixUnit> AllMatrixUnits() { return kUnits; }

}  // namespace tenon
