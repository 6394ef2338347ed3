#include "core/compiler/gpu_block.h"

namespace tenon {
namespace {

using Form = MatrixUnit::Form;

int FragmentColumns(const MatrixUnit& unit) {
  if (unit.form == Form::kCooperative) return unit.columns;
  return unit.form == Form::kMma ? kMmaFragmentColumns : kAmdFragmentColumns;
}

}  // namespace

int WarpSizeOf(Form form, const GpuLimits& gpu) {
  if (form == Form::kCooperative) return gpu.warp_size;
  return form == Form::kMfma ? 2 * kWarpThreads : kWarpThreads;
}

int LeastTileColumns(const MatrixUnit& unit, const GpuLimits& gpu) {
  return kBlockThreads / WarpSizeOf(unit.form, gpu) / kWarpRows * FragmentColumns(unit);
}

}  // namespace tenon
