#include "core/compiler/hlo/function_builder.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/compiler/stablehlo/normalize.h"
#include "core/compiler/stablehlo/op_table.h"

namespace tenon::hlo::proto {

Values FunctionBuilder::AddValues(absl::Span<const Type> types) {
  Values values;
  values.reserve(types.size());
  for (const Type& type : types) values.push_back(function_.AddValue(type));
  return values;
}

Values FunctionBuilder::Emit(Op op, absl::Span<const Type> results) {
  const int rank = op.operands.empty() ? 0 : TypeOf(op.operands[0]).shape.rank();
  state_.Fail(NormalizeAttributes(*FindOp(op.kind), rank, op.attributes));
  op.results = AddValues(results);
  return function_.body.ops.emplace_back(std::move(op)).results;
}

ValueId FunctionBuilder::EmitConstant(const Attribute& tensor) {
  Op op{.kind = OpKind::kConstant};
  op.attributes.Set("value", tensor);
  const Shape shape = op.attributes.Tensor("value").shape;
  return Emit(std::move(op), {TensorType(shape.type, shape.dims)})[0];
}

Region FunctionBuilder::Inline(const Function& callee) {
  state_.Spend(std::ssize(callee.value_types));
  if (!state_.ok()) return {};
  Values names(callee.value_types.size());
  return Copy(callee, callee.body, /*has_arguments=*/true, names);
}

Region FunctionBuilder::InlineWith(const Function& callee, const Values& arguments) {
  state_.Spend(std::ssize(callee.value_types));
  const auto same_type = [&](ValueId ours, ValueId theirs) {
    return TypeOf(ours) == callee.value_types[theirs];
  };
  if (!std::ranges::equal(arguments, callee.body.arguments, same_type)) {
    state_.Fail(Invalid("its operand is not what the computation %.99s takes", callee.name));
  }
  if (!state_.ok()) return {};
  Values names(callee.value_types.size());
  for (size_t i = 0; i < arguments.size(); ++i) names[callee.body.arguments[i]] = arguments[i];
  return Copy(callee, callee.body, /*has_arguments=*/false, names);
}

Region FunctionBuilder::Copy(const Function& callee, const Region& region, bool has_arguments,
                             Values& names) {
  const ReadState::Nested nested(state_, ReadState::Nested::kRegion);
  const auto define = [&](Values values) {
    for (ValueId& value : values) {
      names[value] = function_.AddValue(callee.value_types[value]);
      value = names[value];
    }
    return values;
  };
  const auto use = [&](Values values) {
    state_.Spend(1 + std::ssize(values));
    for (ValueId& value : values) value = names[value];
    return values;
  };
  Region copy;
  if (has_arguments) copy.arguments = define(region.arguments);
  for (const Op& op : region.ops) {
    if (!state_.ok()) return {};
    Op twin{op.kind, use(op.operands), define(op.results), {}, {}, op.location};
    state_.SetAll(twin.attributes, op.attributes);
    for (const Region& inner : op.regions) twin.regions.push_back(Copy(callee, inner, true, names));
    copy.ops.push_back(std::move(twin));
  }
  copy.results = use(region.results);
  return copy;
}

Function FunctionBuilder::Finish(Values arguments, Values results) && {
  for (const ValueId result : results) function_.result_types.push_back(TypeOf(result));
  function_.body.arguments = std::move(arguments);
  function_.body.results = std::move(results);
  return std::move(function_);
}

}  // namespace tenon::hlo::proto
