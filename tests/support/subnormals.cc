#include "tests/support/subnormals.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "loader/host.h"
#include "tests/support/every_device.h"

namespace tenon::test {

bool FlushesSubnormals() { return EveryDevice::device().attributes().contains("subnormals"); }

bool IsSubnormal(PJRT_Buffer_Type type, long double x) {
  const bool is_double = type == PJRT_Buffer_Type_F64 || type == PJRT_Buffer_Type_C128;
  return x != 0 && std::abs(x) < (is_double ? DBL_MIN : FLT_MIN);
}

Outcome ExcuseSubnormals(Outcome outcome, const Array& expected,
                         const std::vector<Array>& operands) {
  if (!FlushesSubnormals() || outcome.arrays.size() != 1) return outcome;
  Array& result = outcome.arrays[0];
  if (result.type != expected.type || result.dims != expected.dims) return outcome;
  const size_t element_bytes = host::ByteSize(expected.type, {});
  const size_t count = expected.bytes.size() / element_bytes;
  const auto excuse = [&](const Array& array) {
    if (array.dims != expected.dims) return;
    const std::vector<double> parts = ToDoubles(array);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!IsSubnormal(array.type, parts[i])) continue;
      const size_t offset = i / (parts.size() / count) * element_bytes;
      std::copy_n(&expected.bytes[offset], element_bytes, &result.bytes[offset]);
    }
  };
  excuse(expected);
  for (const Array& operand : operands) excuse(operand);
  return outcome;
}

}  // namespace tenon::test
