#include "core/compiler/codegen/gpu_passes.h"

#include "core/base/status.h"
#include "core/compiler/codegen/gpu_back_end.h"
#include "core/compiler/codegen/llvm_values.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

namespace tenon {
namespace {

// Not -O2: that turns loops into library calls, and takes longer to find nothing else.
constexpr const char* kPasses =
    "function(scalarizer,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "correlated-propagation,loop-mssa(licm),loop(indvars),loop-unroll<O2>,"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

bool IsAllowedIntrinsic(llvm::Intrinsic::ID id) {
  using enum llvm::Intrinsic::IndependentIntrinsics;
  // clang-format off
  constexpr llvm::Intrinsic::ID kAllowed[] = {
      fabs, copysign, sqrt, fma, minimum, maximum, floor, ceil, trunc, roundeven,
      smin, smax, umin, umax, abs, ctlz, ctpop,
      // What the passes make of those and of plain arithmetic.
      is_fpclass, cttz, fshl, fshr, bswap, bitreverse, scmp, ucmp, assume,
      sadd_sat, ssub_sat, uadd_sat, usub_sat,
      sadd_with_overflow, ssub_with_overflow, smul_with_overflow,
      uadd_with_overflow, usub_with_overflow, umul_with_overflow};
  // clang-format on
  return llvm::is_contained(kAllowed, id);
}

bool IsAllowedType(const llvm::Type* type) {
  if (type->isStructTy()) return llvm::all_of(type->subtypes(), IsAllowedType);
  if (type->isVectorTy() && type->getScalarType()->isHalfTy()) return true;  // A matrix's fragment.
  type = type->getScalarType();
  if (type->isIntegerTy()) return type->getIntegerBitWidth() <= 128;
  return type->isFloatTy() || type->isDoubleTy() || type->isPointerTy() || type->isVoidTy();
}

bool HasAllowedType(const llvm::Instruction& at) {
  return IsAllowedType(at.getType()) || (at.isCast() && at.getType()->is16bitFPTy());
}

bool IsAllowedOperation(const llvm::Instruction& at, llvm::StringRef vendor_prefix) {
  using Op = llvm::Instruction;
  switch (at.getOpcode()) {
    case Op::Call: {
      const llvm::Function* callee = llvm::cast<llvm::CallInst>(at).getCalledFunction();
      return callee != nullptr && callee->isIntrinsic() &&
             (IsAllowedIntrinsic(callee->getIntrinsicID()) ||
              callee->getName().starts_with(vendor_prefix));
    }
    case Op::SIToFP:
    case Op::UIToFP: return at.getOperand(0)->getType()->getScalarSizeInBits() <= 64;
    case Op::FRem:
      return false;
      // clang-format off
    case Op::Ret: case Op::Br: case Op::Switch: case Op::Unreachable: case Op::PHI:
    case Op::FNeg: case Op::ICmp: case Op::FCmp: case Op::Select: case Op::Freeze:
    case Op::GetElementPtr: case Op::Load: case Op::Store:
    case Op::Fence: case Op::AtomicRMW: case Op::AtomicCmpXchg:
    case Op::ExtractElement: case Op::InsertElement: case Op::ShuffleVector: case Op::ExtractValue:
      return true;
    // clang-format on
    default: return at.isBinaryOp() || at.isCast();
  }
}

void ExpandNatives(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    llvm::StringRef name = function.getName();
    int native = 0;
    if (!name.consume_front(kNativePrefix) || name.getAsInteger(10, native)) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      llvm::IRBuilder<> ir(call);
      call->replaceAllUsesWith(
          EmitNative(ir, static_cast<Native>(native), call->getType(), call->getArgOperand(0)));
      call->eraseFromParent();
    }
    function.eraseFromParent();
  }
}

}  // namespace

absl::Status OptimizeForGpu(llvm::Module& module, llvm::TargetMachine& machine,
                            absl::string_view vendor_passes) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  const auto run = [&](const std::string& pipeline) -> absl::Status {
    llvm::ModulePassManager passes;
    if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) {
      return Internal("this LLVM lacks a pass: %s", llvm::toString(std::move(error)));
    }
    passes.run(module, modules);
    modules.clear();
    return absl::OkStatus();
  };
  TENON_RETURN_IF_ERROR(run(kPasses));
  ExpandNatives(module);
  return vendor_passes.empty() ? absl::OkStatus() : run(std::string(vendor_passes));
}

absl::Status CheckAllowList(const llvm::Module& module, absl::string_view vendor_prefix) {
  const llvm::StringRef prefix(vendor_prefix.data(), vendor_prefix.size());
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& at : llvm::instructions(function)) {
      if (HasAllowedType(at) && IsAllowedOperation(at, prefix)) continue;
      std::string text;
      llvm::raw_string_ostream(text) << at;
      return Internal("%s holds an instruction that is not allowed on a GPU: %s",
                      function.getName().str(), text);
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon
