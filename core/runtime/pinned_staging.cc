#include "core/runtime/pinned_staging.h"

#include "core/base/status.h"

namespace tenon {

absl::StatusOr<void*> PinnedStaging::AddArgument(void* pinned, int64_t bytes) {
  TENON_ASSIGN_OR_RETURN(void* on_device, Allocate(bytes));
  arguments_.push_back({pinned, on_device, bytes});
  return on_device;
}

absl::StatusOr<void*> PinnedStaging::AddResult(void* pinned, int64_t bytes, void* donor) {
  void* on_device = donor;
  if (on_device == nullptr) {
    TENON_ASSIGN_OR_RETURN(on_device, Allocate(bytes));
  }
  results_.push_back({pinned, on_device, bytes});
  return on_device;
}

absl::Status PinnedStaging::CopyArguments(Stream& stream) const {
  for (const auto& [pinned, on_device, bytes] : arguments_) {
    TENON_RETURN_IF_ERROR(stream.CopyFromPinned(on_device, pinned, bytes));
  }
  return absl::OkStatus();
}

absl::Status PinnedStaging::CopyResults(Stream& stream) const {
  for (const auto& [pinned, on_device, bytes] : results_) {
    TENON_RETURN_IF_ERROR(stream.CopyToPinned(pinned, on_device, bytes));
  }
  return absl::OkStatus();
}

void PinnedStaging::UseUntil(Fence fence) const {
  for (const std::unique_ptr<MemoryBlock>& block : blocks_) block->UseUntil(fence);
}

absl::StatusOr<void*> PinnedStaging::Allocate(int64_t bytes) {
  blocks_.push_back(std::make_unique<MemoryBlock>(device_, bytes));
  return blocks_.back()->Address(Writer::kComputeStream);
}

}  // namespace tenon
