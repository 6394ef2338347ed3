#include "tests/simulator/cuda/state.h"

#include <algorithm>
#include <string>

namespace tenon::sim {
namespace cuda {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

constexpr Profile H100(std::string_view name, int devices, Code init_result = kSuccess) {
  return {.name = name,
          .device_name = "Simulated NVIDIA H100",
          .architecture = "sm_90",
          .driver_version = 12040,
          .devices = devices,
          .memory_bytes = 80 * kGiB,
          .multiprocessors = 132,
          .init_result = init_result};
}

constexpr Profile kProfiles[] = {
    H100("h100", 1),
    H100("four", 4),
    H100("eight", 8),
    H100("none", 0),
    H100("stub", 0, kStubLibrary),
    {.name = "jetson",
     .device_name = "Simulated Orin",
     .architecture = "sm_87",
     .driver_version = 11040,
     .memory_bytes = 8 * kGiB,
     .multiprocessors = 8,
     .integrated = true},
    {.name = "nano",
     .device_name = "Simulated Jetson Nano",
     .architecture = "sm_53",
     .driver_version = 10020,
     .memory_bytes = 4 * kGiB,
     .integrated = true,
     .memory_pools = false},
    {.name = "old",
     .device_name = "Simulated Tesla M40",
     .architecture = "sm_52",
     .driver_version = 10020,
     .memory_bytes = 12 * kGiB,
     .multiprocessors = 24,
     .memory_pools = false},
    {.name = "too_old",
     .device_name = "Simulated Tesla M40",
     .architecture = "sm_52",
     .driver_version = 9000,
     .memory_bytes = 12 * kGiB,
     .multiprocessors = 24,
     .memory_pools = false},
    {.name = "future",
     .device_name = "Simulated future GPU",
     .architecture = "sm_150",
     .driver_version = 15000,
     .memory_bytes = 80 * kGiB,
     .multiprocessors = 256},
};

struct Context {
  Handle handle = nullptr;
  int references = 0;
};

Context contexts[kMaxDevices];

// It has no destructor, since the destructors of statics may still call the driver.
struct ContextStack {
  static constexpr int kCapacity = 64;
  Handle contexts[kCapacity];
  int size;
};
thread_local ContextStack stack;

void Reset() {
  std::ranges::fill(contexts, Context{});
  stack.size = 0;
}

}  // namespace

int Capability(const Profile& profile) { return std::stoi(profile.architecture + sizeof("sm")); }

int NewestPtx(const Profile& profile) {
  const int major = profile.driver_version / 1000;
  const int minor = profile.driver_version % 1000 / 10;
  if (major == 9) return 60 + std::min(minor, 1);
  if (major == 10) return 63 + minor;
  return 10 * (major - 4) + (major == 12 && minor > 5 ? minor - 1 : minor);
}

int DeviceOf(Handle context) {
  if (context == nullptr) Bug(kInvalidContext, "no context is current");
  for (int device = 0; device < kMaxDevices; ++device) {
    const Context& found = contexts[device];
    if (found.handle == context && found.references > 0) return device;
  }
  Bug(kInvalidContext, context, " is not a live context");
}

Handle RetainContext(int device) {
  Context& context = contexts[device];
  if (context.handle == nullptr) context.handle = NewHandle();
  ++context.references;
  return context.handle;
}

void ReleaseContext(int device) {
  Context& context = contexts[device];
  if (context.references == 0) Bug(kInvalidContext, "the context is not retained");
  --context.references;
}

void PushContext(Handle context) {
  DeviceOf(context);
  if (stack.size == ContextStack::kCapacity) Bug(kInvalidContext, "contexts are never popped");
  stack.contexts[stack.size++] = context;
}

Handle PopContext() {
  if (stack.size == 0) Bug(kInvalidContext, "no context is current");
  return stack.contexts[--stack.size];
}

Handle CurrentContext() { return stack.size == 0 ? nullptr : stack.contexts[stack.size - 1]; }

Code CallInContext(std::string_view function, const std::function<void(Driver&, int)>& body) {
  return Call(function, Needs::kNoStickyError,
              [&](Driver& driver) { body(driver, DeviceOf(CurrentContext())); });
}

}  // namespace cuda

const Vendor& ThisVendor() {
  static constexpr Vendor kVendor = {.name = "simulated CUDA",
                                     .visible_devices = "CUDA_VISIBLE_DEVICES",
                                     .profiles = cuda::kProfiles,
                                     .reset = cuda::Reset};
  return kVendor;
}

}  // namespace tenon::sim
