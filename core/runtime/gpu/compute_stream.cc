#include "core/runtime/gpu/compute_stream.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace tenon::gpu {

absl::StatusOr<SharedStream> ComputeStream::Share() {
  const std::lock_guard lock(mutex_);
  if (stream_ == nullptr) {
    TENON_ASSIGN_OR_RETURN(stream_, context_.CreateStream());
  }
  return stream_;
}

absl::StatusOr<Fence> ComputeStream::Mark(const HashSet<CommandGraph>& graphs) {
  const std::lock_guard lock(mutex_);
  TENON_ASSIGN_OR_RETURN(SharedEvent event, TakeEvent());
  TENON_RETURN_IF_ERROR(context_.Record(event.get(), stream_.get()));
  pending_.push_back({std::move(event), graphs});
  return passed_ + std::ssize(pending_);
}

absl::Status ComputeStream::Await(Fence fence) {
  std::unique_lock lock(mutex_);
  if (fence <= passed_) return absl::OkStatus();
  const SharedEvent event = pending_[fence - passed_ - 1].event;
  lock.unlock();
  TENON_RETURN_IF_ERROR(
      context_.CheckWait(context_.calls().await_event(event.get()), "finish the GPU's work"));

  lock.lock();
  for (; passed_ < fence; ++passed_) {
    spare_events_.push_back(pending_.front().event);
    pending_.pop_front();
  }
  return absl::OkStatus();
}

absl::StatusOr<ComputeStream::SharedEvent> ComputeStream::TakeEvent() {
  // A thread that is about to wait for an event must not find it recorded again.
  const auto spare = std::ranges::find_if(
      spare_events_, [](const SharedEvent& event) { return event.use_count() == 1; });
  if (spare == spare_events_.end()) {
    TENON_ASSIGN_OR_RETURN(SharedEvent event, context_.CreateEvent());
    return event;
  }
  SharedEvent event = std::move(*spare);
  spare_events_.erase(spare);
  return event;
}

}  // namespace tenon::gpu
