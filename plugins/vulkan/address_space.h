// The addresses by which the runtime knows memory.
//
// Vulkan names memory by a buffer and an offset, and two GPUs may use the same device addresses. So
// each buffer gets a range of made-up addresses, which is never used again.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <map>
#include <shared_mutex>

#include "core/runtime/device.h"

namespace tenon::vulkan {

struct Location {
  Device* device = nullptr;
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  VkDeviceAddress address = 0;
  char* mapped = nullptr;  // Null if the host cannot reach it.
  bool is_cached = false;  // Otherwise the host reads it very slowly.
};

// One for all the devices of a client. Thread-safe.
class AddressSpace {
 public:
  char* Add(const Location& start, int64_t bytes);
  void Remove(const void* start);

  // `address` is in a buffer or at its end. Null, as an empty array has, gives an empty Location.
  Location Find(const void* address) const;

 private:
  // No processor maps these, so a mistaken use faults at once.
  static constexpr uintptr_t kFirstAddress = uintptr_t{1} << 62;

  mutable std::shared_mutex mutex_;
  std::map<uintptr_t, Location> buffers_;
  uintptr_t next_ = kFirstAddress;
};

}  // namespace tenon::vulkan
