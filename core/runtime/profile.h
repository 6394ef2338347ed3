// Sums where a process's time and memory go, for the table that docs/profiling.md describes.
#pragma once

#include <atomic>
#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/plan/plan.h"

namespace tenon {

using ProfileClock = std::chrono::steady_clock;

struct Tally {
  int64_t count = 0;
  ProfileClock::duration time{};

  Tally& operator+=(const Tally& other) {
    count += other.count;
    time += other.time;
    return *this;
  }
};

// A step or an array of a program. Programs of one name count as one.
struct ProfileKey {
  std::string program;
  std::string name;
  std::string source;

  auto operator<=>(const ProfileKey&) const = default;
};

struct Profile {
  struct StepTotals {
    Tally calls;
    PlanCost cost;  // Of all the calls.
  };
  struct ProgramTotals {
    Tally compiles;
    Tally runs;
  };

  std::map<ProfileKey, StepTotals> steps;
  std::map<std::string, ProgramTotals> programs;
  std::map<ProfileKey, int64_t> bytes_at_peak;  // On all devices together.
  std::set<std::string> notes;
};

// There is one profile for the process. Returns false if it is running already.
bool StartProfile();
// Waits for the runs that are expected.
Profile StopProfile();
bool IsProfiling();

// For a profile that is running. `steps` has an entry for each of the plan's labels.
void CountCompile(const Plan& plan, ProfileClock::duration time);
void CountRun(const Plan& plan, ProfileClock::duration time, absl::Span<const Tally> steps);
// A sentence for the end of the table, where it stands once.
void NoteInProfile(std::string note);

// A run is expected until the last copy of this is gone.
std::shared_ptr<void> ExpectRun();

// Puts memory down to `holder` for as long as it lives.
class MemoryCharge {
 public:
  MemoryCharge(const ProfileKey& holder, int64_t bytes);
  ~MemoryCharge();
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;

 private:
  std::atomic<int64_t>* held_ = nullptr;
  std::atomic<int64_t>* total_ = nullptr;
  int64_t bytes_;
};

// The table, which starts with "Profile of " and `platform`.
std::string Print(const Profile& profile, absl::string_view platform);

}  // namespace tenon
