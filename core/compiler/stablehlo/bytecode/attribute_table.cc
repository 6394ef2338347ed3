#include "core/compiler/stablehlo/bytecode/attribute_table.h"

#include <utility>

#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/op_table.h"
#include "core/compiler/stablehlo/structs.h"
#include "core/compiler/stablehlo/text/reader.h"

// Fields are read into variables first wherever there are several: the order in which a call's
// arguments are evaluated is unspecified.

namespace tenon::hlo::bytecode {
namespace {

Attribute ReadEnumerator(Cursor& in, Enumerators names) {
  const uint64_t number = in.Unsigned();
  // The verifier refuses a bare number, and can say which op has it.
  if (number >= names.size()) return Attribute::Int(static_cast<int64_t>(number));
  return Attribute::String(names[number]);
}

Attribute ReadOutputOperandAlias(Cursor& in) {
  Dims output_path = in.SignedList();
  const int64_t operand = in.Signed();
  return MakeOutputOperandAlias(std::move(output_path), operand, in.SignedList());
}

Attribute ReadSubAxis(Cursor& in) {
  const int64_t pre_size = in.Signed();
  return MakeSubAxis(pre_size, in.Signed());
}

}  // namespace

AttributeTable::AttributeTable(ReadState& state, const File& file, TypeTable& types)
    : state_(state),
      file_(file),
      types_(types),
      decoded_(file.attributes.size()),
      strings_(file.strings.size()) {}

Attribute AttributeTable::ReadOptional(Cursor& in) {
  const Flagged index = in.UnsignedWithFlag();
  return index.flag ? At(in, index.value) : Attribute();
}

Attribute AttributeTable::At(Cursor& in, uint64_t index) {
  // An attribute that contains itself ends at this limit.
  const ReadState::Nested nested(state_, ReadState::Nested::kValue);
  if (!in.CheckIndex(index, decoded_.size(), "attribute")) return {};
  if (!decoded_[index]) decoded_[index] = Decode(file_.attributes[index]);
  return state_.Share(*decoded_[index]);
}

Attribute AttributeTable::Decode(const Entry& entry) {
  if (!entry.is_binary) return text::ReadEmbeddedAttribute(entry.bytes);
  Cursor in(state_, entry.bytes);
  if (entry.dialect == "vhlo") return DecodeVhlo(in.Unsigned(), in);
  if (entry.dialect == "builtin") return DecodeBuiltin(in.Unsigned(), in);
  if (entry.dialect == "sdy") return DecodeSdy(in.Unsigned(), in);
  return {};
}

Attribute AttributeTable::DecodeVhlo(uint64_t code, Cursor& in) {
  switch (code) {
    case 1: return ReadList(in);
    case 2: return Attribute::Bool(in.Unsigned() != 0);
    case 3: return ReadEnumerator(in, kComparisonDirections);
    case 4: return ReadEnumerator(in, kComparisonTypes);
    case 5: return Attribute::Int(static_cast<int64_t>(in.Unsigned()));  // A custom call's API.
    case 6: return ReadDictionary(in);
    case 7: return ReadEnumerator(in, kFftTypes);
    case 8:
    case 9: return ReadNumber(in);
    case 10: return ReadOutputOperandAlias(in);
    case 11: return ReadEnumerator(in, kPrecisions);
    case 12: return ReadEnumerator(in, kRngAlgorithms);
    case 13: return ReadEnumerator(in, kRngDistributions);
    case 14: return ReadString(in);
    case 15: return ReadTensor(in);
    case 16: return ReadEnumerator(in, kTransposes);
    case 17: return Attribute::OfType(types_.Read(in));
    case 19: return ReadEnumerator(in, kAccuracyModes);
    case 20: {
      const double atol = in.Double();
      const double rtol = in.Double();
      const int64_t ulps = in.Signed();
      return MakeResultAccuracy(atol, rtol, ulps, Read(in));
    }
    case 21: return ReadSubAxis(in);
    case 22: {
      Attribute name = Read(in);
      return MakeAxisReference(std::move(name), in.Unsigned() != 0 ? Read(in) : Attribute());
    }
    case 23: {
      Attribute mesh = Read(in);
      return MakeReplicaGroups(std::move(mesh), Read(in));
    }
    case 24: {
      Attribute name = Read(in);
      return MakeMeshAxis(std::move(name), in.Signed());
    }
    case 25: {
      Attribute axes = Read(in);
      return MakeMesh(std::move(axes), ReadOptional(in));
    }
    default: return {};
  }
}

Attribute AttributeTable::DecodeBuiltin(uint64_t code, Cursor& in) {
  switch (code) {
    case 0: return ReadList(in);
    case 1: return ReadDictionary(in);
    case 2:
    case 3: return ReadString(in);
    case 4: return Read(in);  // A symbol.
    case 6: return Attribute::OfType(types_.Read(in));
    case 7: return Attribute::Bool(true);  // The unit attribute.
    case 8:
    case 9: return ReadNumber(in);
    case 17: return ReadArray(in);
    case 18: return ReadTensor(in);
    default: return {};
  }
}

Attribute AttributeTable::DecodeSdy(uint64_t code, Cursor& in) {
  switch (code) {
    case 0: return ReadList(in);  // Manual axes.
    case 1: {
      Attribute name = ReadString(in);
      return MakeMeshAxis(std::move(name), in.Signed());
    }
    case 2: {
      Attribute axes = ReadList(in);
      return MakeMesh(std::move(axes), DeviceIds(in.SignedList()));
    }
    case 3: return ReadSubAxis(in);
    case 4: {
      Attribute name = ReadString(in);
      return MakeAxisReference(std::move(name), ReadOptional(in));
    }
    case 5: {
      Attribute axes = ReadList(in);
      const bool closed = in.Byte() != 0;
      const Flagged priority = in.UnsignedWithFlag();
      return MakeDimensionSharding(
          std::move(axes), closed,
          priority.flag ? std::optional<int64_t>(priority.value) : std::nullopt);
    }
    case 6: return ReadSharding(in, /*has_unreduced=*/false, /*has_reduction=*/false);
    case 15: return ReadSharding(in, /*has_unreduced=*/true, /*has_reduction=*/false);
    case 17: return ReadSharding(in, /*has_unreduced=*/true, /*has_reduction=*/true);
    case 7:
    case 16: return ReadList(in);                     // A sharding for each value.
    case 8: return Attribute::Ints(in.SignedList());  // The factors of an axis.
    case 9: return ReadList(in);                      // Those of each axis of an array.
    case 10: return ReadShardingRule(in);
    default: return {};
  }
}

// The fields after these are of no use to Tenon.
Attribute AttributeTable::ReadShardingRule(Cursor& in) {
  Attributes rule;
  rule.Set("factor_sizes", Attribute::Ints(in.SignedList()));
  rule.Set("operand_mappings", ReadList(in));
  rule.Set("result_mappings", ReadList(in));
  rule.Set("reduction_factors", Attribute::Ints(in.SignedList()));
  rule.Set("need_replication_factors", Attribute::Ints(in.SignedList()));
  return Attribute::Dictionary(std::move(rule));
}

Attribute AttributeTable::ReadString(Cursor& in) {
  const uint64_t index = in.Unsigned();
  if (!in.CheckIndex(index, strings_.size(), "string")) return {};
  if (strings_[index].empty()) strings_[index] = Attribute::String(file_.strings[index]);
  return strings_[index];
}

Attribute AttributeTable::ReadList(Cursor& in) {
  std::vector<Attribute> values;
  for (uint64_t left = in.Count(); left > 0 && state_.ok(); --left) values.push_back(Read(in));
  return Attribute::List(std::move(values));
}

Attribute AttributeTable::ReadDictionary(Cursor& in) {
  Attributes entries;
  for (uint64_t left = in.Count(); left > 0 && state_.ok(); --left) {
    const Attribute key = Read(in);
    if (const auto* name = key.As<std::string>()) {
      state_.Set(entries, *name, Read(in));
    } else {
      in.Fail("a dictionary has a key that is not a string");
    }
  }
  return Attribute::Dictionary(std::move(entries));
}

Attribute AttributeTable::ReadNumber(Cursor& in) {
  const Type type = types_.Read(in);
  if (type.kind != Type::Kind::kScalar || IsComplex(type.shape.type)) return {};
  return NumberAttribute(type.shape.type, in.Bits(Info(type.shape.type).bits));
}

Attribute AttributeTable::ReadTensor(Cursor& in) {
  const Type type = types_.Read(in);
  if (type.kind != Type::Kind::kTensor && type.kind != Type::Kind::kQuantized) return {};
  absl::StatusOr<Literal> literal = MakeLiteralFromPacked(type.shape, std::string(in.Blob()));
  state_.Fail(literal.status());
  return literal.ok() ? Attribute::Tensor(*std::move(literal)) : Attribute();
}

Attribute AttributeTable::ReadArray(Cursor& in) {
  const Type element = types_.Read(in);
  if (element.kind != Type::Kind::kScalar) return {};
  const auto count = static_cast<int64_t>(in.Count());
  absl::StatusOr<Literal> literal =
      MakeLiteral({element.shape.type, {count}}, std::string(in.Blob()));
  state_.Fail(literal.status());
  return literal.ok() ? Attribute::Tensor(*std::move(literal)) : Attribute();
}

Attribute AttributeTable::ReadSharding(Cursor& in, bool has_unreduced, bool has_reduction) {
  Attribute mesh = Read(in);
  Attribute dimensions = ReadList(in);
  Attribute replicated = ReadList(in);
  Attribute unreduced = has_unreduced ? ReadList(in) : Attribute::List({});
  return MakeSharding(std::move(mesh), std::move(dimensions), std::move(replicated),
                      std::move(unreduced), has_reduction ? in.Signed() : 0);
}

}  // namespace tenon::hlo::bytecode
