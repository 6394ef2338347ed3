// Contractions as blocked matrix products, C = A * B.
//
// A task owns one block of C. For each block along the summed axes it packs its part of A and B
// into scratch and multiplies them by register tiles; then it runs the stage's stores on the block.
// Packing and storing are ordinary Map nests, which is all that transposes, convolutions, element
// conversions and fused epilogues need. A factor that is already laid out well is read in place.
#include "core/compiler/kernel/cpu/pair_products.h"
#include "core/compiler/kernel/cpu/register_tile.h"
#include "core/compiler/kernel/cpu/stages.h"

namespace tenon {
namespace {

using AxisList = std::vector<int>;

AxisList Concatenate(AxisList first, const AxisList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Rough cycles to pack one vector's worth of `factor` with `axes` innermost.
double PackingCost(const Stage& stage, Scalar factor, const AxisList& axes, int lanes) {
  constexpr double kTransposing = 6;
  const std::vector<Scalar> loads = Loads({factor});
  const bool is_guarded = !loads.empty() && !IsTrue(LoadGuard(loads[0]));
  const double across = is_guarded ? 2 * lanes : kTransposing;
  if (loads.empty() || axes.empty()) return across;
  const int64_t stride = std::abs(Stride(Position(loads[0]), axes.back()).value_or(lanes));
  if (stride == 0 || stride > kMostShuffledStride) return across;
  const int64_t run = stage.extents()[axes.back()];
  return 2.0 * stride * RoundUp(run, lanes) / run;
}

// Rough cycles with factor `b` supplying the columns, which are the vector lanes.
double OrientationCost(const Stage& stage, const MatrixAxes& axes, int b, int lanes) {
  constexpr double kTransposing = 6;
  const Scalars& factors = stage.folds[0].elements;
  const AxisList& rows = axes.of_factor[1 - b];
  const AxisList& columns = axes.of_factor[b];
  const AxisList summed = AxisRange(stage.parallel.size(), stage.rank());
  const double m = ProductOf(stage.parallel, rows);
  const double k = Product(stage.serial);
  const double vectors = CeilDiv(ProductOf(stage.parallel, columns), lanes);
  const bool stores_rows = Stride(Position(stage.final_stores[0]), columns.back()) == 1;
  const bool a_is_plain =
      factors[1 - b]->opcode == Opcode::kLoad && rows.size() == 1 && summed.size() == 1;
  const double packing_a = a_is_plain ? 0
                                      : std::min(PackingCost(stage, factors[1 - b], rows, lanes),
                                                 PackingCost(stage, factors[1 - b], summed, lanes));
  return m * k / lanes * packing_a + vectors * (m * k * (vectors == 1 ? 1.25 : 1) +
                                                k * PackingCost(stage, factors[b], columns, lanes) +
                                                m * (stores_rows ? 1 : kTransposing));
}

// The same for a dot tile, whose lanes lie along the summed axes.
double DotCost(const Stage& stage, const MatrixAxes& axes, int b, int lanes) {
  constexpr double kJoiningLanes = 12;
  const Scalars& factors = stage.folds[0].elements;
  const AxisList summed = AxisRange(stage.parallel.size(), stage.rank());
  const double m = ProductOf(stage.parallel, axes.of_factor[1 - b]);
  const double n = ProductOf(stage.parallel, axes.of_factor[b]);
  const double vectors = CeilDiv(Product(stage.serial), lanes);
  return m * n * (vectors + kJoiningLanes) +
         vectors * (m * PackingCost(stage, factors[1 - b], summed, lanes) +
                    n * PackingCost(stage, factors[b], summed, lanes));
}

// Which factor supplies the columns, and the tile that then costs least.
std::pair<int, RegisterTile> ChooseOrientation(const Stage& stage, const MatrixAxes& axes,
                                               const Target& target, ScalarType type) {
  const int lanes = target.vector_bytes / ByteSize(type);
  std::pair<int, RegisterTile> best;
  double least = INFINITY;
  const auto consider = [&](int b, const RegisterTile& tile, double cost) {
    if (cost < least) best = {b, tile};
    least = std::min(least, cost);
  };
  for (int b : {1, 0}) {
    const int64_t m = ProductOf(stage.parallel, axes.of_factor[1 - b]);
    const int64_t n = ProductOf(stage.parallel, axes.of_factor[b]);
    consider(b, ChooseRegisterTile(target, type, m, n), OrientationCost(stage, axes, b, lanes));
    if (const auto tile = ChooseDotTile(target, type, m, n)) {
      consider(b, *tile, DotCost(stage, axes, b, lanes));
    }
  }
  return best;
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
  ProductEmitter(KernelBuilder& builder, const Stage& stage, const MatrixAxes& axes, bool has_pairs)
      : builder_(builder),
        scalars_(builder.scalars()),
        stage_(stage),
        type_(stage.folds[0].initial[0].type()),
        k_(AxisRange(stage.parallel.size(), stage.rank())),
        tiling_{stage.extents(), Dims(stage.rank(), 1)},
        box_(WholeBox(scalars_, stage.extents())) {
    const Target& target = builder.context().target;
    const auto [b, tile] = ChooseOrientation(stage, axes, target, type_);
    a_ = stage.folds[0].elements[1 - b];
    b_ = stage.folds[0].elements[b];
    m_ = axes.of_factor[1 - b];
    n_ = axes.of_factor[b];
    parallel_ = Concatenate(Concatenate(axes.batch, m_), n_);
    tile_ = tile;
    tile_.has_pairs = has_pairs;
    ChooseBlocks(target);
  }

  void Emit(bool as_tasks) {
    const int64_t c_stride = PaddedStride(RoundUp(Size(n_), tile_.columns), type_);
    const Matrix c = NewMatrix(RoundUp(Size(m_), tile_.rows), c_stride);
    ForPieces(builder_, tiling_.Count(parallel_), as_tasks, [&](Scalar piece) {
      tiling_.Place(parallel_, piece, box_);
      MultiplyBlocks(c);
      StoreBlock(c);
    });
  }

 private:
  bool has_dot_tile() const { return tile_.depth > 1; }
  int64_t Whole(const AxisList& axes) const { return ProductOf(tiling_.extents, axes); }
  int64_t Size(const AxisList& axes) const { return ProductOf(tiling_.tile, axes); }

  // Only the outermost axis of a block is ever cut short, so its points are a row-major prefix.
  Scalar Count(const AxisList& axes) const {
    Scalar count = scalars_.Index(1);
    for (int axis : axes) count = count * box_[axis].count;
    return count;
  }

  // Takes whole inner axes, and part of the next, up to about `wanted` points.
  void FitBlock(const AxisList& axes, int64_t wanted, int64_t unit) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int64_t extent = tiling_.extents[*axis];
      tiling_.tile[*axis] = EvenTile(extent, wanted, unit);
      wanted = tiling_.tile[*axis] == extent ? (wanted + extent / 2) / extent : 1;
      unit = 1;
    }
  }

