#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/handles.h"
#include "core/pjrt/host_store.h"
#include "core/pjrt/identity.h"
#include "core/pjrt/plugin.h"
#include "core/pjrt/saved_topology.h"
#include "core/runtime/collectives/network.h"
#include "core/runtime/external/handler_threads.h"

absl::StatusOr<PJRT_Device*> PJRT_Client::DeviceWithId(int64_t id) const {
  if (id >= 0 && id < devices.size()) return devices[id];
  return tenon::Invalid("%s has no device %d: its ids run from 0 to %d", topology.platform_name, id,
                        devices.size() - 1);
}

absl::StatusOr<tenon::Memory*> PJRT_Client::PlaceOf(PJRT_Memory* memory,
                                                    PJRT_Device* device) const {
  if (memory != nullptr) device = tenon::AsMemory(memory)->device;
  if (device == nullptr) return tenon::Invalid("the new buffer's memory and device are both null");
  if (device->client != this) {
    return tenon::Invalid("device %s belongs to another client", device->description.name);
  }
  TENON_RETURN_IF_ERROR(device->CheckIsLocal());
  return memory != nullptr ? tenon::AsMemory(memory) : device->memory();
}

absl::Status PJRT_Device::CheckIsLocal() const {
  if (local != nullptr) return absl::OkStatus();
  return tenon::Invalid("device %s belongs to process %d, and this is process %d", description.name,
                        description.process_index, client->process_index);
}

int PJRT_Device::hardware_id() const {
  return local == nullptr ? -1 : local->device().info().hardware_id.value_or(local_index);
}

