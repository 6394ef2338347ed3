// Finds the mask of a tiled group, and what must hold for its empty blocks to be skipped.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/tiled_group.h"

namespace tenon {

struct TileMask {
  TiledStage mask;
  // For each row: whether the masked points would have left every fold as it is. They would not
  // if the whole row is masked, or if a factor that meets their zeros is infinite.
  TiledStage proof;
  // The largest magnitudes that the proof reads: those that the group finds, and those before it.
  std::vector<TiledStage> row_bounds;
  std::vector<Stage> bounds;
};

// Each of `stages` comes after those that it reads, and `extents` are those of the shared axes.
std::optional<TileMask> FindMask(Graph& graph, const std::vector<TiledStage>& stages,
                                 const Dims& extents);

}  // namespace tenon
