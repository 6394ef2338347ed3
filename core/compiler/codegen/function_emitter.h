// One Kernel as one LLVM function: the control flow, which CPUs and GPUs share.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/compiler/kernel/kernel.h"
#include "llvm/IR/IRBuilder.h"

namespace tenon {

class FunctionEmitter {
 public:
  virtual ~FunctionEmitter() = default;

  // Gives the function its body.
  absl::Status Define(const Kernel& kernel);

 protected:
  using Operands = llvm::ArrayRef<llvm::Value*>;
  using LoopBody = absl::FunctionRef<void(llvm::Value* counter)>;

  FunctionEmitter(const KernelLibrary& library, llvm::Function* function);

  // Any instruction but control flow and variables. Returns null if it has no value.
  virtual absl::StatusOr<llvm::Value*> EmitOperation(const Instruction& instruction,
                                                     Operands operands) = 0;
  virtual llvm::Value* Call(const Kernel& routine, Operands arguments) = 0;
  virtual void ForTasks(LoopBody body) = 0;
  virtual llvm::Value* AnyLane(llvm::Value* conditions) = 0;

  // Emits the instructions of `kernel` at this point. Returns its result, or null.
  llvm::Value* Inline(const Kernel& kernel, Operands parameters);
  // The kernel whose instructions are being emitted.
  const Kernel& kernel() const { return *frame_.kernel; }

  llvm::AllocaInst* OnStack(llvm::Type* type);
  // A place to load from and store to, which ends up in registers.
  llvm::Value* NewVariable(llvm::Value* initial);
  void If(llvm::Value* condition, absl::FunctionRef<void()> body, llvm::MDNode* weights = nullptr);
  void For(llvm::Value* begin, llvm::Value* end, LoopBody body, bool stays_rolled = false);
  void While(absl::FunctionRef<llvm::Value*()> condition, absl::FunctionRef<void()> body);

  const KernelLibrary& library_;
  llvm::Function* function_;
  llvm::IRBuilder<> ir_;

 private:
  struct Frame {
    const Kernel* kernel = nullptr;
    Operands parameters;
    std::vector<llvm::Value*> values;  // Of each instruction.
  };

  llvm::BasicBlock* NewBlock();
  llvm::Value* CallEachLane(const Kernel& routine, llvm::FixedVectorType* type, Operands arguments);
  llvm::Value* EmitCallIf(const Kernel& routine, Operands operands);
  llvm::Value* EmitInstruction(Value id, const Instruction& at, Operands operands);
  void EmitBlock(const std::vector<Value>& block);

  absl::Status status_;  // Of the first operation that failed, which poison stands in for.
  Frame frame_;
  std::vector<llvm::AllocaInst*> variables_;
};

}  // namespace tenon
