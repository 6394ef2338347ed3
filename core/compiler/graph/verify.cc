// The invariants of a Graph, checked.
#include <algorithm>

#include "core/base/status.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/rename.h"

namespace tenon {
namespace {

absl::Status Expect(bool holds, absl::string_view otherwise) {
  return holds ? absl::OkStatus() : Internal("%s", otherwise);
}

bool HaveSameTypes(const Scalars& a, const Scalars& b) {
  return std::ranges::equal(a, b, {}, &Scalar::type, &Scalar::type);
}

bool IsWellFormed(const Fold& fold) {
  const Combiner& combiner = fold.combiner;
  if (!HaveSameTypes(combiner.left, fold.initial) ||
      !HaveSameTypes(combiner.left, combiner.results) ||
      !HaveSameTypes(combiner.right, fold.elements) || (fold.join && fold.initial.size() != 1)) {
    return false;
  }
  switch (fold.kind) {
    case Fold::Kind::kElements: return fold.elements.size() == fold.initial.size();
    case Fold::Kind::kProducts: return fold.elements.size() == 2 && fold.join == Opcode::kAdd;
    case Fold::Kind::kRecurrence: return fold.elements.empty();
  }
  return false;
}

bool HasThePartsOfItsKind(const Stage& stage) {
  const bool has_folds = stage.is_scan() || stage.kind == Stage::Kind::kReduction;
  if (has_folds == stage.folds.empty() || stage.is_update() == stage.updated.empty() ||
      stage.is_sort() != stage.ordering.has_value()) {
    return false;
  }
  const auto reads_accumulator = [](const Store& store) { return store.value->has_placeholders; };
  if (stage.kind != Stage::Kind::kReduction && !stage.final_stores.empty()) return false;
  switch (stage.kind) {
    case Stage::Kind::kMap: return stage.serial.empty();
    case Stage::Kind::kReduction: return std::ranges::none_of(stage.stores, reads_accumulator);
    case Stage::Kind::kScan: return true;
    case Stage::Kind::kUpdate: return stage.stores.size() == stage.updated.size();
    case Stage::Kind::kSort: return stage.serial.size() == 1;
  }
  return false;
}

bool HasSharedAxes(const Group& group) {
  if (!group.tiling) return true;
  const Dims& shared = group.tiling->extents;
  return std::ranges::equal(group.stages, group.tiling->axes, [&](const Stage& stage, auto axes) {
    if (axes.back() == kNoAxis) axes.pop_back();
    return std::equal(axes.begin(), axes.end(), shared.begin(), [&](int axis, int64_t extent) {
      return axis != kNoAxis && stage.extents()[axis] == extent;
    });
  });
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), states_(graph.tensors.size()) {}

  absl::Status CheckFunction(const GraphFunction& function) {
    TENON_RETURN_IF_ERROR(Define(function.parameters));
    TENON_RETURN_IF_ERROR(CheckBlock(function.body));
    Hide(function.parameters);
    return Expect(function.donors.empty() || function.donors.size() == function.body.results.size(),
                  "it has donors for some of its results only");
  }

 private:
  enum class State : uint8_t { kUndefined, kVisible, kHidden };

  absl::Status Define(const Tensors& tensors) {
    for (TensorId tensor : tensors) {
      if (states_[tensor] != State::kUndefined || graph_.tensors[tensor].constant) {
        return Internal("t%d is defined twice", tensor);
      }
      states_[tensor] = State::kVisible;
    }
    return absl::OkStatus();
  }

  void Hide(const Tensors& tensors) {
    for (TensorId tensor : tensors) states_[tensor] = State::kHidden;
  }

