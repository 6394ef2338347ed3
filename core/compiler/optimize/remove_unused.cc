#include "core/compiler/optimize/passes.h"

namespace tenon {

void RemoveUnused(Graph& graph) {
  ForEachBlock(graph, [&](Block& block) {
    HashSet<TensorId> read(block.results.begin(), block.results.end());
    const auto is_read = [&](TensorId tensor) { return read.contains(tensor); };
    const auto is_unread = [&](const Store& store) { return !is_read(store.tensor); };
    std::vector<Node> kept;
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      if (std::ranges::none_of(node->outputs, is_read) && !HasEffects(*node)) continue;
      if (auto* stage = std::get_if<Stage>(&node->op); stage != nullptr && stage->updated.empty()) {
        std::erase_if(stage->stores, is_unread);
        std::erase_if(stage->final_stores, is_unread);
        *node = StageNode(std::move(*stage));
      }
      for (TensorId input : Inputs(*node)) read.insert(input);
      kept.push_back(std::move(*node));
    }
    std::ranges::reverse(kept);
    block.nodes = std::move(kept);
  });
}

}  // namespace tenon
