// Loop-invariant code motion.
//
// Invariant nodes are copied in front of their loop, which then reads some of the copies: those
// that save work and fit in a budget of memory. What that leaves unread is for RemoveUnused.
#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/rename.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// What leaves a loop is alive throughout it. That may be this many times the data that the loop
// reads, which holds a matrix's factors, and a little more.
constexpr int64_t kBudgetPerByteRead = 2;
constexpr int64_t kMinBudgetBytes = 1 << 20;
// So few operations cost less than the test that would skip them for a loop of no iterations.
constexpr int64_t kMaxSpeculatedWork = 4096;

using TensorSet = HashSet<TensorId>;

bool ContainsAny(const TensorSet& set, const Tensors& tensors) {
  return std::ranges::any_of(tensors, [&](TensorId tensor) { return set.contains(tensor); });
}

bool HasLoop(const Block& block) {
  return std::ranges::any_of(block.nodes, [](const Node& node) {
    return std::holds_alternative<While>(node.op) || std::ranges::any_of(node.blocks, HasLoop);
  });
}

// The nodes to put in front of a loop, and which of their outputs it is to read.
struct Hoisted {
  std::vector<const Node*> nodes;
  Tensors outputs;
};

// Decides what leaves one block of a loop.
class Chooser {
 public:
  Chooser(Graph& graph, const Block& block, const Tensors& carried, int64_t budget_bytes)
      : graph_(graph), block_(block), budget_bytes_(budget_bytes) {
    TensorSet variant(carried.begin(), carried.end());
    for (const Node& node : block.nodes) {
      Entry& entry = entries_.emplace_back(Entry{&node, Inputs(node), AsPlainMap(graph, node)});
      entry.is_invariant = !HasEffects(node) && !std::holds_alternative<Barrier>(node.op) &&
                           !ContainsAny(variant, entry.inputs);
      if (!entry.is_invariant) variant.insert(node.outputs.begin(), node.outputs.end());
      if (entry.is_invariant && entry.map != nullptr) costs_[node.outputs[0]] = ChainCost(entry);
    }
  }

