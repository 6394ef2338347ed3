// The microkernel of a matrix product: a few rows times a few vectors, held in registers.
#pragma once

#include <optional>

#include "core/compiler/kernel/kernel_builder.h"
#include "core/compiler/matrix_units.h"

namespace tenon {

struct RegisterTile {
  ScalarType type;  // Of the sums.
  int rows = 0;
  int columns = 0;
  int depth = 1;  // Above 1, the vectors lie along the summed axis, with so many lanes.
  std::optional<MatrixUnit> unit;  // If set, the factors are its words.

  ScalarType factor_type() const;
};

// The tile for a product with so many rows and columns.
RegisterTile ChooseRegisterTile(const Target& target, ScalarType type,
                                const std::optional<MatrixUnit>& unit, int64_t rows,
                                int64_t columns);

// The same with vectors along the summed axis, if the columns are too few to fill one. It has all
// the columns.
std::optional<RegisterTile> ChooseDotTile(const Target& target, ScalarType type,
                                          const std::optional<MatrixUnit>& unit, int64_t rows,
                                          int64_t columns);

// The routine that multiplies one tile, which is a TileKernel. Sizes and strides are passed at run
// time, so it serves all products with this tile. AMX has none.
int TileRoutineOf(const KernelContext& context, const RegisterTile& tile);

}  // namespace tenon
