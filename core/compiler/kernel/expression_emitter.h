// From scalar expressions to instructions. An expression becomes a vector when it depends on the
// lane axis or on a vector value.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/kernel/context.h"
#include "core/compiler/kernel/instruction_writer.h"

namespace tenon {

class ExpressionEmitter {
 public:
  // What it leaves to others.
  struct Hooks {
    std::function<Value(Scalar load, int least_depth)> emit_load;
    std::function<int(const Routine&)> build_routine;  // Gives its number in the library.
  };

  ExpressionEmitter(const KernelContext& context, InstructionWriter& writer, Hooks hooks)
      : context_(context), writer_(writer), hooks_(std::move(hooks)) {}

  Value Emit(Scalar x);
  Value EmitWide(Scalar x);  // An index becomes an i64.

  // Makes `x`, an axis or a placeholder, stand for `value` while that is in scope.
  void Bind(Scalar x, Value value);
  // A new placeholder for `value`.
  Scalar Wrap(Value value, ScalarType type);
  // Lane k of the result is lane `selection[k]` of `a` and then `b`, each of `lanes` lanes.
  Scalar Shuffle(Scalar a, Scalar b, int lanes, std::vector<int> selection);

  // The contents of each block go through one of these, which then forget what is out of scope.
  // No load is hoisted out of a branch.
  void InBlock(absl::FunctionRef<void()> body);
  void InBranch(absl::FunctionRef<void()> body);
  // Later loads read memory anew, and stay behind this point.
  void Fence();

 private:
  Value EmitNew(Scalar x);
  Value EmitOperation(Scalar x);
  std::optional<Value> EmitAsLookUp(Scalar x);
  Value EmitSum(Scalar sum);
  Value EmitOnIndices(Opcode opcode, Scalar x);
  Value EmitNative(Scalar x);
  Value EmitCallIf(Scalar x);
  ScalarType IndexType(bool is_vector, bool fits_32_bits) const;

  const KernelContext& context_;
  InstructionWriter& writer_;
  Hooks hooks_;
  HashMap<Scalar, Value> emitted_;
  std::vector<std::vector<Scalar>> emitted_at_ = {{}};  // By depth.
  std::vector<Scalar> since_fence_;                     // Those that depend on loads.
  int fence_depth_ = 0;
  int branch_depth_ = 0;  // Of the innermost branch.
};

}  // namespace tenon
