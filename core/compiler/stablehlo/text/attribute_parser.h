// Attributes in text.
#pragma once

#include "core/base/hash_table.h"
#include "core/compiler/stablehlo/attributes.h"
#include "core/compiler/stablehlo/text/resources.h"
#include "core/compiler/stablehlo/text/scanner.h"
#include "core/compiler/stablehlo/text/type_parser.h"

namespace tenon::hlo::text {

class AttributeParser {
 public:
  AttributeParser(Scanner& in, TypeParser& types) : in_(in), types_(types), resources_(in) {}

  // An attribute that means nothing to Tenon is skipped, and read as empty.
  Attribute Read();
  // A value inside a struct or an op's pretty form. There a number has no type after it, and a
  // bare word is a string.
  Attribute ReadField();
  // `dense<...> : T` or `dense_resource<NAME> : T`. Gives T too.
  Attribute ReadDense(Type& type);
  // Adds the entries of `{a = 1, b}`, if that is next.
  void AcceptDictionary(Attributes& attributes);
  // Adds the fields of `[b, 0, f]x[0, i, o]->[b, 0, f]`.
  void ReadConvolutionAxes(Attributes& attributes);
  // `#name = attribute`.
  void ReadAlias();

 private:
  Attribute ReadList(Attribute (AttributeParser::*read)());
  Attribute ReadNumber();
  Attribute ReadArray();
  Attribute ReadDialectAttribute();
  Attribute ReadStablehloStruct(absl::string_view name);
  Attribute ReadSdyAttribute(absl::string_view name);
  Attribute SkipUnknown();
  Attributes ReadFieldsUntilClose();
  void ReadAxisLayout(absl::string_view operand, absl::string_view letters, absl::string_view first,
                      absl::string_view second, Attributes& attributes);

  Scanner& in_;
  TypeParser& types_;
  Resources resources_;
  HashMap<absl::string_view, Attribute> aliases_;
};

}  // namespace tenon::hlo::text
