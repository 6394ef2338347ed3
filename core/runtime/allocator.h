// A cache of freed device memory, and the accounts of what is in use.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"

namespace tenon {

std::string FormatBytes(int64_t bytes);  // "12 bytes", "1.5 GiB"

struct MemoryStats {
  int64_t bytes_in_use = 0;  // As requested.
  int64_t peak_bytes_in_use = 0;
  int64_t allocations = 0;  // So far, freed or not.
  int64_t largest_allocation = 0;
  int64_t pool_bytes = 0;  // Taken from the device: in use, lost to rounding, or cached.
  int64_t peak_pool_bytes = 0;
  std::optional<int64_t> limit;
};

struct Allocation {
  void* address = nullptr;
  int64_t bytes = 0;
  int64_t capacity = 0;  // What the device was asked for.
  Fence last_use = 0;    // The compute stream may be using the memory until then.
};

// A temporary is soon freed, so it may occupy a cached block of any larger size.
enum class Lifetime { kTemporary, kLasting };

// Who writes to new memory first. The compute stream can take a block that it has yet to finish
// with, since it runs in order.
enum class Writer { kComputeStream, kAnyone };

// Whose memory it is. The host's is pinned.
enum class Side : uint8_t { kDevice, kHost };

// The cache never takes the pool much past the peak of what was in use, and a block that lies
// unused for a few seconds goes back to the device. Thread-safe.
class Allocator {
 public:
  Allocator(Device& device, std::optional<int64_t> limit, Side side = Side::kDevice);
  ~Allocator();

  absl::StatusOr<Allocation> Allocate(int64_t bytes, Lifetime lifetime, Writer writer);
  void Free(const Allocation& allocation) noexcept;
  // Gives every cached block back to the device.
  void EmptyCache();

  MemoryStats stats();
  void ResetPeaks();

 private:
  struct CachedBlock {
    void* address;
    int64_t freed_at;  // On `clock_`.
    Fence last_use;
  };
  using Bins = std::map<int64_t, std::vector<CachedBlock>>;  // By capacity; the oldest block first.

  absl::StatusOr<Allocation> Take(int64_t bytes, Lifetime lifetime, Writer writer);

  // These need `mutex_` held.
  bool TakeCached(Allocation& allocation, Lifetime lifetime, Writer writer);
  std::optional<size_t> Choose(const Bins::value_type& bin, Writer writer) const;
  absl::StatusOr<void*> AskDevice(int64_t bytes);
  absl::Status TakeNew(Allocation& allocation);
  void ShrinkPoolTo(int64_t bytes);
  void Release(void* address, int64_t capacity, Fence last_use);
  void ReleaseOldest(Bins::value_type& bin, size_t count);
  void ReleaseFreedBefore(int64_t time);
  void WakeSweeper();
  absl::Status OutOfMemory(int64_t bytes, bool over_limit) const;

  void Sweep();

  Device& device_;
  const Side side_;
  std::mutex mutex_;
  MemoryStats stats_;
  Bins bins_;
  int64_t cached_bytes_ = 0;
  int64_t clock_ = 0;  // Counts calls of Free.

  std::thread sweeper_;
  std::condition_variable sweeper_wakeup_;
  bool sweeping_ = false;
  bool closing_ = false;
};

}  // namespace tenon
