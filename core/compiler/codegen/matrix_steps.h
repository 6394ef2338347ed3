// The instructions of the CPUs' matrix units, as LLVM IR.
#pragma once

#include "core/compiler/kernel/kernel.h"
#include "core/compiler/matrix_units.h"
#include "llvm/IR/IRBuilder.h"

namespace tenon {

// Of a kMatrixStep. Null for a unit that works on tiles, or is a GPU's.
llvm::Value* EmitMatrixStep(llvm::IRBuilder<>& ir, MatrixUnit::Id unit,
                            llvm::ArrayRef<llvm::Value*> operands);

// Of a kAmx. Null unless the step has a value.
llvm::Value* EmitAmxStep(llvm::IRBuilder<>& ir, AmxStep step,
                         llvm::ArrayRef<llvm::Value*> operands);

}  // namespace tenon
