#include "core/base/dense.h"

#include <algorithm>

namespace tenon {
namespace {

// A smaller array stays in a cache either way.
constexpr int64_t kMinElements = 1 << 16;
// Shorter rows would not fill a vector.
constexpr int64_t kMinRowLength = 16;

}  // namespace

std::optional<DenseForm> DenseFormOf(const Shape& shape) {
  const int bits = Info(shape.type).bits;
  if ((bits != 2 && bits != 4) || Product(shape.dims) < kMinElements) return std::nullopt;
  Dims dims = shape.dims;
  dims.erase(std::remove(dims.begin(), dims.end(), 1), dims.end());
  if (dims.size() < 2 || dims.back() < kMinRowLength) return std::nullopt;
  const DenseForm form = {bits, Product(dims) / dims.back(), dims.back()};
  // Rows that share bytes then differ along one axis alone.
  if (dims[dims.size() - 2] % form.rows_in_byte() != 0) return std::nullopt;
  return form;
}

int64_t StoredBytes(const Shape& shape) {
  const std::optional<DenseForm> form = DenseFormOf(shape);
  return form ? form->bytes() : ByteSize(shape);
}

void PackDense(const DenseForm& form, const uint8_t* elements, uint8_t* dense) {
  const int mask = (1 << form.bits) - 1;
  const int64_t length = form.row_length;
  std::fill_n(dense, form.bytes(), 0);
  for (int64_t row = 0; row < form.rows; ++row) {
    const int shift = static_cast<int>(row % form.rows_in_byte()) * form.bits;
    const uint8_t* from = elements + row * length;
    uint8_t* to = dense + row / form.rows_in_byte() * length;
    for (int64_t i = 0; i < length; ++i) to[i] |= (from[i] & mask) << shift;
  }
}

void UnpackDense(const DenseForm& form, const uint8_t* dense, uint8_t* elements) {
  const int mask = (1 << form.bits) - 1;
  const int64_t length = form.row_length;
  for (int64_t row = 0; row < form.rows; ++row) {
    const int shift = static_cast<int>(row % form.rows_in_byte()) * form.bits;
    const uint8_t* from = dense + row / form.rows_in_byte() * length;
    uint8_t* to = elements + row * length;
    for (int64_t i = 0; i < length; ++i) to[i] = from[i] >> shift & mask;
  }
}

}  // namespace tenon
