#include "core/pjrt/plugin.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/runtime/gpu/gpu_device.h"
#include "core/runtime/gpu/nccl.h"
#include "plugins/rocm/amdgpu_target.h"
#include "plugins/rocm/hip_driver.h"

namespace tenon::rocm {
namespace {

struct UsableGpu {
  gpu::Gpu gpu;
  std::string architecture;  // Such as "gfx90a:sramecc+:xnack-".
  Target target;
};

// Leaves out the GPUs that Tenon cannot compile for, unless that is all of them.
absl::StatusOr<std::vector<UsableGpu>> UsableGpus(const HipDriver& driver) {
  std::vector<UsableGpu> usable;
  absl::Status refusal;
  for (const gpu::Gpu& gpu : driver.gpus) {
    DeviceProperties properties = {};
    TENON_RETURN_IF_ERROR(driver.common.Check(driver.calls.get_properties(&properties, gpu.ordinal),
                                              "read a GPU's architecture"));
    TENON_ASSIGN_OR_RETURN(const int wave_size, gpu::ReadAttribute(driver.common, gpu, kWaveSize));
    const std::string architecture = properties.architecture;
    const absl::StatusOr<Target> target = AmdgpuTarget(architecture, wave_size);
    if (target.ok()) usable.push_back({gpu, architecture, *target});
    refusal.Update(WithContext(target.status(), gpu.name));
  }
  if (usable.empty()) return absl::UnavailableError(refusal.message());
  return usable;
}

absl::StatusOr<Hardware> Open(const Options& options) {
  TENON_ASSIGN_OR_RETURN(const HipDriver driver, OpenDriver(options));
  TENON_ASSIGN_OR_RETURN(const std::vector<UsableGpu> gpus, UsableGpus(driver));
  // Code runs on one architecture only: that of the first GPU, or of the first card if there is
  // one.
  const UsableGpu& chosen = *std::ranges::min_element(
      gpus, {}, [](const UsableGpu& one) { return one.gpu.is_integrated; });
  std::vector<gpu::DeviceParts> parts;
  for (const auto& [gpu, architecture, target] : gpus) {
    if (architecture != chosen.architecture) continue;
    gpu::DeviceParts& part = parts.emplace_back();
    part.attributes = {{"architecture", architecture}, {"driver", driver.common.description}};
    part.context = MakeContext(driver, gpu);
  }
  return Hardware{chosen.target, gpu::MakeDevices(std::move(parts), options.threads)};
}

absl::StatusOr<Target> TargetFor(absl::string_view architecture) {
  return AmdgpuTarget(architecture, /*wave_size=*/0);
}

absl::StatusOr<std::unique_ptr<Engine>> OpenRccl(const Options&) {
  std::vector<std::string> files = LibraryFolders();
  for (std::string& file : files) file += "librccl.so.1";
  return nccl::Open(files, "RCCL", "Install ROCm's package rccl.");
}

}  // namespace
}  // namespace tenon::rocm

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  return tenon::GetApi({.platform_name = "tenon_rocm",
                        .open = tenon::rocm::Open,
                        .target_for = tenon::rocm::TargetFor,
                        .open_engine = tenon::rocm::OpenRccl});
}
