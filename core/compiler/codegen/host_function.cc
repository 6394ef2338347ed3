// Functions for a CPU. No optimisation pass runs after this.
#include <cstddef>

#include "core/compiler/codegen/function_emitter.h"
#include "core/compiler/codegen/functions.h"
#include "core/compiler/codegen/llvm_values.h"
#include "core/compiler/codegen/matrix_steps.h"
#include "core/plan/host_kernel.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"

namespace tenon {
namespace {

constexpr int64_t kMaxInlineCopyBytes = 512;

// The parameters of a HostKernel.
enum HostParameter { kArguments, kBegin, kEnd, kContext };

llvm::FunctionType* SignatureOf(llvm::LLVMContext& context, const Kernel& kernel) {
  const ValueType integer{ScalarType::kI64};
  const std::vector<ValueType> host = {kPointerType, integer, integer, kPointerType};
  std::vector<llvm::Type*> parameters;
  for (const ValueType& type : kernel.is_routine ? kernel.parameters : host) {
    parameters.push_back(LlvmType(context, type));
  }
  const std::optional<ValueType> returned = ReturnedType(kernel);
  llvm::Type* result = returned ? LlvmType(context, *returned) : llvm::Type::getVoidTy(context);
  return llvm::FunctionType::get(result, parameters, /*isVarArg=*/false);
}

llvm::Function* Declare(llvm::Module& module, const Kernel& kernel) {
  if (llvm::Function* declared = module.getFunction(kernel.symbol)) return declared;
  llvm::Function* function =
      llvm::Function::Create(SignatureOf(module.getContext(), kernel),
                             llvm::Function::ExternalLinkage, kernel.symbol, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  return function;
}

class HostEmitter final : public FunctionEmitter {
 public:
  HostEmitter(const KernelLibrary& library, llvm::Function* function, const Target& target)
      : FunctionEmitter(library, function), target_(target) {}

 protected:
  absl::StatusOr<llvm::Value*> EmitOperation(const Instruction& at, Operands operands) override {
    using enum Operation;
    switch (at.operation) {
      case kArgument: return PointerAt(function_->getArg(kArguments), at.immediate * sizeof(void*));
      case kScratch: return PointerAt(function_->getArg(kContext), offsetof(HostContext, scratch));
      case kArgumentList: return EmitArgumentList(operands);
      case kLaunch: EmitLaunch(library_[at.callee], operands[0], at.immediate); return nullptr;
      case kRunTask: RunTask(library_[at.callee], operands[0], operands[1]); return nullptr;
      case kCopy: EmitCopy(operands[0], operands[1], at.immediate); return nullptr;
      case kPrefetch: EmitPrefetch(operands[0]); return nullptr;
      case kLookUp: return EmitLookUp(operands[0], operands[1], at.type.lanes);
      case kMultiplyBlock: EmitMultiplyBlock(library_[at.callee], operands); return nullptr;
      case kMatrixStep:
        return EmitMatrixStep(ir_, static_cast<MatrixUnit::Id>(at.immediate), operands);
      case kAmx: return EmitAmxStep(ir_, static_cast<AmxStep>(at.immediate), operands);
      default: return EmitValue(ir_, target_, kernel(), at, operands);
    }
  }

  llvm::Value* Call(const Kernel& routine, Operands arguments) override {
    return ir_.CreateCall(Declare(*function_->getParent(), routine), arguments);
  }

  void ForTasks(LoopBody body) override {
    For(function_->getArg(kBegin), function_->getArg(kEnd), body);
  }

  llvm::Value* AnyLane(llvm::Value* conditions) override { return EmitAnyLane(ir_, conditions); }

 private:
  llvm::Value* PointerAt(llvm::Value* base, size_t offset) {
    return ir_.CreateLoad(ir_.getPtrTy(), ir_.CreateConstGEP1_64(ir_.getInt8Ty(), base, offset));
  }

  // Calls the function at `offset` in the HostContext, with the context before `arguments`.
  void CallHost(size_t offset, std::vector<llvm::Value*> arguments) {
    arguments.insert(arguments.begin(), function_->getArg(kContext));
    std::vector<llvm::Type*> types(arguments.size());
    std::ranges::transform(arguments, types.begin(), &llvm::Value::getType);
    ir_.CreateCall(llvm::FunctionType::get(ir_.getVoidTy(), types, /*isVarArg=*/false),
                   PointerAt(arguments[0], offset), arguments);
  }

  llvm::Value* EmitArgumentList(Operands pointers) {
    llvm::Value* list = OnStack(llvm::ArrayType::get(ir_.getPtrTy(), pointers.size()));
    for (size_t i = 0; i < pointers.size(); ++i) {
      ir_.CreateStore(pointers[i], ir_.CreateConstGEP1_64(ir_.getPtrTy(), list, i));
    }
    return list;
  }

  void RunTask(const Kernel& kernel, llvm::Value* list, llvm::Value* task) {
    llvm::Value* end = ir_.CreateAdd(task, ir_.getInt64(1));
    ir_.CreateCall(Declare(*function_->getParent(), kernel),
                   {list, task, end, function_->getArg(kContext)});
  }

  void EmitLaunch(const Kernel& launched, llvm::Value* list, int64_t tasks) {
    if (tasks <= 1) return RunTask(launched, list, ir_.getInt64(0));
    CallHost(offsetof(HostContext, launch),
             {Declare(*function_->getParent(), launched), list, ir_.getInt64(tasks),
              ir_.getInt64(launched.scratch_bytes)});
  }

  // Each field takes as many bytes as a pointer.
  void EmitMultiplyBlock(const Kernel& tile, Operands fields) {
    CallHost(offsetof(HostContext, multiply_block),
             {Declare(*function_->getParent(), tile), EmitArgumentList(fields)});
  }

  llvm::Value* EmitLookUp(llvm::Value* table, llvm::Value* indices, int lanes) {
    constexpr int kRegisterLanes = 16;
    std::vector<llvm::Value*> registers;
    for (int first = 0; first < lanes; first += kRegisterLanes) {
      llvm::Value* part =
          ir_.CreateShuffleVector(indices, llvm::createSequentialMask(first, kRegisterLanes, 0));
      registers.push_back(
          ir_.CreateIntrinsic(llvm::Intrinsic::x86_avx512_permvar_sf_512, {}, {table, part}));
    }
    return registers.size() == 1 ? registers[0] : llvm::concatenateVectors(ir_, registers);
  }

  // For a read of data, into every cache.
  void EmitPrefetch(llvm::Value* pointer) {
    ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {pointer->getType()},
                        {pointer, ir_.getInt32(0), ir_.getInt32(3), ir_.getInt32(1)});
  }

  void EmitCopy(llvm::Value* to, llvm::Value* from, int64_t bytes) {
    if (bytes > kMaxInlineCopyBytes) {
      return CallHost(offsetof(HostContext, copy), {to, from, ir_.getInt64(bytes)});
    }
    ir_.CreateMemCpy(to, llvm::Align(1), from, llvm::Align(1), bytes);
  }

  const Target& target_;
};

}  // namespace

absl::Status DefineHostFunction(const KernelLibrary& library, const Kernel& kernel,
                                const Target& target, llvm::Module& module) {
  llvm::Function* function = Declare(module, kernel);
  function->addFnAttr("prefer-vector-width", std::to_string(8 * target.vector_bytes));
  return HostEmitter(library, function, target).Define(kernel);
}

}  // namespace tenon
