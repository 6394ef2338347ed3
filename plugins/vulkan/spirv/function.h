// A function of SPIR-V, as it is being written: instructions, variables and structured control.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "plugins/vulkan/spirv/module.h"

namespace tenon::vulkan {

struct Signature {
  Id result;
  Words parameters;
};

class Function {
 public:
  Function(Module& module, const Signature& signature);

  Module& module() const { return module_; }
  Id parameter(int64_t number) const { return parameters_[number]; }

  // An instruction with a result, and one without.
  Id Emit(uint32_t op, Id type, Operands operands);
  Id Emit(uint32_t op, ScalarType type, Operands operands);
  void Do(uint32_t op, Operands operands) { AppendInstruction(body_, op, operands); }
  // One of GLSL.std.450.
  Id Glsl(uint32_t instruction, ScalarType type, Operands operands);
  Id Call(Id function, Id result_type, Operands arguments);
  Id Constant(ScalarType type, uint64_t bits) { return module_.Constant(type, bits); }
  Id Word(uint32_t number) { return module_.Word(number); }

  struct Variable {
    Id pointer;
    Id type;  // Of an array, that of its elements.
  };
  Variable NewVariable(Id type, Id initial);
  Id Get(Variable variable) { return Emit(spv::OpLoad, variable.type, {variable.pointer}); }
  void Set(Variable variable, Id value) { Do(spv::OpStore, {variable.pointer, value}); }

  // Of a thread's own. Its elements may be chosen at run time.
  Variable NewArray(Id element_type, uint32_t length);
  Variable Element(Variable array, Id index);

  void If(Id condition, absl::FunctionRef<void()> body);
  // `value` is computed only if it is chosen.
  Id Choose(Id condition, Id type, absl::FunctionRef<Id()> value, Id otherwise);
  void While(absl::FunctionRef<Id()> condition, absl::FunctionRef<void()> body,
             spv::LoopControlMask control = spv::LoopControlMaskNone);
  // `body` gets the counter. Both it and `count` are signed integers of that type.
  void For(ScalarType type, Id count, absl::FunctionRef<void(Id)> body,
           spv::LoopControlMask control = spv::LoopControlMaskNone);

  // Adds the function to the module.
  Id Finish(std::optional<Id> result);

 private:
  bool IsTrue(Id condition) { return condition == Constant(ScalarType::kBool, 1); }
  Id Declare(Id type);
  void GoOnAt(Id label);

  Module& module_;
  const Id id_;
  Words parameters_;
  Words head_;  // Up to the variables, which must come first.
  Words body_;
};

}  // namespace tenon::vulkan
