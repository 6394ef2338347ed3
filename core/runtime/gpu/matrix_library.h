// A vendor's library of matrix products, on one GPU.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "core/plan/plan.h"
#include "core/runtime/gpu/driver_calls.h"

namespace tenon::gpu {

// Thread-safe. The GPU's context must be current.
class MatrixLibrary {
 public:
  virtual ~MatrixLibrary() = default;

  // Loads the library if this is its first use. An error says why it cannot be used.
  virtual absl::Status Start() = 0;

  virtual int64_t workspace_bytes() const = 0;

  // Equal calls give equal bits. `arguments` are those of the kernel that `product` describes.
  virtual absl::Status Multiply(const PlanProduct& product, void* const* arguments, void* workspace,
                                StreamHandle stream) = 0;
};

}  // namespace tenon::gpu
