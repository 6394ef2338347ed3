// A Kernel -> a module of SPIR-V, instruction for instruction.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"
#include "plugins/vulkan/architecture.h"

namespace tenon::vulkan {

// The shader takes PushConstants, and runs on a grid of one dimension.
absl::StatusOr<std::string> Translate(const KernelLibrary& library, const Kernel& kernel,
                                      const Architecture& architecture);

}  // namespace tenon::vulkan
