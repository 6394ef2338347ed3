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

// `product`, storing into `result` what `transpose` would.
Stage Transposed(Stage product, const Stage& transpose, TensorId result) {
  const Store& store = transpose.stores[0];
  Index old_axes(LoadIndex(store.value).begin(), LoadIndex(store.value).end());
  for (Scalar axis : Axes(ScalarsOf(product), product.serial, product.parallel.size())) {
    old_axes.push_back(axis);
  }
  Reindex(product, old_axes, transpose.parallel, product.serial);
  product.final_stores[0].tensor = result;
  product.final_stores[0].index = store.index;
  return product;
}

// The one tensor whose elements the map converts, each in its place.
std::optional<TensorId> ConvertedTensor(const Graph& graph, const Stage& map) {
  const std::vector<Scalar> loads = Loads({ValueOf(map)});
  if (loads.size() != 1) return std::nullopt;
  Rewriter without_load;
  without_load.Bind(loads[0], loads[0].graph().Placeholder(loads[0].type()));
  if (without_load(ValueOf(map))->axes != 0) return std::nullopt;
  return AsSameElement(graph, map, loads[0]);
}

// What it replaces is left unread, for InlineMaps to drop.
class TransposeAbsorber {
 public:
  TransposeAbsorber(Graph& graph, const Block& block)
      : graph_(graph), readers_(CountReaders(block)) {}

  void Add(Node node) {
    const std::optional<TensorId> source = TransposedTensor(graph_, node);
    if (source && Absorb(std::get<Stage>(node.op), *source)) return;
    if (const auto* stage = std::get_if<Stage>(&node.op)) {
      if (stage->is_contraction() || AsPlainMap(graph_, node))
        makers_[node.outputs[0]] = nodes_.size();
    }
    nodes_.push_back(std::move(node));
  }

  std::vector<Node> TakeNodes() && { return std::move(nodes_); }

 private:
  // The product or the map that makes `tensor`, if only one node reads that.
  const Stage* SoleSource(TensorId tensor) const {
    const auto found = makers_.find(tensor);
    if (found == makers_.end() || readers_.at(tensor) > 1) return nullptr;
    return &std::get<Stage>(nodes_[found->second].op);
  }

  // One map may stand between them, such as the rounding of a product of narrow floats.
  bool Absorb(Stage transpose, TensorId source) {
    const Stage* maker = SoleSource(source);
    if (maker == nullptr) return false;
    if (maker->is_contraction()) {
      nodes_.push_back(StageNode(Transposed(*maker, transpose, transpose.stores[0].tensor)));
      return true;
    }
    const std::optional<TensorId> sums = ConvertedTensor(graph_, *maker);
    const Stage* product = sums ? SoleSource(*sums) : nullptr;
    if (product == nullptr || !product->is_contraction()) return false;

    const TensorId turned = graph_.AddTensor({graph_.type(*sums).element, transpose.parallel});
    Stage turned_product = Transposed(*product, transpose, turned);
    Store& store = transpose.stores[0];
    store.value = Rewriter([&](Scalar load) {
      return Load(load.type(), turned, store.index, LoadGuard(load));
    })(ValueOf(*maker));
    nodes_.push_back(StageNode(std::move(turned_product)));
    nodes_.push_back(StageNode(std::move(transpose)));
    return true;
  }

  Graph& graph_;
  const HashMap<TensorId, int> readers_;
  std::vector<Node> nodes_;
  HashMap<TensorId, size_t> makers_;  // Places in `nodes_`.
};

}  // namespace

void AbsorbTransposes(Graph& graph) {
  ForEachBlock(graph, [&](Block& block) {
    TransposeAbsorber absorber(graph, block);
    for (Node& node : block.nodes) absorber.Add(std::move(node));
    block.nodes = std::move(absorber).TakeNodes();
  });
}

}  // namespace tenon
