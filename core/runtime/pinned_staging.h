// Device memory that stands in for an execution's arrays in pinned memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/block.h"

namespace tenon {

// Kernels could reach pinned memory themselves, but would cross the bus for each access.
class PinnedStaging {
 public:
  explicit PinnedStaging(const std::shared_ptr<LocalDevice>& device) : device_(device) {}

  // These return the address that takes the place of `pinned`. A result may take that of an
  // argument, `donor`.
  absl::StatusOr<void*> AddArgument(void* pinned, int64_t bytes);
  absl::StatusOr<void*> AddResult(void* pinned, int64_t bytes, void* donor);

  absl::Status CopyArguments(Stream& stream) const;
  absl::Status CopyResults(Stream& stream) const;
  void UseUntil(Fence fence) const;

 private:
  struct Pair {
    void* pinned;
    void* on_device;
    int64_t bytes;
  };

  absl::StatusOr<void*> Allocate(int64_t bytes);

  const std::shared_ptr<LocalDevice>& device_;
  std::vector<std::unique_ptr<MemoryBlock>> blocks_;
  std::vector<Pair> arguments_;
  std::vector<Pair> results_;
};

}  // namespace tenon
