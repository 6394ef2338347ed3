// Products of matrices on processors whose multiplications stall on subnormals.
#pragma once

#include "core/plan/block_product.h"

namespace tenon {

// Multiplies the block tile by tile. If it holds tiny numbers, it does so from copies that are
// lifted by a power of two, so that none is subnormal. Sums that underflow even then are flushed,
// far beneath the last place of the least subnormal. The choice depends on the block's own data
// alone, so results repeat.
void MultiplyAvoidingStalls(TileKernel tile, const BlockProduct& block);

}  // namespace tenon
