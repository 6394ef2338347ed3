#include "core/compiler/buffers/actions.h"

#include <deque>
#include <utility>

namespace tenon {
namespace {

using Variables = std::vector<VariableId>;

class ActionWriter {
 public:
  ActionWriter(const Graph& graph, absl::Span<const int64_t> arena_bytes)
      : graph_(graph), arena_bytes_(arena_bytes) {}

  ActionFunction Write(const GraphFunction& function) && {
    const Tensors& results = function.body.results;
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      out_.results.push_back(Add({graph_.bytes(results[i]), Place{Place::Space::kResult, i}}));
      if (i < std::ssize(function.donors) && function.donors[i]) {
        out_.variable_of[function.parameters[*function.donors[i]]] = out_.results.back();
      }
    }
    for (int64_t i = 0; i < std::ssize(function.parameters); ++i) {
      const TensorId parameter = function.parameters[i];
      if (out_.variable_of.contains(parameter)) continue;
      out_.variable_of[parameter] =
          Add({graph_.bytes(parameter), Place{Place::Space::kParameter, i}});
    }
    out_.body = WriteBlock(function.body, out_.results);
    return std::move(out_);
  }

 private:
  VariableId Add(Variable variable) {
    out_.variables.push_back(variable);
    return static_cast<VariableId>(out_.variables.size()) - 1;
  }

  VariableId VariableOf(TensorId tensor) {
    const auto [entry, is_new] = out_.variable_of.try_emplace(tensor);
    if (is_new) {
      Variable variable{graph_.bytes(tensor)};
      if (graph_.tensors[tensor].constant) variable.home = Place{Place::Space::kConstant, tensor};
      entry->second = Add(variable);
    }
    return entry->second;
  }

  Variables VariablesOf(const Tensors& tensors) {
    Variables variables;
    for (TensorId tensor : tensors) variables.push_back(VariableOf(tensor));
    return variables;
  }

  void Copy(VariableId from, VariableId to, ActionList& list) {
    list.actions.push_back({.reads = {from}, .writes = {to}, .time = ++time_});
  }

  // All at once, through temporaries, since a source may also be a destination. Such sources go
  // first, so that their memory is free for the others.
  void CopyTogether(const Variables& from, const Variables& to, ActionList& list) {
    const HashSet<VariableId> destinations(to.begin(), to.end());
    Variables temporaries(to.size());
    for (bool overwritten : {true, false}) {
      for (size_t i = 0; i < to.size(); ++i) {
        if (destinations.contains(from[i]) != overwritten) continue;
        temporaries[i] = Add({out_.variables[to[i]].bytes});
        Copy(from[i], temporaries[i], list);
      }
    }
    for (size_t i = 0; i < to.size(); ++i) Copy(temporaries[i], to[i], list);
  }

  // The exchanges that a block has started and not yet waited for. They end in this order.
  using Started = std::deque<const Node*>;

  // How many of them must have ended before `node` may run.
  static int CountAwaited(const Started& started, const Node& node) {
    if (started.empty()) return 0;
    const Tensors inputs = Inputs(node);
    const auto is_read = [&](TensorId result) {
      return std::ranges::binary_search(inputs, result);
    };
    int count = started.size();
    while (count > 0 && std::ranges::none_of(started[count - 1]->outputs, is_read)) --count;
    return count;
  }

  void Await(int count, Started& started, ActionList& list) {
    for (int i = 0; i < count; ++i) {
      const Node& exchange = *started.front();
      started.pop_front();
      Action action{.node = &exchange,
                    .reads = VariablesOf(exchange.operands),
                    .time = ++time_,
                    .await = AwaitStep{static_cast<int>(started.size())}};
      for (TensorId result : exchange.outputs) action.reads.push_back(VariableOf(result));
      list.actions.push_back(std::move(action));
    }
  }

