// One factor of a block's product, on its way through shared memory.
//
// It passes in slices along the summed axes. A slice has a line of words for each of the tile's
// rows, or columns. Without a matrix unit, a word is one term.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/gpu_block.h"
#include "core/compiler/kernel/point.h"

namespace tenon {

inline constexpr ScalarType kWord = ScalarType::kI32;
inline constexpr int kVectorWords = kWidestAccessBytes / sizeof(int32_t);
inline constexpr int kSliceWords = 16;  // Three slices of the largest tile then fit in 48 KiB.

// A product, as a block sees it. Any axis that is not named here stays where its point is.
struct BlockProductForm {
  struct Side {
    int factor = 0;
    std::vector<int> axes;
    int tile = 0;  // How many lines a block has.
    // The kernel computes the factor itself, and stores so many terms of it in shared memory.
    int resident_terms = 0;
  };

  Stage stage;
  std::optional<MatrixUnit> unit;
  std::vector<int> summed;  // They end with the last serial axis.
  Side rows;
  Side columns;

  bool is_cooperative() const { return unit && unit->form == MatrixUnit::Form::kCooperative; }
  int terms_in_word() const { return unit ? unit->terms : 1; }
};

class FactorSlices {
 public:
  // `in_words` is the product with words for factors, and `point` is in that stage.
  FactorSlices(KernelBuilder& builder, const BlockProductForm& form,
               const BlockProductForm::Side& side, const Stage& in_words, Point& point,
               Scalar thread);

  int64_t extent() const { return extent_; }
  bool is_copied() const { return route_ == Route::kCopied || route_ == Route::kCopiedAcross; }

  // It takes turns among `buffers` slices, unless it is resident.
  int64_t SharedWords(int buffers) const;
  void Place(TensorId shared, int64_t offset, int buffers);

  Scalar origin() const { return origin_; }
  void MoveTo(Scalar first_line) { origin_ = first_line; }

  // Comes before a run of slices, whose `step` counts from 0.
  void Begin();
  // Starts to read a slice, and ends that. It is there after the thread's copies and a barrier.
  void Fetch(Scalar slice, Scalar step);
  void Publish(Scalar step);

  // Consecutive words of a line, from `depth` on. A factor that is copied across can be read only
  // as fragments are: with eight lines to a warp, and four words to a thread.
  Scalar Read(Scalar step, Scalar first_line, Scalar line, Scalar depth, int words);
  // The same for a cooperative unit, which reads whole lines by itself.
  KernelBuilder::Matrix MatrixAt(Scalar step, Scalar first_line, Scalar depth);

  // A term as words hold it, in the axes of the product.
  Scalar TermBits() const;
  // For a resident factor.
  int resident_slices() const { return side_.resident_terms / form_.terms_in_word() / kSliceWords; }
  void StoreTerm(Scalar line, Scalar term, Scalar bits);

 private:
  enum class Route : uint8_t {
    kThroughRegisters,
    kCopied,        // As it lies in memory, along the sum.
    kCopiedAcross,  // As it lies, with a row for each term. It is transposed as it is read.
    kResident,
  };

  struct SlicePoint {
    Scalar line;
    Scalar depth;
  };

  Route ChooseRoute() const;
  bool CanCopy(Scalar load, int axis, int lanes, int64_t extent) const;
  int line_stride() const;
  int slice_words() const { return side_.tile * line_stride(); }
  int64_t depth_words() const;
  int FetchLanes() const;
  SlicePoint FetchedPoint(int vector) const;
  Scalar SharedPosition(Scalar step, SlicePoint at) const;
  Scalar PositionAcross(Scalar step, Scalar row, Scalar vector) const;
  Scalar MovePoint(Scalar slice, SlicePoint at);
  Scalar FetchVector(int vector, Scalar slice);
  void Copy(Scalar number, Scalar slice, Scalar step);
  void CopyAcross(Scalar number, Scalar slice, Scalar step);
  void StartCopy(Scalar to, Scalar load, Scalar inside, Rewriter& to_words);

  KernelBuilder& builder_;
  const BlockProductForm& form_;
  const BlockProductForm::Side& side_;
  const Stage& in_words_;
  Point& point_;
  const Scalar thread_;
  const Scalar word_;
  const int64_t extent_;
  const bool reads_along_sum_;
  const Route route_;
  const int lanes_;  // The words that a thread fetches together, along the factor's memory.

  TensorId shared_ = 0;
  int64_t offset_ = 0;
  int buffers_ = 1;
  Scalar origin_;  // Of the block's tile.
  Variables fetched_;
};

}  // namespace tenon
