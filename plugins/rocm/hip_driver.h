// AMD's HIP runtime, opened at run time.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/gpu/context.h"
#include "core/runtime/gpu/driver.h"
#include "core/runtime/options.h"
#include "plugins/rocm/symbols.h"

namespace tenon::rocm {

struct HipDriver {
  gpu::Driver common;
  Calls calls = {};
  std::vector<gpu::Gpu> gpus;  // At least one.
};

// An error gives the reason and the remedy.
absl::StatusOr<HipDriver> OpenDriver(const Options& options);

std::unique_ptr<gpu::Context> MakeContext(const HipDriver& driver, const gpu::Gpu& gpu);

// Where ROCm's libraries may be. The first is empty, which has the system's loader search.
std::vector<std::string> LibraryFolders();

}  // namespace tenon::rocm
