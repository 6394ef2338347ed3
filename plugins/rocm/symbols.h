// What Tenon uses of HIP 6 and 7.
#pragma once

#include <cstddef>

#include "core/runtime/gpu/driver_calls.h"

namespace tenon::rocm {

inline constexpr int kOldestMajor = 6;
inline constexpr int kNewestMajor = 7;
inline constexpr int kVersionsPerMajor = 10'000'000;
inline constexpr int kVersionsPerMinor = 100'000;

inline constexpr gpu::Result kInsufficientDriver = 35;
inline constexpr gpu::Result kInvalidDevice = 101;

inline constexpr int kIntegrated = 16;
inline constexpr int kWaveSize = 87;

inline constexpr int kDeviceToDevice = 3;

// The one field of hipDeviceProp_tR0600 that no attribute gives, and room for the rest to grow.
struct alignas(8) DeviceProperties {
  char before[1160];
  char architecture[256];
  char after[2680];
};

// hipKernelNodeParams.
struct KernelNode {
  unsigned threads[3];
  void** extra;
  gpu::FunctionHandle function;
  unsigned blocks[3];
  void** parameters;
  unsigned shared_bytes;
};

struct Calls : gpu::DriverCalls {
  const char* (*get_error_name)(gpu::Result result);
  gpu::Result (*get_properties)(DeviceProperties* properties, int ordinal);
  gpu::Result (*get_current_device)(int* ordinal);
  gpu::Result (*set_current_device)(int ordinal);
  gpu::Result (*get_bus_id)(char* id, int size, int ordinal);
  gpu::Result (*enable_peer_access)(int peer, unsigned flags);
  gpu::Result (*peek_at_last_error)();
  gpu::Result (*take_last_error)();
  gpu::Result (*change_node)(gpu::GraphExecHandle graph, gpu::NodeHandle node,
                             const KernelNode* launch);
  gpu::Result (*change_copy)(gpu::GraphExecHandle graph, gpu::NodeHandle node, void* to,
                             const void* from, size_t bytes, int kind);
};

}  // namespace tenon::rocm

// X(member of Calls, symbol)
#define TENON_HIP_SYMBOLS(X)                                   \
  X(init, hipInit)                                             \
  X(get_version, hipRuntimeGetVersion)                         \
  X(get_error_name, hipGetErrorName)                           \
  X(get_device_count, hipGetDeviceCount)                       \
  X(get_device, hipDeviceGet)                                  \
  X(get_device_name, hipDeviceGetName)                         \
  X(get_device_memory, hipDeviceTotalMem)                      \
  X(get_device_attribute, hipDeviceGetAttribute)               \
  X(get_properties, hipGetDevicePropertiesR0600)               \
  X(get_current_device, hipGetDevice)                          \
  X(set_current_device, hipSetDevice)                          \
  X(get_bus_id, hipDeviceGetPCIBusId)                          \
  X(can_access_peer, hipDeviceCanAccessPeer)                   \
  X(enable_peer_access, hipDeviceEnablePeerAccess)             \
  X(peek_at_last_error, hipPeekAtLastError)                    \
  X(take_last_error, hipGetLastError)                          \
  X(allocate, hipMalloc)                                       \
  X(free, hipFree)                                             \
  X(allocate_pinned, hipHostMalloc)                            \
  X(free_pinned, hipHostFree)                                  \
  X(upload, hipMemcpyHtoDAsync)                                \
  X(download, hipMemcpyDtoHAsync)                              \
  X(copy, hipMemcpyDtoDAsync)                                  \
  X(create_stream, hipStreamCreateWithFlags)                   \
  X(destroy_stream, hipStreamDestroy)                          \
  X(await_stream, hipStreamSynchronize)                        \
  X(create_event, hipEventCreateWithFlags)                     \
  X(destroy_event, hipEventDestroy)                            \
  X(record_event, hipEventRecord)                              \
  X(await_event, hipEventSynchronize)                          \
  X(query_event, hipEventQuery)                                \
  X(follow_event, hipStreamWaitEvent)                          \
  X(get_elapsed_time, hipEventElapsedTime)                     \
  X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode) \
  X(load_module, hipModuleLoadDataEx)                          \
  X(unload_module, hipModuleUnload)                            \
  X(get_function, hipModuleGetFunction)                        \
  X(launch, hipModuleLaunchKernel)

#define TENON_HIP_GRAPH_SYMBOLS(X)                   \
  X(begin_capture, hipStreamBeginCapture)            \
  X(get_capture_info, hipStreamGetCaptureInfo_v2)    \
  X(change_node, hipGraphExecKernelNodeSetParams)    \
  X(end_capture, hipStreamEndCapture)                \
  X(destroy_graph, hipGraphDestroy)                  \
  X(instantiate_graph, hipGraphInstantiateWithFlags) \
  X(change_copy, hipGraphExecMemcpyNodeSetParams1D)  \
  X(launch_graph, hipGraphLaunch)                    \
  X(destroy_graph_exec, hipGraphExecDestroy)
