// Module -> Module: independent collectives of one kind travel together.
#pragma once

#include "core/compiler/stablehlo/module.h"

namespace tenon::partition {

// A collective waits for later ones of the same groups, type and combiner, and so do the ops that
// need its result. Small arrays then share one message to each peer. No ordered result changes a
// bit.
void BucketCollectives(hlo::Module& module, int64_t devices);

}  // namespace tenon::partition
