#include "core/compiler/optimize/maps.h"

#include <algorithm>

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

Scalar PositionOf(const Graph& graph, Scalar load) {
  return Linearize(load.graph(), LoadIndex(load), graph.type(LoadedTensor(load)).dims);
}

// If `x` takes some bits of a byte, chosen by position, as the elements of a dense array are read:
// that byte. Otherwise `x`.
Scalar WholeByteOf(Scalar x) {
  if (x->opcode != Opcode::kAnd || x.type() != ScalarType::kI8 || !IsConstant(x->operands[1]))
    return x;
  const Scalar shifted = x->operands[0];
  return shifted->opcode == Opcode::kShrU && !shifted->operands[1]->has_loads ? shifted->operands[0]
                                                                              : x;
}

bool IsPlainLoad(Scalar x) { return x->opcode == Opcode::kLoad && IsTrue(LoadGuard(x)); }

}  // namespace

const Stage* AsPlainMap(Graph& graph, const Node& node) {
  const auto* stage = std::get_if<Stage>(&node.op);
  if (stage == nullptr || !stage->is_map() || stage->stores.size() != 1) return nullptr;
  const Store& store = stage->stores[0];
  const bool plain = graph.type(store.tensor).dims == stage->parallel &&
                     store.index == Axes(graph.scalars, stage->parallel);
  return plain ? stage : nullptr;
}

bool IsView(const Stage& map) {
  constexpr int64_t kIotaCost = 2;  // An axis becomes an integer, and that an element.
  const Scalar value = WholeByteOf(ValueOf(map));
  if (!value->has_loads) return Cost(Reachable({value})) <= kIotaCost;
  const auto is_moving_load = [](Scalar load) { return load->axes != 0; };
  return value->opcode == Opcode::kLoad &&
         std::ranges::none_of(Loads(value->operands), is_moving_load);
}

std::optional<TensorId> AsSameElement(const Graph& graph, const Stage& map, Scalar x) {
  const bool is_same = IsPlainLoad(x) && graph.type(LoadedTensor(x)).dims == map.parallel &&
                       std::ranges::equal(LoadIndex(x), map.stores[0].index);
  return is_same ? std::optional(LoadedTensor(x)) : std::nullopt;
}

std::optional<TensorId> ReshapedTensor(const Graph& graph, const Stage& map) {
  const Scalar value = ValueOf(map);
  if (!IsPlainLoad(value) || graph.elements(LoadedTensor(value)) != Product(map.parallel)) {
    return std::nullopt;
  }
  const Scalar own_position = Linearize(value.graph(), map.stores[0].index, map.parallel);
  if (PositionOf(graph, value) != own_position) return std::nullopt;
  return LoadedTensor(value);
}

bool WalksDensely(const Graph& graph, Scalar load, int axis) {
  constexpr int64_t kLongestDenseStride = 4;  // In elements. A vector is still a few plain loads.
  const auto is_short_step = [&](const Term& term) {
    // An index that is read from memory may lead anywhere.
    return DependsOnAxis(term.atom, axis) && !term.atom->has_loads &&
           std::abs(term.coefficient) <= kLongestDenseStride;
  };
  return std::ranges::any_of(ToAffine(PositionOf(graph, load)).terms, is_short_step);
}

bool IsScattered(const Graph& graph, const Stage& map) {
  const std::vector<int> axes = AxisRange(0, map.rank());
  return std::ranges::any_of(Loads({ValueOf(map)}), [&](Scalar load) {
    const auto is_dense = [&](int axis) { return WalksDensely(graph, load, axis); };
    return load->axes != 0 && std::ranges::none_of(axes, is_dense);
  });
}

}  // namespace tenon
