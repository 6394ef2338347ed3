// Chains: the stages that make and use one family of large matrices, such as attention's scores,
// their exponentials and their gradients. Those matrices are the chain's wide tensors.
#pragma once

#include <map>
#include <optional>

#include "core/base/hash_table.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/tiled_group.h"

namespace tenon {

// Who stores and who reads each tensor, by the numbers of a block's nodes.
struct DataFlow {
  DataFlow(const Graph& graph, const Block& block);

  const Block& block;
  std::vector<Tensors> inputs;  // Of each node.
  HashMap<TensorId, int> producers;
  HashMap<TensorId, std::vector<int>> readers;
  // Those much larger than what they are computed from, and so cheap to compute again.
  HashSet<TensorId> expanded;
};

struct Chain {
  Dims extents;                      // Of the shared axes.
  std::map<int, TiledStage> stages;  // By the number of their node.
  HashMap<TensorId, SharedLayout> wide;
};

// The chain of the wide tensors that node `seed` stores, whose parallel axes are the shared ones.
// None if anything needs one of them whole.
std::optional<Chain> FindChain(const Graph& graph, const DataFlow& flow, int seed, int row_axis,
                               int column_axis);

// The node that runs `stages` as a tiled group. Its wide tensors get new names, since another group
// may compute them again.
Node TiledGroupNode(Graph& graph, std::vector<TiledStage> stages, GroupTiling tiling,
                    absl::FunctionRef<bool(const TiledStage&, const Store&)> is_wide);

int64_t ResultBytes(const Stage& product);

// Gets a product whose result is worth keeping out of memory, and the longest axis of each factor.
// Returns whether it has changed the block.
using ChainFuser =
    absl::FunctionRef<bool(Block& block, const DataFlow& flow, int seed, std::pair<int, int> axes)>;
void FuseChains(Graph& graph, ChainFuser fuse);

// The node's stage, with the shared axes by which it reads or writes `tensor`, if it has such.
std::optional<TiledStage> MatchAxes(const Graph& graph, const Node& node, TensorId tensor,
                                    const SharedLayout& layout);

// Whether all its accesses to `tensor` follow the layout.
bool Follows(const TiledStage& tiled, TensorId tensor, const SharedLayout& layout);

}  // namespace tenon
