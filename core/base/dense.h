// Dense storage: how a device keeps a large array of 2-bit or 4-bit elements. Hosts and handlers
// see a byte for each.
//
// Neighbouring rows share their bytes, the first in the low bits. So a vector along a row is one
// plain load and one shift, however long the row is.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/shape.h"

namespace tenon {

struct DenseForm {
  int bits = 0;
  int64_t rows = 0;  // A multiple of `rows_in_byte`.
  int64_t row_length = 0;

  int rows_in_byte() const { return 8 / bits; }
  int64_t elements() const { return rows * row_length; }
  int64_t bytes() const { return elements() / rows_in_byte(); }
};

// None if an array of this shape takes whole bytes. Axes of size 1 make no difference.
std::optional<DenseForm> DenseFormOf(const Shape& shape);

// What a program's argument or result of this shape takes on a device.
int64_t StoredBytes(const Shape& shape);

// From a byte for each element, and back.
void PackDense(const DenseForm& form, const uint8_t* elements, uint8_t* dense);
void UnpackDense(const DenseForm& form, const uint8_t* dense, uint8_t* elements);

}  // namespace tenon
