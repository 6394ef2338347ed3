// The slots that make buffers, or copy them.
#include <algorithm>
#include <memory>
#include <utility>

#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/handles.h"
#include "core/pjrt/shapes.h"
#include "core/runtime/native_streams.h"
#include "core/runtime/transfer.h"

namespace tenon {
namespace {

PJRT_Buffer* NewBuffer(Memory* memory, const Shape& shape, Contents contents) {
  return new PJRT_Buffer{memory, Buffer(shape, std::move(contents))};
}

absl::StatusOr<Dims> ReadHostStrides(const PJRT_Client_BufferFromHostBuffer_Args& args,
                                     const Shape& shape) {
  TENON_ASSIGN_OR_RETURN(const auto strides,
                         ReadList("byte_strides", args.byte_strides, args.num_byte_strides));
  if (strides.empty()) return ReadLayout(nullptr, shape);
  if (strides.size() == shape.rank()) return Dims(strides.begin(), strides.end());
  return Invalid("there are %d byte_strides for %s", strides.size(), ToString(shape));
}

absl::Status FromHostBuffer(PJRT_Client_BufferFromHostBuffer_Args& args) {
  TENON_ASSIGN_OR_RETURN(Memory* const memory, args.client->PlaceOf(args.memory, args.device));
  TENON_ASSIGN_OR_RETURN(const Shape shape, ReadShape(args.type, args.dims, args.num_dims));
  TENON_RETURN_IF_ERROR(CheckRowMajor(args.device_layout, shape));
  TENON_RETURN_IF_ERROR(
      ReadList("data", static_cast<const char*>(args.data), ByteSize(shape)).status());
  TENON_ASSIGN_OR_RETURN(const Dims strides, ReadHostStrides(args, shape));
  const HostArray array{const_cast<void*>(args.data), ByteSize(shape.type), shape.dims, strides};

  const std::shared_ptr<LocalDevice>& device = memory->device->local;
  auto done = std::make_unique<PJRT_Event>();
  Contents contents;
  const bool is_lent = args.host_buffer_semantics == PJRT_HostBufferSemantics_kImmutableZeroCopy ||
                       args.host_buffer_semantics == PJRT_HostBufferSemantics_kMutableZeroCopy;
  if (is_lent && !DenseFormOf(shape) && CanBorrow(*device, array)) {
    done->event = Event::Pending();
    contents.block = std::make_shared<MemoryBlock>(device, array.data, done->event);
  } else if (args.host_buffer_semantics == PJRT_HostBufferSemantics_kImmutableOnlyDuringCall) {
    TENON_ASSIGN_OR_RETURN(contents, CopyFromHost(device, shape, array, memory->side()));
  } else {
    TENON_ASSIGN_OR_RETURN(contents, StartCopyFromHost(device, shape, array, memory->side()));
    done->event = contents.ready;
  }
  args.buffer = NewBuffer(memory, shape, std::move(contents));
  args.done_with_host_buffer = done.release();
  return absl::OkStatus();
}

absl::Status CheckAligned(absl::string_view what, const void* address, const Shape& shape,
                          const Device& device) {
  const int alignment =
      std::max<int>(ByteSize(PartType(shape.type)), device.info().least_alignment);
  if (reinterpret_cast<uintptr_t>(address) % alignment == 0) return absl::OkStatus();
  return Invalid("%s is not aligned to %d bytes, as %s needs: copy it instead", what, alignment,
                 ToString(shape));
}

absl::Status CreateView(PJRT_Client_CreateViewOfDeviceBuffer_Args& args) {
  TENON_ASSIGN_OR_RETURN(Memory* const memory, args.client->PlaceOf(args.memory, args.device));
  TENON_ASSIGN_OR_RETURN(const Shape shape, ReadShape(args.element_type, args.dims, args.num_dims));
  TENON_RETURN_IF_ERROR(CheckRowMajor(args.layout, shape));
  void* address = args.device_buffer_ptr;
  TENON_RETURN_IF_ERROR(
      ReadList("device_buffer_ptr", static_cast<char*>(address), ByteSize(shape)).status());
  const std::shared_ptr<LocalDevice>& device = memory->device->local;
  TENON_RETURN_IF_ERROR(CheckAligned("device_buffer_ptr", address, shape, device->device()));
  Event ready;
  if (args.stream != 0) {
    TENON_ASSIGN_OR_RETURN(ready, FollowStream(device, args.stream));
  }

  const Event returned = Event::Pending();
  if (std::shared_ptr<MemoryBlock> owner = device->exposed_blocks().Find(address)) {
    returned.OnReady([hold = Hold(std::move(owner), Event())](const absl::Status&) {});
  }
  if (args.on_delete_callback != nullptr) {
    returned.OnReady([callback = args.on_delete_callback, user_arg = args.on_delete_callback_arg,
                      address](const absl::Status&) { callback(address, user_arg); });
  }
  auto block = std::make_shared<MemoryBlock>(device, address, returned, memory->side());
  args.buffer = NewBuffer(memory, shape, {std::move(block), std::move(ready)});
  return absl::OkStatus();
}

// A buffer without a value, which is ready with `status`.
template <typename Args>
absl::Status CreateBlank(Args& args, PJRT_Device* named_device, absl::Status status) {
  TENON_ASSIGN_OR_RETURN(Memory* const memory, args.client->PlaceOf(args.memory, named_device));
  TENON_ASSIGN_OR_RETURN(const Shape shape,
                         ReadShape(args.shape_element_type, args.shape_dims, args.shape_num_dims));
  TENON_RETURN_IF_ERROR(CheckRowMajor(args.shape_layout, shape));
  auto block = std::make_shared<MemoryBlock>(memory->device->local, ByteSize(shape),
                                             Lifetime::kLasting, memory->side());
  args.buffer = NewBuffer(memory, shape, {std::move(block), Event::Finished(std::move(status))});
  return absl::OkStatus();
}

absl::Status CreateErrorBuffer(PJRT_Client_CreateErrorBuffer_Args& args) {
  if (args.error_code == PJRT_Error_Code_OK) return Invalid("an error buffer's error_code is OK");
  return CreateBlank(args, nullptr,
                     ReadStatus(args.error_code, args.error_message, args.error_message_size));
}

absl::Status StartCopyToHost(const Buffer& buffer, int64_t offset, const HostArray& array,
                             PJRT_Event*& event) {
  auto done = std::make_unique<PJRT_Event>();  // First, so that a failure leaves no copy running.
  TENON_ASSIGN_OR_RETURN(done->event, CopyToHost(buffer, offset, array));
  event = done.release();
  return absl::OkStatus();
}

absl::Status ToHostBuffer(PJRT_Buffer_ToHostBuffer_Args& args) {
  const Shape& shape = args.src->buffer.shape();
  TENON_ASSIGN_OR_RETURN(const Dims strides, ReadLayout(args.host_layout, shape));
  if (args.dst == nullptr) {
    args.dst_size = ByteSize(shape);
    args.event = nullptr;
    return absl::OkStatus();
  }
  if (args.dst_size < ByteSize(shape)) {
    return Invalid("dst_size is %d, but %s takes %d bytes", args.dst_size, ToString(shape),
                   ByteSize(shape));
  }
  return StartCopyToHost(args.src->buffer, 0, {args.dst, ByteSize(shape.type), shape.dims, strides},
                         args.event);
}

absl::Status CopyRawToHost(PJRT_Buffer_CopyRawToHost_Args& args) {
  const int64_t bytes = ByteSize(args.buffer->buffer.shape());
  if (args.offset < 0 || args.transfer_size < 0 || args.transfer_size > bytes - args.offset) {
    return Invalid("cannot copy %d bytes from offset %d of a buffer of %d bytes",
                   args.transfer_size, args.offset, bytes);
  }
  TENON_RETURN_IF_ERROR(ReadList("dst", static_cast<char*>(args.dst), args.transfer_size).status());
  return StartCopyToHost(args.buffer->buffer, args.offset, {args.dst, args.transfer_size},
                         args.event);
}

absl::Status CopyBuffer(const PJRT_Buffer& source, PJRT_Memory* named_memory,
                        PJRT_Device* named_device, PJRT_Buffer*& copy) {
  TENON_ASSIGN_OR_RETURN(Memory* const memory,
                         source.memory->device->client->PlaceOf(named_memory, named_device));
  TENON_ASSIGN_OR_RETURN(Contents contents,
                         CopyToDevice(source.buffer, memory->device->local, memory->side()));
  copy = NewBuffer(memory, source.buffer.shape(), std::move(contents));
  return absl::OkStatus();
}

// The source is donated, so no two buffers share memory.
absl::Status Bitcast(PJRT_Buffer_Bitcast_Args& args) {
  Buffer& source = args.buffer->buffer;
  TENON_ASSIGN_OR_RETURN(const Shape shape, ReadShape(args.element_type, args.dims, args.num_dims));
  TENON_RETURN_IF_ERROR(CheckRowMajor(args.device_layout, shape));
  if (ByteSize(shape) != ByteSize(source.shape())) {
    return Invalid("cannot bitcast %s, of %d bytes, to %s, of %d; no element takes under a byte",
                   ToString(source.shape()), ByteSize(source.shape()), ToString(shape),
                   ByteSize(shape));
  }
  TENON_ASSIGN_OR_RETURN(const Hold hold, source.Acquire());
  if (hold.block()->is_borrowed()) {
    TENON_ASSIGN_OR_RETURN(const void* address, hold.block()->Address());
    TENON_RETURN_IF_ERROR(CheckAligned("the buffer's borrowed memory", address, shape,
                                       hold.block()->device().device()));
  }
  Contents contents = {hold.block(), hold.ready()};
  if (DenseFormOf(source.shape())) {
    TENON_ASSIGN_OR_RETURN(contents.block, CopyAsBytes(hold, source.shape()));
  }
  std::unique_ptr<PJRT_Buffer> result(NewBuffer(args.buffer->memory, shape, std::move(contents)));
  if (!source.Delete()) return source.Acquire().status();  // Another thread was first.
  args.out_buffer = result.release();
  return absl::OkStatus();
}

// Transfers take any host memory as it is, so mapping it has nothing to prepare.
absl::Status MapForDma(PJRT_Client_DmaMap_Args& args) {
  return ReadList("data", static_cast<char*>(args.data), args.size).status();
}

}  // namespace

void BindTransferApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_Client_BufferFromHostBuffer, client, buffer, FromHostBuffer);
  TENON_BIND(api, PJRT_Client_CreateViewOfDeviceBuffer, client, buffer, CreateView);
  TENON_BIND(api, PJRT_Client_CreateUninitializedBuffer, client, buffer,
             [](auto& args) { return CreateBlank(args, args.device, absl::OkStatus()); });
  TENON_BIND(api, PJRT_Client_CreateErrorBuffer, client, buffer, CreateErrorBuffer);
  TENON_BIND(api, PJRT_Client_DmaMap, client, size, MapForDma);
  TENON_BIND(api, PJRT_Client_DmaUnmap, client, data, [](auto&) {});
  TENON_BIND(api, PJRT_Buffer_Bitcast, buffer, out_buffer, Bitcast);
  TENON_BIND(api, PJRT_Buffer_ToHostBuffer, src, event, ToHostBuffer);
  TENON_BIND(api, PJRT_Buffer_CopyRawToHost, buffer, event, CopyRawToHost);
  TENON_BIND(api, PJRT_Buffer_CopyToDevice, buffer, dst_buffer, [](auto& args) {
    return CopyBuffer(*args.buffer, nullptr, args.dst_device, args.dst_buffer);
  });
  TENON_BIND(api, PJRT_Buffer_CopyToMemory, buffer, dst_buffer, [](auto& args) {
    return CopyBuffer(*args.buffer, args.dst_memory, nullptr, args.dst_buffer);
  });
}

}  // namespace tenon
