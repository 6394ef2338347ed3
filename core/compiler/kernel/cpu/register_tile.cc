#include "core/compiler/kernel/cpu/register_tile.h"

#include "absl/strings/str_cat.h"
#include "core/compiler/kernel/point.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

using Form = MatrixUnit::Form;

constexpr int kMaxRows = 8;  // Each takes a general register for its address.

// Whether rounding `extent` up to a multiple of `count` adds at most so many per cent.
bool PadsWithin(int64_t percent, int64_t extent, int64_t count) {
  return 100 * (RoundUp(extent, count) - extent) <= percent * extent;
}

// The largest count, from `most` down to about half of it, that wastes under a tenth on padding;
// failing that, the one that wastes least.
int FittingCount(int64_t extent, int most) {
  if (extent <= most) return static_cast<int>(extent);
  int best = most;
  for (int count = most; 2 * count > most; --count) {
    if (PadsWithin(/*percent=*/10, extent, count)) return count;
    if (RoundUp(extent, count) < RoundUp(extent, best)) best = count;
  }
  return best;
}

// Rows past the last one repeat it, in A and in C.
class TileRoutine {
 public:
  TileRoutine(const KernelContext& context, const RegisterTile& tile)
      : builder_(context),
        tile_(tile),
        lanes_(context.target.vector_bytes / ByteSize(tile.type)),
        vectors_(tile.columns / lanes_) {}

  Kernel Build() && {
    if (tile_.depth > 1) {
      SumDotProducts();
    } else if (tile_.unit && tile_.unit->form == Form::kSquares && !tile_.unit->is_portable) {
      SumSquares();
    } else {
      SumOuterProducts();
    }
    return std::move(builder_).Finish();
  }

 private:
  Scalar Zero() const { return builder_.scalars().Index(0); }
  Scalar Row(int i) const { return i == 0 ? Zero() : Min(rows_ - 1, i); }

  Scalar LoadFactor(TensorId factor, Scalar position) {
    return builder_.LoadNow(tile_.factor_type(), factor, position);
  }
  Scalar LoadA(int row, Scalar offset) { return LoadFactor(a_, Row(row) * a_row_stride_ + offset); }

  Variables NewSums(int count) {
    return NewVariables(builder_, State(count, builder_.scalars().Bits(tile_.type, 0)), lanes_);
  }

  void AddProduct(KernelBuilder::Variable variable, Scalar a, Scalar b) {
    const Scalar sum = builder_.Get(variable);
    if (!tile_.unit) return builder_.Set(variable, MulAdd(a, b, sum));
    builder_.Set(variable, tile_.unit->is_portable
                               ? AddWordProduct(*tile_.unit, sum, a, b)
                               : builder_.MatrixStep(tile_.unit->id, sum, a, b));
  }

  // Gives `step` the offsets of each column of A and of the matching row of B.
  void ForSteps(absl::FunctionRef<void(Scalar a_offset, Scalar b_offset)> step) {
    const auto a_offset = builder_.NewVariable(Zero());
    const auto b_offset = builder_.NewVariable(Zero());
    builder_.For(depth_, [&](Scalar) {
      const Scalar a_now = builder_.Get(a_offset);
      const Scalar b_now = builder_.Get(b_offset);
      step(a_now, b_now);
      builder_.Set(a_offset, a_now + a_column_stride_);
      builder_.Set(b_offset, b_now + b_stride_);
    });
  }

  // `sums` is in row-major order, in pieces of `lanes`. All are read before any is written, for the
  // sake of rows that repeat.
  void StoreSums(const Variables& sums, int lanes) {
    const int pieces = tile_.columns / lanes;
    const auto position = [&](int n) {
      return Row(n / pieces) * c_row_stride_ + builder_.Lane(lanes) + n % pieces * lanes;
    };
    builder_.If(accumulate_, [&] {
      for (int n = 0; n < std::ssize(sums); ++n) {
        builder_.Set(sums[n],
                     builder_.Get(sums[n]) + builder_.LoadNow(tile_.type, c_, position(n)));
      }
    });
    for (int n = 0; n < std::ssize(sums); ++n)
      builder_.Store(c_, position(n), builder_.Get(sums[n]));
  }

  void SumOuterProducts() {
    const Variables sums = NewSums(tile_.rows * vectors_);
    ForSteps([&](Scalar a_offset, Scalar b_offset) {
      Scalars b_row;
      for (int j = 0; j < vectors_; ++j) {
        b_row.push_back(LoadFactor(b_, b_offset + j * lanes_ + builder_.Lane(lanes_)));
      }
      for (int i = 0; i < tile_.rows; ++i) {
        const Scalar a = LoadA(i, a_offset);
        for (int j = 0; j < vectors_; ++j) AddProduct(sums[i * vectors_ + j], a, b_row[j]);
      }
    });
    StoreSums(sums, lanes_);
  }

