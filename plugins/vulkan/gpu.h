// What a Vulkan driver says of its GPUs, and which of them Tenon can use.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "plugins/vulkan/architecture.h"
#include "plugins/vulkan/driver.h"

namespace tenon::vulkan {

struct Gpu {
  enum class Kind : uint8_t { kDiscrete, kIntegrated, kSoftware };

  VkPhysicalDevice handle = VK_NULL_HANDLE;
  std::string name;
  Kind kind = Kind::kDiscrete;
  std::string driver;    // Its name and version.
  std::string cache_id;  // Where it is equal, compiled pipelines carry over.
  absl::Status refusal;  // Why Tenon cannot use it. Then the rest is not filled in.

  Architecture architecture;
  VkPhysicalDeviceMemoryProperties memory = {};
  uint32_t queue_family = 0;
  uint32_t most_blocks = 0;  // In one dispatch.
  bool is_portability_subset = false;
};

// In the driver's order. Creates no device.
std::vector<Gpu> ListGpus(const Driver& driver);

// Of the largest heap that is the GPU's own.
int64_t MemoryBytes(const Gpu& gpu);

// A logical device with one queue, and the features that its architecture names.
absl::StatusOr<VkDevice> CreateDevice(const Driver& driver, const Gpu& gpu);

}  // namespace tenon::vulkan
