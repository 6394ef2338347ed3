// Contractions as blocked matrix products, C = A * B.
//
// A task owns one block of C. For each block along the summed axes it packs its part of A and B
// into scratch and multiplies them by register tiles; then it runs the stage's stores on the block.
// Packing and storing are ordinary Map nests, which is all that transposes, convolutions, element
// conversions and fused epilogues need. A factor that is already laid out well is read in place.
#include "core/compiler/graph/products.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/kernel/cpu/block_product.h"
#include "core/compiler/kernel/cpu/orientation.h"
#include "core/compiler/kernel/cpu/prefetch.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

using AxisList = std::vector<int>;

struct BlockSize {
  int64_t rows;
  int64_t columns;
  int64_t depth_bytes;
};

// A tile's rows of A then stay in the first-level cache while B streams by. The suite's models run
// alike from 512 to 768, and 3% slower at 1,280.
constexpr int64_t kBlockDepthBytes = 768;
// Enough to repay the packing of B, and a whole number of tiles of 4, 6, 8 or 32 rows.
constexpr int64_t kBlockRows = 576;

AxisList Concatenate(AxisList first, const AxisList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Puts the axes that `factor` depends on in the order in which it lies in memory, so that
// neighbouring tasks read neighbouring data. The others keep their places.
void SortByStride(AxisList& axes, Scalar factor) {
  const std::vector<Scalar> loads = Loads({factor});
  if (loads.empty()) return;
  const auto stride = [&](int axis) { return Stride(Position(loads[0]), axis).value_or(0); };
  AxisList sorted = axes;
  std::erase_if(sorted, [&](int axis) { return stride(axis) == 0; });
  std::ranges::sort(sorted, {}, [&](int axis) { return std::pair(-stride(axis), axis); });
  auto next = sorted.begin();
  for (int& axis : axes) {
    if (stride(axis) != 0) axis = *next++;
  }
}

// Rows an odd number of cache lines apart spread over all the sets of a cache.
int64_t PaddedStride(int64_t elements, ScalarType type) {
  const int64_t line = 64 / ByteSize(type);
  return elements <= 2 * line ? elements : (CeilDiv(elements, line) | 1) * line;
}

Matrix Transposed(Matrix matrix) {
  std::swap(matrix.row_stride, matrix.column_stride);
  return matrix;
}

class ProductEmitter {
 public:
  ProductEmitter(KernelBuilder& builder, const Stage& stage, const MatrixAxes& axes,
                 const std::optional<MatrixUnit>& unit)
      : builder_(builder),
        scalars_(builder.scalars()),
        stage_(stage),
        type_(stage.folds[0].initial[0].type()),
        k_(AxisRange(stage.parallel.size(), stage.rank())),
        blocks_{stage.extents(), Dims(stage.rank(), 1)},
        box_(WholeBox(scalars_, stage.extents())) {
    const auto [b, tile] = ChooseOrientation(stage, axes, builder.context().target, unit);
    a_ = stage.folds[0].elements[1 - b];
    b_ = stage.folds[0].elements[b];
    m_ = axes.of_factor[1 - b];
    n_ = axes.of_factor[b];
    parallel_ = Concatenate(Concatenate(axes.batch, m_), n_);
    SortByStride(parallel_, Whole(m_) > Whole(n_) ? a_ : b_);
    tile_ = tile;
    if (is_biased()) a_ = a_ ^ kSignBits;
  }

  void Emit(bool as_tasks) {
    const Target& target = builder_.context().target;
    TakeLargestBlock(target);
    if (as_tasks) SpreadOverCores(target.cores);
    ForPieces(builder_, blocks_.Count(parallel_), as_tasks, [&](Scalar piece) {
      blocks_.Place(parallel_, piece, box_);
      piece_ = piece;
      // Over several blocks of depth, sums are quicker to add up in scratch than in a large result.
      const bool suits_result = !as_tasks || blocks_.Count(k_) == 1;
      if (suits_result && MultiplyIntoResult()) return;
      const int64_t stride = PaddedStride(RoundUp(Size(n_), tile_.columns), type_);
      const Matrix c = NewMatrix(type_, PaddedRows() + (is_biased() ? 1 : 0), stride);
      MultiplyBlocks(c, /*adds=*/false);
      StoreBlock(c);
    });
  }

 private:
  // A unit with unsigned rows gets 128 more in each term of A. One more row of C holds what that
  // adds to each column.
  static constexpr int64_t kSignBits = 0x80808080;
  bool is_biased() const { return tile_.unit && tile_.unit->has_unsigned_rows; }
  bool is_amx() const { return tile_.unit && tile_.unit->form == MatrixUnit::Form::kTiles; }
  bool has_dot_tile() const { return tile_.depth > 1; }
  int64_t PaddedRows() const { return RoundUp(Size(m_), is_amx() ? tile_.rows : 1); }
  int64_t Whole(const AxisList& axes) const { return ProductOf(blocks_.extents, axes); }
  int64_t Size(const AxisList& axes) const { return ProductOf(blocks_.tile, axes); }

  // Only the outermost axis of a block is ever cut short, so its points are a row-major prefix.
  Scalar Count(const AxisList& axes) const {
    Scalar count = scalars_.Index(1);
    for (int axis : axes) count = count * box_[axis].count;
    return count;
  }

  // Takes whole inner axes, and part of the next, up to about `wanted` points.
  void FitBlock(const AxisList& axes, int64_t wanted, int64_t unit) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int64_t extent = blocks_.extents[*axis];
      blocks_.tile[*axis] = EvenTile(extent, wanted, unit);
      wanted = blocks_.tile[*axis] == extent ? (wanted + extent / 2) / extent : 1;
      unit = 1;
    }
  }

  // Whether few rows meet a large B, whose time goes into reading it. Wide and shallow blocks then
  // read it in long runs.
  bool StreamsB() const {
    constexpr int64_t kMaxRows = 16;
    constexpr int64_t kMinElements = 1 << 20;  // A smaller B is likely to be in a cache.
    constexpr int64_t kMaxDepth = 32 << 10;    // Blocks are added one by one.
    const auto has_dense_rows = [&](Scalar load) { return Stride(Position(load), n_.back()) == 1; };
    return !has_dot_tile() && Whole(m_) <= kMaxRows && Whole(k_) <= kMaxDepth &&
           Whole(k_) * Whole(n_) >= kMinElements &&
           std::ranges::any_of(Loads({b_}), has_dense_rows);
  }

  BlockSize LargestBlock(const Target& target) const {
    // A column of the blocks of B and C takes 3 KiB of the second-level cache.
    constexpr int64_t kCacheBytesPerColumn = 4096;
    const int64_t columns =
        std::clamp<int64_t>(target.l2_cache_bytes / kCacheBytesPerColumn, 128, 256);
    // A dot tile ends with a sum across its lanes, which only a deep block repays.
    if (has_dot_tile()) return {.rows = 64, .columns = columns, .depth_bytes = 8192};
    if (StreamsB()) return {.rows = kBlockRows, .columns = 512, .depth_bytes = 128};
    return {.rows = kBlockRows, .columns = columns, .depth_bytes = kBlockDepthBytes};
  }

  // The depth, which decides the order of the sums, never changes after this.
  void TakeLargestBlock(const Target& target) {
    const BlockSize largest = LargestBlock(target);
    // Whole cache lines of depth, which are also AMX's steps.
    const bool is_deep = Whole(k_) > int64_t{4} * kAmxSide;
    const int64_t depth_unit = is_deep || is_amx() ? kAmxSide : 1;
    FitBlock(k_, largest.depth_bytes / ByteSize(tile_.factor_type()), depth_unit);
    FitBlock(m_, largest.rows, tile_.rows);
    FitBlock(n_, largest.columns, tile_.columns);
  }

  // The time of the busiest core, in multiplications, for one step along the summed axes.
  double TimeOn(int cores) const {
    // What fetching and packing an element costs, in multiplications, by profiles of ResNet.
    constexpr double kPerElementOfA = 8;
    constexpr double kPerElementOfB = 30;
    constexpr double kLateness = 0.1;  // In tasks: cores do not run at quite the same pace.
    const double rows = RoundUp(Size(m_), tile_.rows);
    const double columns = RoundUp(Size(n_), tile_.columns);
    const double task = rows * columns + kPerElementOfA * rows + kPerElementOfB * columns;
    return task * (CeilDiv(blocks_.Count(parallel_), cores) + kLateness);
  }

  // Takes the smaller blocks, if any, with which the cores end soonest.
  void SpreadOverCores(int cores) {
    constexpr double kMinGain = 0.97;  // Of the time. Larger blocks read longer rows.
    if (blocks_.Count(parallel_) >= kPlentyTasksPerCore * cores) return;
    const int64_t most_rows = RoundUp(Size(m_), tile_.rows);
    const int64_t most_columns = RoundUp(Size(n_), tile_.columns);
    Dims best = blocks_.tile;
    double least = TimeOn(cores);
    for (int64_t rows = most_rows; rows > 0; rows -= tile_.rows) {
      for (int64_t columns = most_columns; columns > 0; columns -= tile_.columns) {
        FitBlock(m_, rows, tile_.rows);
        FitBlock(n_, columns, tile_.columns);
        const bool is_task = Size(m_) * Size(n_) * Whole(k_) >= kWorkPerTask;
        if (!is_task || TimeOn(cores) >= kMinGain * least) continue;
        least = TimeOn(cores);
        best = blocks_.tile;
      }
    }
    blocks_.tile = best;
  }

  Matrix NewMatrix(ScalarType type, int64_t rows, int64_t stride) {
    return {builder_.Scratch(type, rows * stride), scalars_.Index(0), stride};
  }

  // The stride of `position` between the points of a block along `axes`, if it has one.
  std::optional<int64_t> BlockStride(Scalar position, const AxisList& axes) const {
    std::optional<int64_t> stride;
    for (int axis : axes) {
      if (blocks_.tile[axis] == 1) continue;
      if (stride) return std::nullopt;
      stride = Stride(position, axis);
      if (!stride) return std::nullopt;
    }
    return stride.value_or(1);
  }

  // The block of `factor` where it lies, if it is a plain matrix there.
  std::optional<Matrix> InPlace(Scalar factor, const AxisList& rows, const AxisList& columns) {
    if (factor->opcode != Opcode::kLoad || !IsTrue(LoadGuard(factor))) return std::nullopt;
    const auto row_stride = BlockStride(Position(factor), rows);
    const auto column_stride = BlockStride(Position(factor), columns);
    if (!row_stride || !column_stride) return std::nullopt;
    return Matrix{LoadedTensor(factor), AtBlock({})(Position(factor)), *row_stride, *column_stride};
  }

  // Rewrites the stage's expressions to the block, with `axes` as the axes of a nest.
  Rewriter AtBlock(const AxisList& axes) const {
    Index point;
    for (const Stretch& stretch : box_) point.push_back(stretch.origin);
    for (size_t i = 0; i < axes.size(); ++i) {
      point[axes[i]] = point[axes[i]] + scalars_.Axis(i, box_[axes[i]].size);
    }
    Rewriter rewriter;
    rewriter.Bind(Axes(scalars_, blocks_.extents), point);
    return rewriter;
  }

  // The row-major position within the block along `part`, in a nest over `axes`.
  Scalar LocalPosition(const AxisList& axes, const AxisList& part) const {
    Scalar position = scalars_.Index(0);
    for (int axis : part) {
      const int64_t size = box_[axis].size;
      position =
          position * size + scalars_.Axis(std::ranges::find(axes, axis) - axes.begin(), size);
    }
    return position;
  }

  void EmitMap(const AxisList& axes, std::vector<Store> stores) {
    Nest nest{{.stores = std::move(stores)}};
    for (int axis : axes) {
      nest.stage.parallel.push_back(box_[axis].size);
      nest.box.push_back(box_[axis]);
    }
    EmitNest(builder_, nest);
  }

  Matrix Pack(Scalar factor, const AxisList& rows, const AxisList& columns, int64_t width) {
    const int64_t height = rows == m_ ? PaddedRows() : Size(rows);
    const Matrix packed = NewMatrix(factor.type(), height, PaddedStride(width, factor.type()));
    const AxisList axes = Concatenate(rows, columns);
    const Scalar position = packed.At(LocalPosition(axes, rows), LocalPosition(axes, columns));
    EmitMap(axes, {StoreAt(packed.tensor, position, AtBlock(axes)(factor))});
    return packed;
  }

  // Whether the block's steps along the summed axes stay within a few pages and cache sets.
  bool IsCompact(int64_t stride) const {
    constexpr int64_t kShortStepBytes = 256;  // Four cache lines.
    constexpr int64_t kFirstCacheBytes = 32 << 10;
    const int64_t bytes = std::abs(stride) * ByteSize(tile_.factor_type());
    return bytes <= kShortStepBytes || bytes * Size(k_) <= kFirstCacheBytes;
  }

  Matrix PrepareA() {
    if (is_amx()) return Pack(a_, m_, k_, Size(k_));
    if (const auto a = InPlace(a_, m_, k_); a && IsCompact(a->column_stride)) {
      if (!tile_.unit || a->row_stride == 1 || a->column_stride == 1) return *a;
    }
    const int lanes = builder_.context().target.vector_bytes / ByteSize(type_);
    if (PackingCost(stage_, a_, k_, lanes) <= PackingCost(stage_, a_, m_, lanes))
      return Pack(a_, m_, k_, Size(k_));
    return Transposed(Pack(a_, k_, m_, Size(m_)));
  }

  // The block of `factor` with consecutive elements along the summed axes.
  Matrix AlongDepth(Scalar factor, const AxisList& rows) {
    const std::optional<Matrix> in_place = InPlace(factor, rows, k_);
    return in_place && in_place->column_stride == 1 ? *in_place : Pack(factor, rows, k_, Size(k_));
  }

  bool HasWholeColumnTiles() const {
    return Whole({n_.back()}) % tile_.columns == 0 && Size(n_) % tile_.columns == 0;
  }

  Matrix PrepareB() {
    constexpr int64_t kFewReads = 4;  // Packing B costs more than these would save.
    const bool has_whole_tiles = HasWholeColumnTiles();
    const bool is_read_few_times = Size(m_) <= kFewReads * tile_.rows;
    if (const auto b = InPlace(b_, k_, n_); b && b->column_stride == 1 && has_whole_tiles &&
                                            (is_read_few_times || IsCompact(b->row_stride))) {
      return *b;
    }
    if (has_whole_tiles) return Pack(b_, k_, n_, Size(n_));
    // What the last tile reads past the edge must not be subnormal, which is slow on some CPUs.
    const Matrix packed = Pack(b_, k_, n_, Size(n_) + tile_.columns);
    builder_.For(Count(k_), [&](Scalar k) {
      builder_.Store(packed.tensor, packed.At(k, Count(n_) + builder_.Lane(tile_.columns)),
                     scalars_.Bits(b_.type(), 0));
    });
    return packed;
  }

  // While a block is multiplied, each tile asks for its share of the next block of B. Weights come
  // from memory, and packing them would otherwise wait for it.
  void PrefetchNextB(Scalar block, Scalar tile) {
    const int64_t blocks = blocks_.Count(k_);
    const Scalar piece = piece_ + FloorDiv(block + 1, blocks);
    Box next = box_;
    blocks_.Place(parallel_, Min(piece, blocks_.Count(parallel_) - 1), next);
    blocks_.Place(k_, FloorMod(block + 1, blocks), next);
    const int64_t tiles = CeilDiv(Size(m_), tile_.rows) * CeilDiv(Size(n_), tile_.columns);
    for (Scalar load : Loads({b_})) {
      PrefetchShare(builder_, load, blocks_.extents, next, tile, tiles);
    }
  }

  void MultiplyBlocks(const Matrix& c, bool adds) {
    builder_.For(scalars_.Index(blocks_.Count(k_)), [&](Scalar block) {
      blocks_.Place(k_, block, box_);
      const Matrix a = has_dot_tile() ? AlongDepth(a_, m_) : PrepareA();
      const Matrix b = has_dot_tile() ? Transposed(AlongDepth(b_, n_)) : PrepareB();
      const Scalar accumulate = Lt(0, block) | scalars_.Bool(adds);
      const TiledProduct product{a, b, c, Count(m_), Count(n_), Count(k_), accumulate};
      TiledProduct prefetching = product;
      prefetching.before_tile = [&](Scalar tile) { PrefetchNextB(block, tile); };
      EmitTiles(builder_, tile_, prefetching);
      if (is_biased()) MultiplyBias(product);
    });
  }

  void MultiplyBias(TiledProduct product) {
    const Scalar zero = scalars_.Index(0);
    product.a = {builder_.Scratch(a_.type(), 1), zero, 0, 0};
    builder_.Store(product.a.tensor, zero, scalars_.Bits(a_.type(), kSignBits));
    product.c.position = product.c.At(PaddedRows(), 0);
    product.rows = scalars_.Index(1);
    RegisterTile one_row = tile_;
    one_row.rows = 1;
    EmitTiles(builder_, one_row, product);
  }

  // Where the stage only stores its sums, or adds them to what is there, tiles can do that.
  bool MultiplyIntoResult() {
    const Store& store = stage_.final_stores[0];
    const Scalar sum = stage_.folds[0].combiner.left[0];
    if (stage_.final_stores.size() > 1 || store.value.type() != type_ || !IsTrue(store.guard) ||
        is_biased() || is_amx() || !HasWholeColumnTiles()) {
      return false;
    }
    const Scalar before = LoadAt(type_, store.tensor, Position(store));
    const bool adds = store.value == before + sum;
    const std::optional<Matrix> c = InPlace(before, m_, n_);
    if (!c || c->column_stride != 1 || c->row_stride <= 0 || (!adds && store.value != sum))
      return false;
    MultiplyBlocks(*c, adds);
    return true;
  }

  void StoreBlock(const Matrix& c) {
    AxisList axes = Concatenate(m_, n_);
    std::ranges::sort(axes);
    const auto in_row = [&](Operand row) {
      return LoadAt(type_, c.tensor, c.At(row, LocalPosition(axes, n_)));
    };
    const Scalar sum = in_row(LocalPosition(axes, m_));
    Rewriter at_block = AtBlock(axes);
    at_block.Bind(stage_.folds[0].combiner.left[0], is_biased() ? sum - in_row(PaddedRows()) : sum);
    Stage epilogue{.stores = stage_.final_stores};
    RewriteRoots(epilogue, at_block);
    EmitMap(axes, std::move(epilogue.stores));
  }

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const Stage& stage_;
  ScalarType type_;  // Of the sums.
  Scalar a_;
  Scalar b_;
  AxisList m_;  // The axes of C's rows,
  AxisList n_;  // of its columns,
  AxisList k_;  // and those summed over.
  AxisList parallel_;
  RegisterTile tile_;
  TileSpace blocks_;
  Scalar piece_;  // The number of the current block of C.
  Box box_;       // The current block.
};

}  // namespace

void EmitMatrixProduct(KernelBuilder& builder, const Stage& stage, const MatrixAxes& axes,
                       bool as_tasks) {
  Stage product = stage;
  const std::optional<MatrixUnit> unit = ChooseUnit(stage, axes, builder.context().target);
  if (unit) PackInWords(product, *unit);
  ProductEmitter(builder, product, axes, unit).Emit(as_tasks);
}

}  // namespace tenon
