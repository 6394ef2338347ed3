#include "core/runtime/transfer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "core/runtime/profile.h"

namespace tenon {
namespace {

// A copy of this size takes about as long as handing it to the queue.
constexpr int64_t kMaxImmediateCopyBytes = 256 << 10;

absl::Status DownloadAsStored(const Hold& source, int64_t offset, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(const void* address, source.AwaitAddress());
  return source.block()->device().device().Run([&](Stream& stream) {
    return stream.Download(array, static_cast<const char*>(address) + offset);
  });
}

// `offset` and `array` count a byte for each element of a dense array.
absl::Status Download(const Hold& source, int64_t offset, const HostArray& array) {
  const std::optional<DenseForm>& form = source.block()->dense_form();
  if (!form) return DownloadAsStored(source, offset, array);
  std::vector<uint8_t> dense(form->bytes());
  TENON_RETURN_IF_ERROR(DownloadAsStored(source, 0, {dense.data(), form->bytes()}));
  std::vector<uint8_t> elements(form->elements());
  UnpackDense(*form, dense.data(), elements.data());
  Unpack(array, elements.data() + offset);
  return absl::OkStatus();
}

absl::Status UploadAsStored(MemoryBlock& block, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(void* address, block.Address());
  if (IsProfiling()) block.ChargeTo({.name = "arrays from the host"});
  return block.device().device().Run([&](Stream& stream) { return stream.Upload(address, array); });
}

absl::Status Upload(MemoryBlock& block, const HostArray& array) {
  const std::optional<DenseForm>& form = block.dense_form();
  if (!form) return UploadAsStored(block, array);
  std::vector<uint8_t> in_order(array.IsRowMajor() ? 0 : array.bytes());
  if (!in_order.empty()) Pack(in_order.data(), array);
  std::vector<uint8_t> dense(form->bytes());
  PackDense(*form, in_order.empty() ? static_cast<const uint8_t*>(array.data) : in_order.data(),
            dense.data());
  return UploadAsStored(block, {dense.data(), form->bytes()});
}

absl::StatusOr<std::shared_ptr<MemoryBlock>> CopyThroughHost(std::shared_ptr<MemoryBlock> target,
                                                             const Hold& source, int64_t elements) {
  std::vector<uint8_t> bytes(elements);
  TENON_RETURN_IF_ERROR(Download(source, 0, {bytes.data(), elements}));
  TENON_RETURN_IF_ERROR(Upload(*target, {bytes.data(), elements}));
  return target;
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
                                      const Shape& shape, const HostArray& array) {
  auto block = std::make_shared<MemoryBlock>(device, shape);
  device->WaitForMemory();
  TENON_RETURN_IF_ERROR(Upload(*block, array));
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
  const bool is_dense = source.block()->dense_form().has_value();
  const int64_t bytes = is_dense ? StoredBytes(buffer.shape()) : ByteSize(buffer.shape());
  auto block = is_dense ? std::make_shared<MemoryBlock>(device, buffer.shape())
                        : std::make_shared<MemoryBlock>(device, bytes);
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

absl::Status StoreAsBytes(Buffer& buffer) {
  const absl::StatusOr<Hold> hold = buffer.Acquire();
  if (!hold.ok() || !hold->block()->dense_form()) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(std::shared_ptr<MemoryBlock> block, CopyAsBytes(*hold, buffer.shape()));
  buffer.Replace(*hold->block(), std::move(block));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<MemoryBlock>> CopyAsDense(const Hold& hold, const Shape& shape) {
  return CopyThroughHost(std::make_shared<MemoryBlock>(hold.block()->shared_device(), shape), hold,
                         ByteSize(shape));
}

absl::StatusOr<std::shared_ptr<MemoryBlock>> CopyAsBytes(const Hold& hold, const Shape& shape) {
  return CopyThroughHost(
      std::make_shared<MemoryBlock>(hold.block()->shared_device(), ByteSize(shape)), hold,
      ByteSize(shape));
}

}  // namespace tenon
