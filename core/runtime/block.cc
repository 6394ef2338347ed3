#include "core/runtime/block.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/fork.h"
#include "core/runtime/profile.h"

namespace tenon {

MemoryBlock::MemoryBlock(std::shared_ptr<LocalDevice> device, int64_t bytes, Lifetime lifetime,
                         Side side)
    : device_(std::move(device)), side_(side), bytes_(bytes), lifetime_(lifetime) {
  Promise(bytes_);
}

MemoryBlock::MemoryBlock(std::shared_ptr<LocalDevice> device, const Shape& shape, Side side)
    : MemoryBlock(std::move(device), StoredBytes(shape), Lifetime::kLasting, side) {
  dense_form_ = DenseFormOf(shape);
}

MemoryBlock::MemoryBlock(std::shared_ptr<LocalDevice> device, void* address, Event returned,
                         Side side)
    : device_(std::move(device)),
      address_(address),
      pins_(1),
      is_borrowed_(true),
      side_(side),
      returned_(std::move(returned)) {}

MemoryBlock::~MemoryBlock() {
  if (is_exposed_ && IsListedWhenExposed()) device_->exposed_blocks().Forget(address_);
  returned_.Set(absl::OkStatus());
  if (allocation_.address == nullptr) {
    Promise(-bytes_);
  } else if (generation_ == ForkGeneration()) {
    allocation_.last_use = std::max(allocation_.last_use, last_use_.load());
    device_->allocator(side_).Free(allocation_);
  } else if (side_ == Side::kDevice) {
    device_->device().Free(allocation_.address, allocation_.capacity);
  }
}

absl::StatusOr<void*> MemoryBlock::Address(Writer writer) {
  void* address = address_.load(std::memory_order_acquire);
  if (address != nullptr) return address;

  const absl::StatusOr<Allocation> allocation =
      device_->allocator(side_).Allocate(bytes_, lifetime_, writer);
  if (!allocation.ok()) return WithContext(allocation.status(), device_->name());
  if (!address_.compare_exchange_strong(address, allocation->address)) {
    device_->allocator(side_).Free(*allocation);
    return address;
  }
  Promise(-bytes_);
  allocation_ = *allocation;
  generation_ = ForkGeneration();
  return allocation_.address;
}

void MemoryBlock::Promise(int64_t bytes) const {
  if (side_ == Side::kDevice) device_->Promise(bytes);
}

// A host can share the memory of other devices through an external reference.
bool MemoryBlock::IsListedWhenExposed() const {
  return device_->device().info().has_native_streams;
}

absl::Status MemoryBlock::Expose() {
  is_exposed_ = true;
  if (!IsListedWhenExposed()) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const void* address, Address());
  device_->exposed_blocks().Add(address, weak_from_this());
  return absl::OkStatus();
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
  if (side_ == Side::kHost) return;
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
