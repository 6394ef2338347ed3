#include "plugins/vulkan/device.h"

#include <mutex>

#include "core/runtime/exception.h"
#include "core/runtime/gpu/driver.h"
#include "plugins/vulkan/stream.h"

namespace tenon::vulkan {
namespace {

// Kernels load and store 16 bytes at once.
constexpr int kVectorBytes = 16;

DeviceInfo Describe(const Driver& driver, const Gpu& gpu) {
  const bool is_discrete = gpu.kind == Gpu::Kind::kDiscrete;
  return {.kind = gpu.name,
          .memory_bytes = MemoryBytes(gpu),
          .attributes = {{"architecture", Name(gpu.architecture)},
                         {"driver", Format("%s (%s)", gpu.driver, driver.path)},
                         {"memory", is_discrete ? "dedicated" : "shared with the host"}},
          .is_asynchronous = true,
          .least_alignment = kVectorBytes};
}

class VulkanDevice final : public Device {
 public:
  VulkanDevice(std::shared_ptr<const Driver> driver, const Gpu& gpu,
               std::shared_ptr<AddressSpace> addresses, const Options& options)
      : driver_(std::move(driver)),
        gpu_(gpu),
        addresses_(std::move(addresses)),
        info_(Describe(*driver_, gpu)),
        threads_(options.threads),
        cache_{options.cache_dir, options.cache_limit} {}

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<void*> Allocate(int64_t bytes) override {
    TENON_ASSIGN_OR_RETURN(Resources* const resources, Use());
    return resources->arrays.Allocate(bytes);
  }

  void Free(void* address, int64_t) override {
    if (gpu::CheckNotForked().ok()) resources_->arrays.Free(static_cast<char*>(address));
  }

  absl::StatusOr<std::unique_ptr<Code>> Load(const Plan& plan) override {
    TENON_ASSIGN_OR_RETURN(Resources* const resources, Use());
    return VulkanCode::Load(plan, *this, *resources, threads_, cache_);
  }

  absl::Status Run(absl::FunctionRef<absl::Status(Stream&)> work) override {
    TENON_ASSIGN_OR_RETURN(Resources* const resources, Use());
    VulkanStream stream(*resources, /*after=*/0);
    absl::Status status = CatchExceptions([&] { return work(stream); });
    // After a failure too, since the caller frees the memory that the work uses.
    status.Update(CatchExceptions([&] { return stream.Await(); }));
    return status;
  }

  absl::StatusOr<Fence> Submit(absl::FunctionRef<absl::Status(Stream&)> work) override {
    TENON_ASSIGN_OR_RETURN(Resources* const resources, Use());
    VulkanStream stream(*resources, resources->context->submitted());
    absl::Status status = CatchExceptions([&] {
      TENON_RETURN_IF_ERROR(work(stream));
      return stream.Flush();
    });
    if (status.ok()) return stream.fence();
    resources->context->Await(stream.fence()).IgnoreError();
    return status;
  }

  absl::Status Await(Fence fence) override {
    return fence == 0 ? absl::OkStatus() : resources_->context->Await(fence);
  }

  Fence passed() const override { return is_open_ ? resources_->context->passed() : 0; }

 private:
  absl::StatusOr<Resources*> Use() {
    TENON_RETURN_IF_ERROR(CheckMayCall());
    if (!is_open_) TENON_RETURN_IF_ERROR(Open());
    TENON_RETURN_IF_ERROR(resources_->context->CheckIsUsable());
    return resources_.get();
  }

  absl::Status Open() {
    const std::lock_guard lock(opening_);
    if (is_open_) return absl::OkStatus();
    TENON_ASSIGN_OR_RETURN(std::unique_ptr<Context> context, Context::Open(*driver_, gpu_));
    resources_ = std::make_unique<Resources>(std::move(context), *addresses_, *this);
    is_open_ = true;
    return absl::OkStatus();
  }

  const std::shared_ptr<const Driver> driver_;
  const Gpu gpu_;
  const std::shared_ptr<AddressSpace> addresses_;
  const DeviceInfo info_;
  const int threads_;
  const CacheSettings cache_;
  std::mutex opening_;
  std::atomic<bool> is_open_ = false;
  std::unique_ptr<Resources> resources_;
};

}  // namespace

std::vector<std::unique_ptr<Device>> MakeDevices(const std::shared_ptr<const Driver>& driver,
                                                 const std::vector<Gpu>& gpus,
                                                 const Options& options) {
  const auto addresses = std::make_shared<AddressSpace>();
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(gpus.size());
  for (const Gpu& gpu : gpus) {
    devices.push_back(std::make_unique<VulkanDevice>(driver, gpu, addresses, options));
  }
  return devices;
}

}  // namespace tenon::vulkan
