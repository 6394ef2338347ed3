// Writes a Plan's labels: what profiles, traces and dumps call its steps and its arrays.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/hash_table.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/origins.h"
#include "core/plan/plan.h"

namespace tenon {

// Each method returns a label's number. Steps that do the same at the same line share a label.
class Labeler {
 public:
  Labeler(const Graph& graph, const Origins& origins, std::vector<PlanLabel>& labels)
      : graph_(graph), origins_(origins), labels_(labels) {}

  int ForKernel(const Node& group, absl::string_view symbol);
  int ForExternal(const Node& external);
  int ForAwait(const Node& exchange);
  // `tensor` is the one whose value needs the copy, if that is known.
  int ForCopy(std::optional<TensorId> tensor, int64_t bytes);
  int ForArray(TensorId tensor);

 private:
  int Add(PlanLabel label);

  const Graph& graph_;
  const Origins& origins_;
  std::vector<PlanLabel>& labels_;
  HashMap<std::tuple<std::string, std::string, double>, int> numbers_;
};

}  // namespace tenon
