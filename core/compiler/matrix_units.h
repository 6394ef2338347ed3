// Matrix units: instructions that multiply several narrow terms and add them to a wide sum at once.
//
// They all take their factors in words. A word holds neighbouring terms of the summed axis, so a
// product of words has the form of any other, and only its innermost routine knows the unit.
#pragma once

#include <cstdint>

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
  };

  enum class Form : uint8_t {
    kLanes,    // Each lane of a vector multiplies two words.
    kSquares,  // Two words of rows and two of columns give four sums.
    kTiles,    // AMX: 16 x 16 words of each factor give 16 x 16 sums.
  };

  Id id;
  absl::string_view name;  // As the option matrix_units spells it.
  Form form;
  ElementType factors;             // Integers are summed in i32, and floats in f32.
  int terms;                       // In a word.
  absl::string_view needs;         // LLVM's features, with spaces between them.
  bool has_unsigned_rows = false;  // It takes the first factor for unsigned.
  bool flushes_subnormals = false;
  // Ordinary instructions do its work, on the same words and in the same blocks.
  bool is_portable = false;
};

// Of those that fit a product, the first is the fastest.
absl::Span<const MatrixUnit> AllMatrixUnits();

}  // namespace tenon
