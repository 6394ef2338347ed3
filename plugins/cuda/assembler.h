// Keeps the machine code that the driver makes of PTX, which is most of a cold compile's time.
#pragma once

#include <optional>
#include <string>

#include "core/compiler/cache_settings.h"
#include "plugins/cuda/symbols.h"

namespace tenon::cuda {

// For the current GPU, from the cache if it is there. `cache` tells drivers and GPUs apart. Nothing
// if there is no cache or the driver fails, which loading the PTX will then explain.
std::optional<std::string> AssembleCached(const Calls& calls, const CacheSettings& cache,
                                          const std::string& ptx);

}  // namespace tenon::cuda
