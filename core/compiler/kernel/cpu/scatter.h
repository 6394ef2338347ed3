// Updates whose points may collide, and so run in order.
#pragma once

#include "core/compiler/kernel/cpu/boxes.h"
#include "core/compiler/kernel/cpu/schedule.h"

namespace tenon {

// Cuts an Update with sorted points into tasks, between runs that write to one place. False, with
// nothing emitted, if it does not suit.
bool EmitSortedUpdate(KernelBuilder& builder, const Stage& stage);

// EmitNest, for a nest of an Update. It takes the last serial axis in strips. What the order cannot
// affect, such as places, guards and addends, is first worked out for a whole strip in vectors.
void EmitUpdateNest(KernelBuilder& builder, const Nest& nest, const Schedule& schedule);

}  // namespace tenon
