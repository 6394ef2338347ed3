#include "core/compiler/kernel/cpu/block_product.h"

#include <algorithm>

#include "core/compiler/kernel/cpu/lifting.h"
#include "core/compiler/kernel/cpu/subnormals.h"

namespace tenon {
namespace {

// Of x86-64's MXCSR. Flags stay set until they are cleared.
constexpr int kSubnormalFlags = 0x12;  // A subnormal operand, and an underflow.
constexpr int kFlushResults = 0x8000;

// In multiplications. Sampling its factors takes a few percent of a block of this size.
constexpr int64_t kLeastWatchedBlock = 64 * 64 * 32;

void ForTiles(KernelBuilder& builder, Scalar count, int step,
              absl::FunctionRef<void(Scalar)> body) {
  builder.For(FloorDiv(count + (step - 1), step), [&](Scalar tile) { body(tile * step); });
}

class BlockEmitter {
 public:
  BlockEmitter(KernelBuilder& builder, const RegisterTile& tile, const TileProduct& product,
               Scalar columns)
      : builder_(builder),
        tile_(tile),
        product_(product),
        columns_(FloorDiv(columns + (tile.columns - 1), tile.columns) * tile.columns),
        a_{product.a, product.rows, product.depth},
        b_{product.b, product.depth, columns_} {}

  void Emit() {
    if (IsWorthWatching()) return EmitWatched();
    ForTiles(builder_, product_.rows, tile_.rows, [&](Scalar row) { MultiplyRow(product_, row); });
  }

 private:
  bool IsWorthWatching() const {
    const int64_t size = product_.rows->range.max * product_.depth->range.max * columns_->range.max;
    return StallsOnSubnormals(builder_.context()) && IsFloat(tile_.type) &&
           size >= kLeastWatchedBlock && Lifter::Suits(a_) && Lifter::Suits(b_);
  }

  void MultiplyRow(const TileProduct& product, Scalar row) {
    ForTiles(builder_, columns_, tile_.columns,
             [&](Scalar column) { EmitTileProduct(builder_, tile_, product, row, column); });
  }

  // A sample finds tiny numbers that are common. The processor's flags tell of the rare ones, after
  // one row of tiles has stalled on them.
  void EmitWatched() {
    Lifter a(builder_, tile_.type, a_);
    Lifter b(builder_, tile_.type, b_);
    const Scalar no = builder_.scalars().Bool(false);
    const Scalar is_suspect = a.SampleIsTiny() | b.SampleIsTiny();
    const auto has_tried = builder_.NewVariable(no);
    const auto is_lifted = builder_.NewVariable(no);
    const Scalar state = builder_.GetFloatState();
    builder_.If(Ne(state & kSubnormalFlags, 0),
                [&] { builder_.SetFloatState(state & ~kSubnormalFlags); });

    ForTiles(builder_, product_.rows, tile_.rows, [&](Scalar row) {
      const Scalar has_stalled = Ne(builder_.GetFloatState() & kSubnormalFlags, 0);
      builder_.If((is_suspect | has_stalled) & Not(builder_.Get(has_tried)), [&] {
        const Scalar a_fits = a.Lift();
        builder_.Set(is_lifted, a_fits & b.Lift());
        builder_.Set(has_tried, Not(no));
      });
      const Scalar uses_copies = builder_.Get(is_lifted);
      builder_.If(uses_copies, [&] { MultiplyLiftedRow(a.lifted(), b.lifted(), state, row); });
      builder_.If(Not(uses_copies), [&] { MultiplyRow(product_, row); });
    });
  }

  void MultiplyLiftedRow(const Matrix& a, const Matrix& b, Scalar float_state, Scalar row) {
    ScalarGraph& scalars = builder_.scalars();
    const int64_t stride = product_.c.row_stride;
    // The scratch holds this one row of tiles.
    const Matrix sums{builder_.Scratch(tile_.type, tile_.rows * stride), row * -stride, stride};
    builder_.SetFloatState(float_state | kFlushResults);
    MultiplyRow({a, b, sums, product_.rows, product_.depth, scalars.Bool(false)}, row);
    builder_.SetFloatState(float_state);
    const auto part = [&](const Matrix& whole) {
      return Matrix{whole.tensor, whole.At(row, 0), stride};
    };
    StoreLowered(builder_, tile_.type, {part(sums), scalars.Index(tile_.rows), columns_},
                 part(product_.c), product_.accumulate);
  }

  KernelBuilder& builder_;
  const RegisterTile& tile_;
  const TileProduct& product_;
  Scalar columns_;  // In whole tiles.
  MatrixBlock a_;
  MatrixBlock b_;
};

}  // namespace

void EmitBlockProduct(KernelBuilder& builder, const RegisterTile& tile, const TileProduct& product,
                      Scalar columns) {
  BlockEmitter(builder, tile, product, columns).Emit();
}

}  // namespace tenon
