// A block's tile of a product, C = A * B, with the sums in its threads' registers.
//
// The warps, in two rows, each hold a part of the tile in fragments. They multiply on a matrix
// unit, or else in ordinary instructions with the same layout. The next slices of the factors are
// fetched while the last is multiplied. As in matrix_product.cc, factors and stores are the stage's
// own.
#pragma once

#include "core/compiler/kernel/gpu/factor_slices.h"
#include "core/compiler/kernel/gpu/fragments.h"

namespace tenon {

// The sides of a tile are powers of two. It has a fragment for each warp, at least.
inline constexpr int kMinTileRows = kWarpRows * kFragmentRows;
// Only a sweep that is short of registers has a narrower tile.
inline constexpr int kMinTileColumns = 64;

// A place in the tile.
struct TilePoint {
  Scalar row;
  Scalar column;
};

class TileProduct {
 public:
  // `layout` is the form of the product's unit, if it has one. Tiles of one size and layout give
  // each thread the same places.
  TileProduct(KernelBuilder& builder, BlockProductForm form, MatrixUnit::Form layout);
  TileProduct(const TileProduct&) = delete;

  // Others may use the memory too, between a barrier and the next use here.
  int64_t SharedWords() const;
  void Place(TensorId shared);

  Point& point() { return point_; }
  FactorSlices& rows() { return rows_; }
  void MoveTo(Scalar first_row, Scalar first_column);

  int64_t slices() const;
  Variables NewSums();
  // Adds so many slices to the sums, and ends with a barrier.
  void Accumulate(const Variables& sums, Scalar first_slice, int64_t count);
  // The same, but keeps the rounding errors of many such calls from growing.
  void AccumulateApart(const Variables& sums, Scalar first_slice, int64_t count);

  // Of each of this thread's sums. A cooperative unit does not tell.
  std::vector<TilePoint> Places() const;
  Scalars Values(const Variables& sums);
  // Does the stage's stores.
  void Store(const Variables& sums);

 private:
  int buffers() const;
  int staging_stride() const;
  int fragments_down() const { return form_.rows.tile / kMinTileRows; }
  int fragments_across() const { return form_.columns.tile / warp_columns_ / fragments_.columns; }
  Scalar FirstRow(int down) const;
  Scalar FirstColumn(int across) const;
  std::vector<TilePoint> MatrixCorners() const;
  Scalar LaneOf(Scalar vector, int lanes, int lane);
  Variables NewSums(Scalar initial);

  int read_words() const;
  Scalar ReadFragment(FactorSlices& factor, Scalar step, Scalar first_line, Scalar round);
  Scalar StepWords(const Scalars& lines, int step);
  void MultiplyOnUnit(const Variables& sums, Scalar step, Scalar round);
  void MultiplyCooperatively(const Variables& sums, Scalar step, Scalar round);
  void MultiplyPlainly(const Variables& sums, Scalar step, Scalar round);
  void MultiplySlice(const Variables& sums, Scalar step);
  void StageSums(const Variables& sums, int down);
  void StoreStaged(Scalar first_row);

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const BlockProductForm form_;
  const Stage in_words_;
  const ScalarType type_;
  Point point_;
  const Scalar thread_;
  const int warp_size_;
  const int warp_columns_;
  const Fragments fragments_;
  const Index warp_;  // This thread's warp's row and column in the block.
  FactorSlices rows_;
  FactorSlices columns_;
  TensorId shared_ = 0;  // The slices, and afterwards the staged sums.
};

}  // namespace tenon
