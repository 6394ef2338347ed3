#include "plugins/rocm/amdgpu_target.h"

#include <mutex>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/codegen/gpu_back_end.h"
#include "core/compiler/codegen/gpu_passes.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/TargetParser.h"
#include "plugins/rocm/link.h"

namespace tenon {
namespace {

using Ir = llvm::IRBuilder<>;
namespace Intrinsic = llvm::Intrinsic;

// Without these promises an atomic addition becomes a loop. Buffers are the device's own memory,
// and an f32 is added only where flushing cannot matter.
void AllowNativeAtomics(llvm::Function& function) {
  llvm::MDNode* flag = llvm::MDNode::get(function.getContext(), {});
  for (llvm::Instruction& at : llvm::instructions(function)) {
    if (!llvm::isa<llvm::AtomicRMWInst>(at)) continue;
    at.setMetadata("amdgpu.no.fine.grained.memory", flag);
    at.setMetadata("amdgpu.no.remote.memory", flag);
    if (at.getType()->isFloatTy()) at.setMetadata("amdgpu.ignore.denormal.mode", flag);
  }
}

// The back end divides in floating point when it knows that both operands fit in 24 bits, and then
// some quotients are one too large. So the dividend gets bits that it cannot know to be 0: the
// block's number along an axis that no grid has. Narrower types are exact that way.
void HideDividendRanges(llvm::Function& function) {
  for (llvm::Instruction& at : llvm::instructions(function)) {
    if (!at.isIntDivRem() || llvm::isa<llvm::Constant>(at.getOperand(1))) continue;
    llvm::Type* type = at.getType();
    if (type->getScalarSizeInBits() < 32) continue;
    Ir ir(&at);
    llvm::Value* zero = ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::amdgcn_workgroup_id_y, {});
    zero = ir.CreateZExt(zero, type->getScalarType());
    if (const auto* vector = llvm::dyn_cast<llvm::VectorType>(type)) {
      zero = ir.CreateVectorSplat(vector->getElementCount(), zero);
    }
    at.setOperand(0, ir.CreateOr(at.getOperand(0), zero));
  }
}

// In a section that is never loaded. Only assembly can ask for one.
void EmbedBitcode(llvm::Module& module) {
  std::string bitcode;
  llvm::raw_string_ostream bitcode_stream(bitcode);
  llvm::WriteBitcodeToFile(module, bitcode_stream);
  std::string assembly;
  llvm::raw_string_ostream stream(assembly);
  stream << ".pushsection .tenon.bitcode,\"\",@progbits\n.p2align 2\n.ascii \"";
  stream.write_escaped(bitcode) << "\"\n.popsection\n";
  module.appendModuleInlineAsm(assembly);
}

llvm::Value* CallMfma(Ir& ir, Intrinsic::ID id, llvm::Value* sums, llvm::Value* a, llvm::Value* b) {
  llvm::Type* terms = Intrinsic::getType(ir.getContext(), id)->getParamType(0);
  llvm::Value* no_broadcast = ir.getInt32(0);
  return ir.CreateIntrinsic(sums->getType(), id,
                            {ir.CreateBitCast(a, terms), ir.CreateBitCast(b, terms), sums,
                             no_broadcast, no_broadcast, no_broadcast});
}

llvm::Value* CallWmma(Ir& ir, Intrinsic::ID id, llvm::Type* term, llvm::Value* sums, llvm::Value* a,
                      llvm::Value* b) {
  const unsigned words = llvm::cast<llvm::FixedVectorType>(a->getType())->getNumElements();
  llvm::Type* terms = llvm::FixedVectorType::get(term, 2 * words);
  return ir.CreateIntrinsic(sums->getType(), id,
                            {ir.CreateBitCast(a, terms), ir.CreateBitCast(b, terms), sums});
}

class AmdgpuBackEnd final : public GpuBackEnd {
 public:
  AmdgpuBackEnd(std::string cpu, int wave_size) : cpu_(std::move(cpu)), wave_size_(wave_size) {}

  std::string features() const { return absl::StrCat("+wavefrontsize", wave_size_); }

  void MarkKernel(llvm::Function& function, int threads) const override {
    function.setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
    function.addFnAttr("amdgpu-flat-work-group-size", absl::StrCat(threads, ",", threads));
    function.addFnAttr("uniform-work-group-size", "true");
    function.addFnAttr("target-cpu", cpu_);
    function.addFnAttr("target-features", features());
  }

  llvm::Value* Task(Ir& ir) const override {
    return ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::amdgcn_workgroup_id_x, {});
  }

