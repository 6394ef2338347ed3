#include "core/compiler/graph/products.h"

#include <algorithm>

#include "core/compiler/gpu_block.h"

namespace tenon {

int64_t ProductOf(absl::Span<const int64_t> extents, absl::Span<const int> axes) {
  int64_t product = 1;
  for (int axis : axes) product *= extents[axis];
  return product;
}

std::optional<MatrixAxes> AsMatrixProduct(const Stage& stage) {
  constexpr double kMinMultiplies = 2048;  // Fewer do not repay packing.
  constexpr int64_t kMinLongSide = 8;      // In elements: about a vector.
  if (!stage.is_contraction() || !stage.stores.empty()) return std::nullopt;
  const Scalars& factors = stage.folds[0].elements;
  MatrixAxes axes;
  for (int axis = 0; axis < std::ssize(stage.parallel); ++axis) {
    const bool in_first = DependsOnAxis(factors[0], axis);
    const bool in_second = DependsOnAxis(factors[1], axis);
    (in_first == in_second ? axes.batch : axes.of_factor[in_second]).push_back(axis);
  }
  const int64_t rows = ProductOf(stage.parallel, axes.of_factor[0]);
  const int64_t columns = ProductOf(stage.parallel, axes.of_factor[1]);
  const double multiplies = static_cast<double>(rows * columns) * Product(stage.serial);
  const bool reuses_both_factors = rows > 1 && columns > 1;
  const bool is_large = std::max(rows, columns) >= kMinLongSide && multiplies >= kMinMultiplies;
  if (!reuses_both_factors || !is_large) return std::nullopt;
  return axes;
}

std::optional<MatrixAxes> AsTiledProduct(const Stage& stage) {
  // Below these, most of a block's threads, or most of a slice, would be padding.
  constexpr int64_t kMinBusyThreads = kBlockThreads / 4;
  constexpr int64_t kMinSteps = kSliceSteps / 2;
  std::optional<MatrixAxes> axes = AsMatrixProduct(stage);
  if (!axes) return std::nullopt;
  const int64_t rows = ProductOf(stage.parallel, axes->of_factor[0]);
  const int64_t columns = ProductOf(stage.parallel, axes->of_factor[1]);
  const int64_t busy_threads =
      std::min<int64_t>(rows, kThreadSquare) * std::min<int64_t>(columns, kThreadSquare);
  const bool fills_tile = busy_threads >= kMinBusyThreads && Product(stage.serial) >= kMinSteps;
  return fills_tile ? axes : std::nullopt;
}

}  // namespace tenon
