#include "core/compiler/graph/graph.h"

#include <algorithm>
#include <iterator>

#include "core/plan/external_call.h"

namespace tenon {
namespace {

void Append(Tensors& to, const Tensors& from) { to.insert(to.end(), from.begin(), from.end()); }

void CollectUses(const Node& node, Tensors& read, Tensors& defined) {
  Append(read, node.operands);
  Append(defined, node.outputs);
  if (const auto* loop = std::get_if<While>(&node.op)) Append(defined, loop->carried);
  for (const Stage& stage : StagesOf(node)) {
    Append(read, stage.updated);
    for (Scalar load : Loads(Roots(stage))) read.push_back(static_cast<TensorId>(load->immediate));
    for (const Store* store : AllStores(stage)) defined.push_back(store->tensor);
  }
  for (const Block& block : node.blocks) {
    Append(read, block.results);
    for (const Node& inner : block.nodes) CollectUses(inner, read, defined);
  }
}

void VisitBlock(Block& block, absl::FunctionRef<void(Block&)> visit) {
  for (Node& node : block.nodes) {
    for (Block& inner : node.blocks) VisitBlock(inner, visit);
  }
  visit(block);
}

bool AreEqual(const std::vector<CallAttribute>& first, const std::vector<CallAttribute>& second) {
  return std::ranges::equal(first, second, [](const CallAttribute& a, const CallAttribute& b) {
    return a.name == b.name && a.kind == b.kind && a.type == b.type && a.bytes == b.bytes &&
           AreEqual(a.entries, b.entries);
  });
}

}  // namespace

bool Block::operator==(const Block&) const = default;

bool External::operator==(const External& other) const {
  const ExternalCall& a = *call;
  const ExternalCall& b = *other.call;
  return aliases == other.aliases && has_effects == other.has_effects &&
         a.is_custom == b.is_custom && a.target == b.target && a.operands == b.operands &&
         a.results == b.results && AreEqual(a.attributes, b.attributes) && !a.exchange &&
         !b.exchange;
}

TensorId Graph::AddTensor(TensorType type) {
  tensors.push_back({std::move(type), nullptr});
  return static_cast<TensorId>(tensors.size()) - 1;
}

TensorId Graph::AddInteger(int64_t value) {
  const TensorId tensor = AddTensor({ScalarType::kI64, {}});
  tensors[tensor].constant =
      std::make_shared<std::string>(reinterpret_cast<char*>(&value), sizeof value);
  return tensor;
}

Node StageNode(Stage stage) {
  Tensors outputs;
  for (const Store* store : AllStores(stage)) {
    if (std::ranges::count(outputs, store->tensor) == 0) outputs.push_back(store->tensor);
  }
  return {.op = std::move(stage), .outputs = std::move(outputs)};
}

Store StoreInNewTensor(Graph& graph, const Dims& extents, Scalar value) {
  const Scalar position = Linearize(graph.scalars, Axes(graph.scalars, extents), extents);
  return {graph.AddTensor({value.type(), extents}), {position}, value, graph.scalars.Bool(true)};
}

absl::Span<const Stage> StagesOf(const Node& node) {
  if (const auto* stage = std::get_if<Stage>(&node.op)) return {stage, 1};
  if (const auto* group = std::get_if<Group>(&node.op)) return group->stages;
  return {};
}

Tensors Inputs(const Node& node) {
  Tensors read;
  Tensors defined;
  CollectUses(node, read, defined);
  std::ranges::sort(read);
  read.erase(std::unique(read.begin(), read.end()), read.end());
  std::ranges::sort(defined);
  Tensors inputs;
  std::ranges::set_difference(read, defined, std::back_inserter(inputs));
  return inputs;
}

absl::Span<const std::optional<int>> Aliases(const Graph& graph, const Node& node) {
  if (const auto* external = std::get_if<External>(&node.op)) return external->aliases;
  if (const auto* call = std::get_if<Call>(&node.op)) return graph.functions[call->function].donors;
  return {};
}

std::vector<Handover> Handovers(const Graph& graph, const Node& node) {
  std::vector<Handover> handovers;
  for (const Stage& stage : StagesOf(node)) {
    for (size_t i = 0; i < stage.updated.size(); ++i) {
      handovers.push_back({stage.updated[i], stage.stores[i].tensor});
    }
  }
  if (std::holds_alternative<While>(node.op)) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      handovers.push_back({node.operands[i], node.outputs[i]});
    }
  }
  const auto aliases = Aliases(graph, node);
  for (size_t i = 0; i < aliases.size(); ++i) {
    if (aliases[i]) handovers.push_back({node.operands[*aliases[i]], node.outputs[i]});
  }
  return handovers;
}

HashMap<TensorId, int> CountReaders(const Block& block) {
  HashMap<TensorId, int> readers;
  for (TensorId result : block.results) ++readers[result];
  for (const Node& node : block.nodes) {
    for (TensorId input : Inputs(node)) ++readers[input];
  }
  return readers;
}

bool HasEffects(const Node& node) {
  if (const auto* external = std::get_if<External>(&node.op)) return external->has_effects;
  if (const auto* call = std::get_if<Call>(&node.op)) return call->has_effects;
  return std::ranges::any_of(node.blocks, [](const Block& block) { return HasEffects(block); });
}

bool HasEffects(const Block& block) {
  return std::ranges::any_of(block.nodes, [](const Node& node) { return HasEffects(node); });
}

bool StartsExchange(const Node& node) {
  const auto* external = std::get_if<External>(&node.op);
  return external != nullptr && external->call->exchange && external->call->exchange->overlaps;
}

void ForEachBlock(Graph& graph, absl::FunctionRef<void(Block&)> visit) {
  for (GraphFunction& function : graph.functions) VisitBlock(function.body, visit);
}

void ExpandStages(Graph& graph, absl::FunctionRef<std::vector<Stage>(Stage)> expand) {
  ForEachBlock(graph, [&](Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) {
      if (auto* stage = std::get_if<Stage>(&node.op)) {
        for (Stage& part : expand(std::move(*stage))) {
          block.nodes.push_back(StageNode(std::move(part)));
        }
      } else {
        block.nodes.push_back(std::move(node));
      }
    }
  });
}

}  // namespace tenon
