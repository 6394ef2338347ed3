// Cutting a stage's space into boxes.
#pragma once

#include <vector>

#include "core/compiler/graph/stage.h"

namespace tenon {

// The stretch of one axis that a box covers.
struct Stretch {
  Scalar origin;
  Scalar count;  // `size` in every box but the last along this axis, and `last` there.
  int64_t size = 0;
  int64_t last = 0;
};

using Box = std::vector<Stretch>;

Box WholeBox(ScalarGraph& graph, const Dims& extents);

// Boxes of `tile`, counted along some of the axes of `extents`.
struct TileSpace {
  Dims extents;
  Dims tile;

  int64_t Count(absl::Span<const int> axes) const;
  // Moves `box`, along `axes`, onto the tile with this row-major number.
  void Place(absl::Span<const int> axes, Scalar number, Box& box) const;
};

// The part of a stage inside a box. Its axes start at 0 again, and run up to the box's counts.
struct Nest {
  Stage stage;
  Box box;
};

Nest Restrict(Stage stage, Box box);

// Cuts an axis of the nest where its comparisons change, as at the edges of a padding. Within a
// segment they are then constants, so loads need no masks. Origins count from the box's.
std::vector<Stretch> Segments(const Nest& nest, int axis);

// The comparisons of indices that give a load a guard that varies along `axis`. None if a second
// copy of the stage's code would be too long.
Scalars EdgeTests(const Stage& stage, int axis);

}  // namespace tenon
