// Floats of 16 bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tenon::sim {

// As on NVIDIA's GPUs, every NaN is encoded alike.
struct NarrowFloat {
  int fraction_bits;
  int bias;

  uint16_t infinity() const { return (2 * bias + 1) << fraction_bits; }

  double Decode(uint16_t bits) const {
    const int magnitude = bits & 0x7fff;
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    const int significand = magnitude - ((exponent - 1) << fraction_bits);
    double value = std::ldexp(significand, exponent - bias - fraction_bits);
    if (magnitude >= infinity()) value = magnitude == infinity() ? INFINITY : NAN;
    return bits == magnitude ? value : -value;
  }

  uint16_t Encode(double value) const {
    if (std::isnan(value)) return 0x7fff;
    const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias);
    const double significand =
        std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const double magnitude = ((exponent + bias - 1) << fraction_bits) + significand;
    return (std::signbit(value) ? 0x8000 : 0) |
           static_cast<int>(std::min<double>(magnitude, infinity()));
  }
};

inline constexpr NarrowFloat kHalf = {10, 15};
inline constexpr NarrowFloat kBFloat16 = {7, 127};

}  // namespace tenon::sim