  Hoisted Choose() && {
    TensorSet read_inside(block_.results.begin(), block_.results.end());
    TensorSet read_outside;
    Hoisted hoisted;
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      const Tensors& outputs = entry->node->outputs;
      const bool is_wanted = !entry->is_invariant || ContainsAny(read_inside, outputs);
      const bool leaves = is_wanted && entry->is_invariant && SavesWork(*entry) && Afford(*entry);
      if (leaves) {
        hoisted.outputs.insert(hoisted.outputs.end(), outputs.begin(), outputs.end());
      } else if (is_wanted) {
        read_inside.insert(entry->inputs.begin(), entry->inputs.end());
        NoteWhatItNeedsStored(*entry);
      }
      if (leaves || ContainsAny(read_outside, outputs)) {
        read_outside.insert(entry->inputs.begin(), entry->inputs.end());
        hoisted.nodes.push_back(entry->node);
      }
    }
    std::ranges::reverse(hoisted.nodes);
    return hoisted;
  }

 private:
  struct Entry {
    const Node* node;
    Tensors inputs;
    const Stage* map;  // Null unless it is a plain one.
    bool is_invariant = false;
  };

  // Instructions for one element, with those of the invariant Maps that would be inlined into it.
  int64_t ChainCost(const Entry& entry) const {
    if (IsScattered(graph_, *entry.map)) return kCheapCost + 1;
    int64_t cost = Cost(Reachable({ValueOf(*entry.map)}));
    for (TensorId input : entry.inputs) {
      const auto source = costs_.find(input);
      if (source != costs_.end() && graph_.elements(input) >= Product(entry.map->parallel)) {
        cost += source->second - 1;
      }
    }
    return std::min(cost, kCheapCost + 1);
  }

  void NoteWhatItNeedsStored(const Entry& entry) {
    const Node& node = *entry.node;
    const auto* stage = std::get_if<Stage>(&node.op);
    if (entry.map != nullptr && IsView(*entry.map)) {
      const bool is_reshape = ReshapedTensor(graph_, *entry.map).has_value();
      if (factors_.contains(node.outputs[0])) Insert(entry.inputs, factors_);
      if (is_reshape && operands_.contains(node.outputs[0])) Insert(entry.inputs, operands_);
    } else if (stage != nullptr && stage->is_contraction()) {
      Insert(entry.inputs, factors_);
    } else if (std::holds_alternative<External>(node.op) || std::holds_alternative<Call>(node.op)) {
      Insert(node.operands, operands_);
      // What it overwrites would have to be copied, which is as slow as a cheap Map.
      for (const Handover& handover : Handovers(graph_, node)) operands_.erase(handover.from);
    }
  }

  static void Insert(const Tensors& tensors, TensorSet& set) {
    set.insert(tensors.begin(), tensors.end());
  }

  // Whether each iteration would store the node's outputs, and not compute them where they are
  // read.
  bool IsStoredAnyway(const Entry& entry) const {
    if (entry.map == nullptr) return true;
    const TensorId output = entry.node->outputs[0];
    if (operands_.contains(output)) return !ReshapedTensor(graph_, *entry.map);
    return factors_.contains(output) && !IsView(*entry.map);
  }

  bool SavesWork(const Entry& entry) const {
    if (std::holds_alternative<Uninitialized>(entry.node->op)) return false;
    return IsStoredAnyway(entry) || costs_.at(entry.node->outputs[0]) > kCheapCost;
  }

  // Takes the node's outputs from the budget, if they fit. Of those that each iteration stores, the
  // largest is free: the loop had room for it.
  bool Afford(const Entry& entry) {
    int64_t bytes = 0;
    for (TensorId output : entry.node->outputs) bytes += graph_.bytes(output);
    const bool is_largest = IsStoredAnyway(entry) && bytes > largest_stored_;
    const int64_t price = is_largest ? largest_stored_ : bytes;
    if (price > budget_bytes_) return false;
    budget_bytes_ -= price;
    if (is_largest) largest_stored_ = bytes;
    return true;
  }

  Graph& graph_;
  const Block& block_;
  int64_t budget_bytes_;
  std::vector<Entry> entries_;
  HashMap<TensorId, int64_t> costs_;  // Of invariant Maps.
  // What the nodes that stay need in memory: as a factor of a product, or whole.
  TensorSet factors_;
  TensorSet operands_;
  int64_t largest_stored_ = 0;
};

class Hoister {
 public:
  explicit Hoister(Graph& graph) : graph_(graph) {}

