#include "plugins/rocm/hip_driver.h"

#include <cstdlib>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "os/os.h"

namespace tenon::rocm {
namespace {

using gpu::kSuccess;
using gpu::Result;
using gpu::Unavailable;

constexpr char kLibrary[] = "libamdhip64.so";
constexpr char kAccessRemedy[] =
    "Check that the amdgpu kernel module is loaded and that this user may open /dev/kfd and "
    "/dev/dri (the groups render and video); in a container, pass them in with --device.";

// The versions that Tenon knows come first. Any other is opened only to say what it is.
std::vector<std::string> Candidates() {
  const std::vector<std::string> folders = LibraryFolders();
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (int major = kNewestMajor; major >= kOldestMajor; --major) {
      files.push_back(absl::StrCat(folder, kLibrary, ".", major));
    }
  }
  for (const std::string& folder : folders) {
    files.push_back(absl::StrCat(folder, kLibrary));
    files.push_back(absl::StrCat(folder, kLibrary, ".", kOldestMajor - 1));
  }
  return files;
}

absl::StatusOr<gpu::Symbols> OpenLibrary() {
  std::string reason =
      absl::StrCat(kLibrary, " is not on the library path, in $ROCM_PATH/lib or in /opt/rocm/lib");
  for (const std::string& file : Candidates()) {
    absl::StatusOr<gpu::Symbols> symbols = gpu::Symbols::Open(file);
    if (symbols.ok()) return symbols;
    // An error about another file means that this one is there, and broken.
    const absl::string_view error = symbols.status().message();
    if (!absl::StartsWith(error, file + ":")) reason = std::string(error);
  }
  return Unavailable("no HIP runtime (%s). Install ROCm %d or %d; its HIP runtime is enough.",
                     reason, kOldestMajor, kNewestMajor);
}

// Returns the name of a function that Tenon needs and the library lacks, or null.
const char* BindSymbols(gpu::Symbols& symbols, Calls& calls) {
  TENON_HIP_GRAPH_SYMBOLS(TENON_BIND_SYMBOL)
  if (symbols.TakeMissing() != nullptr) calls.begin_capture = nullptr;
  TENON_HIP_SYMBOLS(TENON_BIND_SYMBOL)
  return symbols.TakeMissing();
}

absl::StatusOr<HipDriver> BindDriver(gpu::Symbols symbols, const Options& options) {
  HipDriver driver;
  const char* missing = BindSymbols(symbols, driver.calls);
  // Released versions of ROCm have been seen to replay graphs wrongly.
  if (!options.graphs.value_or(false)) driver.calls.begin_capture = nullptr;
  int version = 0;
  const Result asked =
      driver.calls.get_version != nullptr ? driver.calls.get_version(&version) : gpu::kNotFound;
  if (asked != kSuccess) {
    return Unavailable("the HIP runtime %s does not tell its version (error %d). Reinstall ROCm.",
                       symbols.path(), asked);
  }
  const int major = version / kVersionsPerMajor;
  const std::string description = Format(
      "HIP %d.%d (%s)", major, version % kVersionsPerMajor / kVersionsPerMinor, symbols.path());
  if (major < kOldestMajor || major > kNewestMajor) {
    return Unavailable("%s is too %s. Install ROCm %d or %d.", description,
                       major < kOldestMajor ? "old" : "new", kOldestMajor, kNewestMajor);
  }
  if (missing != nullptr) return Unavailable("%s lacks %s. Reinstall ROCm.", description, missing);
  driver.common = {driver.calls, driver.calls.get_error_name, description};
  return driver;
}

std::string SysfsFolder(const Calls& calls, int ordinal) {
  char bus_id[32] = {};
  if (calls.get_bus_id(bus_id, sizeof bus_id - 1, ordinal) != kSuccess) return "";
  return absl::StrCat("/sys/bus/pci/devices/", bus_id);
}

// HIP has no contexts of its own, only each thread's current device.
class CurrentDevice final : public gpu::Context {
 public:
  CurrentDevice(const HipDriver& driver, const gpu::Gpu& gpu)
      : Context(driver.common, gpu), calls_(driver.calls) {}

  Result EnablePeerAccess(const Context& peer) override {
    return calls_.enable_peer_access(peer.gpu().ordinal, 0);
  }

  Result ChangeNode(gpu::GraphExecHandle graph, gpu::NodeHandle node,
                    const gpu::KernelLaunch& launch) override {
    const KernelNode changed = {.threads = {launch.threads, 1, 1},
                                .function = launch.function,
                                .blocks = {launch.blocks, 1, 1},
                                .parameters = launch.parameters};
    return calls_.change_node(graph, node, &changed);
  }

  Result ChangeCopy(gpu::GraphExecHandle graph, gpu::NodeHandle node, void* to, const void* from,
                    size_t bytes) override {
    return calls_.change_copy(graph, node, to, from, bytes, kDeviceToDevice);
  }

 private:
  Result WhileCurrent(absl::FunctionRef<void()> work) override {
    int previous = 0;
    if (const Result result = calls_.get_current_device(&previous); result != kSuccess)
      return result;
    if (const Result result = calls_.set_current_device(gpu().ordinal); result != kSuccess)
      return result;
    // A thread's last error stays until it is read, and the host would take ours for its own.
    const bool host_has_error = calls_.peek_at_last_error() != kSuccess;
    work();
    if (!host_has_error) calls_.take_last_error();
    return previous == gpu().ordinal ? kSuccess : calls_.set_current_device(previous);
  }

  const Calls calls_;
};

}  // namespace

std::vector<std::string> LibraryFolders() {
  std::vector<std::string> folders = {""};
  if (const std::string root = os::Variable("ROCM_PATH"); root.starts_with('/')) {
    folders.push_back(absl::StrCat(root, "/lib/"));
  }
  folders.emplace_back("/opt/rocm/lib/");
  return folders;
}

absl::StatusOr<HipDriver> OpenDriver(const Options& options) {
  TENON_ASSIGN_OR_RETURN(gpu::Symbols symbols, OpenLibrary());
  TENON_RETURN_IF_ERROR(gpu::CheckNotForked());
  TENON_ASSIGN_OR_RETURN(HipDriver driver, BindDriver(std::move(symbols), options));

  const Result started = driver.calls.init(0);
  if (started == kSuccess) {
    TENON_ASSIGN_OR_RETURN(driver.gpus, gpu::ListGpus(driver.common, kIntegrated));
  } else if (started != gpu::kNoDevice && started != kInvalidDevice) {
    return Unavailable(
        "%s. %s", driver.common.Check(started, "start " + driver.common.description).message(),
        started == kInsufficientDriver ? "Update the amdgpu kernel driver." : kAccessRemedy);
  }
  if (driver.gpus.empty()) {
    return gpu::NoGpu(driver.common,
                      {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"},
                      kAccessRemedy);
  }
  TENON_ASSIGN_OR_RETURN(driver.gpus, gpu::KeepVisible(driver.gpus, options.visible_devices));
  for (gpu::Gpu& gpu : driver.gpus) {
    if (gpu.is_integrated) gpu.amdgpu_folder = SysfsFolder(driver.calls, gpu.ordinal);
  }
  return driver;
}

std::unique_ptr<gpu::Context> MakeContext(const HipDriver& driver, const gpu::Gpu& gpu) {
  return std::make_unique<CurrentDevice>(driver, gpu);
}

}  // namespace tenon::rocm
