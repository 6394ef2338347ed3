#include "core/compiler/stablehlo/text/type_parser.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/text/literal_parser.h"

namespace tenon::hlo::text {
namespace {

// Whether MLIR has a type of this name, even if Tenon has not.
bool IsScalarName(absl::string_view name) {
  if (name == "index" || name == "none") return true;
  for (absl::string_view prefix : {"i", "ui", "f", "bf", "tf"}) {
    absl::string_view width = name;
    if (absl::ConsumePrefix(&width, prefix) && !width.empty() && absl::ascii_isdigit(width[0])) {
      return true;
    }
  }
  return false;
}

}  // namespace

Type TypeParser::Read() {
  const ReadState::Nested nested(in_.state(), ReadState::Nested::kValue);
  if (in_.Peek() == '!') return ReadDialectType();
  if (!in_.Accept("(")) return ReadBuiltin();
  std::vector<Type> arguments = ReadListUntil(")");
  in_.Expect("->");
  return FunctionType(std::move(arguments), ReadResults());
}

std::vector<Type> TypeParser::ReadSeveral() {
  std::vector<Type> types;
  do {
    types.push_back(Read());
  } while (in_.Accept(","));
  return types;
}

std::vector<Type> TypeParser::ReadResults() {
  if (in_.Accept("(")) return ReadListUntil(")");
  std::vector<Type> one;
  one.push_back(Read());
  return one;
}

void TypeParser::ReadAlias() {
  const absl::string_view name = in_.Name("!");
  in_.Expect("=");
  aliases_.insert_or_assign(name, Read());
}

std::vector<Type> TypeParser::ReadListUntil(absl::string_view close) {
  std::vector<Type> types;
  in_.ListUntil(close, [&] { types.push_back(Read()); });
  return types;
}

Type TypeParser::ReadBuiltin() {
  if (in_.AcceptWord("tensor")) return ReadShaped(TensorOf);
  if (in_.AcceptWord("memref")) return ReadShaped(BufferOf);
  if (in_.AcceptWord("tuple")) {
    in_.Expect("<");
    return TupleType(ReadListUntil(">"));
  }
  if (in_.AcceptWord("complex")) {
    in_.Expect("<");
    const Type part = Read();
    in_.Expect(">");
    return ComplexOf(part);
  }
  absl::string_view name = in_.PeekWord();
  if (absl::StartsWith(name, "si")) name.remove_prefix(1);
  if (!IsScalarName(name)) in_.FailExpecting("a type such as f32 or tensor<2xi64>");
  in_.SkipToken();
  return ScalarNamed(name);
}

Type TypeParser::ReadShaped(Type (*make)(const Type&, Dims)) {
  in_.Expect("<");
  const bool unranked = in_.Accept("*");
  if (unranked) in_.Expect("x");
  Shape shape;
  for (int64_t size = 0; in_.AcceptDimension(size);) shape.dims.push_back(size);
  if (shape.dims.size() > kMaxRank) in_.Fail(CheckShape(shape));
  const Type element = Read();
  const absl::string_view encoding = in_.Accept(",") ? in_.Name("#") : "";
  if (in_.Peek() == '<') in_.SkipBrackets();
  in_.Expect(">");
  // The bounds of dynamic sizes are of no use, and any other encoding changes the data's meaning.
  if (!encoding.empty() && encoding != "stablehlo.bounds" &&
      encoding != "stablehlo.type_extensions") {
    return OpaqueType(absl::StrCat("tensor<..., #", encoding, ">"));
  }
  return unranked ? UnrankedTensorOf(element) : make(element, std::move(shape.dims));
}

Type TypeParser::ReadDialectType() {
  const absl::string_view name = in_.Name("!");
  if (name == "stablehlo.token") return TokenType();
  if (name == "quant.uniform") return ReadQuantized();
  if (name == "stablehlo.future") {
    in_.Expect("<");
    return FutureType(ReadListUntil(">"));
  }
  if (const auto alias = aliases_.find(name); alias != aliases_.end()) {
    return in_.state().Copy(alias->second);
  }
  if (in_.Peek() == '<') {
    in_.SkipBrackets();
  } else if (!absl::StrContains(name, '.')) {
    in_.Fail(Invalid("the type !%.99s before this is not defined", name));
  }
  return OpaqueType(absl::StrCat("!", name));
}

// <i8<-127:127>:f32, 0.5:3> or, for each index of axis 1, <u8:f32:1, {0.5:3, 0.25}>.
Type TypeParser::ReadQuantized() {
  in_.Expect("<");
  const absl::string_view name = in_.Word();
  const bool is_unsigned = absl::StartsWith(name, "u");
  const absl::string_view width = name.substr(std::min(name.find_first_not_of("sui"), name.size()));
  const Type storage = ScalarNamed(absl::StrCat(is_unsigned ? "ui" : "i", width));
  const uint64_t top_bit = uint64_t{1} << (Info(storage.shape.type).bits - 1);
  Quantization quantization{
      .min = is_unsigned ? 0 : DecodeInteger(storage.shape.type, top_bit),
      .max = DecodeInteger(storage.shape.type, is_unsigned ? ~uint64_t{0} : top_bit - 1)};
  if (in_.Accept("<")) {
    quantization.min = in_.Integer();
    in_.Expect(":");
    quantization.max = in_.Integer();
    in_.Expect(">");
  }
  in_.Expect(":");
  const Type expressed = Read();
  if (in_.Accept(":")) {
    quantization.axis = in_.Integer();
    in_.Expect(",");
    in_.Expect("{");
    in_.ListUntil("}", [&] { ReadScale(quantization); });
  } else {
    in_.Expect(",");
    ReadScale(quantization);
  }
  in_.Expect(">");
  return QuantizedOf(storage, expressed, std::move(quantization));
}

void TypeParser::ReadScale(Quantization& quantization) {
  quantization.scales.push_back(ReadDouble(in_));
  quantization.zero_points.push_back(in_.Accept(":") ? in_.Integer() : 0);
}

}  // namespace tenon::hlo::text
