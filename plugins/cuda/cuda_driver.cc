#include "plugins/cuda/cuda_driver.h"

#include <filesystem>
#include <mutex>
#include <string>

#include "core/base/status.h"
#include "plugins/cuda/assembler.h"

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
  TENON_CUDA_SUPERSEDED_GRAPH_SYMBOLS(TENON_BIND_SYMBOL)
  if (symbols.TakeMissing() != nullptr) calls.begin_capture = nullptr;
  TENON_CUDA_11_SYMBOLS(TENON_BIND_SYMBOL)
  if (symbols.TakeMissing() != nullptr)
    symbols.Bind(calls.release_context, "cuDevicePrimaryCtxRelease");
  TENON_CUDA_SYMBOLS(TENON_BIND_SYMBOL)
  TENON_CUDA_SUPERSEDED_SYMBOLS(TENON_BIND_SYMBOL)
  return symbols.TakeMissing();
}

const char* Remedy(Result result) {
  switch (result) {
    case kDeviceUnavailable:
      return "The GPU is busy or reserved: `nvidia-smi` shows its compute mode and its users.";
    case kNoJitCompiler:
      return "The driver's libnvidia-ptxjitcompiler.so.1 is missing: install it, or pass it into "
             "the container with libcuda.so.1.";
    case kSystemNotReady:
      return "A daemon of the driver is not running: with NVSwitch, start nvidia-fabricmanager.";
    case kDriverMismatch:
      return "The library and the kernel module are of different versions: reboot, or reinstall "
             "the driver.";
    case kCompatibilityUnsupported:
      return "This GPU cannot use a forward-compatibility library: remove cuda-compat from the "
             "library path.";
    default: return nullptr;
  }
}

absl::Status ExplainStart(const gpu::Driver& driver, Result result) {
  if (result == kSuccess) return absl::OkStatus();
  const absl::Status failure = driver.Check(result, "start " + driver.description);
  if (Remedy(result) != nullptr) return absl::UnavailableError(failure.message());
  return Unavailable("%s. Check that `nvidia-smi` works, and reinstall the driver if it does not.",
                     failure.message());
}

// The driver's own number leaves out its last digit, but the name of its real file has it.
CacheSettings CacheOf(const CudaDriver& driver, const std::string& path, const Options& options) {
  std::error_code ignored;
  const std::string file = std::filesystem::canonical(path, ignored).filename();
  return {options.cache_dir, options.cache_limit,
          Format("%s %s", VersionName(driver.version), file)};
}

class PrimaryContext final : public gpu::Context {
 public:
  PrimaryContext(const CudaDriver& driver, const gpu::Gpu& gpu)
      : Context(driver.common, gpu), calls_(driver.calls), cache_(driver.cache) {
    cache_.compiler_id += " for " + gpu.name;
  }

  ~PrimaryContext() override {
    if (context_ != nullptr && gpu::CheckNotForked().ok()) calls_.release_context(gpu().handle);
  }

  Result EnablePeerAccess(const Context& peer) override {
    return calls_.enable_peer_access(static_cast<const PrimaryContext&>(peer).context_, 0);
  }

  Result ChangeNode(gpu::GraphExecHandle graph, gpu::NodeHandle node,
                    const gpu::KernelLaunch& launch) override {
    const KernelNode changed = {.function = launch.function,
                                .blocks = {launch.blocks, 1, 1},
                                .threads = {launch.threads, 1, 1},
                                .parameters = launch.parameters};
    return calls_.change_node(graph, node, &changed);
  }

  Result ChangeCopy(gpu::GraphExecHandle graph, gpu::NodeHandle node, void* to, const void* from,
                    size_t bytes) override {
    const CopyNode changed = {.from = {.on_device = from}, .to = {.on_device = to}, .bytes = bytes};
    return calls_.change_copy(graph, node, &changed, context_);
  }

  std::optional<std::string> Assemble(const std::string& object) override {
    return AssembleCached(calls_, cache_, object);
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
    const Result result = calls_.retain_context(&context, gpu().handle);
    if (result == kSuccess) context_ = context;
    return result;
  }

  const Calls calls_;
  CacheSettings cache_;
  std::mutex mutex_;
  ContextHandle context_ = nullptr;  // Set once.
};

}  // namespace

absl::StatusOr<CudaDriver> OpenDriver(const Options& options) {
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
  if (!options.graphs.value_or(true)) calls.begin_capture = nullptr;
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
      .remedy = Remedy,
  };
  TENON_RETURN_IF_ERROR(ExplainStart(driver.common, asked));
  if (driver.version < kOldestDriver) {
    return Unavailable("the NVIDIA driver, for %s, is too old. Install one for %s or later.",
                       driver.common.description, VersionName(kOldestDriver));
  }
  driver.cache = CacheOf(driver, symbols->path(), options);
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
  TENON_ASSIGN_OR_RETURN(driver.gpus, gpu::KeepVisible(driver.gpus, options.visible_devices));
  return driver;
}

std::unique_ptr<gpu::Context> MakeContext(const CudaDriver& driver, const gpu::Gpu& gpu) {
  return std::make_unique<PrimaryContext>(driver, gpu);
}

}  // namespace tenon::cuda
