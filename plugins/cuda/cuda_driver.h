// NVIDIA's driver, opened at run time.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/compiler/cache_settings.h"
#include "core/runtime/gpu/context.h"
#include "core/runtime/gpu/driver.h"
#include "core/runtime/options.h"
#include "plugins/cuda/symbols.h"

namespace tenon::cuda {

struct CudaDriver {
  gpu::Driver common;
  Calls calls = {};
  int version = 0;             // 12040 for CUDA 12.4.
  std::vector<gpu::Gpu> gpus;  // At least one.
  CacheSettings cache;         // For the machine code that it makes.
};

// An error gives the reason and the remedy.
absl::StatusOr<CudaDriver> OpenDriver(const Options& options);

// The GPU's primary context, which Tenon shares with every other user of CUDA in the process.
std::unique_ptr<gpu::Context> MakeContext(const CudaDriver& driver, const gpu::Gpu& gpu);

}  // namespace tenon::cuda
