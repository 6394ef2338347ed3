// A stream of the driver, with the pinned memory that its transfers pass through.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "core/runtime/gpu/context.h"

namespace tenon::gpu {

using SharedStream = std::shared_ptr<OpaqueStream>;

// For one thread at a time, on which the context is current. Several may share a driver's stream.
class StagedStream {
 public:
  StagedStream(Context& context, SharedStream stream)
      : context_(context), stream_(std::move(stream)) {}

  StreamHandle handle() const { return stream_.get(); }

  // Has read `from` when it returns, while the last pieces may still be on their way.
  absl::Status Upload(char* to, const char* from, int64_t bytes);
  // Has filled `to` when it returns.
  absl::Status Download(char* to, const char* from, int64_t bytes);

  // These use the host's memory as it is, until the stream has passed them.
  absl::Status StartUpload(void* to, const void* from, int64_t bytes);
  absl::Status StartDownload(void* to, const void* from, int64_t bytes);

  absl::Status Await();

 private:
  // The GPU moves one piece of a transfer while the host copies the other.
  struct Staging {
    Owned<void*> memory;
    int64_t bytes = 0;
    Owned<EventHandle> moved;
    bool is_moving = false;
  };

  absl::Status Reserve(Staging& staging, int64_t bytes);
  absl::Status MarkMoving(Staging& staging);
  absl::Status AwaitMoved(Staging& staging);

  Context& context_;
  SharedStream stream_;
  std::array<Staging, 2> staging_;
};

}  // namespace tenon::gpu
