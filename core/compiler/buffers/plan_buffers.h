// Graph -> the functions and constants of a Plan.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/labels.h"
#include "core/plan/plan.h"

namespace tenon {

// The kernel that runs a Group node, and the tensor for each of its arguments.
struct KernelCall {
  int kernel = 0;
  Tensors arguments;
  int label = 0;
};

// Gives every tensor of the grouped `graph` a place, and fills in the plan's functions, constants,
// temporaries and work. Whatever is not needed afterwards is updated in place. Small launches go
// side by side if there are several `cores`.
absl::Status PlanBuffers(const Graph& graph, int cores,
                         absl::FunctionRef<KernelCall(const Node&)> kernel_for, Labeler& labeler,
                         Plan& plan);

}  // namespace tenon
