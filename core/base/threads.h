#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace tenon {

// Runs `work` on the calling thread, and on as many more as can be started up to `threads`. It
// must not throw.
void RunOnThreads(int64_t threads, absl::FunctionRef<void()> work);

}  // namespace tenon
