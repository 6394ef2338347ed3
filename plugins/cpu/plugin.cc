#include "core/pjrt/plugin.h"

#include "core/base/status.h"
#include "plugins/cpu/cpu_device.h"
#include "plugins/cpu/gloo/engine.h"
#include "plugins/cpu/host_target.h"

namespace tenon {
namespace {

absl::StatusOr<Hardware> OpenCpu(const Options& options) {
  TENON_ASSIGN_OR_RETURN(Target target,
                         DetectHostTarget(options.cpu_features, options.matrix_units));
  target.cores = options.cpu_cores.value_or(target.cores);
  target.threads = options.threads;
  if (options.flushes_subnormals) target.subnormals = Subnormals::kFlushed;
  return Hardware{target, MakeCpuDevices(options.cpu_devices, options.threads, target)};
}

}  // namespace
}  // namespace tenon

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  return tenon::GetApi(
      {.platform_name = "tenon_cpu", .open = tenon::OpenCpu, .open_engine = tenon::OpenGloo});
}
