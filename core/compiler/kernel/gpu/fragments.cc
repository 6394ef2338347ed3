#include "core/compiler/kernel/gpu/fragments.h"

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

// NVIDIA's m16n8 shapes. Four neighbours share a line, and a thread has two rows, eight apart.
Fragments Mma(Scalar lane) {
  Fragments mma{.columns = kMmaFragmentColumns,
                .parts = 4,
                .line = FloorDiv(lane, 4),
                .part = FloorMod(lane, 4)};
  for (int i = 0; i < 4; ++i) {
    mma.sum_rows.push_back(mma.line + i / 2 * 8);
    mma.sum_columns.push_back(mma.part * 2 + i % 2);
  }
  return mma;
}

// AMD's 16 x 16 shapes. Each group of 16 threads has all the columns, and some of the rows.
Fragments Amd(Scalar lane, int groups) {
  Fragments amd{.columns = kAmdFragmentColumns,
                .parts = groups,
                .line = FloorMod(lane, 16),
                .part = FloorDiv(lane, 16)};
  const int sums = kFragmentRows / groups;
  for (int i = 0; i < sums; ++i) {
    amd.sum_rows.push_back(amd.part * sums + i);
    amd.sum_columns.push_back(amd.line);
  }
  return amd;
}

// On gfx11 both groups hold the whole of both factors, and their rows of sums alternate.
Fragments Wmma11(Scalar lane) {
  Fragments wmma = Amd(lane, /*groups=*/2);
  for (int i = 0; i < std::ssize(wmma.sum_rows); ++i) wmma.sum_rows[i] = wmma.part + 2 * i;
  wmma.parts = 1;
  wmma.part = lane.graph().Index(0);
  return wmma;
}

}  // namespace

Fragments FragmentsOf(MatrixUnit::Form form, Scalar lane) {
  switch (form) {
    case MatrixUnit::Form::kMfma: return Amd(lane, /*groups=*/4);
    case MatrixUnit::Form::kWmma11: return Wmma11(lane);
    case MatrixUnit::Form::kWmma12: return Amd(lane, /*groups=*/2);
    default: return Mma(lane);
  }
}

}  // namespace tenon
