#include "core/compiler/kernel/cpu/register_tile.h"

#include "absl/strings/str_cat.h"
#include "core/compiler/kernel/cpu/pair_products.h"
#include "core/compiler/kernel/cpu/subnormals.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// The largest count, from `most` down to about half of it, that wastes under a tenth on padding;
// failing that, the one that wastes least.
int FittingCount(int64_t extent, int most) {
  if (extent <= most) return static_cast<int>(extent);
  int best = most;
  for (int count = most; 2 * count > most; --count) {
    if (10 * RoundUp(extent, count) <= 11 * extent) return count;
    if (RoundUp(extent, count) < RoundUp(extent, best)) best = count;
  }
  return best;
}

// The routine that multiplies one tile. Its parameters are those of a TileKernel.
class TileRoutine {
 public:
  TileRoutine(const KernelContext& context, const RegisterTile& tile)
      : builder_(context), tile_(tile) {}

  Kernel Build() && {
    if (tile_.depth == 1) {
      SumOuterProducts();
    } else {
      SumDotProducts();
    }
    return std::move(builder_).Finish();
  }

 private:
  Scalar Zero() const { return builder_.scalars().Index(0); }
  Scalar RowOfA(int i) const { return i == 0 ? Zero() : Min(rows_ - 1, i) * a_row_stride_; }

  Variables NewSums(int count, int lanes) {
    return NewVariables(builder_, State(count, builder_.scalars().Bits(tile_.type, 0)), lanes);
  }

  void AddProduct(KernelBuilder::Variable variable, Scalar x, Scalar y) {
    const Scalar sum = builder_.Get(variable);
    builder_.Set(variable, tile_.has_pairs ? sum + PairProducts(x, y) : MulAdd(x, y, sum));
  }

  void StoreSum(Scalar position, Scalar sum) {
    const Scalar before = builder_.LoadNow(Load(tile_.type, c_, {position}, accumulate_));
    builder_.Store(c_, position, sum + before);
  }

  // A row of the tile is one wide vector, which the back end cuts into registers.
  void SumOuterProducts() {
    const Scalar lane = builder_.Lane(tile_.columns);
    const Variables sums = NewSums(tile_.rows, tile_.columns);
    const auto a_offset = builder_.NewVariable(Zero());
    const auto b_offset = builder_.NewVariable(Zero());
    builder_.For(depth_, [&](Scalar) {
      const Scalar a_column = builder_.Get(a_offset);
      const Scalar b_start = builder_.Get(b_offset);
      const Scalar b_row = builder_.LoadNow(tile_.type, b_, b_start + lane);
      for (int i = 0; i < tile_.rows; ++i) {
        AddProduct(sums[i], builder_.LoadNow(tile_.type, a_, RowOfA(i) + a_column), b_row);
      }
      builder_.Set(a_offset, a_column + a_column_stride_);
      builder_.Set(b_offset, b_start + b_stride_);
    });
    for (int i = 0; i < tile_.rows; ++i) StoreSum(c_row_stride_ * i + lane, builder_.Get(sums[i]));
  }

  // Each element of the tile has a vector of partial sums.
  void SumDotProducts() {
    const Variables sums = NewSums(tile_.rows * tile_.columns, tile_.depth);
    const auto step = [&](Scalar vector, bool is_whole) {
      const Scalar k = vector * tile_.depth + builder_.Lane(tile_.depth);
      const Scalar guard = is_whole ? builder_.scalars().Bool(true) : Lt(k, depth_);
      const auto load = [&](TensorId tensor, Scalar start) {
        return builder_.LoadNow(Load(tile_.type, tensor, {start + k}, guard));
      };
      Scalars rows;
      for (int i = 0; i < tile_.rows; ++i) rows.push_back(load(a_, RowOfA(i)));
      for (int j = 0; j < tile_.columns; ++j) {
        const Scalar column = load(b_, b_stride_ * j);
        for (int i = 0; i < tile_.rows; ++i) {
          AddProduct(sums[i * tile_.columns + j], rows[i], column);
        }
      }
    };
    const Scalar vectors = FloorDiv(depth_, tile_.depth);
    builder_.For(vectors, [&](Scalar vector) { step(vector, true); });
    builder_.If(Lt(vectors * tile_.depth, depth_), [&] { step(vectors, false); });
    for (int n = 0; n < std::ssize(sums); ++n) {
      StoreSum(c_row_stride_ * (n / tile_.columns) + n % tile_.columns,
               JoinLanes(builder_, Opcode::kAdd, builder_.Get(sums[n]), tile_.depth));
    }
  }

  KernelBuilder builder_;
  RegisterTile tile_;
  TensorId a_ = builder_.PointerParameter();
  TensorId b_ = builder_.PointerParameter();
  TensorId c_ = builder_.PointerParameter();
  Scalar a_row_stride_ = builder_.Parameter(ScalarType::kIndex);
  Scalar a_column_stride_ = builder_.Parameter(ScalarType::kIndex);
  Scalar b_stride_ = builder_.Parameter(ScalarType::kIndex);  // The one that is not 1.
  Scalar c_row_stride_ = builder_.Parameter(ScalarType::kIndex);
  Scalar rows_ = builder_.Parameter(ScalarType::kIndex);
  Scalar depth_ = builder_.Parameter(ScalarType::kIndex);
  Scalar accumulate_ = builder_.Parameter(ScalarType::kBool);
};

