// How compiled code and a CPU device call each other.
#pragma once

#include <cstdint>

#include "core/plan/block_product.h"

namespace tenon {

struct HostContext;

// The symbol of an `int32_t()` that says whether kernels may use AMX. The linker provides it.
inline constexpr char kRequestAmx[] = "tenon_request_amx";

// Runs the tasks from `begin` up to `end`. `arguments` holds the address of each buffer.
using HostKernel = void (*)(void* const* arguments, int64_t begin, int64_t end,
                            HostContext* context);

// One per thread that runs kernels. A native loop is a kernel of one task that hands its large
// steps back to the device through these functions, which return when the work is done.
struct HostContext {
  // This thread's own memory: the launched kernel's `scratch_bytes`, which for a native loop
  // covers every kernel that it launches. Its contents do not outlast a task.
  void* scratch;
  void (*launch)(HostContext* context, HostKernel kernel, void* const* arguments, int64_t tasks,
                 int64_t scratch_bytes);
  void (*copy)(HostContext* context, void* to, const void* from, int64_t bytes);
  // On this thread. Only kernels for a target with slow subnormals call it.
  void (*multiply_block)(HostContext* context, TileKernel tile, const BlockProduct* block);
};

}  // namespace tenon
