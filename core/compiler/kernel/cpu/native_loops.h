// Loops as kernels, for devices that can launch kernels from a kernel.
#pragma once

#include "core/compiler/kernel/kernel_builder.h"
#include "core/plan/plan.h"

namespace tenon {

// Gives each outermost loop that makes no external call a kernel that runs it whole. Launch steps
// count kernels as the context's library does.
void CompileLoops(const KernelContext& context, Plan& plan);

}  // namespace tenon
