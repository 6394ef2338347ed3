#include "core/compiler/kernel/cpu/tile_memory.h"

#include <algorithm>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"

namespace tenon {

TileMemory::TileMemory(KernelBuilder& builder, const Graph& graph, const GroupTiling& tiling,
                       const std::vector<TiledStage>& stages)
    : tiling_(tiling) {
  Describe(graph, stages);
  for (const TiledStage& tiled : stages) {
    for (TensorId tensor : StageNode(tiled.stage).outputs) {
      if (!Holds(tensor)) continue;
      LocalTensor& local = locals_.at(tensor);
      local.memory = Allocate(builder, graph.type(tensor).element, local, tiled.stage);
    }
  }
}

void TileMemory::Describe(const Graph& graph, const std::vector<TiledStage>& stages) {
  HashMap<TensorId, LocalTensor> stored;
  int sweep_begin = 0;
  for (int i = 0; i < std::ssize(stages); ++i) {
    const TiledStage& tiled = stages[i];
    if (!tiled.has_columns()) sweep_begin = i + 1;
    for (Scalar load : Loads(Roots(tiled.stage))) {
      const auto found = stored.find(LoadedTensor(load));
      if (found == stored.end()) continue;
      LocalTensor& local = locals_.insert(*found).first->second;
      local.last_reader = i;
      local.outlives_block |= local.producer < sweep_begin;
      local.has_rows_in_lanes |= local.layout.has_columns() || !tiled.folds_rows();
    }
    for (const Store* store : AllStores(tiled.stage)) {
      const std::optional<SharedLayout> layout = SharedLayout::Of(tiled, Position(*store));
      if (!layout) continue;
      stored.try_emplace(store->tensor,
                         LocalTensor{*layout, graph.elements(store->tensor) / layout->points(), i});
    }
    if (!tiled.folds_columns() || tiled.folds_rows()) continue;
    for (const Store& accumulator : tiled.stage.final_stores) {
      locals_.insert(*stored.find(accumulator.tensor)).first->second.has_rows_in_lanes = true;
    }
  }
}

// A block of one tensor lies where the same block of the one before it did. A stage may overwrite
// its own input if it reads each element just where it writes.
TensorId TileMemory::Allocate(KernelBuilder& builder, ScalarType type, const LocalTensor& local,
                              const Stage& producer) {
  const int64_t per_column = local.rest * tiling_.tile_rows;
  if (!local.layout.has_columns()) return builder.Scratch(type, per_column);
  if (!local.outlives_block) return builder.Scratch(type, per_column * tiling_.tile_columns);
  const int64_t bytes = per_column * ByteSize(type);
  const bool may_overwrite = local.rest == 1 && !AsMatrixProduct(producer);
  auto strip = std::ranges::find_if(strips_, [&](const Strip& s) {
    const bool is_free = s.last_reader < local.producer + (may_overwrite ? 1 : 0);
    return is_free && s.bytes_per_column == bytes && s.type == type;
  });
  if (strip == strips_.end()) {
    const TensorId memory = builder.Scratch(type, per_column * tiling_.extents.back());
    strip = strips_.insert(strip, {memory, type, bytes});
  }
  strip->last_reader = local.last_reader;
  return strip->memory;
}

Scalar TileMemory::LocalPosition(const LocalTensor& local, Scalar position,
                                 const TileCorner& corner) const {
  const Index coordinates = local.layout.Coordinates(position);
  const Scalar row = coordinates.end()[-2] - corner.row;
  const Scalar rest = local.layout.Rest(position);
  if (!local.has_rows_in_lanes) return row * local.rest + rest;
  Scalar column = coordinates.back();
  if (local.layout.has_columns() && !local.outlives_block) column = column - corner.column;
  return (column * local.rest + rest) * tiling_.tile_rows + row;
}

Scalar TileMemory::Local(Scalar load, const TileCorner& corner) const {
  const LocalTensor& local = locals_.at(LoadedTensor(load));
  return Load(load.type(), local.memory, {LocalPosition(local, Position(load), corner)},
              LoadGuard(load));
}

Store TileMemory::Local(const Store& store, const TileCorner& corner) const {
  const LocalTensor& local = locals_.at(store.tensor);
  return StoreAt(local.memory, LocalPosition(local, Position(store), corner), store.value);
}

}  // namespace tenon
