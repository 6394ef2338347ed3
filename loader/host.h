// The C++ way to use a plugin. It needs C++20, and links only the loader's C API.
//
//   tenon::host::Client client("tenon_cpu");
//   tenon::host::Executable program = client.Compile(stablehlo_text);
//   tenon::host::Buffer x = client.Upload(tenon::host::Array::Of<float>({1, 2, 3}));
//   std::vector<float> y = program.Run({x})[0].Download().Values<float>();
//
// Clients, buffers and executables are shared handles: copies are cheap, any thread may use them,
// and a client lives as long as anything made from it. Every failure throws Error. For what the
// wrapper lacks, pass `api()` and `get()` to TENON_PJRT_CALL.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "array.h"
#include "call.h"
#include "loader.h"
#include "options.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace tenon::host {

// Destroys an error that the loader returned, and throws its code and message. Null does nothing.
inline void ThrowIfError(TenonError* error) {
  if (error == nullptr) return;
  const std::unique_ptr<TenonError, void (*)(TenonError*)> owner(error, TenonErrorDestroy);
  throw Error(TenonErrorCode(error), TenonErrorMessage(error));
}

namespace internal {

// Owns `handle`, and keeps `parent` alive until the handle has been destroyed.
template <typename Handle, typename Args>
std::shared_ptr<Handle> Own(const PJRT_Api* api, Handle* handle,
                            PJRT_Error* (*PJRT_Api::*destroy)(Args*),
                            const std::shared_ptr<void>& parent = nullptr) {
  return std::shared_ptr<Handle>(handle, [api, destroy, parent](Handle* spent) {
    Args args = {sizeof(Args), nullptr, spent};
    if (HasSlot(api, destroy)) TenonErrorDestroy(TenonTakeError(api, (api->*destroy)(&args)));
  });
}

inline std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
  return bytes;
}

// A protobuf field that holds a string or a message.
inline std::string NestedField(int number, const std::string& value) {
  return Varint(number << 3 | 2) + Varint(value.size()) + value;
}

// A CompileOptionsProto for one replica of one partition, assigned to the given device.
inline std::string CompileOptionsFor(int device_id) {
  const std::string id = Varint(device_id);
  const std::string assignment = "\x08\x01\x10\x01" + NestedField(3, NestedField(1, id));
  return NestedField(3, "\x20\x01\x28\x01" + NestedField(9, assignment));
}

// More of a CompileOptionsProto: an entry of env_option_overrides.
inline std::string EntryOption(std::string_view function) {
  if (function.starts_with('@')) function.remove_prefix(1);
  if (function.empty()) return "";
  const std::string value = NestedField(1, std::string(function));
  return NestedField(7, NestedField(1, "tenon_function") + NestedField(2, value));
}

// An HloModuleProto starts with its name, which is field 1, and soon has field 3. Text has no use
// for the byte that marks the latter.
inline bool IsHlo(std::string_view program) {
  constexpr size_t kBytesOfNames = 4096;
  return program.starts_with('\x0A') && program.find('\x1A') < kBytesOfNames &&
         program.find('\x1A') + 1 < program.size();
}

// Points into `program`.
inline PJRT_Program AsProgram(std::string_view program) {
  const std::string_view format = IsHlo(program) ? "hlo" : "mlir";
  return {.struct_size = PJRT_Program_STRUCT_SIZE,
          .code = const_cast<char*>(program.data()),
          .code_size = program.size(),
          .format = format.data(),
          .format_size = format.size()};
}

}  // namespace internal

// Waits for an event, destroys it, and throws the error that it carries. Null does nothing.
inline void Await(const PJRT_Api* api, PJRT_Event* event) {
  if (event == nullptr) return;
  const auto owner = internal::Own(api, event, &PJRT_Api::PJRT_Event_Destroy);
  TENON_PJRT_CALL(api, PJRT_Event_Await, .event = event);
}

// See TenonPluginInfo. What is null there is empty here.
struct PluginInfo {
  std::string name;
  std::string manifest_path;
  std::string library_path;
  std::string error;
  int priority = 0;
  Options create_options;

