// Products of narrow factors on a GPU's matrix units (tensor cores), C = A * B.
//
// A block owns one tile of C, and its warps, in two rows, each hold a part in fragments. The
// factors pass through shared memory as words, in slices along the summed axes: the next slice is
// fetched while the last is multiplied. As in matrix_product.cc, factors and stores are the stage's
// own.
#include <numeric>

#include "core/compiler/kernel/gpu/fragments.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/point.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

constexpr ScalarType kWord = ScalarType::kI32;
constexpr int kVectorWords = 4;  // The widest access to memory.
constexpr int kSliceWords = 16;  // Two slices of the largest tile then fit in 48 KiB.
constexpr int kWarpRows = 2;
// The largest tile leaves each thread 64 sums, so that two blocks fit a multiprocessor's registers.
constexpr int kMaxSide = 128;
constexpr int kMinRows = kWarpRows * kFragmentRows;
constexpr int kMinColumns = 64;
// About one for each multiprocessor of a large GPU. With fewer, smaller tiles are used.
constexpr int64_t kEnoughBlocks = 128;
// In words. It moves each row of staged sums on to other banks.
constexpr int kStagingPadding = 8;

// The rows or the columns of C, and the factor that reads along them.
struct Side {
  std::vector<int> axes;
  Scalar word;
  bool reads_along_sum = false;
  int64_t extent = 0;
  int tile = 0;

  int lanes = 1;   // The words that a thread fetches together, along the factor's memory.
  int offset = 0;  // Of its lines in a slice, in lines.
  Scalar origin;   // Of the block's tile.
  Variables fetched;

  int words_per_thread() const { return tile * kSliceWords / kBlockThreads; }
};

// A word of a slice.
struct SlicePoint {
  Scalar line;
  Scalar depth;
};

class WarpProductEmitter {
 public:
  WarpProductEmitter(KernelBuilder& builder, const Stage& product, const MatrixAxes& axes,
                     const MatrixUnit& unit)
      : builder_(builder),
        scalars_(builder.scalars()),
        unit_(unit),
        stage_(InWords(product, unit)),
        type_(stage_.folds[0].initial[0].type()),
        batch_(axes.batch),
        summed_(AxisRange(stage_.parallel.size(), stage_.rank())),
        point_(builder, stage_),
        thread_(builder.Thread(kBlockThreads)) {
    const int warp_size = builder.context().target.gpu->warp_size;
    fragments_ = FragmentsOf(unit, FloorMod(thread_, warp_size));
    warp_columns_ = kBlockThreads / warp_size / kWarpRows;
    warp_ = Delinearize(FloorDiv(thread_, warp_size), {kWarpRows, warp_columns_});
    const int b = ColumnFactor(product, axes);
    for (auto [side, factor] : {std::pair(&rows_, 1 - b), std::pair(&columns_, b)}) {
      side->axes = axes.of_factor[factor];
      side->word = stage_.folds[0].elements[factor];
      side->reads_along_sum = ReadsAlongSum(product, product.folds[0].elements[factor]);
      side->extent = ProductOf(product.parallel, side->axes);
    }
    ChooseTile();
    for (Side* side : {&rows_, &columns_}) side->lanes = FetchLanes(*side);
    columns_.offset = rows_.tile;
  }

  void Emit() {
    const Dims tiles = Tiles();
    shared_ = builder_.Scratch(kWord, std::max(2 * slice_words(), kMinRows * staging_stride()));
    ForBlocks(builder_, Product(tiles), [&](Scalar block) {
      const Index tile = Delinearize(block, tiles);
      point_.MoveTo(batch_, tile[0]);
      rows_.origin = tile[1] * rows_.tile;
      columns_.origin = tile[2] * columns_.tile;
      StoreTile(SumTile());
    });
  }

 private:
  static Stage InWords(Stage product, const MatrixUnit& unit) {
    PackInWords(product, unit);
    return product;
  }

  // Eight neighbours read 16 bytes each at once. Where they are in eight lines, those are padded.
  int line_stride() const {
    return kSliceWords + (unit_.form == MatrixUnit::Form::kMma ? 0 : kVectorWords);
  }
  int slice_words() const { return (rows_.tile + columns_.tile) * line_stride(); }
  int staging_stride() const { return columns_.tile + kStagingPadding; }
  // A warp's fragments of sums, down and across.
  int fragments_down() const { return rows_.tile / kMinRows; }
  int fragments_across() const { return columns_.tile / warp_columns_ / fragments_.columns; }

  Dims Tiles() const {
    return {ProductOf(stage_.parallel, batch_), CeilDiv(rows_.extent, rows_.tile),
            CeilDiv(columns_.extent, columns_.tile)};
  }

