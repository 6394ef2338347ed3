// The innermost routine of a matrix product: a few rows times a few vectors, held in registers.
#pragma once

#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

struct RegisterTile {
  ScalarType type;
  int rows = 0;
  int columns = 0;
  int depth = 1;           // Above 1, the vectors lie along the summed axis, with so many lanes.
  bool has_pairs = false;  // See pair_products.h.
};

// The tile for a product with so many rows and columns.
RegisterTile ChooseRegisterTile(const Target& target, ScalarType type, int64_t rows,
                                int64_t columns);

// The same with vectors along the summed axis, if the columns are too few to fill one. It has all
// the columns.
std::optional<RegisterTile> ChooseDotTile(const Target& target, ScalarType type, int64_t rows,
                                          int64_t columns);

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

// Sets `c` to a * b, or adds that to it if `accumulate`. `b` and `c` have whole tiles, with
// consecutive columns; results past the last row are arbitrary. A dot tile needs `a` and `b` to be
// consecutive along the summed axis instead.
struct TiledProduct {
  Matrix a;
  Matrix b;
  Matrix c;
  Scalar rows;
  Scalar columns;
  Scalar depth;
  Scalar accumulate;
};

// Sizes and strides are passed at run time, so one routine serves all products with this tile.
void EmitTiles(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product);

}  // namespace tenon
