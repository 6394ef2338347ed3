// A known answer for a GPU's matrix units, in case hardware lays fragments out otherwise than
// Tenon.
#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/compiler/matrix_units.h"
#include "core/plan/plan.h"
#include "core/runtime/local_device.h"

namespace tenon {

using CompilePlan =
    absl::FunctionRef<absl::StatusOr<std::shared_ptr<const Plan>>(absl::string_view)>;

// Whether a small product on `unit` comes out right.
absl::StatusOr<bool> MultipliesRightly(const MatrixUnit& unit, CompilePlan compile,
                                       const std::shared_ptr<LocalDevice>& device);

}  // namespace tenon
