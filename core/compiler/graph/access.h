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

// The room to give an array of `bytes`, so that its neighbour starts aligned, and in another set of
// a cache. Arrays of a power-of-two size are often walked side by side.
int64_t Staggered(int64_t bytes);

// Work is counted in operations on one element. A core does some 50,000 in a microsecond.
inline constexpr int64_t kWorkPerTask = 128 << 10;
// Below this, handing work to another thread costs more than it saves.
inline constexpr int64_t kMinParallelWork = 3 * kWorkPerTask;

int64_t WorkPerPoint(const Stage& stage);
inline int64_t Work(const Stage& stage) { return stage.points() * WorkPerPoint(stage); }

// Whether partial folds may be joined in any order.
bool CanRegroup(const Stage& stage);

// Whether the folds may be cut into runs whose results are joined in order.
bool CanCut(const Stage& stage);

// Whether the folds read more along the serial axes than across them, as a row sum does.
bool FoldsAlongRows(const Stage& stage);

// How many neighbours along `axis` take their bits from one byte, as a dense array's rows do; or 1.
int64_t PointsInByte(const Stage& stage, int axis);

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
