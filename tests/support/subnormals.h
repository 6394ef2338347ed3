// What tests may not ask of a device whose driver flushes subnormals.
#pragma once

#include <vector>

#include "tests/support/matchers.h"

namespace tenon::test {

// Whether the device under test says that it does.
bool FlushesSubnormals();

// Whether arithmetic on elements of `type`, which is in f32 or f64, takes `x` for a subnormal.
bool IsSubnormal(PJRT_Buffer_Type type, long double x);

// `outcome` itself, unless the device flushes. Then its one result gets the expected element at
// each place where that, or the element of one of `operands`, is subnormal.
Outcome ExcuseSubnormals(Outcome outcome, const Array& expected,
                         const std::vector<Array>& operands = {});

}  // namespace tenon::test
