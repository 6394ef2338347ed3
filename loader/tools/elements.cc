#include "loader/tools/elements.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <iterator>

namespace tenon::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kEdgeItems = 3;

constexpr TypeInfo kTypes[] = {
    {PJRT_Buffer_Type_INVALID, "unknown", Kind::kNone},
    {PJRT_Buffer_Type_TOKEN, "token", Kind::kNone},
    {PJRT_Buffer_Type_PRED, "i1", Kind::kBool, 8},
    {PJRT_Buffer_Type_S1, "si1", Kind::kSigned, 1},
    {PJRT_Buffer_Type_S2, "i2", Kind::kSigned, 2},
    {PJRT_Buffer_Type_S4, "i4", Kind::kSigned, 4},
    {PJRT_Buffer_Type_S8, "i8", Kind::kSigned, 8},
    {PJRT_Buffer_Type_S16, "i16", Kind::kSigned, 16},
    {PJRT_Buffer_Type_S32, "i32", Kind::kSigned, 32},
    {PJRT_Buffer_Type_S64, "i64", Kind::kSigned, 64},
    {PJRT_Buffer_Type_U1, "ui1", Kind::kUnsigned, 1},
    {PJRT_Buffer_Type_U2, "ui2", Kind::kUnsigned, 2},
    {PJRT_Buffer_Type_U4, "ui4", Kind::kUnsigned, 4},
    {PJRT_Buffer_Type_U8, "ui8", Kind::kUnsigned, 8},
    {PJRT_Buffer_Type_U16, "ui16", Kind::kUnsigned, 16},
    {PJRT_Buffer_Type_U32, "ui32", Kind::kUnsigned, 32},
    {PJRT_Buffer_Type_U64, "ui64", Kind::kUnsigned, 64},
    {PJRT_Buffer_Type_F4E2M1FN, "f4E2M1FN", Kind::kFloat, 4, 2, 1, 1, NonFinite::kNone},
    {PJRT_Buffer_Type_F6E2M3FN, "f6E2M3FN", Kind::kFloat, 6, 2, 3, 1, NonFinite::kNone},
    {PJRT_Buffer_Type_F6E3M2FN, "f6E3M2FN", Kind::kFloat, 6, 3, 2, 3, NonFinite::kNone},
    {PJRT_Buffer_Type_F8E3M4, "f8E3M4", Kind::kFloat, 8, 3, 4, 3},
    {PJRT_Buffer_Type_F8E4M3, "f8E4M3", Kind::kFloat, 8, 4, 3, 7},
    {PJRT_Buffer_Type_F8E4M3FN, "f8E4M3FN", Kind::kFloat, 8, 4, 3, 7, NonFinite::kAllOnes},
    {PJRT_Buffer_Type_F8E4M3FNUZ, "f8E4M3FNUZ", Kind::kFloat, 8, 4, 3, 8, NonFinite::kNegativeZero},
    {PJRT_Buffer_Type_F8E4M3B11FNUZ, "f8E4M3B11FNUZ", Kind::kFloat, 8, 4, 3, 11,
     NonFinite::kNegativeZero},
    {PJRT_Buffer_Type_F8E5M2, "f8E5M2", Kind::kFloat, 8, 5, 2, 15},
    {PJRT_Buffer_Type_F8E5M2FNUZ, "f8E5M2FNUZ", Kind::kFloat, 8, 5, 2, 16,
     NonFinite::kNegativeZero},
    {PJRT_Buffer_Type_F8E5M3FNU, "f8E5M3FNU", Kind::kFloat, 8, 5, 3, 15, NonFinite::kAllOnes},
    {PJRT_Buffer_Type_F8E8M0FNU, "f8E8M0FNU", Kind::kFloat, 8, 8, 0, 127, NonFinite::kAllOnes},
    {PJRT_Buffer_Type_BF16, "bf16", Kind::kFloat, 16, 8, 7, 127},
    {PJRT_Buffer_Type_F16, "f16", Kind::kFloat, 16, 5, 10, 15},
    {PJRT_Buffer_Type_F32, "f32", Kind::kFloat, 32, 8, 23, 127},
    {PJRT_Buffer_Type_F64, "f64", Kind::kFloat, 64, 11, 52, 1023},
    {PJRT_Buffer_Type_C64, "complex<f32>", Kind::kComplex, 32, 8, 23, 127},
    {PJRT_Buffer_Type_C128, "complex<f64>", Kind::kComplex, 64, 11, 52, 1023},
};

