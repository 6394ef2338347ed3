// Fusion across products, by tiling and recomputation. A product whose result is much larger than
// its factors starts a chain. The chain's folds join one tiled group until one of them needs what
// only the finished group can give, as a gradient does. That one begins a second group, which
// computes the wide tensors again.
#include <algorithm>
#include <bit>
#include <functional>
#include <set>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/chains.h"
#include "core/compiler/optimize/passes.h"
#include "core/compiler/optimize/tile_group.h"

namespace tenon {
namespace {

// The least size of a wide tensor, in bytes, that is worth computing twice.
constexpr int64_t kMinRecomputedBytes = 16 << 20;

constexpr int64_t kMinTiles = 8;  // With fewer, threads would get uneven shares.
// In rows. A tile is a few vectors wide, and as high as its product is deep, so that the other
// factor is not read too often.
constexpr int64_t kMinTileRows = 64;
constexpr int64_t kMaxTileRows = 256;
constexpr int64_t kMinTileColumns = 128;

constexpr size_t kMaxGroupStages = 24;  // These two bound the time that compiling takes.
constexpr int kMaxAbsorbedStages = 8;

bool IsSink(const TiledStage& tiled) {
  return !tiled.has_columns() || tiled.folds_rows() || tiled.folds_columns();
}

// The part of a stage that makes its wide tensors.
TiledStage WithoutSinks(TiledStage tiled) {
  if (IsSink(tiled))
    tiled.stage = {.parallel = tiled.stage.extents(), .stores = tiled.stage.stores};
  return tiled;
}

// The stages of one group, while they are being gathered.
class Members {
 public:
  // `downstream` holds the tensors that depend on these stages.
  Members(const Graph& graph, const DataFlow& flow, const Chain& chain,
          const HashSet<TensorId>& downstream)
      : graph_(&graph), flow_(&flow), chain_(&chain), downstream_(&downstream) {}

  const std::vector<TiledStage>& stages() const { return stages_; }
  bool HasAbsorbed(int node) const { return absorbed_.contains(node); }

  // With all that it needs. After a failure, the members are of no use.
  bool Add(const TiledStage& tiled) {
    for (Scalar load : Loads(Roots(tiled.stage))) {
      const TensorId tensor = LoadedTensor(load);
      if (!Provide(tensor)) return false;
      if (layouts_.contains(tensor) && !Follows(tiled, tensor, layouts_.at(tensor))) return false;
    }
    for (const Store* store : AllStores(tiled.stage)) {
      if (tiled.folds_rows() && !chain_->wide.contains(store->tensor)) continue;
      const std::optional<SharedLayout> layout = SharedLayout::Of(tiled, Position(*store));
      if (!layout) return false;
      layouts_.try_emplace(store->tensor, *layout);
      if (!Follows(tiled, store->tensor, layouts_.at(store->tensor))) return false;
    }
    stages_.push_back(tiled);
    return stages_.size() <= kMaxGroupStages;
  }

 private:
  bool Provide(TensorId tensor) {
    if (layouts_.contains(tensor)) return true;
    if (chain_->wide.contains(tensor)) {
      return Add(WithoutSinks(chain_->stages.at(flow_->producers.at(tensor))));
    }
    return !downstream_->contains(tensor) || Absorb(flow_->producers.at(tensor));
  }

  // Takes in a node outside the chain that works row by row.
  bool Absorb(int node) {
    if (chain_->stages.contains(node) || std::ssize(absorbed_) == kMaxAbsorbedStages) return false;
    absorbed_.insert(node);
    const Tensors& inputs = flow_->inputs[node];
    if (!std::ranges::all_of(inputs, [&](TensorId input) { return Provide(input); })) return false;
    const auto link =
        std::ranges::find_if(inputs, [&](TensorId t) { return layouts_.contains(t); });
    if (link == inputs.end()) return false;
    const auto tiled = MatchAxes(*graph_, flow_->block.nodes[node], *link, layouts_.at(*link));
    return tiled && !AsMatrixProduct(tiled->stage) && Add(*tiled);
  }

  const Graph* graph_;
  const DataFlow* flow_;
  const Chain* chain_;
  const HashSet<TensorId>* downstream_;
  std::vector<TiledStage> stages_;
  HashMap<TensorId, SharedLayout> layouts_;  // Of what later stages may read.
  std::set<int> absorbed_;
};

// A node of the block by its number, or a new one.
using Entry = std::variant<int, Node>;

// Lists the block's nodes anew, with groups in place of a chain's stages.
class Regrouper {
 public:
  Regrouper(Graph& graph, const DataFlow& flow, const Chain& chain, const GroupTiling& tiling)
      : graph_(graph), flow_(flow), chain_(chain), tiling_(tiling), members_(NoMembers()) {}