  // A block of B stays in the second-level cache, and a tile's rows of A in the first. Blocks then
  // shrink until there are enough tasks, but not so far that packing dominates.
  void ChooseBlocks(const Target& target) {
    constexpr int64_t kEnoughTasks = 16;
    constexpr int64_t kLeastSide = 64;
    constexpr int64_t kLeastTaskMultiplies = 3 * kWorkPerTask;
    const int64_t depth_bytes = has_dot_tile() ? 8192 : 1280;
    FitBlock(k_, depth_bytes / ByteSize(type_), Whole(k_) > 64 ? 16 : 1);
    int64_t rows = has_dot_tile() ? 64 : 288;
    int64_t columns = std::clamp<int64_t>(target.l2_cache_bytes >> 12, 128, 256);
    while (true) {
      FitBlock(m_, rows, tile_.rows);
      FitBlock(n_, columns, tile_.columns);
      const int64_t tasks = tiling_.Count(parallel_);
      const bool is_balanced = tasks >= kEnoughTasks || (tasks >= 8 && tasks % 2 == 0);
      if (is_balanced || Size(m_) * Size(n_) * Whole(k_) < 2 * kLeastTaskMultiplies) return;
      const bool halves_rows = Size(m_) >= Size(n_);
      int64_t& side = halves_rows ? rows : columns;
      side = CeilDiv(std::min(side, Size(halves_rows ? m_ : n_)), 2);
      if (side < (tasks == 1 ? kLeastSide / 4 : 3 * kLeastSide / 4)) return;
    }
  }

