#include "plugins/cpu/gloo/combiners.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <type_traits>

namespace tenon {
namespace {

using Reduction = Exchange::Reduction;

// Blocks of a fixed size, which overlap nothing, become vectors.
template <typename T, typename Operation>
void Combine(void* to, const void* a, const void* b, size_t count) {
  constexpr size_t kBlock = 16;
  const T* left = static_cast<const T*>(a);
  const T* right = static_cast<const T*>(b);
  T* results = static_cast<T*>(to);
  size_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    T block[kBlock];
    for (size_t i = 0; i < kBlock; ++i) block[i] = Operation()(left[done + i], right[done + i]);
    std::memcpy(results + done, block, sizeof block);
  }
  for (; done < count; ++done) results[done] = Operation()(left[done], right[done]);
}

// Drops the lowest `count` bits, and rounds to the nearest even number.
uint32_t RoundOff(uint32_t bits, int count) {
  return (bits + (1 << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

// An f32 has over twice the digits of a narrow float, so rounding a sum twice does no harm. The
// NaNs that a sum can give have no low bits to round.
struct AddBf16 {
  static float Widen(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
  uint16_t operator()(uint16_t a, uint16_t b) const {
    return RoundOff(std::bit_cast<uint32_t>(Widen(a) + Widen(b)), 16);
  }
};

struct AddF16 {
  static constexpr uint16_t kSign = 0x8000;
  static constexpr uint16_t kInfinity = 0x7c00;
  static constexpr uint16_t kNan = 0x7e00;
  static constexpr uint16_t kMinNormal = 0x0400;
  static constexpr int kExtraBits = 13;                     // In the mantissa of an f32.
  static constexpr uint32_t kExtraBias = (127 - 15) << 10;  // In the exponent's place in an f16.

  static float Widen(uint16_t bits) {
    const uint32_t size = bits & ~kSign;
    float value = std::bit_cast<float>((size + kExtraBias) << kExtraBits);
    if (size < kMinNormal) value = static_cast<float>(size) * 0x1p-24F;
    if (size >= kInfinity) value = size == kInfinity ? INFINITY : NAN;
    return (bits & kSign) != 0 ? -value : value;
  }

  // A sum that is subnormal is exact.
  static uint16_t NarrowSize(float size) {
    if (std::isnan(size)) return kNan;
    if (size < 0x1p-14F) return static_cast<uint16_t>(size * 0x1p24F);
    const uint32_t rounded = RoundOff(std::bit_cast<uint32_t>(size), kExtraBits) - kExtraBias;
    return std::min<uint32_t>(rounded, kInfinity);
  }

  uint16_t operator()(uint16_t a, uint16_t b) const {
    const float sum = Widen(a) + Widen(b);
    return NarrowSize(std::abs(sum)) | (std::signbit(sum) ? kSign : 0);
  }
};

struct Minimum {
  template <typename T>
  T operator()(T a, T b) const {
    return std::min(a, b);
  }
};

struct Maximum {
  template <typename T>
  T operator()(T a, T b) const {
    return std::max(a, b);
  }
};

// Sums wrap around.
template <typename T>
gloo_bridge::Combine ForIntegers(Reduction reduction) {
  if (reduction == Reduction::kSum) return Combine<std::make_unsigned_t<T>, std::plus<>>;
  return reduction == Reduction::kMinimum ? Combine<T, Minimum> : Combine<T, Maximum>;
}

}  // namespace

gloo_bridge::Combine CombinerFor(Reduction reduction, ElementType type) {
  switch (type) {
    case ElementType::kI8: return ForIntegers<int8_t>(reduction);
    case ElementType::kI32: return ForIntegers<int32_t>(reduction);
    case ElementType::kI64: return ForIntegers<int64_t>(reduction);
    case ElementType::kU8: return ForIntegers<uint8_t>(reduction);
    case ElementType::kU32: return ForIntegers<uint32_t>(reduction);
    case ElementType::kU64: return ForIntegers<uint64_t>(reduction);
    case ElementType::kBF16: return Combine<uint16_t, AddBf16>;
    case ElementType::kF16: return Combine<uint16_t, AddF16>;
    case ElementType::kF32: return Combine<float, std::plus<>>;
    case ElementType::kF64: return Combine<double, std::plus<>>;
    default: return nullptr;  // Gloo reports it.
  }
}

}  // namespace tenon
