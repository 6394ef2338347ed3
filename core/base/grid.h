// The devices that run one program together.
#pragma once

#include <cstdint>

#include "core/base/shape.h"

namespace tenon {

// A device's rank in the grid is replica * partitions + partition.
struct Grid {
  int64_t replicas = 1;
  int64_t partitions = 1;

  int64_t size() const { return replicas * partitions; }
  bool operator==(const Grid&) const = default;
};

// How an array is spread over the partitions.
struct TileAssignment {
  Dims tiles;           // How many lie along each axis.
  int64_t addends = 1;  // A tile is the sum of so many devices' arrays.
  // Every partition, in row-major order of tile, addend and copy.
  Dims partitions;
};

}  // namespace tenon
