// Compiling for Vulkan.
#pragma once

#include "core/compiler/target.h"
#include "plugins/vulkan/architecture.h"

namespace tenon::vulkan {

// Each of its objects is a module of SPIR-V 1.5 with one kernel.
Target SpirvTarget(const Architecture& architecture);

}  // namespace tenon::vulkan
