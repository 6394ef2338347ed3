#include "core/compiler/buffers/plan_buffers.h"

#include <cstring>
#include <map>

#include "core/base/status.h"
#include "core/compiler/buffers/actions.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/work.h"

namespace tenon {
namespace {

void CollectCallees(const Block& block, std::vector<int>& callees) {
  for (const Node& node : block.nodes) {
    if (const auto* call = std::get_if<Call>(&node.op)) callees.push_back(call->function);
    for (const Block& inner : node.blocks) CollectCallees(inner, callees);
  }
}

void AddCalleesFirst(const Graph& graph, int function, std::vector<bool>& seen,
                     std::vector<int>& order) {
  if (seen[function]) return;
  seen[function] = true;
  std::vector<int> callees;
  CollectCallees(graph.functions[function].body, callees);
  for (int callee : callees) AddCalleesFirst(graph, callee, seen, order);
  order.push_back(function);
}

bool IsReadyToPlan(const Block& block) {
  return std::ranges::all_of(block.nodes, [](const Node& node) {
    if (std::holds_alternative<Barrier>(node.op)) return node.outputs.empty();
    return !std::holds_alternative<Stage>(node.op) &&
           std::ranges::all_of(node.blocks, IsReadyToPlan);
  });
}

// The earliest tensor that each variable holds, if it holds any.
std::vector<std::optional<TensorId>> TensorsOfVariables(const ActionFunction& function) {
  std::vector<std::optional<TensorId>> tensors(function.variables.size());
  for (const auto& [tensor, variable] : function.variable_of) {
    tensors[variable] = std::min(tensor, tensors[variable].value_or(tensor));
  }
  return tensors;
}

class PlanWriter {
 public:
  PlanWriter(const Graph& graph, int cores, absl::FunctionRef<KernelCall(const Node&)> kernel_for,
             Labeler& labeler, Plan& plan)
      : graph_(graph),
        cores_(cores),
        kernel_for_(kernel_for),
        labeler_(labeler),
        plan_(plan),
        arena_bytes_(graph.functions.size()),
        function_work_(graph.functions.size()) {}

  absl::Status WriteFunction(int number) {
    if (!IsReadyToPlan(graph_.functions[number].body)) {
      return Internal("buffer planning met a barrier with outputs, or a stage outside a group");
    }
    function_ = ToActions(graph_, graph_.functions[number], arena_bytes_);
    TENON_ASSIGN_OR_RETURN(layout_, LayOut(graph_, function_, cores_));
    tensors_ = TensorsOfVariables(function_);
    plan_.work = 0;
    plan_.functions[number] = {WriteSteps(function_.body), layout_.arena_bytes};
    arena_bytes_[number] = layout_.arena_bytes;
    function_work_[number] = plan_.work;
    if (number == 0) LabelArrays(graph_.functions[number]);
    return absl::OkStatus();
  }

 private:
  void LabelArrays(const GraphFunction& entry) {
    for (size_t i = 0; i < plan_.results.size(); ++i) {
      plan_.results[i].label = labeler_.ForArray(entry.body.results[i]);
    }
    std::map<int, int64_t> bytes;  // By label.
    for (VariableId variable : layout_.at_peak) {
      if (!tensors_[variable]) continue;
      const int label = labeler_.ForArray(*tensors_[variable]);
      if (!plan_.labels[label].name.empty()) bytes[label] += function_.variables[variable].bytes;
    }
    for (const auto& [label, sum] : bytes) plan_.temporaries.push_back({label, sum});
  }

  void AddWork(int64_t work) { plan_.work += std::min(work, INT64_MAX - plan_.work); }

  Place PlaceOf(VariableId variable) {
    const Place place = layout_.places[variable];
    if (place.space != Place::Space::kConstant) return place;
    const auto [entry, is_new] = constants_.try_emplace(place.index, plan_.constants.size());
    if (is_new) plan_.constants.push_back(*graph_.tensors[place.index].constant);
    return {place.space, entry->second};
  }

  std::vector<Place> PlacesOf(absl::Span<const VariableId> variables) {
    std::vector<Place> places;
    for (VariableId variable : variables) places.push_back(PlaceOf(variable));
    return places;
  }

  std::vector<Place> OutputPlaces(const Node& node) {
    std::vector<Place> places;
    for (TensorId output : node.outputs)
      places.push_back(PlaceOf(function_.variable_of.at(output)));
    return places;
  }

  Steps WriteSteps(const ActionList& list) {
    Steps steps;
    int batch_end = 0;  // The time of the last action of the latest batch.
    for (const Action& action : list.actions) {
      if (const auto batch = layout_.batches.find(action.time); batch != layout_.batches.end()) {
        batch_end = batch->second;
        steps.push_back({SideBySideStep{}});
      }
      const bool is_in_batch = action.time <= batch_end;
      Write(action, is_in_batch ? std::get<SideBySideStep>(steps.back().action).launches : steps);
    }
    return steps;
  }