  ActionList WriteBlock(const Block& block, const Variables& destinations) {
    ActionList list{.begin = ++time_};
    Started started;
    for (const Node& node : block.nodes) {
      Await(CountAwaited(started, node), started, list);
      Action action = std::visit([&](const auto& op) { return Prepare(node, op, list); }, node.op);
      action.node = &node;
      list.actions.push_back(std::move(action));
      if (StartsExchange(node)) started.push_back(&node);
    }
    Await(started.size(), started, list);
    CopyTogether(VariablesOf(block.results), destinations, list);
    list.end = ++time_;
    return list;
  }

  // Each Prepare adds to `list` the copies that come before the node, and returns its action.

  Action Prepare(const Node& node, const Group& group, ActionList& list) {
    const Stage& stage = group.stages[0];
    if (!stage.is_update()) {
      return {
          .reads = VariablesOf(Inputs(node)), .writes = VariablesOf(node.outputs), .time = ++time_};
    }
    for (size_t i = 0; i < stage.updated.size(); ++i) {
      Copy(VariableOf(stage.updated[i]), VariableOf(stage.stores[i].tensor), list);
    }
    // The outputs carry on from the copies, so they count as read rather than as written.
    Action action{.reads = VariablesOf(node.outputs), .time = ++time_};
    for (Scalar load : Loads(Roots(stage))) action.reads.push_back(VariableOf(load->immediate));
    return action;
  }

  Action Prepare(const Node& node, const While& loop, ActionList& list) {
    const Variables initial = VariablesOf(node.operands);
    Action action{.writes = VariablesOf(loop.carried)};
    for (size_t i = 0; i < initial.size(); ++i) {
      Copy(initial[i], action.writes[i], list);
      out_.variable_of[node.outputs[i]] = action.writes[i];
    }
    action.time = ++time_;
    action.blocks.push_back(WriteBlock(node.blocks[0], {}));
    action.reads = VariablesOf(node.blocks[0].results);
    action.blocks.push_back(WriteBlock(node.blocks[1], action.writes));
    return action;
  }

  Action Prepare(const Node& node, const Case&, ActionList&) {
    Action action{
        .reads = VariablesOf(node.operands), .writes = VariablesOf(node.outputs), .time = ++time_};
    for (const Block& branch : node.blocks) {
      action.blocks.push_back(WriteBlock(branch, action.writes));
    }
    return action;
  }

  // An output that aliases an operand carries on from a copy of it, as an Update's does.
  Action PrepareCall(const Node& node, ActionList& list) {
    const auto aliases = Aliases(graph_, node);
    Action action{.reads = VariablesOf(node.operands)};
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const VariableId output = VariableOf(node.outputs[i]);
      if (aliases.empty() || !aliases[i]) {
        action.writes.push_back(output);
        continue;
      }
      Copy(action.reads[*aliases[i]], output, list);
      action.reads[*aliases[i]] = output;
    }
    action.time = ++time_;
    return action;
  }

  Action Prepare(const Node& node, const Call& call, ActionList& list) {
    Action action = PrepareCall(node, list);
    action.writes.push_back(Add({arena_bytes_[call.function]}));
    return action;
  }

  Action Prepare(const Node& node, const External&, ActionList& list) {
    return PrepareCall(node, list);
  }

  Action Prepare(const Node& node, const Uninitialized&, ActionList&) {
    return {.writes = VariablesOf(node.outputs), .time = ++time_};
  }

  Action Prepare(const Node&, const Barrier&, ActionList&) { return {.time = ++time_}; }

  // The passes have left none. PlanBuffers refuses one.
  Action Prepare(const Node&, const Stage&, ActionList&) { return {.time = ++time_}; }

  const Graph& graph_;
  absl::Span<const int64_t> arena_bytes_;
  ActionFunction out_;
  int time_ = 0;
};

}  // namespace

ActionFunction ToActions(const Graph& graph, const GraphFunction& function,
                         absl::Span<const int64_t> arena_bytes) {
  return ActionWriter(graph, arena_bytes).Write(function);
}

}  // namespace tenon
