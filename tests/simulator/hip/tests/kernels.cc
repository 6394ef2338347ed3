#include "tests/simulator/hip/tests/kernels.h"

#include <memory>
#include <stdexcept>

#include "core/compiler/codegen/gpu_back_end.h"
#include "llvm-c/Core.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "plugins/rocm/amdgpu_target.h"

namespace tenon::sim {
namespace {

constexpr char kPrologue[] = R"(
  @tile = internal addrspace(3) global [64 x i32] undef, align 16
  define void @k(ptr addrspace(1) %buffer) convergent {
  entry:
    %t = call i32 @llvm.amdgcn.workitem.id.x()
    %own = getelementptr i32, ptr addrspace(1) %buffer, i32 %t
    %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %t
)";

std::unique_ptr<llvm::Module> Parse(const std::string& text, llvm::LLVMContext& context) {
  llvm::SMDiagnostic error;
  auto module = llvm::parseAssemblyString(text, error, context);
  if (!module) throw std::runtime_error((error.getMessage() + error.getLineContents()).str());
  return module;
}

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

const GpuBackEnd& BackEndOf(const Target& target) {
  return static_cast<const GpuBackEnd&>(*target.generator);
}

// Through LLVM's C API, which is the same in every release.
std::string EmitObject(llvm::Module& module, const Target& target) {
  LLVMTargetRef back_end = nullptr;
  LLVMGetTargetFromTriple(target.triple.c_str(), &back_end, nullptr);
  const std::unique_ptr<LLVMOpaqueTargetMachine, decltype(&LLVMDisposeTargetMachine)> machine(
      LLVMCreateTargetMachine(back_end, target.triple.c_str(), target.cpu.c_str(),
                              target.features.c_str(), LLVMCodeGenLevelNone, LLVMRelocPIC,
                              LLVMCodeModelSmall),
      LLVMDisposeTargetMachine);
  LLVMSetTarget(llvm::wrap(&module), target.triple.c_str());
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine.get());
  LLVMSetModuleDataLayout(llvm::wrap(&module), layout);
  LLVMDisposeTargetData(layout);
  Check(BackEndOf(target).Prepare(module, *reinterpret_cast<llvm::TargetMachine*>(machine.get())));
  LLVMMemoryBufferRef buffer = nullptr;
  char* error = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), llvm::wrap(&module), LLVMObjectFile,
                                          &error, &buffer)) {
    throw std::runtime_error(error);
  }
  std::string object(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return object;
}

llvm::Constant* FoldValue(llvm::Value* value, const Wide* inputs) {
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return constant;
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value)) {
    const Wide input = inputs[argument->getArgNo()];
    const uint64_t halves[] = {static_cast<uint64_t>(input), static_cast<uint64_t>(input >> 64)};
    return llvm::ConstantInt::get(value->getContext(), llvm::APInt(128, halves));
  }
  auto* instruction = llvm::cast<llvm::Instruction>(value);
  std::vector<llvm::Constant*> operands;
  for (llvm::Value* operand : instruction->operands()) {
    operands.push_back(FoldValue(operand, inputs));
    if (operands.back() == nullptr || llvm::isa<llvm::UndefValue>(operands.back())) return nullptr;
  }
  return llvm::ConstantFoldInstOperands(instruction, operands, instruction->getDataLayout());
}

}  // namespace

std::string Compile(const std::string& body, int threads, const Gpu& gpu) {
  const Target target = AmdgpuTarget(gpu.processor, gpu.wave_size).value();
  llvm::LLVMContext context;
  const auto module = Parse(kPrologue + body + "\nret void\n}", context);
  BackEndOf(target).MarkKernel(*module->getFunction("k"), threads);
  return BackEndOf(target).MakeLoadable(EmitObject(*module, target)).value();
}

std::vector<std::optional<Wide>> Fold(const std::string& code, const std::vector<Wide>& inputs) {
  llvm::LLVMContext context;
  const auto module =
      Parse("define i128 @f(i128 %x, i128 %y, i128 %z) {\n" + code + "\nret i128 %r\n}", context);
  llvm::Value* result = module->getFunction("f")->back().back().getOperand(0);
  std::vector<std::optional<Wide>> folded(inputs.size() / 3);
  for (size_t i = 0; i < folded.size(); ++i) {
    const auto* known =
        llvm::dyn_cast_or_null<llvm::ConstantInt>(FoldValue(result, &inputs[3 * i]));
    if (known == nullptr) continue;
    const uint64_t* halves = known->getValue().getRawData();
    folded[i] = Wide{halves[1]} << 64 | halves[0];
  }
  return folded;
}

}  // namespace tenon::sim
