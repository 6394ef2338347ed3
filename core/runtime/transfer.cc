#include "core/runtime/transfer.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "core/runtime/profile.h"

namespace tenon {
namespace {

// A copy of this size takes about as long as handing it to the queue.
constexpr int64_t kMaxImmediateCopyBytes = 256 << 10;

// A HostArray that keeps its own dimensions and strides.
class KeptArray {
 public:
  explicit KeptArray(const HostArray& array)
      : data_(array.data),
        element_bytes_(array.element_bytes),
        dims_(array.dims.begin(), array.dims.end()),
        byte_strides_(array.byte_strides.begin(), array.byte_strides.end()) {}

  HostArray view() const { return {data_, element_bytes_, dims_, byte_strides_}; }

 private:
  void* data_;
  int64_t element_bytes_;
  Dims dims_;
  Dims byte_strides_;
};

bool IsWorthQueueing(LocalDevice& device, const HostArray& array) {
  return device.device().info().is_asynchronous && array.bytes() > kMaxImmediateCopyBytes;
}

absl::Status DownloadAsStored(const Hold& source, int64_t offset, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(const void* address, source.AwaitAddress());
  const char* from = static_cast<const char*>(address) + offset;
  if (source.block()->side() == Side::kHost) {
    Unpack(array, from);
    return absl::OkStatus();
  }
  return source.block()->device().device().Run(
      [&](Stream& stream) { return stream.Download(array, from); });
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

absl::Status Upload(MemoryBlock& block, const HostArray& array) {
  const std::optional<DenseForm>& form = block.dense_form();
  if (IsProfiling()) block.ChargeTo({.name = "arrays from the host"});
  if (!form) return UploadAsStored(block, 0, array);
  std::vector<uint8_t> in_order(array.IsRowMajor() ? 0 : array.bytes());
  if (!in_order.empty()) Pack(in_order.data(), array);
  std::vector<uint8_t> dense(form->bytes());
  PackDense(*form, in_order.empty() ? static_cast<const uint8_t*>(array.data) : in_order.data(),
            dense.data());
  return UploadAsStored(block, 0, {dense.data(), form->bytes()});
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
  const bool is_from_pinned = source.block()->side() == Side::kHost;
  if (target.side() == Side::kDevice) {
    return target.device().device().Run([&](Stream& stream) {
      return is_from_pinned ? stream.CopyFromPinned(to, from, bytes)
                            : stream.CopyFromPeer(to, from, bytes);
    });
  }
  if (!is_from_pinned) {
    return source.block()->device().device().Run(
        [&](Stream& stream) { return stream.CopyToPinned(to, from, bytes); });
  }
  std::memcpy(to, from, bytes);
  return absl::OkStatus();
}

}  // namespace

absl::Status UploadAsStored(MemoryBlock& block, int64_t offset, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(void* address, block.Address());
  char* to = static_cast<char*>(address) + offset;
  if (block.side() == Side::kHost) {
    Pack(to, array);
    return absl::OkStatus();
  }
  return block.device().device().Run([&](Stream& stream) { return stream.Upload(to, array); });
}

absl::StatusOr<Contents> CopyFromHost(const std::shared_ptr<LocalDevice>& device,
                                      const Shape& shape, const HostArray& array, Side side) {
  auto block = std::make_shared<MemoryBlock>(device, shape, side);
  device->WaitForMemory();
  TENON_RETURN_IF_ERROR(Upload(*block, array));
  return Contents{std::move(block)};
}

absl::StatusOr<Contents> StartCopyFromHost(const std::shared_ptr<LocalDevice>& device,
                                           const Shape& shape, const HostArray& array, Side side) {
  if (!IsWorthQueueing(*device, array)) return CopyFromHost(device, shape, array, side);
  WorkQueue& queue = device->upload_queue();
  queue.WaitForRoom(device->most_queued_bytes());
  auto block = std::make_shared<MemoryBlock>(device, shape, side);
  device->WaitForMemory();
  // Here, so that the caller hears of exhausted memory.
  TENON_RETURN_IF_ERROR(block->Address().status());
  block->set_uploading(true);
  Job job{.held_bytes = array.bytes()};
  job.run = [block, kept = KeptArray(array)] {
    absl::Status status = Upload(*block, kept.view());
    block->set_uploading(false);
    return status;
  };
  Event done = queue.Push(std::move(job));
  return Contents{std::move(block), std::move(done)};
}

bool CanBorrow(LocalDevice& device, const HostArray& array) {
  return device.device().info().is_host_memory && array.bytes() > 0 && array.IsRowMajor() &&
         reinterpret_cast<uintptr_t>(array.data) % kBufferAlignment == 0;
}

absl::StatusOr<Event> CopyToHost(const Buffer& buffer, int64_t offset, const HostArray& array) {
  TENON_ASSIGN_OR_RETURN(Hold source, buffer.Acquire());
  const Event ready = source.ready();
  LocalDevice& device = source.block()->device();
  if (IsWorthQueueing(device, array)) {
    Job job{.prerequisites = {ready}, .may_overtake = true};
    job.run = [source = std::move(source), offset, kept = KeptArray(array)] {
      return Download(source, offset, kept.view());
    };
    return device.download_queue().Push(std::move(job));
  }
  if (ready.IsReady()) return Event::Finished(Download(source, offset, array));

  Event done = Event::Pending();
  ready.OnReady([source = std::move(source), offset, done,
                 kept = KeptArray(array)](const absl::Status&) mutable {
    done.Set(CatchExceptions([&] {
      const Hold released_before_done = std::move(source);
      return Download(released_before_done, offset, kept.view());
    }));
  });
  return done;
}

absl::StatusOr<Contents> CopyToDevice(const Buffer& buffer,
                                      const std::shared_ptr<LocalDevice>& device, Side side) {
  TENON_ASSIGN_OR_RETURN(Hold source, buffer.Acquire());
  const bool is_dense = source.block()->dense_form().has_value();
  const int64_t bytes = is_dense ? StoredBytes(buffer.shape()) : ByteSize(buffer.shape());
  auto block = is_dense ? std::make_shared<MemoryBlock>(device, buffer.shape(), side)
                        : std::make_shared<MemoryBlock>(device, bytes, Lifetime::kLasting, side);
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
      std::make_shared<MemoryBlock>(hold.block()->shared_device(), ByteSize(shape),
                                    Lifetime::kLasting, hold.block()->side()),
      hold, ByteSize(shape));
}

}  // namespace tenon
