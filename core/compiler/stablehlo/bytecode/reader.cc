#include "core/compiler/stablehlo/bytecode/reader.h"

#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/bytecode/attribute_table.h"
#include "core/compiler/stablehlo/bytecode/cursor.h"
#include "core/compiler/stablehlo/bytecode/file.h"
#include "core/compiler/stablehlo/bytecode/location_table.h"
#include "core/compiler/stablehlo/bytecode/type_table.h"
#include "core/compiler/stablehlo/module_builder.h"
#include "core/compiler/stablehlo/op_table.h"

namespace tenon::hlo::bytecode {
namespace {

// The bits that say which fields an op has.
enum OpField : uint8_t {
  kHasAttributes = 0x01,
  kHasResults = 0x02,
  kHasOperands = 0x04,
  kHasSuccessors = 0x08,
  kHasRegions = 0x10,
  kHasUseListOrders = 0x20,
  kHasProperties = 0x40,
};

constexpr absl::string_view kCast = "builtin.unrealized_conversion_cast";

// The properties of the ops that make up a module, which the op table does not have.
constexpr AttributeInfo kModuleProperties[] = {
    {"sym_name", AttributeKind::kString, Default::kAbsent},
    {"sym_visibility", AttributeKind::kString, Default::kAbsent},
};
constexpr AttributeInfo kFunctionProperties[] = {
    {"arg_attrs"}, {"function_type"}, {"res_attrs"}, {"sym_name"}, {"sym_visibility"}};
constexpr AttributeInfo kMeshProperties[] = {{"mesh"}, {"sym_name"}};

// What an entry in the file's table of op names stands for.
struct ResolvedName {
  std::string name;
  int vhlo_version = 0;  // Zero in other dialects.
  absl::Span<const AttributeInfo> properties;
};

ResolvedName ResolveVhlo(absl::string_view versioned) {
  const size_t suffix = versioned.rfind("_v");
  const absl::string_view name = versioned.substr(0, suffix);
  int version = 0;
  if (suffix != absl::string_view::npos &&
      absl::SimpleAtoi(versioned.substr(suffix + 2), &version) && version >= 1) {
    if (name == "func" && version == 1) return {"func", version, kFunctionProperties};
    if (name == "return" && version == 1) return {"return", version};
    const OpInfo* info = FindOp(OpKindNamed(name));
    if (info != nullptr && version <= info->versions) {
      return {std::string(name), version, info->attributes};
    }
  }
  return {absl::StrCat("vhlo.", versioned)};
}

ResolvedName Resolve(const OpName& op) {
  constexpr size_t kMaxNameBytes = 64;
  const absl::string_view short_name = op.name.substr(0, kMaxNameBytes);
  if (op.dialect == "vhlo") return ResolveVhlo(short_name);
  const std::string full_name = absl::StrCat(op.dialect.substr(0, kMaxNameBytes), ".", short_name);
  ResolvedName kind{std::string(ShortName(full_name))};
  if (kind.name == "module") kind.properties = kModuleProperties;
  if (kind.name == "sdy.mesh") kind.properties = kMeshProperties;
  if (const OpInfo* info = FindOp(OpKindNamed(kind.name))) kind.properties = info->attributes;
  return kind;
}

void SkipUseListOrders(Cursor& in, size_t values) {
  for (uint64_t left = values > 1 ? in.Count() : 1; left > 0; --left) {
    if (values > 1) in.Unsigned();  // Which value.
    for (uint64_t uses = in.CheckCount(in.UnsignedWithFlag().value); uses > 0; --uses) {
      in.Unsigned();
    }
  }
}

class Reader {
 public:
  Reader(ReadState& state, const File& file)
      : state_(state),
        file_(file),
        types_(state, file),
        attributes_(state, file, types_),
        locations_(state, file),
        builder_(state) {
    for (const OpName& name : file.op_names) kinds_.push_back(Resolve(name));
  }

