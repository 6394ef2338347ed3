// Transfers of strided arrays, for devices that move only runs of bytes.
#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"
#include "core/runtime/host_array.h"

namespace tenon {

// `upload` gets the array's bytes in row-major order.
inline absl::Status UploadPacked(const HostArray& from,
                                 absl::FunctionRef<absl::Status(const char*)> upload) {
  if (from.IsRowMajor()) return upload(static_cast<const char*>(from.data));
  const auto packed = std::make_unique_for_overwrite<char[]>(from.bytes());
  Pack(packed.get(), from);
  return upload(packed.get());
}

// `download` writes them in that order.
inline absl::Status DownloadPacked(const HostArray& to,
                                   absl::FunctionRef<absl::Status(char*)> download) {
  if (to.IsRowMajor()) return download(static_cast<char*>(to.data));
  const auto packed = std::make_unique_for_overwrite<char[]>(to.bytes());
  TENON_RETURN_IF_ERROR(download(packed.get()));
  Unpack(to, packed.get());
  return absl::OkStatus();
}

}  // namespace tenon
