// A Plan's pipelines and constants on one GPU.
#pragma once

#include <memory>
#include <vector>

#include "core/compiler/cache_settings.h"
#include "core/runtime/device.h"
#include "plugins/vulkan/resources.h"

namespace tenon::vulkan {

// An estimate of time, in arithmetic operations. A GPU does about 16 while it moves a byte.
constexpr double WorkOf(PlanCost cost) { return cost.flops + 16 * cost.bytes_accessed; }

class VulkanCode final : public Code {
 public:
  struct LoadedKernel {
    Owned<VkPipeline> pipeline;
    int64_t tasks = 0;
    double work = 0;  // Of a whole launch.
  };

  // The driver compiles on up to `threads` threads.
  static absl::StatusOr<std::unique_ptr<VulkanCode>> Load(const Plan& plan, Device& device,
                                                          Resources& resources, int threads,
                                                          const CacheSettings& cache);

  absl::Span<void* const> constants() const override { return constants_; }
  int64_t scratch_bytes() const override { return 0; }

  const LoadedKernel& kernel(int number) const { return kernels_[number]; }
  Recordings& recordings() const { return recordings_; }

 private:
  VulkanCode(const Plan& plan, Resources& resources);

  absl::Status CreatePipelines(int threads, const CacheSettings& cache);
  absl::Status UploadConstants(Device& device);
  void EstimateWork(const Steps& steps);

  const Plan& plan_;
  Resources& resources_;
  std::vector<LoadedKernel> kernels_;
  Heap::Block constant_memory_;
  std::vector<void*> constants_;
  mutable Recordings recordings_;  // Last, since it waits for the GPU to be done with the rest.
};

}  // namespace tenon::vulkan
