// Chooses which stages to merge. A merged stage takes the place of one of its two parts, where
// nothing in between depends on the move, so no cycle can form.
#include "core/base/hash_table.h"
#include "core/compiler/gpu_block.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/library_product.h"
#include "core/compiler/optimize/merge_pair.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

constexpr int64_t kMaxMergedCost = 800;  // In instructions. A longer body is slow to compile.
// Of two stages together. They seldom share a third of their work, and trying takes long.
constexpr int64_t kMaxCostWorthTrying = kMaxMergedCost * 3 / 2;
constexpr size_t kMaxMergedStores = 48;
constexpr size_t kMaxCandidates = 8;  // For each stage, so that the pass takes linear time.

class Merger {
 public:
  Merger(const Graph& graph, const Block& block, const Target& target)
      : graph_(graph), target_(target) {
    if (target.has_matrix_library) readers_ = CountReaders(block);
  }

  void Add(Node node) {
    const Tensors inputs = Inputs(node);
    int place = static_cast<int>(slots_.size());
    if (auto* stage = std::get_if<Stage>(&node.op)) {
      place = MergeWithEarlier(*stage, inputs);
      for (Scalar load : Loads(Roots(*stage))) {
        if (load->axes != 0) last_reader_[load] = place;
      }
      node = StageNode(std::move(*stage));
    }
    for (TensorId output : node.outputs) producer_[output] = place;
    for (int slot : Producers(inputs)) slots_[slot].is_read |= slot != place;
    if (place == std::ssize(slots_)) slots_.emplace_back();
    slots_[place].node = std::move(node);
  }

  std::vector<Node> TakeNodes() && {
    std::vector<Node> nodes;
    for (Slot& slot : slots_) {
      if (slot.node) nodes.push_back(*std::move(slot.node));
    }
    return nodes;
  }

 private:
  struct Slot {
    std::optional<Node> node;  // Empty once it has moved down.
    bool is_read = false;
  };

  static void SortLatestFirst(std::vector<int>& slots) {
    std::ranges::sort(slots, std::greater());
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  }

  // Latest first.
  std::vector<int> Producers(const Tensors& tensors) const {
    std::vector<int> slots;
    for (TensorId tensor : tensors) {
      const auto found = producer_.find(tensor);
      if (found == producer_.end() || found->second == std::ssize(slots_)) continue;
      slots.push_back(found->second);
    }
    SortLatestFirst(slots);
    return slots;
  }

  std::vector<int> Siblings(const Stage& stage) const {
    std::vector<int> slots;
    for (Scalar load : Loads(Roots(stage))) {
      const auto found = last_reader_.find(load);
      if (found != last_reader_.end()) slots.push_back(found->second);
    }
    SortLatestFirst(slots);
    return slots;
  }

  const Stage* StageAt(int slot) const {
    return slots_[slot].node ? std::get_if<Stage>(&slots_[slot].node->op) : nullptr;
  }

  // A library takes no epilogue but the rounding of its sums, which are then not stored.
  bool StaysWithLibrary(const Stage& product, const Stage& reader, Stage& merged) const {
    const TensorId sums = product.final_stores[0].tensor;
    if (LoadPositions(reader, sums).empty() || readers_.at(sums) != 1) return false;
    std::erase_if(merged.final_stores, [&](const Store& store) { return store.tensor == sums; });
    return AsLibraryProduct(merged, target_).has_value();
  }

  bool Absorb(int slot, Stage& stage) const {
    const Stage* earlier = StageAt(slot);
    if (earlier == nullptr) return false;
    const int64_t apart = Cost(Reachable(Roots(*earlier))) + Cost(Reachable(Roots(stage)));
    if (apart > kMaxCostWorthTrying) return false;
    std::optional<Stage> merged = MergePair(graph_, *earlier, stage);
    if (!merged || AllStores(*merged).size() > kMaxMergedStores ||
        Cost(Reachable(Roots(*merged))) > kMaxMergedCost ||
        Loads(Roots(*merged)).size() > kMaxFusedTensors) {
      return false;
    }
    if (AsLibraryProduct(*earlier, target_) && !StaysWithLibrary(*earlier, stage, *merged)) {
      return false;
    }
    stage = *std::move(merged);
    return true;
  }

  // Returns the slot that `stage`, with what it has absorbed, belongs in. Moving up is preferred,
  // since it shortens lifetimes.
  int MergeWithEarlier(Stage& stage, const Tensors& inputs) {
    std::vector<int> candidates = Producers(inputs);
    const int earliest_place = candidates.empty() ? 0 : candidates.front();
    for (int slot : Siblings(stage)) {
      if (std::ranges::count(candidates, slot) == 0) candidates.push_back(slot);
    }
    candidates.resize(std::min(candidates.size(), kMaxCandidates));

    const int end = static_cast<int>(slots_.size());
    bool may_move_up = true;
    for (int slot : candidates) {
      const bool moves_up = may_move_up && slot >= earliest_place;
      if ((!moves_up && slots_[slot].is_read) || !Absorb(slot, stage)) continue;
      if (moves_up) return slot;
      slots_[slot].node.reset();
      may_move_up = false;
    }
    return end;
  }

  const Graph& graph_;
  const Target& target_;
  HashMap<TensorId, int> readers_;  // Counted only for a library's products.
  std::vector<Slot> slots_;
  HashMap<TensorId, int> producer_;
  HashMap<Scalar, int> last_reader_;  // By load.
};

}  // namespace

void MergeStages(Graph& graph, const Target& target) {
  ForEachBlock(graph, [&](Block& block) {
    Merger merger(graph, block, target);
    for (Node& node : block.nodes) merger.Add(std::move(node));
    block.nodes = std::move(merger).TakeNodes();
  });
}

}  // namespace tenon
