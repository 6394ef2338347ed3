#include "tests/simulator/common/driver.h"

#include <cfenv>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "tests/simulator/common/control.h"

namespace tenon::sim {
namespace {

// Never destroyed: threads of the host may call in while it exits.
struct Process {
  std::mutex mutex;
  std::condition_variable resumed;
  std::unique_ptr<Driver> driver;
};

Process& ThisProcess() {
  static auto* process = new Process;
  return *process;
}

// A GPU's arithmetic does not follow the modes of the thread that happens to simulate it.
class DefaultFloatModes {
 public:
  DefaultFloatModes() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatModes() { std::fesetenv(&callers_); }
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

 private:
  std::fenv_t callers_;
};

// A call that has to wait for a paused kernel starts again when kernels may run.
void RunWhenPossible(const std::function<void(Driver&)>& body, std::unique_lock<std::mutex>& lock) {
  Process& process = ThisProcess();
  while (true) {
    try {
      if (process.driver == nullptr) process.driver = std::make_unique<Driver>();
      return body(*process.driver);
    } catch (const Paused&) {
      process.resumed.wait(lock);
    }
  }
}

// Runs `body` under the lock. Prints a bug, and makes it stick.
Code Guard(std::string_view function, const std::function<void(Driver&)>& body) {
  Process& process = ThisProcess();
  std::unique_lock lock(process.mutex);
  const DefaultFloatModes modes;
  Error error;
  try {
    RunWhenPossible(body, lock);
    return kSuccess;
  } catch (const Error& thrown) {
    error = thrown;
  } catch (const std::exception& thrown) {
    error = {kUnknown, thrown.what()};
  }
  if (!error.message.empty()) {
    PrintFinding(function, error);
    if (process.driver != nullptr) process.driver->Poison(error.code);
  }
  LastError() = error.code;
  return error.code;
}

void CheckGeometry(const Launch& launch, const Profile& profile) {
  constexpr Dim3 kLargestGrid = {0x7fffffff, 65535, 65535};
  constexpr Dim3 kLargestBlock = {1024, 1024, 64};
  const Program& program = *launch.program;
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] == 0 || launch.grid[axis] > kLargestGrid[axis] ||
        launch.block[axis] == 0 || launch.block[axis] > kLargestBlock[axis]) {
      Bug(kInvalidValue, "kernel ", program.name, " cannot have ", launch.grid[axis], " blocks of ",
          launch.block[axis], " threads along ", "xyz"[axis]);
    }
  }
  if (launch.threads_per_block() > program.max_threads) {
    Bug(kInvalidValue, "kernel ", program.name, " allows ", program.max_threads, " threads, not ",
        launch.threads_per_block());
  }
  if (launch.threads_per_block() < program.min_threads) {
    Bug(kInvalidValue, "kernel ", program.name, " needs ", program.min_threads, " threads, not ",
        launch.threads_per_block());
  }
  const int64_t shared = int64_t{program.static_shared_bytes} + launch.dynamic_shared_bytes;
  if (shared > profile.shared_bytes) {
    Bug(kInvalidValue, "kernel ", program.name, " cannot have ", shared, " bytes of shared memory");
  }
}

uint64_t HostAddress(const void* pointer) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  if (address == 0 || Memory::IsDeviceAddress(address)) {
    Bug(kInvalidValue, Hex{address}, " is not host memory");
  }
  return address;
}

}  // namespace

Driver::Driver()
    : profile_(ChosenProfile(ThisVendor().profiles)),
      visible_(VisibleDevices(ThisVendor().visible_devices, profile_.devices)),
      budget_(profile_.memory_bytes, Variable("TENON_SIM_LEDGER")) {
  AddFaults(Variable("TENON_SIM_FAULT"));
}

void Driver::Init() {
  if (profile_.init_result != kSuccess) Refuse(profile_.init_result);
  if (visible_.empty()) Refuse(kNoDevice);
  initialized_ = true;
}

