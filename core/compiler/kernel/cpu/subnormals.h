// Products on processors whose multiplications stall on subnormals, which ordinary data can hold:
// a sharp softmax or a Gaussian kernel is full of them.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/compiler/kernel/cpu/register_tile.h"
#include "core/compiler/kernel/cpu/schedule.h"
#include "core/compiler/kernel/cpu/tiling.h"

namespace tenon {

// The first `rows` by `columns` elements of a matrix.
struct MatrixBlock {
  Matrix matrix;
  Scalar rows;
  Scalar columns;
};

// Lets one task of a matrix product flush subnormals where that cannot show.
//
// The task multiplies as IEEE 754 says until the processor's flags tell of a subnormal. From then
// on it flushes, and notes the largest factor. If a sum turns out small enough for what was flushed
// to reach its last place, the task starts again and does not flush. Each choice depends on the
// task's own data alone, so results repeat.
class Flusher {
 public:
  // It emits nothing of its own unless the target and the product call for it.
  Flusher(KernelBuilder& builder, const Stage& product);

  // `multiply` computes `sums`, and calls the other two as it goes.
  void Run(const MatrixBlock& sums, absl::FunctionRef<void()> multiply);
  void BeforeTile(const MatrixBlock& a, const MatrixBlock& b);
  // Before any arithmetic that is not a tile's.
  void AfterTiles();

 private:
  // The bits of the least or the greatest magnitude in the block.
  Scalar Extreme(Opcode which, const MatrixBlock& block);
  Scalar FlushingMayShow(const MatrixBlock& sums, Scalar largest_bits);

  KernelBuilder& builder_;
  ScalarType type_;
  int64_t depth_;
  bool is_active_;
  KernelBuilder::Variable may_flush_{};
  KernelBuilder::Variable largest_{};  // The bits of a magnitude; 0 until something is flushed.
  TensorId extreme_ = 0;               // One element of scratch.
};

// EmitNest, for a nest of a large stage. A product of a matrix and a vector reads each element
// once, so it cannot afford to search them all. It looks at a sample, and if that holds a
// subnormal, sums in f64, where no f32 is subnormal.
void EmitNestAvoidingStalls(KernelBuilder& builder, const Nest& nest, const Schedule& schedule);

}  // namespace tenon
