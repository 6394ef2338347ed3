// The attributes of a bytecode file, each decoded when it is first needed and shared after that.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/stablehlo/attributes.h"
#include "core/compiler/stablehlo/bytecode/cursor.h"
#include "core/compiler/stablehlo/bytecode/file.h"
#include "core/compiler/stablehlo/bytecode/type_table.h"

namespace tenon::hlo::bytecode {

class AttributeTable {
 public:
  AttributeTable(ReadState& state, const File& file, TypeTable& types);

  // An attribute with an unknown code is empty.
  Attribute Read(Cursor& in) { return At(in, in.Unsigned()); }
  Attribute ReadOptional(Cursor& in);

 private:
  Attribute At(Cursor& in, uint64_t index);
  Attribute Decode(const Entry& entry);
  Attribute DecodeVhlo(uint64_t code, Cursor& in);
  Attribute DecodeBuiltin(uint64_t code, Cursor& in);
  Attribute DecodeSdy(uint64_t code, Cursor& in);

  Attribute ReadShardingRule(Cursor& in);
  Attribute ReadString(Cursor& in);
  Attribute ReadList(Cursor& in);
  Attribute ReadDictionary(Cursor& in);
  Attribute ReadNumber(Cursor& in);
  Attribute ReadTensor(Cursor& in);
  Attribute ReadArray(Cursor& in);
  Attribute ReadSharding(Cursor& in, bool has_unreduced, bool has_reduction);

  ReadState& state_;
  const File& file_;
  TypeTable& types_;
  std::vector<std::optional<Attribute>> decoded_;
  std::vector<Attribute> strings_;
};

}  // namespace tenon::hlo::bytecode
