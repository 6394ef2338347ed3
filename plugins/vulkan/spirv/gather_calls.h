// Drivers inline every call, and software f64 makes thousands. Calls of one routine that do not
// depend on each other are therefore brought together, to share one copy of it in a loop.
#pragma once

#include <vector>

#include "core/compiler/kernel/kernel.h"
#include "plugins/vulkan/spirv/function.h"

namespace tenon::vulkan {

// Whether it is a kCallIf whose condition is always true.
bool AlwaysCalls(const Kernel& kernel, const Instruction& at);

// The block's instructions in an order that does the same. A group of several holds such calls.
std::vector<Values> GatherCalls(const Kernel& kernel, const std::vector<Value>& block);

// The result of `routine` for each list of arguments, from one call in the code.
Words CallForEach(Function& code, Id routine, const Signature& signature,
                  const std::vector<Words>& arguments);

}  // namespace tenon::vulkan
