// Module -> Graph.
#pragma once

#include "absl/status/status.h"
#include "core/compiler/collective_settings.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/lower/tf32.h"
#include "core/compiler/origins.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon {

// Fills the empty `graph` from a verified module. The entry function has one parameter and one
// result for each of main's, with the bytes that a device stores: a complex array has an extra last
// axis of size 2, and a token is an empty array of booleans. What cannot be lowered is an
// UNIMPLEMENTED error that names the op.
absl::Status Lower(const hlo::Module& module, Tf32 tf32, CollectiveSettings collectives,
                   Graph& graph, Origins& origins);

}  // namespace tenon
