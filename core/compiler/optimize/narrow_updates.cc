// Turns a Map over a whole tensor into Updates of the few elements that it can change.
//
// `select(p, update(x), x)` is `x` updated where `p` holds: each `vmap` of a loop or a branch makes
// these. `sum + update(zeros)` is `sum` updated by adding: the gradient of an index makes those.
#include <algorithm>
#include <deque>
#include <utility>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/rename.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// A Map over fewer elements fuses with its neighbours, and costs less than another kernel.
constexpr int64_t kMinElements = 1024;
// A point of an Update costs about as much as so many elements of a Map.
constexpr int64_t kElementsPerPoint = 4;
// How far back a tensor's history is followed, which keeps the pass linear.
constexpr size_t kMaxSteps = 64;

// What one Update does to one of its tensors.
struct Step {
  const Stage* update;
  size_t part;

  const Store& store() const { return update->stores[part]; }
  TensorId before() const { return update->updated[part]; }
  TensorId after() const { return store().tensor; }
  Scalar old_value() const {
    return Load(store().value.type(), after(), store().index, store().guard);
  }
};

// Updates one after another, the latest first.
using Steps = std::vector<Step>;

// What the step adds to an element, if that is all that it does.
std::optional<Scalar> AddendOf(const Step& step) {
  const Scalar value = step.store().value;
  if (value->opcode != Opcode::kAdd) return std::nullopt;
  for (int old : {0, 1}) {
    const Scalar other = value->operands[1 - old];
    if (value->operands[old] != step.old_value()) continue;
    if (std::ranges::count(Loads({other}), step.old_value()) == 0) return other;
  }
  return std::nullopt;
}

// The loads by which the step reads outputs of its own Update.
std::vector<Scalar> OwnLoads(const Step& step) {
  std::vector<Scalar> loads = Loads({step.store().value});
  std::erase_if(loads, [&](Scalar load) {
    return std::ranges::count(step.update->stores, LoadedTensor(load), &Store::tensor) == 0;
  });
  return loads;
}

class Narrower {
 public:
  explicit Narrower(Graph& graph) : graph_(graph) {}

  void Visit(Block& block) {
    Scope own{CountReaders(block)};
    Scope* const outer = std::exchange(scope_, &own);
    for (Node& node : block.nodes) {
      if (const auto* loop = std::get_if<While>(&node.op)) FindSums(node, loop->carried);
      for (Block& inner : node.blocks) Visit(inner);
      const Stage* map = AsPlainMap(graph_, node);
      if (map != nullptr) NoteZeros(*map);
      const bool is_large = map != nullptr && map->points() >= kMinElements;
      if (!is_large || !(NarrowSelect(*map) || NarrowAdd(*map))) Add(std::move(node));
    }
    block.nodes.assign(std::make_move_iterator(own.nodes.begin()),
                       std::make_move_iterator(own.nodes.end()));
    scope_ = outer;
  }

 private:
  // The block that is being rewritten.
  struct Scope {
    HashMap<TensorId, int> readers;
    std::deque<Node> nodes;
    HashMap<TensorId, Step> steps;  // By the tensor after each.
  };

  void Add(Node node) {
    const auto* stage = std::get_if<Stage>(&scope_->nodes.emplace_back(std::move(node)).op);
    for (size_t part = 0; stage != nullptr && part < stage->updated.size(); ++part) {
      scope_->steps.emplace(stage->stores[part].tensor, Step{stage, part});
    }
  }

  void AddNew(Stage stage) {
    Node node = StageNode(std::move(stage));
    for (TensorId input : Inputs(node)) ++scope_->readers[input];
    Add(std::move(node));
  }

  // The Updates that lead to `tensor`, as long as together they touch a small part of it.
  Steps History(TensorId tensor) const {
    Steps steps;
    int64_t room = graph_.elements(tensor) / kElementsPerPoint;
    while (steps.size() < kMaxSteps) {
      const auto found = scope_->steps.find(tensor);
      if (found == scope_->steps.end() || found->second.update->points() > room) break;
      steps.push_back(found->second);
      room -= steps.back().update->points();
      tensor = steps.back().before();
    }
    return steps;
  }

