// One block of a matrix product, tile by tile.
#pragma once

#include "core/compiler/kernel/cpu/register_tile.h"

namespace tenon {

// Multiplies all the product's rows by so many `columns`.
//
// Where subnormals stall, a large block that holds tiny numbers is multiplied from copies that are
// lifted by a power of two, so that none is subnormal. Sums that underflow even then are flushed,
// far beneath the last place of the least subnormal. The choice depends on the block's own data
// alone, so results repeat.
void EmitBlockProduct(KernelBuilder& builder, const RegisterTile& tile, const TileProduct& product,
                      Scalar columns);

}  // namespace tenon
