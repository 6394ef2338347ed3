// A product can write its result either way round at no cost. The gradient of a dense layer's
// weights arrives as the transpose of a product, and can then share a kernel with its update.
#include <algorithm>

#include "core/base/hash_table.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// The tensor whose last two axes `node` exchanges, if that is all that it does.
std::optional<TensorId> TransposedTensor(Graph& graph, const Node& node) {
  const Stage* map = AsPlainMap(graph, node);
  if (map == nullptr || map->rank() < 2) return std::nullopt;
  const Store& store = map->stores[0];
  if (store.value->opcode != Opcode::kLoad || !IsTrue(LoadGuard(store.value))) return std::nullopt;
  Index index = store.index;
  Dims dims = map->parallel;
  std::iter_swap(index.end() - 1, index.end() - 2);
  std::iter_swap(dims.end() - 1, dims.end() - 2);
  const TensorId source = LoadedTensor(store.value);
  const bool matches =
      graph.type(source).dims == dims && std::ranges::equal(LoadIndex(store.value), index);
  return matches ? std::optional(source) : std::nullopt;
}

// `product`, storing straight into the result of `transpose`.
Stage Transposed(Stage product, const Stage& transpose) {
  const Store& store = transpose.stores[0];
  Index old_axes(LoadIndex(store.value).begin(), LoadIndex(store.value).end());
  for (Scalar axis : Axes(ScalarsOf(product), product.serial, product.parallel.size())) {
    old_axes.push_back(axis);
  }
  Reindex(product, old_axes, transpose.parallel, product.serial);
  product.final_stores[0].tensor = store.tensor;
  product.final_stores[0].index = store.index;
  return product;
}

void AbsorbInBlock(Graph& graph, Block& block) {
  HashMap<TensorId, int> readers = CountReaders(block);
  HashMap<TensorId, const Stage*> products;
  for (Node& node : block.nodes) {
    const auto* stage = std::get_if<Stage>(&node.op);
    if (stage == nullptr) continue;
    if (stage->is_contraction()) products[node.outputs[0]] = stage;
    const std::optional<TensorId> source = TransposedTensor(graph, node);
    if (source && products.contains(*source) && readers[*source] == 1) {
      node = StageNode(Transposed(*products[*source], *stage));
    }
  }
}

}  // namespace

void AbsorbTransposes(Graph& graph) {
  ForEachBlock(graph, [&](Block& block) { AbsorbInBlock(graph, block); });
}

}  // namespace tenon