  // The file to hand to Client, to get exactly this plugin.
  const std::string& path() const { return manifest_path.empty() ? library_path : manifest_path; }
};

struct Discovery {
  std::vector<PluginInfo> plugins;  // Highest priority first.
  std::vector<std::string> log;     // Each place searched and each candidate's fate.
};

inline Discovery Discover() {
  TenonDiscovery* found = nullptr;
  ThrowIfError(TenonDiscover(&found));
  const std::unique_ptr<TenonDiscovery, void (*)(TenonDiscovery*)> owner(found,
                                                                         TenonDiscoveryDestroy);
  const auto text = [](const char* field) { return field == nullptr ? "" : field; };
  Discovery discovery;
  while (const TenonPluginInfo* info = TenonDiscoveryPlugin(found, discovery.plugins.size())) {
    discovery.plugins.push_back({info->name, text(info->manifest_path), text(info->library_path),
                                 text(info->error), info->priority,
                                 ToOptions(info->create_options, info->num_create_options)});
  }
  while (const char* line = TenonDiscoveryLogLine(found, discovery.log.size())) {
    discovery.log.emplace_back(line);
  }
  return discovery;
}

// A device of a client, valid while the client lives.
class Device {
 public:
  Device(const PJRT_Api* api, PJRT_Device* device) : api_(api), device_(device) {}

  PJRT_Device* get() const { return device_; }

  int id() const {
    return TENON_PJRT_CALL(api_, PJRT_DeviceDescription_Id, .device_description = description()).id;
  }

  std::string kind() const {
    const auto args =
        TENON_PJRT_CALL(api_, PJRT_DeviceDescription_Kind, .device_description = description());
    return {args.device_kind, args.device_kind_size};
  }

  Options attributes() const {
    const auto args = TENON_PJRT_CALL(api_, PJRT_DeviceDescription_Attributes,
                                      .device_description = description());
    return ToOptions(args.attributes, args.num_attributes);
  }

 private:
  PJRT_DeviceDescription* description() const {
    return TENON_PJRT_CALL(api_, PJRT_Device_GetDescription, .device = device_).device_description;
  }

  const PJRT_Api* api_;
  PJRT_Device* device_;
};

class Buffer;
class Executable;

class Client {
 public:
  // `plugin` is a platform name or a path, as in loader.h. The default is the plugin of highest
  // priority that has a device.
  explicit Client(const std::string& plugin = "", const Options& options = {}) {
    const std::vector<PJRT_NamedValue> values = ToNamedValues(options);
    PJRT_Client* client = nullptr;
    ThrowIfError(TenonCreateClient(plugin.c_str(), values.data(), values.size(), &api_, &client));
    client_ = internal::Own(api_, client, &PJRT_Api::PJRT_Client_Destroy);
  }

  const PJRT_Api* api() const { return api_; }
  PJRT_Client* get() const { return client_.get(); }

  std::string platform_name() const {
    const auto args = TENON_PJRT_CALL(api_, PJRT_Client_PlatformName, .client = get());
    return {args.platform_name, args.platform_name_size};
  }

  std::string platform_version() const {
    const auto args = TENON_PJRT_CALL(api_, PJRT_Client_PlatformVersion, .client = get());
    return {args.platform_version, args.platform_version_size};
  }

  // The devices that this process can use. There is at least one, and the first is the default.
  std::vector<Device> devices() const {
    const auto args = TENON_PJRT_CALL(api_, PJRT_Client_AddressableDevices, .client = get());
    std::vector<Device> devices;
    devices.reserve(args.num_addressable_devices);
    for (size_t i = 0; i < args.num_addressable_devices; ++i)
      devices.emplace_back(api_, args.addressable_devices[i]);
    return devices;
  }

  // Copies an array to a device.
  Buffer Upload(const Array& array) const;
  Buffer Upload(const Array& array, const Device& device) const;

