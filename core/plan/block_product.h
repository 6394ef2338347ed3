// One block of a matrix product, which a kernel may hand to its CPU device.
#pragma once

#include <cstdint>

namespace tenon {

// Multiplies one register tile. Strides are in elements. Rows of `a` from `rows` on are not read,
// and those of `c` are arbitrary if it has them.
// `b_stride` is that of B's two strides which is not 1.
using TileKernel = void (*)(const void* a, const void* b, void* c, int64_t a_row_stride,
                            int64_t a_column_stride, int64_t b_stride, int64_t c_row_stride,
                            int64_t rows, int64_t depth, bool accumulate);

// Asks for C = A * B, or C += A * B, in f32 or f64. Every field takes 8 bytes.
struct BlockProduct {
  struct Factor {
    const void* data;
    int64_t row_stride;
    int64_t column_stride;
  };

  Factor a;
  Factor b;
  void* c;  // It has consecutive columns, in whole tiles.
  int64_t c_row_stride;
  void* scratch;  // Room for A, B and one row of tiles of C.
  int64_t rows;
  int64_t columns;  // A multiple of `tile_columns`.
  int64_t depth;
  int64_t accumulate;  // 0 or 1.
  int64_t tile_rows;
  int64_t tile_columns;
  int64_t is_dot_tile;  // If 1, the tile needs B consecutive along the summed axis.
  int64_t element_bytes;
};

}  // namespace tenon