  void Write(const Action& action, Steps& steps) {
    if (action.node != nullptr) {
      const bool does_nothing = std::holds_alternative<Uninitialized>(action.node->op) ||
                                std::holds_alternative<Barrier>(action.node->op);
      if (!does_nothing) steps.push_back(WriteStep(action));
      return;
    }
    const int64_t bytes = function_.variables[action.writes[0]].bytes;
    if (bytes == 0 || layout_.places[action.reads[0]] == layout_.places[action.writes[0]]) return;
    const std::optional<TensorId> written = tensors_[action.writes[0]];
    steps.push_back({CopyStep{PlaceOf(action.reads[0]), PlaceOf(action.writes[0]), bytes},
                     labeler_.ForCopy(written ? written : tensors_[action.reads[0]], bytes)});
    AddWork(bytes);
  }

  ExternalStep WriteExternal(const Action& action) {
    constexpr int64_t kWorkPerByte = 64;  // A guess, which suits a small matrix decomposition.
    const Node& node = *action.node;
    ExternalStep step{static_cast<int>(plan_.external_calls.size()), PlacesOf(action.reads),
                      OutputPlaces(node)};
    plan_.external_calls.push_back(*std::get<External>(node.op).call);
    for (TensorId output : node.outputs) {
      AddWork(std::min(graph_.bytes(output), INT64_MAX / kWorkPerByte) * kWorkPerByte);
    }
    return step;
  }

  Step WriteLoop(const While& loop, const Action& action) {
    const Place test = PlaceOf(action.reads[0]);
    const int64_t work_before = std::exchange(plan_.work, 0);
    Steps condition = WriteSteps(action.blocks[0]);
    Steps body = WriteSteps(action.blocks[1]);
    int64_t count = INT64_MAX;
    if (loop.is_counted && test.space == Place::Space::kConstant) {
      std::memcpy(&count, plan_.constants[test.index].data(), sizeof count);
    }
    const int64_t each = std::max<int64_t>(std::exchange(plan_.work, work_before), 1);
    AddWork(count < INT64_MAX / each ? count * each : INT64_MAX);
    if (loop.is_counted) return {RepeatStep{test, std::move(body)}};
    return {WhileStep{std::move(condition), test, std::move(body)}};
  }

  Step WriteStep(const Action& action) {
    const Node& node = *action.node;
    if (action.await) return {*action.await, labeler_.ForAwait(node)};
    if (const auto* loop = std::get_if<While>(&node.op)) return WriteLoop(*loop, action);
    if (std::holds_alternative<Case>(node.op)) {
      CaseStep step{PlaceOf(action.reads[0])};
      for (const ActionList& branch : action.blocks) step.branches.push_back(WriteSteps(branch));
      return {std::move(step)};
    }
    if (const auto* call = std::get_if<Call>(&node.op)) {
      AddWork(function_work_[call->function]);
      const int64_t arena_offset = PlaceOf(action.writes.back()).index;
      return {CallStep{call->function, PlacesOf(action.reads), OutputPlaces(node), arena_offset}};
    }
    if (std::holds_alternative<External>(node.op)) {
      return {WriteExternal(action), labeler_.ForExternal(node)};
    }
    for (const Stage& stage : StagesOf(node)) AddWork(Work(stage));
    const KernelCall call = kernel_for_(node);
    LaunchStep step{call.kernel};
    for (TensorId tensor : call.arguments) {
      step.arguments.push_back(PlaceOf(function_.variable_of.at(tensor)));
    }
    return {std::move(step), call.label};
  }

  const Graph& graph_;
  const int cores_;
  absl::FunctionRef<KernelCall(const Node&)> kernel_for_;
  Labeler& labeler_;
  Plan& plan_;
  std::vector<int64_t> arena_bytes_;  // By function.
  std::vector<int64_t> function_work_;
  HashMap<int64_t, int64_t> constants_;  // From a tensor to its number in the plan.
  ActionFunction function_;
  Layout layout_;
  std::vector<std::optional<TensorId>> tensors_;  // By variable.
};

}  // namespace

absl::Status PlanBuffers(const Graph& graph, int cores,
                         absl::FunctionRef<KernelCall(const Node&)> kernel_for, Labeler& labeler,
                         Plan& plan) {
  std::vector<bool> seen(graph.functions.size());
  std::vector<int> order;
  AddCalleesFirst(graph, 0, seen, order);
  plan.functions.resize(graph.functions.size());
  PlanWriter writer(graph, cores, kernel_for, labeler, plan);
  for (int function : order) TENON_RETURN_IF_ERROR(writer.WriteFunction(function));
  return absl::OkStatus();
}

}  // namespace tenon
