// HLO's shardings as text, which is how StableHLO holds them without Shardy.
#pragma once

#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// Restates as Shardy's the `mhlo.sharding` of arguments, results and calls of `Sharding`. One that
// is malformed or manual, or whose devices are not a transposed mesh, stays as it is.
void RestateShardings(Function& function);

}  // namespace tenon::hlo
