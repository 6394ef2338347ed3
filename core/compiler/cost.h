// The estimates behind a host's cost analysis.
#pragma once

#include "core/compiler/graph/graph.h"
#include "core/plan/plan.h"

namespace tenon {

// Counts the optimised graph: each arithmetic operation at each point, those inside a math function
// included, and the part of each array that a kernel or an external call reads or writes.
PlanCost EstimateCost(const Graph& graph);
// The same for one Group or External.
PlanCost EstimateCost(const Graph& graph, const Node& node);

}  // namespace tenon
