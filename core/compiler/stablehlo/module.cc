#include "core/compiler/stablehlo/module.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tenon::hlo {
namespace {

std::string At(const Location& location, const std::string& what) {
  return location.known() ? absl::StrCat(ToString(location), ": ", what) : what;
}

}  // namespace

void Op::SetName(absl::string_view name) {
  kind = OpKindNamed(name);
  unknown_name = std::string(kind == OpKind::kUnknown ? name : "");
}

ValueId Function::AddValue(Type type) {
  value_types.push_back(std::move(type));
  return static_cast<ValueId>(value_types.size() - 1);
}

const Function* Module::Find(absl::string_view function_name) const {
  const auto found =
      std::partition_point(functions.begin(), functions.end(),
                           [&](const Function& function) { return function.name < function_name; });
  return found != functions.end() && found->name == function_name ? &*found : nullptr;
}

AttributeName CalleeAttribute(const Op& op) {
  if (op.kind == OpKind::kComposite) return "decomposition";
  return "callee";
}

std::vector<absl::string_view> Callees(const Op& op) {
  if (op.kind == OpKind::kCustomCall) return op.attributes.Strings("called_computations");
  if (op.kind != OpKind::kCall && op.kind != OpKind::kComposite) return {};
  return {op.attributes.String(CalleeAttribute(op))};
}

// Programs for StableHLO before 1.3 keep it under a name of their own.
const Attributes& BackendConfig(const Op& op) {
  if (op.attributes.Has("mhlo.backend_config"))
    return op.attributes.Dictionary("mhlo.backend_config");
  return op.attributes.Dictionary("backend_config");
}

std::string ToString(const Location& location) {
  constexpr size_t kMaxPathBytes = 4096;
  if (!location.known()) return "";
  const std::string place = absl::StrCat(location.line, ":", location.column);
  if (location.file == nullptr) return "line " + place;
  return absl::StrCat(location.file->substr(0, kMaxPathBytes), ":", place);
}

std::string FullName(const Op& op) {
  if (absl::StrContains(op.name(), '.')) return std::string(op.name());
  return absl::StrCat(op.kind == OpKind::kCall ? "func." : "stablehlo.", op.name());
}

std::string Describe(const Op& op) { return At(op.location, FullName(op)); }

std::string Describe(const Function& function) {
  return At(function.location, "function @" + function.name);
}

}  // namespace tenon::hlo
