#include "core/compiler/stablehlo/write.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/format.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/mesh.h"
#include "core/compiler/stablehlo/op_table.h"
#include "core/compiler/stablehlo/print.h"

namespace tenon::hlo {
namespace {

using Texts = std::vector<std::string>;

// The struct that holds an op's dimension numbers, which a Module has flattened.
struct Numbers {
  OpKind op;
  absl::string_view opening;
};

constexpr Numbers kNumbers[] = {
    {OpKind::kConvolution, "dimension_numbers = #stablehlo.conv<raw "},
    {OpKind::kDotGeneral, "dot_dimension_numbers = #stablehlo.dot<"},
    {OpKind::kDynamicConv, "dimension_numbers = #stablehlo.conv<raw "},
    {OpKind::kDynamicGather, "dimension_numbers = #stablehlo.gather<"},
    {OpKind::kGather, "dimension_numbers = #stablehlo.gather<"},
    {OpKind::kScatter, "scatter_dimension_numbers = #stablehlo.scatter<"},
};

bool IsDimensionNumber(absl::string_view name) {
  return absl::StrContains(name, "_dim") || name == "start_index_map";
}

std::string Quoted(absl::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    quoted += is_plain ? std::string(1, c) : Format("\\%02X", c);
  }
  return quoted + '"';
}

// Nested lists of the elements from `next` on.
std::string Nested(absl::Span<const int64_t> dims, absl::FunctionRef<std::string()> next) {
  if (dims.empty()) return next();
  Texts items(dims[0]);
  for (std::string& item : items) item = Nested(dims.subspan(1), next);
  return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
}

std::string Dense(const Shape& shape, const std::string& elements) {
  return absl::StrCat("dense<", Product(shape.dims) == 0 ? "" : elements, "> : ", ToString(shape));
}

std::string Dense(const Literal& literal) {
  const ElementType type = literal.shape.type;
  if (Product(literal.shape.dims) == 0) return Dense(literal.shape, "");
  if (Info(type).bits >= 8) {
    return Dense(literal.shape, absl::StrCat("\"0x", absl::BytesToHexString(*literal.bytes), "\""));
  }
  int64_t index = 0;
  return Dense(literal.shape, Nested(literal.is_splat ? Dims() : literal.shape.dims, [&] {
                 const uint64_t bits = ElementBits(literal, index++);
                 return IsFloat(type) ? Format("0x%X", bits)
                                      : absl::StrCat(DecodeInteger(type, bits));
               }));
}

std::string Matrix(const Dims& values, int64_t columns) {
  const Shape shape{ElementType::kI64, {std::ssize(values) / columns, columns}};
  auto next = values.begin();
  return Dense(shape, Nested(shape.dims, [&] { return absl::StrCat(*next++); }));
}

std::string Enumerator(absl::string_view attribute, absl::string_view value) {
  if (attribute == "compare_type") attribute = "comparison_type";
  if (attribute == "precision_config") attribute = "precision";
  if (attribute == "transpose_a") attribute = "transpose";
  return absl::StrCat("#stablehlo<", attribute, " ", value, ">");
}

// Hosts show only StableHLO's own ops, so one of another dialect appears as a call of its name.
Op InStablehlo(Op op) {
  if (absl::EndsWith(op.name(), ".constant")) op.kind = OpKind::kConstant;
  if (!absl::StrContains(op.name(), '.')) return op;
  Op call{OpKind::kCustomCall, op.operands, op.results};
  call.attributes.Set("call_target_name", Attribute::String(op.name()));
  return call;
}

class FunctionWriter {
 public:
  FunctionWriter(const Module& module, const Function& function, std::string& text)
      : module_(module), function_(function), text_(text), names_(function.value_types.size()) {
    std::iota(names_.begin(), names_.end(), 0);
  }

  void Write() {
    absl::StrAppend(&text_, "func.func ", function_.name == "main" ? "" : "private ", "@",
                    Quoted(function_.name), Arguments(function_.body), " -> ",
                    Types(function_.body.results), " {\n");
    WriteBody(function_.body, "func.return");
  }

 private:
  std::string Uses(const std::vector<ValueId>& values) const {
    return absl::StrJoin(values, ", ", [&](std::string* out, ValueId value) {
      absl::StrAppend(out, "%", names_[value]);
    });
  }

  std::string Join(const std::vector<ValueId>& values, bool with_names) const {
    return "(" +
           absl::StrJoin(values, ", ",
                         [&](std::string* out, ValueId value) {
                           absl::StrAppend(out, with_names ? Uses({value}) + ": " : "",
                                           ToString(function_.value_types[value]));
                         }) +
           ")";
  }

  std::string Types(const std::vector<ValueId>& values) const { return Join(values, false); }
  std::string Arguments(const Region& region) const { return Join(region.arguments, true); }

  void WriteBody(const Region& region, absl::string_view terminator) {
    for (const Op& op : region.ops) {
      if (op.kind == OpKind::kSdyConstant || !absl::StartsWith(op.name(), "sdy.")) {
        WriteOp(InStablehlo(op));
      } else if (!op.results.empty()) {
        names_[op.results[0]] = names_[op.operands[0]];
      }
    }
    absl::StrAppend(&text_, Quoted(terminator), "(", Uses(region.results),
                    ") : ", Types(region.results), " -> ()\n}");
  }

