// Independent jobs that may fail, on several threads.
#pragma once

#include <atomic>
#include <vector>

#include "core/base/status.h"
#include "core/base/threads.h"
#include "core/runtime/exception.h"

namespace tenon {

// Runs `job` for each number below `count`, and returns the first of their errors.
inline absl::Status RunEach(int64_t threads, size_t count,
                            absl::FunctionRef<absl::Status(size_t)> job) {
  std::vector<absl::Status> outcomes(count);
  std::atomic<size_t> next = 0;
  RunOnThreads(threads, [&] {
    for (size_t i = next++; i < count; i = next++) {
      outcomes[i] = CatchExceptions([&] { return job(i); });
    }
  });
  for (const absl::Status& outcome : outcomes) TENON_RETURN_IF_ERROR(outcome);
  return absl::OkStatus();
}

}  // namespace tenon
