// What a GPU's block has, and how its threads are laid out. Passes and schedules must agree on it.
#pragma once

#include "core/compiler/target.h"

namespace tenon {

inline constexpr int kBlockThreads = 256;
// Schedules count in NVIDIA's warps. AMD's are one or two of those.
inline constexpr int kWarpThreads = 32;
inline constexpr int kWidestAccessBytes = 16;
// In elements. A fold along a shorter row gets a single thread.
inline constexpr int64_t kMinSharedRow = 16;

// Their addresses nearly fill the 4 KiB of a launch's arguments.
inline constexpr int kMaxKernelBuffers = 480;
// What a pass may give to one kernel. That leaves room for stores, and for what later passes add.
inline constexpr int kMaxFusedTensors = 400;

// In a plain product the threads form a square with this side, over a tile of at least that size.
inline constexpr int kThreadSquare = 16;
static_assert(kThreadSquare * kThreadSquare == kBlockThreads);
// The summed points that such a product has in shared memory at once.
inline constexpr int kSliceSteps = 16;

// Over a product's tile, the warps stand in so many rows.
inline constexpr int kWarpRows = 2;
// The sums in a fragment of a matrix unit. Products without a unit use NVIDIA's layout.
inline constexpr int kFragmentRows = 16;
inline constexpr int kMmaFragmentColumns = 8;
inline constexpr int kAmdFragmentColumns = 16;

// The threads that share a fragment.
int WarpSizeOf(MatrixUnit::Form form, const GpuLimits& gpu);

// The narrowest tile in which each warp has a fragment.
int LeastTileColumns(const MatrixUnit& unit, const GpuLimits& gpu);
inline constexpr int kLeastPlainTileColumns =
    kBlockThreads / kWarpThreads / kWarpRows * kMmaFragmentColumns;

}  // namespace tenon
