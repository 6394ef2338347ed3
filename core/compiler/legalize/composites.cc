#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/legalize/passes.h"
#include "core/compiler/stablehlo/checks/form.h"
#include "core/compiler/stablehlo/normalize.h"

namespace tenon::hlo {
namespace {

// The op that may stand in for a composite of this name, or null. StableHLO's own functions come
// wrapped from a host that would otherwise expand them for complex numbers.
const OpInfo* FindStandIn(absl::string_view name) {
  const bool is_stablehlo = absl::ConsumePrefix(&name, "stablehlo.");
  const OpKind kind = OpKindNamed(name);
  if (is_stablehlo) {
    return IsElementwise(kind) && FindOp(kind)->operands.min == 1 ? FindOp(kind) : nullptr;
  }
  const bool is_known =
      IsElementwise(kind) || kind == OpKind::kChloTopK || kind == OpKind::kChloRaggedDot;
  return is_known && absl::StartsWith(name, "chlo.") ? FindOp(kind) : nullptr;
}

// A composite has no structs, so that of a ragged_dot comes as the list of its fields.
void NameRaggedAxes(Attributes& attributes) {
  constexpr absl::string_view kFields[] = {
      "lhs_batching_dimensions",    "rhs_batching_dimensions", "lhs_contracting_dimensions",
      "rhs_contracting_dimensions", "lhs_ragged_dimensions",   "rhs_group_dimensions"};
  constexpr AttributeName kStruct = "ragged_dot_dimension_numbers";
  const std::vector<Attribute> values = attributes.List(kStruct);
  if (values.size() != std::size(kFields)) return;
  attributes.Take(kStruct);
  for (size_t i = 0; i < values.size(); ++i) attributes.Set(kFields[i], values[i]);
}

// Only the decomposition has been verified, so the op is checked here.
std::optional<Op> Unwrap(const Module& module, Function& function, const Op& composite) {
  const OpInfo* info = FindStandIn(composite.attributes.String("name"));
  if (info == nullptr) return std::nullopt;
  Op op{.kind = info->kind,
        .operands = composite.operands,
        .results = composite.results,
        .attributes = composite.attributes.Dictionary("composite_attributes"),
        .location = composite.location};
  if (op.kind == OpKind::kChloRaggedDot) NameRaggedAxes(op.attributes);
  const bool is_valid = NormalizeAttributes(*info, /*rank=*/0, op.attributes).ok() &&
                        CheckOp(OpView(module, function, op), *info).ok();
  return is_valid ? std::optional(std::move(op)) : std::nullopt;
}

void UnwrapIn(const Module& module, Function& function, Region& region) {
  for (Op& op : region.ops) {
    if (op.kind == OpKind::kComposite) {
      if (std::optional<Op> plain = Unwrap(module, function, op)) op = *std::move(plain);
    }
    for (Region& inner : op.regions) UnwrapIn(module, function, inner);
  }
}

}  // namespace

void UnwrapComposites(Module& module) {
  for (Function& function : module.functions) UnwrapIn(module, function, function.body);
}

}  // namespace tenon::hlo
