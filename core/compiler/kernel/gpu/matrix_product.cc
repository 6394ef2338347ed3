// Contractions as tiled matrix products, C = A * B.
//
// A block owns one tile of C, and its threads form a square over it, each with a few rows and
// columns in registers. The factors pass through shared memory in slices along the summed axes;
// the next slice is fetched while the last is multiplied. Factors and stores are the stage's own
// expressions, which is all that convolutions, conversions and epilogues need.
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// The rows or the columns of C, and the factor that reads along them.
struct Side {
  std::vector<int> axes;
  Scalar factor;
  int64_t extent = 0;
  int share = 1;  // How many of them each thread has.

  Scalar origin;  // Of the block's tile.
  TensorId shared = 0;
  Variables fetched;

  int tile() const { return kThreadSquare * share; }
  int lanes() const {
    return std::min(share, kWidestAccessBytes / std::max(ByteSize(factor.type()), 4));
  }
  int vectors() const { return share / lanes(); }
  // The padding spreads a column over the banks, and keeps vectors aligned.
  int stride() const { return tile() + lanes(); }
  // A thread's vectors lie a row of threads apart, so that neighbours read neighbours.
  Scalar VectorStart(Scalar thread, Operand vector) const {
    return (vector.Like(thread) * kThreadSquare + thread) * lanes();
  }
};

class ProductEmitter {
 public:
  ProductEmitter(KernelBuilder& builder, const Stage& stage, const MatrixAxes& axes)
      : builder_(builder),
        scalars_(builder.scalars()),
        stage_(stage),
        fold_(stage.folds[0]),
        type_(fold_.initial[0].type()),
        batch_(axes.batch),
        summed_(AxisRange(stage.parallel.size(), stage.rank())),
        point_(builder, stage),
        thread_(builder.Thread(kBlockThreads)) {
    const int b = ColumnFactor(stage, axes);
    for (auto [side, factor] : {std::pair(&rows_, 1 - b), std::pair(&columns_, b)}) {
      side->axes = axes.of_factor[factor];
      side->factor = fold_.elements[factor];
      side->extent = ProductOf(stage.parallel, side->axes);
    }
    ChooseShares();
  }

  void Emit() {
    const Dims tiles = Tiles();
    ForBlocks(builder_, Product(tiles), [&](Scalar block) {
      const Index tile = Delinearize(block, tiles);
      point_.MoveTo(batch_, tile[0]);
      rows_.origin = tile[1] * rows_.tile();
      columns_.origin = tile[2] * columns_.tile();
      StoreTile(SumTile());
    });
  }

 private:
  Dims Tiles() const {
    return {ProductOf(stage_.parallel, batch_), CeilDiv(rows_.extent, rows_.tile()),
            CeilDiv(columns_.extent, columns_.tile())};
  }

  // Shares grow while they are mostly filled, and the largest only if enough blocks are left.
  void ChooseShares() {
    constexpr int64_t kEnoughBlocks = 256;  // About two for each multiprocessor of a large GPU.
    constexpr int kLargestShare = 8;        // 8 x 8 sums take 64 of a thread's registers.
    const int most = ByteSize(type_) > 4 ? kLargestShare / 2 : kLargestShare;
    for (int share = 2; share <= most; share *= 2) {
      for (Side* side : {&columns_, &rows_}) {
        const bool is_filled =
            FillsLargerTiles(side->extent, kThreadSquare, int64_t{kThreadSquare} * share);
        const bool leaves_blocks = share < kLargestShare || Product(Tiles()) >= 2 * kEnoughBlocks;
        if (is_filled && leaves_blocks) side->share = share;
      }
    }
  }

  // Where in a slice this thread's element `i` lies: along the side, and along the sum.
  std::pair<Scalar, Scalar> SlicePoint(const Side& side, int i) const {
    const Scalar number = thread_ + i * kBlockThreads;
    if (ReadsAlongSum(stage_, side.factor))
      return {FloorDiv(number, kSliceSteps), FloorMod(number, kSliceSteps)};
    return {FloorMod(number, side.tile()), FloorDiv(number, side.tile())};
  }

  // Past the edges, the factors are zero.
  Scalar Fetch(const Side& side, int i, Scalar slice) {
    const auto [along_side, along_sum] = SlicePoint(side, i);
    const Scalar position = side.origin + along_side;
    const Scalar depth = slice * kSliceSteps + along_sum;
    point_.MoveTo(side.axes, position);
    point_.MoveTo(summed_, depth);
    const Scalar inside = Lt(position, side.extent) & Lt(depth, Product(stage_.serial));
    const Scalar factor = Rewriter(GuardLoads(inside))(point_.Rewrite()(side.factor));
    return Select(inside, factor, scalars_.Bits(type_, 0));
  }

  void FetchSlice(Scalar slice) {
    for (const Side* side : {&rows_, &columns_}) {
      for (int i = 0; i < side->share; ++i) builder_.Set(side->fetched[i], Fetch(*side, i, slice));
    }
  }

  void PublishSlice() {
    for (const Side* side : {&rows_, &columns_}) {
      for (int i = 0; i < side->share; ++i) {
        const auto [along_side, along_sum] = SlicePoint(*side, i);
        builder_.Store(side->shared, along_sum * side->stride() + along_side,
                       builder_.Get(side->fetched[i]));
      }
    }
  }

