// Exchanges among the devices of one process.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/runtime/collectives/communicator.h"

namespace tenon {

// The executions of one loaded program. A host may start each device's part by itself, so the nth
// part on each device belongs to the nth execution. Thread-safe.
class Meetings {
 public:
  Meetings(int size, std::chrono::milliseconds timeout) : timeout_(timeout), waiting_(size) {}

  // The communicator for the rank's next part. Only the first of an execution takes memory, so an
  // execution that is refused for lack of it has been joined by none.
  std::shared_ptr<Communicator> Join(int rank);

 private:
  using Seats = std::list<std::shared_ptr<Communicator>>;

  const std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  std::vector<Seats> waiting_;  // Those that each rank has yet to take.
};

}  // namespace tenon
