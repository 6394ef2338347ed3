// The host's processors as a device.
#pragma once

#include <memory>
#include <vector>

#include "core/compiler/target.h"
#include "core/runtime/device.h"

namespace tenon {

// The devices share one pool of `threads` threads.
std::vector<std::unique_ptr<Device>> MakeCpuDevices(int count, int threads, const Target& target);

}  // namespace tenon
