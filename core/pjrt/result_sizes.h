// Gives results the sizes that their program worked out. See core/plan/result_sizes.h.
#pragma once

#include <memory>

#include "absl/types/span.h"
#include "core/pjrt/handles.h"
#include "core/plan/plan.h"
#include "core/runtime/external/context.h"

namespace tenon {

bool ReportsResultSizes(const Plan& plan);

// Returns the list that the execution will fill.
std::shared_ptr<const Dims> ListenForResultSizes(CallContext& context);

// For the results of an execution that has ended. Without a fitting list they keep their bounds.
absl::Status ShrinkResults(const Dims& sizes, absl::Span<std::unique_ptr<PJRT_Buffer>> results);

}  // namespace tenon
