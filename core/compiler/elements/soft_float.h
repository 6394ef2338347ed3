// IEEE 754 arithmetic in integers, rounded to nearest even, with subnormals.
#pragma once

#include "core/compiler/graph/scalar.h"

namespace tenon {

// The same as `x`, which is an operation with a float operand or result, but for the payload of a
// NaN. Floats are only moved and reinterpreted in it. The long operations are routines.
Scalar InIntegers(Scalar x);

}  // namespace tenon
