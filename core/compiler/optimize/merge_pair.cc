#include "core/compiler/optimize/merge_pair.h"

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"

namespace tenon {
namespace {

bool Stores(const Stage& stage, TensorId tensor) {
  return std::ranges::count(AllStores(stage), tensor, &Store::tensor) > 0;
}

// The store that defines all of `tensor` alone, if `stores` has it.
const Store* SoleStore(const std::vector<Store>& stores, TensorId tensor) {
  if (std::ranges::count(stores, tensor, &Store::tensor) != 1) return nullptr;
  return &*std::ranges::find(stores, tensor, &Store::tensor);
}

// If `position` takes every value below `size` once as its axes run: the stride of each axis.
std::optional<Dims> PermutedStrides(Scalar position, const Dims& extents, int64_t size) {
  Affine sum = ToAffine(position);
  if (sum.constant != 0 || sum.terms.size() != extents.size()) return std::nullopt;
  std::ranges::sort(sum.terms, {}, &Term::coefficient);
  Dims strides(extents.size());
  int64_t covered = 1;
  for (const Term& term : sum.terms) {
    if (term.atom->opcode != Opcode::kAxis || term.coefficient != covered) return std::nullopt;
    strides[term.atom->immediate] = covered;
    covered *= extents[term.atom->immediate];
  }
  return covered == size ? std::optional(strides) : std::nullopt;
}

// Rewrites the axes of `map` as the point whose permuted position is `position`.
void MoveToPosition(Stage& map, const Dims& strides, Scalar position) {
  Index point;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    point.push_back(FloorMod(FloorDiv(position, strides[axis]), map.parallel[axis]));
  }
  Reindex(map, point, {}, {});
}

// Replaces the loads in `reader` of what `writer` stores by the values in `stores`, which are at
// the same point. False if one is at another position.
bool Forward(const Stage& writer, const std::vector<Store>& stores, Stage& reader) {
  bool complete = true;
  Rewriter forward([&](Scalar load) {
    if (!Stores(writer, LoadedTensor(load))) return load;
    const Store* store = SoleStore(stores, LoadedTensor(load));
    if (store != nullptr && Position(*store) == Position(load)) return store->value;
    complete = false;
    return load;
  });
  RewriteRoots(reader, forward);
  return complete;
}

template <typename T>
void Append(std::vector<T>& to, const std::vector<T>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

// A fold along rows ends one row at a time, so its epilogue is not vectorised.
bool EpilogueWouldBeSlow(const Stage& stage, const Stage& map) {
  constexpr int64_t kMinRows = 8;   // Fewer would not fill a vector anyway.
  constexpr int64_t kJoinCost = 8;  // In instructions, of adding up a vector's lanes.
  constexpr int64_t kLanes = 16;
  if (!FoldsAlongRows(stage) || AsMatrixProduct(stage) || map.points() < kMinRows) return false;
  const int64_t row_cost = Product(stage.serial) / kLanes + kJoinCost;
  return Cost(Reachable(Roots(map))) > row_cost;
}

// `map` runs at each point where `stage` stores what `load` reads.
std::optional<Stage> AsEpilogue(const Graph& graph, Stage stage, Stage map, Scalar load) {
  const TensorId tensor = LoadedTensor(load);
  const bool is_final = SoleStore(stage.final_stores, tensor) != nullptr;
  std::vector<Store>& stores = is_final ? stage.final_stores : stage.stores;
  const Store* store = SoleStore(stores, tensor);
  const auto strides = PermutedStrides(Position(load), map.parallel, graph.elements(tensor));
  if (store == nullptr || !strides) return std::nullopt;
  // Transposing is cheaper on the way in than on the way out.
  if (!strides->empty() && strides->back() != 1) return std::nullopt;
  if (is_final && EpilogueWouldBeSlow(stage, map)) return std::nullopt;
  MoveToPosition(map, *strides, Position(*store));
  if (!Forward(stage, stores, map)) return std::nullopt;
  Append(stores, map.stores);
  return stage;
}

// `map` runs at each point of `stage`, where `load` reads it.
std::optional<Stage> AsPrologue(const Graph& graph, Stage map, Stage stage, Scalar load) {
  const int64_t size = graph.elements(LoadedTensor(load));
  const Store* store = SoleStore(map.stores, LoadedTensor(load));
  if (store == nullptr || !PermutedStrides(Position(load), stage.extents(), size)) {
    return std::nullopt;
  }
  const auto strides = PermutedStrides(Position(*store), map.parallel, size);
  if (!strides) return std::nullopt;
  MoveToPosition(map, *strides, Position(load));
  if (!Forward(map, map.stores, stage)) return std::nullopt;
  Append(stage.stores, map.stores);
  return stage;
}

bool IsPlainFold(const Stage& stage) { return CanRegroup(stage) && !AsMatrixProduct(stage); }

std::optional<Stage> AsSiblings(Stage first, Stage second) {
  if (!Forward(first, first.stores, second)) return std::nullopt;
  Append(first.folds, second.folds);
  Append(first.stores, second.stores);
  Append(first.final_stores, second.final_stores);
  return first;
}

}  // namespace

std::optional<Stage> MergePair(const Graph& graph, const Stage& first, const Stage& second) {
  for (const Stage* stage : {&first, &second}) {
    if (stage->is_update() || stage->is_sort()) return std::nullopt;
  }
  const std::vector<Scalar> loads = Loads(Roots(second));
  const auto link =
      std::ranges::find_if(loads, [&](Scalar load) { return Stores(first, LoadedTensor(load)); });
  if (link != loads.end()) {
    if (second.is_map()) return AsEpilogue(graph, first, second, *link);
    if (first.is_map() && IsPlainFold(second)) return AsPrologue(graph, first, second, *link);
  }
  const bool alike =
      (first.is_map() && second.is_map()) || (IsPlainFold(first) && IsPlainFold(second));
  if (!alike || first.parallel != second.parallel || first.serial != second.serial) {
    return std::nullopt;
  }
  return AsSiblings(first, second);
}

}  // namespace tenon
