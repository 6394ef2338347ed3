#include "core/compiler/stablehlo/literal.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/base/status.h"

namespace tenon::hlo {
namespace {

uint64_t LowBits(int count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

// The encoding of the largest finite number. The next one up is infinity or NaN, if there is one.
uint64_t LargestFinite(const FloatFormat& format) {
  const uint64_t all_ones = LowBits(format.exponent_bits + format.mantissa_bits);
  if (format.specials == Specials::kIeee) return all_ones - LowBits(format.mantissa_bits) - 1;
  return format.specials == Specials::kNanAllOnes ? all_ones - 1 : all_ones;
}

// A magnitude's encoding in a format whose exponent has no upper limit.
uint64_t EncodeMagnitude(const FloatFormat& format, double magnitude) {
  if (magnitude == 0) return 0;
  if (std::isinf(magnitude)) return std::numeric_limits<uint64_t>::max();
  const bool has_subnormals = format.mantissa_bits > 0;
  const int exponent = std::max(std::ilogb(magnitude), (has_subnormals ? 1 : 0) - format.bias);
  const auto significand =
      static_cast<int64_t>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
  // The significand's leading one, and any carry out of it, add to the exponent field.
  const int64_t below = int64_t{exponent + format.bias - 1} * (int64_t{1} << format.mantissa_bits);
  return std::max<int64_t>(below + significand, 0);
}

}  // namespace

absl::StatusOr<Literal> MakeLiteral(const Shape& shape, std::string bytes) {
  TENON_RETURN_IF_ERROR(CheckShape(shape));
  const size_t width = ByteSize(shape.type);
  if (bytes.size() != width && bytes.size() != ByteSize(shape)) {
    return Invalid("a constant of type %s has %d bytes; expected %d, or %d for a repeated element",
                   ToString(shape), bytes.size(), ByteSize(shape), width);
  }
  if (ByteSize(shape) == 0) return Literal{shape, false, std::make_shared<const std::string>()};
  if (shape.type == ElementType::kBool) {
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  } else if (const int bits = Info(shape.type).bits; bits < 8) {
    for (char& byte : bytes) byte = static_cast<char>(byte & LowBits(bits));
  }
  const bool is_splat = std::memcmp(bytes.data(), bytes.data() + width, bytes.size() - width) == 0;
  return Literal{
      shape, is_splat,
      std::make_shared<const std::string>(is_splat ? bytes.substr(0, width) : std::move(bytes))};
}

absl::StatusOr<Literal> MakeLiteralFromPacked(const Shape& shape, std::string bytes) {
  TENON_RETURN_IF_ERROR(CheckShape(shape));
  const int64_t count = Product(shape.dims);
  if (shape.type != ElementType::kBool || bytes.size() != CeilDiv(count, 8)) {
    return MakeLiteral(shape, std::move(bytes));
  }
  std::string unpacked(count, 0);
  for (int64_t i = 0; i < count; ++i) unpacked[i] = static_cast<char>((bytes[i / 8] >> i % 8) & 1);
  return MakeLiteral(shape, std::move(unpacked));
}

int64_t DecodeInteger(ElementType type, uint64_t bits) {
  const int unused = 64 - Info(type).bits;
  if (IsSigned(type)) return static_cast<int64_t>(bits << unused) >> unused;
  return static_cast<int64_t>(bits << unused >> unused);
}

double DecodeFloat(ElementType type, uint64_t bits) {
  const FloatFormat& format = Info(type).format;
  const int magnitude_bits = format.exponent_bits + format.mantissa_bits;
  const uint64_t magnitude = bits & LowBits(magnitude_bits);
  const bool negative = HasSignBit(type) && ((bits >> magnitude_bits) & 1) != 0;
  const double sign = negative ? -1 : 1;
  if (format.specials == Specials::kIeee && magnitude == LargestFinite(format) + 1) {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (magnitude > LargestFinite(format) ||
      (format.specials == Specials::kNanNegativeZero && negative && magnitude == 0)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const bool subnormal = exponent == 0 && format.mantissa_bits > 0;
  const uint64_t leading_one = subnormal ? 0 : uint64_t{1} << format.mantissa_bits;
  const uint64_t significand = leading_one | (magnitude & LowBits(format.mantissa_bits));
  return sign * std::ldexp(static_cast<double>(significand),
                           (subnormal ? 1 : exponent) - format.bias - format.mantissa_bits);
}

uint64_t EncodeFloat(ElementType type, double value) {
  if (type == ElementType::kF64) return std::bit_cast<uint64_t>(value);
  const FloatFormat& format = Info(type).format;
  const uint64_t limit = LargestFinite(format) + (format.specials == Specials::kNone ? 0 : 1);
  const uint64_t magnitude = std::min(EncodeMagnitude(format, std::abs(value)), limit);
  if (!std::signbit(value)) return magnitude;
  if (magnitude == 0 && format.specials == Specials::kNanNegativeZero) return 0;
  if (!HasSignBit(type)) return value == 0 ? 0 : limit;
  return magnitude | uint64_t{1} << (format.exponent_bits + format.mantissa_bits);
}

Attribute NumberAttribute(ElementType type, uint64_t bits) {
  if (type == ElementType::kBool) return Attribute::Bool((bits & 1) != 0);
  if (IsFloat(type)) return Attribute::Float(DecodeFloat(type, bits)).EncodedAs({type, bits});
  return Attribute::Int(DecodeInteger(type, bits)).EncodedAs({type, bits});
}

uint64_t ElementBits(const Literal& literal, int64_t index) {
  const int width = ByteSize(literal.shape.type);
  uint64_t bits = 0;
  std::memcpy(&bits, literal.bytes->data() + (literal.is_splat ? 0 : index * width), width);
  return bits;
}

}  // namespace tenon::hlo
