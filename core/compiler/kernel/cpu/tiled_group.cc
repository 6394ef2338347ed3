// A tiled group. A task takes each of its tiles through the stages: those without columns once,
// and each run of the others, a sweep, block by block. Every such step is an ordinary small stage.
#include <algorithm>

#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/cpu/tile_memory.h"

namespace tenon {
namespace {

using Stages = absl::Span<const TiledStage>;

struct Columns {
  Scalar origin;
  int64_t count = 0;
};

bool Accumulates(const TiledStage& tiled) { return tiled.folds_rows() || tiled.folds_columns(); }

// The Map that sets the stage's accumulators, in memory, to their initial values.
TiledStage Initialization(TiledStage tiled) {
  Stage map{.parallel = tiled.stage.parallel, .stores = tiled.stage.final_stores};
  Store* store = map.stores.data();
  for (const Fold& fold : tiled.stage.folds) {
    for (Scalar initial : fold.initial) store++->value = initial;
  }
  for (int& axis : tiled.axes) {
    if (tiled.is_serial(axis)) axis = kNoAxis;
  }
  return {std::move(map), std::move(tiled.axes)};
}

// Makes the folds go on from the accumulators in memory. A block is folded by itself, if it can be,
// and then joined to them, which keeps the rounding errors of a long sum small.
void ContinueFolds(Stage& stage) {
  Store* store = stage.final_stores.data();
  for (Fold& fold : stage.folds) {
    for (Scalar& initial : fold.initial) {
      const Scalar so_far = LoadAt(initial.type(), store->tensor, Position(*store));
      if (fold.join) store->value = JoinParts(fold, {so_far}, {store->value})[0];
      initial = fold.join ? Identity(initial.graph(), *fold.join, initial.type()) : so_far;
      ++store;
    }
  }
}

std::vector<TiledStage> TiledStages(const Group& group) {
  std::vector<TiledStage> stages;
  stages.reserve(group.stages.size());
  for (size_t i = 0; i < group.stages.size(); ++i) {
    stages.push_back({group.stages[i], group.tiling->axes[i]});
  }
  return stages;
}

class TiledGroupEmitter {
 public:
  TiledGroupEmitter(KernelBuilder& builder, const Graph& graph, const Node& node)
      : builder_(builder),
        scalars_(builder.scalars()),
        graph_(graph),
        outputs_(node.outputs),
        tiling_(*std::get<Group>(node.op).tiling),
        stages_(TiledStages(std::get<Group>(node.op))),
        memory_(builder, graph, tiling_, stages_),
        row_axis_(static_cast<int>(tiling_.extents.size()) - 2),
        blocks_(CeilDiv(tiling_.extents.back(), tiling_.tile_columns)),
        tile_(row_axis_ + 1, scalars_.Index(0)) {}

  // The axes along which tiles are folded together are loops within a task.
  void Emit() {
    const auto folding = std::ranges::find_if(stages_, &TiledStage::folds_rows);
    std::vector<int> task_axes;
    std::vector<int> loop_axes;
    for (int axis = 0; axis <= row_axis_; ++axis) {
      const bool is_folded = folding != stages_.end() && folding->is_serial(folding->axes[axis]);
      (is_folded ? loop_axes : task_axes).push_back(axis);
    }
    const int64_t parts = tiling_.parts;
    builder_.ForTasks(Product(TileCounts(task_axes)) * parts, [&](Scalar task) {
      MoveTo(task_axes, FloorDiv(task, parts));
      part_ = FloorMod(task, parts);
      for (const TiledStage& tiled : stages_) {
        if (tiled.folds_rows()) EmitWhole(Initialization(tiled));
      }
      // The parts take tiles in turn, so that a causal mask leaves them equal work.
      const int64_t tiles = Product(TileCounts(loop_axes));
      builder_.For(FloorDiv(tiles + parts - 1 - part_, parts), [&](Scalar turn) {
        MoveTo(loop_axes, Min(turn * parts + part_, tiles - 1));
        tiling_.proof ? EmitMaskedTile(*tiling_.proof) : EmitStages(stages_);
      });
    });
  }

 private:
  Dims TileCounts(absl::Span<const int> axes) const {
    Dims counts;
    for (int axis : axes) {
      counts.push_back(CeilDiv(tiling_.extents[axis], axis == row_axis_ ? tiling_.tile_rows : 1));
    }
    return counts;
  }

