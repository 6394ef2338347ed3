#include "core/compiler/graph/products.h"

#include <algorithm>

namespace tenon {

int64_t ProductOf(absl::Span<const int64_t> extents, absl::Span<const int> axes) {
  int64_t product = 1;
  for (int axis : axes) product *= extents[axis];
  return product;
}

std::optional<MatrixAxes> AsMatrixProduct(const Stage& stage) {
  constexpr double kMinMultiplies = 2048;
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
  if (std::min(rows, columns) < 2 || std::max(rows, columns) < 8 || multiplies < kMinMultiplies) {
    return std::nullopt;
  }
  return axes;
}

std::optional<MatrixAxes> AsTiledProduct(const Stage& stage) {
  std::optional<MatrixAxes> axes = AsMatrixProduct(stage);
  if (!axes) return std::nullopt;
  const int64_t rows = ProductOf(stage.parallel, axes->of_factor[0]);
  const int64_t columns = ProductOf(stage.parallel, axes->of_factor[1]);
  const bool fills = std::min<int64_t>(rows, 16) * std::min<int64_t>(columns, 16) >= 64;
  return fills && Product(stage.serial) >= 8 ? axes : std::nullopt;
}

}  // namespace tenon