  // False if the chain takes more than `most_groups`.
  bool Run(int most_groups) {
    for (int node = 0; node < std::ssize(flow_.block.nodes); ++node) {
      const bool is_placed = chain_.stages.contains(node) ? AddToGroup(node) : PassBy(node);
      if (!is_placed || groups_ > most_groups) return false;
    }
    return CloseGroup() && groups_ <= most_groups;
  }

  int groups() const { return groups_; }
  std::vector<Entry>& entries() { return entries_; }

 private:
  Members NoMembers() const { return {graph_, flow_, chain_, downstream_}; }

  bool AddToGroup(int node) {
    const TiledStage& tiled = chain_.stages.at(node);
    if (!IsSink(tiled)) return true;  // It comes with the first stage that needs it.
    if (Members more = members_; more.Add(tiled)) {
      members_ = std::move(more);
    } else if (!CloseGroup() || !members_.Add(tiled)) {
      return false;
    }
    MarkDownstream(node);
    return true;
  }

  bool PassBy(int node) {
    if (HasEffects(flow_.block.nodes[node]) && !CloseGroup()) return false;
    const auto is_downstream = [&](TensorId input) { return downstream_.contains(input); };
    if (std::ranges::any_of(flow_.inputs[node], is_downstream)) {
      waiting_.push_back(node);
      MarkDownstream(node);
    } else {
      entries_.emplace_back(node);
    }
    return true;
  }

  void MarkDownstream(int node) {
    for (TensorId output : flow_.block.nodes[node].outputs) downstream_.insert(output);
  }

  bool CloseGroup() {
    if (members_.stages().empty()) return true;
    std::optional<std::vector<Node>> nodes = TileGroup(graph_, members_.stages(), tiling_);
    if (!nodes) return false;
    for (Node& node : *nodes) entries_.emplace_back(std::move(node));
    for (int node : std::exchange(waiting_, {})) {
      if (!members_.HasAbsorbed(node)) entries_.emplace_back(node);
    }
    downstream_.clear();
    members_ = NoMembers();
    ++groups_;
    return true;
  }

  Graph& graph_;
  const DataFlow& flow_;
  const Chain& chain_;
  const GroupTiling& tiling_;
  HashSet<TensorId> downstream_;  // Of the open group.
  std::vector<int> waiting_;      // The nodes that must follow it.
  Members members_;
  std::vector<Entry> entries_;
  int groups_ = 0;
};

struct Fusion {
  std::vector<Entry> entries;
  int groups = 0;
};

std::optional<Fusion> FuseByRows(Graph& graph, const DataFlow& flow, int seed, int row_axis,
                                 int column_axis, int most_groups) {
  const auto& product = std::get<Stage>(flow.block.nodes[seed].op);
  const std::optional<Chain> chain = FindChain(graph, flow, seed, row_axis, column_axis);
  if (!chain) return std::nullopt;

  GroupTiling tiling{.extents = chain->extents};
  const auto depth = static_cast<int64_t>(std::bit_floor<uint64_t>(Product(product.serial)));
  tiling.tile_rows = std::clamp(depth, kMinTileRows, kMaxTileRows);
  tiling.tile_columns = std::max(tiling.tile_rows, kMinTileColumns);
  const int64_t rows = Product(chain->extents) / chain->extents.back();
  if (rows < kMinTiles * tiling.tile_rows) return std::nullopt;
  Regrouper regrouper(graph, flow, *chain, tiling);
  if (!regrouper.Run(most_groups)) return std::nullopt;
  return Fusion{std::move(regrouper.entries()), regrouper.groups()};
}

// Either side of the product may give the rows. The one that takes fewer groups wins.
bool Fuse(Graph& graph, Block& block, const DataFlow& flow, int seed, std::pair<int, int> axes) {
  const bool may_recompute =
      ResultBytes(std::get<Stage>(block.nodes[seed].op)) >= kMinRecomputedBytes;
  const int most_groups = may_recompute ? 2 : 1;
  std::optional<Fusion> best = FuseByRows(graph, flow, seed, axes.first, axes.second, most_groups);
  const int to_beat = best ? best->groups - 1 : most_groups;
  if (to_beat > 0) {
    auto other = FuseByRows(graph, flow, seed, axes.second, axes.first, to_beat);
    if (other) best = std::move(other);
  }
  if (!best) return false;
  std::vector<Node> nodes;
  for (Entry& entry : best->entries) {
    const int* number = std::get_if<int>(&entry);
    nodes.push_back(std::move(number != nullptr ? block.nodes[*number] : std::get<Node>(entry)));
  }
  block.nodes = std::move(nodes);
  return true;
}

}  // namespace

void FuseProducts(Graph& graph) { FuseChains(graph, std::bind_front(Fuse, std::ref(graph))); }

}  // namespace tenon
