// Between an element's stored bits and its value.
#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/integers.h"
#include "core/compiler/graph/natives.h"

namespace tenon {
namespace {

constexpr int kTf32DroppedBits = 13;  // Of an f32's fraction.

using enum ScalarType;

constexpr int64_t Bit(int position) { return int64_t{1} << position; }

// Where the sign is. The bits below it are the magnitude, and order as it does.
int SignPosition(const FloatFormat& format) { return format.exponent_bits + format.mantissa_bits; }

int64_t MagnitudeMask(const FloatFormat& format) { return Bit(SignPosition(format)) - 1; }

// The magnitude of infinity in an IEEE format.
int64_t TopExponent(const FloatFormat& format) {
  return (Bit(format.exponent_bits) - 1) << format.mantissa_bits;
}

bool IsNarrowFloat(ElementType type) { return IsFloat(type) && Info(type).bits < 32; }

// Rounds to nearest even at bit `dropped`, and leaves the bits below it as they fall.
Scalar RoundAtBit(Scalar bits, int dropped) {
  return bits + (Bit(dropped - 1) - 1) + (ShrU(bits, dropped) & 1);
}

// `code` is an i32.
Scalar DecodeFloat(const FloatFormat& format, Scalar code) {
  const Scalar magnitude = code & MagnitudeMask(format);
  const Scalar aligned = Shl(magnitude, 23 - format.mantissa_bits);
  Scalar normal = FloatOf(aligned + ((127 - format.bias) << 23));
  if (format.specials == Specials::kIeee) {
    normal = Select(Ge(magnitude, TopExponent(format)), FloatOf(aligned | 0x7F800000), normal);
  }
  const Scalar subnormal =
      Convert(magnitude, kF32) * TwoToThe(1 - format.bias - format.mantissa_bits);
  const Scalar absolute = Select(Lt(magnitude, Bit(format.mantissa_bits)), subnormal, normal);
  const Scalar sign = code & Bit(SignPosition(format));
  const Scalar value = FloatOf(BitsOf(absolute) | Shl(sign, 31 - SignPosition(format)));
  switch (format.specials) {
    case Specials::kNanAllOnes: return Select(Eq(magnitude, MagnitudeMask(format)), kNan, value);
    case Specials::kNanNegativeZero:
      return Select(Eq(code, Bit(SignPosition(format))), kNan, value);
    default: return value;
  }
}

// The code of the magnitude nearest to |x|, as if exponents had no upper limit. The codes of
// infinity and NaN are beyond every format's.
Scalar RoundMagnitude(const FloatFormat& format, Scalar x) {
  const int dropped = MantissaBits(x) - format.mantissa_bits;
  const int64_t rebias = int64_t{ExponentBias(x) - format.bias} << MantissaBits(x);
  const Scalar normal = ShrU(RoundAtBit(BitsOf(Abs(x)), dropped) - rebias, dropped);
  // Floats of this size are spaced as the format's subnormals, so adding it rounds to those.
  const Scalar shifter = Constant(x, TwoToThe(1 - format.bias + dropped));
  const Scalar subnormal = BitsOf(Abs(x) + shifter) - BitsOf(shifter);
  return Select(Lt(Abs(x), TwoToThe(1 - format.bias)), subnormal, normal);
}

// The result is an integer as wide as x.
Scalar EncodeFloat(const FloatFormat& format, Scalar x) {
  const Scalar magnitude = RoundMagnitude(format, x);
  const int64_t sign_bit = Bit(SignPosition(format));
  const Scalar sign = ShrU(BitsOf(x), BitWidth(x.type()) - 1 - SignPosition(format)) & sign_bit;
  switch (format.specials) {
    case Specials::kIeee: {
      const int64_t nan = TopExponent(format) | Bit(format.mantissa_bits - 1);
      return Select(IsNan(x), nan, Min(magnitude, TopExponent(format))) | sign;
    }
    case Specials::kNanNegativeZero:
      return Select(Ge(magnitude, sign_bit), sign_bit,
                    Select(Eq(magnitude, 0), 0, magnitude | sign));
    case Specials::kNanAllOnes: return Min(magnitude, MagnitudeMask(format)) | sign;
    case Specials::kNone: break;
  }
  return Select(IsNan(x), 0, Min(magnitude, MagnitudeMask(format)) | sign);
}

Scalar DecodeHalf(absl::Span<const Scalar> stored) {
  return DecodeFloat(Info(ElementType::kF16).format, ConvertU(stored[0], kI32));
}

Scalar EncodeHalf(absl::Span<const Scalar> x) {
  return Convert(EncodeFloat(Info(ElementType::kF16).format, x[0]), kI16);
}

// bf16 is the upper half of an f32.
Scalar EncodeBFloat16(Scalar x) {
  constexpr int64_t kQuiet = Bit(22);
  return ShrU(Select(IsNan(x), BitsOf(x) | kQuiet, RoundAtBit(BitsOf(x), 16)), 16);
}

// f8E8M0FNU is the exponent field of an f32, except that 0 stands for 2^-127.
Scalar DecodeExponent(Scalar code) {
  return Select(Eq(code, 0xFF), kNan, Select(Eq(code, 0), 0x1p-127, WithExponentField(code)));
}

// A tie rounds up, since the only digit of each neighbour is odd.
Scalar EncodeExponent(Scalar x) {
  const Scalar field = ShrU(BitsOf(x) + Bit(MantissaBits(x) - 1), MantissaBits(x));
  const Scalar code = Select(Lt(x, 0x1.8p-127), 0, Min(field - (ExponentBias(x) - 127), 0xFF));
  return Select(Gt(x, 0), code, 0xFF);
}

// The stored bits, without those above the type's width.
Scalar OwnBits(ElementType type, Scalar stored) {
  const int bits = Info(type).bits;
  return bits < BitWidth(stored.type()) ? stored & (Bit(bits) - 1) : stored;
}

// The node of type `from`, within `depth` steps below `x`, that `convert` turns into `result`.
std::optional<Scalar> FindSource(Scalar result, Scalar x, int depth, ScalarType from,
                                 absl::FunctionRef<Scalar(Scalar)> convert) {
  if (x.type() == from && convert(x) == result) return x;
  if (depth == 0 || x->opcode == Opcode::kLoad) return std::nullopt;
  for (Scalar operand : x->operands) {
    if (const auto source = FindSource(result, operand, depth - 1, from, convert)) return source;
  }
  return std::nullopt;
}

// In operations: how far the operand of a 16-bit float's conversion lies below its result.
constexpr int kCodecDepth = 4;

}  // namespace

ScalarType StorageType(ElementType type) {
  switch (PartType(type)) {
    case ElementType::kBool: return kBool;
    case ElementType::kF32: return kF32;
    case ElementType::kF64: return kF64;
    default: return IntegerOfWidth(8 * ByteSize(type));
  }
}

ScalarType ComputeType(ElementType type) { return IsNarrowFloat(type) ? kF32 : StorageType(type); }

Scalar Decode(ElementType type, Scalar stored) {
  if (IsSigned(type)) return integers::SignExtend(stored, Info(type).bits);
  if (!IsNarrowFloat(type)) return OwnBits(type, stored);
  if (type == ElementType::kF16) return CallNative(Native::kFromHalf, kF32, {stored}, DecodeHalf);
  const Scalar code = ConvertU(stored, kI32);
  if (type == ElementType::kBF16) return FloatOf(Shl(code, 16));
  if (type == ElementType::kF8E8M0FNU) return DecodeExponent(code);
  return DecodeFloat(Info(type).format, code);
}

Scalar Encode(ElementType type, Scalar value) {
  if (!IsFloat(value.type())) return OwnBits(type, value);
  const ScalarType storage = StorageType(type);
  if (!IsNarrowFloat(type)) return Convert(value, storage);
  if (type == ElementType::kBF16 && IsSingle(value)) return Convert(EncodeBFloat16(value), storage);
  if (type == ElementType::kF16 && IsSingle(value)) {
    return CallNative(Native::kToHalf, storage, {value}, EncodeHalf);
  }
  if (type == ElementType::kF8E8M0FNU) return Convert(EncodeExponent(value), storage);
  const Scalar code = EncodeFloat(Info(type).format, value);
  return Convert(HasSignBit(type) ? code : Select(Lt(value, 0), 0xFF, code), storage);
}

std::optional<Scalar> AsDecoded(ElementType type, Scalar x) {
  return FindSource(x, x, kCodecDepth, StorageType(type),
                    [&](Scalar y) { return Decode(type, y); });
}

std::optional<Scalar> AsEncoded(ElementType type, Scalar x) {
  return FindSource(x, x, kCodecDepth, kF32, [&](Scalar y) { return Encode(type, y); });
}

Scalar RoundToTf32(Scalar x) {
  constexpr int64_t kQuietNan = 0x7FC00000;
  return FloatOf(Select(IsNan(x), kQuietNan, RoundAtBit(BitsOf(x), kTf32DroppedBits)) &
                 -Bit(kTf32DroppedBits));
}

bool IsTf32(Scalar x) {
  if (x.type() != kF32) return false;
  const Scalar bits = BitsOf(x);
  const auto has_no_low_bits = [](Scalar y) {
    return IsConstant(y) && y->immediate % Bit(kTf32DroppedBits) == 0;
  };
  return has_no_low_bits(bits) ||
         (bits->opcode == Opcode::kAnd && std::ranges::any_of(bits->operands, has_no_low_bits));
}

Scalar TotalOrderKey(ElementType type, Scalar stored) {
  if (!HasSignBit(type)) return stored ^ 0x80;
  const FloatFormat& format = Info(type).format;
  const Scalar bits =
      IsNarrowFloat(type) ? integers::SignExtend(stored, Info(type).bits) : BitsOf(stored);
  const uint64_t mask = (uint64_t{1} << SignPosition(format)) - 1;
  const Scalar key = bits ^ (Shr(bits, BitWidth(bits.type()) - 1) & mask);
  if (format.specials != Specials::kNanNegativeZero) return key;
  // The one NaN goes from the place of -0 to the top.
  return Select(Eq(key, -1), mask, Select(Lt(key, 0), key, key - 1));
}

Scalar ReducePrecision(ElementType type, Scalar stored, int64_t exponent_bits,
                       int64_t mantissa_bits) {
  const FloatFormat& format = Info(type).format;
  const bool rounds = mantissa_bits < format.mantissa_bits;
  const bool narrows = exponent_bits < format.exponent_bits;
  if (!rounds && !narrows) return stored;
  const Scalar x = Decode(type, stored);
  Scalar y = x;
  if (rounds) {
    const int dropped = MantissaBits(x) - mantissa_bits;
    y = FloatOf(RoundAtBit(BitsOf(x), dropped) & -Bit(dropped));
  }
  if (narrows) {
    const int bias = Bit(exponent_bits - 1) - 1;
    const Scalar flushed = Select(Lt(Abs(y), TwoToThe(1 - bias)), 0, Abs(y));
    y = TimesSignOf(Select(Ge(Abs(y), TwoToThe(bias + 1)), kInfinity, flushed), x);
  }
  // Without a mantissa, what is left of a NaN is an infinity.
  if (rounds && mantissa_bits == 0) return Encode(type, Select(IsNan(x), kInfinity, y));
  return Select(IsNan(x), stored, Encode(type, y));
}

Scalar NextAfter(ElementType type, Scalar from, Scalar towards) {
  const Scalar x = Decode(type, from);
  const Scalar y = Decode(type, towards);
  const Scalar bits = IsNarrowFloat(type) ? from : BitsOf(from);
  const Scalar stepped = Select(Lt(x, y) ^ Lt(x, 0), bits + 1, bits - 1);
  const Scalar next = IsNarrowFloat(type) ? OwnBits(type, stepped) : FloatOf(stepped);

  // The steps to and from zero go by value, as not every format has a -0.
  const FloatFormat& format = Info(type).format;
  const double least = TwoToThe(1 - format.bias - format.mantissa_bits);
  const Scalar is_to_zero = Eq(Abs(x), least) & Le(TimesSignOf(y, x), 0);
  const Scalar is_step = Lt(x, y) | Gt(x, y);
  const Scalar near_zero = Select(is_to_zero, x * 0, TimesSignOf(least, y));
  const Scalar by_value = Select(is_step, near_zero, Select(IsNan(x), x, y));
  return Select(is_step & Ne(x, 0) & Not(is_to_zero), next, Encode(type, by_value));
}

}  // namespace tenon
