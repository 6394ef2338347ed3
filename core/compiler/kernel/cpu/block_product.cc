#include "core/compiler/kernel/cpu/block_product.h"

#include "core/compiler/kernel/cpu/subnormals.h"
#include "core/compiler/kernel/point.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

Scalar TileCount(Scalar count, int step) { return FloorDiv(count + (step - 1), step); }

void ForTiles(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product,
              absl::FunctionRef<void(Scalar row, Scalar column)> body) {
  const Scalar across = TileCount(product.columns, tile.columns);
  builder.For(TileCount(product.rows, tile.rows), [&](Scalar i) {
    builder.For(across, [&](Scalar j) {
      if (product.before_tile) product.before_tile(i * across->range.max + j);
      body(i * tile.rows, j * tile.columns);
    });
  });
}

void CallTiles(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product) {
  const int routine = TileRoutineOf(builder.context(), tile);
  ForTiles(builder, tile, product, [&](Scalar row, Scalar column) {
    const auto& [a, b, c, rows, columns, depth, accumulate, before_tile] = product;
    Values arguments = {builder.AddressOf(tile.factor_type(), a.tensor, a.At(row, 0)),
                        builder.AddressOf(tile.factor_type(), b.tensor, b.At(0, column)),
                        builder.AddressOf(tile.type, c.tensor, c.At(row, column))};
    const int64_t b_stride = tile.depth == 1 ? b.row_stride : b.column_stride;
    for (int64_t stride : {a.row_stride, a.column_stride, b_stride, c.row_stride}) {
      arguments.push_back(builder.Emit(builder.scalars().Index(stride)));
    }
    for (Scalar x : {rows - row, depth, accumulate}) arguments.push_back(builder.Emit(x));
    builder.Call(routine, std::move(arguments));
  });
}

// A tile is two by two of AMX's registers.
void RunAmxTiles(KernelBuilder& builder, const MatrixUnit& unit, const RegisterTile& tile,
                 const TiledProduct& product) {
  const auto corner = [&](const Matrix& matrix, Scalar row, Scalar column) -> Values {
    constexpr ScalarType kWord = ScalarType::kI32;
    return {builder.AddressOf(kWord, matrix.tensor, matrix.At(row, column)),
            builder.Emit(builder.scalars().Index(matrix.row_stride * ByteSize(kWord)))};
  };
  const AmxStep multiply =
      IsFloat(unit.factors) ? AmxStep::kMultiplyBFloat16 : AmxStep::kMultiplyInt8;
  builder.Amx(AmxStep::kConfigure, {});
  ForTiles(builder, tile, product, [&](Scalar row, Scalar column) {
    const Values sums = corner(product.c, row, column);
    builder.If(product.accumulate, [&] { builder.Amx(AmxStep::kLoadSums, sums); });
    builder.If(Not(product.accumulate), [&] { builder.Amx(AmxStep::kClearSums, {}); });
    builder.For(FloorDiv(product.depth, kAmxSide), [&](Scalar step) {
      Values factors = corner(product.a, row, step * kAmxSide);
      for (Value value : corner(product.b, step * kAmxSide, column)) factors.push_back(value);
      builder.Amx(multiply, std::move(factors));
    });
    builder.Amx(AmxStep::kStoreSums, sums);
  });
  builder.Amx(AmxStep::kRelease, {});
}

// Finds the least magnitude other than zero in some lines of bf16, and stores one less than its
// bits.
Kernel BuildLeastMagnitude(const KernelContext& context) {
  constexpr ScalarType kBits = ScalarType::kI16;
  constexpr int kMagnitude = 0x7FFF;
  KernelBuilder builder(context);
  const TensorId from = builder.PointerParameter();
  const TensorId result = builder.PointerParameter();
  const Scalar stride = builder.Parameter(ScalarType::kIndex);
  const Scalar lines = builder.Parameter(ScalarType::kIndex);
  const Scalar length = builder.Parameter(ScalarType::kIndex);
  const int lanes = context.target.vector_bytes / ByteSize(kBits);
  const auto least = builder.NewVariable(context.scalars.Bits(kBits, -1), lanes);
  const Scalar vectors = FloorDiv(length, lanes);
  builder.For(lines, [&](Scalar line) {
    const auto step = [&](Scalar vector, bool is_whole) {
      const Scalar place = vector * lanes + builder.Lane(lanes);
      const Scalar guard = is_whole ? context.scalars.Bool(true) : Lt(place, length);
      const Scalar bits = builder.LoadNow(Load(kBits, from, {line * stride + place}, guard));
      builder.Set(least, MinU(builder.Get(least), (bits & kMagnitude) - 1));
    };
    builder.For(vectors, [&](Scalar vector) { step(vector, true); });
    builder.If(Lt(vectors * lanes, length), [&] { step(vectors, false); });
  });
  builder.Store(result, context.scalars.Index(0),
                JoinLanes(builder, Opcode::kMinU, builder.Get(least), lanes));
  return std::move(builder).Finish();
}

