// What the code and the runtime agree on for a launch.
#pragma once

#include <cstdint>

namespace tenon::vulkan {

// The arguments' addresses are in memory, so that a recorded launch can run again on others.
struct PushConstants {
  uint64_t arguments;   // The device address of a table of device addresses.
  uint64_t first_task;  // A long launch is several dispatches.
};

}  // namespace tenon::vulkan
