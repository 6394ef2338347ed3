// A device, with what the runtime keeps for it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/runtime/allocator.h"
#include "core/runtime/device.h"
#include "core/runtime/exposed_blocks.h"
#include "core/runtime/fork.h"
#include "core/runtime/work_queue.h"

namespace tenon {

// Shared by its client, memory and executables, which a host may destroy in any order.
class LocalDevice {
 public:
  LocalDevice(std::string name, std::unique_ptr<Device> device,
              std::optional<int64_t> memory_limit);

  const std::string& name() const { return name_; }  // Such as "tenon_cpu:0".
  Device& device() { return *device_; }
  Allocator& allocator(Side side = Side::kDevice) {
    return side == Side::kHost ? pinned_allocator_.get() : allocator_.get();
  }
  // Where an array of that kind lies.
  Side SideOf(MemoryKind kind) const;
  ExposedBlocks& exposed_blocks() { return exposed_blocks_.get(); }
  WorkQueue& queue() { return queue_.get(); }
  // For programs that wait for their host, which may in turn be waiting for `queue`.
  WorkQueue& callback_queue() { return callback_queue_.get(); }
  // Waits for the fences of an asynchronous device, so that no other thread has to.
  WorkQueue& fence_queue() { return fence_queue_.get(); }
  // For an asynchronous device's large transfers, so that the host need not wait for them.
  WorkQueue& upload_queue() { return upload_queue_.get(); }
  WorkQueue& download_queue() { return download_queue_.get(); }
  // Waits until every queue is empty.
  void Drain();

  // The memory limit or the device's memory, whichever is less.
  std::optional<int64_t> capacity() const { return capacity_; }
  // How much memory the jobs of a queue may keep alive before the host has to wait.
  int64_t most_queued_bytes() const;

  // Counts memory that will be allocated later, or, if `bytes` is negative, no longer.
  void Promise(int64_t bytes);
  // Waits until all that is promised fits, or the queue has no job left that could free any.
  void WaitForMemory();

 private:
  std::string name_;
  std::unique_ptr<Device> device_;
  std::optional<int64_t> capacity_;
  std::atomic<int64_t> promised_bytes_ = 0;
  PerProcess<Allocator> allocator_;
  PerProcess<Allocator> pinned_allocator_;
  PerProcess<ExposedBlocks> exposed_blocks_;
  PerProcess<WorkQueue> queue_;
  PerProcess<WorkQueue> callback_queue_;
  PerProcess<WorkQueue> fence_queue_;
  PerProcess<WorkQueue> upload_queue_;
  PerProcess<WorkQueue> download_queue_;
};

}  // namespace tenon
