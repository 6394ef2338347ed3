// The first part of the pipeline: bytes -> the Module that one device runs.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/compiler/compile.h"
#include "core/compiler/dump.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon {

// The result is verified, and its ops are static and unquantized. Fills in the plan's signature.
absl::StatusOr<hlo::Module> ReadDeviceProgram(absl::string_view program,
                                              const CompileOptions& options, Plan& plan,
                                              Dump& dump);

// A program in one of PJRT's formats.
struct ShownProgram {
  absl::string_view format;
  std::string code;
};

// The same as text that MLIR reads; or `program` itself, if it has nothing to do with meshes.
absl::StatusOr<ShownProgram> ShowDeviceProgram(absl::string_view program,
                                               const CompileOptions& options);

}  // namespace tenon
