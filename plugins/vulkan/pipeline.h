// Has the driver compile a kernel, or take it from the cache on disk.
#pragma once

#include "core/compiler/codegen/disk_cache.h"
#include "core/plan/plan.h"
#include "plugins/vulkan/context.h"

namespace tenon::vulkan {

absl::StatusOr<Owned<VkPipeline>> CreatePipeline(const Context& context, const PlanKernel& kernel,
                                                 absl::string_view spirv, const DiskCache& disk);

}  // namespace tenon::vulkan
