#include "core/compiler/gpu_limits.h"

#include "core/base/dense.h"
#include "core/base/status.h"
#include "core/compiler/gpu_block.h"

namespace tenon {
namespace {

absl::Status CheckLaunch(const Kernel& kernel, const GpuLimits& gpu) {
  const struct {
    const char* what;
    int64_t needed;
    int64_t most;
  } limits[] = {
      {"buffers", kernel.arguments, kMaxKernelBuffers},
      {"threads in a block", kernel.threads, 1024},
      {"bytes of shared memory", kernel.scratch_bytes, gpu.shared_bytes},
      {"blocks", kernel.tasks, INT32_MAX},
      {"threads", std::min<int64_t>(kernel.tasks, INT32_MAX) * kernel.threads, UINT32_MAX},
  };
  for (const auto& limit : limits) {
    if (limit.needed > limit.most) {
      return Unimplemented("a kernel needs %d %s, and a GPU allows %d. Split the computation.",
                           limit.needed, limit.what, limit.most);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckBuffer(absl::string_view what, int64_t bytes, const GpuLimits& gpu) {
  if (bytes <= gpu.buffer_bytes) return absl::OkStatus();
  return Unimplemented(
      "%s would take %d bytes of memory, and the GPU's driver allows %d in one buffer. Use smaller "
      "arrays, or split the computation.",
      what, bytes, gpu.buffer_bytes);
}

}  // namespace

absl::Status CheckLaunches(const KernelLibrary& library, const GpuLimits& limits) {
  for (int kernel = 0; kernel < library.size(); ++kernel) {
    TENON_RETURN_IF_ERROR(CheckLaunch(library[kernel], limits));
  }
  return absl::OkStatus();
}

absl::Status CheckBuffers(const Plan& plan, const GpuLimits& limits) {
  for (size_t i = 0; i < plan.parameters.size(); ++i) {
    TENON_RETURN_IF_ERROR(
        CheckBuffer(Format("parameter %d", i), StoredBytes(plan.parameters[i].shape), limits));
  }
  for (size_t i = 0; i < plan.results.size(); ++i) {
    TENON_RETURN_IF_ERROR(
        CheckBuffer(Format("result %d", i), StoredBytes(plan.results[i].shape), limits));
  }
  return CheckBuffer("the program's temporaries", plan.functions[0].arena_bytes, limits);
}

}  // namespace tenon
