#include "core/runtime/gpu/context.h"

#include <chrono>
#include <mutex>
#include <shared_mutex>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "core/runtime/gpu/launch_window.h"
#include "os/os.h"

namespace tenon::gpu {
namespace {

// For the whole process, since clients share GPUs.
std::shared_timed_mutex release_mutex;
std::atomic<bool> is_exiting = false;

// How long an exit waits for a free that has begun, which in turn waits for the GPU.
constexpr std::chrono::seconds kExitPatience{2};

void StopReleases() {
  is_exiting = true;
  // By the wall clock, since glibc 2.17 cannot time this lock by another.
  const auto deadline = std::chrono::system_clock::now() + kExitPatience;
  if (CheckNotForked().ok() && release_mutex.try_lock_until(deadline)) release_mutex.unlock();
}

}  // namespace

absl::Status Context::Use(absl::FunctionRef<absl::Status()> work) {
  TENON_RETURN_IF_ERROR(CheckNotForked());
  // Later than the driver's own destructors were registered, so that it runs before them.
  static std::once_flag registered;
  std::call_once(registered, os::AtExit, StopReleases);
  absl::Status status;
  Result result = fault_;
  if (result == kSuccess) result = Enter([&] { status = CatchExceptions(work); });
  TENON_RETURN_IF_ERROR(Check(result, "use the GPU"));
  return status;
}

void Context::Release(absl::FunctionRef<void()> work) {
  if (!CheckNotForked().ok()) return;
  const OutsideLaunchWindows outside;
  const std::shared_lock lock(release_mutex);
  if (!is_exiting) Enter(work);
}

// Unless a thread is in the relaxed mode, its waits and frees fail while another library records a
// graph, and spoil that graph.
Result Context::Enter(absl::FunctionRef<void()> work) {
  return WhileCurrent([&] {
    int mode = kCaptureRelaxed;
    const bool is_exchanged = calls().exchange_capture_mode(&mode) == kSuccess;
    work();
    if (is_exchanged) calls().exchange_capture_mode(&mode);
  });
}

absl::StatusOr<Owned<StreamHandle>> Context::CreateStream() {
  StreamHandle stream = nullptr;
  TENON_RETURN_IF_ERROR(
      Check(calls().create_stream(&stream, kStreamNonBlocking), "create a stream"));
  return Own(stream, calls().destroy_stream);
}

absl::StatusOr<Owned<EventHandle>> Context::CreateEvent(unsigned flags) {
  EventHandle event = nullptr;
  TENON_RETURN_IF_ERROR(Check(calls().create_event(&event, flags), "create an event"));
  return Own(event, calls().destroy_event);
}

absl::Status Context::Record(EventHandle event, StreamHandle stream) {
  return Check(calls().record_event(event, stream), "record an event");
}

bool Context::WhileNoneReleases(absl::FunctionRef<void()> record) {
  const std::unique_lock lock(release_mutex, std::try_to_lock);
  if (lock.owns_lock()) record();
  return lock.owns_lock();
}

absl::Status Context::Check(Result result, absl::string_view action) {
  if (result == kSuccess) return absl::OkStatus();
  if (IsFault(result)) fault_ = result;
  return driver_.Check(result, action);
}

absl::Status Context::CheckWait(Result result, absl::string_view action) {
  if (result != kSuccess) fault_ = result;
  return driver_.Check(result, action);
}

}  // namespace tenon::gpu
