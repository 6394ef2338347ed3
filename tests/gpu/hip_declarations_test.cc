#include <cstddef>

#include "plugins/rocm/symbols.h"
#include "tests/gpu/declarations.h"

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#endif

namespace tenon::test {
namespace {

TEST(Declarations, MatchHip) {
#if HIP_VERSION_MAJOR >= 6
  using rocm::Calls;
  TENON_HIP_SYMBOLS(TENON_EXPECT_DECLARED)
  TENON_HIP_GRAPH_SYMBOLS(TENON_EXPECT_DECLARED)

  using Node = hipKernelNodeParams;
  static_assert(sizeof(rocm::KernelNode) == sizeof(Node));
  static_assert(offsetof(rocm::KernelNode, function) == offsetof(Node, func));
  static_assert(offsetof(rocm::KernelNode, blocks) == offsetof(Node, gridDim));
  static_assert(offsetof(rocm::KernelNode, threads) == offsetof(Node, blockDim));
  static_assert(offsetof(rocm::KernelNode, parameters) == offsetof(Node, kernelParams));
  static_assert(rocm::kDeviceToDevice == hipMemcpyDeviceToDevice);
  static_assert(gpu::kSuccess == hipSuccess);
  static_assert(gpu::kOutOfMemory == hipErrorOutOfMemory);
  static_assert(gpu::kNoDevice == hipErrorNoDevice);
  static_assert(gpu::kNotFound == hipErrorNotFound);
  static_assert(gpu::kNotReady == hipErrorNotReady);
  static_assert(gpu::kStreamNonBlocking == hipStreamNonBlocking);
  static_assert(gpu::kEventDisableTiming == hipEventDisableTiming);
  static_assert(gpu::kCaptureRelaxed == hipStreamCaptureModeRelaxed);
  static_assert(rocm::kInsufficientDriver == hipErrorInsufficientDriver);
  static_assert(rocm::kInvalidDevice == hipErrorInvalidDevice);
  static_assert(rocm::kIntegrated == hipDeviceAttributeIntegrated);
  static_assert(rocm::kWaveSize == hipDeviceAttributeWarpSize);
  static_assert(HIP_VERSION / rocm::kVersionsPerMajor == HIP_VERSION_MAJOR);
  static_assert(sizeof(rocm::DeviceProperties) >= sizeof(hipDeviceProp_tR0600));
  static_assert(offsetof(rocm::DeviceProperties, architecture) ==
                offsetof(hipDeviceProp_tR0600, gcnArchName));
#else
  GTEST_SKIP() << "the headers of HIP 6 or later are not installed";
#endif
}

}  // namespace
}  // namespace tenon::test
