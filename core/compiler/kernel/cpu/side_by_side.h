// One kernel for several that do not depend on each other.
#pragma once

#include <optional>

#include "core/compiler/kernel/context.h"
#include "core/plan/plan.h"

namespace tenon {

// The launch that does all of these, unless it would need too much scratch memory.
std::optional<LaunchStep> JoinLaunches(const KernelContext& context, const Steps& launches);

}  // namespace tenon
