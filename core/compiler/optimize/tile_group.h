// From the stages that are to share their tiles to the group that runs them.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/tiled_group.h"

namespace tenon {

// The group, between the nodes that prepare its inputs and those that finish its sums. None if it
// would have too few tasks. Each of `stages` comes after those that it reads, and `tiling` has its
// extents and tiles. The tensors with both rows and columns stay inside the group.
std::optional<std::vector<Node>> TileGroup(Graph& graph, std::vector<TiledStage> stages,
                                           GroupTiling tiling);

}  // namespace tenon
