#include "plugins/vulkan/spirv/function.h"

namespace tenon::vulkan {

Function::Function(Module& module, Id result_type, Operands parameter_types)
    : module_(module), id_(module.NewId()) {
  Words signature = {result_type};
  signature.insert(signature.end(), parameter_types.begin(), parameter_types.end());
  const Id type = module.Type(spv::OpTypeFunction, signature);
  AppendInstruction(head_, spv::OpFunction, {result_type, id_, spv::FunctionControlMaskNone, type});
  for (Id parameter_type : parameter_types) {
    parameters_.push_back(module.NewId());
    AppendInstruction(head_, spv::OpFunctionParameter, {parameter_type, parameters_.back()});
  }
  AppendInstruction(head_, spv::OpLabel, {module.NewId()});
}

Id Function::Emit(uint32_t op, Id type, Operands operands) {
  const Id result = module_.NewId();
  absl::InlinedVector<uint32_t, 8> words = {type, result};
  words.insert(words.end(), operands.begin(), operands.end());
  Do(op, words);
  return result;
}

Id Function::Emit(uint32_t op, ScalarType type, Operands operands) {
  return Emit(op, module_.TypeOf(type), operands);
}

Id Function::Glsl(uint32_t instruction, ScalarType type, Operands operands) {
  Words words = {module_.glsl(), instruction};
  words.insert(words.end(), operands.begin(), operands.end());
  return Emit(spv::OpExtInst, type, words);
}

Function::Variable Function::NewVariable(Id type, Id initial) {
  const Variable variable = {module_.NewId(), type};
  const Id pointer_type = module_.PointerTo(type, spv::StorageClassFunction);
  AppendInstruction(head_, spv::OpVariable,
                    {pointer_type, variable.pointer, spv::StorageClassFunction});
  Set(variable, initial);
  return variable;
}

void Function::GoOnAt(Id label) {
  Do(spv::OpBranch, {label});
  Do(spv::OpLabel, {label});
}

void Function::If(Id condition, absl::FunctionRef<void()> body) {
  if (IsTrue(condition)) return body();
  const Id taken = module_.NewId();
  const Id after = module_.NewId();
  Do(spv::OpSelectionMerge, {after, spv::SelectionControlMaskNone});
  Do(spv::OpBranchConditional, {condition, taken, after});
  Do(spv::OpLabel, {taken});
  body();
  GoOnAt(after);
}

Id Function::Choose(Id condition, Id type, absl::FunctionRef<Id()> value, Id otherwise) {
  if (IsTrue(condition)) return value();
  const Variable result = NewVariable(type, otherwise);
  If(condition, [&] { Set(result, value()); });
  return Get(result);
}

void Function::While(absl::FunctionRef<Id()> condition, absl::FunctionRef<void()> body) {
  const Id top = module_.NewId();
  const Id test = module_.NewId();
  const Id taken = module_.NewId();
  const Id again = module_.NewId();
  const Id after = module_.NewId();
  GoOnAt(top);
  Do(spv::OpLoopMerge, {after, again, spv::LoopControlMaskNone});
  GoOnAt(test);
  Do(spv::OpBranchConditional, {condition(), taken, after});
  Do(spv::OpLabel, {taken});
  body();
  GoOnAt(again);
  Do(spv::OpBranch, {top});
  Do(spv::OpLabel, {after});
}

Id Function::Finish(std::optional<Id> result) {
  result ? Do(spv::OpReturnValue, {*result}) : Do(spv::OpReturn, {});
  Do(spv::OpFunctionEnd, {});
  module_.AddFunction(head_);
  module_.AddFunction(body_);
  return id_;
}

}  // namespace tenon::vulkan
