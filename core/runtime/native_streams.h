// Ordering a device's work with that of other libraries, through their driver's streams. None of
// these waits for the device.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/block.h"

namespace tenon {

absl::StatusOr<intptr_t> ComputeStreamHandle(const std::shared_ptr<LocalDevice>& device);

// An event for when the work that `stream` holds now is done.
absl::StatusOr<Event> FollowStream(const std::shared_ptr<LocalDevice>& device, intptr_t stream);

// Later work on `stream` will find the array computed.
absl::Status PrecedeStream(const Hold& array, intptr_t stream);

}  // namespace tenon
