#include "plugins/cpu/lifted_product.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/runtime/float_modes.h"

namespace tenon {
namespace {

// So many runs of neighbours find tiny numbers that are a few elements in a hundred.
constexpr int64_t kSampledRuns = 8;
// In elements. A loop of a fixed length is one that compilers vectorise.
constexpr int64_t kRun = 16;

// The thread's flags for a subnormal operand and for an underflow stay set until they are cleared.
#if defined(__x86_64__)
constexpr unsigned kSubnormalFlags = 0x12;
bool HasMetSubnormal() { return (__builtin_ia32_stmxcsr() & kSubnormalFlags) != 0; }
void ClearSubnormalFlags() {
  if (HasMetSubnormal()) __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~kSubnormalFlags);
}
#else
bool HasMetSubnormal() { return std::fetestexcept(FE_UNDERFLOW) != 0; }
void ClearSubnormalFlags() { std::feclearexcept(FE_UNDERFLOW); }
#endif

// Scaling up and back down, without a multiplication that meets a subnormal.
template <typename Float>
struct Scaling {
  using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
  using Limits = std::numeric_limits<Float>;

  static constexpr int kBias = Limits::max_exponent - 1;
  static constexpr int kLift = Limits::digits;  // A factor is multiplied by two to this power.
  static constexpr int kMaxDepthBits = 16;      // No block sums over 2^16 products.
  static constexpr Bits kSign = std::bit_cast<Bits>(Float{-0.0});

  static constexpr Bits PowerBits(int exponent) {
    return static_cast<Bits>(exponent + kBias) << (Limits::digits - 1);
  }
  static constexpr Float Power(int exponent) { return std::bit_cast<Float>(PowerBits(exponent)); }
  static Bits Mask(bool holds) { return holds ? ~Bits{0} : 0; }

  // Each of these two gives a Mask. The square of a tiny number underflows.
  static Bits IsTiny(Float x) { return Mask(x != 0) & Mask(std::abs(x) < Power(-kBias / 2)); }
  // Whether a sum of lifted products of such numbers might overflow.
  static Bits IsHuge(Float x) {
    return ~Mask(std::abs(x) <= Power(kBias / 2 - kLift - kMaxDepthBits / 2));
  }

  // Under the least normal exponent, a subnormal's bits stand for that power of two plus itself.
  static Float Lifted(Float x) {
    const Bits bits = std::bit_cast<Bits>(x);
    const Bits power = Mask(std::abs(x) < Limits::min()) & ((bits & kSign) | PowerBits(1 - kBias));
    return std::bit_cast<Float>(bits | power) * Power(kLift) -
           std::bit_cast<Float>(power) * Power(kLift);
  }

  // Adding the lifted least normal number rounds a small sum as the subnormals are spaced.
  static Float Lowered(Float sum) {
    constexpr Float kFloor = Power(1 - kBias + 2 * kLift);
    const Float magnitude = std::abs(sum);
    const Bits is_small = Mask(magnitude < kFloor);
    const Bits subnormal = std::bit_cast<Bits>(magnitude + kFloor) - std::bit_cast<Bits>(kFloor);
    const Bits normal = std::bit_cast<Bits>(magnitude) - (PowerBits(2 * kLift) - PowerBits(0));
    const Bits sign = std::bit_cast<Bits>(sum) & kSign;
    return std::bit_cast<Float>((is_small & subnormal) | (~is_small & normal) | sign);
  }
};

// Visits the numbers below `count`, in runs as far as they go. No visit reads what another writes.
template <typename Body>
void ForInRuns(int64_t count, Body body) {
  int64_t start = 0;
  for (; start + kRun <= count; start += kRun) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < kRun; ++i) body(start + i);
  }
  for (; start < count; ++start) body(start);
}

// A factor of a product, as lines that run along the axis of its shorter stride.
template <typename Float>
class Factor {
 public:
  using Scale = Scaling<Float>;

  Factor(const BlockProduct::Factor& factor, int64_t rows, int64_t columns)
      : data_(static_cast<const Float*>(factor.data)),
        has_rows_for_lines_(std::abs(factor.column_stride) <= std::abs(factor.row_stride)),
        lines_(has_rows_for_lines_ ? rows : columns),
        length_(has_rows_for_lines_ ? columns : rows),
        line_stride_(has_rows_for_lines_ ? factor.row_stride : factor.column_stride),
        step_(has_rows_for_lines_ ? factor.column_stride : factor.row_stride) {}

  int64_t size() const { return lines_ * length_; }

  // The sample runs from the top right to the bottom left, so that it crosses every band.
  bool SampleIsTiny() const {
    const int64_t width = std::min(length_, kRun);
    typename Scale::Bits found = 0;
    for (int64_t sample = 0; sample < kSampledRuns; ++sample) {
      const int64_t line = lines_ * sample / kSampledRuns;
      const int64_t first = (length_ - width) * (kSampledRuns - 1 - sample) / (kSampledRuns - 1);
      const Float* run = data_ + line * line_stride_ + first * step_;
      ForElements(width, [&](int64_t, int64_t offset) { found |= Scale::IsTiny(run[offset]); });
    }
    return found != 0;
  }

