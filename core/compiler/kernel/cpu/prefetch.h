// Asking early for rows that the processor would not foresee.
#pragma once

#include "core/compiler/kernel/cpu/boxes.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

// Smaller arrays are likely to be in a near cache already.
inline constexpr int64_t kMinPrefetchedBytes = 1 << 20;

// What the nest reads or writes of large arrays in short rows along `along`, which lie far apart or
// anywhere along `across`. Each is given as a load.
Scalars ScatteredRows(const Nest& nest, int across, int along);

// The loads with which the stage's folds read large arrays in rows along `along`.
Scalars SweptRows(const Stage& stage, int along);

// How many rows ahead to ask for `row`, one of either kind, which has `length` elements.
int64_t RowsAhead(Scalar row, int64_t length);

// Asks for `length` elements of the tensor that `load` reads, from `position` on.
void PrefetchRun(KernelBuilder& builder, Scalar load, Scalar position, int64_t length);

// Asks for one of so many equal `shares` of what `load` reads in `box`, if that is much, and lies
// in rows of a large array. `extents` are those of the load's stage.
void PrefetchShare(KernelBuilder& builder, Scalar load, const Dims& extents, const Box& box,
                   Scalar share, int64_t shares);

}  // namespace tenon
