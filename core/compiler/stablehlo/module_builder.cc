#include "core/compiler/stablehlo/module_builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/normalize.h"
#include "core/compiler/stablehlo/op_table.h"

namespace tenon::hlo {

absl::string_view ShortName(absl::string_view name) {
  constexpr size_t kMaxNameBytes = 128;  // Longer than any op's: the rest is only for an error.
  if (name == "func.func" || name == "func.call" || name == "func.return" || name == "sdy.return" ||
      name == "builtin.module" || name == "arith.constant") {
    return name.substr(name.find('.') + 1);
  }
  return absl::StripPrefix(name, "stablehlo.").substr(0, kMaxNameBytes);
}

ValueId ModuleBuilder::AddValue(Type type) {
  value_types_.push_back(std::move(type));
  return static_cast<ValueId>(value_types_.size() - 1);
}

void ModuleBuilder::AddOp(Op op, Region& region) {
  if (!state_.ok()) return;
  if (!region.ops.empty() && region.ops.back().name() == "return") {
    return Fail(op, Invalid("it follows a return, which must be the last op of its region"));
  }
  if (op.kind !=
      OpKind::kGetTupleElement) {  // Its check looks at one element, however many there are.
    for (ValueId operand : op.operands) state_.Use(TypeOf(operand));
  }
  for (Region& inner : op.regions) RemoveTerminator(op, inner);
  if (const OpInfo* info = FindOp(op.kind)) {
    const int rank = op.operands.empty() ? 0 : TypeOf(op.operands[0]).shape.rank();
    Fail(op, NormalizeAttributes(*info, rank, op.attributes));
  }
  region.ops.push_back(std::move(op));
}

void ModuleBuilder::AddSymbol(Op op) {
  if (!state_.ok()) return;
  if (op.name() == "func") op.SetName("func.func");
  if (op.name() == "module") op.SetName("builtin.module");
  if ((op.name() != "func.func" && op.name() != "sdy.mesh") || !op.results.empty()) {
    return Fail(op, Invalid("a module holds only functions and meshes; put ops inside @main"));
  }
  const absl::string_view name = op.attributes.String("sym_name");
  if (name.empty()) return Fail(op, Invalid("it has no name"));
  if (!symbols_.emplace(name).second) return Fail(op, Invalid("@%.999s is defined twice", name));
  if (op.name() == "sdy.mesh") {
    module_.meshes.Set(name, op.attributes.Take("mesh"));
  } else {
    AddFunction(op, name);
  }
  value_types_.clear();
}

absl::StatusOr<Module> ModuleBuilder::Finish(Attributes module_attributes) {
  TENON_RETURN_IF_ERROR(state_.status());
  module_.name = std::string(module_attributes.String("sym_name"));
  module_attributes.Take("sym_name");
  module_.attributes = std::move(module_attributes);
  std::ranges::sort(module_.functions, {}, &Function::name);
  if (module_.Find("main") == nullptr) {
    module_.attributes.Set(kPublicFunctions, Attribute::List(std::move(public_functions_)));
  }
  return std::move(module_);
}

void ModuleBuilder::Fail(const Op& op, const absl::Status& error) {
  if (!error.ok() && state_.ok()) state_.Fail(WithContext(error, Describe(op)));
}

void ModuleBuilder::RemoveTerminator(const Op& op, Region& region) {
  if (region.ops.empty() || region.ops.back().name() != "return") {
    return Fail(op, Invalid("its region must end with a return"));
  }
  Op& terminator = region.ops.back();
  if (!terminator.results.empty() || !terminator.regions.empty()) {
    return Fail(terminator, Invalid("it can have neither results nor regions"));
  }
  region.results = std::move(terminator.operands);
  region.ops.pop_back();
}

void ModuleBuilder::AddFunction(Op& op, absl::string_view name) {
  const Attribute declared = op.attributes.Take("function_type");
  const Type* type = declared.As<Type>();
  if (type == nullptr || type->kind != Type::Kind::kFunction || op.regions.size() != 1) {
    return Fail(op, Invalid("@%s must have a function type and one region", name));
  }
  const Type arguments = state_.Copy(type->elements[0]);
  Function function{.name = std::string(name), .body = std::move(op.regions[0])};
  function.result_types = state_.Copy(type->elements[1]).elements;
  function.location = op.location;
  function.has_body = !function.body.ops.empty() || !function.body.arguments.empty();
  if (function.has_body) {
    RemoveTerminator(op, function.body);
    std::vector<Type> found;
    found.reserve(function.body.arguments.size());
    for (ValueId argument : function.body.arguments) found.push_back(TypeOf(argument));
    if (found != arguments.elements) {
      return Fail(op, Invalid("the body of @%s takes %s; its type says %s", name, ToString(found),
                              ToString(arguments.elements)));
    }
  }
  function.argument_attributes = PerValueAttributes(op, "arg_attrs", arguments.elements.size());
  function.result_attributes = PerValueAttributes(op, "res_attrs", function.result_types.size());
  const absl::string_view visibility = op.attributes.String("sym_visibility");
  if (function.has_body && (visibility.empty() || visibility == "public")) {
    public_functions_.push_back(Attribute::String(name));
  }
  function.value_types = std::move(value_types_);
  module_.functions.push_back(std::move(function));
}

std::vector<Attributes> ModuleBuilder::PerValueAttributes(const Op& op, AttributeName name,
                                                          size_t count) {
  std::vector<Attributes> all(count);
  const std::vector<Attribute>& given = op.attributes.List(name);
  if (!given.empty() && given.size() != count) {
    Fail(op, Invalid("`%s` has %d entries; expected %d", name, given.size(), count));
    return all;
  }
  for (size_t i = 0; i < given.size(); ++i) {
    if (const auto* dictionary = given[i].As<Attributes>()) state_.SetAll(all[i], *dictionary);
  }
  return all;
}

}  // namespace tenon::hlo
