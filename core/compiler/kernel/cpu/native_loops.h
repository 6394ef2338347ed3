// Loops as kernels, for devices that can launch kernels from a kernel.
#pragma once

#include "core/compiler/kernel/context.h"
#include "core/plan/plan.h"

namespace tenon {

// Gives a kernel that runs it whole to each step of launches side by side, and to each outermost
// loop that makes no external call. Launch steps count kernels as the context's library does.
void CompileSteps(const KernelContext& context, Plan& plan);

}  // namespace tenon
