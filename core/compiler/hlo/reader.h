// XLA's HloModuleProto -> Module, as TensorFlow and PyTorch/XLA send it.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo::proto {

// The entry computation becomes @main, which takes and returns the leaves of its tuples.
absl::StatusOr<Module> Read(absl::string_view module);

}  // namespace tenon::hlo::proto
