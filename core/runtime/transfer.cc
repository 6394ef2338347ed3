#include "core/runtime/transfer.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "core/runtime/profile.h"

namespace tenon {
namespace {

// A copy of this size takes about as long as handing it to the queue.
constexpr int64_t kMaxImmediateCopyBytes = 256 << 10;

absl::Status Download(const Hold& source, int64_t offset, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(const void* address, source.AwaitAddress());
  return source.block()->device().device().Run([&](Stream& stream) {
    return stream.Download(array, static_cast<const char*>(address) + offset);
  });
}

absl::Status CopyBlock(MemoryBlock& target, const Hold& source, int64_t bytes) {
  TENON_ASSIGN_OR_RETURN(const void* from, source.AwaitAddress());
  TENON_ASSIGN_OR_RETURN(void* to, target.Address());
  if (IsProfiling()) target.ChargeTo({.name = "copies of arrays"});
  return target.device().device().Run(
      [&](Stream& stream) { return stream.CopyFromPeer(to, from, bytes); });
}

}  // namespace

absl::StatusOr<Contents> CopyFromHost(const std::shared_ptr<LocalDevice>& device,
                                      const HostArray& array) {
  auto block = std::make_shared<MemoryBlock>(device, array.bytes());
  device->WaitForMemory();
  TENON_ASSIGN_OR_RETURN(void* address, block->Address());
  if (IsProfiling()) block->ChargeTo({.name = "arrays from the host"});
  TENON_RETURN_IF_ERROR(
      device->device().Run([&](Stream& stream) { return stream.Upload(address, array); }));
  return Contents{std::move(block)};
}

bool CanBorrow(LocalDevice& device, const HostArray& array) {
  return device.device().info().is_host_memory && array.bytes() > 0 && array.IsRowMajor() &&
         reinterpret_cast<uintptr_t>(array.data) % kBufferAlignment == 0;
}

absl::StatusOr<Event> CopyToHost(const Buffer& buffer, int64_t offset, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(Hold source, buffer.Acquire());
  const Event ready = source.ready();
  if (ready.IsReady()) return Event::Finished(Download(source, offset, array));

  Event done = Event::Pending();
  ready.OnReady([source = std::move(source), offset, done, data = array.data,
                 element_bytes = array.element_bytes,
                 dims = Dims(array.dims.begin(), array.dims.end()),
                 strides = Dims(array.byte_strides.begin(), array.byte_strides.end())](
                    const absl::Status&) mutable {
    done.Set(CatchExceptions([&] {
      const Hold released_before_done = std::move(source);
      return Download(released_before_done, offset, {data, element_bytes, dims, strides});
    }));
  });
  return done;
}

absl::StatusOr<Contents> CopyToDevice(const Buffer& buffer,
                                      const std::shared_ptr<LocalDevice>& device) {
  TENON_ASSIGN_OR_RETURN(Hold source, buffer.Acquire());
  const int64_t bytes = ByteSize(buffer.shape());
  auto block = std::make_shared<MemoryBlock>(device, bytes);
  WorkQueue& queue = device->queue();
  const Event ready = source.ready();
  if ((bytes <= kMaxImmediateCopyBytes && ready.IsReady()) || queue.IsCalledFromJob()) {
    device->WaitForMemory();
    return Contents{block, Event::Finished(CopyBlock(*block, source, bytes))};
  }
  // The source's memory is held too, so the tighter of the two devices sets the bound.
  queue.WaitForRoom(
      std::min(device->most_queued_bytes(), source.block()->device().most_queued_bytes()));
  Job job{.prerequisites = {ready}, .may_overtake = true, .held_bytes = bytes};
  job.run = [block, source = std::move(source), bytes] { return CopyBlock(*block, source, bytes); };
  Event done = queue.Push(std::move(job));
  return Contents{std::move(block), std::move(done)};
}

}  // namespace tenon
