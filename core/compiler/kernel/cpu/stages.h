// Writing stages into a CPU kernel.
#pragma once

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/cpu/boxes.h"
#include "core/compiler/kernel/cpu/schedule.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

void EmitCpuGroup(KernelBuilder& builder, const Graph& graph, const Node& node);

void EmitTiledGroup(KernelBuilder& builder, const Graph& graph, const Node& node);
// One stage's part in a tile, whose rows are its axis `row_axis`.
void EmitTileStage(KernelBuilder& builder, const Stage& stage, int row_axis);

// Runs `body` for each of `count` independent pieces: as the kernel's tasks, or else in a loop.
void ForPieces(KernelBuilder& builder, int64_t count, bool as_tasks,
               absl::FunctionRef<void(Scalar)> body);

// The loops of a map, fold, scan or update.
void EmitNest(KernelBuilder& builder, const Nest& nest, const Schedule& schedule);
void EmitNest(KernelBuilder& builder, const Nest& nest);

void EmitMatrixProduct(KernelBuilder& builder, const Stage& stage, const MatrixAxes& axes,
                       bool as_tasks);

void EmitSort(KernelBuilder& builder, const Stage& stage, bool as_tasks);

}  // namespace tenon
