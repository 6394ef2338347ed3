#include "core/pjrt/plugin.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/runtime/gpu/gpu_device.h"
#include "core/runtime/gpu/nccl.h"
#include "plugins/cuda/cublas.h"
#include "plugins/cuda/cuda_driver.h"
#include "plugins/cuda/library_search.h"
#include "plugins/cuda/ptx_target.h"

namespace tenon::cuda {
namespace {

// Before Xavier, a Jetson's processor reads pinned memory past its caches.
constexpr int kFirstCoherentJetson = 72;
// The compilers of CUDA 12.0 to 12.6.2 get some clamps wrong. A driver does not tell the last
// digit.
constexpr int kFirstSuspectDriver = 12000;
constexpr int kLastSuspectDriver = 12060;

struct UsableGpu {
  gpu::Gpu gpu;
  int capability;  // 90 for 9.0.
};

absl::StatusOr<int> ReadCapability(const gpu::Driver& driver, const gpu::Gpu& gpu) {
  TENON_ASSIGN_OR_RETURN(const int major, gpu::ReadAttribute(driver, gpu, kCapabilityMajor));
  TENON_ASSIGN_OR_RETURN(const int minor, gpu::ReadAttribute(driver, gpu, kCapabilityMinor));
  return major * 10 + minor;
}

// Leaves out the GPUs that Tenon cannot compile for, unless that is all of them.
absl::StatusOr<std::vector<UsableGpu>> UsableGpus(const CudaDriver& driver) {
  std::vector<UsableGpu> usable;
  absl::Status refusal;
  for (gpu::Gpu gpu : driver.gpus) {
    TENON_ASSIGN_OR_RETURN(const int capability, ReadCapability(driver.common, gpu));
    gpu.is_pinned_memory_cached = !gpu.is_integrated || capability >= kFirstCoherentJetson;
    const absl::Status status = PtxTarget(capability, driver.version).status();
    if (status.ok()) usable.push_back({gpu, capability});
    refusal.Update(WithContext(status, gpu.name));
  }
  if (usable.empty()) return absl::UnavailableError(refusal.message());
  return usable;
}

std::map<std::string, std::string> DescribeCublas(const cublas::Search& search, bool is_off) {
  if (is_off) return {{"cublas", "off"}};
  return {{"cublas", search.file.empty() ? "not found, which costs only speed" : search.file},
          {"cublas_search", absl::StrJoin(search.folders, ":")}};
}

absl::StatusOr<Hardware> Open(const Options& options) {
  TENON_ASSIGN_OR_RETURN(const CudaDriver driver, OpenDriver(options));
  TENON_ASSIGN_OR_RETURN(const std::vector<UsableGpu> gpus, UsableGpus(driver));
  // PTX for the oldest GPU runs on them all.
  const int oldest = std::ranges::min(gpus, {}, &UsableGpu::capability).capability;
  Hardware hardware;
  TENON_ASSIGN_OR_RETURN(hardware.target, PtxTarget(oldest, driver.version));
  TENON_ASSIGN_OR_RETURN(const cublas::Search search,
                         cublas::Find(options.cublas, driver.version, oldest));
  hardware.target.has_matrix_library = !search.file.empty();

  auto attributes = DescribeCublas(search, options.cublas == "off");
  attributes["driver"] = driver.common.description;
  if (driver.version >= kFirstSuspectDriver && driver.version <= kLastSuspectDriver) {
    attributes["driver_warning"] = "before CUDA 12.6.3, the driver may compile a clamp wrongly";
  }
  std::vector<gpu::DeviceParts> parts;
  for (const auto& [gpu, capability] : gpus) {
    attributes["architecture"] = absl::StrCat("sm_", capability);
    std::unique_ptr<gpu::Context> context = MakeContext(driver, gpu);
    std::unique_ptr<gpu::MatrixLibrary> library =
        search.file.empty() ? nullptr : cublas::MakeLibrary(search.file, *context, capability);
    parts.push_back({attributes, std::move(context), std::move(library)});
  }
  hardware.devices = gpu::MakeDevices(std::move(parts), options.threads);
  return hardware;
}

absl::StatusOr<Target> TargetFor(absl::string_view architecture) {
  absl::string_view number = architecture;
  int capability = 0;
  if (!absl::ConsumePrefix(&number, "sm_") || !absl::SimpleAtoi(number, &capability)) {
    return Invalid("the architecture is \"%s\": expected sm_ and a number, such as sm_90",
                   absl::Utf8SafeCEscape(architecture));
  }
  return PtxTarget(capability, /*driver_version=*/0);
}

absl::StatusOr<std::unique_ptr<Engine>> OpenNccl(const Options&) {
  return nccl::Open(
      nccl::Candidates(), "NCCL",
      "Install the wheel nvidia-nccl-cu12 or nvidia-nccl-cu13, or the package libnccl2.");
}

}  // namespace
}  // namespace tenon::cuda

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  return tenon::GetApi({.platform_name = "tenon_cuda",
                        .open = tenon::cuda::Open,
                        .target_for = tenon::cuda::TargetFor,
                        .open_engine = tenon::cuda::OpenNccl});
}
