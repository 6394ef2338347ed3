// Programs and calls that the runtime's tests share.
#pragma once

#include <cstdint>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "loader/host.h"
#include "tests/support/every_device.h"

namespace tenon::test {

using Buffers = std::vector<host::Buffer>;

inline constexpr PJRT_Error_Code kInvalid = PJRT_Error_Code_INVALID_ARGUMENT;

// Elementwise programs of the first size run on the calling thread, and of the second on the queue.
inline constexpr int64_t kSmall = 4;
inline constexpr int64_t kLarge = 5'000'000;

// Replaces each "N" of `program`, which has no other capital N, with `size`.
inline std::string WithSize(std::string program, int64_t size) {
  for (size_t at = 0; (at = program.find('N', at)) != std::string::npos;) {
    program.replace(at, 1, std::to_string(size));
  }
  return program;
}

// x + y. `donate` gives x's memory to the result.
inline std::string AddProgram(int64_t size, bool donate = false) {
  const std::string attribute = donate ? "{tf.aliasing_output = 0 : i32}" : "";
  return WithSize("func.func @main(%x: tensor<Nxi32> " + attribute + R"(, %y: tensor<Nxi32>)
                       -> tensor<Nxi32> {
                     %sum = stablehlo.add %x, %y : tensor<Nxi32>
                     return %sum : tensor<Nxi32>
                   })",
                  size);
}

// 0, step, 2 * step ...
inline Array Ramp(int64_t size, int32_t step = 1) {
  std::vector<int32_t> values(size);
  for (int64_t i = 0; i < size; ++i) values[i] = i * step;
  return Array::Of(values);
}

inline bool HoldsRamp(const host::Buffer& buffer, int32_t step) {
  return buffer.Download().bytes == Ramp(buffer.dims()[0], step).bytes;
}

inline Outcome Fetch(const host::Buffer& buffer) {
  Array array;
  Outcome outcome = Attempt([&] { array = buffer.Download(); });
  outcome.arrays = {array};
  return outcome;
}

// Starts a program of one result on each list of arguments, and does not wait for it.
inline Buffers StartOnEach(const host::Client& client, const host::Executable& executable,
                           const std::vector<std::vector<PJRT_Buffer*>>& arguments,
                           PJRT_ExecuteOptions* options = nullptr, PJRT_Device* device = nullptr) {
  std::vector<PJRT_Buffer*> outputs(arguments.size());
  std::vector<PJRT_Buffer* const*> argument_lists;
  std::vector<PJRT_Buffer**> output_lists;
  for (size_t i = 0; i < arguments.size(); ++i) {
    argument_lists.push_back(arguments[i].data());
    output_lists.push_back(&outputs[i]);
  }
  TENON_PJRT_CALL(client.api(), PJRT_LoadedExecutable_Execute, .executable = executable.get(),
                  .options = options, .argument_lists = argument_lists.data(),
                  .num_devices = arguments.size(), .num_args = arguments[0].size(),
                  .output_lists = output_lists.data(), .execute_device = device);
  Buffers results;
  for (PJRT_Buffer* output : outputs) results.emplace_back(client, output);
  return results;
}

inline host::Buffer Start(const host::Client& client, const host::Executable& executable,
                          const host::Buffer& x, const host::Buffer& y) {
  return StartOnEach(client, executable, {{x.get(), y.get()}})[0];
}

// `options` is a serialized CompileOptionsProto.
inline host::Executable CompileWith(const host::Client& client, std::string program,
                                    std::string_view options, std::string_view format = "mlir") {
  const PJRT_Program code = {.struct_size = PJRT_Program_STRUCT_SIZE,
                             .code = program.data(),
                             .code_size = program.size(),
                             .format = format.data(),
                             .format_size = format.size()};
  const auto args =
      TENON_PJRT_CALL(client.api(), PJRT_Client_Compile, .client = client.get(), .program = &code,
                      .compile_options = options.data(), .compile_options_size = options.size());
  return {client, args.executable};
}

inline std::shared_ptr<PJRT_Executable> Unloaded(const host::Executable& loaded) {
  const PJRT_Api* api = EveryDevice::api();
  const auto args =
      TENON_PJRT_CALL(api, PJRT_LoadedExecutable_GetExecutable, .loaded_executable = loaded.get());
  return host::internal::Own(api, args.executable, &PJRT_Api::PJRT_Executable_Destroy);
}

inline std::string Save(const host::Executable& executable) {
  const auto args = TENON_PJRT_CALL(EveryDevice::api(), PJRT_Executable_Serialize,
                                    .executable = Unloaded(executable).get());
  std::string bytes(args.serialized_bytes, args.serialized_bytes_size);
  args.serialized_executable_deleter(args.serialized_executable);
  return bytes;
}

inline host::Executable Restore(const host::Client& client, const std::string& bytes) {
  const auto args = TENON_PJRT_CALL(client.api(), PJRT_Executable_DeserializeAndLoad,
                                    .client = client.get(), .serialized_executable = bytes.data(),
                                    .serialized_executable_size = bytes.size());
  return {client, args.loaded_executable};
}

// Counts the process's mappings whose permissions start with `permissions`.
inline int CountMappings(const std::string& permissions) {
  int count = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    count += line.find(" " + permissions) != std::string::npos;
  }
  return count;
}

inline PJRT_Device_MemoryStats_Args MemoryStats(const host::Client& client) {
  return TENON_PJRT_CALL(client.api(), PJRT_Device_MemoryStats,
                         .device = client.devices()[0].get());
}

inline bool IsDeleted(const host::Buffer& buffer) {
  return TENON_PJRT_CALL(EveryDevice::api(), PJRT_Buffer_IsDeleted, .buffer = buffer.get())
      .is_deleted;
}

inline void* AddressOf(const host::Buffer& buffer) {
  return TENON_PJRT_CALL(EveryDevice::api(), PJRT_Buffer_OpaqueDeviceMemoryDataPointer,
                         .buffer = buffer.get())
      .device_memory_ptr;
}

inline PJRT_Event* ReadyEvent(const host::Buffer& buffer) {
  return TENON_PJRT_CALL(EveryDevice::api(), PJRT_Buffer_ReadyEvent, .buffer = buffer.get()).event;
}

inline bool IsCpu() { return EveryDevice::client().platform_name() == "tenon_cpu"; }

}  // namespace tenon::test
