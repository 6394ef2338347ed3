// A function as actions on mutable variables: the form in which buffers are planned.
//
// Every hand-over of a tensor (into an Update, around a loop, out of a branch or function) starts
// as a copy. Sharing then removes each copy whose two sides can live in one buffer.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/hash_table.h"
#include "core/compiler/graph/graph.h"
#include "core/plan/plan.h"

namespace tenon {

using VariableId = int32_t;

struct Variable {
  int64_t bytes = 0;
  std::optional<Place> home;  // Of a parameter, a result, or a constant, indexed by its TensorId.

  bool is_read_only() const { return home && home->space != Place::Space::kResult; }
};

struct Action;

struct ActionList {
  std::vector<Action> actions;
  int begin = 0;  // Times, before the first action and after the last.
  int end = 0;
};

struct Action {
  const Node* node = nullptr;  // Null for a copy.
  // A While reads its predicate, after the condition; a Case its index.
  std::vector<VariableId> reads;
  // What a While carries, or each branch of a Case sets. A Call's last is the callee's arena.
  std::vector<VariableId> writes;
  std::vector<ActionList> blocks;
  int time = 0;
  // If set, this waits for the exchange that `node` started, and reads all that the exchange uses.
  std::optional<AwaitStep> await;
};

struct ActionFunction {
  std::vector<Variable> variables;
  HashMap<TensorId, VariableId> variable_of;
  std::vector<VariableId> results;
  ActionList body;
};

// `graph` has been grouped. `arena_bytes` has the arena size of each function that this one calls.
ActionFunction ToActions(const Graph& graph, const GraphFunction& function,
                         absl::Span<const int64_t> arena_bytes);

// A variable's value is needed from the time `begin` to the time `end`.
struct LiveRange {
  int begin = 0;
  int end = 0;
  VariableId variable = 0;
};

// The ranges of all variables but the read-only ones.
std::vector<LiveRange> LiveRanges(const ActionFunction& function);

// Runs of small launches that do not depend on each other: the times of the first and the last.
using Batches = std::map<int, int>;

// Those worth running side by side on `cores`. `buffer_of` tells which variables share memory.
Batches FindBatches(const ActionFunction& function, int cores,
                    absl::FunctionRef<VariableId(VariableId)> buffer_of);

// Where each variable lies, and how large the arena is.
struct Layout {
  std::vector<Place> places;
  int64_t arena_bytes = 0;
  std::vector<VariableId> at_peak;  // One for each buffer that is in the arena when it is fullest.
  Batches batches;                  // No memory changes hands within one.
};

absl::StatusOr<Layout> LayOut(const Graph& graph, const ActionFunction& function, int cores);

}  // namespace tenon
