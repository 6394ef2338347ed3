// Types in text.
#pragma once

#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/stablehlo/text/scanner.h"
#include "core/compiler/stablehlo/type.h"

namespace tenon::hlo::text {

class TypeParser {
 public:
  explicit TypeParser(Scanner& in) : in_(in) {}

  Type Read();
  // One or more, separated by commas.
  std::vector<Type> ReadSeveral();
  // One type, or any number in parentheses: what follows `->`.
  std::vector<Type> ReadResults();
  // `!name = type`.
  void ReadAlias();

 private:
  std::vector<Type> ReadListUntil(absl::string_view close);
  Type ReadBuiltin();
  Type ReadShaped(Type (*make)(const Type&, Dims));
  Type ReadDialectType();
  Type ReadQuantized();
  void ReadScale(Quantization& quantization);

  Scanner& in_;
  HashMap<absl::string_view, Type> aliases_;
};

}  // namespace tenon::hlo::text
