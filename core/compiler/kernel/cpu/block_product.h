// One block of a matrix product, whose factors are laid out for its register tiles.
#pragma once

#include <functional>

#include "core/compiler/kernel/cpu/register_tile.h"

namespace tenon {

// Element (i, j) is at `position + i * row_stride + j * column_stride`.
struct Matrix {
  TensorId tensor = 0;
  Scalar position;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  Scalar At(Operand row, Operand column) const {
    return position + row.Like(position) * row_stride + column.Like(position) * column_stride;
  }
};

// Sets `c` to a * b, or adds that to it if `accumulate`. `b` and `c` have consecutive columns, in
// whole tiles. A dot tile needs `a` and `b` to be consecutive along the summed axis instead. AMX
// needs that of `a`, and whole tiles of rows and of depth. Where a unit flushes subnormals, `a` is
// consecutive one way or the other.
struct TiledProduct {
  Matrix a;
  Matrix b;
  Matrix c;
  Scalar rows;
  Scalar columns;
  Scalar depth;
  Scalar accumulate;
  // If set, it runs before each tile, with the tile's number, unless the device runs the tiles.
  std::function<void(Scalar)> before_tile;
};

void EmitTiles(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product);

}  // namespace tenon
