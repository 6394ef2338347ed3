// Fusion across products for GPUs, where a block has no room for whole rows of a wide tensor.
//
// Each fold of a chain becomes a sweep: a tiled group that computes the wide tensors again, block
// by block, and folds them over the columns. A fold over rows gets its axes swapped, so a gradient
// needs neither atomics nor partial sums. Folds that do not need each other share a sweep.
//
// A sweep's stages are maps and products that store only wide tensors, and then its folds, which
// all run over the same shared axes. Only products have axes of their own.
#include <algorithm>
#include <set>

#include "core/compiler/gpu_block.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/chains.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

constexpr int64_t kTileSide = 64;
// The shared memory that a sweep may need, if its products are one tile wide, or two.
constexpr int64_t kNarrowSharedBytes = 30 << 10;
constexpr int64_t kWideSharedBytes = 40 << 10;
// Of a product's own axes. A deeper one costs more to compute again than to store.
constexpr int64_t kMaxWidth = 128;
// In tiles of accumulators, each of which takes 16 of a thread's registers.
constexpr int64_t kMaxFoldTiles = 2;
constexpr int kMaxWideProducts = 2;
// Of both kinds. With more, a second block has registers left only if wide tiles are halved.
constexpr int64_t kMaxWholeTiles = 2;
constexpr size_t kMaxSweeps = 8;

struct SweepLimits {
  int64_t width;  // Of a product's own axes.
  int64_t tiles;  // Of both kinds.
  int64_t least_columns;
};

SweepLimits LimitsOf(const Target& target) {
  // Without a matrix unit, narrow factors are widened in registers, and a fourth tile would spill.
  const int64_t tiles = kMaxFoldTiles + kMaxWideProducts - (target.matrix_units.empty() ? 1 : 0);
  // WMMA's fragments need a whole tile, and those GPUs have registers enough for it.
  int least_columns = kLeastPlainTileColumns;
  for (const MatrixUnit& unit : target.matrix_units) {
    if (unit.form == MatrixUnit::Form::kCooperative) continue;  // Sweeps do not use those.
    least_columns = std::max(least_columns, LeastTileColumns(unit, *target.gpu));
  }
  return {.width = target.gpu->shared_bytes < kWideSharedBytes ? kTileSide : kMaxWidth,
          .tiles = tiles,
          .least_columns = least_columns};
}

bool IsFold(const TiledStage& tiled) { return tiled.folds_rows() || tiled.folds_columns(); }

int64_t Width(const TiledStage& tiled) { return ProductOf(tiled.stage.extents(), OwnAxes(tiled)); }

int64_t AccumulatorTiles(const TiledStage& fold) {
  return std::ssize(fold.stage.folds) * CeilDiv(Width(fold), kTileSide);
}

bool DependsOnAny(Scalar x, absl::Span<const int> axes) {
  return std::ranges::any_of(axes, [&](int axis) { return DependsOnAxis(x, axis); });
}

// Folds over the same axes, and the nodes that make what they read.
struct Sweep {
  int position = 0;  // The node whose place it takes.
  bool is_swapped = false;
  std::vector<TiledStage> folds;
  std::set<int> producers;
};

class SweepPlanner {
 public:
  SweepPlanner(Graph& graph, const DataFlow& flow, const Chain& chain, SweepLimits limits)
      : graph_(graph), flow_(flow), chain_(chain), limits_(limits) {}

  // By the node whose place each takes. None if some stage does not fit.
  std::optional<std::map<int, Node>> Plan() {
    for (const auto& [node, tiled] : chain_.stages) {
      if (!tiled.has_columns() || !ReadsInPlace(tiled)) return std::nullopt;
      if (IsFold(tiled) && !AddFold(node, tiled)) return std::nullopt;
    }
    if (sweeps_.size() > kMaxSweeps) return std::nullopt;
    std::map<int, Node> nodes;
    for (const Sweep& sweep : sweeps_) nodes.emplace(sweep.position, GroupNode(sweep));
    return nodes;
  }

 private:
  bool IsWide(TensorId tensor) const { return chain_.wide.contains(tensor); }

  bool ReadsWide(Scalar x) const {
    return std::ranges::any_of(Loads({x}), [&](Scalar load) { return IsWide(LoadedTensor(load)); });
  }

