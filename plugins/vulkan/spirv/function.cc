#include "plugins/vulkan/spirv/function.h"

namespace tenon::vulkan {

Function::Function(Module& module, const Signature& signature)
    : module_(module), id_(module.NewId()) {
  Words types = signature.parameters;
  types.insert(types.begin(), signature.result);
  const Id type = module.Type(spv::OpTypeFunction, types);
  AppendInstruction(head_, spv::OpFunction,
                    {signature.result, id_, spv::FunctionControlMaskNone, type});
  for (Id parameter_type : signature.parameters) {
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

Id Function::Call(Id function, Id result_type, Operands arguments) {
  Words words = {function};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return Emit(spv::OpFunctionCall, result_type, words);
}

Id Function::Declare(Id type) {
  const Id pointer = module_.NewId();
  const Id pointer_type = module_.PointerTo(type, spv::StorageClassFunction);
  AppendInstruction(head_, spv::OpVariable, {pointer_type, pointer, spv::StorageClassFunction});
  return pointer;
}

Function::Variable Function::NewVariable(Id type, Id initial) {
  const Variable variable = {Declare(type), type};
  Set(variable, initial);
  return variable;
}

Function::Variable Function::NewArray(Id element_type, uint32_t length) {
  return {Declare(module_.Type(spv::OpTypeArray, {element_type, Word(length)})), element_type};
}

Function::Variable Function::Element(Variable array, Id index) {
  const Id pointer_type = module_.PointerTo(array.type, spv::StorageClassFunction);
  return {Emit(spv::OpAccessChain, pointer_type, {array.pointer, index}), array.type};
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

void Function::While(absl::FunctionRef<Id()> condition, absl::FunctionRef<void()> body,
                     spv::LoopControlMask control) {
  const Id top = module_.NewId();
  const Id test = module_.NewId();
  const Id taken = module_.NewId();
  const Id again = module_.NewId();
  const Id after = module_.NewId();
  GoOnAt(top);
  Do(spv::OpLoopMerge, {after, again, control});
  GoOnAt(test);
  Do(spv::OpBranchConditional, {condition(), taken, after});
  Do(spv::OpLabel, {taken});
  body();
  GoOnAt(again);
  Do(spv::OpBranch, {top});
  Do(spv::OpLabel, {after});
}

void Function::For(ScalarType type, Id count, absl::FunctionRef<void(Id)> body,
                   spv::LoopControlMask control) {
  const Variable counter = NewVariable(module_.TypeOf(type), Constant(type, 0));
  const auto is_left = [&] {
    return Emit(spv::OpSLessThan, ScalarType::kBool, {Get(counter), count});
  };
  const auto step = [&] {
    const Id number = Get(counter);
    body(number);
    Set(counter, Emit(spv::OpIAdd, type, {number, Constant(type, 1)}));
  };
  While(is_left, step, control);
}

Id Function::Finish(std::optional<Id> result) {
  result ? Do(spv::OpReturnValue, {*result}) : Do(spv::OpReturn, {});
  Do(spv::OpFunctionEnd, {});
  module_.AddFunction(head_);
  module_.AddFunction(body_);
  return id_;
}

}  // namespace tenon::vulkan
