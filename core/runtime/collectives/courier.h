// The thread that carries one device's exchanges while its kernels run.
#pragma once

#include <atomic>
#include <deque>
#include <memory>

#include "core/runtime/collectives/communicator.h"
#include "core/runtime/fork.h"
#include "core/runtime/work_queue.h"

namespace tenon {

// For one thread at a time. Its own starts with the first work.
class Courier {
 public:
  explicit Courier(Device& device) : device_(device) {}

  // As Communicator's. Work that comes after a failure is dropped.
  void Start(Communicator::Work work);
  absl::Status Await(int pending);

  // Drops the work that has not begun, and waits for the rest.
  void Cancel();

 private:
  Device& device_;
  std::deque<Event> started_;
  std::atomic<bool> drops_work_ = false;
  PerProcess<WorkQueue> queue_{[] { return std::make_unique<WorkQueue>(); }};
};

}  // namespace tenon