  // Whether it reads each wide tensor at its own place, and so in its own registers.
  bool ReadsInPlace(const TiledStage& tiled) const {
    return std::ranges::all_of(Loads(Roots(tiled.stage)), [&](Scalar load) {
      const TensorId tensor = LoadedTensor(load);
      return !IsWide(tensor) || (graph_.elements(tensor) == Product(chain_.extents) &&
                                 DependsOnAxis(Position(load), tiled.column_axis()));
    });
  }

  // Whether it is a product of a factor along the rows and one along `columns`, which is not wide.
  bool IsTileProduct(const TiledStage& tiled, absl::Span<const int> columns) const {
    const Stage& stage = tiled.stage;
    if (!stage.is_contraction() || !stage.stores.empty() || Width(tiled) > limits_.width)
      return false;
    const Fold& fold = stage.folds[0];
    const int a = DependsOnAxis(fold.elements[0], tiled.row_axis()) ? 0 : 1;
    const Scalar b = fold.elements[1 - a];
    return fold.initial[0].type() == ScalarType::kF32 && IsConstant(fold.initial[0]) &&
           !DependsOnAny(fold.elements[a], columns) && !DependsOnAxis(b, tiled.row_axis()) &&
           !ReadsWide(b) && (IsFold(tiled) || !ReadsWide(fold.elements[a]));
  }

  bool CanProduce(const TiledStage& tiled) const {
    const Stage& stage = tiled.stage;
    const auto is_wide = [&](const Store* store) { return IsWide(store->tensor); };
    if (stage.parallel.size() != tiled.axes.size() ||
        !std::ranges::all_of(AllStores(stage), is_wide)) {
      return false;
    }
    return stage.is_map() || (!stage.serial.empty() && IsTileProduct(tiled, {tiled.column_axis()}));
  }

  bool CanFold(const TiledStage& tiled) const {
    const std::vector<int> own = OwnAxes(tiled);
    const auto is_serial = [&](int axis) { return tiled.is_serial(axis); };
    if (tiled.folds_rows() || std::ranges::any_of(own, is_serial) ||
        AccumulatorTiles(tiled) > kMaxFoldTiles) {
      return false;
    }
    if (!own.empty()) return IsTileProduct(tiled, own);
    return CanRegroup(tiled.stage) && std::ranges::all_of(tiled.stage.folds, [](const Fold& fold) {
             return ByteSize(fold.initial[0].type()) <= 4;
           });
  }

  // The part of a node that makes its wide tensors.
  TiledStage Producer(int node, bool is_swapped) const {
    TiledStage tiled = chain_.stages.at(node);
    if (IsFold(tiled))
      tiled.stage = {.parallel = tiled.stage.extents(), .stores = tiled.stage.stores};
    if (is_swapped) std::swap(tiled.axes.end()[-2], tiled.axes.back());
    return tiled;
  }

  bool AddProducers(const Stage& reader, Sweep& sweep) const {
    for (Scalar load : Loads(Roots(reader))) {
      if (!IsWide(LoadedTensor(load))) continue;
      const int node = flow_.producers.at(LoadedTensor(load));
      if (!sweep.producers.insert(node).second) continue;
      const TiledStage producer = Producer(node, sweep.is_swapped);
      if (!CanProduce(producer) || !AddProducers(producer.stage, sweep)) return false;
    }
    return true;
  }

  static int64_t FoldTiles(const Sweep& sweep) {
    int64_t tiles = 0;
    for (const TiledStage& fold : sweep.folds) tiles += AccumulatorTiles(fold);
    return tiles;
  }

  int64_t WideProducts(const Sweep& sweep) const {
    return std::ranges::count_if(sweep.producers,
                                 [&](int node) { return !Producer(node, false).stage.is_map(); });
  }

  bool Fits(const Sweep& sweep) const {
    const int64_t products = WideProducts(sweep);
    return FoldTiles(sweep) <= kMaxFoldTiles && products > 0 && products <= kMaxWideProducts &&
           FoldTiles(sweep) + products <= limits_.tiles;
  }

  int64_t TileColumns(const Sweep& sweep) const {
    return FoldTiles(sweep) + WideProducts(sweep) > kMaxWholeTiles ? limits_.least_columns
                                                                   : kTileSide;
  }

