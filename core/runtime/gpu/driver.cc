#include "core/runtime/gpu/driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/runtime/fork.h"

namespace tenon::gpu {
namespace {

// A memory error, a bad address, a timeout, an assertion, and the hardware's traps. The last four
// are CUDA's alone: a contained error, leaked tensor memory, and an end by MPS or another device.
constexpr Result kFaults[] = {214, 700, 702, 710, 714, 715, 716, 717, 718, 719, 226, 721, 810, 911};

absl::StatusOr<Gpu> DescribeGpu(const Driver& driver, int ordinal, int integrated_attribute) {
  const DriverCalls& calls = driver.calls;
  Gpu gpu{.ordinal = ordinal};
  TENON_RETURN_IF_ERROR(driver.Check(calls.get_device(&gpu.handle, ordinal), "open a GPU"));

  char name[256] = {};
  TENON_RETURN_IF_ERROR(
      driver.Check(calls.get_device_name(name, sizeof name - 1, gpu.handle), "read a GPU's name"));
  gpu.name = name;

  size_t bytes = 0;
  TENON_RETURN_IF_ERROR(
      driver.Check(calls.get_device_memory(&bytes, gpu.handle), "read a GPU's memory size"));
  gpu.memory_bytes = bytes;

  TENON_ASSIGN_OR_RETURN(gpu.is_integrated, ReadAttribute(driver, gpu, integrated_attribute));
  return gpu;
}

}  // namespace

absl::StatusOr<Symbols> Symbols::Open(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::NotFoundError(dlerror());
  return Symbols(library);
}

void* Symbols::Find(const char* name) {
  void* function = dlsym(library_, name);
  if (function == nullptr) {
    if (missing_ == nullptr) missing_ = name;
  } else if (Dl_info info; path_.empty() && dladdr(function, &info) != 0) {
    path_ = info.dli_fname;
  }
  return function;
}

absl::Status Driver::Check(Result result, absl::string_view action) const {
  if (result == kSuccess) return absl::OkStatus();
  const char* name = error_name(result);
  const std::string error = Format("%s (%d)", name != nullptr ? name : "an error", result);
  if (IsFault(result)) {
    return Internal(
        "a kernel faulted on the GPU with %s. The driver takes no more work from this process: "
        "restart it.",
        error);
  }
  std::string message = Format("cannot %s: the GPU driver reports %s", action, error);
  if (const char* way_out = remedy != nullptr ? remedy(result) : nullptr) {
    message += Format(". %s", way_out);
  }
  return result == kOutOfMemory ? absl::ResourceExhaustedError(message)
                                : absl::InternalError(message);
}

bool IsFault(Result result) { return std::ranges::count(kFaults, result) > 0; }

bool IsForked() {
  static const int first_generation = ForkGeneration();
  return ForkGeneration() != first_generation;
}

absl::Status CheckNotForked() {
  if (!IsForked()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "this process was forked from one that had opened the GPU driver, which does not survive "
      "fork(). Start workers afresh; in Python, use multiprocessing's \"spawn\" method.");
}

absl::StatusOr<std::vector<Gpu>> ListGpus(const Driver& driver, int integrated_attribute) {
  int count = 0;
  const Result result = driver.calls.get_device_count(&count);
  if (result == kNoDevice) return std::vector<Gpu>();
  TENON_RETURN_IF_ERROR(driver.Check(result, "count the GPUs"));
  std::vector<Gpu> gpus(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    TENON_ASSIGN_OR_RETURN(gpus[ordinal], DescribeGpu(driver, ordinal, integrated_attribute));
  }
  return gpus;
}

absl::Status CheckVisible(const std::vector<int>& visible_devices, int count) {
  const int last = std::ranges::max(visible_devices);
  if (last < count) return absl::OkStatus();
  return Invalid(
      "visible_devices names GPU %d, but the driver shows only %d, counted from 0. Under JAX, "
      "the list is local_device_ids of jax.distributed.initialize.",
      last, count);
}

absl::StatusOr<int> ReadAttribute(const Driver& driver, const Gpu& gpu, int attribute) {
  int value = 0;
  TENON_RETURN_IF_ERROR(driver.Check(
      driver.calls.get_device_attribute(&value, attribute, gpu.handle), "read a GPU's attribute"));
  return value;
}

absl::Status NoGpu(const Driver& driver, std::initializer_list<const char*> variables,
                   absl::string_view remedy) {
  const std::string reason = "no device is visible to " + driver.description;
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    if (value == nullptr) continue;
    return Unavailable("%s, and %s is \"%s\". Unset it, or name a GPU that exists.", reason,
                       variable, absl::Utf8SafeCEscape(value));
  }
  return Unavailable("%s. %s", reason, remedy);
}

}  // namespace tenon::gpu
