// The instructions of the CPUs' matrix units, as LLVM IR.
#pragma once

#include "absl/status/statusor.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/matrix_units.h"
#include "llvm/IR/IRBuilder.h"

namespace tenon {

// Of a kMatrixStep. A unit that works on tiles has none, nor has a GPU's.
absl::StatusOr<llvm::Value*> EmitMatrixStep(llvm::IRBuilder<>& ir, MatrixUnit::Id unit,
                                            llvm::ArrayRef<llvm::Value*> operands);

// Of a kAmx. Null unless the step has a value.
llvm::Value* EmitAmxStep(llvm::IRBuilder<>& ir, AmxStep step,
                         llvm::ArrayRef<llvm::Value*> operands);

}  // namespace tenon
