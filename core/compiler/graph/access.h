// Questions about how a stage walks memory, once its loads and stores use positions.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/stage.h"

namespace tenon {

inline Scalar Position(Scalar load) { return LoadIndex(load)[0]; }
inline Scalar Position(const Store& store) { return store.index[0]; }
inline TensorId LoadedTensor(Scalar load) { return static_cast<TensorId>(load->immediate); }

// A load and a store with no guard.
Scalar LoadAt(ScalarType type, TensorId tensor, Scalar position);
Store StoreAt(TensorId tensor, Scalar position, Scalar value);

// Where the stage loads `tensor`, where it stores it, and both.
std::vector<Scalar> LoadPositions(const Stage& stage, TensorId tensor);
std::vector<Scalar> StorePositions(const Stage& stage, TensorId tensor);
std::vector<Scalar> Positions(const Stage& stage, TensorId tensor);

// Whether steps along `axis` visit neighbouring numbers, real or complex.
bool IsDenseAlong(Scalar position, int axis);

// Whether the folds read more along the serial axes than across them, as a row sum does.
bool FoldsAlongRows(const Stage& stage);

// How many neighbours along `axis` take their bits from one byte, as a dense array's rows do; or 1.
int64_t PointsInByte(const Stage& stage, int axis);

}  // namespace tenon
