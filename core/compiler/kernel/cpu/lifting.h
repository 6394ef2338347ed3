// Copies of a product's factors that are scaled up until none is subnormal, and the way back for
// their sums. Neither direction multiplies a subnormal.
#pragma once

#include "core/compiler/kernel/cpu/register_tile.h"

namespace tenon {

// The first `rows` by `columns` elements of a matrix.
struct MatrixBlock {
  Matrix matrix;
  Scalar rows;
  Scalar columns;
};

class Lifter {
 public:
  // Whether the block's elements are neighbours, or nearly, along one of its axes.
  static bool Suits(const MatrixBlock& block);

  Lifter(KernelBuilder& builder, ScalarType type, const MatrixBlock& block);

  // Whether some vectors from across the block hold a number whose square would underflow.
  Scalar SampleIsTiny();
  // Fills `lifted`. False if an element is so large that a sum of lifted products might overflow.
  Scalar Lift();
  const Matrix& lifted() const { return lifted_; }

 private:
  // Rows of consecutive elements.
  struct Runs {
    Scalar start;
    Scalar count;
    Scalar length;
    Scalar stride;
  };

  Scalar LiftRuns(const Runs& runs);

  KernelBuilder& builder_;
  ScalarType type_;
  TensorId source_;
  Runs runs_;
  int64_t lifted_stride_;  // Between runs.
  Matrix lifted_;
  TensorId findings_;  // One element of scratch.
};

// Scales back sums of products of two lifted factors, and stores them in `to` or, if `accumulate`,
// adds them to it. Both have consecutive columns and the same stride.
void StoreLowered(KernelBuilder& builder, ScalarType type, const MatrixBlock& sums,
                  const Matrix& to, Scalar accumulate);

}  // namespace tenon
