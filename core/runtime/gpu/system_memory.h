// How much of the host's memory a GPU may take, in bytes.
#pragma once

#include <cstdint>
#include <string>

namespace tenon::gpu {

// Such memory cannot be swapped out, so any more would have the kernel kill a process.
int64_t RoomInSystem();

// For a GPU that has no other memory. `amdgpu_folder` is its own in sysfs, or empty.
int64_t RoomOnIntegrated(const std::string& amdgpu_folder);

}  // namespace tenon::gpu
