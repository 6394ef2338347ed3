#include "core/pjrt/plugin.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/runtime/gpu/driver.h"
#include "plugins/vulkan/device.h"
#include "plugins/vulkan/spirv/target.h"

namespace tenon::vulkan {
namespace {

absl::Status WhyNot(const Gpu& gpu, const Options& options) {
  if (gpu.kind != Gpu::Kind::kSoftware || options.vulkan_software) return gpu.refusal;
  return absl::UnavailableError(
      "it is a software driver, far slower than tenon_cpu. Set TENON_VULKAN_SOFTWARE=1 to use it.");
}

// The best kind of GPU comes first.
absl::StatusOr<std::vector<Gpu>> UsableGpus(const Driver& driver, const Options& options) {
  std::vector<Gpu> usable;
  std::string reasons;
  for (Gpu& gpu : ListGpus(driver)) {
    const absl::Status refusal = WhyNot(gpu, options);
    if (refusal.ok()) {
      usable.push_back(std::move(gpu));
    } else {
      absl::StrAppend(&reasons, " ", gpu.name, ": ", refusal.message());
    }
  }
  if (usable.empty()) {
    return gpu::Unavailable("%s shows no GPU that Tenon can use.%s", driver.path,
                            reasons.empty() ? " Install the GPU's Vulkan driver." : reasons);
  }
  std::vector<Gpu> ranked;
  for (const auto kind : {Gpu::Kind::kDiscrete, Gpu::Kind::kIntegrated, Gpu::Kind::kSoftware}) {
    std::ranges::copy_if(usable, std::back_inserter(ranked),
                         [&](const Gpu& gpu) { return gpu.kind == kind; });
  }
  return ranked;
}

absl::StatusOr<Hardware> Open(const Options& options) {
  TENON_RETURN_IF_ERROR(Without({}, options.vulkan_without).status());
  TENON_ASSIGN_OR_RETURN(const std::shared_ptr<const Driver> driver, OpenDriver());
  TENON_ASSIGN_OR_RETURN(std::vector<Gpu> gpus, UsableGpus(*driver, options));
  TENON_ASSIGN_OR_RETURN(gpus, gpu::KeepVisible(std::move(gpus), options.visible_devices));
  for (Gpu& gpu : gpus) {
    TENON_ASSIGN_OR_RETURN(gpu.architecture, Without(gpu.architecture, options.vulkan_without));
    if (options.flushes_subnormals) gpu.architecture.keeps_subnormals = false;
  }
  // Code runs on one architecture only.
  const Target target = SpirvTarget(gpus.front().architecture);
  const Gpu::Kind kind = gpus.front().kind;
  std::erase_if(gpus, [&](const Gpu& gpu) {
    return gpu.kind != kind || Name(gpu.architecture) != target.cpu;
  });
  return Hardware{target, MakeDevices(driver, gpus, options)};
}

absl::StatusOr<Target> TargetFor(absl::string_view name) {
  TENON_ASSIGN_OR_RETURN(const Architecture architecture, ParseArchitecture(name));
  return SpirvTarget(architecture);
}

}  // namespace
}  // namespace tenon::vulkan

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  return tenon::GetApi({.platform_name = "tenon_vulkan",
                        .open = tenon::vulkan::Open,
                        .target_for = tenon::vulkan::TargetFor});
}
