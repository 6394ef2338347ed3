#include "plugins/vulkan/address_space.h"

#include <bit>
#include <mutex>

namespace tenon::vulkan {

char* AddressSpace::Add(const Location& start, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  buffers_.emplace(next_, start);
  return std::bit_cast<char*>(std::exchange(next_, next_ + RoundUp(bytes + 1, kBufferAlignment)));
}

void AddressSpace::Remove(const void* start) {
  const std::lock_guard lock(mutex_);
  buffers_.erase(std::bit_cast<uintptr_t>(start));
}

Location AddressSpace::Find(const void* address) const {
  const auto number = std::bit_cast<uintptr_t>(address);
  const std::shared_lock lock(mutex_);
  const auto after = buffers_.upper_bound(number);
  if (after == buffers_.begin()) return {};
  auto [start, location] = *std::prev(after);
  location.offset = number - start;
  location.address += location.offset;
  if (location.mapped != nullptr) location.mapped += location.offset;
  return location;
}

}  // namespace tenon::vulkan
