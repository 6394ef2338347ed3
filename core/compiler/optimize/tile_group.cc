#include "core/compiler/optimize/tile_group.h"

#include <algorithm>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/chains.h"
#include "core/compiler/optimize/tile_masks.h"

namespace tenon {
namespace {

// A fold over rows has as many parts as make so many tasks. It depends on no machine, since it
// decides the order of a sum.
constexpr int64_t kWantedTasks = 16;
// With fewer, a fused group would leave most cores of any machine idle.
constexpr int64_t kMinTasks = 4;
// Tiles are added into an accumulator one by one, and rounding errors grow with their number.
constexpr int64_t kMaxAddedTiles = 4096;

bool StoresWide(const TiledStage& tiled, const Store& store) {
  const std::optional<SharedLayout> layout = SharedLayout::Of(tiled, Position(store));
  return layout && layout->has_columns() && DependsOnAxis(Position(store), tiled.row_axis());
}

// The stage's final stores, as a Map that finds these values in its accumulators.
Stage Epilogue(const Stage& stage, const Scalars& results) {
  Stage epilogue{.parallel = stage.parallel, .stores = stage.final_stores};
  Rewriter with_results;
  with_results.Bind(Accumulators(stage.folds), results);
  RewriteRoots(epilogue, with_results);
  return epilogue;
}

// Makes the stage store its accumulators alone, and returns the stage that does the rest.
TiledStage SeparateEpilogue(Graph& graph, TiledStage& tiled) {
  Stage& stage = tiled.stage;
  std::vector<Store> stores;
  Scalars results;
  for (Scalar accumulator : Accumulators(stage.folds)) {
    const Store& store = stores.emplace_back(StoreInNewTensor(graph, stage.parallel, accumulator));
    results.push_back(LoadAt(accumulator.type(), store.tensor, Position(store)));
  }
  TiledStage epilogue{Epilogue(stage, results), tiled.axes};
  epilogue.axes.back() = kNoAxis;
  stage.final_stores = std::move(stores);
  return epilogue;
}

// The same for a fold over rows. A block of columns has its accumulators side by side.
Stage SeparateParts(Graph& graph, TiledStage& tiled, int64_t parts) {
  Stage& stage = tiled.stage;
  std::vector<int> order = AxisRange(0, stage.parallel.size());
  std::ranges::sort(order, {}, [&](int axis) {
    return std::pair(std::ranges::find(tiled.axes, axis) - tiled.axes.begin(), axis);
  });
  Index index;
  Dims dims;
  for (int axis : order) {
    index.push_back(graph.scalars.Axis(axis, stage.parallel[axis]));
    dims.push_back(stage.parallel[axis]);
  }
  const Scalar position = Linearize(graph.scalars, index, dims);
  const int64_t share = Product(dims);
  dims.insert(dims.begin(), parts);

  std::vector<Store> stores;
  Scalars results;
  for (Fold& fold : stage.folds) {
    const ScalarType type = fold.initial[0].type();
    stores.push_back(StoreAt(graph.AddTensor({type, dims}), position, fold.combiner.left[0]));
    Scalar result = fold.initial[0];
    for (int64_t part = 0; part < parts; ++part) {
      const Scalar partial = LoadAt(type, stores.back().tensor, position + part * share);
      result = JoinParts(fold, {result}, {partial})[0];
    }
    results.push_back(result);
    fold.initial = {Identity(graph.scalars, *fold.join, type)};
  }
  Stage epilogue = Epilogue(stage, results);
  stage.final_stores = std::move(stores);
  return epilogue;
}

// The Map that copies what `load` reads into a new tensor with these axes of the reader, which then
// reads the copy.
TiledStage CopyLoad(Graph& graph, TiledStage& reader, Scalar load, const std::vector<int>& axes) {
  TiledStage copy{{.parallel = reader.stage.extents()}, reader.axes};
  Index index;
  Dims dims;
  for (int axis : axes) {
    dims.push_back(copy.stage.parallel[axis]);
    index.push_back(graph.scalars.Axis(axis, dims.back()));
  }
  const TensorId tensor = graph.AddTensor({load.type(), dims});
  const Scalar position = Linearize(graph.scalars, index, dims);
  copy.stage.stores = {StoreAt(tensor, position, load)};
  KeepAxes(copy, axes, {});
  Rewriter from_copy;
  from_copy.Bind(load, LoadAt(load.type(), tensor, position));
  RewriteRoots(reader.stage, from_copy);
  return copy;
}

// The shared axes that `load` depends on, or if `keeps_batch` all but the columns, and then the
// stage's own.
std::vector<int> AxesOfCopy(const TiledStage& reader, Scalar load, bool keeps_batch) {
  std::vector<int> axes;
  for (int axis : reader.axes) {
    const bool is_kept = keeps_batch && axis != reader.column_axis();
    if (is_kept || DependsOnAxis(load, axis)) axes.push_back(axis);
  }
  for (int axis = 0; axis < reader.stage.rank(); ++axis) {
    if (std::ranges::count(reader.axes, axis) == 0 && DependsOnAxis(load, axis))
      axes.push_back(axis);
  }
  return axes;
}

// Whether every tile would read the load's blocks in pieces that lie far apart, as one head's keys
// do among those of the others.
bool IsWorthGathering(const TiledStage& product, Scalar load, const std::vector<int>& axes) {
  constexpr int64_t kMinRows = 512;        // Enough tiles read the copy to repay it.
  constexpr int64_t kMaxPieceBytes = 512;  // The prefetchers follow a longer piece.
  const Dims extents = product.stage.extents();
  const auto own = std::ranges::find(axes, product.column_axis()) + 1;
  const int64_t piece = ProductOf(extents, std::vector<int>(own, axes.end()));
  return extents[product.row_axis()] >= kMinRows &&
         piece * ByteSize(load.type()) <= kMaxPieceBytes &&
         Stride(Position(load), product.column_axis()) != piece;
}

// Sorts the stages into as few sweeps over the columns as they allow. A wide tensor is made in the
// first sweep that needs it, and rows are folded in the last.
void SortIntoSweeps(std::vector<TiledStage>& stages) {
  const int count = static_cast<int>(stages.size());
  HashMap<TensorId, int> producers;
  std::vector<std::vector<int>> readers(count);
  // In half steps: even for a stage that comes before a sweep, and odd for one within it.
  std::vector<int> steps(count);
  const auto gap = [&](int producer, int reader) {
    const bool same_kind = stages[producer].has_columns() == stages[reader].has_columns();
    return same_kind ? 0 : 1;
  };
  for (int i = 0; i < count; ++i) {
    steps[i] = stages[i].has_columns() ? 1 : 0;
    for (Scalar load : Loads(Roots(stages[i].stage))) {
      const auto producer = producers.find(LoadedTensor(load));
      if (producer == producers.end()) continue;
      readers[producer->second].push_back(i);
      steps[i] = std::max(steps[i], steps[producer->second] + gap(producer->second, i));
    }
    for (const Store* store : AllStores(stages[i].stage)) producers[store->tensor] = i;
  }
  const int last_sweep = std::ranges::max(steps) | 1;
  for (int i = count - 1; i >= 0; --i) {
    if (!stages[i].has_columns() || (stages[i].folds_columns() && !stages[i].folds_rows()))
      continue;
    steps[i] = last_sweep;
    for (int reader : readers[i]) steps[i] = std::min(steps[i], steps[reader] - gap(i, reader));
  }
  std::vector<int> order = AxisRange(0, count);
  std::ranges::sort(order, {}, [&](int i) { return std::pair(steps[i], i); });
  std::vector<TiledStage> unsorted = std::exchange(stages, {});
  for (int i : order) stages.push_back(std::move(unsorted[i]));
}

class GroupTiler {
 public:
  GroupTiler(Graph& graph, std::vector<TiledStage> stages, GroupTiling tiling)
      : graph_(graph), stages_(std::move(stages)), tiling_(std::move(tiling)) {}