  absl::Status Read(const Tensors& tensors) const {
    for (TensorId tensor : tensors) {
      if (states_[tensor] != State::kVisible && !graph_.tensors[tensor].constant) {
        return Internal("t%d is read where it is not defined", tensor);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ExpectAlike(const Tensors& first, const Tensors& second) const {
    const auto are_alike = [&](TensorId a, TensorId b) {
      if (graph_.phase == Phase::kIndexed) return graph_.type(a) == graph_.type(b);
      return graph_.type(a).element == graph_.type(b).element && graph_.bytes(a) == graph_.bytes(b);
    };
    return Expect(std::ranges::equal(first, second, are_alike),
                  "it hands tensors over to others of another type or number");
  }

  absl::Status CheckAccess(TensorId tensor, ScalarType type, absl::Span<const Scalar> index,
                           Scalar guard) const {
    const size_t rank = graph_.phase == Phase::kIndexed ? graph_.type(tensor).dims.size() : 1;
    const auto is_index = [](Scalar x) { return x.type() == ScalarType::kIndex; };
    if (type != graph_.type(tensor).element || index.size() != rank ||
        !std::ranges::all_of(index, is_index) || guard.type() != ScalarType::kBool) {
      return Internal("an access to t%d has the wrong type, index or guard", tensor);
    }
    return absl::OkStatus();
  }

  absl::Status CheckExpressions(const Stage& stage, const Scalars& bound) const {
    const Index axes = Axes(ScalarsOf(stage), stage.extents());
    for (Scalar x : Reachable(Roots(stage))) {
      if (x->opcode == Opcode::kAxis && std::ranges::count(axes, x) == 0) {
        return Internal("i%d is not an axis of the stage", x->immediate);
      }
      if (x->opcode == Opcode::kPlaceholder && std::ranges::count(bound, x) != 1) {
        return Internal("p%d is not bound once", x->immediate);
      }
      if (x->opcode != Opcode::kLoad) continue;
      TENON_RETURN_IF_ERROR(Read({LoadedTensor(x)}));
      TENON_RETURN_IF_ERROR(CheckAccess(LoadedTensor(x), x.type(), LoadIndex(x), LoadGuard(x)));
    }
    return absl::OkStatus();
  }

  // Defines what the stage stores, and adds that to `stored`.
  absl::Status CheckStage(const Stage& stage, Tensors& stored) {
    const Node alone = StageNode(stage);
    TENON_RETURN_IF_ERROR(Expect(!alone.outputs.empty(), "a stage stores nothing"));
    TENON_RETURN_IF_ERROR(Expect(HasThePartsOfItsKind(stage), "a stage is not of its kind"));
    TENON_RETURN_IF_ERROR(
        Expect(std::ranges::all_of(stage.folds, IsWellFormed), "a fold is malformed"));
    TENON_RETURN_IF_ERROR(Read(stage.updated));
    if (stage.is_update()) {  // It may load its own outputs.
      TENON_RETURN_IF_ERROR(ExpectAlike(stage.updated, alone.outputs));
      TENON_RETURN_IF_ERROR(Define(alone.outputs));
    }
    TENON_RETURN_IF_ERROR(CheckExpressions(stage, DefinitionsOf(alone).placeholders));
    for (const Store* store : AllStores(stage)) {
      TENON_RETURN_IF_ERROR(
          CheckAccess(store->tensor, store->value.type(), store->index, store->guard));
    }
    stored.insert(stored.end(), alone.outputs.begin(), alone.outputs.end());
    return stage.is_update() ? absl::OkStatus() : Define(alone.outputs);
  }

  // Each Check defines the node's outputs.
  absl::Status Check(const Node& node, const Stage& stage) {
    TENON_RETURN_IF_ERROR(Expect(graph_.phase != Phase::kGrouped, "a stage is in no group"));
    Tensors stored;
    TENON_RETURN_IF_ERROR(CheckStage(stage, stored));
    return Expect(stored == node.outputs, "its outputs are not what it stores");
  }

  absl::Status Check(const Node& node, const Group& group) {
    TENON_RETURN_IF_ERROR(Expect(HasSharedAxes(group), "a stage lacks the group's shared axes"));
    Tensors internal;
    for (const Stage& stage : group.stages) {
      const bool must_be_alone = stage.is_update() || stage.is_sort();
      const bool has_rows = !stage.parallel.empty() && stage.parallel[0] % group.rows == 0;
      TENON_RETURN_IF_ERROR(Expect(!must_be_alone || group.stages.size() == 1,
                                   "an update or a sort shares its group"));
      TENON_RETURN_IF_ERROR(Expect(group.rows == 1 || has_rows, "a stage lacks the group's rows"));
      TENON_RETURN_IF_ERROR(CheckStage(stage, internal));
    }
    for (TensorId output : node.outputs) {
      if (std::erase(internal, output) == 0) return Internal("nothing stores t%d", output);
    }
    Hide(internal);
    return absl::OkStatus();
  }

  absl::Status ExpectOneElement(const Tensors& tensors, ScalarType type) const {
    return Expect(tensors.size() == 1 && graph_.elements(tensors[0]) == 1 &&
                      graph_.type(tensors[0]).element == type,
                  "its condition, count or index has the wrong type");
  }

  absl::Status Check(const Node& node, const While& loop) {
    TENON_RETURN_IF_ERROR(Expect(node.blocks.size() == 2, "a loop needs two blocks"));
    TENON_RETURN_IF_ERROR(Define(loop.carried));
    for (const Block& block : node.blocks) TENON_RETURN_IF_ERROR(CheckBlock(block));
    Hide(loop.carried);
    TENON_RETURN_IF_ERROR(ExpectOneElement(node.blocks[0].results,
                                           loop.is_counted ? ScalarType::kI64 : ScalarType::kBool));
    for (const Tensors* values : {&node.operands, &node.blocks[1].results, &node.outputs}) {
      TENON_RETURN_IF_ERROR(ExpectAlike(loop.carried, *values));
    }
    return Define(node.outputs);
  }

  absl::Status Check(const Node& node, const Case&) {
    TENON_RETURN_IF_ERROR(ExpectOneElement(node.operands, ScalarType::kI32));
    for (const Block& branch : node.blocks) {
      TENON_RETURN_IF_ERROR(CheckBlock(branch));
      TENON_RETURN_IF_ERROR(ExpectAlike(branch.results, node.outputs));
    }
    return Define(node.outputs);
  }

  absl::Status Check(const Node& node, const Call& call) {
    const GraphFunction& callee = graph_.functions[call.function];
    TENON_RETURN_IF_ERROR(ExpectAlike(node.operands, callee.parameters));
    TENON_RETURN_IF_ERROR(ExpectAlike(callee.body.results, node.outputs));
    return Define(node.outputs);
  }

  absl::Status Check(const Node& node, const External& external) {
    TENON_RETURN_IF_ERROR(
        Expect(external.aliases.size() == node.outputs.size(), "it lacks an alias entry"));
    return Define(node.outputs);
  }

  absl::Status Check(const Node& node, const Barrier&) {
    TENON_RETURN_IF_ERROR(ExpectAlike(node.operands, node.outputs));
    return Define(node.outputs);
  }

  absl::Status Check(const Node& node, const Uninitialized&) { return Define(node.outputs); }

  absl::Status CheckBlock(const Block& block) {
    for (const Node& node : block.nodes) {
      absl::Status status = Read(node.operands);
      status.Update(std::visit([&](const auto& op) { return Check(node, op); }, node.op));
      if (status.ok()) continue;
      return node.outputs.empty() ? status
                                  : WithContext(status, Format("node t%d", node.outputs[0]));
    }
    TENON_RETURN_IF_ERROR(Read(block.results));
    for (const Node& node : block.nodes) Hide(node.outputs);
    return absl::OkStatus();
  }

  const Graph& graph_;
  std::vector<State> states_;
};

}  // namespace

absl::Status Verify(const Graph& graph) {
  Verifier verifier(graph);
  for (const GraphFunction& function : graph.functions) {
    TENON_RETURN_IF_ERROR(WithContext(verifier.CheckFunction(function), function.name));
  }
  return absl::OkStatus();
}

}  // namespace tenon