  // The sides double in turn while they are mostly filled and enough blocks are left.
  void ChooseTile() {
    rows_.tile = kMinRows;
    columns_.tile = kMinColumns;
    for (Side* side : {&rows_, &columns_, &rows_}) {
      const int larger = std::min(2 * side->tile, kMaxSide);
      const bool is_filled =
          3 * RoundUp(side->extent, larger) <= 4 * RoundUp(side->extent, side->tile);
      if (is_filled && Product(Tiles()) >= 2 * kEnoughBlocks) side->tile = larger;
    }
  }

  // No vector crosses the end of its axis, so that one guard serves all its lanes.
  int FetchLanes(const Side& side) const {
    if (side.reads_along_sum) {
      return std::gcd(std::min(side.words_per_thread(), kVectorWords), stage_.serial.back());
    }
    const int widest = kVectorWords * unit_.terms;
    return std::gcd(std::min(side.words_per_thread(), widest), stage_.parallel[side.axes.back()]);
  }

  // The first word of this thread's vector `i`. Neighbours differ in depth, and so in their banks.
  SlicePoint FetchedPoint(const Side& side, int i) const {
    const Scalar number = thread_ + i * kBlockThreads;
    if (!side.reads_along_sum) {
      return {FloorDiv(number, kSliceWords) * side.lanes, FloorMod(number, kSliceWords)};
    }
    const int vectors = kSliceWords / side.lanes;
    return {FloorDiv(number, vectors), FloorMod(number, vectors) * side.lanes};
  }

  Scalar SharedPosition(const Side& side, Scalar slice, SlicePoint at) const {
    return FloorMod(slice, 2) * slice_words() + (at.line + side.offset) * line_stride() + at.depth;
  }

  // Past the edges, the words are zero.
  Scalar Fetch(const Side& side, int i, Scalar slice) {
    const SlicePoint at = FetchedPoint(side, i);
    const Scalar line = side.origin + at.line;
    const Scalar depth = slice * kSliceWords + at.depth;
    point_.MoveTo(side.axes, line);
    point_.MoveTo(summed_, depth);
    Scalar& along_memory = point_[side.reads_along_sum ? summed_.back() : side.axes.back()];
    along_memory = along_memory + builder_.Lane(side.lanes);
    const Scalar inside = Lt(line, side.extent) & Lt(depth, Product(stage_.serial));
    return Select(inside, Rewriter(GuardLoads(inside))(point_.Rewrite()(side.word)), 0);
  }

  void FetchSlice(Scalar slice) {
    for (const Side* side : {&rows_, &columns_}) {
      for (int i = 0; i < std::ssize(side->fetched); ++i) {
        builder_.Set(side->fetched[i], Fetch(*side, i, slice));
      }
    }
  }

  void PublishSlice(Scalar slice) {
    for (const Side* side : {&rows_, &columns_}) {
      for (int i = 0; i < std::ssize(side->fetched); ++i) {
        SlicePoint at = FetchedPoint(*side, i);
        Scalar& along_memory = side->reads_along_sum ? at.depth : at.line;
        along_memory = along_memory + builder_.Lane(side->lanes);
        builder_.Store(shared_, SharedPosition(*side, slice, at), builder_.Get(side->fetched[i]));
      }
    }
  }

  // The words that a thread reads of a line at once: those of one step, or a whole vector.
  int read_words() const { return std::max(unit_.step_words, kVectorWords); }

  // This thread's words, of the lines from `first_line` on.
  Scalar ReadWords(const Side& side, Scalar slice, Scalar first_line, Scalar round) {
    const Scalar depth = (round * fragments_.parts + fragments_.part) * read_words();
    const SlicePoint at = {first_line + fragments_.line, depth + builder_.Lane(read_words())};
    return builder_.LoadNow(kWord, shared_, SharedPosition(side, slice, at));
  }

  // One step's operand, from one line or two. The words of two alternate.
  Scalar StepWords(const Scalars& lines, int step) {
    std::vector<int> selection;
    for (int word = 0; word < unit_.step_words; ++word) {
      for (int line = 0; line < std::ssize(lines); ++line) {
        selection.push_back(line * read_words() + step * unit_.step_words + word);
      }
    }
    return builder_.Shuffle(lines.front(), lines.back(), read_words(), std::move(selection));
  }

  // `sums` has a variable for each of the warp's fragments, in row-major order.
  void MultiplyWords(const Variables& sums, Scalar slice, Scalar round) {
    Scalars columns;
    for (int j = 0; j < fragments_across(); ++j) {
      const Scalar first = (warp_[1] * fragments_across() + j) * fragments_.columns;
      columns.push_back(ReadWords(columns_, slice, first, round));
    }
    for (int i = 0; i < fragments_down(); ++i) {
      Scalars rows;
      for (int row = 0; row < kFragmentRows; row += fragments_.columns) {
        rows.push_back(
            ReadWords(rows_, slice, warp_[0] * kFragmentRows + i * kMinRows + row, round));
      }
      for (int step = 0; step < read_words() / unit_.step_words; ++step) {
        for (int j = 0; j < fragments_across(); ++j) {
          const KernelBuilder::Variable sum = sums[i * fragments_across() + j];
          builder_.Set(sum, builder_.MatrixStep(unit_.id, builder_.Get(sum), StepWords(rows, step),
                                                StepWords({columns[j]}, step)));
        }
      }
    }
  }