  std::optional<std::vector<Node>> Build() && {
    if (!ChooseParts()) return std::nullopt;
    DropUnreadWideStores();
    SeparateLookups();
    SeparateEpilogues();
    const std::optional<TileMask> mask = FindMask(graph_, stages_, tiling_.extents);
    if (mask) {
      prologues_ = mask->bounds;
      stages_.insert(stages_.end(), mask->row_bounds.begin(), mask->row_bounds.end());
      stages_.push_back(mask->proof);
    }
    CopyFactors();
    SortIntoSweeps(stages_);
    if (mask) {
      stages_.insert(stages_.begin(), mask->mask);
      tiling_.proof =
          std::ranges::find(stages_, mask->proof.stage, &TiledStage::stage) - stages_.begin();
    }
    std::vector<Node> nodes;
    nodes.reserve(prologues_.size() + 1 + epilogues_.size());
    for (Stage& prologue : prologues_) nodes.push_back(StageNode(std::move(prologue)));
    nodes.push_back(TiledGroupNode(graph_, std::move(stages_), std::move(tiling_), StoresWide));
    for (Stage& epilogue : epilogues_) nodes.push_back(StageNode(std::move(epilogue)));
    return nodes;
  }

 private:
  // False if no number of parts will do, or the folds over rows disagree about the batch axes.
  bool ChooseParts() {
    const auto first = std::ranges::find_if(stages_, &TiledStage::folds_rows);
    if (first == stages_.end()) return true;
    int64_t tasks = 1;
    int64_t tiles = CeilDiv(tiling_.extents.end()[-2], tiling_.tile_rows);
    int64_t blocks = 1;
    int64_t accumulators = 0;
    for (size_t i = 0; i + 2 < tiling_.extents.size(); ++i) {
      (first->is_serial(first->axes[i]) ? tiles : tasks) *= tiling_.extents[i];
    }
    for (const TiledStage& tiled : stages_) {
      if (!tiled.folds_rows()) continue;
      if (!FoldSameBatchAxes(tiled, *first)) return false;
      accumulators += Product(tiled.stage.parallel) * std::ssize(tiled.stage.folds);
      if (tiled.folds_columns()) blocks = CeilDiv(tiling_.extents.back(), tiling_.tile_columns);
    }
    // The parts must take much less memory than a wide tensor would.
    const int64_t affordable = Product(tiling_.extents) / 2 / accumulators;
    tiling_.parts =
        std::max<int64_t>(std::min({CeilDiv(kWantedTasks, tasks), tiles, affordable}), 1);
    return tasks * tiling_.parts >= kMinTasks && tiles * blocks <= kMaxAddedTiles * tiling_.parts;
  }