  Scalars ReadVectors(const Side& side, Scalar thread, Scalar depth) {
    Scalars vectors;
    for (int i = 0; i < side.vectors(); ++i) {
      const Scalar start = depth * side.stride() + side.VectorStart(thread, i);
      vectors.push_back(builder_.LoadNow(type_, side.shared, start + builder_.Lane(side.lanes())));
    }
    return vectors;
  }

  // `sums` has a vector of columns for each row, and for each of the thread's vectors.
  void MultiplySlice(const Variables& sums) {
    builder_.For(scalars_.Index(kSliceSteps), [&](Scalar depth) {
      const Scalars a = ReadVectors(rows_, FloorDiv(thread_, kThreadSquare), depth);
      const Scalars b = ReadVectors(columns_, FloorMod(thread_, kThreadSquare), depth);
      auto sum = sums.begin();
      for (int row = 0; row < rows_.share; ++row) {
        const int lanes = rows_.lanes();
        const Scalar vector = a[row / lanes];
        const Scalar x =
            lanes == 1 ? vector : builder_.Shuffle(vector, vector, lanes, {row % lanes});
        for (Scalar y : b) {
          builder_.Set(*sum, Combine(fold_.combiner, {builder_.Get(*sum)}, {x, y})[0]);
          ++sum;
        }
      }
    });
  }

  Variables SumTile() {
    for (Side* side : {&rows_, &columns_}) {
      side->shared = builder_.Scratch(type_, int64_t{kSliceSteps} * side->stride());
      side->fetched = NewVariables(builder_, State(side->share, scalars_.Bits(type_, 0)), 1);
    }
    const State initial(static_cast<size_t>(rows_.share) * columns_.vectors(), fold_.initial[0]);
    Variables sums = NewVariables(builder_, initial, columns_.lanes());
    const int64_t slices = CeilDiv(Product(stage_.serial), kSliceSteps);
    // Step s fetches slice s while it multiplies the one before.
    builder_.For(scalars_.Index(slices + 1), [&](Scalar step) {
      builder_.If(Lt(step, slices), [&] { FetchSlice(step); });
      builder_.If(Lt(0, step), [&] { MultiplySlice(sums); });
      builder_.Barrier();
      PublishSlice();
      builder_.Barrier();
    });
    for (int axis : summed_) point_[axis] = scalars_.Index(0);
    return sums;
  }

  // One row of each thread at a time goes through shared memory, so that the stores are written
  // once, as a loop, and not for each register.
  void StoreTile(const Variables& sums) {
    const Scalar down = FloorDiv(thread_, kThreadSquare);
    const Scalar across = FloorMod(thread_, kThreadSquare);
    const TensorId staged = builder_.Scratch(type_, int64_t{kThreadSquare} * columns_.tile());
    builder_.For(scalars_.Index(rows_.share), [&](Scalar row) {
      for (int i = 0; i < std::ssize(sums); ++i) {
        const Scalar start =
            down * columns_.tile() + columns_.VectorStart(across, i % columns_.vectors());
        builder_.Store({staged,
                        {start + builder_.Lane(columns_.lanes())},
                        builder_.Get(sums[i]),
                        Eq(row, i / columns_.vectors())});
      }
      builder_.Barrier();
      builder_.For(scalars_.Index(columns_.share), [&](Scalar round) {
        const Scalar number = round * kBlockThreads + thread_;
        const Scalar owner = FloorDiv(number, columns_.tile());
        StoreElement(
            rows_.VectorStart(owner, FloorDiv(row, rows_.lanes())) + FloorMod(row, rows_.lanes()),
            FloorMod(number, columns_.tile()), builder_.LoadNow(type_, staged, number));
      });
      builder_.Barrier();
    });
  }

  void StoreElement(Scalar row_in_tile, Scalar column_in_tile, Scalar sum) {
    const Scalar row = rows_.origin + row_in_tile;
    const Scalar column = columns_.origin + column_in_tile;
    point_.MoveTo(rows_.axes, row);
    point_.MoveTo(columns_.axes, column);
    builder_.If(Lt(row, rows_.extent) & Lt(column, columns_.extent), [&] { point_.Finish({sum}); });
  }

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const Stage& stage_;
  const Fold& fold_;
  ScalarType type_;
  std::vector<int> batch_;
  std::vector<int> summed_;
  Point point_;
  Scalar thread_;
  Side rows_;
  Side columns_;
};

}  // namespace

int ColumnFactor(const Stage& product, const MatrixAxes& axes) {
  return Stride(Position(product.final_stores[0]), axes.of_factor[0].back()) == 1 ? 0 : 1;
}

bool ReadsAlongSum(const Stage& product, Scalar factor) {
  return std::ranges::any_of(Loads({factor}), [&](Scalar load) {
    return Stride(Position(load), product.rank() - 1) == 1;
  });
}

bool EmitTiledProduct(KernelBuilder& builder, const Stage& stage) {
  const std::optional<MatrixAxes> axes = AsTiledProduct(stage);
  if (axes) ProductEmitter(builder, stage, *axes).Emit();
  return axes.has_value();
}

}  // namespace tenon