  // Each vector of sums is a square of two rows and two columns.
  void SumSquares() {
    const int across = tile_.columns / 2;
    const Variables squares = NewSums(tile_.rows / 2 * across);
    ForSteps([&](Scalar a_offset, Scalar b_offset) {
      Scalars b_pairs;
      for (int j = 0; j < across; ++j) {
        b_pairs.push_back(LoadFactor(b_, b_offset + 2 * j + builder_.Lane(2)));
      }
      for (int i = 0; i < tile_.rows; i += 2) {
        const Scalar a_pair =
            builder_.Shuffle(LoadA(i, a_offset), LoadA(i + 1, a_offset), 2, {0, 2});
        for (int j = 0; j < across; ++j)
          AddProduct(squares[i / 2 * across + j], a_pair, b_pairs[j]);
      }
    });
    const State values = Get(builder_, squares);
    State sums;
    for (int i = 0; i < tile_.rows; ++i) {
      const int first = 2 * (i % 2);
      for (int j = i / 2 * across; j < (i / 2 + 1) * across; j += 2) {
        sums.push_back(builder_.Shuffle(values[j], values[j + 1], lanes_,
                                        {first, first + 1, first + 4, first + 5}));
      }
    }
    StoreSums(NewVariables(builder_, sums, lanes_), lanes_);
  }

  // Each element of the tile has a vector of partial sums.
  void SumDotProducts() {
    const Variables partial = NewSums(tile_.rows * tile_.columns);
    const auto step = [&](Scalar vector, bool is_whole) {
      const Scalar k = vector * lanes_ + builder_.Lane(lanes_);
      const Scalar guard = is_whole ? builder_.scalars().Bool(true) : Lt(k, depth_);
      const auto load = [&](TensorId tensor, Scalar start) {
        return builder_.LoadNow(Load(tile_.factor_type(), tensor, {start + k}, guard));
      };
      Scalars rows;
      for (int i = 0; i < tile_.rows; ++i) rows.push_back(load(a_, Row(i) * a_row_stride_));
      for (int j = 0; j < tile_.columns; ++j) {
        const Scalar column = load(b_, b_stride_ * j);
        for (int i = 0; i < tile_.rows; ++i) {
          AddProduct(partial[i * tile_.columns + j], rows[i], column);
        }
      }
    };
    const Scalar vectors = FloorDiv(depth_, lanes_);
    builder_.For(vectors, [&](Scalar vector) { step(vector, true); });
    builder_.If(Lt(vectors * lanes_, depth_), [&] { step(vectors, false); });
    State sums = Get(builder_, partial);
    for (Scalar& sum : sums) sum = JoinLanes(builder_, Opcode::kAdd, sum, lanes_);
    StoreSums(NewVariables(builder_, sums, 1), 1);
  }

  KernelBuilder builder_;
  RegisterTile tile_;
  int lanes_;    // Of a register of sums.
  int vectors_;  // Of those in a row.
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

}  // namespace

ScalarType RegisterTile::factor_type() const { return unit ? WordType(*unit) : type; }

RegisterTile ChooseRegisterTile(const Target& target, ScalarType type,
                                const std::optional<MatrixUnit>& unit, int64_t rows,
                                int64_t columns) {
  const int lanes = target.vector_bytes / ByteSize(type);
  const Form form = unit ? unit->form : Form::kLanes;
  if (form == Form::kTiles) return {type, 2 * kAmxSide, 2 * kAmxSide, 1, unit};
  if (form == Form::kSquares) {
    return {type, 2 * FittingCount(CeilDiv(rows, 2), kMaxRows / 2), 2 * lanes, 1, unit};
  }
  const int64_t all_vectors = CeilDiv(columns, lanes);
  // Vectors come in powers of two, so a tile is one, two or four wide.
  int vectors = target.vector_registers / 8;
  while (vectors > 1 && !PadsWithin(/*percent=*/20, all_vectors, vectors)) vectors /= 2;
  const int most_rows = std::min(kMaxRows, (target.vector_registers - vectors - 2) / vectors);
  return {type, FittingCount(rows, most_rows), vectors * lanes, 1, unit};
}

std::optional<RegisterTile> ChooseDotTile(const Target& target, ScalarType type,
                                          const std::optional<MatrixUnit>& unit, int64_t rows,
                                          int64_t columns) {
  constexpr int kMaxStreams = 4;  // Each row is one, from memory.
  const int lanes = target.vector_bytes / ByteSize(type);
  if (unit && unit->id != MatrixUnit::Id::kPairs) return std::nullopt;
  const bool fills_vectors = 2 * columns > lanes;
  const bool has_registers = kMaxStreams * columns <= target.vector_registers;
  if (fills_vectors || !has_registers) return std::nullopt;
  const int width = static_cast<int>(columns);
  const int most_rows = std::min(kMaxStreams, (target.vector_registers - 1) / (width + 1));
  return RegisterTile{type, FittingCount(rows, most_rows), width, lanes, unit};
}

int TileRoutineOf(const KernelContext& context, const RegisterTile& tile) {
  const bool is_portable = tile.unit && tile.unit->is_portable;
  const std::string name = absl::StrCat("tile_", is_portable ? "portable_" : "",
                                        tile.unit ? tile.unit->name : Name(tile.type), "_",
                                        tile.rows, "x", tile.columns, "x", tile.depth);
  return context.library.Routine(name, [&] { return TileRoutine(context, tile).Build(); });
}

}  // namespace tenon
