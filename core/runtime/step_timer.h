// Times the steps of one execution, for a profile or a trace.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/runtime/device.h"
#include "core/runtime/profile.h"

namespace tenon {

// It times the work and not the launch: by the device's own clock, or else by waiting for each
// step.
class StepTimer {
 public:
  StepTimer(const Plan& plan, Stream& stream);

  // `step` puts the work that has this label on the stream.
  absl::Status Time(int label, absl::FunctionRef<absl::Status()> step);
  // Reports the execution, once its steps have ended.
  absl::Status Finish();

 private:
  absl::Status TimeOnHost(int label, absl::FunctionRef<absl::Status()> step);
  absl::Status ReadMarks();

  const Plan& plan_;
  Stream& stream_;
  const std::unique_ptr<StreamTimer> timer_;
  const ProfileClock::time_point start_ = ProfileClock::now();
  std::vector<Tally> tallies_;  // By label. Empty unless a profile is running.
  std::vector<int> unread_;     // The label of each pair of marks.
};

}  // namespace tenon
