// Writing stages into a GPU kernel.
#pragma once

#include "core/compiler/gpu_block.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

void EmitGpuGroup(KernelBuilder& builder, const Graph& graph, const Node& node);
// The same for a tiled group.
void EmitSweep(KernelBuilder& builder, const Group& group);

// Makes the kernel's blocks, and runs `body` for each of `count` pieces of work.
void ForBlocks(KernelBuilder& builder, int64_t count, absl::FunctionRef<void(Scalar)> body);

// Whether each `lanes` steps along `axis`, from a multiple of that on, make one aligned access.
bool IsAlignedVector(Scalar position, int axis, int lanes);

// Which of a product's factors reads along the columns, which the stores are contiguous along.
int ColumnFactor(const Stage& product, const MatrixAxes& axes);

// Whether `larger` tiles along `extent` would add at most a third to what `smaller` ones cover.
inline bool FillsLargerTiles(int64_t extent, int64_t smaller, int64_t larger) {
  return 3 * RoundUp(extent, larger) <= 4 * RoundUp(extent, smaller);
}

// Whether a factor lies in memory along the product's last summed axis.
bool ReadsAlongSum(const Stage& product, Scalar factor);

// These make a whole kernel of a stage that they suit, and return whether they did.
bool EmitWarpProduct(KernelBuilder& builder, const Stage& stage);
bool EmitTiledProduct(KernelBuilder& builder, const Stage& stage);
bool EmitTiledTranspose(KernelBuilder& builder, const Stage& stage);

}  // namespace tenon
