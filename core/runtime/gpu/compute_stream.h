// The stream on which all of a GPU's kernels run, and its fences.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/hash_table.h"
#include "core/runtime/device.h"
#include "core/runtime/gpu/context.h"
#include "core/runtime/gpu/graph_cache.h"
#include "core/runtime/gpu/staged_stream.h"

namespace tenon::gpu {

// Thread-safe. The context must be current for all but `passed`.
class ComputeStream {
 public:
  explicit ComputeStream(Context& context) : context_(context) {}

  // The first call makes the driver's stream.
  absl::StatusOr<SharedStream> Share();

  // A fence behind the work so far. `graphs` are kept until it has passed.
  absl::StatusOr<Fence> Mark(const HashSet<CommandGraph>& graphs);
  absl::Status Await(Fence fence);
  Fence passed() const { return passed_; }

 private:
  using SharedEvent = std::shared_ptr<OpaqueEvent>;

  struct Marker {
    SharedEvent event;
    HashSet<CommandGraph> graphs;
  };

  absl::StatusOr<SharedEvent> TakeEvent();  // Needs `mutex_` held.

  Context& context_;
  std::mutex mutex_;
  SharedStream stream_;
  std::atomic<Fence> passed_ = 0;
  std::deque<Marker> pending_;  // Of each fence after `passed_`.
  std::vector<SharedEvent> spare_events_;
};

}  // namespace tenon::gpu
