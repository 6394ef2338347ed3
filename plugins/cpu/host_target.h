// The processor that this process runs on.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compiler/target.h"

namespace tenon {

// `cap` is the option cpu_features: "native", or the highest instruction set to use. Registers
// LLVM's back end for the result.
absl::StatusOr<Target> DetectHostTarget(absl::string_view cap, absl::string_view units = "native");

}  // namespace tenon
