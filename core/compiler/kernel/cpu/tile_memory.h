// Where a task of a tiled group keeps the tensors that its stages pass to each other.
#pragma once

#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/tiled_group.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

// Of the current tile and block.
struct TileCorner {
  Scalar row;
  Scalar column;
};

class TileMemory {
 public:
  // Makes room for what any of `stages` reads again, the accumulators of folds over columns too.
  TileMemory(KernelBuilder& builder, const Graph& graph, const GroupTiling& tiling,
             const std::vector<TiledStage>& stages);

  bool Holds(TensorId tensor) const { return locals_.contains(tensor); }
  // The same access, in the task's own memory.
  Scalar Local(Scalar load, const TileCorner& corner) const;
  Store Local(const Store& store, const TileCorner& corner) const;

 private:
  struct LocalTensor {
    SharedLayout layout;
    int64_t rest = 1;  // Elements for each row and column.
    int producer = 0;
    int last_reader = 0;
    bool outlives_block = false;
    // The rows of a tile are the lanes of its vectors, unless only folds over rows read it.
    bool has_rows_in_lanes = false;
    TensorId memory = 0;
  };

  // Memory for all the columns of a tile, which later tensors of the same form use again.
  struct Strip {
    TensorId memory;
    ScalarType type;
    int64_t bytes_per_column;
    int last_reader;
  };

  void Describe(const Graph& graph, const std::vector<TiledStage>& stages);
  TensorId Allocate(KernelBuilder& builder, ScalarType type, const LocalTensor& local,
                    const Stage& producer);
  Scalar LocalPosition(const LocalTensor& local, Scalar position, const TileCorner& corner) const;

  const GroupTiling& tiling_;
  HashMap<TensorId, LocalTensor> locals_;
  std::vector<Strip> strips_;
};

}  // namespace tenon
