#include "plugins/cuda/cuda_driver.h"

#include <mutex>
#include <string>

#include "core/base/status.h"

namespace tenon::cuda {
namespace {

using gpu::kSuccess;
using gpu::Result;
using gpu::Unavailable;

std::string VersionName(int version) {
  return Format("CUDA %d.%d", version / 1000, version % 1000 / 10);
}

// Returns the name of a function that Tenon needs and the library lacks, or null.
const char* BindSymbols(gpu::Symbols& symbols, Calls& calls) {
  TENON_CUDA_GRAPH_SYMBOLS(TENON_BIND_SYMBOL)
  if (symbols.TakeMissing() != nullptr) calls.begin_capture = nullptr;
  TENON_CUDA_11_SYMBOLS(TENON_BIND_SYMBOL)
  if (symbols.TakeMissing() != nullptr)
    symbols.Bind(calls.release_context, "cuDevicePrimaryCtxRelease");
  TENON_CUDA_SYMBOLS(TENON_BIND_SYMBOL)
  return symbols.TakeMissing();
}

absl::Status ExplainStart(const gpu::Driver& driver, Result result) {
  if (result == kSuccess) return absl::OkStatus();
  const char* remedy = "Check that `nvidia-smi` works, and reinstall the driver if it does not.";
  switch (result) {
    case kDeviceUnavailable:
      remedy = "The GPU is busy or reserved: `nvidia-smi` shows its compute mode and its users.";
      break;
    case kDriverMismatch:
      remedy =
          "The library and the kernel module are of different versions: reboot, or "
          "reinstall the driver.";
      break;
    case kCompatibilityUnsupported:
      remedy =
          "This GPU cannot use a forward-compatibility library: remove cuda-compat from the "
          "library path.";
      break;
    default: break;
  }
  return Unavailable("%s. %s", driver.Check(result, "start " + driver.description).message(),
                     remedy);
}

class PrimaryContext final : public gpu::Context {
 public:
  PrimaryContext(const CudaDriver& driver, int device)
      : Context(driver.common), calls_(driver.calls), device_(device) {}

  ~PrimaryContext() override {
    if (context_ != nullptr && gpu::CheckNotForked().ok()) calls_.release_context(device_);
  }

 private:
  Result WhileCurrent(absl::FunctionRef<void()> work) override {
    if (const Result result = Retain(); result != kSuccess) return result;
    if (const Result result = calls_.push_context(context_); result != kSuccess) return result;
    work();
    ContextHandle popped = nullptr;
    return calls_.pop_context(&popped);
  }

  Result Retain() {
    const std::lock_guard lock(mutex_);
    if (context_ != nullptr) return kSuccess;
    ContextHandle context = nullptr;
    const Result result = calls_.retain_context(&context, device_);
    if (result == kSuccess) context_ = context;
    return result;
  }

  const Calls calls_;
  const int device_;
  std::mutex mutex_;
  ContextHandle context_ = nullptr;  // Set once.
};

}  // namespace

absl::StatusOr<CudaDriver> OpenDriver() {
  absl::StatusOr<gpu::Symbols> symbols = gpu::Symbols::Open(kDriverLibrary);
  if (!symbols.ok()) {
    return Unavailable(
        "no NVIDIA driver (%s). Install it; in a container, pass the GPU in (--gpus all). The CUDA "
        "toolkit is not needed.",
        symbols.status().message());
  }
  TENON_RETURN_IF_ERROR(gpu::CheckNotForked());

  CudaDriver driver;
  Calls& calls = driver.calls;
  const char* missing = BindSymbols(*symbols, calls);
  if (missing != nullptr) {
    return Unavailable("the NVIDIA driver %s is too old: it lacks %s. Install one for %s or later.",
                       symbols->path(), missing, VersionName(kOldestDriver));
  }
  const Result asked = calls.get_version(&driver.version);
  if (asked == kStubLibrary) {
    return Unavailable(
        "%s is the toolkit's stub library, not a driver. Take its folder out of LD_LIBRARY_PATH, "
        "and install the NVIDIA driver if it is absent.",
        symbols->path());
  }
  driver.common = {
      .calls = calls,
      .error_name =
          [get_name = calls.get_error_name](Result result) {
            const char* name = nullptr;
            return get_name(result, &name) == kSuccess ? name : nullptr;
          },
      .description = Format("%s (%s)", VersionName(driver.version), symbols->path()),
  };
  TENON_RETURN_IF_ERROR(ExplainStart(driver.common, asked));
  if (driver.version < kOldestDriver) {
    return Unavailable("the NVIDIA driver, for %s, is too old. Install one for %s or later.",
                       driver.common.description, VersionName(kOldestDriver));
  }
  const Result started = calls.init(0);
  if (started != gpu::kNoDevice) {
    TENON_RETURN_IF_ERROR(ExplainStart(driver.common, started));
    TENON_ASSIGN_OR_RETURN(driver.gpus, gpu::ListGpus(driver.common, kIntegrated));
  }
  if (driver.gpus.empty()) {
    return gpu::NoGpu(
        driver.common, {"CUDA_VISIBLE_DEVICES"},
        "Check that `nvidia-smi` lists one; in a container, pass it in (--gpus all).");
  }
  return driver;
}

std::unique_ptr<gpu::Context> MakeContext(const CudaDriver& driver, const gpu::Gpu& gpu) {
  return std::make_unique<PrimaryContext>(driver, gpu.handle);
}

}  // namespace tenon::cuda
