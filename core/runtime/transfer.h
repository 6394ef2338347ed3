// Moving arrays between the host and devices.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/buffer.h"
#include "core/runtime/host_array.h"

namespace tenon {

// Has finished with `array` when it returns.
absl::StatusOr<Contents> CopyFromHost(const std::shared_ptr<LocalDevice>& device,
                                      const Shape& shape, const HostArray& array,
                                      Side side = Side::kDevice);
// The same for an array whose data stays as it is until the contents are ready, which on an
// asynchronous device may be after this returns.
absl::StatusOr<Contents> StartCopyFromHost(const std::shared_ptr<LocalDevice>& device,
                                           const Shape& shape, const HostArray& array, Side side);

// Writes plain bytes into a block that has no reader yet.
absl::Status UploadAsStored(MemoryBlock& block, int64_t offset, const HostArray& array);

// Whether kernels can read `array` where it lies, at full speed.
bool CanBorrow(LocalDevice& device, const HostArray& array);

// Fills `array` from `offset` bytes into the buffer, as soon as the buffer is ready. Only the
// array's data must outlive the call.
absl::StatusOr<Event> CopyToHost(const Buffer& buffer, int64_t offset, const HostArray& array);

absl::StatusOr<Contents> CopyToDevice(const Buffer& buffer,
                                      const std::shared_ptr<LocalDevice>& device, Side side);

// A host that handles a device's memory itself finds, and supplies, a byte for each element. These
// convert through the host's memory, and wait for the array to be computed.

// Makes the buffer's memory such, if it is dense.
absl::Status StoreAsBytes(Buffer& buffer);
// The array of `hold`, in a block of its own that is dense, or that is not.
absl::StatusOr<std::shared_ptr<MemoryBlock>> CopyAsDense(const Hold& hold, const Shape& shape);
absl::StatusOr<std::shared_ptr<MemoryBlock>> CopyAsBytes(const Hold& hold, const Shape& shape);

}  // namespace tenon
