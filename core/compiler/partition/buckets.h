// Module -> Module: independent collectives of one kind travel together.
#pragma once

#include "core/compiler/stablehlo/module.h"

namespace tenon::partition {

// A collective waits for later ones of the same groups, type and combiner, and so do the ops that
// need its result. Small arrays then share one message to each peer. No result changes a bit.
void BucketCollectives(hlo::Module& module);

}  // namespace tenon::partition