  void DropUnreadWideStores() {
    HashSet<TensorId> read;
    for (auto tiled = stages_.rbegin(); tiled != stages_.rend(); ++tiled) {
      for (auto* stores : {&tiled->stage.stores, &tiled->stage.final_stores}) {
        std::erase_if(*stores, [&](const Store& store) {
          return !read.contains(store.tensor) && StoresWide(*tiled, store);
        });
      }
      for (Scalar load : Loads(Roots(tiled->stage))) read.insert(LoadedTensor(load));
    }
  }

  // A load that looks up a column of a wide tensor, as a label does, must wait for all of them.
  void SeparateLookups() {
    HashSet<TensorId> wide;
    for (TiledStage& tiled : std::exchange(stages_, {})) {
      const auto is_lookup = [&](Scalar load) {
        return wide.contains(LoadedTensor(load)) && !DependsOnAxis(load, tiled.column_axis());
      };
      while (tiled.has_columns()) {
        const std::vector<Scalar> loads = Loads(Roots(tiled.stage));
        const auto lookup = std::ranges::find_if(loads, is_lookup);
        if (lookup == loads.end()) break;
        const std::vector<int> axes = AxesOfCopy(tiled, *lookup, /*keeps_batch=*/true);
        stages_.push_back(CopyLoad(graph_, tiled, *lookup, axes));
      }
      for (const Store* store : AllStores(tiled.stage)) {
        if (StoresWide(tiled, *store)) wide.insert(store->tensor);
      }
      stages_.push_back(std::move(tiled));
    }
  }

  void SeparateEpilogues() {
    for (TiledStage& tiled : std::exchange(stages_, {})) {
      std::optional<TiledStage> epilogue;
      if (tiled.folds_rows()) {
        epilogues_.push_back(SeparateParts(graph_, tiled, tiling_.parts));
      } else if (tiled.folds_columns()) {
        epilogue = SeparateEpilogue(graph_, tiled);
      }
      stages_.push_back(std::move(tiled));
      if (epilogue) stages_.push_back(*std::move(epilogue));
    }
  }

  void CopyFactors() {
    for (TiledStage& tiled : std::exchange(stages_, {})) {
      if (tiled.has_columns() && AsMatrixProduct(tiled.stage)) {
        for (int side : {0, 1}) CopyIfUseful(tiled, tiled.stage.folds[0].elements[side]);
      }
      stages_.push_back(std::move(tiled));
    }
  }

  // A factor without columns is the same for every block, so each tile copies it once, to the
  // layout that suits. One without rows is the same for every tile, and may be gathered before the
  // group.
  void CopyIfUseful(TiledStage& product, Scalar factor) {
    const std::vector<Scalar> loads = Loads({factor});
    if (loads.size() != 1) return;
    const bool has_columns = DependsOnAxis(loads[0], product.column_axis());
    const std::vector<int> axes = AxesOfCopy(product, loads[0], /*keeps_batch=*/!has_columns);
    if (!has_columns) {
      stages_.push_back(CopyLoad(graph_, product, loads[0], axes));
    } else if (!DependsOnAxis(loads[0], product.row_axis()) &&
               IsWorthGathering(product, loads[0], axes)) {
      prologues_.push_back(CopyLoad(graph_, product, loads[0], axes).stage);
    }
  }

  Graph& graph_;
  std::vector<TiledStage> stages_;
  GroupTiling tiling_;
  std::vector<Stage> prologues_;
  std::vector<Stage> epilogues_;  // Of the folds over rows.
};

}  // namespace

std::optional<std::vector<Node>> TileGroup(Graph& graph, std::vector<TiledStage> stages,
                                           GroupTiling tiling) {
  return GroupTiler(graph, std::move(stages), std::move(tiling)).Build();
}

}  // namespace tenon
