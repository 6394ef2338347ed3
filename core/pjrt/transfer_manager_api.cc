// Buffers that a host gets at once and fills later, piece by piece.
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/handles.h"
#include "core/pjrt/shapes.h"
#include "core/runtime/transfer.h"

struct PJRT_AsyncHostToDeviceTransferManager {
  struct Target {
    tenon::Shape shape;
    std::unique_ptr<PJRT_Buffer> buffer;  // Until the host retrieves it.
    // Let go with the last piece, since the buffer may then be donated or deleted.
    std::shared_ptr<tenon::MemoryBlock> block;
    tenon::Event ready = tenon::Event::Pending();
  };

  ~PJRT_AsyncHostToDeviceTransferManager() {
    for (const Target& target : targets) target.ready.Set(abandoned);
  }

  tenon::Memory* const memory;
  const absl::Status abandoned = absl::FailedPreconditionError(
      "the buffer's transfer manager was destroyed before its last transfer");
  std::mutex mutex;  // Held during a copy, so that the last piece is the last to arrive.
  std::vector<Target> targets;
};

namespace tenon {
namespace {

using Manager = PJRT_AsyncHostToDeviceTransferManager;
using Target = Manager::Target;

absl::Status AddTarget(Manager& manager, const PJRT_ShapeSpec& spec,
                       const PJRT_Buffer_MemoryLayout* layout) {
  TENON_ASSIGN_OR_RETURN(const Shape shape, ReadShape(spec.element_type, spec.dims, spec.num_dims));
  TENON_RETURN_IF_ERROR(CheckRowMajor(layout, shape));
  Target& target = manager.targets.emplace_back();
  target.shape = shape;
  target.block = std::make_shared<MemoryBlock>(manager.memory->device->local, ByteSize(shape),
                                               Lifetime::kLasting, manager.memory->side());
  target.buffer.reset(new PJRT_Buffer{manager.memory, Buffer(shape, {target.block, target.ready})});
  return absl::OkStatus();
}

void NoteUnfilled(PJRT_Client& client, const Manager& manager) {
  const std::lock_guard lock(client.unfilled_mutex);
  std::erase_if(client.unfilled, [](const Event& ready) { return ready.IsReady(); });
  for (const Target& target : manager.targets) client.unfilled.push_back(target.ready);
}

absl::Status Create(PJRT_Client_CreateBuffersForAsyncHostToDevice_Args& args) {
  TENON_ASSIGN_OR_RETURN(Memory* const memory, args.client->PlaceOf(args.memory));
  TENON_ASSIGN_OR_RETURN(const auto specs,
                         ReadList("shape_specs", args.shape_specs, args.num_shape_specs));
  const size_t layouts = args.device_layouts != nullptr ? args.num_device_layouts : 0;
  if (layouts != 0 && layouts != specs.size()) {
    return Invalid("there are %d device_layouts for %d shapes", layouts, specs.size());
  }
  std::unique_ptr<Manager> manager(new Manager{memory});
  for (size_t i = 0; i < specs.size(); ++i) {
    const PJRT_Buffer_MemoryLayout* layout = layouts != 0 ? args.device_layouts[i] : nullptr;
    TENON_RETURN_IF_ERROR(
        WithContext(AddTarget(*manager, specs[i], layout), Format("shape %d", i)));
  }
  NoteUnfilled(*args.client, *manager);
  args.transfer_manager = manager.release();
  return absl::OkStatus();
}

template <typename Args>
absl::StatusOr<Target*> TargetOf(const Args& args) {
  std::vector<Target>& targets = args.transfer_manager->targets;
  if (args.buffer_index >= 0 && args.buffer_index < std::ssize(targets)) {
    return &targets[args.buffer_index];
  }
  return Invalid("buffer_index is %d, but the transfer manager has %d buffers", args.buffer_index,
                 targets.size());
}

absl::Status AlreadyComplete() {
  return absl::FailedPreconditionError("the buffer has had its last transfer, or an error");
}

// Has finished with `piece` when it returns. A failure to copy becomes the buffer's error too.
absl::Status Transfer(Manager& manager, Target& target, int64_t offset, const HostArray& piece,
                      bool is_last, PJRT_Event*& done) {
  auto event = std::make_unique<PJRT_Event>();
  std::unique_lock lock(manager.mutex);
  if (target.block == nullptr) return AlreadyComplete();
  const absl::Status status = UploadAsStored(*target.block, offset, piece);
  if (is_last || !status.ok()) {
    target.block = nullptr;
    lock.unlock();  // The event's callbacks may use the manager, or destroy it.
    Event(target.ready).Set(status);
  }
  TENON_RETURN_IF_ERROR(status);
  done = event.release();
  return absl::OkStatus();
}

absl::Status TransferData(PJRT_AsyncHostToDeviceTransferManager_TransferData_Args& args) {
  TENON_ASSIGN_OR_RETURN(Target* const target, TargetOf(args));
  const int64_t bytes = ByteSize(target->shape);
  if (args.offset < 0 || args.transfer_size < 0 || args.transfer_size > bytes - args.offset) {
    return Invalid("cannot copy %d bytes to offset %d of a buffer of %d bytes", args.transfer_size,
                   args.offset, bytes);
  }
  TENON_RETURN_IF_ERROR(
      ReadList("data", static_cast<const char*>(args.data), args.transfer_size).status());
  return Transfer(*args.transfer_manager, *target, args.offset,
                  {const_cast<void*>(args.data), args.transfer_size}, args.is_last_transfer,
                  args.done_with_h2d_transfer);
}

absl::Status TransferLiteral(PJRT_AsyncHostToDeviceTransferManager_TransferLiteral_Args& args) {
  TENON_ASSIGN_OR_RETURN(Target* const target, TargetOf(args));
  TENON_ASSIGN_OR_RETURN(const Shape shape,
                         ReadShape(args.shape_element_type, args.shape_dims, args.shape_num_dims));
  if (shape != target->shape) {
    return Invalid("the literal is %s, but buffer %d is %s", ToString(shape), args.buffer_index,
                   ToString(target->shape));
  }
  TENON_ASSIGN_OR_RETURN(const Dims strides, ReadLayout(args.shape_layout, shape));
  TENON_RETURN_IF_ERROR(
      ReadList("data", static_cast<const char*>(args.data), ByteSize(shape)).status());
  return Transfer(*args.transfer_manager, *target, 0,
                  {const_cast<void*>(args.data), ByteSize(shape.type), shape.dims, strides},
                  /*is_last=*/true, args.done_with_h2d_transfer);
}

absl::Status SetError(PJRT_AsyncHostToDeviceTransferManager_SetBufferError_Args& args) {
  TENON_ASSIGN_OR_RETURN(Target* const target, TargetOf(args));
  if (args.error_code == PJRT_Error_Code_OK) return Invalid("a buffer's error_code is OK");
  absl::Status error = ReadStatus(args.error_code, args.error_message, args.error_message_size);
  std::unique_lock lock(args.transfer_manager->mutex);
  if (std::exchange(target->block, nullptr) == nullptr) return AlreadyComplete();
  lock.unlock();
  Event(target->ready).Set(std::move(error));
  return absl::OkStatus();
}

absl::Status Retrieve(PJRT_AsyncHostToDeviceTransferManager_RetrieveBuffer_Args& args) {
  TENON_ASSIGN_OR_RETURN(Target* const target, TargetOf(args));
  const std::lock_guard lock(args.transfer_manager->mutex);
  if (target->buffer == nullptr)
    return Invalid("buffer %d was retrieved before", args.buffer_index);
  args.buffer_out = target->buffer.release();
  return absl::OkStatus();
}

absl::Status GetSize(PJRT_AsyncHostToDeviceTransferManager_BufferSize_Args& args) {
  TENON_ASSIGN_OR_RETURN(const Target* target, TargetOf(args));
  args.buffer_size = ByteSize(target->shape);
  return absl::OkStatus();
}

}  // namespace

void BindTransferManagerApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_Client_CreateBuffersForAsyncHostToDevice, client, transfer_manager, Create);
  TENON_BIND_DESTROY(api, PJRT_AsyncHostToDeviceTransferManager_Destroy, transfer_manager);
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_TransferData, transfer_manager,
             done_with_h2d_transfer, TransferData);
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_TransferLiteral, transfer_manager,
             done_with_h2d_transfer, TransferLiteral);
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_SetBufferError, transfer_manager,
             error_message_size, SetError);
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_RetrieveBuffer, transfer_manager,
             buffer_out, Retrieve);
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_BufferSize, transfer_manager, buffer_size,
             GetSize);
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_BufferCount, transfer_manager, buffer_count,
             [](auto& args) { args.buffer_count = args.transfer_manager->targets.size(); });
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_Device, transfer_manager, device_out,
             [](auto& args) { args.device_out = args.transfer_manager->memory->device; });
  // The labels are for a trace of transfers, which Tenon does not keep.
  TENON_BIND(api, PJRT_AsyncHostToDeviceTransferManager_AddMetadata, transfer_manager, num_metadata,
             [](auto&) {});
}

}  // namespace tenon
