#include "core/compiler/graph/access.h"

#include <algorithm>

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

}  // namespace tenon
