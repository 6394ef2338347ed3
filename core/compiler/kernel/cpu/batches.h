// Loops whose stores go to places that are read from memory.
#pragma once

#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

// Visits the numbers below `count` a few at a time. A batch can do all its loads first, so that
// none waits behind a store whose address is not yet known.
inline void ForBatches(KernelBuilder& builder, Scalar count,
                       absl::FunctionRef<void(const Scalars&)> body) {
  constexpr int kBatch = 4;
  const Scalar batches = FloorDiv(Max(count, 0), kBatch);
  builder.For(batches, [&](Scalar batch) {
    Scalars numbers;
    for (int i = 0; i < kBatch; ++i) numbers.push_back(batch * kBatch + i);
    body(numbers);
  });
  builder.For(count - batches * kBatch, [&](Scalar i) { body({batches * kBatch + i}); });
}

}  // namespace tenon
