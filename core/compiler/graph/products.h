// Which contractions are products of matrices, and along which axes.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/stage.h"

namespace tenon {

// The parallel axes of a contraction, by which of its two factors read them.
struct MatrixAxes {
  std::vector<int> batch;
  std::vector<int> of_factor[2];
};

// Set if the stage is a matrix product large enough to repay register tiles.
std::optional<MatrixAxes> AsMatrixProduct(const Stage& stage);

// Set if it also fills enough of a GPU block's tile.
std::optional<MatrixAxes> AsTiledProduct(const Stage& stage);

int64_t ProductOf(absl::Span<const int64_t> extents, absl::Span<const int> axes);

}  // namespace tenon
