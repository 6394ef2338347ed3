// Giving the tensors and placeholders of nodes other names: to share, copy or compare them.
#pragma once

#include "core/compiler/graph/graph.h"

namespace tenon {

// What a node defines, in its blocks too, in an order that depends on its form alone.
struct Definitions {
  Tensors tensors;
  Scalars placeholders;
};
Definitions DefinitionsOf(const Node& node);

class Renaming {
 public:
  void Add(TensorId from, TensorId to) { tensors_[from] = to; }
  void Add(const Tensors& from, const Tensors& to);
  void Add(const Definitions& from, const Definitions& to);

  TensorId operator()(TensorId tensor) const;
  void Apply(Tensors& tensors) const;
  // Renames what is defined and what is read. The first leaves the node's blocks alone.
  void ApplyOutsideBlocks(Node& node) const;
  void Apply(Node& node) const;

 private:
  void Apply(Stage& stage) const;

  HashMap<TensorId, TensorId> tensors_;
  HashMap<Scalar, Scalar> placeholders_;
};

// A copy of `node` that reads what `renaming` says, and defines new tensors, which are added to it.
Node Clone(Graph& graph, const Node& node, Renaming& renaming);

// Whether the nodes differ only in the names of what they define.
bool AreEquivalent(const Graph& graph, const Node& first, const Node& second);

}  // namespace tenon
