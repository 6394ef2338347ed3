// What a plugin supplies to run Plans: memory, loaded code, and a stream of work.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/plan/plan.h"
#include "core/runtime/host_array.h"

namespace tenon {

// A Plan's kernels and constants, on one device. The Plan and the device outlive it.
class Code {
 public:
  virtual ~Code() = default;

  // The device address of each constant.
  virtual absl::Span<void* const> constants() const = 0;
  // The device memory that one execution lends to its launches.
  virtual int64_t scratch_bytes() const = 0;
};

// Times a stream's operations by the device's own clock, without waiting for each.
class StreamTimer {
 public:
  virtual ~StreamTimer() = default;

  // Notes when the operations so far end.
  virtual absl::Status Mark() = 0;
  // Waits for the marks, and forgets them. Gives the time from the first to each.
  virtual absl::StatusOr<std::vector<std::chrono::nanoseconds>> Read() = 0;
};

// Operations take effect in the order of the calls, and may still be running when a call returns.
// Host memory is never used after the call that names it.
class Stream {
 public:
  virtual absl::Status Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                              void* scratch) = 0;
  virtual absl::Status Copy(void* to, const void* from, int64_t bytes) = 0;
  // `from` may be on any device of the same client.
  virtual absl::Status CopyFromPeer(void* to, const void* from, int64_t bytes) {
    return Copy(to, from, bytes);
  }
  // Arrays are dense and row-major on the device.
  virtual absl::Status Upload(void* to, const HostArray& from) = 0;
  virtual absl::Status Download(const HostArray& to, const void* from) = 0;

  // Returns when the operations so far are done, so that another device may see their effects.
  virtual absl::Status Await() { return absl::OkStatus(); }

  // Starts the operations so far, if the stream holds any back.
  virtual absl::Status Flush() { return absl::OkStatus(); }

  // A hint: the operations since the last call may be about to repeat.
  virtual absl::Status EndIteration() { return absl::OkStatus(); }

  // Null if the host's clock must do.
  virtual std::unique_ptr<StreamTimer> NewTimer() { return nullptr; }

  // For a device that has pinned memory, which stays in use until the copy is done.
  virtual absl::Status CopyFromPinned(void* to, const void* from, int64_t bytes) {
    return Copy(to, from, bytes);
  }
  virtual absl::Status CopyToPinned(void* to, const void* from, int64_t bytes) {
    return Copy(to, from, bytes);
  }

  // For a device that has native streams: the handles of its driver, which other libraries use too.
  // What they put on this one runs after the operations so far.
  virtual absl::StatusOr<intptr_t> NativeHandle() { return 0; }
  // Later operations wait for what `other` holds now; and the reverse.
  virtual absl::Status Follow(intptr_t /*other*/) { return absl::OkStatus(); }
  virtual absl::Status Precede(intptr_t /*other*/) { return absl::OkStatus(); }

 protected:
  ~Stream() = default;
};

struct DeviceInfo {
  std::string kind;             // The model, for people to read.
  bool is_host_memory = false;  // The host can use the device's addresses, and the reverse.
  std::optional<int64_t> memory_bytes;
  std::map<std::string, std::string> attributes;  // Whatever else a host may show.
  bool is_asynchronous = false;                   // Submit may return before the work is done.
  int least_alignment = 1;         // In bytes, of memory that kernels use, whatever its type.
  bool has_pinned_memory = false;  // Otherwise the host's kinds of memory are the device's own.
  bool has_native_streams = false;
  std::optional<int> hardware_id;  // The number by which other libraries know it.
};

// A point in a device's compute stream: the number of submissions before it. 0 has always passed.
using Fence = int64_t;

// Any number of threads may call a device at once.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  // Aligned to kBufferAlignment, or null when memory is exhausted. May be slow: the runtime caches.
  virtual absl::StatusOr<void*> Allocate(int64_t bytes) = 0;
  virtual void Free(void* address, int64_t bytes) = 0;

  virtual absl::StatusOr<std::unique_ptr<Code>> Load(const Plan& plan) = 0;

  // Lends `work` a stream on the calling thread, and returns when all that it put there is done.
  // That stream does not wait for the compute stream.
  virtual absl::Status Run(absl::FunctionRef<absl::Status(Stream&)> work) = 0;

  // The rest is for an asynchronous device.

  // Lends `work` the compute stream, which runs after all that earlier calls put there. The work is
  // done when the fence has passed, or by the time that an error is returned.
  virtual absl::StatusOr<Fence> Submit(absl::FunctionRef<absl::Status(Stream&)> work) {
    absl::Status status = Run(work);
    if (!status.ok()) return status;
    return Fence{0};
  }
  virtual absl::Status Await(Fence /*fence*/) { return absl::OkStatus(); }
  // The latest fence that has been awaited.
  virtual Fence passed() const { return 0; }

  // As Allocate and Free, for pinned memory: the host's own, which the device can copy by itself.
  virtual absl::StatusOr<void*> AllocatePinned(int64_t /*bytes*/) { return nullptr; }
  virtual void FreePinned(void* /*address*/) {}
};

}  // namespace tenon