  // Makes `lifted` a dense copy in `room`. False if an element is too large to be lifted.
  bool Lift(Float* room, BlockProduct::Factor& lifted) const {
    typename Scale::Bits is_huge = 0;
    for (int64_t line = 0; line < lines_; ++line) {
      is_huge |= LiftLine(data_ + line * line_stride_, room + line * length_);
    }
    lifted = {room, has_rows_for_lines_ ? length_ : 1, has_rows_for_lines_ ? 1 : length_};
    return is_huge == 0;
  }

 private:
  typename Scale::Bits LiftLine(const Float* from, Float* to) const {
    typename Scale::Bits is_huge = 0;
    ForElements(length_, [&](int64_t i, int64_t offset) {
      is_huge |= Scale::IsHuge(from[offset]);
      to[i] = Scale::Lifted(from[offset]);
    });
    return is_huge;
  }

  // Visits so many elements of a line, with the number and the offset of each.
  template <typename Body>
  void ForElements(int64_t count, Body body) const {
    if (step_ == 1) return ForInRuns(count, [&](int64_t i) { body(i, i); });
    for (int64_t i = 0; i < count; ++i) body(i, i * step_);
  }

  const Float* data_;
  bool has_rows_for_lines_;
  int64_t lines_;
  int64_t length_;
  int64_t line_stride_;
  int64_t step_;
};

template <typename Float>
class Multiplier {
 public:
  Multiplier(TileKernel tile, const BlockProduct& block)
      : tile_(tile),
        block_(block),
        a_(block.a, block.rows, block.depth),
        b_(block.b, block.depth, block.columns) {}

  // A sample finds tiny numbers that are common. The processor's flags tell of rare ones, after one
  // row of tiles has stalled on them.
  void Run() const {
    int64_t row = 0;
    if (!a_.SampleIsTiny() && !b_.SampleIsTiny()) {
      ClearSubnormalFlags();
      for (; row < block_.rows && !HasMetSubnormal(); row += block_.tile_rows) MultiplyRow(row);
    }
    if (row >= block_.rows) return;
    BlockProduct lifted = block_;
    auto* room = static_cast<Float*>(block_.scratch);
    const bool fits = a_.Lift(room, lifted.a) && b_.Lift(room + a_.size(), lifted.b);
    for (; row < block_.rows; row += block_.tile_rows) {
      if (fits) {
        MultiplyLiftedRow(lifted, row, room + a_.size() + b_.size());
      } else {
        MultiplyRow(row);
      }
    }
  }

 private:
  Float* ResultAt(int64_t row) const {
    return static_cast<Float*>(block_.c) + row * block_.c_row_stride;
  }

  // Into `c`, which holds just this row of tiles.
  void MultiplyTiles(const BlockProduct& block, int64_t row, Float* c, bool accumulate) const {
    const auto* a = static_cast<const Float*>(block.a.data) + row * block.a.row_stride;
    const auto* b = static_cast<const Float*>(block.b.data);
    const int64_t b_stride = block.is_dot_tile ? block.b.column_stride : block.b.row_stride;
    for (int64_t column = 0; column < block.columns; column += block.tile_columns) {
      tile_(a, b + column * block.b.column_stride, c + column, block.a.row_stride,
            block.a.column_stride, b_stride, block.c_row_stride, block.rows - row, block.depth,
            accumulate);
    }
  }

  void MultiplyRow(int64_t row) const {
    MultiplyTiles(block_, row, ResultAt(row), block_.accumulate != 0);
  }

  void MultiplyLiftedRow(const BlockProduct& lifted, int64_t row, Float* sums) const {
    {
      const DefaultFloatModes modes(/*flushes=*/true);
      MultiplyTiles(lifted, row, sums, /*accumulate=*/false);
    }
    for (int64_t i = 0; i < std::min(block_.tile_rows, block_.rows - row); ++i) {
      Float* results = ResultAt(row + i);
      if (!block_.accumulate) std::fill_n(results, block_.columns, 0);
      AddLowered(sums + i * block_.c_row_stride, results);
    }
  }

  void AddLowered(const Float* sums, Float* results) const {
    ForInRuns(block_.columns, [=](int64_t i) { results[i] += Scaling<Float>::Lowered(sums[i]); });
  }

  TileKernel tile_;
  const BlockProduct& block_;
  Factor<Float> a_;
  Factor<Float> b_;
};

}  // namespace

void MultiplyAvoidingStalls(TileKernel tile, const BlockProduct& block) {
  if (block.element_bytes == sizeof(float)) return Multiplier<float>(tile, block).Run();
  Multiplier<double>(tile, block).Run();
}

}  // namespace tenon
