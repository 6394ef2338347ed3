// Inline or store: decided from the last Map to the first, when all the places that would compute
// a Map are known.
#include <bit>
#include <cstring>

#include "core/base/hash_table.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/maps.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// How often an element may be computed, on average, in place of being stored and loaded.
constexpr double kCheapRepeats = 4;
constexpr double kCostlyRepeats = 1.25;  // Once, with some overlap at edges.
constexpr double kFewEvaluations = 64;   // In all. They cost less than a kernel of their own.
constexpr size_t kMaxCopies = 32;        // Of a costly map's code.
// Code generation is more than linear in the length of a block.
constexpr int64_t kMaxStageCost = 700;
constexpr double kAssumedTripCount = 1024;
constexpr double kElementsPerLine = 16;  // Of a cache. A transpose in tiles uses them all.
// Fewer elements stay in the first-level cache, however far apart they lie.
constexpr int64_t kMinGatheredElements = 256;

constexpr int64_t kMinExpandedElements = 1 << 16;
constexpr int64_t kMinExpansion = 16;      // How many times larger than its sources.
constexpr int64_t kMaxExpansionCost = 16;  // In instructions.

constexpr int64_t kMaxUnpackingCost = 40;  // In instructions, over all its uses.
// Of each element, by one product. It packs a factor again for every 300 or so.
constexpr int64_t kMaxUnpackedReads = 1024;
// A GPU fetches it again for every tile, of 128 at most, and a vendor's library needs it stored.
constexpr int64_t kMaxUnpackedReadsOnGpu = 256;
// A scale serves a group of so many quantized weights at most.
constexpr int64_t kMaxScaledGroup = 128;

// A stored stage, into which Maps are inlined.
struct Root {
  const Stage* stage;
  int loop_depth;
  int64_t cost = 0;
  HashSet<Scalar> loads;
};

struct Use {
  Root* root;
  Scalar load;
  bool is_factor;  // Of a contraction, which reads it many times.
};

struct TensorFacts {
  bool is_map = false;
  bool is_view = false;    // It only moves data, or reads none.
  bool is_shared = false;  // Several nodes read it.
  int64_t own_cost = 0;
  int64_t full_cost = 1;     // With those Maps before it inlined that are cheap or not shared.
  int64_t source_bytes = 0;  // What those Maps read, up to its own size.
  // It is an Update's operand, or as large as one that it is computed from.
  bool exposes_updated = false;
  // It is a small part of such a tensor. Storing it first lets the Update work in place.
  bool excerpts_updated = false;
  bool must_exist = false;  // Something other than a load needs it.
  bool is_inlined = false;
  std::vector<Use> uses;
};

// A value is computed outside the loops that it does not depend on.
double Evaluations(const Use& use, int loop_depth) {
  const Dims extents = use.root->stage->extents();
  const size_t loops = std::min<size_t>(std::bit_width(use.load->axes), extents.size());
  double count = use.root->loop_depth > loop_depth ? kAssumedTripCount : 1;
  for (size_t axis = 0; axis < loops; ++axis) count *= static_cast<double>(extents[axis]);
  return count;
}

class Inliner {
 public:
  Inliner(Graph& graph, const Target& target, bool fuse)
      : graph_(graph),
        fuse_(fuse),
        most_unpacked_reads_(target.gpu ? kMaxUnpackedReadsOnGpu : kMaxUnpackedReads),
        facts_(graph.tensors.size()),
        sources_(graph.tensors.size()),
        expand_([this](Scalar load) { return FlatLoad(load); }) {
    for (size_t tensor = 0; tensor < sources_.size(); ++tensor) sources_[tensor] = tensor;
  }

  void Run() {
    ForEachBlock(graph_, [&](Block& block) { MarkUpdated(block); });
    for (GraphFunction& function : graph_.functions) {
      Measure(function.body);
      Decide(function.body, 0);
      Rewrite(function.body);
    }
  }

