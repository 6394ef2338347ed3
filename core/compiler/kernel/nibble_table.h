// A function of four bits, such as the value of a quantized weight, as a table in one vector.
#pragma once

#include <optional>

#include "core/compiler/graph/scalar.h"

namespace tenon {

inline constexpr int kNibbleValues = 16;

struct NibbleTable {
  Scalar table;  // Lane k holds the function's value at k.
  Scalar index;  // An i32, of which only the low four bits count.
};

// Set if the lanes of the f32 `x` differ only by four bits of one integer.
std::optional<NibbleTable> AsNibbleTable(Scalar x);

}  // namespace tenon
