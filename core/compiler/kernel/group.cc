#include "core/compiler/kernel/group.h"

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

// The last stage of the group that reads each tensor.
HashMap<TensorId, int> LastReaders(const Group& group) {
  HashMap<TensorId, int> readers;
  for (int i = 0; i < std::ssize(group.stages); ++i) {
    for (Scalar load : Loads(Roots(group.stages[i]))) readers[LoadedTensor(load)] = i;
  }
  return readers;
}

}  // namespace

// Memory that no later stage reads is used again, so that a long chain stays in the cache.
void PlaceInternalTensors(KernelBuilder& builder, const Graph& graph, const Node& node,
                          Scalar row) {
  struct Slot {
    TensorId memory;
    int64_t bytes;
    int last_reader;
  };
  const auto& group = std::get<Group>(node.op);
  HashMap<TensorId, int> last_readers = LastReaders(group);
  std::vector<Slot> slots;
  Tensors placed = node.outputs;
  for (int i = 0; i < std::ssize(group.stages); ++i) {
    for (const Store* store : AllStores(group.stages[i])) {
      if (std::ranges::count(placed, store->tensor) > 0) continue;
      placed.push_back(store->tensor);
      const int64_t bytes = graph.bytes(store->tensor) / group.rows;
      auto slot = std::ranges::find_if(
          slots, [&](const Slot& s) { return s.last_reader < i && s.bytes >= bytes; });
      if (slot == slots.end())
        slot = slots.insert(slot, {builder.Scratch(ScalarType::kI8, bytes), bytes});
      slot->last_reader = std::max(last_readers[store->tensor], i);
      builder.PlaceIn(slot->memory, store->tensor,
                      row * (graph.elements(store->tensor) / group.rows));
    }
  }
}

Stage RowOf(Stage stage, int64_t rows, Scalar row) {
  if (rows == 1) return stage;
  Dims parallel = stage.parallel;
  parallel[0] /= rows;
  Dims extents = stage.extents();
  extents[0] = parallel[0];
  Index point = Axes(row.graph(), extents);
  point[0] = row * parallel[0] + point[0];
  Reindex(stage, point, parallel, stage.serial);
  return stage;
}

}  // namespace tenon
