// Transposing a tile through registers.
#pragma once

#include "core/compiler/kernel/cpu/boxes.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

// Rows of consecutive elements, `stride` elements apart.
struct Rows {
  TensorId tensor;
  Scalar position;
  int64_t stride;
};

// Copies `rows` rows of `columns` elements at `from` to `columns` rows at `to`.
void EmitTranspose(KernelBuilder& builder, ScalarType type, const Rows& from, const Rows& to,
                   const Stretch& rows, const Stretch& columns);

}  // namespace tenon
