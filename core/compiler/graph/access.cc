#include "core/compiler/graph/access.h"

#include <algorithm>

#include "core/plan/plan.h"

namespace tenon {

Scalar LoadAt(ScalarType type, TensorId tensor, Scalar position) {
  return Load(type, tensor, {position}, position.graph().Bool(true));
}

Store StoreAt(TensorId tensor, Scalar position, Scalar value) {
  return {tensor, {position}, value, position.graph().Bool(true)};
}

std::vector<Scalar> LoadPositions(const Stage& stage, TensorId tensor) {
  std::vector<Scalar> positions;
  for (Scalar load : Loads(Roots(stage))) {
    if (LoadedTensor(load) == tensor) positions.push_back(Position(load));
  }
  return positions;
}

std::vector<Scalar> StorePositions(const Stage& stage, TensorId tensor) {
  std::vector<Scalar> positions;
  for (const Store* store : AllStores(stage)) {
    if (store->tensor == tensor) positions.push_back(Position(*store));
  }
  return positions;
}

std::vector<Scalar> Positions(const Stage& stage, TensorId tensor) {
  std::vector<Scalar> positions = LoadPositions(stage, tensor);
  for (Scalar position : StorePositions(stage, tensor)) positions.push_back(position);
  return positions;
}

bool IsDenseAlong(Scalar position, int axis) {
  const int64_t stride = Stride(position, axis).value_or(0);
  return stride == 1 || stride == 2;
}

int64_t Staggered(int64_t bytes) {
  constexpr int64_t kCacheWay = 4096;
  const bool collides = bytes >= 4 * kCacheWay && bytes % kCacheWay == 0;
  return RoundUp(bytes + (collides ? 5 * 64 : 0), kBufferAlignment);
}

int64_t WorkPerPoint(const Stage& stage) {
  constexpr int64_t kMemoryAccess = 4;
  constexpr int64_t kSortedElement = 512;
  constexpr int64_t kMost = 4096;
  if (stage.ordering) return kSortedElement;
  if (AsMatrixProduct(stage)) return 1;
  const std::vector<Scalar> nodes = Reachable(Roots(stage));
  const auto loads = std::ranges::count_if(
      nodes, [](Scalar node) { return node->opcode == Opcode::kLoad && node->axes != 0; });
  const int64_t work = Cost(nodes) + kMemoryAccess * (loads + std::ssize(stage.stores));
  return std::clamp<int64_t>(work, 1, kMost);
}

bool CanRegroup(const Stage& stage) {
  return !stage.folds.empty() && !stage.is_scan() &&
         std::ranges::all_of(stage.folds, [](const Fold& fold) { return fold.join.has_value(); });
}

bool CanCut(const Stage& stage) {
  // A short fold stays as it is written, for the sake of combiners that are not associative.
  constexpr int64_t kMinLength = 64;
  if (CanRegroup(stage)) return true;
  return !stage.folds.empty() && Product(stage.serial) >= kMinLength &&
         std::ranges::none_of(stage.folds, &Fold::is_recurrence);
}

bool FoldsAlongRows(const Stage& stage) {
  if (stage.folds.empty() || stage.serial.empty()) return false;
  const int last_parallel = static_cast<int>(stage.parallel.size()) - 1;
  if (last_parallel < 0) return true;
  for (const Fold& fold : stage.folds) {
    for (Scalar load : Loads(fold.elements)) {
      const bool walks_across = IsDenseAlong(Position(load), last_parallel) &&
                                DependsOnAxis(load, stage.rank() - 1) && stage.parallel.back() > 4;
      if (walks_across) return false;
    }
  }
  return true;
}

int64_t PointsInByte(const Stage& stage, int axis) {
  int64_t points = 1;
  for (Scalar shift : Reachable(Roots(stage))) {
    if (shift->opcode != Opcode::kShrU || shift.type() != ScalarType::kI8) continue;
    for (Scalar node : Reachable({shift->operands[1]})) {
      if (node->opcode == Opcode::kFloorMod && Stride(node->operands[0], axis) == 1) {
        points = std::max(points, node->immediate);
      }
    }
  }
  return points;
}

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
