#include "core/runtime/block.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/fork.h"
#include "core/runtime/profile.h"

namespace tenon {

MemoryBlock::MemoryBlock(std::shared_ptr<LocalDevice> device, int64_t bytes, Lifetime lifetime)
    : device_(std::move(device)), bytes_(bytes), lifetime_(lifetime) {
  device_->Promise(bytes_);
}

MemoryBlock::MemoryBlock(std::shared_ptr<LocalDevice> device, const Shape& shape)
    : MemoryBlock(std::move(device), StoredBytes(shape)) {
  dense_form_ = DenseFormOf(shape);
}

MemoryBlock::MemoryBlock(std::shared_ptr<LocalDevice> device, void* address, Event returned)
    : device_(std::move(device)),
      address_(address),
      pins_(1),
      is_borrowed_(true),
      returned_(std::move(returned)) {}

MemoryBlock::~MemoryBlock() {
  returned_.Set(absl::OkStatus());
  if (allocation_.address == nullptr) {
    device_->Promise(-bytes_);
  } else if (generation_ == ForkGeneration()) {
    allocation_.last_use = std::max(allocation_.last_use, last_use_.load());
    device_->allocator().Free(allocation_);
  } else {
    device_->device().Free(allocation_.address, allocation_.capacity);
  }
}

absl::StatusOr<void*> MemoryBlock::Address(Writer writer) {
  void* address = address_.load(std::memory_order_acquire);
  if (address != nullptr) return address;

  const absl::StatusOr<Allocation> allocation =
      device_->allocator().Allocate(bytes_, lifetime_, writer);
  if (!allocation.ok()) return WithContext(allocation.status(), device_->name());
  if (!address_.compare_exchange_strong(address, allocation->address)) {
    device_->allocator().Free(*allocation);
    return address;
  }
  device_->Promise(-bytes_);
  allocation_ = *allocation;
  generation_ = ForkGeneration();
  return allocation_.address;
}

void MemoryBlock::UseUntil(Fence fence) {
  Fence known = last_use_;
  while (known < fence && !last_use_.compare_exchange_weak(known, fence)) {
  }
}

absl::StatusOr<std::shared_ptr<MemoryBlock>> MemoryBlock::DenseCopy(
    absl::FunctionRef<absl::StatusOr<std::shared_ptr<MemoryBlock>>()> make) {
  if (is_borrowed_ || is_exposed_) return make();
  const std::lock_guard lock(dense_copy_mutex_);
  if (dense_copy_ == nullptr) {
    TENON_ASSIGN_OR_RETURN(dense_copy_, make());
  }
  return dense_copy_;
}

void MemoryBlock::ChargeTo(const ProfileKey& holder) {
  charge_.reset();
  charge_ = std::make_unique<MemoryCharge>(holder, bytes_);
}

Hold::Hold(std::shared_ptr<MemoryBlock> block, Event ready)
    : Hold(std::move(block), std::move(ready), /*pins=*/true) {}

Hold::Hold(std::shared_ptr<MemoryBlock> block, Event ready, bool pins)
    : block_(std::move(block)), ready_(std::move(ready)), pins_(pins) {
  if (pins_) ++block_->pins_;
}

Hold::~Hold() {
  if (pins_ && block_ != nullptr) --block_->pins_;
}

Hold Hold::ForQueuedJob() const { return {block_, ready_, /*pins=*/false}; }

absl::StatusOr<void*> Hold::AwaitAddress() const {
  TENON_RETURN_IF_ERROR(ready_.Await());
  return block_->Address();
}

absl::StatusOr<void*> Hold::AwaitSubmitted() const {
  TENON_RETURN_IF_ERROR(ready_.submitted().Await());
  return block_->Address(Writer::kComputeStream);
}

}  // namespace tenon
