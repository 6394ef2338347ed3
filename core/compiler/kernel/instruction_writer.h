// Appends instructions to a Kernel. One without effects goes in the outermost block that has all of
// its operands, and only once: this is loop-invariant code motion and value numbering.
#pragma once

#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/hash_table.h"
#include "core/compiler/kernel/kernel.h"

namespace tenon {

class InstructionWriter {
 public:
  Kernel& kernel() { return kernel_; }
  Kernel Finish() &&;

  // How many blocks are open around the next instruction, around a value, and around the deepest.
  int depth() const { return static_cast<int>(open_.size()) - 1; }
  int DepthOf(Value value) const { return depths_[value]; }
  int DepthOf(const Values& values) const;
  const ValueType& TypeOf(Value value) const { return kernel_.instructions[value].type; }

  Value Append(Instruction instruction) { return AppendAt(depth(), std::move(instruction)); }
  Value AppendAt(int depth, Instruction instruction);
  // For an instruction without effects.
  Value Pure(Instruction instruction);

  // The instructions that `body` appends, but for those that it hoists.
  std::vector<Value> Block(absl::FunctionRef<void()> body);
  // Appends `loop` with such a block. `body` gets its counter.
  void Loop(Instruction loop, absl::FunctionRef<void(Value)> body);

  Value Constant(ValueType type, int64_t bits);
  Value Compute(Opcode opcode, ScalarType type, Values operands);
  Value Cast(Value integer, ScalarType type);
  Value Splat(Value value, int lanes);
  int SplatAlike(Values& values);  // To the most lanes that any has, which it returns.
  Value Shuffle(Value a, Value b, std::vector<int> selection);
  Value Offset(Value pointer, Value count, int64_t bytes);

 private:
  using PureKey = std::tuple<Operation, Opcode, ScalarType, int, Values, int64_t>;

  struct OpenBlock {
    std::vector<Value> values;
    std::vector<PureKey> pure;  // To be forgotten when it closes.
  };

  Kernel kernel_;
  std::vector<int> depths_;  // Of each instruction.
  std::vector<OpenBlock> open_ = std::vector<OpenBlock>(1);
  HashMap<PureKey, Value> pure_;
};

}  // namespace tenon