  Matrix NewMatrix(int64_t rows, int64_t stride) {
    return {builder_.Scratch(type_, rows * stride), scalars_.Index(0), stride};
  }

  // The stride of `position` between the points of a block along `axes`, if it has one.
  std::optional<int64_t> BlockStride(Scalar position, const AxisList& axes) const {
    std::optional<int64_t> stride;
    for (int axis : axes) {
      if (tiling_.tile[axis] == 1) continue;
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
    rewriter.Bind(Axes(scalars_, tiling_.extents), point);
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
    const Matrix packed = NewMatrix(Size(rows), PaddedStride(width, type_));
    const AxisList axes = Concatenate(rows, columns);
    const Scalar position = packed.At(LocalPosition(axes, rows), LocalPosition(axes, columns));
    EmitMap(axes, {StoreAt(packed.tensor, position, AtBlock(axes)(factor))});
    return packed;
  }

  // Whether the block's steps along the summed axes stay within a few pages and cache sets.
  bool IsCompact(int64_t stride) const {
    const int64_t bytes = std::abs(stride) * ByteSize(type_);
    return bytes <= 256 || bytes * Size(k_) <= (32 << 10);
  }

  Matrix PrepareA() {
    if (const auto a = InPlace(a_, m_, k_); a && IsCompact(a->column_stride)) return *a;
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

  Matrix PrepareB() {
    const bool has_whole_tiles = Whole(n_) % tile_.columns == 0 && Size(n_) % tile_.columns == 0 &&
                                 (n_.size() == 1 || Whole({n_.back()}) % tile_.columns == 0);
    const bool is_read_few_times = Size(m_) <= 4 * tile_.rows;
    if (const auto b = InPlace(b_, k_, n_); b && b->column_stride == 1 && has_whole_tiles &&
                                            (is_read_few_times || IsCompact(b->row_stride))) {
      return *b;
    }
    if (has_whole_tiles) return Pack(b_, k_, n_, Size(n_));
    // What the last tile reads past the edge must not be subnormal, which is slow on some CPUs.
    const Matrix packed = Pack(b_, k_, n_, Size(n_) + tile_.columns);
    builder_.For(Count(k_), [&](Scalar k) {
      builder_.Store(packed.tensor, packed.At(k, Count(n_) + builder_.Lane(tile_.columns)),
                     scalars_.Bits(type_, 0));
    });
    return packed;
  }

  void MultiplyBlocks(const Matrix& c) {
    builder_.For(scalars_.Index(tiling_.Count(k_)), [&](Scalar block) {
      tiling_.Place(k_, block, box_);
      const Matrix a = has_dot_tile() ? AlongDepth(a_, m_) : PrepareA();
      const Matrix b = has_dot_tile() ? Transposed(AlongDepth(b_, n_)) : PrepareB();
      EmitTiles(builder_, tile_, {a, b, c, Count(m_), Count(n_), Count(k_), Lt(0, block)});
    });
  }

  void StoreBlock(const Matrix& c) {
    AxisList axes = Concatenate(m_, n_);
    std::ranges::sort(axes);
    const Scalar position = c.At(LocalPosition(axes, m_), LocalPosition(axes, n_));
    Rewriter at_block = AtBlock(axes);
    at_block.Bind(stage_.folds[0].combiner.left[0], LoadAt(type_, c.tensor, position));
    Stage epilogue{.stores = stage_.final_stores};
    RewriteRoots(epilogue, at_block);
    EmitMap(axes, std::move(epilogue.stores));
  }

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const Stage& stage_;
  ScalarType type_;
  Scalar a_;
  Scalar b_;
  AxisList m_;  // The axes of C's rows,
  AxisList n_;  // of its columns,
  AxisList k_;  // and those summed over.
  AxisList parallel_;
  RegisterTile tile_;
  TileSpace tiling_;
  Box box_;  // The current block.
};

}  // namespace

void EmitMatrixProduct(KernelBuilder& builder, const Stage& stage, const MatrixAxes& axes,
                       bool as_tasks) {
  Stage product = stage;
  const bool has_pairs = PairFactors(product);
  ProductEmitter(builder, product, axes, has_pairs).Emit(as_tasks);
}

}  // namespace tenon
