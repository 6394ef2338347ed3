// Functions of scalars that some processors have an instruction for. Each is an ordinary routine
// that is always called, so it simplifies and runs anywhere; a kernel uses the instruction if it
// can.
#pragma once

#include "core/compiler/graph/scalar.h"

namespace tenon {

enum class Native : uint8_t {
  kFromHalf,  // (i16) -> f32
  kToHalf,    // (f32) -> i16
  // (f32) -> i16. No graph calls it: kernels find its few integer operations instead.
  kToBFloat16,
};

// `body` computes the same in plain scalars.
Scalar CallNative(Native native, ScalarType type, absl::Span<const Scalar> arguments,
                  Scalar (*body)(absl::Span<const Scalar> parameters));

// What `x` is a call of, if anything.
std::optional<Native> AsNative(Scalar x);

}  // namespace tenon
