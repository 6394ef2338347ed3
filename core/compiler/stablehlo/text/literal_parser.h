// Numbers and constant tensors in text.
#pragma once

#include <cstdint>
#include <string>

#include "core/compiler/stablehlo/attributes.h"
#include "core/compiler/stablehlo/text/scanner.h"

namespace tenon::hlo::text {

// The bytes of a string such as 0x00FF.
absl::StatusOr<std::string> DecodeHex(absl::string_view digits);

// A boolean, an integer or a float, in the encoding of `type`.
uint64_t ReadScalar(Scanner& in, ElementType type);

double ReadDouble(Scanner& in);

// The brackets of `dense<...>`: nested lists, one element, a hexadecimal string or nothing.
Attribute ReadDenseElements(Scanner& in, const Shape& shape);

// What follows the type in `array<i64: 1, 2>`, as a tensor.
Attribute ReadArrayElements(Scanner& in, ElementType type);

}  // namespace tenon::hlo::text
