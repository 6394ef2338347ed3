// One range of device memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/dense.h"
#include "core/runtime/event.h"
#include "core/runtime/local_device.h"

namespace tenon {

class MemoryCharge;
struct ProfileKey;

class MemoryBlock : public std::enable_shared_from_this<MemoryBlock> {
 public:
  // Takes memory only when its address is first needed, so that queued work holds none.
  MemoryBlock(std::shared_ptr<LocalDevice> device, int64_t bytes,
              Lifetime lifetime = Lifetime::kLasting, Side side = Side::kDevice);
  // For an array as programs take it, which is dense if its shape can be.
  MemoryBlock(std::shared_ptr<LocalDevice> device, const Shape& shape, Side side = Side::kDevice);
  // Borrows the host's memory, never to write to it, and sets `returned` when done with it.
  MemoryBlock(std::shared_ptr<LocalDevice> device, void* address, Event returned,
              Side side = Side::kDevice);
  ~MemoryBlock();

  LocalDevice& device() const { return *device_; }
  const std::shared_ptr<LocalDevice>& shared_device() const { return device_; }
  bool is_borrowed() const { return is_borrowed_; }
  Side side() const { return side_; }
  // Whether a queued upload has yet to finish with the host's array.
  bool is_uploading() const { return is_uploading_; }
  void set_uploading(bool is_uploading) { is_uploading_ = is_uploading; }
  const std::optional<DenseForm>& dense_form() const { return dense_form_; }

  // These are thread-safe.
  absl::StatusOr<void*> Address(Writer writer = Writer::kAnyone);
  // The compute stream uses the memory until `fence`, which may be after the block has gone.
  void UseUntil(Fence fence);
  // True for the first job to be queued with this block, which is charged with keeping it alive.
  bool IsNewToQueues() { return !was_queued_.exchange(true); }

  // The host has the memory's address, and may change what it holds.
  absl::Status Expose();
  // The dense copy of a block that holds a byte for each element. `make` makes it, and it is kept
  // unless the host can change the block.
  absl::StatusOr<std::shared_ptr<MemoryBlock>> DenseCopy(
      absl::FunctionRef<absl::StatusOr<std::shared_ptr<MemoryBlock>>()> make);

  // Tells a running profile what the memory holds from now on. For the block's only writer.
  void ChargeTo(const ProfileKey& holder);

 private:
  friend class Hold;

  void Promise(int64_t bytes) const;
  bool IsListedWhenExposed() const;

  std::shared_ptr<LocalDevice> device_;
  std::atomic<void*> address_ = nullptr;
  // Readers that the device's queue does not order. A lender counts as one, for good.
  std::atomic<int> pins_ = 0;
  std::atomic<bool> was_queued_ = false;
  std::atomic<bool> is_uploading_ = false;
  std::atomic<Fence> last_use_ = 0;

  std::atomic<bool> is_exposed_ = false;
  std::mutex dense_copy_mutex_;
  std::shared_ptr<MemoryBlock> dense_copy_;

  bool is_borrowed_ = false;
  Side side_ = Side::kDevice;
  std::optional<DenseForm> dense_form_;
  int64_t bytes_ = 0;
  Lifetime lifetime_ = Lifetime::kLasting;
  Allocation allocation_;
  int generation_ = 0;  // Of the process that allocated.
  Event returned_;
  std::unique_ptr<MemoryCharge> charge_;
};

// A reader's claim on an array: keeps the block alive, and keeps donation from writing to it.
class Hold {
 public:
  Hold(std::shared_ptr<MemoryBlock> block, Event ready);
  Hold(Hold&&) = default;
  ~Hold();

  // A claim for a job of the block's own device, where a later donation waits its turn anyway.
  // This hold must last until the job has been pushed.
  Hold ForQueuedJob() const;

  // Whether the only other readers are queued jobs.
  bool IsOnlyPin() const { return block_->pins_ == 1; }

  const std::shared_ptr<MemoryBlock>& block() const { return block_; }
  const Event& ready() const { return ready_; }

  // Waits for the array to be computed.
  absl::StatusOr<void*> AwaitAddress() const;
  // Waits only until work that is submitted to the compute stream would find it computed.
  absl::StatusOr<void*> AwaitSubmitted() const;

 private:
  Hold(std::shared_ptr<MemoryBlock> block, Event ready, bool pins);

  std::shared_ptr<MemoryBlock> block_;
  Event ready_;
  bool pins_;
};

}  // namespace tenon
