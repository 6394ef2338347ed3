// Does the work of a Map or a reduction once along the axes where its operands only repeat.
#include <algorithm>
#include <utility>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

using AxisSet = uint64_t;  // Of AxisBits.

// A stage of fewer points costs less than one more stage would.
constexpr int64_t kMinPoints = 256;

AxisSet AxesOf(absl::Span<const Scalar> expressions) {
  AxisSet axes = 0;
  for (Scalar x : expressions) axes |= x->axes;
  return axes;
}

// Of those numbered from `first` on with these extents, the ones that run.
AxisSet LongAxes(const Dims& extents, size_t first = 0) {
  AxisSet axes = 0;
  for (size_t i = 0; i < extents.size(); ++i) axes |= extents[i] > 1 ? AxisBit(first + i) : 0;
  return axes;
}

Dims Collapsed(Dims extents, AxisSet axes, size_t first = 0) {
  for (size_t i = 0; i < extents.size(); ++i) {
    if ((axes & AxisBit(first + i)) != 0) extents[i] = 1;
  }
  return extents;
}

// All that decides a plain Map's or reduction's results.
Scalars Operands(const Stage& stage) {
  if (stage.is_map()) return {ValueOf(stage)};
  Scalars operands;
  for (const Fold& fold : stage.folds) {
    for (const Scalars* part : {&fold.initial, &fold.elements, &fold.combiner.results}) {
      operands.insert(operands.end(), part->begin(), part->end());
    }
  }
  for (const Store& store : stage.final_stores) operands.push_back(store.value);
  return operands;
}

bool IsPlainReduction(Graph& graph, const Stage& stage) {
  const auto is_plain = [&](const Store& store) {
    return IsTrue(store.guard) && graph.type(store.tensor).dims == stage.parallel &&
           store.index == Axes(graph.scalars, stage.parallel);
  };
  return stage.kind == Stage::Kind::kReduction && stage.stores.empty() &&
         std::ranges::all_of(stage.final_stores, is_plain);
}

// Whether folding one element many times comes to folding it, or a multiple of it, once.
bool FoldsRepeatsAtOnce(const Fold& fold) {
  return fold.kind == Fold::Kind::kElements && fold.join && fold.join != Opcode::kMul &&
         fold.join != Opcode::kXor;
}

// The Map that a reduction of one step is.
Stage AsMap(const Stage& reduction) {
  Rewriter after_step;
  for (const Fold& fold : reduction.folds) {
    after_step.Bind(fold.combiner.left, Combine(fold.combiner, fold.initial, fold.elements));
  }
  Stage map{.parallel = reduction.parallel, .stores = reduction.final_stores};
  RewriteRoots(map, after_step);
  return map;
}

// Takes one step along each of the serial `axes`, which no element depends on.
void FoldRepeats(Stage& stage, AxisSet axes) {
  const Dims serial = Collapsed(stage.serial, axes, stage.parallel.size());
  const int64_t repeats = Product(stage.serial) / Product(serial);
  for (Fold& fold : stage.folds) {
    if (fold.join == Opcode::kAdd) fold.elements[0] = fold.elements[0] * repeats;
  }
  stage.serial = serial;
  if (Product(serial) == 1) stage = AsMap(stage);
}

class Sinker {
 public:
  explicit Sinker(Graph& graph) : graph_(graph) {}

  void Visit(Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) {
      for (Block& inner : node.blocks) Visit(inner);
      if (!Suits(node) || !Shrink(node, block)) block.nodes.push_back(std::move(node));
    }
  }

 private:
  bool Suits(const Node& node) const {
    const auto* stage = std::get_if<Stage>(&node.op);
    if (stage == nullptr || stage->points() < kMinPoints) return false;
    const bool has_bit_per_axis = AxisBit(stage->rank()) != AxisBit(stage->rank() + 1);
    return has_bit_per_axis && (AsPlainMap(graph_, node) || IsPlainReduction(graph_, *stage));
  }

  // Whether plain loads alone show that every axis matters, as they do for most stages.
  bool SurelyVaries(const Stage& stage) const {
    AxisSet axes = 0;
    for (Scalar load : Loads(Operands(stage))) {
      if (!repeats_.contains(LoadedTensor(load))) axes |= load->axes;
    }
    return (LongAxes(stage.extents()) & ~axes) == 0;
  }

  // The same element, read at 0 along the axes where its tensor repeats.
  Scalar AtFirstRepeat(Scalar load) const {
    const auto found = repeats_.find(LoadedTensor(load));
    if (found == repeats_.end()) return load;
    Index index(LoadIndex(load).begin(), LoadIndex(load).end());
    for (size_t axis = 0; axis < index.size(); ++axis) {
      if ((found->second & AxisBit(axis)) != 0) index[axis] = graph_.scalars.Index(0);
    }
    return Load(load.type(), LoadedTensor(load), index, LoadGuard(load));
  }

  // Notes where the node's outputs repeat. Returns whether it has appended a cheaper form.
  bool Shrink(const Node& node, Block& block) {
    if (SurelyVaries(std::get<Stage>(node.op))) return false;
    Stage stage = std::get<Stage>(node.op);
    Rewriter at_first([&](Scalar load) { return AtFirstRepeat(load); });
    RewriteRoots(stage, at_first);
    const AxisSet used = AxesOf(Operands(stage));
    const AxisSet parallel = LongAxes(stage.parallel) & ~used;
    const AxisSet serial = LongAxes(stage.serial, stage.parallel.size()) & ~used;
    if (parallel != 0) {
      for (TensorId output : node.outputs) repeats_[output] = parallel;
    }
    const bool folds_repeats = serial != 0 && std::ranges::all_of(stage.folds, FoldsRepeatsAtOnce);
    const bool is_cheap = stage.is_map() && Cost(Reachable({ValueOf(stage)})) <= kCheapCost;
    if (is_cheap || (parallel == 0 && !folds_repeats)) return false;
    if (folds_repeats) FoldRepeats(stage, serial);
    AddOnceAlong(parallel, std::move(stage), block);
    return true;
  }

  // Appends the stage with one point along the parallel `axes`, and broadcasts of its results.
  void AddOnceAlong(AxisSet axes, Stage stage, Block& block) {
    const Dims whole = std::exchange(stage.parallel, Collapsed(stage.parallel, axes));
    const Index index = Axes(graph_.scalars, stage.parallel);
    std::vector<Store> broadcasts;
    for (Store& store : stage.is_map() ? stage.stores : stage.final_stores) {
      Store& broadcast = broadcasts.emplace_back(store);
      store.tensor = graph_.AddTensor({store.value.type(), stage.parallel});
      store.index = index;
      broadcast.value = Load(store.value.type(), store.tensor, index, store.guard);
    }
    block.nodes.push_back(StageNode(std::move(stage)));
    for (Store& broadcast : broadcasts) {
      block.nodes.push_back(StageNode({.parallel = whole, .stores = {std::move(broadcast)}}));
    }
  }

  Graph& graph_;
  HashMap<TensorId, AxisSet> repeats_;  // The axes along which a tensor's elements are equal.
};

}  // namespace

void SinkBroadcasts(Graph& graph) {
  for (GraphFunction& function : graph.functions) Sinker(graph).Visit(function.body);
}

}  // namespace tenon
