// A scan's stacked outputs start as zeros, which no one ever sees. Filling them costs as much
// memory traffic as the scan's own stores, and on a large machine puts every page far from the core
// that goes on to use it.
#include <utility>

#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/passes.h"
#include "core/compiler/optimize/single_values.h"

namespace tenon {
namespace {

// The value of an integer in iteration i is `first + i * step`.
struct Induction {
  int64_t first = 0;
  int64_t step = 0;
};

// Finds inductions among the integers of one loop. It knows only those that never leave
// [0, INT32_MAX], where nothing wraps and every type of 32 bits or more reads alike.
class InductionFinder {
 public:
  InductionFinder(const Graph& graph, const SingleValues& values, const Node& loop, int64_t count)
      : graph_(graph), values_(values), count_(count) {
    const Tensors& carried = std::get<While>(loop.op).carried;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (graph.elements(carried[i]) != 1 || !IsWideInteger(graph.type(carried[i]).element))
        continue;
      const Scalar next = values.Definition(loop.blocks[1].results[i]);
      const std::optional<Induction> start = OfTensor(loop.operands[i]);
      if (start && start->step == 0 && next == values.LoadOnly(carried[i]) + 1) {
        counters_[carried[i]] = {start->first, 1};
      }
    }
  }

  std::optional<Induction> Of(Scalar x) {
    if (!IsWideInteger(x.type())) return std::nullopt;
    if (const auto found = known_.find(x); found != known_.end()) return found->second;
    std::optional<Induction> induction = Derive(x);
    const bool fits = induction && IsSmall(induction->first) && IsSmall(Last(*induction));
    if (!fits) induction.reset();
    known_[x] = induction;
    return induction;
  }

 private:
  static bool IsWideInteger(ScalarType type) { return !IsFloat(type) && BitWidth(type) >= 32; }
  static bool IsSmall(int64_t value) { return value >= 0 && value <= INT32_MAX; }
  int64_t Last(const Induction& x) const { return x.first + (count_ - 1) * x.step; }
  bool NeverExceeds(const Induction& x, const Induction& y) const {
    return x.first <= y.first && Last(x) <= Last(y);
  }

  std::optional<Induction> OfTensor(TensorId tensor) {
    if (const auto found = counters_.find(tensor); found != counters_.end()) return found->second;
    if (graph_.elements(tensor) != 1) return std::nullopt;
    const Scalar value = values_.Definition(tensor);
    return value == values_.LoadOnly(tensor) ? std::nullopt : Of(value);
  }

  std::optional<Induction> Derive(Scalar x) {
    using enum Opcode;
    const Scalars& operands = x->operands;
    switch (x->opcode) {
      case kConstant: return Induction{IntegerValue(x)};
      case kLoad: return IsTrue(LoadGuard(x)) ? OfTensor(LoadedTensor(x)) : std::nullopt;
      case kConvert:
      case kConvertU: return Of(operands[0]);
      case kSelect: return IsNeverNegative(operands[0]) ? Of(operands[2]) : std::nullopt;
      case kAdd:
      case kSub:
      case kMin:
      case kMinU:
      case kMax: return Combine(x->opcode, operands[0], operands[1]);
      default: return std::nullopt;
    }
  }

  // Whether `test` asks if an induction is negative, as it does for an index from the end.
  bool IsNeverNegative(Scalar test) {
    return test->opcode == Opcode::kLt && IsZero(test->operands[1]) && Of(test->operands[0]);
  }

  static bool IsZero(Scalar x) { return IsConstant(x) && x->immediate == 0; }

  std::optional<Induction> Combine(Opcode opcode, Scalar left, Scalar right) {
    const std::optional<Induction> x = Of(left);
    const bool adds_constant = opcode == Opcode::kAdd && x && IsConstant(right);
    if (adds_constant && IntegerValue(right) < 0) {
      return Induction{x->first + IntegerValue(right), x->step};
    }
    const std::optional<Induction> y = Of(right);
    if (!x || !y) return std::nullopt;
    if (opcode == Opcode::kAdd) return Induction{x->first + y->first, x->step + y->step};
    if (opcode == Opcode::kSub) return Induction{x->first - y->first, x->step - y->step};
    const bool takes_larger = opcode == Opcode::kMax;
    if (NeverExceeds(*x, *y)) return takes_larger ? y : x;
    if (NeverExceeds(*y, *x)) return takes_larger ? x : y;
    return std::nullopt;
  }

