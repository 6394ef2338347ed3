#include "core/runtime/gpu/event_timer.h"

#include <utility>

#include "core/base/status.h"

namespace tenon::gpu {

absl::Status EventTimer::Mark() {
  if (marks_ == events_.size()) {
    TENON_ASSIGN_OR_RETURN(Owned<EventHandle> event, context_.CreateEvent(kEventDefault));
    events_.push_back(std::move(event));
  }
  TENON_ASSIGN_OR_RETURN(const StreamHandle handle, stream_.Lend());
  return context_.Record(events_[marks_++].get(), handle);
}

absl::StatusOr<std::vector<std::chrono::nanoseconds>> EventTimer::Read() {
  std::vector<std::chrono::nanoseconds> times(std::exchange(marks_, 0));
  if (times.empty()) return times;
  const DriverCalls& calls = context_.calls();
  TENON_RETURN_IF_ERROR(context_.CheckWait(calls.await_event(events_[times.size() - 1].get()),
                                           "finish the GPU's work"));
  // From each to the next, since a float is too coarse for the whole.
  for (size_t i = 1; i < times.size(); ++i) {
    float milliseconds = 0;
    TENON_RETURN_IF_ERROR(context_.Check(
        calls.get_elapsed_time(&milliseconds, events_[i - 1].get(), events_[i].get()),
        "time the GPU's work"));
    const std::chrono::duration<double, std::milli> interval(milliseconds);
    times[i] = times[i - 1] + std::chrono::round<std::chrono::nanoseconds>(interval);
  }
  return times;
}

}  // namespace tenon::gpu