int Driver::Physical(int device) const {
  if (device < 0 || device >= device_count()) Refuse(kInvalidDevice);
  return visible_[device];
}

uint64_t Driver::Allocate(int device, uint64_t size) {
  streams_.CheckNoCaptureForbids();
  return memory_.Allocate(Physical(device), size);
}

void Driver::Free(uint64_t address) {
  streams_.CheckNoCaptureForbids();
  if (address != 0) memory_.Free(address);
}

void* Driver::AllocatePinned(uint64_t size) {
  streams_.CheckNoCaptureForbids();
  return memory_.AllocatePinned(size);
}

void Driver::FreePinned(void* pointer) {
  streams_.CheckNoCaptureForbids();
  if (pointer != nullptr) memory_.FreePinned(pointer);
}

void Driver::CheckDeviceRange(uint64_t address, uint64_t size) {
  if (!Memory::IsDeviceAddress(address)) Bug(kInvalidValue, Hex{address}, " is not device memory");
  memory_.Find(address, size);
}

Work Driver::CopyWork(uint64_t target, uint64_t source, uint64_t size) {
  return [=, this] {
    if (are_uploads_paused_ && memory_.IsPinned(source)) throw Paused();
    std::memcpy(memory_.Bytes(target, size), memory_.Bytes(source, size), size);
  };
}

void Driver::CopyToDevice(StreamRef stream, uint64_t target, const void* source, uint64_t size) {
  if (size == 0) return;
  CheckDeviceRange(target, size);
  ++counters_["copies_to_device"];
  if (const uint64_t address = HostAddress(source); memory_.IsPinned(address)) {
    streams_.Enqueue(stream, CopyWork(target, address, size));
    return;
  }
  if (streams_.IsCapturing(stream)) Bug(kCaptureUnsupported, "captures a pageable source");
  ++counters_["pageable_copies"];
  streams_.Enqueue(stream, [=, this, staged = std::string(static_cast<const char*>(source), size)] {
    std::memcpy(memory_.Bytes(target, size), staged.data(), size);
  });
}

void Driver::CopyToHost(StreamRef stream, void* target, uint64_t source, uint64_t size) {
  if (size == 0) return;
  CheckDeviceRange(source, size);
  ++counters_["copies_to_host"];
  if (const uint64_t address = HostAddress(target); memory_.IsPinned(address)) {
    streams_.Enqueue(stream, CopyWork(address, source, size));
    return;
  }
  ++counters_["pageable_copies"];
  streams_.Synchronize(stream);
  std::memcpy(target, memory_.Bytes(source, size), size);
}

void Driver::CopyOnDevice(StreamRef stream, uint64_t target, uint64_t source, uint64_t size) {
  if (size == 0) return;
  CheckDeviceRange(target, size);
  CheckDeviceRange(source, size);
  if (target < source + size && source < target + size) Bug(kInvalidValue, "the ranges overlap");
  ++counters_["copies_on_device"];
  const int to = memory_.Find(target, size).device;
  const int from = memory_.Find(source, size).device;
  if (to != from && streams_.IsCapturing(stream)) {
    Bug(kCaptureUnsupported, "captures a peer's memory, which may be freed before a replay");
  }
  if (to != from && !peer_access_.contains({to, from})) ++counters_["copies_through_host"];
  streams_.Enqueue(stream, CopyWork(target, source, size));
}

void Driver::EnablePeerAccess(int device, int peer) {
  if (device == peer) Bug(kInvalidDevice, "a device is not its own peer");
  const bool is_new = peer_access_.emplace(Physical(device), Physical(peer)).second;
  if (!is_new) Refuse(kPeerAccessAlreadyEnabled);
}

void Driver::Fill(StreamRef stream, uint64_t target, uint32_t value, int width, uint64_t count) {
  if (count == 0) return;
  CheckDeviceRange(target, count * width);
  if (target % width != 0) Bug(kInvalidValue, "misaligned: ", Hex{target});
  streams_.Enqueue(stream, [=, this] {
    std::byte* bytes = memory_.Bytes(target, count * width);
    for (uint64_t i = 0; i < count; ++i) std::memcpy(bytes + i * width, &value, width);
  });
}

