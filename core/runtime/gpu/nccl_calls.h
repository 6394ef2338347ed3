// What Tenon uses of NCCL. RCCL has the same functions, under the same names.
#pragma once

#include <cstddef>

#include "core/runtime/gpu/driver_calls.h"

namespace tenon::nccl {

using Handle = struct OpaqueCommunicator*;
using Result = int;
inline constexpr Result kSuccess = 0;
inline constexpr Result kInProgress = 7;

enum Type : int {
  kInt8,
  kUint8,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBfloat16
};
enum Reduction : int { kSum = 0, kMax = 2, kMin = 3 };

struct UniqueId {
  char bytes[128];
};

// ncclConfig_t as it was in the first version to have it. The library fills in the later fields.
struct Config {
  size_t size = offsetof(Config, blocking) + sizeof blocking;
  unsigned magic = 0xcafebeef;
  unsigned version = 21400;
  int blocking = 0;
};

struct Calls {
  Result (*get_unique_id)(UniqueId* id);
  Result (*connect)(Handle* handle, int size, UniqueId id, int rank, Config* config);
  Result (*finalize)(Handle handle);
  Result (*abort)(Handle handle);
  Result (*get_async_error)(Handle handle, Result* error);
  const char* (*describe)(Result result);
  Result (*start_group)();
  Result (*end_group)();
  Result (*send)(const void* from, size_t count, Type type, int peer, Handle handle,
                 gpu::StreamHandle stream);
  Result (*receive)(void* to, size_t count, Type type, int peer, Handle handle,
                    gpu::StreamHandle stream);
  // `count` is that of the smaller array.
  Result (*all_gather)(const void* from, void* to, size_t count, Type type, Handle handle,
                       gpu::StreamHandle stream);
  Result (*all_reduce)(const void* from, void* to, size_t count, Type type, Reduction reduction,
                       Handle handle, gpu::StreamHandle stream);
  Result (*reduce_scatter)(const void* from, void* to, size_t count, Type type, Reduction reduction,
                           Handle handle, gpu::StreamHandle stream);
};

}  // namespace tenon::nccl

// X(member of Calls, symbol)
#define TENON_NCCL_SYMBOLS(X)               \
  X(get_unique_id, ncclGetUniqueId)         \
  X(connect, ncclCommInitRankConfig)        \
  X(finalize, ncclCommFinalize)             \
  X(abort, ncclCommAbort)                   \
  X(get_async_error, ncclCommGetAsyncError) \
  X(describe, ncclGetErrorString)           \
  X(start_group, ncclGroupStart)            \
  X(end_group, ncclGroupEnd)                \
  X(send, ncclSend)                         \
  X(receive, ncclRecv)                      \
  X(all_gather, ncclAllGather)              \
  X(all_reduce, ncclAllReduce)              \
  X(reduce_scatter, ncclReduceScatter)
