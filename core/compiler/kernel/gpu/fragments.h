// Which thread of a warp holds what, when a GPU's matrix unit multiplies.
//
// A line is a row of the first factor or a column of the second. The units do not care in which
// order a line's words come, as long as both factors agree, so a thread takes consecutive ones.
#pragma once

#include "core/compiler/gpu_block.h"
#include "core/compiler/graph/stage.h"

namespace tenon {

struct Fragments {
  int columns;  // Of sums, and the lines that a warp holds with one line in each thread.
  int parts;    // The threads that share a line, each with its own words.

  // These depend on the thread.
  Scalar line;
  Scalar part;
  Index sum_rows;  // Of each of its sums.
  Index sum_columns;
};

// `lane` is a thread's number in its warp.
Fragments FragmentsOf(MatrixUnit::Form form, Scalar lane);

}  // namespace tenon