namespace tenon {
namespace {

Plugin this_plugin;

// Options are read as text, which is how variables and some hosts give them anyway.
absl::StatusOr<std::string> ValueAsText(const PJRT_NamedValue& value) {
  switch (value.type) {
    case PJRT_NamedValue_kString: {
      TENON_ASSIGN_OR_RETURN(const absl::string_view text,
                             ReadText("string_value", value.string_value, value.value_size));
      return std::string(text);
    }
    case PJRT_NamedValue_kInt64: return absl::StrCat(value.int64_value);
    case PJRT_NamedValue_kInt64List: {
      TENON_ASSIGN_OR_RETURN(const auto list, ReadList("int64_array_value", value.int64_array_value,
                                                       value.value_size));
      return absl::StrJoin(list, ",");
    }
    case PJRT_NamedValue_kFloat: return Format("%.17g", value.float_value);
    case PJRT_NamedValue_kBool: return value.bool_value ? "1" : "0";
    default: return "[...]";
  }
}

template <typename Args>
absl::StatusOr<Options> ReadCreateOptions(const Args& args) {
  TENON_ASSIGN_OR_RETURN(const auto values,
                         ReadList("create_options", args.create_options, args.num_options));
  std::map<std::string, std::string> given;
  for (const PJRT_NamedValue& value : values) {
    TENON_ASSIGN_OR_RETURN(const absl::string_view name,
                           ReadText("an option's name", value.name, value.name_size));
    TENON_ASSIGN_OR_RETURN(given[std::string(name)], ValueAsText(value));
  }
  return ReadOptions(given);
}

using Attributes = std::map<std::string, std::string>;

Attributes LimitsOf(const Target& target) {
  Attributes limits;
  if (!target.gpu) return limits;
  if (target.subnormals == Subnormals::kFlushed) limits["subnormals"] = "flushed";
  if (!target.has_f64) limits["f64"] = "in software";
  if (target.gpu->buffer_bytes < INT64_MAX) {
    limits["largest_buffer"] = FormatBytes(target.gpu->buffer_bytes);
  }
  return limits;
}

absl::StatusOr<PJRT_TopologyDescription> DescribeCompiler(Target target, const Options& options) {
  if (target.gpu) {
    TENON_ASSIGN_OR_RETURN(target.matrix_units,
                           ChooseGpuUnits(target.matrix_units, options.matrix_units));
  }
  const std::string build = BuildId();
  std::string settings =
      Format("%s %s %s %d %d %d %d %d %d", target.triple, target.cpu, target.features,
             target.vector_bytes, target.l2_cache_bytes, target.gpu ? target.gpu->warp_size : 0,
             target.has_matrix_library, static_cast<int>(target.subnormals), options.optimize);
  for (const MatrixUnit& unit : target.matrix_units) absl::StrAppend(&settings, " ", unit.name);
  absl::StrAppend(&settings, " cores=", target.cores, ",", std::min(target.threads, target.cores));
  if (options.prefers_tf32) absl::StrAppend(&settings, " tf32");
  const std::string compiler_id = absl::StrCat(build, " ", settings);
  // Named, because g++ 12.2 destroys a nested aggregate twice if a later member's copy throws.
  const CacheSettings cache = {options.cache_dir, options.cache_limit, compiler_id};
  const CompileOptions compile_options = {.threads = options.threads,
                                          .dump_dir = options.dump_dir,
                                          .optimize = options.optimize,
                                          .verify = options.verify,
                                          .prefers_tf32 = options.prefers_tf32,
                                          .cache = cache};
  return PJRT_TopologyDescription{
      .platform_name =
          options.reported_name.empty() ? this_plugin.platform_name : options.reported_name,
      // Hosts key their caches of executables on this.
      .platform_version = Format("Tenon %s (build %s) for %s (settings %016x)", TENON_VERSION,
                                 build, target.cpu, Checksum(settings)),
      .target = target,
      .compile_options = compile_options,
      .compiler_id = compiler_id,
      .limits = std::make_shared<Attributes>(LimitsOf(target)),
      .library_collectives = options.library_collectives,
  };
}

void AddAttributes(const Attributes& attributes, PJRT_DeviceDescription& description) {
  for (const auto& [name, value] : attributes) {
    description.attributes.push_back({.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                                      .name = name.data(),
                                      .name_size = name.size(),
                                      .type = PJRT_NamedValue_kString,
                                      .string_value = value.data(),
                                      .value_size = value.size()});
  }
}

PJRT_DeviceDescription DescribeDevice(const PJRT_TopologyDescription& topology, int id, int process,
                                      const DeviceInfo& info) {
  const std::string& platform = topology.platform_name;
  PJRT_DeviceDescription description = {
      .id = id,
      .process_index = process,
      .kind = info.kind,
      .name = absl::StrCat(platform, ":", id),
      .representation = Format("TenonDevice(platform=%s, id=%d)", platform, id),
  };
  AddAttributes(info.attributes, description);
  AddAttributes(*topology.limits, description);
  return description;
}

PJRT_Device& AddDevice(PJRT_Client& client, int process, const DeviceInfo& info) {
  std::unique_ptr<PJRT_Device> owned(new PJRT_Device{
      &client, DescribeDevice(client.topology, client.devices.size(), process, info)});
  PJRT_Device& device = *client.owned_devices.emplace_back(std::move(owned));
  client.topology.descriptions.push_back(&device.description);
  client.devices.push_back(&device);
  return device;
}

std::optional<int64_t> MemoryLimit(const DeviceInfo& info, const Options& options) {
  if (options.memory_limit || !options.memory_fraction || !info.memory_bytes) {
    return options.memory_limit;
  }
  const double fraction = std::min(*options.memory_fraction, 1.0);
  return static_cast<int64_t>(fraction * static_cast<double>(*info.memory_bytes));
}

void AddLocalDevice(PJRT_Client& client, std::unique_ptr<Device> hardware, const Options& options) {
  PJRT_Device& device = AddDevice(client, options.node_id, hardware->info());
  const std::optional<int64_t> limit = MemoryLimit(hardware->info(), options);
  device.local = std::make_shared<LocalDevice>(device.description.name, std::move(hardware), limit);
  device.local_index = client.local_devices.size();
  client.local_devices.push_back(&device);
  for (int kind = 0; kind < kMemoryKinds; ++kind) {
    client.memories.push_back(
        &device.memories.emplace_back(&device, static_cast<MemoryKind>(kind)));
  }
}

// Returns the kinds of each process's devices.
absl::StatusOr<std::vector<std::vector<std::string>>> JoinJob(const PJRT_Client_Create_Args& args,
                                                              const Options& options,
                                                              const Hardware& hardware,
                                                              PJRT_Client& client) {
  std::vector<std::string> kinds;
  kinds.reserve(hardware.devices.size());
  for (const auto& device : hardware.devices) kinds.push_back(device->info().kind);
  if (options.num_nodes == 1) return std::vector<std::vector<std::string>>{kinds};
  TENON_ASSIGN_OR_RETURN(std::shared_ptr<KeyValueStore> store, ReadHostStore(args));
  if (this_plugin.open_engine == nullptr) {
    return Unimplemented("%s runs only in jobs of one process", this_plugin.platform_name);
  }
  TENON_ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, this_plugin.open_engine(options));
  client.network = std::make_shared<Network>(std::move(store), std::move(engine), options);
  return client.network->Introduce(kinds);
}

absl::Status Create(PJRT_Client_Create_Args& args) {
  TENON_ASSIGN_OR_RETURN(const Options options, ReadCreateOptions(args));
  TENON_ASSIGN_OR_RETURN(Hardware hardware, this_plugin.open(options));
  auto client = std::make_unique<PJRT_Client>();
  TENON_ASSIGN_OR_RETURN(client->topology, DescribeCompiler(hardware.target, options));
  client->process_index = options.node_id;
  client->awaits_callbacks = options.await_callbacks;
  client->stands_in = !options.reported_name.empty();
  client->collective_timeout = options.collective_timeout;
  TENON_ASSIGN_OR_RETURN(const auto kinds, JoinJob(args, options, hardware, *client));
  for (int process = 0; process < options.num_nodes; ++process) {
    if (process == options.node_id) {
      for (auto& device : hardware.devices) AddLocalDevice(*client, std::move(device), options);
    } else {
      for (const std::string& kind : kinds[process]) AddDevice(*client, process, {.kind = kind});
    }
  }
  client->handler_threads = std::make_shared<HandlerThreads>(options.threads);
  args.client = client.release();
  return absl::OkStatus();
}

void AddAbsentDevice(PJRT_TopologyDescription& topology, int process, absl::string_view kind) {
  const int id = topology.descriptions.size();
  topology.absent_devices.push_back(std::make_shared<PJRT_DeviceDescription>(
      DescribeDevice(topology, id, process, {.kind = std::string(kind)})));
  topology.descriptions.push_back(topology.absent_devices.back().get());
}

// The topology is one device of the architecture that its name gives.
absl::Status CreateTopology(PJRT_TopologyDescription_Create_Args& args) {
  TENON_ASSIGN_OR_RETURN(const absl::string_view architecture,
                         ReadText("topology_name", args.topology_name, args.topology_name_size));
  TENON_ASSIGN_OR_RETURN(const Options options, ReadCreateOptions(args));
  if (this_plugin.target_for == nullptr) {
    return Unimplemented("%s compiles only for the machine that it runs on: name no architecture",
                         this_plugin.platform_name);
  }
  TENON_ASSIGN_OR_RETURN(const Target target, this_plugin.target_for(architecture));
  auto topology = std::make_unique<PJRT_TopologyDescription>();
  TENON_ASSIGN_OR_RETURN(*topology, DescribeCompiler(target, options));
  AddAbsentDevice(*topology, 0, architecture);
  args.topology = topology.release();
  return absl::OkStatus();
}

void SaveTopology(PJRT_TopologyDescription_Serialize_Args& args) {
  const PJRT_TopologyDescription& topology = *args.topology;
  SavedTopology saved = {topology.platform_name, topology.platform_version,
                         this_plugin.platform_name, topology.target.cpu};
  for (const PJRT_DeviceDescription* device : topology.descriptions) {
    saved.devices.push_back({device->process_index, device->kind});
  }
  Give(WriteSavedTopology(saved), args.serialized_bytes, args.serialized_bytes_size,
       args.serialized_topology, args.serialized_topology_deleter);
}

absl::StatusOr<Target> TargetOf(const SavedTopology& saved, const Options& options) {
  if (saved.plugin != this_plugin.platform_name) {
    return Invalid("the topology was saved by %.99s, and this is %s", saved.plugin,
                   this_plugin.platform_name);
  }
  if (this_plugin.target_for != nullptr) return this_plugin.target_for(saved.architecture);
  TENON_ASSIGN_OR_RETURN(const Hardware hardware, this_plugin.open(options));
  if (hardware.target.cpu == saved.architecture) return hardware.target;
  return Unimplemented("the topology is of %.99s, and %s compiles only for its own machine's %s",
                       saved.architecture, this_plugin.platform_name, hardware.target.cpu);
}

absl::Status RestoreTopology(PJRT_TopologyDescription_Deserialize_Args& args) {
  TENON_ASSIGN_OR_RETURN(
      const absl::string_view bytes,
      ReadText("serialized_topology", args.serialized_topology, args.serialized_topology_size));
  TENON_ASSIGN_OR_RETURN(const SavedTopology saved, ReadSavedTopology(bytes));
  TENON_ASSIGN_OR_RETURN(const Options options, ReadOptions({}));
  TENON_ASSIGN_OR_RETURN(const Target target, TargetOf(saved, options));
  auto topology = std::make_unique<PJRT_TopologyDescription>();
  TENON_ASSIGN_OR_RETURN(*topology, DescribeCompiler(target, options));
  topology->platform_name = saved.platform_name;
  for (const auto& [process, kind] : saved.devices) AddAbsentDevice(*topology, process, kind);
  args.topology = topology.release();
  return absl::OkStatus();
}

void Destroy(PJRT_Client_Destroy_Args& args) {
  const std::unique_ptr<PJRT_Client> client(args.client);
  if (client == nullptr) return;
  for (const Event& ready : client->unfilled) {  // Queued work may be waiting for them.
    ready.Set(absl::CancelledError("the client was destroyed before the buffer's last transfer"));
  }
  for (PJRT_Device* device : client->local_devices) device->local->Drain();
}

absl::Status LookUpDevice(PJRT_Client_LookupDevice_Args& args) {
  TENON_ASSIGN_OR_RETURN(args.device, args.client->DeviceWithId(args.id));
  return absl::OkStatus();
}

absl::Status LookUpLocalDevice(PJRT_Client_LookupAddressableDevice_Args& args) {
  std::vector<int> ids;
  for (PJRT_Device* device : args.client->local_devices) {
    ids.push_back(device->hardware_id());
    if (ids.back() != args.local_hardware_id) continue;
    args.addressable_device = device;
    return absl::OkStatus();
  }
  return Invalid("this process has no device %d: its hardware ids are %s", args.local_hardware_id,
                 absl::StrJoin(ids, ", "));
}

absl::Status AssignDevices(PJRT_Client_DefaultDeviceAssignment_Args& args) {
  TENON_ASSIGN_OR_RETURN(
      const absl::Span<int> ids,
      ReadList("default_assignment", args.default_assignment, args.default_assignment_size));
  const int64_t count = int64_t{args.num_replicas} * args.num_partitions;
  if (args.num_replicas < 1 || args.num_partitions < 1 || count > args.client->devices.size()) {
    return Invalid("cannot assign %d replicas of %d partitions to %d devices", args.num_replicas,
                   args.num_partitions, args.client->devices.size());
  }
  if (count > ids.size()) {
    return Invalid("default_assignment_size is %d; %d is needed", ids.size(), count);
  }
  std::iota(ids.begin(), ids.begin() + count, 0);
  return absl::OkStatus();
}

}  // namespace