  // Compiles StableHLO text or bytecode, or a serialized HLO module, for one device.
  Executable Compile(std::string_view program) const;
  Executable Compile(std::string_view program, const Device& device) const;
  // The same with `function` as the entry, unless it is empty. Only Tenon's plugins can do that.
  Executable CompileFunction(std::string_view program, std::string_view function) const;
  Executable CompileFunction(std::string_view program, std::string_view function,
                             const Device& device) const;

 private:
  friend class Buffer;
  friend class Executable;

  const PJRT_Api* api_ = nullptr;
  std::shared_ptr<PJRT_Client> client_;
};

// An array on a device.
class Buffer {
 public:
  // Takes ownership of `buffer`.
  Buffer(const Client& client, PJRT_Buffer* buffer)
      : api_(client.api()),
        buffer_(internal::Own(api_, buffer, &PJRT_Api::PJRT_Buffer_Destroy, client.client_)) {}

  PJRT_Buffer* get() const { return buffer_.get(); }

  PJRT_Buffer_Type type() const {
    return TENON_PJRT_CALL(api_, PJRT_Buffer_ElementType, .buffer = get()).type;
  }

  std::vector<int64_t> dims() const {
    const auto args = TENON_PJRT_CALL(api_, PJRT_Buffer_Dimensions, .buffer = get());
    return {args.dims, args.dims + args.num_dims};
  }

  // Waits for the contents and copies them to the host.
  Array Download() const {
    Array array = {type(), dims()};
    array.bytes.resize(ByteSize(array.type, array.dims));
    if (array.bytes.empty()) {  // A null `dst` would only ask for the size.
      Await(api_, TENON_PJRT_CALL(api_, PJRT_Buffer_ReadyEvent, .buffer = get()).event);
      return array;
    }
    std::vector<int64_t> minor_to_major;
    for (size_t axis = array.dims.size(); axis > 0; --axis) minor_to_major.push_back(axis - 1);
    PJRT_Buffer_MemoryLayout row_major = {
        .struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE,
        .tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                  .minor_to_major = minor_to_major.data(),
                  .minor_to_major_size = minor_to_major.size()},
        .type = PJRT_Buffer_MemoryLayout_Type_Tiled,
    };
    const auto copy =
        TENON_PJRT_CALL(api_, PJRT_Buffer_ToHostBuffer, .src = get(), .host_layout = &row_major,
                        .dst = array.bytes.data(), .dst_size = array.bytes.size());
    Await(api_, copy.event);
    return array;
  }

 private:
  const PJRT_Api* api_;
  std::shared_ptr<PJRT_Buffer> buffer_;
};

// A program that is compiled for one device.
class Executable {
 public:
  // Takes ownership of `executable`.
  Executable(const Client& client, PJRT_LoadedExecutable* executable)
      : client_(client),
        executable_(internal::Own(client.api(), executable,
                                  &PJRT_Api::PJRT_LoadedExecutable_Destroy, client.client_)) {
    const PJRT_Api* api = client.api();
    const auto args =
        TENON_PJRT_CALL(api, PJRT_LoadedExecutable_GetExecutable, .loaded_executable = get());
    const auto program = internal::Own(api, args.executable, &PJRT_Api::PJRT_Executable_Destroy);
    num_outputs_ =
        TENON_PJRT_CALL(api, PJRT_Executable_NumOutputs, .executable = program.get()).num_outputs;
  }

  PJRT_LoadedExecutable* get() const { return executable_.get(); }
  size_t num_outputs() const { return num_outputs_; }

