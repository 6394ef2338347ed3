// List scheduling: of the nodes whose inputs are ready, the first in program order goes next,
// unless it is small, or wants to overwrite something that another node has yet to read.
#include <set>
#include <tuple>

#include "core/base/hash_table.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

constexpr int64_t kSmallStagePoints = 64;  // Such a stage runs as early as it can.

// For each result of a block: the tensor whose memory it must end up in, if any.
using Destinations = std::vector<std::optional<TensorId>>;

class Scheduler {
 public:
  Scheduler(const Graph& graph, Block& block, const Destinations& destinations)
      : graph_(graph), block_(block), entries_(block.nodes.size()) {
    for (int index = 0; index < std::ssize(entries_); ++index) Describe(index);
    for (size_t i = 0; i < destinations.size(); ++i) {
      const int producer = tensors_[block.results[i]].producer;
      if (destinations[i] && producer >= 0) WantsToOverwrite(producer, *destinations[i]);
    }
  }

  void Run() {
    for (int index = 0; index < std::ssize(entries_); ++index) Requeue(index);
    std::vector<Node> ordered;
    while (!ready_.empty()) {
      const int index = std::get<int>(ready_.extract(ready_.begin()).value());
      Finish(index);
      ordered.push_back(std::move(block_.nodes[index]));
    }
    block_.nodes = std::move(ordered);
  }

 private:
  using Priority = std::tuple</*blocked*/ bool, /*large*/ bool, /*index*/ int>;

  struct Entry {
    Tensors inputs;
    Tensors overwrites;
    int missing_inputs = 0;  // With the previous node that has effects, if this one has.
    int next_effect = -1;
    bool is_large = true;
    bool is_done = false;
  };

  struct TensorState {
    int producer = -1;
    int readers_left = 0;
    std::vector<int> readers;
    std::vector<int> overwriters;
  };

  void Describe(int index) {
    const Node& node = block_.nodes[index];
    Entry& entry = entries_[index];
    entry.inputs = Inputs(node);
    for (TensorId input : entry.inputs) {
      TensorState& tensor = tensors_[input];
      tensor.readers.push_back(index);
      ++tensor.readers_left;
      entry.missing_inputs += tensor.producer >= 0;
    }
    for (TensorId output : node.outputs) tensors_[output].producer = index;
    for (const Stage& stage : StagesOf(node)) {
      entry.is_large = stage.points() > kSmallStagePoints || stage.is_update();
    }
    for (const Handover& handover : Handovers(graph_, node)) WantsToOverwrite(index, handover.from);
    if (HasEffects(node)) FollowLastEffect(index);
  }

  void FollowLastEffect(int index) {
    if (last_effect_ >= 0) {
      entries_[last_effect_].next_effect = index;
      ++entries_[index].missing_inputs;
    }
    last_effect_ = index;
  }

  void WantsToOverwrite(int index, TensorId tensor) {
    entries_[index].overwrites.push_back(tensor);
    tensors_[tensor].overwriters.push_back(index);
  }

  void Requeue(int index) {
    const Entry& entry = entries_[index];
    if (entry.missing_inputs > 0 || entry.is_done) return;
    const bool blocked = std::ranges::any_of(entry.overwrites, [&](TensorId tensor) {
      return tensors_[tensor].readers_left > std::ranges::binary_search(entry.inputs, tensor);
    });
    ready_.erase({true, entry.is_large, index});
    ready_.insert({blocked, entry.is_large, index});
  }

  void Finish(int index) {
    entries_[index].is_done = true;
    for (TensorId input : entries_[index].inputs) {
      if (--tensors_[input].readers_left > 1) continue;
      for (int overwriter : tensors_[input].overwriters) Requeue(overwriter);
    }
    for (TensorId output : block_.nodes[index].outputs) {
      for (int reader : tensors_[output].readers) {
        --entries_[reader].missing_inputs;
        Requeue(reader);
      }
    }
    if (const int next = entries_[index].next_effect; next >= 0) {
      --entries_[next].missing_inputs;
      Requeue(next);
    }
  }

  const Graph& graph_;
  Block& block_;
  std::vector<Entry> entries_;
  HashMap<TensorId, TensorState> tensors_;
  std::set<Priority> ready_;
  int last_effect_ = -1;
};

void OrderBlock(const Graph& graph, Block& block, const Destinations& destinations) {
  for (Node& node : block.nodes) {
    for (Block& inner : node.blocks) {
      const auto* loop = std::get_if<While>(&node.op);
      const bool is_loop_body = loop != nullptr && &inner == &node.blocks.back();
      OrderBlock(
          graph, inner,
          is_loop_body ? Destinations(loop->carried.begin(), loop->carried.end()) : Destinations());
    }
  }
  Scheduler(graph, block, destinations).Run();
}

}  // namespace

void OrderNodes(Graph& graph) {
  for (GraphFunction& function : graph.functions) {
    Destinations destinations;
    for (std::optional<int> donor : function.donors) {
      destinations.push_back(donor ? std::optional(function.parameters[*donor]) : std::nullopt);
    }
    OrderBlock(graph, function.body, destinations);
  }
}

}  // namespace tenon
