// Times a GPU's work with the driver's events.
#pragma once

#include <vector>

#include "core/runtime/gpu/gpu_stream.h"

namespace tenon::gpu {

// The context must be current.
class EventTimer final : public StreamTimer {
 public:
  EventTimer(Context& context, GpuStream& stream) : context_(context), stream_(stream) {}

  absl::Status Mark() override;
  absl::StatusOr<std::vector<std::chrono::nanoseconds>> Read() override;

 private:
  Context& context_;
  GpuStream& stream_;
  std::vector<Owned<EventHandle>> events_;
  size_t marks_ = 0;  // So many of the events are in use.
};

}  // namespace tenon::gpu
