#include "core/runtime/profile.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "core/runtime/fork.h"

namespace tenon {
namespace {

// Enough readings of the clock for one pair to be undisturbed.
constexpr int kClockTrials = 1000;

struct Holding {
  std::atomic<int64_t> bytes = 0;
  int64_t bytes_at_peak = 0;
};

struct Recorder {
  std::mutex mutex;
  Profile profile;
  ProfileClock::duration clock_cost{};
  int expected_runs = 0;
  std::condition_variable run_ended;
  // Charges point into these, and give their bytes back without the lock. No entry is ever erased.
  std::map<ProfileKey, Holding> holdings;
  std::atomic<int64_t> total_bytes = 0;
  int64_t peak_bytes = 0;
};

std::atomic<bool> is_profiling = false;

// Never destroyed: a queue may still be running as the process ends.
Recorder& TheRecorder() {
  static auto* recorder = new PerProcess<Recorder>([] { return std::make_unique<Recorder>(); });
  return recorder->get();
}

// What a step that does nothing would be measured to take.
ProfileClock::duration MeasureClockCost() {
  auto least = ProfileClock::duration::max();
  for (int trial = 0; trial < kClockTrials; ++trial) {
    const ProfileClock::time_point start = ProfileClock::now();
    least = std::min(least, ProfileClock::now() - start);
  }
  return least;
}

}  // namespace

bool IsProfiling() { return is_profiling.load(std::memory_order_relaxed); }

bool StartProfile() {
  Recorder& recorder = TheRecorder();
  const std::lock_guard lock(recorder.mutex);
  if (is_profiling.exchange(true)) return false;
  recorder.profile = {};
  recorder.clock_cost = MeasureClockCost();
  recorder.peak_bytes = 0;
  for (auto& [holder, holding] : recorder.holdings) holding.bytes_at_peak = 0;
  return true;
}

Profile StopProfile() {
  Recorder& recorder = TheRecorder();
  std::unique_lock lock(recorder.mutex);
  recorder.run_ended.wait(lock, [&] { return recorder.expected_runs == 0; });
  is_profiling = false;
  for (const auto& [holder, holding] : recorder.holdings) {
    if (holding.bytes_at_peak > 0) recorder.profile.bytes_at_peak[holder] = holding.bytes_at_peak;
  }
  return std::move(recorder.profile);
}

void CountCompile(const Plan& plan, ProfileClock::duration time) {
  Recorder& recorder = TheRecorder();
  const std::lock_guard lock(recorder.mutex);
  recorder.profile.programs[plan.name].compiles += {1, time};
}

void CountRun(const Plan& plan, ProfileClock::duration time, absl::Span<const Tally> steps) {
  Recorder& recorder = TheRecorder();
  const std::lock_guard lock(recorder.mutex);
  recorder.profile.programs[plan.name].runs += {1, time};
  for (size_t number = 0; number < steps.size(); ++number) {
    const auto [count, measured] = steps[number];
    if (count == 0) continue;
    const PlanLabel& label = plan.labels[number];
    Profile::StepTotals& totals = recorder.profile.steps[{plan.name, label.name, label.source}];
    totals.calls += {count, measured - std::min(measured, count * recorder.clock_cost)};
    totals.cost.flops += static_cast<double>(count) * label.cost.flops;
    totals.cost.bytes_accessed += static_cast<double>(count) * label.cost.bytes_accessed;
  }
}

void NoteInProfile(std::string note) {
  Recorder& recorder = TheRecorder();
  const std::lock_guard lock(recorder.mutex);
  recorder.profile.notes.insert(std::move(note));
}

std::shared_ptr<void> ExpectRun() {
  const auto count = [](Recorder* recorder, int change) {
    const std::lock_guard lock(recorder->mutex);
    recorder->expected_runs += change;
    recorder->run_ended.notify_all();
  };
  count(&TheRecorder(), 1);
  return {&TheRecorder(), [count](Recorder* recorder) { count(recorder, -1); }};
}

MemoryCharge::MemoryCharge(const ProfileKey& holder, int64_t bytes) : bytes_(bytes) {
  Recorder& recorder = TheRecorder();
  const std::lock_guard lock(recorder.mutex);
  held_ = &recorder.holdings[holder].bytes;
  total_ = &recorder.total_bytes;
  *held_ += bytes;
  const int64_t total = *total_ += bytes;
  if (total <= recorder.peak_bytes) return;
  recorder.peak_bytes = total;
  for (auto& [key, holding] : recorder.holdings) holding.bytes_at_peak = holding.bytes;
}

MemoryCharge::~MemoryCharge() {
  *held_ -= bytes_;
  *total_ -= bytes_;
}

}  // namespace tenon
