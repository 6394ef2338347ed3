#include "plugins/cpu/cpu_device.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/plan/host_kernel.h"
#include "core/runtime/float_modes.h"
#include "core/runtime/fork.h"
#include "os/os.h"
#include "plugins/cpu/copy_tasks.h"
#include "plugins/cpu/host_memory.h"
#include "plugins/cpu/jit.h"
#include "plugins/cpu/lifted_product.h"
#include "plugins/cpu/thread_pool.h"

namespace tenon {
namespace {

struct CpuCode final : Code {
  absl::Span<void* const> constants() const override { return constant_addresses; }
  int64_t scratch_bytes() const override { return most_scratch_bytes; }

  const Plan* plan = nullptr;
  LinkedKernels kernels;
  std::vector<void*> constant_addresses;  // Inside the plan.
  int64_t most_scratch_bytes = 0;
};

void CopyBytes(ThreadPool& pool, void* to, const void* from, int64_t bytes) {
  const int64_t tasks = CopyTasks(bytes);
  if (tasks == 1) return CopyPart(to, from, bytes, 0, 1);
  pool.ParallelFor(tasks,
                   [&](int, int64_t begin, int64_t end) { CopyPart(to, from, bytes, begin, end); });
}

// What a kernel knows of its thread. Scratch memory has a slot for each task that can be running.
struct ThreadContext : HostContext {
  ThreadContext(ThreadPool& pool, void* scratch, bool flushes)
      : HostContext{scratch, Launch, Copy, MultiplyBlock}, pool(pool), flushes(flushes) {}

  static void Launch(HostContext* context, HostKernel kernel, void* const* arguments, int64_t tasks,
                     int64_t scratch_bytes) {
    if (tasks == 1) return kernel(arguments, 0, 1, context);
    const auto& caller = *static_cast<ThreadContext*>(context);
    const bool has_slot_per_task = tasks < caller.pool.threads();
    const int64_t slot_bytes = RoundUp(scratch_bytes, kBufferAlignment);
    const auto run = [=, caller = caller](int thread, int64_t begin, int64_t end) {
      const DefaultFloatModes modes(caller.flushes);
      ThreadContext own = caller;
      const int64_t slot = has_slot_per_task ? begin : thread;
      own.scratch = static_cast<char*>(caller.scratch) + slot * slot_bytes;
      kernel(arguments, begin, end, &own);
    };
    caller.pool.ParallelFor(tasks, run);
  }

  static void Copy(HostContext* context, void* to, const void* from, int64_t bytes) {
    CopyBytes(static_cast<ThreadContext*>(context)->pool, to, from, bytes);
  }

  static void MultiplyBlock(HostContext*, TileKernel tile, const BlockProduct* block) {
    MultiplyAvoidingStalls(tile, *block);
  }

  ThreadPool& pool;
  bool flushes;
};

// Each operation is done when its call returns.
class CpuStream final : public Stream {
 public:
  CpuStream(ThreadPool& pool, bool flushes) : pool_(pool), flushes_(flushes) {}

  absl::Status Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                      void* scratch) override {
    const auto& cpu_code = static_cast<const CpuCode&>(code);
    const PlanKernel& planned = cpu_code.plan->kernels[kernel];
    ThreadContext context(pool_, scratch, flushes_);
    ThreadContext::Launch(&context, cpu_code.kernels.entries[kernel], arguments.data(),
                          planned.tasks, planned.scratch_bytes);
    return absl::OkStatus();
  }

  absl::Status Copy(void* to, const void* from, int64_t bytes) override {
    CopyBytes(pool_, to, from, bytes);
    return absl::OkStatus();
  }

  absl::Status Upload(void* to, const HostArray& from) override {
    if (from.IsRowMajor()) return Copy(to, from.data, from.bytes());
    Pack(to, from);
    return absl::OkStatus();
  }

  absl::Status Download(const HostArray& to, const void* from) override {
    if (to.IsRowMajor()) return Copy(to.data, from, to.bytes());
    Unpack(to, from);
    return absl::OkStatus();
  }

 private:
  ThreadPool& pool_;
  bool flushes_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(const Target& target, int threads, std::shared_ptr<PerProcess<ThreadPool>> pool)
      : info_{.kind = target.cpu, .is_host_memory = true},
        flushes_(target.subnormals == Subnormals::kFlushed),
        threads_(threads),
        pool_(std::move(pool)) {}

  const DeviceInfo& info() const override { return info_; }
  absl::StatusOr<void*> Allocate(int64_t bytes) override { return AllocateHostMemory(bytes); }
  void Free(void* address, int64_t bytes) override { FreeHostMemory(address, bytes); }

  absl::StatusOr<std::unique_ptr<Code>> Load(const Plan& plan) override {
    auto code = std::make_unique<CpuCode>();
    code->plan = &plan;
    TENON_ASSIGN_OR_RETURN(code->kernels, LinkKernels(plan));
    for (const std::string& constant : plan.constants) {
      code->constant_addresses.push_back(const_cast<char*>(constant.data()));
    }
    for (const PlanKernel& kernel : plan.kernels) {
      const int64_t slots = std::min<int64_t>(kernel.tasks, threads_);
      code->most_scratch_bytes = std::max(code->most_scratch_bytes,
                                          slots * RoundUp(kernel.scratch_bytes, kBufferAlignment));
    }
    return code;
  }

  absl::Status Run(absl::FunctionRef<absl::Status(Stream&)> submit) override {
    const DefaultFloatModes modes(flushes_);
    CpuStream stream(pool_->get(), flushes_);
    return submit(stream);
  }

 private:
  const DeviceInfo info_;
  const bool flushes_;
  const int threads_;
  const std::shared_ptr<PerProcess<ThreadPool>> pool_;
};

}  // namespace

std::vector<std::unique_ptr<Device>> MakeCpuDevices(int count, int threads, const Target& target) {
  const auto pool = std::make_shared<PerProcess<ThreadPool>>(
      [threads] { return std::make_unique<ThreadPool>(threads, os::CpusByMemoryNode()); });
  std::vector<std::unique_ptr<Device>> devices(count);
  for (auto& device : devices) device = std::make_unique<CpuDevice>(target, threads, pool);
  return devices;
}

}  // namespace tenon
