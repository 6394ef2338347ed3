// An f32 quotient and square root from multiplications and additions, for hardware whose own may be
// a few ULP off. Exact results are exact, and others are within 0.501 ULP unless subnormal.
#pragma once

#include "core/compiler/graph/scalar.h"

namespace tenon {

Scalar RefinedQuotient(Scalar x, Scalar y);
Scalar RefinedSquareRoot(Scalar x);

}  // namespace tenon