uint64_t Ones(int count) { return count == 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

std::string FormatFloat(const TypeInfo& info, uint64_t bits) {
  const double value = DecodeFloat(info, bits);
  if (std::isnan(value)) return "nan";
  char text[32];
  const auto result = info.bits == 64
                          ? std::to_chars(text, std::end(text), value)
                          : std::to_chars(text, std::end(text), static_cast<float>(value));
  return {text, result.ptr};
}

// Appends the sub-array that starts at element `first`, has `count` elements, and spans the axes
// from `axis` on.
void AppendValues(const host::Array& array, size_t axis, size_t first, size_t count, bool abridge,
                  std::string& text) {
  if (axis == array.dims.size()) {
    text += FormatElement(array, first);
    return;
  }
  const int64_t extent = array.dims[axis];
  const size_t stride = count / extent;
  const std::string separator =
      axis + 1 == array.dims.size() ? ", " : ",\n" + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += separator;
    if (abridge && i == kEdgeItems && extent > 2 * kEdgeItems) {
      text += "..." + separator;
      i = extent - kEdgeItems;
    }
    AppendValues(array, axis + 1, first + i * stride, stride, abridge, text);
  }
  text += ']';
}

}  // namespace

const TypeInfo& InfoOf(PJRT_Buffer_Type type) {
  for (const TypeInfo& info : kTypes) {
    if (info.type == type) return info;
  }
  return kTypes[0];
}

std::optional<PJRT_Buffer_Type> TypeNamed(std::string_view name) {
  for (const TypeInfo& info : kTypes) {
    if (info.name == name && info.kind != Kind::kNone) return info.type;
  }
  return std::nullopt;
}

size_t PartSize(PJRT_Buffer_Type type) { return (InfoOf(type).bits + 7) / 8; }

uint64_t PartBits(const host::Array& array, size_t part) {
  const size_t size = PartSize(array.type);
  uint64_t bits = 0;
  std::memcpy(&bits, array.bytes.data() + part * size, size);
  return bits & Ones(InfoOf(array.type).bits);
}

double DecodeFloat(const TypeInfo& info, uint64_t bits) {
  const int magnitude_bits = info.exponent_bits + info.mantissa_bits;
  const uint64_t magnitude = bits & Ones(magnitude_bits);
  const uint64_t exponent = magnitude >> info.mantissa_bits;
  const uint64_t mantissa = magnitude & Ones(info.mantissa_bits);
  const double sign = bits == magnitude ? 1 : -1;
  if (info.non_finite == NonFinite::kTopExponent && exponent == Ones(info.exponent_bits)) {
    return mantissa == 0 ? sign * INFINITY : NAN;
  }
  if (info.non_finite == NonFinite::kAllOnes && magnitude == Ones(magnitude_bits)) return NAN;
  if (info.non_finite == NonFinite::kNegativeZero && sign < 0 && magnitude == 0) return NAN;
  const int scale = static_cast<int>(exponent) - info.bias - info.mantissa_bits;
  // A format without a mantissa has no zero and no subnormals.
  if (exponent == 0 && info.mantissa_bits > 0) return sign * std::ldexp(mantissa, scale + 1);
  return sign * std::ldexp(mantissa | uint64_t{1} << info.mantissa_bits, scale);
}

std::string FormatType(const host::Array& array) {
  if (array.type == PJRT_Buffer_Type_TOKEN) return "!stablehlo.token";
  std::string text = "tensor<";
  for (int64_t dim : array.dims) text += std::to_string(dim) + "x";
  return text.append(InfoOf(array.type).name) + ">";
}

std::string FormatElement(const host::Array& array, size_t index) {
  const TypeInfo& info = InfoOf(array.type);
  switch (info.kind) {
    case Kind::kBool: return PartBits(array, index) != 0 ? "true" : "false";
    case Kind::kUnsigned: return std::to_string(PartBits(array, index));
    case Kind::kSigned: {
      const int unused = 64 - info.bits;
      return std::to_string(static_cast<int64_t>(PartBits(array, index) << unused) >> unused);
    }
    case Kind::kFloat: return FormatFloat(info, PartBits(array, index));
    case Kind::kComplex:
      return '(' + FormatFloat(info, PartBits(array, 2 * index)) + ", " +
             FormatFloat(info, PartBits(array, 2 * index + 1)) + ')';
    case Kind::kNone: break;
  }
  return "?";
}

std::string FormatValues(const host::Array& array, size_t limit) {
  if (array.bytes.empty()) return "[]";
  const size_t count = array.bytes.size() / host::ElementSize(array.type);
  std::string text;
  AppendValues(array, 0, 0, count, count > limit, text);
  return text;
}

}  // namespace tenon::tools
