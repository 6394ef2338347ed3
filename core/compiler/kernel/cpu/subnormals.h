// For processors whose multiplications stall on subnormals, which ordinary data can hold: a sharp
// softmax or a Gaussian kernel is full of them. Sums and conversions do not stall.
#pragma once

#include "core/compiler/kernel/cpu/boxes.h"
#include "core/compiler/kernel/cpu/schedule.h"

namespace tenon {

bool StallsOnSubnormals(const KernelContext& context);

// EmitNest, for a nest of a large stage. A product of a matrix and a vector reads each element
// once, so it cannot afford to search them all. It looks at a sample, and if that holds a
// subnormal, sums in f64, where no f32 is subnormal.
void EmitNestAvoidingStalls(KernelBuilder& builder, const Nest& nest, const Schedule& schedule);

}  // namespace tenon
