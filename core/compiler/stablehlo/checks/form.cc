#include "core/compiler/stablehlo/checks/form.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/print.h"

namespace tenon::hlo {
namespace {

absl::Status CheckCount(size_t found, Count allowed, absl::string_view what) {
  if (found >= allowed.min && found <= allowed.max) return absl::OkStatus();
  return Invalid("the number of %s is %d; expected %s%d", what, found,
                 allowed.min == allowed.max ? "" : "at least ", allowed.min);
}

std::string KindNames(KindSet kinds) {
  // In the order of ElementKind.
  constexpr absl::string_view kNames[] = {"boolean", "signed integer", "unsigned integer",
                                          "floating-point", "complex"};
  std::vector<absl::string_view> names;
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if ((kinds & SetOf(static_cast<ElementKind>(i))) != 0) names.push_back(kNames[i]);
  }
  return absl::StrJoin(names, " or ");
}

absl::Status CheckTensors(const OpView& op, KindSet kinds) {
  for (int i = 0; i < op.operand_count(); ++i) {
    if (op.operand_type(i).kind == Type::Kind::kTensor) continue;
    return Invalid("operand %d has type %s; expected a tensor", i, ToString(op.operand_type(i)));
  }
  for (int i = 0; i < op.result_count(); ++i) {
    if (op.result_type(i).kind == Type::Kind::kTensor) continue;
    return Invalid("result %d has type %s; expected a tensor", i, ToString(op.result_type(i)));
  }
  if (op.operand_count() > 0 && (kinds & SetOf(Info(op.operand(0).type).kind)) == 0) {
    return Invalid("operand 0 has type %s; expected %s elements", ToString(op.operand(0)),
                   KindNames(kinds));
  }
  return absl::OkStatus();
}

bool IsAllowedString(const Attribute& value, Enumerators enumerators) {
  const auto* string = value.As<std::string>();
  if (string == nullptr) return false;
  return enumerators.empty() ||
         (!string->empty() && std::ranges::count(enumerators, absl::string_view(*string)) > 0);
}

bool AreAllowedStrings(const Attribute& value, Enumerators enumerators) {
  const auto* list = value.As<std::vector<Attribute>>();
  return list != nullptr && std::ranges::all_of(*list, [&](const Attribute& element) {
           return IsAllowedString(element, enumerators);
         });
}

// Bounded, so that sums of a few cannot overflow.
bool AreAllowedInts(const Attribute& value, int per_axis) {
  const auto* ints = value.As<Dims>();
  return ints != nullptr && ints->size() <= per_axis * kMaxRank &&
         std::ranges::all_of(
             *ints, [](int64_t x) { return x >= -kMaxTensorBytes && x <= kMaxTensorBytes; });
}

// What `value` should have been, or nothing if it is of the right kind.
absl::string_view Mismatch(const AttributeInfo& info, const Attribute& value) {
  switch (info.kind) {
    case AttributeKind::kBool: return value.As<bool>() ? "" : "a boolean";
    case AttributeKind::kInt: return value.As<int64_t>() ? "" : "an integer";
    case AttributeKind::kFloat: return value.As<double>() ? "" : "a floating-point number";
    case AttributeKind::kString: return IsAllowedString(value, info.enumerators) ? "" : "a string";
    case AttributeKind::kStrings:
      return AreAllowedStrings(value, info.enumerators) ? "" : "a list of strings";
    case AttributeKind::kInts:
      return AreAllowedInts(value, 1) ? "" : "a list of at most 64 integers, none beyond 2^56";
    case AttributeKind::kPairs:
      return AreAllowedInts(value, 2) ? "" : "a pair of integers for each axis, none beyond 2^56";
    case AttributeKind::kTensor: return value.As<Literal>() ? "" : "a dense tensor";
    case AttributeKind::kList: return value.As<std::vector<Attribute>>() ? "" : "a list";
    case AttributeKind::kDictionary: return value.As<Attributes>() ? "" : "a struct or dictionary";
    case AttributeKind::kAnything: break;
  }
  return "";
}

absl::Status CheckAttribute(const AttributeInfo& info, const Attributes& attributes) {
  const Attribute* value = attributes.Find(info.name);
  if (value == nullptr) {
    if (info.fallback == Default::kAbsent) return absl::OkStatus();
    return Invalid("the attribute `%s` is missing", info.name);
  }
  std::string expected(Mismatch(info, *value));
  if (expected.empty()) return absl::OkStatus();
  if (!info.enumerators.empty()) {
    const Enumerators names = info.enumerators.subspan(info.enumerators[0].empty() ? 1 : 0);
    absl::StrAppend(&expected, " from ", absl::StrJoin(names, ", "));
  }
  return Invalid("`%s` is %s; expected %s", info.name, ToString(*value), expected);
}

}  // namespace

absl::Status CheckType(const Type& type) {
  switch (type.kind) {
    case Type::Kind::kToken: return absl::OkStatus();
    case Type::Kind::kTensor:
    case Type::Kind::kBuffer:
      if (!HasDynamicSize(type)) return CheckShape(type.shape);
      return Unimplemented(
          "%s has a dynamic size that does not follow from constants; give every size",
          ToString(type));
    case Type::Kind::kTuple:
    case Type::Kind::kFuture:
      for (const Type& element : type.elements) TENON_RETURN_IF_ERROR(CheckType(element));
      return absl::OkStatus();
    default:
      return Unimplemented(
          "values of type %s are not supported; expected a tensor with a rank and one of "
          "StableHLO's element types, such as tensor<f32>",
          ToString(type));
  }
}

absl::Status CheckForm(const OpView& view, const OpInfo& info) {
  const Op& op = view.op();
  TENON_RETURN_IF_ERROR(CheckCount(op.operands.size(), info.operands, "operands"));
  TENON_RETURN_IF_ERROR(CheckCount(op.results.size(), info.results, "results"));
  TENON_RETURN_IF_ERROR(CheckCount(op.regions.size(), info.regions, "regions"));
  if (info.kinds != kAnyValues) TENON_RETURN_IF_ERROR(CheckTensors(view, info.kinds));
  for (const AttributeInfo& attribute : info.attributes) {
    TENON_RETURN_IF_ERROR(CheckAttribute(attribute, op.attributes));
  }
  return absl::OkStatus();
}

absl::Status CheckOp(const OpView& view, const OpInfo& info) {
  TENON_RETURN_IF_ERROR(CheckForm(view, info));
  return info.check != nullptr ? info.check(view) : absl::OkStatus();
}

}  // namespace tenon::hlo
