#include "core/compiler/graph/rename.h"

#include <algorithm>

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

// For a const or a mutable stage.
template <typename AnyStage, typename Visit>
void ForEachCombiner(AnyStage& stage, Visit visit) {
  for (auto& fold : stage.folds) visit(fold.combiner);
  if (stage.ordering && stage.ordering->less) visit(*stage.ordering->less);
}

void Collect(const Node& node, Definitions& found) {
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  append(found.tensors, node.outputs);
  if (const auto* loop = std::get_if<While>(&node.op)) append(found.tensors, loop->carried);
  for (const Stage& stage : StagesOf(node)) {
    ForEachCombiner(stage, [&](const Combiner& combiner) {
      append(found.placeholders, combiner.left);
      append(found.placeholders, combiner.right);
    });
    if (stage.ordering) found.placeholders.push_back(stage.ordering->position);
  }
  for (const Block& block : node.blocks) {
    for (const Node& inner : block.nodes) Collect(inner, found);
  }
}

}  // namespace

Definitions DefinitionsOf(const Node& node) {
  Definitions found;
  Collect(node, found);
  return found;
}

void Renaming::Add(const Tensors& from, const Tensors& to) {
  for (size_t i = 0; i < from.size(); ++i) Add(from[i], to[i]);
}

void Renaming::Add(const Definitions& from, const Definitions& to) {
  Add(from.tensors, to.tensors);
  for (size_t i = 0; i < from.placeholders.size(); ++i) {
    placeholders_[from.placeholders[i]] = to.placeholders[i];
  }
}

TensorId Renaming::operator()(TensorId tensor) const {
  const auto found = tensors_.find(tensor);
  return found == tensors_.end() ? tensor : found->second;
}

void Renaming::Apply(Tensors& tensors) const {
  for (TensorId& tensor : tensors) tensor = (*this)(tensor);
}

void Renaming::Apply(Stage& stage) const {
  Apply(stage.updated);
  for (auto* stores : {&stage.stores, &stage.final_stores}) {
    for (Store& store : *stores) store.tensor = (*this)(store.tensor);
  }
  Rewriter rewriter([this](Scalar load) {
    return Load(load.type(), (*this)(LoadedTensor(load)), LoadIndex(load), LoadGuard(load));
  });
  bool changes = std::ranges::any_of(
      Loads(Roots(stage)), [&](Scalar load) { return tensors_.contains(LoadedTensor(load)); });
  const auto rename = [&](Scalar& placeholder) {
    const auto found = placeholders_.find(placeholder);
    if (found == placeholders_.end()) return;
    rewriter.Bind(placeholder, found->second);
    placeholder = found->second;
    changes = true;
  };
  ForEachCombiner(stage, [&](Combiner& combiner) {
    std::ranges::for_each(combiner.left, rename);
    std::ranges::for_each(combiner.right, rename);
  });
  if (stage.ordering) rename(stage.ordering->position);
  if (changes) RewriteRoots(stage, rewriter);
}

void Renaming::ApplyOutsideBlocks(Node& node) const {
  if (tensors_.empty()) return;
  Apply(node.operands);
  Apply(node.outputs);
  if (auto* loop = std::get_if<While>(&node.op)) Apply(loop->carried);
  if (auto* stage = std::get_if<Stage>(&node.op)) Apply(*stage);
  if (auto* group = std::get_if<Group>(&node.op)) {
    for (Stage& stage : group->stages) Apply(stage);
  }
}

void Renaming::Apply(Node& node) const {
  ApplyOutsideBlocks(node);
  for (Block& block : node.blocks) {
    for (Node& inner : block.nodes) Apply(inner);
    Apply(block.results);
  }
}

Node Clone(Graph& graph, const Node& node, Renaming& renaming) {
  const Definitions old_names = DefinitionsOf(node);
  Definitions new_names = old_names;
  for (TensorId& tensor : new_names.tensors) tensor = graph.AddTensor(graph.type(tensor));
  for (Scalar& x : new_names.placeholders) x = graph.scalars.Placeholder(x.type());
  renaming.Add(old_names, new_names);
  Node copy = node;
  renaming.Apply(copy);
  return copy;
}

bool AreEquivalent(const Graph& graph, const Node& first, const Node& second) {
  const Definitions to = DefinitionsOf(first);
  const Definitions from = DefinitionsOf(second);
  const auto type_of = [&](TensorId tensor) -> const TensorType& { return graph.type(tensor); };
  if (!std::ranges::equal(to.tensors, from.tensors, {}, type_of, type_of) ||
      !std::ranges::equal(to.placeholders, from.placeholders, {}, &Scalar::type, &Scalar::type)) {
    return false;
  }
  Renaming renaming;
  renaming.Add(from, to);
  Node renamed = second;
  renaming.Apply(renamed);
  return renamed == first;
}

}  // namespace tenon
