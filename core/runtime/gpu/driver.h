// A GPU driver that was opened at run time, and the GPUs that it offers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/status.h"
#include "core/runtime/gpu/driver_calls.h"

namespace tenon::gpu {

// Looks functions up in a shared library, which stays loaded for the life of the process.
class Symbols {
 public:
  // `file` is a path, or a name for the system's loader to find. The error is the loader's own.
  static absl::StatusOr<Symbols> Open(const std::string& file);

  template <typename Function>
  void Bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(Find(name));
  }

  // The first name that was not found since the last call, or null.
  const char* TakeMissing() { return std::exchange(missing_, nullptr); }

  // The library's file, once a function has been found in it.
  const std::string& path() const { return path_; }

 private:
  explicit Symbols(void* library) : library_(library) {}
  void* Find(const char* name);

  void* library_;
  const char* missing_ = nullptr;
  std::string path_;
};

// For a table of symbols, where `symbols` and `calls` are in scope.
#define TENON_BIND_SYMBOL(member, name) symbols.Bind(calls.member, #name);

struct Driver {
  DriverCalls calls;
  std::function<const char*(Result)> error_name;  // May give null.
  std::string description;                        // Its version and its file.
  const char* (*remedy)(Result) = nullptr;        // May give null too.

  // `action` completes "cannot ...".
  absl::Status Check(Result result, absl::string_view action) const;
};

// The machine has no GPU to offer. The message gives the reason and the remedy.
template <typename... Args>
absl::Status Unavailable(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::UnavailableError(Format(format, args...));
}

// Whether the result is a kernel's fault, after which the driver refuses all work.
bool IsFault(Result result);

// Drivers do not survive fork(). Fails in a child of the process that first called it.
absl::Status CheckNotForked();
bool IsForked();

struct Gpu {
  int ordinal = 0;
  int handle = 0;
  std::string name;
  int64_t memory_bytes = 0;
  bool is_integrated = false;  // It shares the host's memory.
  bool is_pinned_memory_cached = true;
  std::string amdgpu_folder;  // In sysfs, if that driver runs it.
};

// Creates no context. `integrated_attribute` is the driver's number for that attribute.
absl::StatusOr<std::vector<Gpu>> ListGpus(const Driver& driver, int integrated_attribute);

absl::Status CheckVisible(const std::vector<int>& visible_devices, int count);

// Those of `gpus` whose places in the list the option visible_devices names.
template <typename AnyGpu>
absl::StatusOr<std::vector<AnyGpu>> KeepVisible(std::vector<AnyGpu> gpus,
                                                const std::vector<int>& visible_devices) {
  if (visible_devices.empty()) return gpus;
  TENON_RETURN_IF_ERROR(CheckVisible(visible_devices, gpus.size()));
  std::vector<AnyGpu> kept;
  for (int place = 0; place < std::ssize(gpus); ++place) {
    if (std::ranges::count(visible_devices, place) > 0) kept.push_back(std::move(gpus[place]));
  }
  return kept;
}

absl::StatusOr<int> ReadAttribute(const Driver& driver, const Gpu& gpu, int attribute);

// Blames the first of `variables` that is set, since they hide GPUs, or else gives `remedy`.
absl::Status NoGpu(const Driver& driver, std::initializer_list<const char*> variables,
                   absl::string_view remedy);

}  // namespace tenon::gpu
