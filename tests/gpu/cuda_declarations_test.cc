#include "plugins/cuda/cublas_symbols.h"
#include "plugins/cuda/symbols.h"
#include "tests/gpu/declarations.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaTypedefs.h>
#endif
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#endif

namespace tenon::test {
namespace {

TEST(Declarations, MatchCuda) {
#if CUDA_VERSION >= 11040
  using cuda::Calls;
  TENON_CUDA_SYMBOLS(TENON_EXPECT_DECLARED)
  TENON_CUDA_11_SYMBOLS(TENON_EXPECT_DECLARED)
  TENON_CUDA_GRAPH_SYMBOLS(TENON_EXPECT_DECLARED)
  EXPECT_EQ(Signature(Calls().get_elapsed_time), Signature(PFN_cuEventElapsedTime_v2000()));
  EXPECT_EQ(Signature(Calls().get_capture_info), Signature(PFN_cuStreamGetCaptureInfo_v11030()));
  EXPECT_EQ(Signature(Calls().change_node), Signature(PFN_cuGraphExecKernelNodeSetParams_v10010()));

  using Node = CUDA_KERNEL_NODE_PARAMS_v1;
  static_assert(sizeof(cuda::KernelNode) == sizeof(Node));
  static_assert(offsetof(cuda::KernelNode, blocks) == offsetof(Node, gridDimX));
  static_assert(offsetof(cuda::KernelNode, threads) == offsetof(Node, blockDimX));
  static_assert(offsetof(cuda::KernelNode, parameters) == offsetof(Node, kernelParams));
  static_assert(sizeof(cuda::CopyNode) == sizeof(CUDA_MEMCPY3D));
  static_assert(offsetof(cuda::CopyNode, from.memory_type) ==
                offsetof(CUDA_MEMCPY3D, srcMemoryType));
  static_assert(offsetof(cuda::CopyNode, to.on_device) == offsetof(CUDA_MEMCPY3D, dstDevice));
  static_assert(cuda::CopyNode::kDeviceMemory == CU_MEMORYTYPE_DEVICE);
  static_assert(cuda::kPtxInput == CU_JIT_INPUT_PTX);

  static_assert(gpu::kSuccess == CUDA_SUCCESS);
  static_assert(gpu::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
  static_assert(gpu::kNoDevice == CUDA_ERROR_NO_DEVICE);
  static_assert(gpu::kNotFound == CUDA_ERROR_NOT_FOUND);
  static_assert(gpu::kNotReady == CUDA_ERROR_NOT_READY);
  static_assert(gpu::kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
  static_assert(gpu::kEventDisableTiming == CU_EVENT_DISABLE_TIMING);
  static_assert(gpu::kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
  static_assert(gpu::kJitErrorLogBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  static_assert(gpu::kCaptureRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
  static_assert(cuda::kStubLibrary == CUDA_ERROR_STUB_LIBRARY);
  static_assert(cuda::kNoJitCompiler == CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
  static_assert(cuda::kSystemNotReady == CUDA_ERROR_SYSTEM_NOT_READY);
  static_assert(cuda::kDriverMismatch == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  static_assert(cuda::kCompatibilityUnsupported == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
  static_assert(cuda::kIntegrated == CU_DEVICE_ATTRIBUTE_INTEGRATED);
  static_assert(cuda::kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  static_assert(cuda::kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
#if CUDA_VERSION >= 12000
  static_assert(cuda::kDeviceUnavailable == CUDA_ERROR_DEVICE_UNAVAILABLE);
#endif
#else
  GTEST_SKIP() << "cuda.h 11.4 or later is not installed";
#endif
}

TEST(Declarations, MatchCublas) {
#if CUBLAS_VER_MAJOR >= 11
  using cublas::Calls;
  // The header overloads this name for C++. The library exports the one with a compute type.
  [[maybe_unused]] cublasStatus_t (*cublasGemmStridedBatchedEx)(
      cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*, const void*,
      cudaDataType, int, long long, const void*, cudaDataType, int, long long, const void*, void*,
      cudaDataType, int, long long, int, cublasComputeType_t, cublasGemmAlgo_t) = nullptr;
  static_assert(requires { cublasGemmStridedBatchedEx = ::cublasGemmStridedBatchedEx; });
  TENON_CUBLAS_SYMBOLS(TENON_EXPECT_DECLARED)

  static_assert(cublas::kSuccess == CUBLAS_STATUS_SUCCESS);
  static_assert(cublas::kOutOfMemory == CUBLAS_STATUS_ALLOC_FAILED);
  static_assert(cublas::kAsStored == CUBLAS_OP_N && cublas::kTransposed == CUBLAS_OP_T);
  static_assert(cublas::kF32 == CUDA_R_32F && cublas::kF64 == CUDA_R_64F);
  static_assert(cublas::kF16 == CUDA_R_16F && cublas::kBF16 == CUDA_R_16BF);
  static_assert(cublas::kComputeF32 == CUBLAS_COMPUTE_32F);
  static_assert(cublas::kComputeF64 == CUBLAS_COMPUTE_64F);
  static_assert(cublas::kDefaultAlgorithm == CUBLAS_GEMM_DEFAULT);
  static_assert(cublas::kFullPrecisionSums == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
#else
  GTEST_SKIP() << "cublas_v2.h 11 or later is not installed";
#endif
}

}  // namespace
}  // namespace tenon::test