  absl::StatusOr<Module> ReadModule() {
    Cursor in(state_, file_.ops);
    const Flagged ops = in.UnsignedWithFlag();
    if (ops.value != 1 || ops.flag) in.Fail("it must hold exactly one module");
    Op module = ReadOp(in, /*is_module=*/true);
    if (module.name() != "module") in.Fail("its outermost op is not a module");
    return builder_.Finish(std::move(module.attributes));
  }

 private:
  // A region numbers its values after all of those of the regions around it, even the ones that
  // are not defined yet.
  struct Scope {
    uint64_t first = 0;
    uint64_t capacity = 0;
    std::vector<ValueId> values;
  };

  Op ReadOp(Cursor& in, bool is_module = false) {
    Op op;
    const uint64_t name = in.Unsigned();
    if (!in.CheckIndex(name, kinds_.size(), "op name")) return op;
    op.SetName(kinds_[name].name);
    const uint8_t fields = in.Byte();
    op.location = locations_.Read(in);
    if ((fields & kHasAttributes) != 0) {
      const Attribute dictionary = attributes_.Read(in);
      if (const auto* entries = dictionary.As<Attributes>()) state_.SetAll(op.attributes, *entries);
    }
    if ((fields & kHasProperties) != 0) ReadProperties(in, kinds_[name], op);
    std::vector<Type> result_types;
    if ((fields & kHasResults) != 0) result_types = types_.ReadList(in);
    if ((fields & kHasOperands) != 0) {
      op.operands.resize(in.Count());
      for (ValueId& operand : op.operands) operand = ReadValue(in);
    }
    if ((fields & kHasSuccessors) != 0) in.Fail("an op branches to a block");
    if ((fields & kHasUseListOrders) != 0) SkipUseListOrders(in, result_types.size());
    if ((fields & kHasRegions) != 0) ReadRegions(in, op, is_module);
    if (op.name() == kCast) {
      DefineAliases(in, op, result_types);
    } else {
      for (Type& type : result_types) op.results.push_back(DefineValue(in, std::move(type)));
    }
    return op;
  }

  void ReadProperties(Cursor& in, const ResolvedName& kind, Op& op) {
    const uint64_t index = in.Unsigned();
    if (!in.CheckIndex(index, file_.properties.size(), "property list")) return;
    Cursor values(state_, file_.properties[index]);
    const bool is_vhlo = kind.vhlo_version != 0;
    for (const AttributeInfo& info : kind.properties) {
      const bool in_this_version =
          info.first_version <= kind.vhlo_version && kind.vhlo_version <= info.last_version;
      if (is_vhlo && !in_this_version) continue;
      if (is_vhlo || info.fallback == Default::kRequired) {
        state_.Set(op.attributes, info.name, attributes_.Read(values));
      } else if (const Attribute value = attributes_.ReadOptional(values); !value.empty()) {
        state_.Set(op.attributes, info.name, value);
      }
    }
    if (is_vhlo && !values.AtEnd()) in.Fail(absl::StrCat(FullName(op), " has too many attributes"));
  }

  void ReadRegions(Cursor& outer, Op& op, bool is_module) {
    const auto [count, isolated] = outer.UnsignedWithFlag();
    std::optional<Cursor> section;
    if (isolated && file_.version >= kNestedSections) {
      section.emplace(state_, outer.NextSection(file_.start).payload);
    }
    Cursor& in = section ? *section : outer;
    std::vector<Scope> hidden;
    if (isolated) scopes_.swap(hidden);
    for (uint64_t left = in.CheckCount(count); left > 0 && state_.ok(); --left) {
      op.regions.push_back(ReadRegion(in, is_module));
    }
    if (isolated) scopes_.swap(hidden);
  }

