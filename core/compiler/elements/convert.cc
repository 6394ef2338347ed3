// stablehlo.convert. Each conversion rounds once.
#include <cstdint>

#include "core/compiler/elements/elements.h"
#include "core/compiler/elements/floats.h"

namespace tenon {
namespace {

Scalar ConvertInteger(ElementType from, Scalar x, ScalarType to) {
  return IsSigned(from) ? Convert(x, to) : ConvertU(x, to);
}

// An integer as a float that rounds to the narrow float `to` as the integer itself does.
Scalar IntegerForRounding(ElementType from, Scalar x, ElementType to) {
  // With a short exponent, whatever an f32 cannot hold exactly overflows anyway.
  if (Info(from).bits <= 16 || Info(to).format.exponent_bits <= 5) {
    return ConvertInteger(from, x, ScalarType::kF32);
  }
  // Round to odd: the low bits that an f32 may lose are remembered in the one above them. Sizes
  // are taken in ranges so narrow that 10 bits are always left, which is two more than a bf16 has.
  constexpr int kBitsPerRange = 14;
  const auto rounded_to_odd = [&](int lost_bits) {
    const int64_t lost = (int64_t{1} << lost_bits) - 1;
    return ConvertInteger(from, (x | ((x & lost) + lost)) & ~lost, ScalarType::kF32);
  };
  Scalar result = ConvertInteger(from, x, ScalarType::kF32);
  const Scalar size = Abs(result);
  for (int bits = 24; bits < Info(from).bits; bits += kBitsPerRange) {
    result = Select(Lt(size, TwoToThe(bits)), result, rounded_to_odd(bits - 24 + kBitsPerRange));
  }
  return result;
}

// Truncates and saturates. NaN gives 0.
Scalar FloatToInteger(Scalar x, ElementType to) {
  const int digits = Info(to).bits - (IsSigned(to) ? 1 : 0);
  const uint64_t largest = ~uint64_t{0} >> (64 - digits);
  const double limit = TwoToThe(digits);
  const Scalar bounded =
      IsSigned(to) ? Select(IsNan(x), 0, AtLeast(x, -limit)) : Select(Gt(x, 0), x, 0);
  return Select(Ge(x, limit), largest, ConvertInteger(to, bounded, ComputeType(to)));
}

// Between types that are not complex.
Scalar ConvertPart(ElementType from, Scalar stored, ElementType to) {
  if (from == to) return stored;
  const Scalar x = Decode(from, stored);
  if (to == ElementType::kBool) return Ne(x, 0);
  if (IsFloat(from)) return Encode(to, IsFloat(to) ? x : FloatToInteger(x, to));
  if (IsFloat(to) && Info(to).bits < 32) return Encode(to, IntegerForRounding(from, x, to));
  return Encode(to, ConvertInteger(from, x, ComputeType(to)));
}

}  // namespace

Stored ConvertElement(const Stored& x, ElementType to) {
  const auto convert = [&](Scalar part) {
    return ConvertPart(PartType(x.type), part, PartType(to));
  };
  const Scalar real = convert(x.parts[0]);
  if (!IsComplex(to)) return {to, {real}};
  return {to, {real, IsComplex(x.type) ? convert(x.parts[1]) : Constant(real, 0)}};
}

}  // namespace tenon