  // Whether nothing up to `node` needs what the sweep gives, or has to come after it.
  bool CanWaitFor(const Sweep& sweep, int node) const {
    for (const TiledStage& fold : sweep.folds) {
      for (const Store& store : fold.stage.final_stores) {
        const auto readers = flow_.readers.find(store.tensor);
        if (readers != flow_.readers.end() && readers->second.front() <= node) return false;
      }
    }
    return std::none_of(flow_.block.nodes.begin() + sweep.position,
                        flow_.block.nodes.begin() + node,
                        [](const Node& between) { return HasEffects(between); });
  }

  bool JoinEarlier(const Sweep& later) {
    for (Sweep& sweep : sweeps_) {
      if (sweep.is_swapped != later.is_swapped ||
          !FoldSameBatchAxes(sweep.folds[0], later.folds[0]) ||
          !CanWaitFor(sweep, later.position)) {
        continue;
      }
      Sweep both = sweep;
      both.position = later.position;
      both.folds.push_back(later.folds[0]);
      both.producers.insert(later.producers.begin(), later.producers.end());
      if (!Fits(both)) continue;
      sweep = std::move(both);
      return true;
    }
    return false;
  }

  bool AddFold(int node, TiledStage tiled) {
    Sweep sweep{.position = node, .is_swapped = tiled.folds_rows()};
    if (sweep.is_swapped) std::swap(tiled.axes.end()[-2], tiled.axes.back());
    const auto is_wide = [&](const Store& store) { return IsWide(store.tensor); };
    std::erase_if(tiled.stage.stores, is_wide);
    if (!tiled.stage.stores.empty() || !CanFold(tiled)) return false;

    std::vector<int> serial = AxisRange(tiled.stage.parallel.size(), tiled.stage.rank());
    std::erase(serial, tiled.column_axis());
    serial.push_back(tiled.column_axis());
    KeepAxes(tiled, AxisRange(0, tiled.stage.parallel.size()), serial);
    sweep.folds = {std::move(tiled)};
    if (!AddProducers(sweep.folds[0].stage, sweep) || !Fits(sweep)) return false;
    if (!JoinEarlier(sweep)) sweeps_.push_back(std::move(sweep));
    return true;
  }

  Node GroupNode(const Sweep& sweep) const {
    GroupTiling tiling{
        .extents = chain_.extents, .tile_rows = kTileSide, .tile_columns = TileColumns(sweep)};
    if (sweep.is_swapped) std::swap(tiling.extents.end()[-2], tiling.extents.back());
    std::vector<TiledStage> stages;
    stages.reserve(sweep.producers.size() + sweep.folds.size());
    for (int producer : sweep.producers) stages.push_back(Producer(producer, sweep.is_swapped));
    stages.insert(stages.end(), sweep.folds.begin(), sweep.folds.end());

    const auto is_wide = [&](const TiledStage&, const Store& store) {
      return IsWide(store.tensor);
    };
    return TiledGroupNode(graph_, std::move(stages), std::move(tiling), is_wide);
  }

  Graph& graph_;
  const DataFlow& flow_;
  const Chain& chain_;
  const SweepLimits limits_;
  std::vector<Sweep> sweeps_;
};

bool FuseByRows(Graph& graph, Block& block, const DataFlow& flow, int seed, int row_axis,
                int column_axis, SweepLimits limits) {
  const std::optional<Chain> chain = FindChain(graph, flow, seed, row_axis, column_axis);
  if (!chain) return false;
  std::optional<std::map<int, Node>> sweeps = SweepPlanner(graph, flow, *chain, limits).Plan();
  if (!sweeps) return false;
  std::vector<Node> nodes;
  for (int node = 0; node < std::ssize(block.nodes); ++node) {
    if (const auto sweep = sweeps->find(node); sweep != sweeps->end()) {
      nodes.push_back(std::move(sweep->second));
    } else if (!chain->stages.contains(node)) {
      nodes.push_back(std::move(block.nodes[node]));
    }
  }
  block.nodes = std::move(nodes);
  return true;
}

}  // namespace

void FuseSweeps(Graph& graph, const Target& target) {
  if (target.gpu->shared_bytes < kNarrowSharedBytes) return;
  const SweepLimits limits = LimitsOf(target);
  FuseChains(graph, [&](Block& block, const DataFlow& flow, int seed, std::pair<int, int> axes) {
    return FuseByRows(graph, block, flow, seed, axes.first, axes.second, limits) ||
           FuseByRows(graph, block, flow, seed, axes.second, axes.first, limits);
  });
}

}  // namespace tenon
