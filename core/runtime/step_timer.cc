#include "core/runtime/step_timer.h"

#include <utility>

#include "core/base/status.h"
#include "core/runtime/trace.h"

namespace tenon {
namespace {

// Each holds two of the driver's events, and the device idles whenever they are read.
constexpr size_t kMaxUnreadSteps = 512;

}  // namespace

StepTimer::StepTimer(const Plan& plan, Stream& stream)
    : plan_(plan),
      stream_(stream),
      timer_(stream.NewTimer()),
      tallies_(IsProfiling() ? plan.labels.size() : 0) {}

absl::Status StepTimer::Time(int label, absl::FunctionRef<absl::Status()> step) {
  if (timer_ == nullptr) return TimeOnHost(label, step);
  TENON_RETURN_IF_ERROR(timer_->Mark());
  TENON_RETURN_IF_ERROR(step());
  TENON_RETURN_IF_ERROR(timer_->Mark());
  unread_.push_back(label);
  return unread_.size() < kMaxUnreadSteps ? absl::OkStatus() : ReadMarks();
}

absl::Status StepTimer::Finish() {
  absl::Status status = ReadMarks();
  if (IsProfiling()) CountRun(plan_, ProfileClock::now() - start_, tallies_);
  return status;
}

absl::Status StepTimer::TimeOnHost(int label, absl::FunctionRef<absl::Status()> step) {
  const TraceSpan span(plan_.labels[label].name, plan_.labels[label].source);
  const ProfileClock::time_point start = ProfileClock::now();
  TENON_RETURN_IF_ERROR(step());
  TENON_RETURN_IF_ERROR(stream_.Await());
  if (!tallies_.empty()) tallies_[label] += {1, ProfileClock::now() - start};
  return absl::OkStatus();
}

absl::Status StepTimer::ReadMarks() {
  if (unread_.empty()) return absl::OkStatus();
  const std::vector<int> labels = std::exchange(unread_, {});
  TENON_ASSIGN_OR_RETURN(const std::vector<std::chrono::nanoseconds> marks, timer_->Read());
  // The last mark has only just passed, which relates the two clocks.
  const int64_t first_ns = TraceTime() - marks.back().count();
  for (size_t i = 0; i < labels.size(); ++i) {
    const auto [begin, end] = std::pair(marks[2 * i], marks[2 * i + 1]);
    if (!tallies_.empty()) tallies_[labels[i]] += {1, end - begin};
    if (!IsTracing()) continue;
    const PlanLabel& label = plan_.labels[labels[i]];
    AddTraceEvent(label.name, label.source, first_ns + begin.count(), first_ns + end.count());
  }
  return absl::OkStatus();
}

}  // namespace tenon