// No more than the least exponent field of the block's bf16, zeros apart.
Scalar LeastExponent(KernelBuilder& builder, const MatrixUnit& unit, const Matrix& block,
                     Scalar rows, Scalar columns) {
  const KernelContext& context = builder.context();
  const int routine =
      context.library.Routine("least_bf16", [&] { return BuildLeastMagnitude(context); });
  const bool has_dense_rows = block.column_stride == 1;
  const int64_t stride = has_dense_rows ? block.row_stride : block.column_stride;
  if (!has_dense_rows) std::swap(rows, columns);
  const Scalar zero = context.scalars.Index(0);
  const TensorId result = builder.Scratch(ScalarType::kI16, 1);
  builder.Call(routine, {builder.AddressOf(WordType(unit), block.tensor, block.position),
                         builder.AddressOf(ScalarType::kI16, result, zero),
                         builder.Emit(zero + stride * unit.terms), builder.Emit(rows),
                         builder.Emit(columns * unit.terms)});
  return ShrU(builder.LoadNow(ScalarType::kI16, result, zero),
              Info(unit.factors).format.mantissa_bits);
}

// Whether the factors are normal, and every product is a multiple of the least normal f32. No sum
// of such is subnormal, so flushing changes nothing.
Scalar NeverUnderflows(KernelBuilder& builder, const MatrixUnit& unit,
                       const TiledProduct& product) {
  const FloatFormat& format = Info(unit.factors).format;
  const int least_sum = format.bias + 1 + 2 * format.mantissa_bits;
  const Scalar of_a = LeastExponent(builder, unit, product.a, product.rows, product.depth);
  const Scalar of_b = LeastExponent(builder, unit, product.b, product.depth, product.columns);
  return Ne(of_a, 0) & Ne(of_b, 0) & Le(least_sum, of_a + of_b);
}

// The tile that does the same block with ordinary instructions.
RegisterTile PortableTile(const Target& target, MatrixUnit unit, const RegisterTile& tile) {
  unit.is_portable = true;
  unit.form = MatrixUnit::Form::kLanes;
  return ChooseRegisterTile(target, tile.type, unit, tile.rows, tile.columns);
}

void EmitOnUnit(KernelBuilder& builder, const MatrixUnit& unit, const RegisterTile& tile,
                const TiledProduct& product) {
  const Target& target = builder.context().target;
  const bool is_amx = unit.form == MatrixUnit::Form::kTiles;
  Scalar is_usable = builder.scalars().Bool(!unit.is_portable);
  if (!unit.is_portable && is_amx) is_usable = builder.Amx(AmxStep::kRequest, {});
  if (!unit.is_portable && unit.flushes_subnormals && target.subnormals != Subnormals::kFlushed) {
    is_usable = is_usable & NeverUnderflows(builder, unit, product);
  }
  builder.If(is_usable, [&] {
    is_amx ? RunAmxTiles(builder, unit, tile, product) : CallTiles(builder, tile, product);
  });
  builder.If(Not(is_usable),
             [&] { CallTiles(builder, PortableTile(target, unit, tile), product); });
}

bool MayStall(const KernelContext& context, const RegisterTile& tile, const TiledProduct& product) {
  // In multiplications. Sampling its factors takes a few percent of a block of this size.
  constexpr int64_t kMinWatchedBlock = 1 << 17;
  const int64_t size =
      product.rows->range.max * product.columns->range.max * product.depth->range.max;
  return StallsOnSubnormals(context) && IsFloat(tile.type) && size >= kMinWatchedBlock;
}

// Passes the fields of a BlockProduct, in their order.
void HandToDevice(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product) {
  const auto& [a, b, c, rows, columns, depth, accumulate, before_tile] = product;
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
  builder.MultiplyBlock(TileRoutineOf(builder.context(), tile), std::move(fields));
}

}  // namespace

void EmitTiles(KernelBuilder& builder, const RegisterTile& tile, const TiledProduct& product) {
  if (tile.unit) return EmitOnUnit(builder, *tile.unit, tile, product);
  if (MayStall(builder.context(), tile, product)) return HandToDevice(builder, tile, product);
  CallTiles(builder, tile, product);
}

}  // namespace tenon
