// Matrix units: instructions that multiply several narrow terms and add them to a wide sum at once.
//
// They all take their factors in words. A word holds neighbouring terms of the summed axis, so a
// product of words has the form of any other, and only its innermost routine knows the unit.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/element_type.h"

namespace tenon {

struct MatrixUnit {
  enum class Id : uint8_t {
    kAmxInt8,
    kAmxBFloat16,
    kAvx512Vnni,
    kAvxVnni,
    kAvx512BFloat16,
    kNeonI8mm,
    kNeonSdot,
    kNeonBfmmla,
    kPairs,
    kMmaBFloat16,
    kMmaHalf,
    kMmaInt8,
    kMmaTf32,
    kMfmaBFloat16,
    kMfmaHalf,
    kMfmaInt8,
    kMfmaInt8Wide,
    kMfmaTf32,
    kWmmaBFloat16,
    kWmmaHalf,
    kWmmaInt8,
    kCooperativeHalf,
    kCooperativeInt8,
  };

  enum class Form : uint8_t {
    kLanes,    // Each lane of a vector multiplies two words.
    kSquares,  // Two words of rows and two of columns give four sums.
    kTiles,    // AMX: 16 x 16 words of each factor give 16 x 16 sums.
    // On a GPU, the threads of a warp each hold a fragment. kernel/gpu/fragments.cc has the
    // layouts.
    kMma,
    kMfma,
    kWmma11,
    kWmma12,
    kCooperative,  // Vulkan: a warp reads its factors from shared memory, into layouts of its own.
  };

  Id id;
  absl::string_view name;  // As the option matrix_units spells it.
  Form form;
  ElementType factors;             // f32 stands for TF32. The sums are i32 or f32.
  int terms;                       // In a word.
  absl::string_view needs;         // LLVM's features; for a GPU, the architectures that have it.
  bool has_unsigned_rows = false;  // It takes the first factor for unsigned.
  bool flushes_subnormals = false;
  // Ordinary instructions do its work, on the same words and in the same blocks.
  bool is_portable = false;
  int step_words = 1;  // On a GPU: how many words of each of its rows a thread gives to a step.
  // A cooperative unit has the shape that its driver offers: the sums, and `step_words` of depth.
  int rows = 0;
  int columns = 0;
};

// Of those that fit a product, the first is the fastest.
absl::Span<const MatrixUnit> CpuMatrixUnits();

// Checks a value of the option matrix_units, which all plugins read.
absl::Status CheckUnitChoice(absl::string_view choice);

// `architecture` is one that LLVM compiles for.
std::vector<MatrixUnit> GpuUnitsOf(absl::string_view architecture);

// Those of a GPU's `units` that the option matrix_units leaves.
absl::StatusOr<std::vector<MatrixUnit>> ChooseGpuUnits(std::vector<MatrixUnit> units,
                                                       absl::string_view choice);

}  // namespace tenon
