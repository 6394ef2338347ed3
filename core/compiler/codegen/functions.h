// A Kernel -> a function of LLVM IR, instruction for instruction.
#pragma once

#include "absl/status/status.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"

namespace llvm {
class Module;
}

namespace tenon {

class GpuBackEnd;

// A kernel has the signature of HostKernel. What it calls is only declared.
absl::Status DefineHostFunction(const KernelLibrary& library, const Kernel& kernel,
                                const Target& target, llvm::Module& module);

// A kernel takes a pointer to each buffer, and runs on a grid of one dimension. What it calls is
// inlined.
absl::Status DefineGpuFunction(const KernelLibrary& library, const Kernel& kernel,
                               const Target& target, const GpuBackEnd& gpu, llvm::Module& module);

}  // namespace tenon
