#include "core/runtime/gpu/gpu_device.h"

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "core/runtime/gpu/compute_stream.h"
#include "core/runtime/gpu/gpu_code.h"
#include "core/runtime/gpu/gpu_stream.h"
#include "core/runtime/gpu/peers.h"
#include "core/runtime/gpu/system_memory.h"

namespace tenon::gpu {
namespace {

// Each may hold 4 MiB of pinned memory.
constexpr size_t kMaxIdleStreams = 4;
// Kernels load and store 16 bytes at once, and a misaligned access is a fault.
constexpr int kVectorBytes = 16;

DeviceInfo Describe(const Context& context, std::map<std::string, std::string> attributes) {
  const Gpu& gpu = context.gpu();
  attributes["memory"] = gpu.is_integrated ? "shared with the host" : "dedicated";
  attributes["graphs"] = context.calls().begin_capture != nullptr ? "on" : "off";
  return {.kind = gpu.name,
          .memory_bytes = gpu.memory_bytes,
          .attributes = std::move(attributes),
          .is_asynchronous = true,
          .least_alignment = kVectorBytes,
          .has_pinned_memory = !gpu.is_integrated,
          .has_native_streams = true,
          .hardware_id = gpu.ordinal};
}

// Streams that no thread is using. Thread-safe.
class IdleStreams {
 public:
  std::unique_ptr<StagedStream> Take() {
    const std::lock_guard lock(mutex_);
    if (streams_.empty()) return nullptr;
    std::unique_ptr<StagedStream> stream = std::move(streams_.back());
    streams_.pop_back();
    return stream;
  }

  // Leaves `stream` to the caller if there are enough.
  void Keep(std::unique_ptr<StagedStream>& stream) {
    const std::lock_guard lock(mutex_);
    if (streams_.size() < kMaxIdleStreams) streams_.push_back(std::move(stream));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<StagedStream>> streams_;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(DeviceParts parts, std::shared_ptr<Peers> peers, int threads)
      : info_(Describe(*parts.context, std::move(parts.attributes))),
        threads_(threads),
        peers_(std::move(peers)),
        context_(std::move(parts.context)),
        matrix_library_(std::move(parts.matrix_library)),
        compute_(*context_) {}

  ~GpuDevice() override { peers_->Remove(*context_); }

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<void*> Allocate(int64_t bytes) override {
    const Gpu& gpu = context_->gpu();
    if (gpu.is_integrated && bytes > RoomOnIntegrated(gpu.amdgpu_folder)) return nullptr;
    return AllocateWith([&](void** address) {
      peers_->Add(*context_);
      return context_->calls().allocate(address, bytes);
    });
  }

  void Free(void* address, int64_t) override {
    ++frees_;
    context_->Release([&] { context_->calls().free(address); });
  }

  absl::StatusOr<std::unique_ptr<Code>> Load(const Plan& plan) override {
    std::unique_ptr<Code> code;
    TENON_RETURN_IF_ERROR(context_->Use([&] {
      TENON_ASSIGN_OR_RETURN(
          code, GpuCode::Load(plan, *this, *context_, matrix_library_.get(), threads_));
      return absl::OkStatus();
    }));
    return code;
  }

  // Each transfer in progress has a stream of its own, so they overlap kernels and each other.
  absl::Status Run(absl::FunctionRef<absl::Status(Stream&)> work) override {
    return context_->Use([&] {
      std::unique_ptr<StagedStream> staged = for_transfers_.Take();
      if (staged == nullptr) {
        TENON_ASSIGN_OR_RETURN(SharedStream own, context_->CreateStream());
        staged = std::make_unique<StagedStream>(*context_, std::move(own));
      }
      GpuStream stream(*context_, *staged, *peers_, frees_);
      absl::Status status = CatchExceptions([&] { return work(stream); });
      // After a failure too, since the caller frees the memory that the work uses.
      status.Update(CatchExceptions([&] { return stream.Await(); }));
      if (status.ok()) for_transfers_.Keep(staged);
      return status;
    });
  }

  absl::StatusOr<Fence> Submit(absl::FunctionRef<absl::Status(Stream&)> work) override {
    Fence fence = 0;
    TENON_RETURN_IF_ERROR(context_->Use([&] {
      std::unique_ptr<StagedStream> staged = for_kernels_.Take();
      if (staged == nullptr) {
        TENON_ASSIGN_OR_RETURN(SharedStream shared, compute_.Share());
        staged = std::make_unique<StagedStream>(*context_, std::move(shared));
      }
      GpuStream stream(*context_, *staged, *peers_, frees_);
      absl::Status status = CatchExceptions([&] {
        TENON_RETURN_IF_ERROR(work(stream));
        TENON_RETURN_IF_ERROR(stream.Flush());
        TENON_ASSIGN_OR_RETURN(fence, compute_.Mark(stream.launched_graphs()));
        for_kernels_.Keep(staged);
        return absl::OkStatus();
      });
      // Its pinned memory is about to go, and after a failure so is the caller's memory.
      if (staged != nullptr) status.Update(staged->Await());
      return status;
    }));
    return fence;
  }

  absl::Status Await(Fence fence) override {
    if (fence <= passed()) return absl::OkStatus();
    return context_->Use([&] { return compute_.Await(fence); });
  }

  Fence passed() const override { return compute_.passed(); }

  absl::StatusOr<void*> AllocatePinned(int64_t bytes) override {
    if (bytes > RoomInSystem()) return nullptr;
    return AllocateWith(
        [&](void** address) { return context_->calls().allocate_pinned(address, bytes, 0); });
  }

  void FreePinned(void* address) override {
    context_->Release([&] { context_->calls().free_pinned(address); });
  }

 private:
  absl::StatusOr<void*> AllocateWith(absl::FunctionRef<Result(void**)> allocate) {
    void* address = nullptr;
    TENON_RETURN_IF_ERROR(context_->Use([&] {
      const Result result = allocate(&address);
      if (result != kOutOfMemory) return context_->Check(result, "allocate memory");
      address = nullptr;
      return absl::OkStatus();
    }));
    return address;
  }

  const DeviceInfo info_;
  const int threads_;
  const std::shared_ptr<Peers> peers_;
  const std::unique_ptr<Context> context_;  // Outlives the members below.
  const std::unique_ptr<MatrixLibrary> matrix_library_;
  std::atomic<int64_t> frees_ = 0;
  ComputeStream compute_;
  IdleStreams for_kernels_;  // These all share the compute stream.
  IdleStreams for_transfers_;
};

}  // namespace

std::vector<std::unique_ptr<Device>> MakeDevices(std::vector<DeviceParts> gpus, int threads) {
  const auto peers = std::make_shared<Peers>();
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(gpus.size());
  for (DeviceParts& parts : gpus) {
    devices.push_back(std::make_unique<GpuDevice>(std::move(parts), peers, threads));
  }
  return devices;
}

}  // namespace tenon::gpu
