// Kernels -> machine code.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/compiler/cache_settings.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"

namespace tenon {

// Different for any two targets that give different code.
std::string TargetKey(const Target& target);

// Objects that together define every kernel of `library`, compiled on up to `threads` threads. A
// CPU's are relocatable; a driver loads each of a GPU's on its own. Objects are looked for in
// memory, and then in `cache`, before they are compiled.
absl::StatusOr<std::vector<std::string>> GenerateCode(const KernelLibrary& library,
                                                      const Target& target, int threads,
                                                      const CacheSettings& cache = {});

}  // namespace tenon
