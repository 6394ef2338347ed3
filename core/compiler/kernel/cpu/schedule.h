// How a stage's loops are vectorised and cut into tasks: closed-form rules, with no search.
#pragma once

#include <vector>

#include "core/compiler/graph/stage.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

// The default is the trivial schedule: scalar loops in the stage's own order.
struct Schedule {
  int vector_axis = -1;
  int lanes = 1;
  // Loads that are contiguous along this axis, and far apart along the vector axis, go through a
  // transposed tile.
  int transposed_axis = -1;
  // The serial loops run outside the parallel vector axis, so memory is read in whole rows; the
  // accumulators are then a row of scratch.
  bool sweeps = false;
  // Above 1, a sweep reads so many rows side by side, which lie far apart.
  int streams = 1;
  // Above 1, so many sets of accumulators take the steps of the one serial axis in turn.
  int turns = 1;
};

// Writes out a map's short last axis, if the one before it then makes better vectors.
void UnrollShortAxis(Stage& stage, const KernelContext& context);

Schedule ChooseSchedule(const Stage& stage, const KernelContext& context);

// The same for a stage's part in a tile of a group, whose rows are the axis `row_axis`.
Schedule ChooseTileSchedule(const Stage& stage, int row_axis, const KernelContext& context);

// Whether `load` goes through the schedule's transposed tile.
bool IsTransposed(Scalar load, const Schedule& schedule);

// The extent of one task along each axis.
Dims ChooseTaskTile(const Stage& stage, const Schedule& schedule, int cores);

// A multiple of `unit` near `wanted` that cuts `extent` into even tiles; at most `extent`.
int64_t EvenTile(int64_t extent, int64_t wanted, int64_t unit);

}  // namespace tenon
