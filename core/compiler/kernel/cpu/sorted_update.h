// An Update whose colliding points are neighbours, such as a sorted segment sum, on several cores.
#pragma once

#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

// Makes tasks of runs of points, cut where the destination changes. Each element is then written by
// one task, in the order of its points. False, with nothing emitted, if the stage does not suit.
bool EmitSortedUpdate(KernelBuilder& builder, const Stage& stage);

}  // namespace tenon