  // Runs the program to its end. An argument that the program marks as donated is consumed.
  std::vector<Buffer> Run(const std::vector<Buffer>& arguments = {}) const {
    std::vector<PJRT_Buffer*> inputs;
    inputs.reserve(arguments.size());
    for (const Buffer& argument : arguments) inputs.push_back(argument.get());
    std::vector<PJRT_Buffer*> outputs(num_outputs_);
    PJRT_Buffer* const* input_list = inputs.data();
    PJRT_Buffer** output_list = outputs.data();
    PJRT_ExecuteOptions options = {.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
    PJRT_Event* done = nullptr;
    TENON_PJRT_CALL(client_.api(), PJRT_LoadedExecutable_Execute, .executable = get(),
                    .options = &options, .argument_lists = &input_list, .num_devices = 1,
                    .num_args = inputs.size(), .output_lists = &output_list,
                    .device_complete_events = &done);
    std::vector<Buffer> results;
    results.reserve(outputs.size());
    for (PJRT_Buffer* output : outputs) results.emplace_back(client_, output);
    Await(client_.api(), done);
    return results;
  }

 private:
  Client client_;
  std::shared_ptr<PJRT_LoadedExecutable> executable_;
  size_t num_outputs_ = 0;
};

inline Buffer Client::Upload(const Array& array) const { return Upload(array, devices().front()); }

inline Buffer Client::Upload(const Array& array, const Device& device) const {
  array.CheckSize();
  const auto args = TENON_PJRT_CALL(
      api_, PJRT_Client_BufferFromHostBuffer, .client = get(), .data = array.bytes.data(),
      .type = array.type, .dims = array.dims.data(), .num_dims = array.dims.size(),
      .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
      .device = device.get());
  Buffer buffer(*this, args.buffer);
  Await(api_, args.done_with_host_buffer);
  return buffer;
}

inline Executable Client::Compile(std::string_view program) const {
  return Compile(program, devices().front());
}

inline Executable Client::Compile(std::string_view program, const Device& device) const {
  return CompileFunction(program, "", device);
}

inline Executable Client::CompileFunction(std::string_view program,
                                          std::string_view function) const {
  return CompileFunction(program, function, devices().front());
}

inline Executable Client::CompileFunction(std::string_view program, std::string_view function,
                                          const Device& device) const {
  const PJRT_Program code = internal::AsProgram(program);
  const std::string options =
      internal::CompileOptionsFor(device.id()) + internal::EntryOption(function);
  const auto args =
      TENON_PJRT_CALL(api_, PJRT_Client_Compile, .client = get(), .program = &code,
                      .compile_options = options.data(), .compile_options_size = options.size());
  return {*this, args.executable};
}

// Devices that need not be present, to compile for.
class Topology {
 public:
  // The plugin defines the names. Tenon's take an architecture, such as "sm_90" or "gfx942".
  Topology(const std::string& plugin, std::string_view name) {
    ThrowIfError(TenonLoadPlugin(plugin.c_str(), &api_));
    const auto args =
        TENON_PJRT_CALL(api_, PJRT_TopologyDescription_Create, .topology_name = name.data(),
                        .topology_name_size = name.size());
    topology_ = internal::Own(api_, args.topology, &PJRT_Api::PJRT_TopologyDescription_Destroy);
  }

  const PJRT_Api* api() const { return api_; }
  PJRT_TopologyDescription* get() const { return topology_.get(); }

  std::string platform_name() const {
    const auto args =
        TENON_PJRT_CALL(api_, PJRT_TopologyDescription_PlatformName, .topology = get());
    return {args.platform_name, args.platform_name_size};
  }

  // The result can be saved, or loaded with PJRT_Client_Load.
  std::shared_ptr<PJRT_Executable> Compile(std::string_view program) const {
    return CompileFunction(program, "");
  }

  std::shared_ptr<PJRT_Executable> CompileFunction(std::string_view program,
                                                   std::string_view function) const {
    const PJRT_Program code = internal::AsProgram(program);
    const std::string options = internal::CompileOptionsFor(0) + internal::EntryOption(function);
    const auto args =
        TENON_PJRT_CALL(api_, PJRT_Compile, .topology = get(), .program = &code,
                        .compile_options = options.data(), .compile_options_size = options.size());
    return internal::Own(api_, args.executable, &PJRT_Api::PJRT_Executable_Destroy);
  }

 private:
  const PJRT_Api* api_ = nullptr;
  std::shared_ptr<PJRT_TopologyDescription> topology_;
};

}  // namespace tenon::host

#pragma GCC diagnostic pop
