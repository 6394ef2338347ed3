#include "plugins/vulkan/call.h"

#include <atomic>
#include <thread>

#include "core/runtime/gpu/driver.h"

namespace tenon::vulkan {
namespace {

std::atomic<int> calls_in_progress = 0;
std::atomic<bool> is_exiting = false;

}  // namespace

absl::Status CheckMayCall() {
  if (!is_exiting) return gpu::CheckNotForked();
  return absl::CancelledError("the process is exiting, and the Vulkan driver has shut down");
}

void StopCalls(std::chrono::steady_clock::time_point deadline) {
  is_exiting = true;
  while (calls_in_progress > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

CallScope::CallScope() {
  ++calls_in_progress;
  is_allowed_ = !is_exiting && !gpu::IsForked();
}

CallScope::~CallScope() { --calls_in_progress; }

}  // namespace tenon::vulkan
