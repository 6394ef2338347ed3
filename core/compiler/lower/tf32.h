// When an f32 product may round its factors to TF32, which keeps 10 bits of fraction.
#pragma once

#include <cstdint>

namespace tenon {

enum class Tf32 : uint8_t {
  kNever,          // The target has no unit that would gain from it.
  kWhenAsked,      // By the product's dot algorithm.
  kUnlessHighest,  // Also with no algorithm, and a precision below HIGHEST.
};

}  // namespace tenon