  void Visit(Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) {
      for (Block& inner : node.blocks) Visit(inner);
      if (std::holds_alternative<While>(node.op)) HoistFromLoop(node, block);
      Add(std::move(node), block);
    }
  }

 private:
  // Appends the node, and notes what is known of its output.
  void Add(Node node, Block& block) {
    if (const Stage* map = AsPlainMap(graph_, node)) {
      const TensorId output = node.outputs[0];
      source_bytes_[output] = std::min(graph_.bytes(output), SourceBytes(Inputs(node)));
      if (graph_.elements(output) == 1) {
        const Scalar value = Rewriter([&](Scalar load) { return Known(load); })(ValueOf(*map));
        if (IsConstant(value)) constants_[output] = value;
      }
    }
    block.nodes.push_back(std::move(node));
  }

  Scalar Known(Scalar load) const {
    const auto found = constants_.find(LoadedTensor(load));
    return found == constants_.end() ? load : found->second;
  }

  // The size of the data behind the tensors, which for a broadcast is less than its own.
  int64_t SourceBytes(const Tensors& tensors) const {
    int64_t bytes = 0;
    for (TensorId tensor : tensors) {
      const auto found = source_bytes_.find(tensor);
      bytes += found == source_bytes_.end() ? graph_.bytes(tensor) : found->second;
      bytes = std::min(bytes, kMaxTensorBytes);
    }
    return bytes;
  }

  Hoisted ChooseFrom(const Node& loop, const Block& block) const {
    const int64_t budget = kMinBudgetBytes + kBudgetPerByteRead * SourceBytes(Inputs(loop));
    return Chooser(graph_, block, std::get<While>(loop.op).carried, budget).Choose();
  }

  // Appends copies of the nodes to `block`, and returns those of their outputs.
  Tensors AddCopies(const Hoisted& hoisted, Block& block) {
    Renaming renaming;
    for (const Node* node : hoisted.nodes) Add(Clone(graph_, *node, renaming), block);
    Tensors outputs = hoisted.outputs;
    renaming.Apply(outputs);
    return outputs;
  }

  // Appends the loop's first test to `block`, and returns whether the body is entered.
  Scalar AddFirstTest(const Node& loop, Block& block) {
    Renaming renaming;
    renaming.Add(std::get<While>(loop.op).carried, loop.operands);
    for (const Node& node : loop.blocks[0].nodes) Add(Clone(graph_, node, renaming), block);
    const TensorId result = renaming(loop.blocks[0].results[0]);
    return Known(Load(ScalarType::kBool, result, {}, graph_.scalars.Bool(true)));
  }

  // The same as AddCopies, in a branch that runs only if `condition` holds.
  Tensors AddCopiesIf(Scalar condition, const Hoisted& hoisted, Block& block) {
    const TensorId index = graph_.AddTensor({ScalarType::kI32, {}});
    const Store store{
        index, {}, ConvertU(Not(condition), ScalarType::kI32), graph_.scalars.Bool(true)};
    Add(StageNode({.stores = {store}}), block);

    Node choice{.op = Case{}, .operands = {index}, .blocks = std::vector<Block>(2)};
    choice.blocks[0].results = AddCopies(hoisted, choice.blocks[0]);
    Block& skipped = choice.blocks[1];
    for (TensorId output : hoisted.outputs) {
      skipped.results.push_back(graph_.AddTensor(graph_.type(output)));
      choice.outputs.push_back(graph_.AddTensor(graph_.type(output)));
    }
    skipped.nodes.push_back({.op = Uninitialized{}, .outputs = skipped.results});
    Add(std::move(choice), block);
    return block.nodes.back().outputs;
  }

  static bool IsCheapToRunInVain(const Hoisted& hoisted) {
    int64_t work = 0;
    for (const Node* node : hoisted.nodes) {
      const auto* stage = std::get_if<Stage>(&node->op);
      if (stage == nullptr) return false;
      work += stage->points() * std::min(Cost(Reachable(Roots(*stage))), kMaxSpeculatedWork);
      if (work > kMaxSpeculatedWork) return false;
    }
    return true;
  }

  // Drops the nodes that define `outputs`, and reads `copies` in their place.
  static void Replace(const Tensors& outputs, const Tensors& copies, Block& block) {
    const TensorSet replaced(outputs.begin(), outputs.end());
    std::erase_if(block.nodes,
                  [&](const Node& node) { return ContainsAny(replaced, node.outputs); });
    Renaming renaming;
    renaming.Add(outputs, copies);
    for (Node& node : block.nodes) renaming.Apply(node);
    renaming.Apply(block.results);
  }

  void HoistFromLoop(Node& loop, Block& outer) {
    Block& condition = loop.blocks[0];
    Block& body = loop.blocks[1];
    const Hoisted from_condition = ChooseFrom(loop, condition);  // It always runs.
    Replace(from_condition.outputs, AddCopies(from_condition, outer), condition);

    const Hoisted hoisted = ChooseFrom(loop, body);
    if (hoisted.outputs.empty()) return;
    if (IsCheapToRunInVain(hoisted)) {
      return Replace(hoisted.outputs, AddCopies(hoisted, outer), body);
    }
    if (HasEffects(condition)) return;
    const Scalar is_entered = AddFirstTest(loop, outer);
    if (IsFalse(is_entered)) return;
    const Tensors copies =
        IsTrue(is_entered) ? AddCopies(hoisted, outer) : AddCopiesIf(is_entered, hoisted, outer);
    Replace(hoisted.outputs, copies, body);
  }

  Graph& graph_;
  HashMap<TensorId, Scalar> constants_;  // Of one element.
  HashMap<TensorId, int64_t> source_bytes_;
};

}  // namespace

void HoistInvariants(Graph& graph) {
  for (GraphFunction& function : graph.functions) {
    if (HasLoop(function.body)) Hoister(graph).Visit(function.body);
  }
}

}  // namespace tenon
