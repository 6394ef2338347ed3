#include "core/compiler/stablehlo/verify.h"

#include <vector>

#include "core/base/status.h"
#include "core/compiler/stablehlo/call_graph.h"
#include "core/compiler/stablehlo/checks/checks.h"
#include "core/compiler/stablehlo/checks/form.h"

namespace tenon::hlo {
namespace {

// Replaces the values that mean "work it out from the operand".
void Settle(const Function& function, Op& op) {
  if (op.kind == OpKind::kCompare && op.attributes.String("compare_type") == "NOTYPE") {
    const ElementType type = function.value_types[op.operands[0]].shape.type;
    op.attributes.Set("compare_type", Attribute::String(NaturalComparison(type)));
  } else if (op.kind == OpKind::kSort && op.attributes.Int("dimension") < 0) {
    const int rank = function.value_types[op.operands[0]].shape.rank();
    op.attributes.Set("dimension", Attribute::Int(op.attributes.Int("dimension") + rank));
  }
}

class FunctionVerifier {
 public:
  FunctionVerifier(const Module& module, Function& function)
      : module_(module), function_(function), checked_(function.value_types.size()) {}

  absl::Status Verify() {
    // Ops come first, so that an error about an argument's type names an op that uses it.
    TENON_RETURN_IF_ERROR(VerifyRegion(function_.body));
    absl::Status status = CheckTypes(function_.body.arguments);
    status.Update(
        CheckValueTypes(function_, function_.body.results, function_.result_types, "it returns"));
    return status.ok() ? status : WithContext(status, Describe(function_));
  }

 private:
  absl::Status VerifyRegion(Region& region) {
    for (Op& op : region.ops) {
      const OpInfo* info = FindOp(op.kind);
      if (info == nullptr) return UnknownOp(op);
      absl::Status status = CheckTypes(op);
      if (status.ok()) status = CheckOp(OpView(module_, function_, op), *info);
      if (!status.ok()) return WithContext(status, Describe(op));
      Settle(function_, op);
      for (Region& inner : op.regions) TENON_RETURN_IF_ERROR(VerifyRegion(inner));
    }
    return absl::OkStatus();
  }

  absl::Status CheckTypes(const Op& op) {
    TENON_RETURN_IF_ERROR(CheckTypes(op.operands));
    for (const Region& region : op.regions) {
      TENON_RETURN_IF_ERROR(CheckTypes(region.arguments));
      TENON_RETURN_IF_ERROR(CheckTypes(region.results));
    }
    return CheckTypes(op.results);
  }

  absl::Status CheckTypes(const std::vector<ValueId>& values) {
    for (ValueId value : values) {
      if (!checked_[value]) TENON_RETURN_IF_ERROR(CheckType(function_.value_types[value]));
      checked_[value] = true;
    }
    return absl::OkStatus();
  }

  const Module& module_;
  Function& function_;
  std::vector<bool> checked_;  // Whether each value's type has passed.
};

}  // namespace

absl::Status Verify(Module& module) {
  const Function* main = module.Find("main");
  if (main == nullptr) return Invalid("the module has no function named @main, which is its entry");
  if (!main->has_body) return Invalid("%s: it has no body", Describe(*main));
  for (Function& function : module.functions) {
    if (function.has_body) TENON_RETURN_IF_ERROR(FunctionVerifier(module, function).Verify());
  }
  return CheckCallGraph(module);
}

}  // namespace tenon::hlo
