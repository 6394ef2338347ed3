// Stages that are fused by tiles, so that the large matrices between them never exist whole.
//
// Attention is the usual case: its scores have a row for each query and a column for each key. All
// the stages share those matrices' axes: the batch axes, then the rows, then the columns. A task
// takes one tile of rows through every stage, and a stage takes it in blocks of columns. On a GPU
// a group is a single sweep, of which optimize/fuse_sweeps.cc says more.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/stage.h"

namespace tenon {

// For each shared axis, a stage's own. A stage may have no columns.
using SharedAxes = std::vector<int>;
inline constexpr int kNoAxis = -1;

// A stage that folds rows or columns stores its accumulators as they are. One that folds rows is
// read by no stage of the group, and all of that kind fold the same batch axes too.
struct GroupTiling {
  Dims extents;                  // Of the shared axes.
  std::vector<SharedAxes> axes;  // For each stage.
  int64_t tile_rows = 1;
  int64_t tile_columns = 1;
  // So many tasks share out each fold over rows. Each stores its own accumulators, in its share of
  // the tensor.
  int64_t parts = 1;
  // If set, the first stage computes a mask, and blocks where that is false throughout are skipped.
  // This stage tells, for each row, whether that was harmless. If not, the tile is done again.
  std::optional<int> proof;

  bool operator==(const GroupTiling&) const = default;
};

struct TiledStage {
  Stage stage;
  SharedAxes axes;

  int row_axis() const { return axes[axes.size() - 2]; }
  int column_axis() const { return axes.back(); }
  bool is_serial(int axis) const { return axis >= std::ssize(stage.parallel); }
  bool has_columns() const { return column_axis() != kNoAxis; }
  bool folds_rows() const { return is_serial(row_axis()); }
  bool folds_columns() const { return is_serial(column_axis()); }
};

// Those that are not shared, in order.
std::vector<int> OwnAxes(const TiledStage& tiled);

// Gives the stage these of its axes, in this order. It must not depend on the others.
void KeepAxes(TiledStage& tiled, absl::Span<const int> parallel, absl::Span<const int> serial);

// Whether the two have the same batch axes among their serial ones.
bool FoldSameBatchAxes(const TiledStage& first, const TiledStage& second);

// Where the shared axes lie in a tensor.
class SharedLayout {
 public:
  // That of the tensor which `tiled` stores at `position`. None if a shared axis is not one of the
  // tensor's own.
  static std::optional<SharedLayout> Of(const TiledStage& tiled, Scalar position);

  bool has_columns() const { return strides_.back() != 0; }
  // How many elements differ in the shared axes alone.
  int64_t points() const;
  // The strides at which an axis of the tensor begins or ends.
  Dims Boundaries() const;

  // The coordinates of `position` along the shared axes; 0 along one that the tensor lacks.
  Index Coordinates(Scalar position) const;
  // Its place among the elements that have those coordinates.
  Scalar Rest(Scalar position) const;
  // Whether `tiled`, at `position`, stays in its own batch and row, and in its column unless it
  // looks one up.
  bool IsFollowedBy(const TiledStage& tiled, Scalar position) const;

 private:
  Dims strides_;
  Dims extents_;
};

}  // namespace tenon
