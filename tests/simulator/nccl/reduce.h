// The arithmetic of the simulated NCCL.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>

#include "core/runtime/gpu/nccl_calls.h"

namespace tenon::simulated_nccl {

inline size_t ByteSize(nccl::Type type) {
  constexpr size_t kBytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
  return kBytes[type];
}

// A float of 16 bits, by the definition of the format.
template <int kMantissaBits>
struct Narrow {
  static constexpr int kBias = (1 << (14 - kMantissaBits)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kMantissaBits;
  static constexpr int kOne = 1 << kMantissaBits;

  explicit Narrow(double value = 0) {
    const double size = std::abs(value);
    bits = std::isnan(value) ? kInfinity + kOne / 2 : kInfinity;
    if (std::isfinite(value)) {
      const int exponent = std::max(size > 0 ? std::ilogb(size) : -kBias, 1 - kBias);
      const int units =
          static_cast<int>(std::nearbyint(std::ldexp(size, kMantissaBits - exponent)));
      bits = std::min((exponent + kBias - 1) * kOne + units, kInfinity);
    }
    if (std::signbit(value)) bits |= 0x8000;
  }

  operator double() const {  // NOLINT(google-explicit-constructor)
    const int size = bits & 0x7fff;
    const int field = std::max(size / kOne, 1);
    double value = std::ldexp(size - (field - 1) * kOne, field - kBias - kMantissaBits);
    if (size >= kInfinity) value = size == kInfinity ? INFINITY : NAN;
    return size == bits ? value : -value;
  }

  uint16_t bits;
};

// Signed integers are summed as `Wrapping`. As in the library, an extreme may drop a NaN.
template <typename T, typename Wrapping = T>
void ReduceAs(nccl::Reduction reduction, const std::string& total, std::string& data) {
  for (size_t at = 0; at < data.size(); at += sizeof(T)) {
    T a;
    T b;
    std::memcpy(static_cast<void*>(&a), &total[at], sizeof a);
    std::memcpy(static_cast<void*>(&b), &data[at], sizeof b);
    if (reduction == nccl::kSum) b = T(Wrapping(a) + Wrapping(b));
    if (reduction == nccl::kMin && a < b) b = a;
    if (reduction == nccl::kMax && a > b) b = a;
    std::memcpy(&data[at], &b, sizeof b);
  }
}

// Combines each element of `total` into that of `data`.
inline void Reduce(nccl::Type type, nccl::Reduction reduction, const std::string& total,
                   std::string& data) {
  constexpr decltype(&ReduceAs<float>) kByType[] = {ReduceAs<int8_t>,
                                                    ReduceAs<uint8_t>,
                                                    ReduceAs<int32_t, uint32_t>,
                                                    ReduceAs<uint32_t>,
                                                    ReduceAs<int64_t, uint64_t>,
                                                    ReduceAs<uint64_t>,
                                                    ReduceAs<Narrow<10>>,
                                                    ReduceAs<float>,
                                                    ReduceAs<double>,
                                                    ReduceAs<Narrow<7>>};
  kByType[type](reduction, total, data);
}

}  // namespace tenon::simulated_nccl