  void MoveTo(absl::Span<const int> axes, Scalar number) {
    const Index place = Delinearize(number, TileCounts(axes));
    for (size_t i = 0; i < axes.size(); ++i) tile_[axes[i]] = place[i];
  }

  // Every tile is whole: the last one overlaps the one before it, whose rows it does not own.
  Scalar FirstOwnRow() const { return tile_[row_axis_] * tiling_.tile_rows; }
  Scalar FirstRow() const {
    return Min(FirstOwnRow(), tiling_.extents[row_axis_] - tiling_.tile_rows);
  }

  // The stage's part in the current tile and these columns, with the rows for its last parallel
  // axis.
  TiledStage Restricted(TiledStage tiled, const Columns& columns) const {
    Dims extents = tiled.stage.extents();
    Index origins(extents.size(), scalars_.Index(0));
    const auto restrict = [&](int axis, Scalar origin, int64_t count) {
      if (axis != kNoAxis) std::tie(origins[axis], extents[axis]) = std::pair(origin, count);
    };
    for (int i = 0; i < row_axis_; ++i) restrict(tiled.axes[i], tile_[i], 1);
    restrict(tiled.row_axis(), FirstRow(), tiling_.tile_rows);
    restrict(tiled.column_axis(), columns.origin, columns.count);
    Index point = Axes(scalars_, extents);
    for (size_t axis = 0; axis < point.size(); ++axis) point[axis] = origins[axis] + point[axis];
    const auto serial_begin = extents.begin() + tiled.stage.parallel.size();
    Reindex(tiled.stage, point, Dims(extents.begin(), serial_begin),
            Dims(serial_begin, extents.end()));

    std::vector<int> parallel;
    std::vector<int> serial;
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      const bool is_batch = std::count(tiled.axes.begin(), tiled.axes.end() - 2, axis) > 0;
      if (!is_batch) (tiled.is_serial(axis) ? serial : parallel).push_back(axis);
    }
    if (std::erase(parallel, tiled.row_axis()) > 0) parallel.push_back(tiled.row_axis());
    KeepAxes(tiled, parallel, serial);
    return tiled;
  }

  // Whether the stage's row belongs to the current tile. It is in terms of the whole stage's axes.
  Scalar OwnsRow(const TiledStage& tiled) const {
    const int64_t rows = tiling_.extents[row_axis_];
    if (rows % tiling_.tile_rows == 0 || tiled.row_axis() == kNoAxis) return scalars_.Bool(true);
    return Le(FirstOwnRow(), scalars_.Axis(tiled.row_axis(), rows));
  }

  std::vector<Store> Placed(const std::vector<Store>& stores, const TiledStage& tiled,
                            const TileCorner& corner) const {
    std::vector<Store> placed;
    for (Store store : stores) {
      if (memory_.Holds(store.tensor)) placed.push_back(memory_.Local(store, corner));
      if (std::ranges::count(outputs_, store.tensor) == 0) continue;
      if (tiled.row_axis() != kNoAxis && DependsOnAxis(Position(store), tiled.row_axis())) {
        store.guard = OwnsRow(tiled);
      } else {
        store.index = {Position(store) + part_ * (graph_.elements(store.tensor) / tiling_.parts)};
      }
      placed.push_back(std::move(store));
    }
    return placed;
  }

  TiledStage WithLocalLoads(TiledStage tiled, const Columns& columns) const {
    const TileCorner corner{FirstRow(), columns.origin};
    Rewriter local_loads([&](Scalar load) {
      return memory_.Holds(LoadedTensor(load)) ? memory_.Local(load, corner) : load;
    });
    RewriteRoots(tiled.stage, local_loads);
    return tiled;
  }

  void EmitPart(const TiledStage& whole, const Columns& columns) {
    TiledStage tiled = WithLocalLoads(whole, columns);
    for (auto* stores : {&tiled.stage.stores, &tiled.stage.final_stores}) {
      *stores = Placed(*stores, tiled, {FirstRow(), columns.origin});
    }
    if (AllStores(tiled.stage).empty()) return;
    if (tiled.folds_rows()) {
      for (Fold& fold : tiled.stage.folds) fold = PartialFold(std::move(fold), OwnsRow(tiled));
    }
    if (Accumulates(tiled)) ContinueFolds(tiled.stage);
    tiled = Restricted(std::move(tiled), columns);
    EmitTileStage(builder_, tiled.stage, tiled.row_axis());
  }