  void MultiplySlice(const Variables& sums, Scalar slice) {
    builder_.For(scalars_.Index(kSliceWords / fragments_.parts / read_words()),
                 [&](Scalar round) { MultiplyWords(sums, slice, round); });
  }

  Variables SumTile() {
    for (Side* side : {&rows_, &columns_}) {
      const State zeros(side->words_per_thread() / side->lanes, scalars_.Bits(kWord, 0));
      side->fetched = NewVariables(builder_, zeros, side->lanes);
    }
    const State initial(static_cast<size_t>(fragments_down()) * fragments_across(),
                        stage_.folds[0].initial[0]);
    Variables sums = NewVariables(builder_, initial, fragments_.sum_rows.size());
    const int64_t slices = CeilDiv(Product(stage_.serial), kSliceWords);
    // Step s fetches slice s while it multiplies the one before, which is in the other buffer.
    builder_.For(scalars_.Index(slices + 1), [&](Scalar step) {
      builder_.If(Lt(step, slices), [&] { FetchSlice(step); });
      builder_.If(Lt(0, step), [&] { MultiplySlice(sums, step - 1); });
      PublishSlice(step);
      builder_.Barrier();
    });
    for (int axis : summed_) point_[axis] = scalars_.Index(0);
    return sums;
  }

  void StageSums(absl::Span<const KernelBuilder::Variable> across) {
    const int count = fragments_.sum_rows.size();
    for (int j = 0; j < std::ssize(across); ++j) {
      const Scalar sums = builder_.Get(across[j]);
      const Scalar first_column = (warp_[1] * fragments_across() + j) * fragments_.columns;
      for (int i = 0; i < count; ++i) {
        const Scalar row = warp_[0] * kFragmentRows + fragments_.sum_rows[i];
        builder_.Store(shared_, row * staging_stride() + first_column + fragments_.sum_columns[i],
                       Bitcast(builder_.Shuffle(sums, sums, count, {i}), kWord));
      }
    }
  }

  void StoreStaged(Scalar first_row) {
    const int last_axis = columns_.axes.back();
    const int lanes = std::gcd(kVectorWords, stage_.parallel[last_axis]);
    const int vectors = columns_.tile / lanes;
    builder_.For(scalars_.Index(kMinRows * vectors / kBlockThreads), [&](Scalar round) {
      const Index at = Delinearize(round * kBlockThreads + thread_, {kMinRows, vectors});
      const Scalar row = first_row + at[0];
      const Scalar column = columns_.origin + at[1] * lanes;
      const Scalar staged = at[0] * staging_stride() + at[1] * lanes + builder_.Lane(lanes);
      const Scalar sums = Bitcast(builder_.LoadNow(kWord, shared_, staged), type_);
      point_.MoveTo(rows_.axes, row);
      point_.MoveTo(columns_.axes, column);
      point_[last_axis] = point_[last_axis] + builder_.Lane(lanes);
      builder_.If(Lt(row, rows_.extent) & Lt(column, columns_.extent),
                  [&] { point_.Finish({sums}); });
    });
  }

  // One row of each warp's fragments at a time goes through shared memory, so that the stores are
  // written once, as a loop, and neighbours store neighbours.
  void StoreTile(const Variables& sums) {
    const size_t across = fragments_across();
    builder_.For(scalars_.Index(fragments_down()), [&](Scalar down) {
      for (int i = 0; i < fragments_down(); ++i) {
        builder_.If(Eq(down, i),
                    [&] { StageSums(absl::MakeSpan(sums).subspan(i * across, across)); });
      }
      builder_.Barrier();
      StoreStaged(rows_.origin + down * kMinRows);
      builder_.Barrier();
    });
  }

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const MatrixUnit& unit_;
  const Stage stage_;  // Its factors are words.
  ScalarType type_;
  std::vector<int> batch_;
  std::vector<int> summed_;
  Point point_;
  Scalar thread_;
  Fragments fragments_ = {};
  int warp_columns_ = 0;
  Index warp_;  // This thread's warp's row and column in the block.
  Side rows_;
  Side columns_;
  TensorId shared_ = 0;  // Two slices, and afterwards the staged sums.
};

}  // namespace

bool EmitWarpProduct(KernelBuilder& builder, const Stage& stage) {
  const std::optional<MatrixAxes> axes = AsTiledProduct(stage);
  if (!axes) return false;
  const std::optional<MatrixUnit> unit = ChooseUnit(stage, *axes, builder.context().target);
  if (unit) WarpProductEmitter(builder, stage, *axes, *unit).Emit();
  return unit.has_value();
}

}  // namespace tenon