void Driver::LaunchKernel(StreamRef stream, Launch launch) {
  Work work = KernelWork(stream.device, std::move(launch));
  ++counters_["launches"];
  streams_.Enqueue(stream, std::move(work));
}

void Driver::ChangeKernelNode(int device, Handle executable, Handle node, Launch launch) {
  streams_.ChangeNode(executable, node, KernelWork(device, std::move(launch)));
}

void Driver::ChangeCopyNode(Handle executable, Handle node, uint64_t target, uint64_t source,
                            uint64_t size) {
  CheckDeviceRange(target, size);
  CheckDeviceRange(source, size);
  streams_.ChangeNode(executable, node, CopyWork(target, source, size));
}

Work Driver::KernelWork(int device, Launch launch) {
  CheckGeometry(launch, profile_);
  return [this, physical = Physical(device), launch = std::move(launch)] {
    if (are_kernels_paused_) throw Paused();
    if (const Code code = InjectedFault("kernel"); code != kSuccess) {
      Bug(code, "injected fault [kernel ", launch.program->name, "]");
    }
    Traffic traffic(counters_, profile_.warp_size);
    counters_["matrix_steps"] += RunKernel(launch, physical, profile_.warp_size, memory_, clock_,
                                           counts_traffic_ ? &traffic : nullptr);
  };
}

void Driver::AddFaults(std::string_view faults) {
  for (Fault& fault : ParseFaults(faults)) {
    fault.first_call += counters_[fault.function];
    fault.last_call += counters_[fault.function];
    faults_.push_back(std::move(fault));
  }
}

Code Driver::InjectedFault(std::string_view function) {
  const int64_t call = ++counters_[function];
  for (const Fault& fault : faults_) {
    if (fault.function == function && fault.first_call <= call && call <= fault.last_call) {
      return fault.code;
    }
  }
  return kSuccess;
}

void Driver::Enter(std::string_view function) {
  if (profile_.init_result == kStubLibrary) Refuse(kStubLibrary);
  if (const Code code = InjectedFault(function); code != kSuccess) Refuse(code);
}

Code Call(std::string_view function, Needs needs, const std::function<void(Driver&)>& body) {
  return Guard(function, [&](Driver& driver) {
    driver.Enter(function);
    if (needs >= Needs::kInit && !driver.initialized()) Refuse(kNotInitialized);
    if (needs >= Needs::kNoStickyError && driver.sticky_error() != kSuccess) {
      Refuse(driver.sticky_error());
    }
    body(driver);
  });
}

Code CallOnDevice(std::string_view function, int device, const std::function<void(Driver&)>& body) {
  return Call(function, Needs::kInit, [&](Driver& driver) {
    driver.Physical(device);
    body(driver);
  });
}

Code& LastError() {
  thread_local Code code = kSuccess;
  return code;
}

void PrintFinding(std::string_view function, const Error& error) {
  std::fputs(Text(ThisVendor().name, ": ", function, ": ", error.message, "\n").c_str(), stderr);
}

TENON_SIM_EXPORT int64_t tenon_sim_counter(const char* name) {
  int64_t count = -1;
  Guard(__func__, [&](Driver& driver) { count = driver.counters()[name]; });
  return count;
}

TENON_SIM_EXPORT int tenon_sim_fault(const char* faults) {
  return Guard(__func__, [&](Driver& driver) { driver.AddFaults(faults); });
}

TENON_SIM_EXPORT void tenon_sim_pause(bool kernels, bool uploads) {
  Guard(__func__, [&](Driver& driver) { driver.Pause(kernels, uploads); });
  ThisProcess().resumed.notify_all();
}

TENON_SIM_EXPORT void tenon_sim_reset() {
  Process& process = ThisProcess();
  const std::lock_guard lock(process.mutex);
  process.driver.reset();
  LastError() = kSuccess;
  ThisVendor().reset();
}

}  // namespace tenon::sim
