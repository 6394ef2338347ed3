// What the tensors of one element hold, such as a loop's counter and its bound.
#pragma once

#include <cstring>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/graph.h"

namespace tenon {

class SingleValues {
 public:
  explicit SingleValues(Graph& graph) : graph_(graph) {}

  void Remember(const Node& node) {
    const auto* stage = std::get_if<Stage>(&node.op);
    if (stage == nullptr || !stage->is_map()) return;
    const Store& store = stage->stores[0];
    if (graph_.elements(store.tensor) == 1) values_[store.tensor] = store.value;
  }

  Scalar LoadOnly(TensorId tensor) const {
    return LoadAt(graph_.type(tensor).element, tensor, graph_.scalars.Index(0));
  }

  // A constant, the value that a remembered Map stores, or else the tensor's own load.
  Scalar Definition(TensorId tensor) const {
    if (const auto& bytes = graph_.tensors[tensor].constant) {
      uint64_t bits = 0;
      std::memcpy(&bits, bytes->data(), bytes->size());
      return graph_.scalars.Bits(graph_.type(tensor).element, bits);
    }
    const auto found = values_.find(tensor);
    return found == values_.end() ? LoadOnly(tensor) : found->second;
  }

 private:
  Graph& graph_;
  HashMap<TensorId, Scalar> values_;
};

}  // namespace tenon
