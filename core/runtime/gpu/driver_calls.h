// The functions that CUDA's driver and HIP have in common: other names, the same arguments.
#pragma once

#include <cstddef>

namespace tenon::gpu {

using Result = int;
inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNoDevice = 100;
inline constexpr Result kNotFound = 500;
inline constexpr Result kNotReady = 600;

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDefault = 0;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogBytes = 6;
inline constexpr int kCaptureRelaxed = 2;

using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using GraphExecHandle = struct OpaqueGraphExec*;

struct KernelLaunch {
  FunctionHandle function;
  unsigned blocks;
  unsigned threads;
  void** parameters;  // The address of each.
};

// A device address is declared as a pointer, which is passed as CUDA's 64-bit integer is.
struct DriverCalls {
  Result (*init)(unsigned flags);
  Result (*get_version)(int* version);
  Result (*get_device_count)(int* count);
  Result (*get_device)(int* device, int ordinal);
  Result (*get_device_name)(char* name, int size, int device);
  Result (*get_device_memory)(size_t* bytes, int device);
  Result (*get_device_attribute)(int* value, int attribute, int device);
  Result (*can_access_peer)(int* can, int device, int peer);

  Result (*allocate)(void** address, size_t bytes);
  Result (*free)(void* address);
  Result (*allocate_pinned)(void** address, size_t bytes, unsigned flags);
  Result (*free_pinned)(void* address);

  Result (*upload)(void* to, const void* from, size_t bytes, StreamHandle stream);
  Result (*download)(void* to, const void* from, size_t bytes, StreamHandle stream);
  // Within one device, or between two.
  Result (*copy)(void* to, const void* from, size_t bytes, StreamHandle stream);

  Result (*create_stream)(StreamHandle* stream, unsigned flags);
  Result (*destroy_stream)(StreamHandle stream);
  Result (*await_stream)(StreamHandle stream);
  Result (*create_event)(EventHandle* event, unsigned flags);
  Result (*destroy_event)(EventHandle event);
  Result (*record_event)(EventHandle event, StreamHandle stream);
  Result (*await_event)(EventHandle event);
  Result (*query_event)(EventHandle event);
  Result (*follow_event)(StreamHandle stream, EventHandle event, unsigned flags);
  Result (*get_elapsed_time)(float* milliseconds, EventHandle from, EventHandle to);
  Result (*exchange_capture_mode)(int* mode);  // The calling thread's.

  Result (*load_module)(ModuleHandle* module, const void* image, unsigned option_count,
                        int* options, void** values);
  Result (*unload_module)(ModuleHandle module);
  Result (*get_function)(FunctionHandle* function, ModuleHandle module, const char* name);
  Result (*launch)(FunctionHandle function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, StreamHandle stream, void** parameters, void** extra);

  // An old driver lacks some of these, and then `begin_capture` is null.
  Result (*begin_capture)(StreamHandle stream, int mode);
  // `last` are the nodes that the next one will follow.
  Result (*get_capture_info)(StreamHandle stream, int* status, unsigned long long* id,
                             GraphHandle* graph, const NodeHandle** last, size_t* last_count);
  Result (*end_capture)(StreamHandle stream, GraphHandle* graph);
  Result (*destroy_graph)(GraphHandle graph);
  Result (*instantiate_graph)(GraphExecHandle* exec, GraphHandle graph, unsigned long long flags);
  Result (*launch_graph)(GraphExecHandle exec, StreamHandle stream);
  Result (*destroy_graph_exec)(GraphExecHandle exec);
};

}  // namespace tenon::gpu
