// Memory through which transfers pass, where the host cannot reach an array or reads it slowly.
#pragma once

#include <mutex>
#include <utility>

#include "plugins/vulkan/heap.h"

namespace tenon::vulkan {

// It keeps one block between transfers, which saves the next an allocation and often a recording.
// Thread-safe.
class Staging {
 public:
  static constexpr int64_t kBlockBytes = 4 << 20;

  Staging(Context& context, AddressSpace& addresses, Device& device)
      : heap_(context, addresses, device, Heap::Use::kStaging) {}

  absl::StatusOr<Heap::Block> Take() {
    const std::lock_guard lock(mutex_);
    if (idle_ != nullptr) return std::exchange(idle_, nullptr);
    return heap_.Take(kBlockBytes, "staged transfers");
  }

  void Keep(Heap::Block block) {
    const std::lock_guard lock(mutex_);
    idle_ = std::move(block);
  }

 private:
  Heap heap_;
  std::mutex mutex_;
  Heap::Block idle_;
};

}  // namespace tenon::vulkan
