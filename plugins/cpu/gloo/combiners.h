// The arithmetic of Gloo's reductions, which it leaves to its caller.
#pragma once

#include "core/plan/external_call.h"
#include "plugins/cpu/gloo/bridge.h"

namespace tenon {

// For the reductions and the types that the compiler hands to a library.
gloo_bridge::Combine CombinerFor(Exchange::Reduction reduction, ElementType type);

}  // namespace tenon
