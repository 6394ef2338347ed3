#include "core/base/threads.h"

#include <exception>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace tenon {

void RunOnThreads(int64_t threads, absl::FunctionRef<void()> work) {
  std::vector<std::thread> helpers;
  const absl::Cleanup joiner = [&] {
    for (std::thread& helper : helpers) helper.join();
  };
  try {
    while (std::ssize(helpers) + 1 < threads) helpers.emplace_back(work);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  work();
}

}  // namespace tenon