void BindClientApi(PJRT_Api& api, const Plugin& plugin) {
  this_plugin = plugin;
  TENON_BIND_FREE(api, PJRT_Client_Create, client, Create);
  TENON_BIND_FREE(api, PJRT_Client_Destroy, client, Destroy);
  TENON_BIND_FREE(api, PJRT_TopologyDescription_Create, topology, CreateTopology);
  TENON_BIND(api, PJRT_TopologyDescription_Serialize, topology, serialized_topology_deleter,
             SaveTopology);
  TENON_BIND_FREE(api, PJRT_TopologyDescription_Deserialize, topology, RestoreTopology);
  TENON_BIND_DESTROY(api, PJRT_TopologyDescription_Destroy, topology);
  TENON_BIND(api, PJRT_Client_PlatformName, client, platform_name_size, [](auto& args) {
    Lend(args.client->topology.platform_name, args.platform_name, args.platform_name_size);
  });
  TENON_BIND(api, PJRT_Client_PlatformVersion, client, platform_version_size, [](auto& args) {
    Lend(args.client->topology.platform_version, args.platform_version, args.platform_version_size);
  });
  TENON_BIND(api, PJRT_Client_ProcessIndex, client, process_index,
             [](auto& args) { args.process_index = args.client->process_index; });
  // A collective learns of a dead peer from its engine.
  TENON_BIND(api, PJRT_Client_UpdateGlobalProcessInfo, client, client, [](auto&) {});
  TENON_BIND(api, PJRT_Client_TopologyDescription, client, topology,
             [](auto& args) { args.topology = &args.client->topology; });
  TENON_BIND(api, PJRT_Client_Devices, client, num_devices,
             [](auto& args) { Lend(args.client->devices, args.devices, args.num_devices); });
  TENON_BIND(api, PJRT_Client_AddressableDevices, client, num_addressable_devices, [](auto& args) {
    Lend(args.client->local_devices, args.addressable_devices, args.num_addressable_devices);
  });
  TENON_BIND(
      api, PJRT_Client_AddressableMemories, client, num_addressable_memories, [](auto& args) {
        Lend(args.client->memories, args.addressable_memories, args.num_addressable_memories);
      });
  TENON_BIND(api, PJRT_Client_LookupDevice, client, device, LookUpDevice);
  TENON_BIND(api, PJRT_Client_LookupAddressableDevice, client, addressable_device,
             LookUpLocalDevice);
  TENON_BIND(api, PJRT_Client_DefaultDeviceAssignment, client, default_assignment, AssignDevices);
}

}  // namespace tenon
