// A Plan's constants, in one block of a device's memory.
#pragma once

#include <vector>

#include "core/runtime/device.h"

namespace tenon {

int64_t ConstantBytes(const Plan& plan);

// Uploads them into `block`, which has that size, and returns the address of each.
absl::StatusOr<std::vector<void*>> PlaceConstants(const Plan& plan, Device& device, void* block);

}  // namespace tenon