  // Whether the steps can be done in another way, and are then not needed as they are.
  bool AreMovable(const Steps& steps) const {
    return std::ranges::all_of(steps, [&](const Step& step) {
      const auto is_old_value = [&](Scalar load) { return load == step.old_value(); };
      return scope_->readers[step.after()] == 1 &&
             std::ranges::all_of(OwnLoads(step), is_old_value);
    });
  }

  // Adds an Update of `tensor` at the points of `step`, where `guard` holds. In `value`, the
  // step's old value stands for the element that is replaced.
  TensorId AddUpdate(TensorId tensor, const Step& step, Scalar value, Scalar guard) {
    const TensorId result = graph_.AddTensor(graph_.type(tensor));
    const Index& index = step.store().index;
    Rewriter to_result;
    to_result.Bind(step.old_value(), Load(value.type(), result, index, guard));
    Stage update = *step.update;
    update.updated = {tensor};
    update.stores = {{result, index, to_result(value), guard}};
    AddNew(std::move(update));
    return result;
  }

  // Makes the latest Update define the map's tensor.
  void Define(const Stage& map) {
    Node last = std::move(scope_->nodes.back());
    scope_->nodes.pop_back();
    scope_->steps.erase(last.outputs[0]);
    Renaming renaming;
    renaming.Add(last.outputs[0], map.stores[0].tensor);
    renaming.Apply(last);
    Add(std::move(last));
  }

  // Whether the step writes, and `condition` of the map holds for the element that it writes.
  static Scalar WritesWhere(const Step& step, const Stage& map, Scalar condition) {
    const Store& store = step.store();
    Rewriter at_element(GuardLoads(store.guard));
    at_element.Bind(map.stores[0].index, store.index);
    return store.guard & at_element(condition);
  }