  Region ReadRegion(Cursor& in, bool is_module) {
    Region region;
    const uint64_t blocks = in.Unsigned();
    if (blocks > 1) in.Fail("a region has more than one block");
    if (blocks != 1) return region;
    std::optional<ReadState::Nested> nested;
    if (!is_module) nested.emplace(state_, ReadState::Nested::kRegion);
    const uint64_t first = scopes_.empty() ? 0 : scopes_.back().first + scopes_.back().capacity;
    scopes_.push_back({first, in.Count()});

    const auto [op_count, has_arguments] = in.UnsignedWithFlag();
    if (has_arguments && is_module) in.Fail("the module has arguments");
    if (has_arguments) ReadArguments(in, region);
    for (uint64_t left = in.CheckCount(op_count); left > 0 && state_.ok(); --left) {
      Op op = ReadOp(in);
      if (is_module) {
        builder_.AddSymbol(std::move(op));
      } else if (op.name() != kCast) {
        builder_.AddOp(std::move(op), region);
      }
    }
    scopes_.pop_back();
    return region;
  }

  void ReadArguments(Cursor& in, Region& region) {
    for (uint64_t left = in.Count(); left > 0 && state_.ok(); --left) {
      const auto [type, has_location] = file_.version >= kOptionalArgumentLocations
                                            ? in.UnsignedWithFlag()
                                            : Flagged{in.Unsigned(), true};
      region.arguments.push_back(DefineValue(in, types_.At(in, type)));
      if (has_location) in.Unsigned();
    }
    if (file_.version >= kUseListOrders && in.Byte() != 0) {
      SkipUseListOrders(in, region.arguments.size());
    }
  }

  ValueId ReadValue(Cursor& in) {
    const uint64_t number = in.Unsigned();
    for (size_t i = scopes_.size(); i-- > 0;) {
      const uint64_t position = number - scopes_[i].first;
      if (position < scopes_[i].values.size()) return scopes_[i].values[position];
    }
    in.Fail("an op uses a value that is not defined before it");
    return 0;
  }

  ValueId DefineValue(Cursor& in, Type type) {
    const ValueId value = builder_.AddValue(std::move(type));
    Number(in, value);
    return value;
  }

  // A cast carries values between dialects, whose types are the same once read.
  void DefineAliases(Cursor& in, const Op& cast, const std::vector<Type>& types) {
    if (types.size() != cast.operands.size() || !cast.regions.empty()) {
      in.Fail("a cast between dialects must have one result for each operand, and no region");
    }
    for (size_t i = 0; i < types.size() && state_.ok(); ++i) {
      const Type& from = builder_.TypeOf(cast.operands[i]);
      if (from != types[i]) {
        state_.Fail(Unimplemented("%s: it changes %s to %s", Describe(cast), ToString(from),
                                  ToString(types[i])));
      }
      Number(in, cast.operands[i]);
    }
  }

  void Number(Cursor& in, ValueId value) {
    if (scopes_.empty() || scopes_.back().values.size() >= scopes_.back().capacity) {
      return in.Fail("a region has more values than it declares");
    }
    scopes_.back().values.push_back(value);
  }

  ReadState& state_;
  const File& file_;
  TypeTable types_;
  AttributeTable attributes_;
  LocationTable locations_;
  ModuleBuilder builder_;
  std::vector<ResolvedName> kinds_;
  std::vector<Scope> scopes_;
};

}  // namespace

absl::StatusOr<Module> Read(absl::string_view bytes) {
  ReadState state(bytes.size());
  const File file = IndexFile(state, bytes);
  TENON_RETURN_IF_ERROR(state.status());
  for (const OpName& op : file.op_names) {
    if (op.dialect != "stablehlo" && op.dialect != "func") continue;
    return Unimplemented(
        "the bytecode holds %s.%.64s, whose encoding is not stable. Send the program as text, or "
        "as a portable artifact (stablehlo.serialize_portable_artifact)",
        op.dialect, op.name);
  }
  return Reader(state, file).ReadModule();
}

}  // namespace tenon::hlo::bytecode
