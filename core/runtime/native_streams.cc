#include "core/runtime/native_streams.h"

#include <utility>

#include "core/base/status.h"

namespace tenon {
namespace {

absl::StatusOr<Event> Submit(const std::shared_ptr<LocalDevice>& device,
                             absl::FunctionRef<absl::Status(Stream&)> work) {
  TENON_ASSIGN_OR_RETURN(const Fence fence, device->device().Submit(work));
  Job job{.run = [device, fence] { return device->device().Await(fence); }, .may_overtake = true};
  return device->fence_queue().Push(std::move(job), Event::Pending(/*submitted=*/Event()));
}

bool HasNativeStreams(LocalDevice& device) { return device.device().info().has_native_streams; }

}  // namespace

absl::StatusOr<intptr_t> ComputeStreamHandle(const std::shared_ptr<LocalDevice>& device) {
  if (!HasNativeStreams(*device)) return Unimplemented("%s has no streams", device->name());
  intptr_t handle = 0;
  const auto ask = [&](Stream& stream) {
    TENON_ASSIGN_OR_RETURN(handle, stream.NativeHandle());
    return absl::OkStatus();
  };
  TENON_RETURN_IF_ERROR(Submit(device, ask).status());
  return handle;
}

absl::StatusOr<Event> FollowStream(const std::shared_ptr<LocalDevice>& device, intptr_t stream) {
  if (!HasNativeStreams(*device)) return Event();
  return Submit(device, [&](Stream& compute) { return compute.Follow(stream); });
}

absl::Status PrecedeStream(const Hold& array, intptr_t stream) {
  if (array.ready().IsReady() || !HasNativeStreams(array.block()->device())) {
    return array.ready().Await();
  }
  TENON_RETURN_IF_ERROR(array.ready().submitted().Await());
  const auto precede = [&](Stream& compute) { return compute.Precede(stream); };
  return Submit(array.block()->shared_device(), precede).status();
}

}  // namespace tenon
