// The instructions of a Kernel that compute or touch memory, as LLVM IR.
//
// A vector is padded to a power of two lanes. The padding holds defined values, and never reaches
// memory.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/compiler/graph/natives.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"
#include "llvm/IR/IRBuilder.h"

namespace tenon {

llvm::Type* LlvmType(llvm::LLVMContext& context, const ValueType& type);

// Of a routine that returns a value.
std::optional<ValueType> ReturnedType(const Kernel& kernel);

// `operands` are the LLVM values of the instruction's operands. Returns null for a store. Memory is
// accessed in the manner of a CPU.
absl::StatusOr<llvm::Value*> EmitValue(llvm::IRBuilder<>& ir, const Target& target,
                                       const Kernel& kernel, const Instruction& instruction,
                                       llvm::ArrayRef<llvm::Value*> operands);

// Whether a vector of booleans holds a true one.
llvm::Value* EmitAnyLane(llvm::IRBuilder<>& ir, llvm::Value* mask);

// `type` is the result's.
llvm::Value* EmitNative(llvm::IRBuilder<>& ir, Native native, llvm::Type* type, llvm::Value* x);

}  // namespace tenon
