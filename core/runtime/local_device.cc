#include "core/runtime/local_device.h"

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

// Room for a few batches of a training loop, and never a large share of the device.
constexpr int64_t kMaxQueuedBytes = int64_t{128} << 20;
constexpr int64_t kQueuedShareOfCapacity = 8;

// A host may be further ahead of the device than of a queue: a submitted execution holds little.
constexpr int kMaxSubmitted = 256;

auto QueueMaker(int max_depth) {
  return [max_depth] { return std::make_unique<WorkQueue>(max_depth); };
}

}  // namespace

LocalDevice::LocalDevice(std::string name, std::unique_ptr<Device> device,
                         std::optional<int64_t> memory_limit)
    : name_(std::move(name)),
      device_(std::move(device)),
      capacity_(device_->info().memory_bytes),
      allocator_([=, this] { return std::make_unique<Allocator>(*device_, memory_limit); }),
      pinned_allocator_(
          [this] { return std::make_unique<Allocator>(*device_, std::nullopt, Side::kHost); }),
      exposed_blocks_([] { return std::make_unique<ExposedBlocks>(); }),
      queue_(QueueMaker(WorkQueue::kDefaultDepth)),
      callback_queue_(QueueMaker(WorkQueue::kDefaultDepth)),
      fence_queue_(QueueMaker(kMaxSubmitted)),
      upload_queue_(QueueMaker(WorkQueue::kDefaultDepth)),
      download_queue_(QueueMaker(WorkQueue::kDefaultDepth)) {
  if (memory_limit) capacity_ = std::min(*memory_limit, capacity_.value_or(INT64_MAX));
}

Side LocalDevice::SideOf(MemoryKind kind) const {
  const bool leaves = kind != MemoryKind::kDevice && device_->info().has_pinned_memory;
  return leaves ? Side::kHost : Side::kDevice;
}

// In the order in which one queue's jobs wait for another's.
void LocalDevice::Drain() {
  upload_queue().Drain();
  callback_queue().Drain();
  queue().Drain();
  fence_queue().Drain();
  download_queue().Drain();
}

int64_t LocalDevice::most_queued_bytes() const {
  return std::min(kMaxQueuedBytes, capacity_.value_or(INT64_MAX) / kQueuedShareOfCapacity);
}

void LocalDevice::Promise(int64_t bytes) {
  if (capacity_) promised_bytes_ += bytes;
}

void LocalDevice::WaitForMemory() {
  if (!capacity_ || queue().IsIdle()) return;
  queue().WaitUntil([&] {
    // In this order, a block that is allocated meanwhile counts twice rather than not at all.
    const int64_t promised = promised_bytes_;
    return promised <= *capacity_ - allocator().stats().bytes_in_use;
  });
}

}  // namespace tenon
