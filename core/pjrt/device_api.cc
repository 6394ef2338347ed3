#include <unistd.h>

#include <algorithm>
#include <optional>

#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/handles.h"

namespace tenon {
namespace {

void* GetUserData(PJRT_Memory* handle, const void* key) {
  auto& memory = *AsMemory(handle);
  const std::lock_guard lock(memory.mutex);
  const auto found = memory.user_data.find(key);
  return found == memory.user_data.end() ? nullptr : found->second.get();
}

// The slot cannot report an error: if the data cannot be kept it is destroyed.
void SetUserData(PJRT_Memory* handle, const void* key, void* data, void (*destroy)(void*)) {
  auto& memory = *AsMemory(handle);
  CatchExceptions([&] {
    std::shared_ptr<void> owner(data, destroy != nullptr ? destroy : [](void*) {});
    const std::lock_guard lock(memory.mutex);
    memory.user_data[key].swap(owner);
    return absl::OkStatus();
  }).IgnoreError();
}

constexpr PJRT_Memory_FunctionTable kMemoryFunctions = {
    .struct_size = PJRT_Memory_FunctionTable_STRUCT_SIZE,
    .instance_struct_size = PJRT_Memory_STRUCT_SIZE,
    .get_user_data = GetUserData,
    .set_user_data = SetUserData,
};

void GetAttributes(PJRT_Device_GetAttributes_Args& args) {
  Lend(args.device->description.attributes, args.attributes, args.num_attributes);
  args.device_attributes = nullptr;
  args.attributes_deleter = [](PJRT_Device_Attributes*) {};
}

void GetMemories(PJRT_Device_AddressableMemories_Args& args) {
  const int first = std::max(0, args.device->local_index) * kMemoryKinds;
  args.memories = &args.device->client->memories[first];
  args.num_memories = args.device->memories.size();
}

absl::Status GetDefaultMemory(PJRT_Device_DefaultMemory_Args& args) {
  TENON_RETURN_IF_ERROR(args.device->CheckIsLocal());
  args.memory = args.device->memory();
  return absl::OkStatus();
}

absl::Status ClearMemoryStats(PJRT_Device_ClearMemoryStats_Args& args) {
  TENON_RETURN_IF_ERROR(args.device->CheckIsLocal());
  args.device->local->allocator().ResetPeaks();
  return absl::OkStatus();
}

// Some hosts read the limit without asking whether it is set.
int64_t BytesLimit(const LocalDevice& device) {
  if (device.capacity()) return *device.capacity();
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

absl::Status GetMemoryStats(PJRT_Device_MemoryStats_Args& args) {
  TENON_RETURN_IF_ERROR(args.device->CheckIsLocal());
  const MemoryStats stats = args.device->local->allocator().stats();
  const auto report = [](std::optional<int64_t> value, int64_t& field, bool& is_set) {
    field = value.value_or(0);
    is_set = value.has_value();
  };
  args.bytes_in_use = stats.bytes_in_use;
  report(stats.peak_bytes_in_use, args.peak_bytes_in_use, args.peak_bytes_in_use_is_set);
  report(stats.allocations, args.num_allocs, args.num_allocs_is_set);
  report(stats.largest_allocation, args.largest_alloc_size, args.largest_alloc_size_is_set);
  report(BytesLimit(*args.device->local), args.bytes_limit, args.bytes_limit_is_set);
  report(stats.pool_bytes, args.pool_bytes, args.pool_bytes_is_set);
  report(stats.peak_pool_bytes, args.peak_pool_bytes, args.peak_pool_bytes_is_set);
  report({}, args.bytes_reserved, args.bytes_reserved_is_set);
  report({}, args.peak_bytes_reserved, args.peak_bytes_reserved_is_set);
  report({}, args.bytes_reservable_limit, args.bytes_reservable_limit_is_set);
  report({}, args.largest_free_block_bytes, args.largest_free_block_bytes_is_set);
  report({}, args.peak_allocated_bytes, args.peak_allocated_bytes_is_set);
  return absl::OkStatus();
}

int KindId(PJRT_Memory* memory) { return static_cast<int>(AsMemory(memory)->kind); }

void BindMemoryApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_Memory_Id, memory, id, [](auto& args) {
    args.id = AsMemory(args.memory)->device->description.id * kMemoryKinds + KindId(args.memory);
  });
  TENON_BIND(api, PJRT_Memory_Kind, memory, kind_size, [](auto& args) {
    Lend(absl::string_view(kMemoryKindNames[KindId(args.memory)]), args.kind, args.kind_size);
  });
  TENON_BIND(api, PJRT_Memory_Kind_Id, memory, kind_id,
             [](auto& args) { args.kind_id = KindId(args.memory); });
  TENON_BIND(api, PJRT_Memory_DebugString, memory, debug_string_size, [](auto& args) {
    Lend(AsMemory(args.memory)->name, args.debug_string, args.debug_string_size);
  });
  TENON_BIND(api, PJRT_Memory_ToString, memory, to_string_size, [](auto& args) {
    Lend(AsMemory(args.memory)->name, args.to_string, args.to_string_size);
  });
  TENON_BIND(api, PJRT_Memory_AddressableByDevices, memory, num_devices, [](auto& args) {
    args.devices = &AsMemory(args.memory)->device;
    args.num_devices = 1;
  });
}

}  // namespace

Memory::Memory(PJRT_Device* device, MemoryKind kind)
    : PJRT_Memory{&kMemoryFunctions},
      device(device),
      kind(kind),
      name(device->description.name + ":" + kMemoryKindNames[static_cast<int>(kind)]) {}

Side Memory::side() const { return device->local->SideOf(kind); }

void BindDeviceApi(PJRT_Api& api) {
  BindMemoryApi(api);
  TENON_BIND(api, PJRT_Device_GetDescription, device, device_description,
             [](auto& args) { args.device_description = &args.device->description; });
  TENON_BIND(api, PJRT_Device_GetAttributes, device, attributes_deleter, GetAttributes);
  TENON_BIND(api, PJRT_Device_IsAddressable, device, is_addressable,
             [](auto& args) { args.is_addressable = args.device->local != nullptr; });
  TENON_BIND(api, PJRT_Device_LocalHardwareId, device, local_hardware_id,
             [](auto& args) { args.local_hardware_id = args.device->hardware_id(); });
  TENON_BIND(api, PJRT_Device_AddressableMemories, device, num_memories, GetMemories);
  TENON_BIND(api, PJRT_Device_DefaultMemory, device, memory, GetDefaultMemory);
  TENON_BIND(api, PJRT_Device_MemoryStats, device, bytes_in_use, GetMemoryStats);
  TENON_BIND(api, PJRT_Device_ClearMemoryStats, device, device, ClearMemoryStats);
}

}  // namespace tenon
