// The fixture for tests that watch a GPU plugin from its simulated driver's side.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/gpu/driver_calls.h"
#include "loader/host.h"
#include "tests/loader/scratch.h"
#include "tests/support/matchers.h"

namespace tenon::test {

struct Vendor {
  std::string name;  // "cuda" or "rocm".
  std::string plugin;
  std::string simulator;
  std::string visible_devices;                 // The variable.
  std::map<std::string, std::string> symbols;  // The driver's name for each member of `Calls`.
  std::vector<std::string> working_profiles;
  std::string integrated_profile;
  std::vector<std::string> architectures;
};

inline void PrintTo(const Vendor& vendor, std::ostream* out) { *out << vendor.name; }

// Those of this build.
std::vector<Vendor> Vendors();

// Each test starts with a fresh driver and without cuBLAS, and must give back all that it took.
class Simulated : public testing::TestWithParam<Vendor> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Starts the driver afresh, with these variables added. No client may be alive.
  void Restart(const std::map<std::string, std::string>& variables = {});

  // Graphs are on, unless `options` says otherwise.
  host::Client NewClient(const host::Options& options = {}) const;

  // A counter of the simulator's.
  int64_t Count(const std::string& counter) const;
  // How often the driver's function behind a member of `Calls` was called.
  int64_t Calls(const std::string& member) const;
  // The counters of live objects that are not zero.
  std::map<std::string, int64_t> Held() const;

  // From now, the `call`th call of a function, or run of a "kernel", fails with `code`.
  void Fail(const std::string& function, int64_t call, int code) const;

  // No kernel runs until the result goes, so whoever waits for one hangs.
  [[nodiscard]] std::shared_ptr<void> PauseKernels(bool and_uploads = false) const;

  // The driver's functions, for a test that plays another library in the process.
  gpu::DriverCalls Driver() const;
  // Makes the first GPU current on this thread, until the result goes.
  [[nodiscard]] std::shared_ptr<void> UseGpu() const;
  void* Function(const std::string& member) const;

  // The tools that it runs see the simulator, and only the plugin under test.
  Scratch scratch_;
  bool may_leak_ = false;

 private:
  void* simulator_ = nullptr;
};

// For tests of one vendor.
class SimulatedCuda : public Simulated {};
class SimulatedRocm : public Simulated {};

// Whether a counter that another thread is raising comes to `goal`.
bool Reaches(const std::function<int64_t()>& count, int64_t goal);

// Runs `executable` on its client's first device, and fetches the results.
Outcome RunOn(const host::Client& client, const host::Executable& executable,
              const std::vector<Array>& arguments);

// The same from the program's text.
Outcome RunOn(const host::Client& client, std::string_view program,
              const std::vector<Array>& arguments);

// Takes a tensor<4096xui32> and a tensor<i32>. As many times as the second says, it reverses the
// first and adds its largest element to each: a loop that takes several launches an iteration.
extern const std::string_view kLoopProgram;
std::vector<Array> LoopArguments(int iterations);
Array LoopResult(int iterations);

}  // namespace tenon::test
