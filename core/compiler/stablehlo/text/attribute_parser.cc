#include "core/compiler/stablehlo/text/attribute_parser.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/structs.h"
#include "core/compiler/stablehlo/text/literal_parser.h"
#include "core/compiler/stablehlo/text/sharding_parser.h"

namespace tenon::hlo::text {
namespace {

bool StartsNumber(char c) { return absl::ascii_isdigit(c) || c == '-'; }

bool IsDense(absl::string_view word) { return word == "dense" || word == "dense_resource"; }

Dims IntegersOf(const std::vector<Attribute>& list) {
  Dims values;
  for (const Attribute& element : list) {
    if (const auto* value = element.As<int64_t>()) values.push_back(*value);
  }
  return values;
}

}  // namespace

Attribute AttributeParser::Read() {
  const ReadState::Nested nested(in_.state(), ReadState::Nested::kValue);
  switch (in_.Peek()) {
    case '[': return ReadList(&AttributeParser::Read);
    case '#': return ReadDialectAttribute();
    case '@': return Attribute::String(in_.Symbol());
    case '{': {
      Attributes entries;
      AcceptDictionary(entries);
      return Attribute::Dictionary(std::move(entries));
    }
    case '"': {
      Attribute string = Attribute::String(in_.String());
      if (in_.Accept(":")) types_.Read();
      return string;
    }
    default: break;
  }
  if (StartsNumber(in_.Peek())) return ReadNumber();
  if (in_.AcceptWord("true") || in_.AcceptWord("unit")) return Attribute::Bool(true);
  if (in_.AcceptWord("false")) return Attribute::Bool(false);
  if (in_.AcceptWord("array")) return ReadArray();
  if (Type type; IsDense(in_.PeekWord())) return ReadDense(type);
  for (absl::string_view unused : {"affine_map", "loc", "sparse"}) {
    if (in_.AcceptWord(unused)) return SkipUnknown();
  }
  return Attribute::OfType(types_.Read());
}

Attribute AttributeParser::ReadField() {
  const ReadState::Nested nested(in_.state(), ReadState::Nested::kValue);
  if (in_.Peek() == '[') return ReadList(&AttributeParser::ReadField);
  if (in_.Peek() == '"') return Attribute::String(in_.String());
  if (in_.Peek() == '(') return ReadSubAxis(in_);
  if (in_.Accept("<")) return Attribute::Dictionary(ReadFieldsUntilClose());
  if (StartsNumber(in_.Peek())) {
    const size_t start = in_.Position();
    const bool is_float = absl::StrContains(in_.Number(), '.');
    in_.Seek(start);
    return is_float ? Attribute::Float(ReadDouble(in_)) : Attribute::Int(in_.Integer());
  }
  const absl::string_view word = in_.PeekWord();
  if (word.empty() || word == "true" || word == "false" || word == "array" || IsDense(word)) {
    return Read();
  }
  return Attribute::String(in_.Word());
}

Attribute AttributeParser::ReadDense(Type& type) {
  if (in_.PeekWord() == "sparse") {
    in_.Fail(
        Unimplemented("sparse constants are not supported; write the elements with dense<...>"));
  }
  const bool is_resource = in_.AcceptWord("dense_resource");
  if (!is_resource && !in_.AcceptWord("dense")) {
    in_.FailExpecting("a tensor, such as `dense<1> : tensor<i32>`");
  }
  if (in_.Peek() != '<') in_.FailExpecting("`<`");
  // The elements cannot be read without the type, which follows them.
  const size_t elements = in_.Position();
  in_.SkipBrackets();
  in_.Expect(":");
  type = types_.Read();
  if (type.kind != Type::Kind::kTensor && type.kind != Type::Kind::kQuantized) return {};
  const size_t end = in_.Position();
  in_.Seek(elements);
  Attribute tensor =
      is_resource ? resources_.ReadElements(type.shape) : ReadDenseElements(in_, type.shape);
  in_.Seek(end);
  return tensor;
}

void AttributeParser::AcceptDictionary(Attributes& attributes) {
  if (!in_.Accept("{")) return;
  in_.ListUntil("}", [&] {
    const std::string name = in_.Peek() == '"' ? in_.String() : std::string(in_.Word());
    if (attributes.Find(name) != nullptr)
      in_.Fail(Invalid("the attribute `%.99s` is given twice", name));
    in_.state().Set(attributes, name, in_.Accept("=") ? Read() : Attribute::Bool(true));
  });
}

void AttributeParser::ReadConvolutionAxes(Attributes& attributes) {
  ReadAxisLayout("input", "bf", "batch", "feature", attributes);
  in_.Expect("x");
  ReadAxisLayout("kernel", "io", "input_feature", "output_feature", attributes);
  in_.Expect("->");
  ReadAxisLayout("output", "bf", "batch", "feature", attributes);
}

// The two `letters` mark the axes called `first` and `second`. A number marks a spatial axis.
void AttributeParser::ReadAxisLayout(absl::string_view operand, absl::string_view letters,
                                     absl::string_view first, absl::string_view second,
                                     Attributes& attributes) {
  Dims spatial;
  int64_t axis = 0;
  in_.Expect("[");
  in_.ListUntil("]", [&] {
    if (in_.AcceptWord(letters.substr(0, 1))) {
      attributes.Set(absl::StrCat(operand, "_", first, "_dimension"), Attribute::Int(axis));
    } else if (in_.AcceptWord(letters.substr(1))) {
      attributes.Set(absl::StrCat(operand, "_", second, "_dimension"), Attribute::Int(axis));
    } else if (const uint64_t number = in_.Integer(); number < kMaxRank) {
      spatial.resize(std::max<size_t>(spatial.size(), number + 1), -1);
      spatial[number] = axis;
    } else {
      in_.Fail(Invalid("the number of the spatial axis before this is out of range"));
    }
    ++axis;
  });
  attributes.Set(absl::StrCat(operand, "_spatial_dimensions"), Attribute::Ints(std::move(spatial)));
}

void AttributeParser::ReadAlias() {
  const absl::string_view name = in_.Name("#");
  in_.Expect("=");
  aliases_.insert_or_assign(name, Read());
}

Attribute AttributeParser::ReadList(Attribute (AttributeParser::*read)()) {
  std::vector<Attribute> values;
  in_.Expect("[");
  in_.ListUntil("]", [&] { values.push_back((this->*read)()); });
  return Attribute::List(std::move(values));
}

Attribute AttributeParser::ReadNumber() {
  const size_t start = in_.Position();
  const bool is_float = absl::StrContains(in_.Number(), '.');
  const Type type = in_.Accept(":") ? types_.Read()
                                    : ScalarType(is_float ? ElementType::kF64 : ElementType::kI64);
  if (type.kind != Type::Kind::kScalar || IsComplex(type.shape.type)) return {};
  const size_t end = in_.Position();
  in_.Seek(start);
  const uint64_t bits = ReadScalar(in_, type.shape.type);
  in_.Seek(end);
  return NumberAttribute(type.shape.type, bits);
}

Attribute AttributeParser::ReadArray() {
  in_.Expect("<");
  const Type element = types_.Read();
  if (element.kind != Type::Kind::kScalar) in_.Fail(Invalid("an array must hold numbers"));
  return ReadArrayElements(in_, element.shape.type);
}

Attribute AttributeParser::ReadDialectAttribute() {
  absl::string_view name = in_.Name("#");
  if (const auto alias = aliases_.find(name); alias != aliases_.end()) {
    return in_.state().Share(alias->second);
  }
  if (in_.Peek() != '<' && !absl::StrContains(name, '.')) {
    in_.Fail(Invalid("the attribute #%.99s before this is not defined", name));
  }
  if (name == "stablehlo" || name == "chlo") {  // An enumerator, such as `<precision HIGH>`.
    in_.Expect("<");
    in_.Word();
    Attribute enumerator = Attribute::String(in_.Word());
    in_.Expect(">");
    return enumerator;
  }
  if (name == "sdy" || absl::ConsumePrefix(&name, "sdy.")) return ReadSdyAttribute(name);
  if (absl::ConsumePrefix(&name, "stablehlo.") || absl::ConsumePrefix(&name, "chlo.")) {
    return ReadStablehloStruct(name);
  }
  return SkipUnknown();
}

Attribute AttributeParser::ReadStablehloStruct(absl::string_view name) {
  if (name == "bounds" || name == "type_extensions") return SkipUnknown();
  in_.Expect("<");
  if (name == "result_accuracy_mode") {
    Attribute mode = Attribute::String(in_.Word());
    in_.Expect(">");
    return mode;
  }
  if (name == "conv" && !in_.AcceptWord("raw")) {
    Attributes axes;
    ReadConvolutionAxes(axes);
    in_.Expect(">");
    return Attribute::Dictionary(std::move(axes));
  }
  Attributes fields = ReadFieldsUntilClose();
  if (name == "result_accuracy") {
    return MakeResultAccuracy(fields.Float("atol"), fields.Float("rtol"), fields.Int("ulps"),
                              Attribute::String(fields.String("mode")));
  }
  if (name == "output_operand_alias") {
    return MakeOutputOperandAlias(IntegersOf(fields.List("output_tuple_indices")),
                                  fields.Int("operand_index"),
                                  IntegersOf(fields.List("operand_tuple_indices")));
  }
  if (name == "axis_ref") {
    return MakeAxisReference(fields.Take("name"), fields.Take("sub_axis_info"));
  }
  return Attribute::Dictionary(std::move(fields));
}

Attribute AttributeParser::ReadSdyAttribute(absl::string_view name) {
  if (name == "mesh") return ReadMesh(in_);
  if (name == "sharding") return ReadSharding(in_);
  const size_t start = in_.Position();
  Attribute value;
  in_.Expect("<");
  if (name == "sharding_per_value") {
    value = ReadShardings(in_);
  } else if (in_.AcceptWord("manual_axes")) {
    value = ReadManualAxes(in_);
  } else {
    in_.Seek(start);
    return SkipUnknown();
  }
  in_.Expect(">");
  return value;
}

Attribute AttributeParser::SkipUnknown() {
  if (in_.Peek() == '<' || in_.Peek() == '(') in_.SkipBrackets();
  if (in_.Accept(":")) types_.Read();
  return {};
}

Attributes AttributeParser::ReadFieldsUntilClose() {
  Attributes fields;
  while (in_.ok() && !in_.Accept(">")) {
    const absl::string_view name = in_.Word();
    in_.Expect("=");
    in_.state().Set(fields, name, ReadField());
    if (in_.Peek() != '>') in_.Expect(",");
  }
  return fields;
}

}  // namespace tenon::hlo::text
