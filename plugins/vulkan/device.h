#pragma once

#include <memory>
#include <vector>

#include "core/runtime/device.h"
#include "core/runtime/options.h"
#include "plugins/vulkan/gpu.h"

namespace tenon::vulkan {

// The devices of one client. Nothing is taken from the driver before a device is used.
std::vector<std::unique_ptr<Device>> MakeDevices(const std::shared_ptr<const Driver>& driver,
                                                 const std::vector<Gpu>& gpus,
                                                 const Options& options);

}  // namespace tenon::vulkan