  void WriteOp(const Op& op) {
    absl::StrAppend(&text_, Uses(op.results), op.results.empty() ? "" : " = ", Quoted(FullName(op)),
                    "(", Uses(op.operands), ") ");
    for (const Region& region : op.regions) {
      absl::StrAppend(&text_, &region == &op.regions[0] ? "(" : ", ", "{ ^bb0", Arguments(region),
                      ":\n");
      WriteBody(region, "stablehlo.return");
    }
    absl::StrAppend(&text_, op.regions.empty() ? "{" : ") {", absl::StrJoin(AttributesOf(op), ", "),
                    "} : ", Types(op.operands), " -> ", Types(op.results), "\n");
  }

  Texts AttributesOf(const Op& op) const {
    const Numbers* numbers = std::ranges::find(kNumbers, op.kind, &Numbers::op);
    Texts attributes;
    Texts fields;
    for (const AttributeInfo& info : FindOp(op.kind)->attributes) {
      if (!op.attributes.Has(info.name)) continue;
      if (numbers != std::end(kNumbers) && IsDimensionNumber(info.name)) {
        fields.push_back(absl::StrCat(info.name, " = ", ToString(*op.attributes.Find(info.name))));
      } else if (const std::string value = ValueOf(op.attributes, info); !value.empty()) {
        attributes.push_back(absl::StrCat(
            info.name == "channel_id" ? "channel_handle" : absl::string_view(info.name), " = ",
            value));
      }
    }
    if (!fields.empty())
      attributes.push_back(absl::StrCat(numbers->opening, absl::StrJoin(fields, ", "), ">"));
    return attributes;
  }

  // Empty for one that is left out.
  std::string ValueOf(const Attributes& all, const AttributeInfo& info) const {
    const AttributeName name = info.name;
    if (name == "channel_id") {
      if (all.Int(name) == 0 && !all.Has("channel_type")) return "";
      return Format("#stablehlo.channel_handle<handle = %d, type = %d>", all.Int(name),
                    all.Has("channel_type") ? all.Int("channel_type") : 1);
    }
    if (name == "channel_type" || name == "api_version" || name == "backend_config") return "";
    if (name == "use_global_device_ids" || name == "has_dynamic_root")
      return all.Bool(name) ? "unit" : "";
    if (name == "replica_groups" && all.Find(name)->As<Attributes>())
      return MeshGroups(all.Dictionary(name));
    if (name == "callee") return "@" + Quoted(all.String(name));
    return ValueOfKind(all, info);
  }

  static std::string ValueOfKind(const Attributes& all, const AttributeInfo& info) {
    const AttributeName name = info.name;
    switch (info.kind) {
      case AttributeKind::kBool: return all.Bool(name) ? "true" : "false";
      case AttributeKind::kInt:
        return absl::StrCat(all.Int(name), absl::EndsWith(name, "_bits") ? " : i32" : "");
      case AttributeKind::kFloat: return Format("%.9e : f32", all.Float(name));
      case AttributeKind::kString:
        return info.enumerators.empty() ? Quoted(all.String(name))
                                        : Enumerator(name, all.String(name));
      case AttributeKind::kInts: return Array(name == "window_reversal", all.Ints(name));
      case AttributeKind::kPairs: return Matrix(all.Ints(name), 2);
      case AttributeKind::kStrings:
        return "[" +
               absl::StrJoin(all.Strings(name), ", ",
                             [&](std::string* out, absl::string_view item) {
                               *out += info.enumerators.empty() ? "@" + Quoted(item)
                                                                : Enumerator(name, item);
                             }) +
               "]";
      default: return all.Find(name)->As<Literal>() ? Dense(all.Tensor(name)) : "";
    }
  }

  static std::string Array(bool is_boolean, const Dims& values) {
    const std::string items = absl::StrJoin(values, ", ", [&](std::string* out, int64_t value) {
      *out += !is_boolean ? absl::StrCat(value) : value != 0 ? "true" : "false";
    });
    return absl::StrCat("array<", is_boolean ? "i1" : "i64", items.empty() ? "" : ": ", items, ">");
  }

  std::string MeshGroups(const Attributes& groups) const {
    const int64_t devices = module_.attributes.Int("mhlo.num_partitions");
    const absl::StatusOr<std::vector<Dims>> rows = GroupsAlongAxes(module_, groups, devices);
    if (!rows.ok()) return "";
    Dims all;
    for (const Dims& row : *rows) all.insert(all.end(), row.begin(), row.end());
    return Matrix(all, rows->front().size());
  }

  const Module& module_;
  const Function& function_;
  std::string& text_;
  std::vector<ValueId> names_;  // An op that only annotates a value shares its name.
};

}  // namespace

std::string Write(const Module& module) {
  std::string text = Format(
      "module @%s attributes {mhlo.num_partitions = %d : i32, mhlo.num_replicas = %d : i32} {\n",
      Quoted(module.name.empty() ? "main" : module.name),
      module.attributes.Int("mhlo.num_partitions"), module.attributes.Int("mhlo.num_replicas"));
  for (const Function& function : module.functions) {
    if (function.has_body) FunctionWriter(module, function, text).Write();
    text += "\n";
  }
  return text + "}\n";
}

}  // namespace tenon::hlo