  // Does the steps to `tensor`, only where `condition` holds.
  TensorId Redo(TensorId tensor, const Steps& steps, const Stage& map, Scalar condition) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      tensor = AddUpdate(tensor, *step, step->store().value, WritesWhere(*step, map, condition));
    }
    return tensor;
  }

  // Puts back what the steps overwrote, only where `condition` holds. Those elements are saved
  // first, so each step still works in place.
  TensorId Undo(TensorId tensor, const Steps& steps, const Stage& map, Scalar condition) {
    const ScalarType type = graph_.type(tensor).element;
    const Scalar always = graph_.scalars.Bool(true);
    for (const Step& step : steps) {
      const Dims space = step.update->extents();
      const Index point = Axes(graph_.scalars, space);
      const TensorId saved = graph_.AddTensor({type, space});
      const Scalar old_value = Load(type, step.before(), step.store().index, step.store().guard);
      AddNew({.parallel = space, .stores = {{saved, point, old_value, always}}});
      tensor = AddUpdate(tensor, step, Load(type, saved, point, always),
                         WritesWhere(step, map, condition));
    }
    return tensor;
  }

  // Cuts each history at the latest tensor that both pass through, and returns that tensor.
  std::optional<TensorId> FindAncestor(TensorId first, TensorId second, Steps& to_first,
                                       Steps& to_second) const {
    const auto state = [](TensorId last, const Steps& steps, size_t back) {
      return back == 0 ? last : steps[back - 1].before();
    };
    to_first = History(first);
    to_second = History(second);
    for (size_t i = 0; i <= to_first.size(); ++i) {
      for (size_t j = 0; j <= to_second.size(); ++j) {
        const TensorId ancestor = state(first, to_first, i);
        if (ancestor != state(second, to_second, j)) continue;
        to_first.resize(i);
        to_second.resize(j);
        return ancestor;
      }
    }
    return std::nullopt;
  }

  bool NarrowSelect(const Stage& map) {
    const Scalar value = ValueOf(map);
    if (value->opcode != Opcode::kSelect) return false;
    auto first = AsSameElement(graph_, map, value->operands[1]);
    auto second = AsSameElement(graph_, map, value->operands[2]);
    if (!first || !second) return false;
    Steps to_first;
    Steps to_second;
    const std::optional<TensorId> ancestor = FindAncestor(*first, *second, to_first, to_second);
    if (!ancestor) return false;

    Scalar takes_first = value->operands[0];
    if (!AreMovable(to_second)) {
      std::swap(first, second);
      std::swap(to_first, to_second);
      takes_first = Not(takes_first);
    }
    if (!AreMovable(to_second)) return false;
    const TensorId with_first = AreMovable(to_first)
                                    ? Redo(*ancestor, to_first, map, takes_first)
                                    : Undo(*first, to_first, map, Not(takes_first));
    Redo(with_first, to_second, map, Not(takes_first));
    Define(map);
    return true;
  }

  // Adding 0 changes no number but -0, and a sum is -0 only if both of its terms are.
  void NoteZeros(const Stage& map) {
    const Scalar value = ValueOf(map);
    const TensorId output = map.stores[0].tensor;
    if (IsConstant(value) && value->immediate == 0) zeros_.insert(output);
    for (TensorId term : TermsOf(map)) {
      if (AbsorbsZeros(term)) sums_.insert(output);
    }
  }

  bool AbsorbsZeros(TensorId tensor) const {
    return !IsFloat(graph_.type(tensor).element) || zeros_.contains(tensor) ||
           sums_.contains(tensor);
  }

  // The two tensors that the map adds, or none.
  Tensors TermsOf(const Stage& map) const {
    const Scalar value = ValueOf(map);
    if (value->opcode != Opcode::kAdd) return {};
    const auto first = AsSameElement(graph_, map, value->operands[0]);
    const auto second = AsSameElement(graph_, map, value->operands[1]);
    return first && second ? Tensors{*first, *second} : Tensors{};
  }

  // Finds the tensors that a loop starts without a -0, and only adds to.
  void FindSums(const Node& loop, const Tensors& carried) {
    HashMap<TensorId, TensorId> grown_from;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (AbsorbsZeros(loop.operands[i])) grown_from[carried[i]] = carried[i];
    }
    const Block& body = loop.blocks[1];
    for (const Node& node : body.nodes) {
      const Stage* map = AsPlainMap(graph_, node);
      for (TensorId term : map == nullptr ? Tensors() : TermsOf(*map)) {
        if (grown_from.contains(term)) grown_from.emplace(node.outputs[0], grown_from.at(term));
      }
    }
    for (size_t i = 0; i < carried.size(); ++i) {
      const auto source = grown_from.find(body.results[i]);
      if (source != grown_from.end() && source->second == carried[i]) sums_.insert(carried[i]);
    }
  }

  // The steps that make `tensor` of zeros, if each comes to adding a value to its elements.
  std::optional<Steps> AsSparseSum(TensorId tensor) const {
    Steps steps = History(tensor);
    if (steps.empty() || !zeros_.contains(steps.back().before()) || !AreMovable(steps)) {
      return std::nullopt;
    }
    for (const Step& step : steps) {
      const bool sets_zeros_once =
          &step == &steps.back() && step.update->serial.empty() && OwnLoads(step).empty();
      if (!sets_zeros_once && !AddendOf(step)) return std::nullopt;
    }
    return steps;
  }

  TensorId AddTo(TensorId sum, const Steps& steps) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const Scalar addend = AddendOf(*step).value_or(step->store().value);
      sum = AddUpdate(sum, *step, step->old_value() + addend, step->store().guard);
    }
    return sum;
  }

  bool NarrowAdd(const Stage& map) {
    Tensors terms = TermsOf(map);
    if (terms.empty() || terms[0] == terms[1]) return false;
    if (!AsSparseSum(terms[1])) std::swap(terms[0], terms[1]);
    const std::optional<Steps> sparse = AsSparseSum(terms[1]);
    if (!sparse) return false;
    TensorId sum = terms[0];
    if (const std::optional<Steps> also_sparse = AsSparseSum(sum)) {
      sum = AddTo(also_sparse->back().before(), *also_sparse);
    } else if (!AbsorbsZeros(sum)) {
      return false;
    }
    AddTo(sum, *sparse);
    Define(map);
    return true;
  }

  Graph& graph_;
  Scope* scope_ = nullptr;
  HashSet<TensorId> zeros_;  // Every element is +0.
  HashSet<TensorId> sums_;   // No element is -0.
};

}  // namespace

void NarrowUpdates(Graph& graph) {
  for (GraphFunction& function : graph.functions) Narrower(graph).Visit(function.body);
}

}  // namespace tenon