  const Graph& graph_;
  const SingleValues& values_;
  const int64_t count_;
  HashMap<TensorId, Induction> counters_;
  HashMap<Scalar, std::optional<Induction>> known_;
};

// Whether the stage, done `count` times, sets each element of the one tensor that it updates.
bool WritesEveryRow(const Graph& graph, const Stage& stage, int64_t count,
                    InductionFinder& inductions) {
  const Store& store = stage.stores[0];
  const bool only_writes = stage.serial.empty() && IsTrue(store.guard) && !store.atomic &&
                           LoadPositions(stage, store.tensor).empty() &&
                           LoadPositions(stage, stage.updated[0]).empty();
  const int64_t row_size = stage.points();
  const int64_t elements = graph.elements(store.tensor);
  if (!only_writes || elements % count != 0 || elements / count != row_size) return false;
  ScalarGraph& scalars = ScalarsOf(stage);
  const Scalar in_row = Linearize(scalars, Axes(scalars, stage.parallel), stage.parallel);
  const Affine start = ToAffine(Position(store) - in_row);
  if (start.constant != 0 || start.terms.size() != 1 || start.terms[0].coefficient != row_size) {
    return false;
  }
  const std::optional<Induction> row = inductions.Of(start.terms[0].atom);
  const bool ascends = row && row->first == 0 && row->step == 1;
  const bool descends = row && row->first == count - 1 && row->step == -1;
  return ascends || descends;
}

class InitialValueDropper {
 public:
  explicit InitialValueDropper(Graph& graph) : graph_(graph), values_(graph) {}

  void Visit(Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) {
      for (Block& inner : node.blocks) Visit(inner);
      values_.Remember(node);
      if (const std::optional<int64_t> count = KnownCount(node)) Drop(node, *count, block);
      block.nodes.push_back(std::move(node));
    }
  }

 private:
  std::optional<int64_t> KnownCount(const Node& node) const {
    const auto* loop = std::get_if<While>(&node.op);
    if (loop == nullptr || !loop->is_counted) return std::nullopt;
    const Scalar value = values_.Definition(node.blocks[0].results[0]);
    const int64_t count = IsConstant(value) ? IntegerValue(value) : 0;
    return count > 1 && count <= INT32_MAX ? std::optional(count) : std::nullopt;
  }

  void Drop(Node& loop, int64_t count, Block& block) {
    const Tensors& carried = std::get<While>(loop.op).carried;
    const Block& body = loop.blocks[1];
    const HashMap<TensorId, int> readers = CountReaders(body);
    InductionFinder inductions(graph_, values_, loop, count);
    for (const Node& node : body.nodes) {
      const auto* update = std::get_if<Stage>(&node.op);
      if (update == nullptr || update->updated.size() != 1) continue;
      const size_t place = std::ranges::find(carried, update->updated[0]) - carried.begin();
      // Nothing else may see the rows that are yet to be written.
      const bool is_private = place < carried.size() && body.results[place] == node.outputs[0] &&
                              readers.at(carried[place]) == 1 && readers.at(node.outputs[0]) == 1;
      if (!is_private || !WritesEveryRow(graph_, *update, count, inductions)) continue;
      loop.operands[place] = graph_.AddTensor(graph_.type(carried[place]));
      block.nodes.push_back({.op = Uninitialized{}, .outputs = {loop.operands[place]}});
    }
  }

  Graph& graph_;
  SingleValues values_;
};

}  // namespace

void DropInitialValues(Graph& graph) {
  for (GraphFunction& function : graph.functions) InitialValueDropper(graph).Visit(function.body);
}

}  // namespace tenon