int RoutineOf(const KernelContext& context, const RegisterTile& tile) {
  const std::string name = absl::StrCat("tile_", tile.has_pairs ? "pairs" : Name(tile.type), "_",
                                        tile.rows, "x", tile.columns, "x", tile.depth);
  return context.library.Routine(name, [&] { return TileRoutine(context, tile).Build(); });
}

Scalar TileCount(Scalar count, int step) { return FloorDiv(count + (step - 1), step); }

void CallTile(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product,
              Scalar row, Scalar column) {
  const int routine = RoutineOf(builder.context(), tile);
  const auto& [a, b, c, rows, columns, depth, accumulate] = product;
  Values arguments = {builder.AddressOf(tile.type, a.tensor, a.At(row, 0)),
                      builder.AddressOf(tile.type, b.tensor, b.At(0, column)),
                      builder.AddressOf(tile.type, c.tensor, c.At(row, column))};
  const int64_t b_stride = tile.depth == 1 ? b.row_stride : b.column_stride;
  for (int64_t stride : {a.row_stride, a.column_stride, b_stride, c.row_stride}) {
    arguments.push_back(builder.Emit(builder.scalars().Index(stride)));
  }
  for (Scalar x : {rows - row, depth, accumulate}) arguments.push_back(builder.Emit(x));
  builder.Call(routine, std::move(arguments));
}

bool MayStall(const KernelContext& context, const RegisterTile& tile, const TiledProduct& product) {
  // In multiplications. Sampling its factors takes a few percent of a block of this size.
  constexpr int64_t kLeastWatchedBlock = 1 << 17;
  const int64_t size =
      product.rows->range.max * product.columns->range.max * product.depth->range.max;
  return StallsOnSubnormals(context) && IsFloat(tile.type) && size >= kLeastWatchedBlock;
}

// Passes the fields of a BlockProduct, in their order.
void HandToDevice(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product) {
  const auto& [a, b, c, rows, columns, depth, accumulate] = product;
  const Scalar zero = builder.scalars().Index(0);
  const Scalar whole_columns = TileCount(columns, tile.columns) * tile.columns;
  const int64_t factors = (rows->range.max + whole_columns->range.max) * depth->range.max;
  const TensorId scratch = builder.Scratch(tile.type, factors + tile.rows * c.row_stride);
  Values fields;
  const auto add_integers = [&](std::initializer_list<Operand> integers) {
    for (const Operand& x : integers) fields.push_back(builder.Emit(x.Like(zero)));
  };
  for (const Matrix& factor : {a, b}) {
    fields.push_back(builder.AddressOf(tile.type, factor.tensor, factor.position));
    add_integers({factor.row_stride, factor.column_stride});
  }
  fields.push_back(builder.AddressOf(tile.type, c.tensor, c.position));
  add_integers({c.row_stride});
  fields.push_back(builder.AddressOf(tile.type, scratch, zero));
  add_integers({rows, whole_columns, depth, ConvertU(accumulate, ScalarType::kI64)});
  add_integers({tile.rows, tile.columns, tile.depth > 1 ? 1 : 0, ByteSize(tile.type)});
  builder.MultiplyBlock(RoutineOf(builder.context(), tile), std::move(fields));
}

}  // namespace

RegisterTile ChooseRegisterTile(const Target& target, ScalarType type, int64_t rows,
                                int64_t columns) {
  constexpr int kMostRows = 8;  // Each takes a general register for its address.
  const int lanes = target.vector_bytes / ByteSize(type);
  const int64_t all_vectors = CeilDiv(columns, lanes);
  // Vectors come in powers of two, so a tile is one, two or four wide.
  int vectors = target.vector_registers / 8;
  while (vectors > 1 && 10 * RoundUp(all_vectors, vectors) > 12 * all_vectors) vectors /= 2;
  const int most_rows = std::min(kMostRows, (target.vector_registers - vectors - 2) / vectors);
  return {type, FittingCount(rows, most_rows), vectors * lanes};
}

std::optional<RegisterTile> ChooseDotTile(const Target& target, ScalarType type, int64_t rows,
                                          int64_t columns) {
  constexpr int kMostRows = 4;  // Each is a stream from memory.
  const int lanes = target.vector_bytes / ByteSize(type);
  if (2 * columns > lanes || 4 * columns > target.vector_registers) return std::nullopt;
  const int width = static_cast<int>(columns);
  const int most_rows = std::min(kMostRows, (target.vector_registers - 1) / (width + 1));
  return RegisterTile{type, FittingCount(rows, most_rows), width, lanes};
}

void EmitTiles(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product) {
  if (MayStall(builder.context(), tile, product)) return HandToDevice(builder, tile, product);
  const auto for_tiles = [&](Scalar count, int step, absl::FunctionRef<void(Scalar)> body) {
    builder.For(TileCount(count, step), [&](Scalar number) { body(number * step); });
  };
  for_tiles(product.rows, tile.rows, [&](Scalar row) {
    for_tiles(product.columns, tile.columns,
              [&](Scalar column) { CallTile(builder, tile, product, row, column); });
  });
}

}  // namespace tenon
