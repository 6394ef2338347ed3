// The driver that both vendors' libraries present. Each adds its names, its notion of a current
// device, and a decoder of its kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/simulator/common/budget.h"
#include "tests/simulator/common/counters.h"
#include "tests/simulator/common/error.h"
#include "tests/simulator/common/memory.h"
#include "tests/simulator/common/modules.h"
#include "tests/simulator/common/profile.h"
#include "tests/simulator/common/program.h"
#include "tests/simulator/common/settings.h"
#include "tests/simulator/common/streams.h"

#define TENON_SIM_EXPORT extern "C" __attribute__((visibility("default")))

namespace tenon::sim {

struct Vendor {
  const char* name;                   // Starts each line on stderr.
  const char* visible_devices;        // The variable that lists the devices to show.
  std::span<const Profile> profiles;  // The first is the default.
  void (*reset)();                    // Forgets the library's own state, for `tenon_sim_reset`.
};

// Each library defines this.
const Vendor& ThisVendor();

// A `device` is an index among the visible devices.
class Driver {
 public:
  // Reads the TENON_SIM_* variables.
  Driver();

  const Profile& profile() const { return profile_; }
  int device_count() const { return static_cast<int>(visible_.size()); }
  Counters& counters() { return counters_; }
  Streams& streams() { return streams_; }
  Memory& memory() { return memory_; }
  Modules& modules() { return modules_; }

  // Throws what the profile says, or kNoDevice.
  void Init();
  bool initialized() const { return initialized_; }
  // The device's number in the whole machine. Throws kInvalidDevice.
  int Physical(int device) const;

  int64_t TotalBytes() const { return budget_.capacity(); }
  int64_t FreeBytes(int device) const { return budget_.Available(Physical(device)); }
  uint64_t Allocate(int device, uint64_t size);
  void Free(uint64_t address);
  void* AllocatePinned(uint64_t size);
  void FreePinned(void* pointer);

  // As on hardware, a pageable source is read at once, and a pageable target makes the call wait.
  void CopyToDevice(StreamRef stream, uint64_t target, const void* source, uint64_t size);
  void CopyToHost(StreamRef stream, void* target, uint64_t source, uint64_t size);
  // Within a device, or between two.
  void CopyOnDevice(StreamRef stream, uint64_t target, uint64_t source, uint64_t size);
  // Until then, a copy between the two counts as one through the host.
  void EnablePeerAccess(int device, int peer);
  // Stores the low `width` bytes of `value`, `count` times.
  void Fill(StreamRef stream, uint64_t target, uint32_t value, int width, uint64_t count);
  void LaunchKernel(StreamRef stream, Launch launch);
  void ChangeKernelNode(int device, Handle executable, Handle node, Launch launch);
  void ChangeCopyNode(Handle executable, Handle node, uint64_t target, uint64_t source,
                      uint64_t size);

  void Pause(bool kernels, bool uploads) {
    are_kernels_paused_ = kernels;
    are_uploads_paused_ = uploads;
  }
  // Adds faults, written as in TENON_SIM_FAULT. Their calls count from now.
  void AddFaults(std::string_view faults);
  // Counts a call, and throws if it is to fail.
  void Enter(std::string_view function);
  // The first error stays.
  void Poison(Code code) {
    if (sticky_error_ == kSuccess) sticky_error_ = code;
  }
  Code sticky_error() const { return sticky_error_; }

 private:
  // Counts a call. Returns the code that it is to fail with, if any.
  Code InjectedFault(std::string_view function);
  Work KernelWork(int device, Launch launch);
  void CheckDeviceRange(uint64_t address, uint64_t size);
  Work CopyWork(uint64_t target, uint64_t source, uint64_t size);

  Profile profile_;
  std::vector<int> visible_;
  Counters counters_;
  Budget budget_;
  Memory memory_{budget_, counters_};
  Streams streams_{counters_};
  Modules modules_{counters_};
  Clock clock_;
  std::vector<Fault> faults_;
  std::set<std::pair<int, int>> peer_access_;  // Physical devices.
  const bool counts_traffic_ = Variable("TENON_SIM_TRAFFIC") == "1";
  bool are_kernels_paused_ = false;
  bool are_uploads_paused_ = false;
  bool initialized_ = false;
  Code sticky_error_ = kSuccess;
};

// What a call needs before its body runs. Each includes the one before.
enum class Needs : uint8_t { kNothing, kInit, kNoStickyError };

// The body of every entry point: takes the one lock, counts the call, injects faults, and turns an
// `Error` into its code.
Code Call(std::string_view function, Needs needs, const std::function<void(Driver&)>& body);
// The same, for a function that asks about one device.
Code CallOnDevice(std::string_view function, int device, const std::function<void(Driver&)>& body);

// The calling thread's latest failure, which HIP keeps until it is taken.
Code& LastError();

// Prints a bug on stderr, as `Call` does.
void PrintFinding(std::string_view function, const Error& error);

}  // namespace tenon::sim