 private:
  // Marks what an Update overwrites, and what becomes that: by a reshape, or by entering a loop or
  // a call. Inner blocks have been marked.
  void MarkUpdated(const Block& block) {
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      if (const auto* loop = std::get_if<While>(&node->op)) {
        for (size_t i = 0; i < loop->carried.size(); ++i) {
          facts_[node->operands[i]].exposes_updated |= facts_[loop->carried[i]].exposes_updated;
        }
        continue;
      }
      for (const Handover& handover : Handovers(graph_, *node)) {
        facts_[handover.from].exposes_updated = true;
      }
      const Stage* map = AsPlainMap(graph_, *node);
      if (map == nullptr || !facts_[node->outputs[0]].exposes_updated) continue;
      if (const auto source = ReshapedTensor(graph_, *map)) facts_[*source].exposes_updated = true;
    }
  }

  void Measure(const Block& block) {
    for (const auto& [tensor, readers] : CountReaders(block))
      facts_[tensor].is_shared |= readers > 1;
    for (const Node& node : block.nodes) {
      for (const Block& inner : node.blocks) Measure(inner);
      if (const Stage* map = AsPlainMap(graph_, node)) MeasureMap(*map);
    }
  }

  void MeasureMap(const Stage& map) {
    const Store& store = map.stores[0];
    TensorFacts& facts = facts_[store.tensor];
    const int64_t elements = graph_.elements(store.tensor);
    facts.is_map = true;
    facts.own_cost = Cost(Reachable({store.value}));
    facts.full_cost = facts.own_cost;
    facts.is_view = IsView(map);
    for (Scalar load : Loads({store.value})) {
      const TensorFacts& source = facts_[LoadedTensor(load)];
      const int64_t source_elements = graph_.elements(LoadedTensor(load));
      // Cheap Maps of it are then computed again, which for a few elements saves no memory.
      const bool stays_stored =
          source.is_shared && source.full_cost > kCheapCost && elements > kFewEvaluations;
      if (source_elements >= elements && !stays_stored) facts.full_cost += source.full_cost - 1;
      const bool sees_through = source.is_map && !stays_stored;
      const int64_t read = sees_through ? source.source_bytes : graph_.bytes(LoadedTensor(load));
      facts.source_bytes = std::min(facts.source_bytes + read, graph_.bytes(store.tensor));
      if (!source.exposes_updated) continue;
      const bool is_small_part = 2 * elements <= source_elements;
      facts.excerpts_updated |= is_small_part;
      facts.exposes_updated |= !is_small_part;
    }
    facts.full_cost = std::min(facts.full_cost, kMaxStageCost);
  }

  void Require(const Tensors& tensors) {
    for (TensorId tensor : tensors) facts_[tensor].must_exist = true;
  }

  void AddUses(Root& root, absl::Span<const Scalar> expressions, bool is_factor) {
    for (Scalar load : Loads(expressions)) {
      if (!root.loads.insert(load).second) continue;
      facts_[LoadedTensor(load)].uses.push_back({&root, load, is_factor});
    }
  }

  bool IsStored(TensorId tensor) const {
    const TensorFacts& facts = facts_[tensor];
    return facts.must_exist || (!facts.is_inlined && !facts.uses.empty());
  }
  bool IsStored(const Node& node) const {
    return std::ranges::any_of(node.outputs, [&](TensorId tensor) { return IsStored(tensor); }) ||
           HasEffects(node);
  }

  void Decide(const Block& block, int loop_depth) {
    Require(block.results);
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      const auto* stage = std::get_if<Stage>(&node->op);
      if (stage != nullptr && ShouldInline(*stage, node->outputs[0], loop_depth)) Inline(*stage);
      if (!IsStored(*node)) continue;
      Require(node->operands);
      for (const Block& inner : node->blocks) {
        Decide(inner, loop_depth + std::holds_alternative<While>(node->op));
      }
      if (stage == nullptr) continue;
      Require(stage->updated);
      Root& root = roots_.emplace_back(Root{stage, loop_depth, facts_[node->outputs[0]].own_cost});
      if (stage->is_contraction()) AddUses(root, stage->folds[0].elements, true);
      AddUses(root, Roots(*stage), false);
    }
  }

  // Whether a view's readers would walk memory in long strides, again and again. Storing it takes
  // those strides once.
  bool RepeatsLongStrides(const Stage& view, const TensorFacts& facts, int loop_depth) const {
    const Scalar load = ValueOf(view);
    if (load->opcode != Opcode::kLoad || view.points() < kMinGatheredElements) return false;
    const int last = view.rank() - 1;
    const bool is_scattered = IsScattered(graph_, view);
    const bool transposes = DependsOnAxis(load, last) && !WalksDensely(graph_, load, last);
    double scattered_reads = 0;
    double lines_crossed = 0;
    for (const Use& use : facts.uses) {
      const Stage& reader = *use.root->stage;
      const bool is_in_loop = use.root->loop_depth > loop_depth;
      // A fold may choose the axis that it walks along, and a product packs its factors.
      const bool walks_across = transposes && reader.is_map() && is_in_loop &&
                                WalksDensely(graph_, use.load, reader.rank() - 1);
      if (walks_across) lines_crossed += Evaluations(use, loop_depth);
      if (is_scattered && (is_in_loop || !use.is_factor)) {
        scattered_reads += Evaluations(use, loop_depth);
      }
    }
    const auto points = static_cast<double>(view.points());
    return scattered_reads > kCheapRepeats * points || lines_crossed > points / kElementsPerLine;
  }

  // Whether the Map spreads little data over a large tensor at little cost, as a mask or a bias by
  // position does. Computing an element is then about as quick as loading it, and takes no room.
  bool IsCheapExpansion(const Stage& map, const TensorFacts& facts) const {
    return map.points() >= kMinExpandedElements && facts.full_cost <= kMaxExpansionCost &&
           facts.uses.size() <= kMaxCopies &&
           facts.source_bytes <= graph_.bytes(map.stores[0].tensor) / kMinExpansion;
  }

  // Whether the Map widens data, as dequantizing does, for products that read each element about
  // once. They then do it as they pack their factors, and only the narrow form crosses memory.
  bool Unpacks(const Stage& map, const TensorFacts& facts, int loop_depth) const {
    const int64_t bytes = graph_.bytes(map.stores[0].tensor);
    const auto reads_once = [&](const Use& use) {
      const Stage& reader = *use.root->stage;
      int64_t most_reads = 1;
      if (use.is_factor && facts.full_cost <= kCheapCost) most_reads = kMaxScaledGroup;
      if (use.is_factor && AsMatrixProduct(reader)) most_reads = most_unpacked_reads_;
      return use.root->loop_depth == loop_depth && reader.points() <= most_reads * map.points();
    };
    const bool is_cheap = facts.full_cost * std::ssize(facts.uses) <= kMaxUnpackingCost;
    const bool saves_a_quarter = facts.source_bytes <= bytes / 4 * 3;
    return is_cheap && saves_a_quarter && std::ranges::all_of(facts.uses, reads_once);
  }

  bool ShouldInline(const Stage& stage, TensorId tensor, int loop_depth) const {
    const TensorFacts& facts = facts_[tensor];
    if (!fuse_ || !facts.is_map || facts.excerpts_updated) return false;
    const int64_t most_cost = facts.is_view ? 2 * kMaxStageCost : kMaxStageCost;
    const auto overflows = [&](const Use& use) {
      return facts.own_cost > 0 && use.root->cost + facts.own_cost > most_cost;
    };
    if (std::ranges::any_of(facts.uses, overflows)) return false;
    if (facts.is_view) return !RepeatsLongStrides(stage, facts, loop_depth);
    if (facts.must_exist) return false;
    if (std::ranges::any_of(facts.uses, &Use::is_factor)) return Unpacks(stage, facts, loop_depth);

    if (IsCheapExpansion(stage, facts)) return true;

    double evaluations = 0;
    for (const Use& use : facts.uses) evaluations += Evaluations(use, loop_depth);
    const auto elements = static_cast<double>(graph_.elements(tensor));
    if (facts.full_cost <= kCheapCost) {
      return evaluations <= std::max(kCheapRepeats * elements, kFewEvaluations);
    }
    return evaluations <= kCostlyRepeats * elements && facts.uses.size() <= kMaxCopies;
  }

  void Inline(const Stage& map) {
    const Store& store = map.stores[0];
    TensorFacts& facts = facts_[store.tensor];
    facts.is_inlined = true;
    // Adding uses can extend this very list, when an index is read from the same tensor.
    for (size_t i = 0; i < facts.uses.size(); ++i) {
      const Use use = facts.uses[i];
      Rewriter at_use(GuardLoads(LoadGuard(use.load)));
      at_use.Bind(store.index, LoadIndex(use.load));
      const Scalar value = at_use(store.value);
      expand_.Redirect(use.load, value);
      use.root->cost += facts.own_cost;
      AddUses(*use.root, {value}, use.is_factor);
    }
  }

  Scalar FlatLoad(Scalar load) {
    const Scalar position =
        Linearize(graph_.scalars, LoadIndex(load), graph_.type(LoadedTensor(load)).dims);
    const TensorId tensor = sources_[LoadedTensor(load)];
    const Scalar in_bounds = InBounds(position, graph_.elements(tensor));
    if (const auto& bytes = graph_.tensors[tensor].constant; bytes && IsConstant(position)) {
      uint64_t bits = 0;
      const int size = ByteSize(load.type());
      if (IsTrue(in_bounds)) std::memcpy(&bits, bytes->data() + position->immediate * size, size);
      return graph_.scalars.Bits(load.type(), bits);
    }
    return Load(load.type(), tensor, {position},
                IsConstant(in_bounds) ? in_bounds : LoadGuard(load));
  }

  void Resolve(Tensors& tensors) const {
    for (TensorId& tensor : tensors) tensor = sources_[tensor];
  }

  // False if the stage turns out to be a plain copy, which is not needed.
  bool RewriteStage(Stage& stage) {
    Resolve(stage.updated);
    RewriteRoots(stage, expand_);
    for (auto* stores : {&stage.stores, &stage.final_stores}) {
      for (Store& store : *stores) {
        store.index = {Linearize(graph_.scalars, store.index, graph_.type(store.tensor).dims)};
      }
    }
    if (!stage.is_map() || stage.stores.size() != 1) return true;
    const Store& store = stage.stores[0];
    const bool is_copy =
        store.value->opcode == Opcode::kLoad && Position(store.value) == Position(store) &&
        graph_.elements(LoadedTensor(store.value)) == graph_.elements(store.tensor);
    if (is_copy) sources_[store.tensor] = LoadedTensor(store.value);
    return !is_copy;
  }

  void Rewrite(Block& block) {
    std::vector<Node> kept;
    for (Node& node : block.nodes) {
      if (!IsStored(node)) continue;
      Resolve(node.operands);
      for (Block& inner : node.blocks) Rewrite(inner);
      auto* stage = std::get_if<Stage>(&node.op);
      if (stage == nullptr || RewriteStage(*stage)) kept.push_back(std::move(node));
    }
    block.nodes = std::move(kept);
    Resolve(block.results);
  }

  Graph& graph_;
  bool fuse_;
  int64_t most_unpacked_reads_;
  std::vector<TensorFacts> facts_;
  Tensors sources_;  // For each tensor: itself, or the one that it is a copy of.
  std::deque<Root> roots_;
  Rewriter expand_;
};

}  // namespace

void InlineMaps(Graph& graph, const Target& target, bool fuse) {
  Inliner(graph, target, fuse).Run();
  graph.phase = Phase::kPositioned;
}

}  // namespace tenon
