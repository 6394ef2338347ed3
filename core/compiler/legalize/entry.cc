#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_join.h"
#include "core/base/hash_table.h"
#include "core/base/status.h"
#include "core/compiler/legalize/passes.h"
#include "core/compiler/stablehlo/module_builder.h"

namespace tenon::hlo {
namespace {

using Rename = absl::FunctionRef<std::string(absl::string_view)>;

// "@a, @b", with a long list cut short.
std::string ListOf(std::vector<absl::string_view> names) {
  constexpr size_t kMaxNames = 20;
  const bool is_long = names.size() > kMaxNames;
  if (is_long) names.resize(kMaxNames);
  for (absl::string_view& name : names) name = name.substr(0, 99);
  return Format("@%s%s", absl::StrJoin(names, ", @"), is_long ? " ..." : "");
}

absl::StatusOr<std::string> ChooseEntry(const Module& module, absl::string_view requested) {
  if (module.Find(requested) != nullptr) return std::string(requested);
  std::vector<absl::string_view> all;
  all.reserve(module.functions.size());
  for (const Function& function : module.functions) all.emplace_back(function.name);
  if (all.empty()) return Invalid("the module has no function; its entry should be @main");
  if (!requested.empty()) {
    return Invalid("the module has no function named @%.99s; it has %s", requested, ListOf(all));
  }
  std::vector<absl::string_view> candidates = module.attributes.Strings(kPublicFunctions);
  if (candidates.empty()) candidates = all;
  if (candidates.size() == 1) return std::string(candidates[0]);
  return Invalid(
      "the module has no function named @main, and any of %s could be its entry. Call one @main, "
      "or choose it with `tenon run --function NAME`",
      ListOf(candidates));
}

void RenameCallees(Region& region, Rename rename) {
  for (Op& op : region.ops) {
    if (op.kind == OpKind::kCall || op.kind == OpKind::kComposite) {
      const AttributeName key = CalleeAttribute(op);
      op.attributes.Set(key, Attribute::String(rename(op.attributes.String(key))));
    } else if (op.kind == OpKind::kCustomCall) {
      std::vector<Attribute> callees;
      for (absl::string_view name : op.attributes.Strings("called_computations")) {
        callees.push_back(Attribute::String(rename(name)));
      }
      op.attributes.Set("called_computations", Attribute::List(std::move(callees)));
    }
    for (Region& inner : op.regions) RenameCallees(inner, rename);
  }
}

// Swaps the names `entry` and "main", and keeps only what the entry reaches.
void MakeMain(Module& module, const std::string& entry) {
  const auto swapped = [&](absl::string_view name) {
    return name == entry ? "main" : name == "main" ? entry : std::string(name);
  };
  HashSet<std::string> reached = {entry};
  std::vector<std::string> pending = {entry};
  while (!pending.empty()) {
    const Function* found = module.Find(pending.back());
    pending.pop_back();
    if (found == nullptr) continue;  // The verifier says so.
    Function& function = module.functions[found - module.functions.data()];
    RenameCallees(function.body, [&](absl::string_view callee) {
      if (reached.emplace(callee).second) pending.emplace_back(callee);
      return swapped(callee);
    });
  }
  std::erase_if(module.functions, [&](const Function& one) { return !reached.contains(one.name); });
  for (Function& function : module.functions) function.name = swapped(function.name);
  std::ranges::sort(module.functions, {}, &Function::name);
}

}  // namespace

absl::Status SelectEntry(Module& module, absl::string_view requested) {
  if (requested.empty() && module.Find("main") != nullptr) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const std::string entry, ChooseEntry(module, requested));
  MakeMain(module, entry);
  module.name = entry;
  return absl::OkStatus();
}

}  // namespace tenon::hlo