  llvm::Value* Thread(Ir& ir) const override {
    return ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::amdgcn_workitem_id_x, {});
  }

  void Barrier(Ir& ir) const override {
    const llvm::SyncScope::ID block = ir.getContext().getOrInsertSyncScopeID("workgroup");
    ir.CreateFence(llvm::AtomicOrdering::Release, block);
    ir.CreateIntrinsic(ir.getVoidTy(), Intrinsic::amdgcn_s_barrier, {});
    ir.CreateFence(llvm::AtomicOrdering::Acquire, block);
  }

  llvm::Value* WarpShuffle(Ir& ir, llvm::Value* word, int distance) const override {
    llvm::Value* lane = ir.CreateXor(ir.CreateAnd(Thread(ir), wave_size_ - 1), distance);
    llvm::Value* byte_address = ir.CreateShl(lane, 2);
    return ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::amdgcn_ds_bpermute, {byte_address, word});
  }

  llvm::Value* MatrixStep(Ir& ir, MatrixUnit::Id unit, llvm::Value* sums, llvm::Value* a,
                          llvm::Value* b) const override {
    using enum MatrixUnit::Id;
    using enum Intrinsic::AMDGCNIntrinsics;
    llvm::Value* is_signed = ir.getTrue();
    llvm::Value* saturates = ir.getFalse();
    switch (unit) {
      case kMfmaBFloat16: return CallMfma(ir, amdgcn_mfma_f32_16x16x16bf16_1k, sums, a, b);
      case kMfmaHalf: return CallMfma(ir, amdgcn_mfma_f32_16x16x16f16, sums, a, b);
      case kMfmaInt8: return CallMfma(ir, amdgcn_mfma_i32_16x16x16i8, sums, a, b);
      case kMfmaInt8Wide: return CallMfma(ir, amdgcn_mfma_i32_16x16x32_i8, sums, a, b);
      case kMfmaTf32: return CallMfma(ir, amdgcn_mfma_f32_16x16x8_xf32, sums, a, b);
      case kWmmaBFloat16:
        return CallWmma(ir, amdgcn_wmma_f32_16x16x16_bf16, ir.getInt16Ty(), sums, a, b);
      case kWmmaHalf: return CallWmma(ir, amdgcn_wmma_f32_16x16x16_f16, ir.getHalfTy(), sums, a, b);
      case kWmmaInt8:
        return ir.CreateIntrinsic(sums->getType(), amdgcn_wmma_i32_16x16x16_iu8,
                                  {is_signed, a, is_signed, b, sums, saturates});
      default: return nullptr;
    }
  }

  const char* DeviceScope() const override { return "agent"; }
  bool HasAtomicDoubleAdd() const override { return true; }  // Or else LLVM's loop stands in.

  absl::Status Prepare(llvm::Module& module, llvm::TargetMachine& machine) const override {
    // Version 6, LLVM's default, needs ROCm 6.3.
    module.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
    for (llvm::Function& function : module) {
      AllowNativeAtomics(function);
      HideDividendRanges(function);
    }
    // The attributor finds that no kernel reads its 256 bytes of hidden arguments.
    TENON_RETURN_IF_ERROR(OptimizeForGpu(module, machine, "amdgpu-attributor"));
    TENON_RETURN_IF_ERROR(CheckAllowList(module, "llvm.amdgcn."));
    EmbedBitcode(module);
    return absl::OkStatus();
  }

  llvm::CodeGenFileType FileType() const override { return llvm::CodeGenFileType::ObjectFile; }

  absl::StatusOr<std::string> MakeLoadable(std::string file) const override {
    return LinkCodeObject(file);
  }

 private:
  std::string cpu_;
  int wave_size_;
};

void RegisterBackEnd() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  // Up to LLVM 22, it takes a 16-bit arithmetic shift for one of 32 bits. The default has to
  // change, since lld resets every option each time that it links.
  if (llvm::cl::Option* sdwa = llvm::cl::getRegisteredOptions().lookup("amdgpu-sdwa-peephole")) {
    static_cast<llvm::cl::opt<bool>*>(sdwa)->setInitialValue(false);
  }
}

}  // namespace

absl::StatusOr<Target> AmdgpuTarget(absl::string_view gcn_arch_name, int wave_size) {
  static std::once_flag registered;
  std::call_once(registered, RegisterBackEnd);
  // Code that names neither sramecc nor xnack runs with any setting of them.
  const std::string cpu(gcn_arch_name.substr(0, gcn_arch_name.find(':')));
  const llvm::AMDGPU::IsaVersion version = llvm::AMDGPU::getIsaVersion(cpu);
  if (version.Major < 9 || cpu.ends_with("generic")) {
    return Unimplemented(
        "cannot compile for \"%s\": expected an AMD GPU from gfx900 on that LLVM %d knows, such as "
        "gfx90a, gfx942, gfx1030, gfx1100 or gfx1201",
        absl::Utf8SafeCEscape(cpu), LLVM_VERSION_MAJOR);
  }
  const bool has_wave32 = version.Major >= 10;
  const bool has_wave64 = std::pair(version.Major, version.Minor) < std::pair(12U, 5U);
  if (wave_size == 0) wave_size = has_wave32 ? 32 : 64;
  if (!(wave_size == 32 && has_wave32) && !(wave_size == 64 && has_wave64)) {
    return Invalid("%s has no waves of %d threads", cpu, wave_size);
  }
  auto back_end = std::make_shared<AmdgpuBackEnd>(cpu, wave_size);
  // WMMA has other layouts in a wave of 64.
  const bool has_units = !has_wave32 || wave_size == 32;
  return Target{.generator = back_end,
                .triple = "amdgcn-amd-amdhsa",
                .cpu = cpu,
                .features = back_end->features(),
                .has_fma = true,
                .matrix_units = has_units ? GpuUnitsOf(cpu) : std::vector<MatrixUnit>(),
                // From gfx10 on, ds_bpermute may not reach the other half of a wave of 64.
                .gpu = GpuLimits{.warp_size = has_wave32 ? 32 : 64, .converts_halves = true}};
}

}  // namespace tenon
