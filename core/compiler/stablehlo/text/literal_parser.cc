#include "core/compiler/stablehlo/text/literal_parser.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo::text {
namespace {

// A signed type also takes the numbers of the unsigned type of its width.
std::optional<uint64_t> EncodeInteger(absl::string_view number, ElementType type) {
  const bool negative = absl::ConsumePrefix(&number, "-");
  uint64_t magnitude = 0;
  const bool parsed = absl::StartsWith(number, "0x") ? absl::SimpleHexAtoi(number, &magnitude)
                                                     : absl::SimpleAtoi(number, &magnitude);
  const uint64_t largest = ~uint64_t{0} >> (64 - Info(type).bits);
  const uint64_t largest_negative = IsSigned(type) ? largest / 2 + 1 : 0;
  if (!parsed || magnitude > (negative ? largest_negative : largest)) return std::nullopt;
  return negative ? -magnitude : magnitude;
}

std::optional<uint64_t> EncodeNumber(absl::string_view number, ElementType type) {
  // In hexadecimal, a float is written as its bits.
  if (!IsFloat(type) || absl::StartsWith(number, "0x")) return EncodeInteger(number, type);
  double value = 0;
  if (!absl::StrContains(number, '.') || !absl::SimpleAtod(number, &value)) return std::nullopt;
  return EncodeFloat(type, value);
}

void AppendElement(Scanner& in, ElementType type, std::string& bytes) {
  if (!IsComplex(type)) {
    const uint64_t bits = ReadScalar(in, type);
    bytes.append(reinterpret_cast<const char*>(&bits), ByteSize(type));
    return;
  }
  in.Expect("(");
  AppendElement(in, PartType(type), bytes);
  in.Expect(",");
  AppendElement(in, PartType(type), bytes);
  in.Expect(")");
}

void AppendList(Scanner& in, const Shape& shape, int axis, std::string& bytes) {
  if (axis == shape.rank()) return AppendElement(in, shape.type, bytes);
  int64_t count = 0;
  in.Expect("[");
  in.ListUntil("]", [&] {
    AppendList(in, shape, axis + 1, bytes);
    ++count;
  });
  if (count != shape.dims[axis] && in.ok()) {
    in.Fail(Invalid("the list before this has %d elements, and axis %d of %s has %d", count, axis,
                    ToString(shape), shape.dims[axis]));
  }
}

absl::StatusOr<Literal> LiteralFromHex(absl::string_view digits, const Shape& shape) {
  TENON_ASSIGN_OR_RETURN(std::string bytes, DecodeHex(digits));
  // Older writers pack booleans. A lone 01 could be either, and today it means all true.
  return bytes == "\1" ? MakeLiteral(shape, std::move(bytes))
                       : MakeLiteralFromPacked(shape, std::move(bytes));
}

Attribute ToAttribute(Scanner& in, absl::StatusOr<Literal> literal) {
  in.Fail(literal.status());
  return in.ok() ? Attribute::Tensor(*std::move(literal)) : Attribute();
}

}  // namespace

absl::StatusOr<std::string> DecodeHex(absl::string_view digits) {
  if (!absl::ConsumePrefix(&digits, "0x") || digits.size() % 2 != 0 ||
      !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
    return Invalid("a constant in quotes must be 0x and pairs of hexadecimal digits");
  }
  return absl::HexStringToBytes(digits);
}

uint64_t ReadScalar(Scanner& in, ElementType type) {
  if (type == ElementType::kBool && in.AcceptWord("true")) return 1;
  if (type == ElementType::kBool && in.AcceptWord("false")) return 0;
  const size_t start = in.Position();
  if (const std::optional<uint64_t> bits = EncodeNumber(in.Number(), type)) return *bits;
  in.Seek(start);
  in.FailExpecting(
      absl::StrCat("a number of type ", Name(type),
                   IsFloat(type) ? ", with a decimal point or as hexadecimal bits" : ""));
  return 0;
}

double ReadDouble(Scanner& in) { return std::bit_cast<double>(ReadScalar(in, ElementType::kF64)); }

Attribute ReadDenseElements(Scanner& in, const Shape& shape) {
  in.Fail(CheckShape(shape));
  in.Expect("<");
  if (in.Peek() == '"') {
    Attribute tensor = ToAttribute(in, LiteralFromHex(in.RawString(), shape));
    in.Expect(">");
    return tensor;
  }
  std::string bytes;
  if (in.Peek() == '[') {
    AppendList(in, shape, 0, bytes);
  } else if (in.Peek() != '>') {
    AppendElement(in, shape.type, bytes);
  }
  in.Expect(">");
  return ToAttribute(in, MakeLiteral(shape, std::move(bytes)));
}

Attribute ReadArrayElements(Scanner& in, ElementType type) {
  std::string bytes;
  in.Accept(":");
  in.ListUntil(">", [&] { AppendElement(in, type, bytes); });
  const Shape shape{type, {static_cast<int64_t>(bytes.size()) / ByteSize(type)}};
  return ToAttribute(in, MakeLiteral(shape, std::move(bytes)));
}

}  // namespace tenon::hlo::text
