// What Tenon uses of CUDA's driver API. Names carry the suffix of the version that is meant.
#pragma once

#include "core/runtime/gpu/driver_calls.h"

namespace tenon::cuda {

inline constexpr char kDriverLibrary[] = "libcuda.so.1";
inline constexpr int kOldestDriver = 10020;

inline constexpr gpu::Result kStubLibrary = 34;
inline constexpr gpu::Result kDeviceUnavailable = 46;
inline constexpr gpu::Result kNoJitCompiler = 221;
inline constexpr gpu::Result kSystemNotReady = 802;
inline constexpr gpu::Result kDriverMismatch = 803;
inline constexpr gpu::Result kCompatibilityUnsupported = 804;

inline constexpr int kIntegrated = 18;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;

inline constexpr int kPtxInput = 1;

using ContextHandle = struct OpaqueContext*;
using LinkHandle = struct OpaqueLink*;

// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelNode {
  gpu::FunctionHandle function;
  unsigned blocks[3];
  unsigned threads[3];
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

// CUDA_MEMCPY3D, for one row of device memory.
struct CopyNode {
  static constexpr int kDeviceMemory = 2;

  struct End {
    size_t corner[4] = {};
    int memory_type = kDeviceMemory;
    const void* on_host = nullptr;
    const void* on_device = nullptr;
    const void* unused[2] = {};
    size_t pitch = 0;
    size_t height = 0;
  };

  End from;
  End to;
  size_t bytes = 0;
  size_t height = 1;
  size_t depth = 1;
};

struct Calls : gpu::DriverCalls {
  gpu::Result (*get_error_name)(gpu::Result result, const char** name);
  gpu::Result (*retain_context)(ContextHandle* context, int device);
  gpu::Result (*release_context)(int device);
  gpu::Result (*push_context)(ContextHandle context);
  gpu::Result (*pop_context)(ContextHandle* context);
  gpu::Result (*enable_peer_access)(ContextHandle peer, unsigned flags);
  gpu::Result (*change_node)(gpu::GraphExecHandle graph, gpu::NodeHandle node,
                             const KernelNode* launch);
  gpu::Result (*change_copy)(gpu::GraphExecHandle graph, gpu::NodeHandle node, const CopyNode* copy,
                             ContextHandle context);
  gpu::Result (*create_link)(unsigned option_count, int* options, void** values, LinkHandle* link);
  gpu::Result (*add_to_link)(LinkHandle link, int kind, void* data, size_t bytes, const char* name,
                             unsigned option_count, int* options, void** values);
  gpu::Result (*complete_link)(LinkHandle link, void** image, size_t* bytes);
  gpu::Result (*destroy_link)(LinkHandle link);
};

}  // namespace tenon::cuda

// X(member of Calls, symbol)
#define TENON_CUDA_SYMBOLS(X)                                 \
  X(init, cuInit)                                             \
  X(get_version, cuDriverGetVersion)                          \
  X(get_error_name, cuGetErrorName)                           \
  X(get_device_count, cuDeviceGetCount)                       \
  X(get_device, cuDeviceGet)                                  \
  X(get_device_name, cuDeviceGetName)                         \
  X(get_device_memory, cuDeviceTotalMem_v2)                   \
  X(get_device_attribute, cuDeviceGetAttribute)               \
  X(can_access_peer, cuDeviceCanAccessPeer)                   \
  X(enable_peer_access, cuCtxEnablePeerAccess)                \
  X(retain_context, cuDevicePrimaryCtxRetain)                 \
  X(push_context, cuCtxPushCurrent_v2)                        \
  X(pop_context, cuCtxPopCurrent_v2)                          \
  X(allocate, cuMemAlloc_v2)                                  \
  X(free, cuMemFree_v2)                                       \
  X(allocate_pinned, cuMemHostAlloc)                          \
  X(free_pinned, cuMemFreeHost)                               \
  X(upload, cuMemcpyHtoDAsync_v2)                             \
  X(download, cuMemcpyDtoHAsync_v2)                           \
  X(copy, cuMemcpyAsync)                                      \
  X(create_stream, cuStreamCreate)                            \
  X(destroy_stream, cuStreamDestroy_v2)                       \
  X(await_stream, cuStreamSynchronize)                        \
  X(create_event, cuEventCreate)                              \
  X(destroy_event, cuEventDestroy_v2)                         \
  X(record_event, cuEventRecord)                              \
  X(await_event, cuEventSynchronize)                          \
  X(query_event, cuEventQuery)                                \
  X(follow_event, cuStreamWaitEvent)                          \
  X(create_link, cuLinkCreate_v2)                             \
  X(add_to_link, cuLinkAddData_v2)                            \
  X(complete_link, cuLinkComplete)                            \
  X(destroy_link, cuLinkDestroy)                              \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode) \
  X(load_module, cuModuleLoadDataEx)                          \
  X(unload_module, cuModuleUnload)                            \
  X(get_function, cuModuleGetFunction)                        \
  X(launch, cuLaunchKernel)

// From CUDA 11.0. Before that, the same function has no suffix.
#define TENON_CUDA_11_SYMBOLS(X) X(release_context, cuDevicePrimaryCtxRelease_v2)

// From CUDA 11.4.
#define TENON_CUDA_GRAPH_SYMBOLS(X)                 \
  X(begin_capture, cuStreamBeginCapture_v2)         \
  X(end_capture, cuStreamEndCapture)                \
  X(destroy_graph, cuGraphDestroy)                  \
  X(instantiate_graph, cuGraphInstantiateWithFlags) \
  X(change_copy, cuGraphExecMemcpyNodeSetParams)    \
  X(launch_graph, cuGraphLaunch)                    \
  X(destroy_graph_exec, cuGraphExecDestroy)

// Later headers give these names to newer functions. The driver keeps the ones that are meant here.
#define TENON_CUDA_SUPERSEDED_SYMBOLS(X) X(get_elapsed_time, cuEventElapsedTime)
#define TENON_CUDA_SUPERSEDED_GRAPH_SYMBOLS(X)   \
  X(get_capture_info, cuStreamGetCaptureInfo_v2) \
  X(change_node, cuGraphExecKernelNodeSetParams)
