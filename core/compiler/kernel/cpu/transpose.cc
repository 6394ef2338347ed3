#include "core/compiler/kernel/cpu/transpose.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "core/compiler/kernel/cpu/prefetch.h"

namespace tenon {
namespace {

constexpr int kRowsAhead = 16;  // Of the prefetches: at least one square further down.

// Swaps the off-diagonal blocks of each size in turn.
void TransposeInRegisters(KernelBuilder& builder, std::vector<Scalar>& rows) {
  const int side = static_cast<int>(rows.size());
  for (int block = side / 2; block >= 1; block /= 2) {
    std::vector<int> upper(side);
    std::vector<int> lower(side);
    for (int lane = 0; lane < side; ++lane) {
      upper[lane] = (lane & block) != 0 ? side + lane - block : lane;
      lower[lane] = upper[lane] + block;
    }
    for (int row = 0; row < side; ++row) {
      if ((row & block) != 0) continue;
      const Scalar a = rows[row];
      const Scalar b = rows[row + block];
      rows[row] = builder.Shuffle(a, b, side, upper);
      rows[row + block] = builder.Shuffle(a, b, side, lower);
    }
  }
}

Kernel BuildTransposer(const KernelContext& context, ScalarType type, int side, bool prefetches) {
  KernelBuilder builder(context);
  const TensorId from = builder.PointerParameter();
  const Scalar from_stride = builder.Parameter(ScalarType::kIndex);
  const TensorId to = builder.PointerParameter();
  const Scalar to_stride = builder.Parameter(ScalarType::kIndex);
  const Scalar rows = builder.Parameter(ScalarType::kIndex);
  const Scalar columns = builder.Parameter(ScalarType::kIndex);

  // The last square along each axis overlaps the one before it.
  const auto copy_squares = [&](int size) {
    const auto for_starts = [&](Scalar count, absl::FunctionRef<void(Scalar)> body) {
      builder.For(FloorDiv(Max(count, 0) + (size - 1), size),
                  [&](Scalar square) { body(Min(square * size, count - size)); });
    };
    for_starts(rows, [&](Scalar row) {
      for_starts(columns, [&](Scalar column) {
        const Scalar source = row * from_stride + column + builder.Lane(size);
        const Scalar destination = column * to_stride + row + builder.Lane(size);
        std::vector<Scalar> square(size);
        for (int i = 0; i < size; ++i) {
          square[i] = builder.LoadNow(type, from, source + from_stride * i);
        }
        for (int i = 0; prefetches && i < size; ++i) {
          builder.Prefetch(type, from, (row + kRowsAhead + i) * from_stride + column);
          builder.Prefetch(type, to, (column + i) * to_stride + row + kRowsAhead);
        }
        TransposeInRegisters(builder, square);
        for (int i = 0; i < size; ++i) builder.Store(to, destination + to_stride * i, square[i]);
      });
    });
  };
  const Scalar is_narrow = Lt(Min(rows, columns), side);
  builder.If(Not(is_narrow), [&] { copy_squares(side); });
  builder.If(is_narrow, [&] { copy_squares(1); });
  return std::move(builder).Finish();
}

}  // namespace

void EmitTranspose(KernelBuilder& builder, ScalarType type, const Rows& from, const Rows& to,
                   const Stretch& rows, const Stretch& columns) {
  const KernelContext& context = builder.context();
  const int64_t most = std::min(16, context.target.vector_bytes / ByteSize(type));
  const int side = std::bit_floor<uint32_t>(std::min({most, rows.size, columns.size}));
  // These prefetches are many, and repay only an array that no second-level cache holds.
  const bool prefetches = from.position->range.max >= 3 * kMinPrefetchedBytes / ByteSize(type);
  const int routine = context.library.Routine(
      absl::StrCat(prefetches ? "far_" : "", "transpose_", Name(type), "_", side),
      [&] { return BuildTransposer(context, type, side, prefetches); });
  Values arguments;
  for (const Rows* memory : {&from, &to}) {
    arguments.push_back(builder.AddressOf(type, memory->tensor, memory->position));
    arguments.push_back(builder.Emit(context.scalars.Index(memory->stride)));
  }
  arguments.push_back(builder.Emit(rows.count));
  arguments.push_back(builder.Emit(columns.count));
  builder.Call(routine, std::move(arguments));
}

}  // namespace tenon
