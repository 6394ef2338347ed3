// Which way round a matrix product is done, by rough counts of cycles.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/cpu/register_tile.h"

namespace tenon {

struct Orientation {
  int column_factor = 1;  // Which factor supplies the columns.
  RegisterTile tile;
};

Orientation ChooseOrientation(const Stage& stage, const MatrixAxes& axes, const Target& target,
                              const std::optional<MatrixUnit>& unit);

// Of one vector's worth of `factor`, with `axes` innermost.
double PackingCost(const Stage& stage, Scalar factor, const std::vector<int>& axes, int lanes);

}  // namespace tenon
