#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/handles.h"
#include "core/pjrt/shapes.h"
#include "core/runtime/transfer.h"

namespace tenon {
namespace {

void GetLayout(PJRT_Buffer_GetMemoryLayout_Args& args) {
  args.layout = {.struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE,
                 .tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE},
                 .type = PJRT_Buffer_MemoryLayout_Type_Tiled};
  Lend(MinorToMajor(args.buffer->buffer.shape().rank()), args.layout.tiled.minor_to_major,
       args.layout.tiled.minor_to_major_size);
}

absl::StatusOr<void*> Expose(Buffer& buffer) {
  TENON_RETURN_IF_ERROR(StoreAsBytes(buffer));
  if (const absl::StatusOr<Hold> hold = buffer.Acquire(); hold.ok()) {
    TENON_RETURN_IF_ERROR(hold->block()->Expose());
  }
  return buffer.Address();
}

absl::Status AddReference(PJRT_Buffer_IncreaseExternalReferenceCount_Args& args) {
  TENON_RETURN_IF_ERROR(StoreAsBytes(args.buffer->buffer));
  return args.buffer->buffer.AddExternalReference();
}

absl::Status GetAddress(PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args& args) {
  TENON_ASSIGN_OR_RETURN(args.device_memory_ptr, Expose(args.buffer->buffer));
  return absl::OkStatus();
}

absl::Status GetUnsafePointer(PJRT_Buffer_UnsafePointer_Args& args) {
  TENON_ASSIGN_OR_RETURN(const void* address, Expose(args.buffer->buffer));
  args.buffer_pointer = reinterpret_cast<uintptr_t>(address);
  return absl::OkStatus();
}

void BindShapeApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_Buffer_ElementType, buffer, type,
             [](auto& args) { args.type = ToBufferType(args.buffer->buffer.shape().type); });
  TENON_BIND(api, PJRT_Buffer_Dimensions, buffer, num_dims,
             [](auto& args) { Lend(args.buffer->buffer.shape().dims, args.dims, args.num_dims); });
  TENON_BIND(api, PJRT_Buffer_UnpaddedDimensions, buffer, num_dims, [](auto& args) {
    Lend(args.buffer->buffer.shape().dims, args.unpadded_dims, args.num_dims);
  });
  TENON_BIND(api, PJRT_Buffer_DynamicDimensionIndices, buffer, num_dynamic_dims, [](auto& args) {
    args.dynamic_dim_indices = nullptr;
    args.num_dynamic_dims = 0;
  });
  TENON_BIND(api, PJRT_Buffer_GetMemoryLayout, buffer, layout, GetLayout);
  TENON_BIND(api, PJRT_Buffer_OnDeviceSizeInBytes, buffer, on_device_size_in_bytes, [](auto& args) {
    args.on_device_size_in_bytes = ByteSize(args.buffer->buffer.shape());
  });
}

}  // namespace

void BindBufferApi(PJRT_Api& api) {
  BindShapeApi(api);
  TENON_BIND_DESTROY(api, PJRT_Buffer_Destroy, buffer);
  TENON_BIND(api, PJRT_Buffer_Delete, buffer, buffer,
             [](auto& args) { args.buffer->buffer.Delete(); });
  TENON_BIND(api, PJRT_Buffer_IsDeleted, buffer, is_deleted,
             [](auto& args) { args.is_deleted = args.buffer->buffer.IsDeleted(); });
  TENON_BIND(api, PJRT_Buffer_Device, buffer, device,
             [](auto& args) { args.device = args.buffer->memory->device; });
  TENON_BIND(api, PJRT_Buffer_Memory, buffer, memory,
             [](auto& args) { args.memory = args.buffer->memory; });
  TENON_BIND(api, PJRT_Buffer_IsOnCpu, buffer, is_on_cpu, [](auto& args) {
    args.is_on_cpu = args.buffer->memory->device->local->device().info().is_host_memory;
  });
  TENON_BIND(api, PJRT_Buffer_ReadyEvent, buffer, event,
             [](auto& args) { args.event = new PJRT_Event{args.buffer->buffer.ReadyEvent()}; });
  TENON_BIND(api, PJRT_Buffer_IncreaseExternalReferenceCount, buffer, buffer, AddReference);
  TENON_BIND(api, PJRT_Buffer_DecreaseExternalReferenceCount, buffer, buffer,
             [](auto& args) { return args.buffer->buffer.DropExternalReference(); });
  TENON_BIND(api, PJRT_Buffer_OpaqueDeviceMemoryDataPointer, buffer, device_memory_ptr, GetAddress);
  TENON_BIND(api, PJRT_Buffer_UnsafePointer, buffer, buffer_pointer, GetUnsafePointer);
}

}  // namespace tenon
