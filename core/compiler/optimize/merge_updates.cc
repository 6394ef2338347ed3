// The gradient of a scan saves a dozen arrays in each iteration, all at the same place in their
// stacks. On many cores, starting each update's tasks takes longer than they do.
#include <utility>

#include "core/base/hash_table.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// More streams of stores than this would thrash a first-level cache.
constexpr size_t kMaxMergedUpdates = 8;

bool WriteAtOnePlace(const Stage& a, const Stage& b) {
  return a.parallel == b.parallel && Position(a.stores[0]) == Position(b.stores[0]) &&
         a.stores[0].guard == b.stores[0].guard;
}

// An update moves up into an earlier one, so nothing that it reads lives longer.
class UpdateMerger {
 public:
  explicit UpdateMerger(const Block& block) : readers_(CountReaders(block)) {}

  void Add(Node node) {
    size_t place = nodes_.size();
    if (MayMerge(node)) place = PlaceOf(node);
    for (TensorId output : node.outputs) available_from_[output] = place + 1;
    if (place == nodes_.size()) return nodes_.push_back(std::move(node));
    const Stage& later = std::get<Stage>(node.op);
    Stage merged = std::get<Stage>(std::move(nodes_[place].op));
    merged.stores.push_back(later.stores[0]);
    merged.updated.push_back(later.updated[0]);
    nodes_[place] = StageNode(std::move(merged));
  }

  std::vector<Node> TakeNodes() && { return std::move(nodes_); }

 private:
  // Another reader of what it overwrites could end up behind it, and cost a copy.
  bool MayMerge(const Node& node) const {
    const auto* stage = std::get_if<Stage>(&node.op);
    return stage != nullptr && stage->updated.size() == 1 && stage->serial.empty() &&
           Work(*stage) >= kMinParallelWork && readers_.at(stage->updated[0]) == 1;
  }

  // That of the update which it joins, or else the end, where others may join it.
  size_t PlaceOf(const Node& node) {
    size_t earliest = 0;
    for (TensorId input : Inputs(node)) earliest = std::max(earliest, available_from_[input]);
    std::erase_if(open_,
                  [&](size_t place) { return StageAt(place).stores.size() == kMaxMergedUpdates; });
    for (auto place = open_.rbegin(); place != open_.rend() && *place >= earliest; ++place) {
      if (WriteAtOnePlace(StageAt(*place), std::get<Stage>(node.op))) return *place;
    }
    return open_.emplace_back(nodes_.size());
  }

  const Stage& StageAt(size_t place) const { return std::get<Stage>(nodes_[place].op); }

  const HashMap<TensorId, int> readers_;
  std::vector<Node> nodes_;
  HashMap<TensorId, size_t> available_from_;  // The first place that may read each.
  std::vector<size_t> open_;                  // The places of the updates that have room.
};

}  // namespace

void MergeUpdates(Graph& graph, const Target& target) {
  if (target.cores <= 2) return;
  ForEachBlock(graph, [](Block& block) {
    UpdateMerger merger(block);
    for (Node& node : block.nodes) merger.Add(std::move(node));
    block.nodes = std::move(merger).TakeNodes();
  });
}

}  // namespace tenon