  void EmitWhole(const TiledStage& tiled) {
    EmitPart(tiled, {scalars_.Index(0), tiling_.extents.back()});
  }

  // A last block that is short has code of its own.
  void ForBlocks(absl::FunctionRef<void(Scalar block, const Columns&)> body) {
    const int64_t size = tiling_.tile_columns;
    const int64_t whole = tiling_.extents.back() / size;
    builder_.For(scalars_.Index(whole), [&](Scalar block) { body(block, {block * size, size}); });
    if (whole == blocks_) return;
    body(scalars_.Index(whole), {scalars_.Index(whole * size), tiling_.extents.back() % size});
  }

  void EmitSweep(Stages sweep) {
    for (const TiledStage& tiled : sweep) {
      if (tiled.folds_columns() && !tiled.folds_rows()) EmitWhole(Initialization(tiled));
    }
    ForBlocks([&](Scalar block, const Columns& columns) {
      builder_.If(is_shown_ ? IsSet(*is_shown_, block) : scalars_.Bool(true), [&] {
        for (const TiledStage& tiled : sweep) EmitPart(tiled, columns);
      });
    });
  }

  void EmitStages(Stages stages) {
    while (!stages.empty()) {
      const size_t sweep =
          std::ranges::find_if_not(stages, &TiledStage::has_columns) - stages.begin();
      sweep == 0 ? EmitWhole(stages[0]) : EmitSweep(stages.first(sweep));
      stages.remove_prefix(std::max<size_t>(sweep, 1));
    }
  }

  // Flags are as wide as the numbers that a mask compares.
  static constexpr ScalarType kFlag = ScalarType::kI32;

  Scalar IsSet(TensorId flags, Scalar number) {
    return Ne(builder_.LoadNow(kFlag, flags, number), 0);
  }

  // Sets a flag to whether the boolean that `map` computes is `wanted` anywhere in its part.
  void Search(const TiledStage& map, const Columns& columns, bool wanted, TensorId flags,
              Scalar number) {
    const Stage part = Restricted(WithLocalLoads(map, columns), columns).stage;
    const Scalar value = part.stores[0].value;
    const Fold any = JoinOf(Opcode::kOr, ConvertU(wanted ? value : Not(value), kFlag));
    EmitTileStage(builder_,
                  {.kind = Stage::Kind::kReduction,
                   .serial = part.parallel,
                   .folds = {any},
                   .final_stores = {StoreAt(flags, number, any.combiner.left[0])}},
                  kNoAxis);
  }

  void EmitMaskedTile(int proof) {
    const Scalar zero = scalars_.Index(0);
    is_shown_ = builder_.Scratch(kFlag, blocks_);
    ForBlocks([&](Scalar block, const Columns& columns) {
      Search(stages_[0], columns, true, *is_shown_, block);
    });
    const TensorId has_failed = builder_.Scratch(kFlag, 1);
    const KernelBuilder::Variable tries_left = builder_.NewVariable(scalars_.Index(2));
    builder_.While([&] { return Lt(0, builder_.Get(tries_left)); },
                   [&] {
                     EmitStages(Stages(stages_).subspan(1, proof - 1));
                     Search(stages_[proof], {zero, 0}, false, has_failed, zero);
                     const Scalar failed = IsSet(has_failed, zero);
                     builder_.If(failed, [&] { ShowAllBlocks(); });
                     builder_.Set(tries_left, Select(failed, builder_.Get(tries_left) - 1, 0));
                   });
    EmitStages(Stages(stages_).subspan(proof + 1));
  }

  void ShowAllBlocks() {
    builder_.For(scalars_.Index(blocks_),
                 [&](Scalar block) { builder_.Store(*is_shown_, block, scalars_.Bits(kFlag, 1)); });
  }

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const Graph& graph_;
  const Tensors& outputs_;
  const GroupTiling& tiling_;
  const std::vector<TiledStage> stages_;
  const TileMemory memory_;
  const int row_axis_;  // Among the shared axes.
  const int64_t blocks_;
  Index tile_;  // The current one's number along the batch axes and the rows.
  Scalar part_;
  std::optional<TensorId> is_shown_;  // A flag for each block.
};

}  // namespace

void EmitTiledGroup(KernelBuilder& builder, const Graph& graph, const Node& node) {
  TiledGroupEmitter(builder, graph, node).Emit();
}

}  // namespace tenon
