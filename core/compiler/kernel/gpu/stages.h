// Writing stages into a GPU kernel.
#pragma once

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

inline constexpr int kBlockThreads = 256;

void EmitGpuGroup(KernelBuilder& builder, const Graph& graph, const Node& node);
// The same for a tiled group.
void EmitSweep(KernelBuilder& builder, const Group& group);

// Makes the kernel's blocks, and runs `body` for each of `count` pieces of work.
void ForBlocks(KernelBuilder& builder, int64_t count, absl::FunctionRef<void(Scalar)> body);

// Whether each `lanes` steps along `axis`, from a multiple of that on, make one aligned access.
bool IsAlignedVector(Scalar position, int axis, int lanes);

// Which of a product's factors reads along the columns, which the stores are contiguous along.
int ColumnFactor(const Stage& product, const MatrixAxes& axes);

// Whether a factor lies in memory along the product's last summed axis.
bool ReadsAlongSum(const Stage& product, Scalar factor);

// These make a whole kernel of a stage that they suit, and return whether they did.
bool EmitWarpProduct(KernelBuilder& builder, const Stage& stage);
bool EmitTiledProduct(KernelBuilder& builder, const Stage& stage);
bool EmitTiledTranspose(KernelBuilder& builder, const Stage& stage);

}  // namespace tenon
