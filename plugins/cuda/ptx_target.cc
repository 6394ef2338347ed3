#include "plugins/cuda/ptx_target.h"

#include <mutex>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/codegen/gpu_back_end.h"
#include "core/compiler/codegen/gpu_passes.h"
#include "core/compiler/codegen/object_file.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/TargetSelect.h"

namespace tenon {
namespace {

using Ir = llvm::IRBuilder<>;
namespace Intrinsic = llvm::Intrinsic;

constexpr int kWarpSize = 32;

// A driver compiles PTX for any later GPU, so a few targets serve all, those to come included.
struct Baseline {
  int compute_capability;
  int ptx_version;
  int driver_version;  // The first that takes this PTX.
};

// Newest first. shfl.sync needs PTX 6.0.
constexpr Baseline kBaselines[] = {
    {90, 78, 11080}, {80, 70, 11000}, {70, 60, 9000}, {60, 60, 9000}, {50, 60, 9000},
};

bool IgnoresWhichNan(const llvm::User* user) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
  if (call == nullptr) return llvm::isa<llvm::BinaryOperator, llvm::FCmpInst>(user);
  return call->getIntrinsicID() == Intrinsic::fma || call->getIntrinsicID() == Intrinsic::sqrt;
}

// PTX's neg and abs may turn one NaN into any other, where IEEE 754 changes the sign bit alone.
// They cost nothing as operands of arithmetic, so they stay where that is their only use.
void ChangeSignsAsIntegers(llvm::Function& function) {
  for (llvm::Instruction& at : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&at);
    const bool is_abs = call != nullptr && call->getIntrinsicID() == Intrinsic::fabs;
    if (!is_abs && at.getOpcode() != llvm::Instruction::FNeg) continue;
    if (llvm::all_of(at.users(), IgnoresWhichNan)) continue;
    Ir ir(&at);
    const unsigned width = at.getType()->getScalarSizeInBits();
    const llvm::APInt sign = llvm::APInt::getSignMask(width);
    // Behind a move, or the back end would recognise the mask and undo this.
    const auto move = width == 32 ? Intrinsic::nvvm_move_i32 : Intrinsic::nvvm_move_i64;
    llvm::Value* mask =
        ir.CreateIntrinsic(ir.getIntNTy(width), move, {ir.getInt(is_abs ? ~sign : sign)});
    llvm::Value* bits = ir.CreateBitCast(at.getOperand(0), mask->getType());
    bits = is_abs ? ir.CreateAnd(bits, mask) : ir.CreateXor(bits, mask);
    at.replaceAllUsesWith(ir.CreateBitCast(bits, at.getType()));
    at.eraseFromParent();
  }
}

// Up to CUDA 13.2, ptxas takes abs.s16 and neg.s16 in 32 bits, and then forgets that -32768 wraps.
// It does the same for a subtraction from 0.
void WidenSignChanges(llvm::Function& function) {
  namespace pattern = llvm::PatternMatch;
  for (llvm::Instruction& at : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!at.getType()->isIntegerTy(16)) continue;
    llvm::Value* operand = nullptr;
    const bool is_abs =
        pattern::match(&at, pattern::m_Intrinsic<Intrinsic::abs>(pattern::m_Value(operand)));
    if (!is_abs && !pattern::match(&at, pattern::m_Neg(pattern::m_Value(operand)))) continue;
    Ir ir(&at);
    // Between moves, or the back end would narrow it again.
    const auto move = [&](llvm::Value* value) {
      return ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::nvvm_move_i32, {value});
    };
    llvm::Value* wide = move(ir.CreateSExt(operand, ir.getInt32Ty()));
    wide =
        is_abs ? ir.CreateBinaryIntrinsic(Intrinsic::abs, wide, ir.getFalse()) : ir.CreateNeg(wide);
    at.replaceAllUsesWith(ir.CreateTrunc(move(wide), at.getType()));
    at.eraseFromParent();
  }
}

// mma.sync takes each word and each sum as an operand of its own.
llvm::Value* CallMma(Ir& ir, Intrinsic::ID id, llvm::Value* sums, llvm::Value* a, llvm::Value* b) {
  const llvm::FunctionType* type = Intrinsic::getType(ir.getContext(), id);
  std::vector<llvm::Value*> operands;
  for (llvm::Value* vector : {a, b, sums}) {
    const unsigned lanes = llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
    for (unsigned lane = 0; lane < lanes; ++lane) {
      operands.push_back(ir.CreateBitCast(ir.CreateExtractElement(vector, lane),
                                          type->getParamType(operands.size())));
    }
  }
  llvm::Value* results = ir.CreateIntrinsic(type->getReturnType(), id, operands);
  for (unsigned lane = 0; lane < type->getReturnType()->getStructNumElements(); ++lane) {
    sums = ir.CreateInsertElement(sums, ir.CreateExtractValue(results, lane), lane);
  }
  return sums;
}

void Annotate(llvm::Function& function, const std::string& name, int value) {
#if LLVM_VERSION_MAJOR >= 21
  function.addFnAttr("nvvm." + name, std::to_string(value));
#else
  llvm::LLVMContext& context = function.getContext();
  llvm::Metadata* fields[] = {llvm::ValueAsMetadata::get(&function),
                              llvm::MDString::get(context, name == "maxntid" ? "maxntidx" : name),
                              llvm::ValueAsMetadata::get(Ir(context).getInt32(value))};
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(context, fields));
#endif
}

int64_t CountCalls(const llvm::BasicBlock& block, llvm::StringRef prefix) {
  return llvm::count_if(block, [&](const llvm::Instruction& at) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&at);
    return call != nullptr && call->getCalledFunction()->getName().starts_with(prefix);
  });
}

// By itself, ptxas spends the registers of a second block on products on the tensor cores, and on
// attention's several products. Asking for two blocks makes a lone ordinary product spill.
void AskForBlocks(llvm::Function& function) {
  constexpr int64_t kMinProductSteps = 32;  // The multiply-adds in a product's basic block.
  const auto is_on_tensor_cores = [](const llvm::BasicBlock& block) {
    return CountCalls(block, "llvm.nvvm.mma.") > 0;
  };
  const auto is_product = [](const llvm::BasicBlock& block) {
    return CountCalls(block, "llvm.fma.") >= kMinProductSteps;
  };
  if (llvm::any_of(function, is_on_tensor_cores) || llvm::count_if(function, is_product) > 1) {
    Annotate(function, "minctasm", 2);
  }
}

class PtxBackEnd final : public GpuBackEnd {
 public:
  explicit PtxBackEnd(int compute_capability) : compute_capability_(compute_capability) {}

  void MarkKernel(llvm::Function& function, int threads) const override {
    function.setCallingConv(llvm::CallingConv::PTX_Kernel);
    Annotate(function, "maxntid", threads);
  }

  llvm::Value* Task(Ir& ir) const override {
    return ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {});
  }

  llvm::Value* Thread(Ir& ir) const override {
    return ir.CreateIntrinsic(ir.getInt32Ty(), Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
  }

  void Barrier(Ir& ir) const override {
#if LLVM_VERSION_MAJOR >= 21
    ir.CreateIntrinsic(ir.getVoidTy(), Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                       {ir.getInt32(0)});
#else
    ir.CreateIntrinsic(ir.getVoidTy(), Intrinsic::nvvm_barrier0, {});
#endif
  }

  llvm::Value* WarpShuffle(Ir& ir, llvm::Value* word, int distance) const override {
    llvm::Value* every_lane = ir.getInt32(UINT32_MAX);
    return ir.CreateIntrinsic(
        ir.getInt32Ty(), Intrinsic::nvvm_shfl_sync_bfly_i32,
        {every_lane, word, ir.getInt32(distance), ir.getInt32(kWarpSize - 1)});
  }

  llvm::Value* MatrixStep(Ir& ir, MatrixUnit::Id unit, llvm::Value* sums, llvm::Value* row_words,
                          llvm::Value* column_words) const override {
    const auto call = [&](Intrinsic::ID id) {
      return CallMma(ir, id, sums, row_words, column_words);
    };
    switch (unit) {
      case MatrixUnit::Id::kMmaBFloat16: return call(Intrinsic::nvvm_mma_m16n8k16_row_col_bf16);
      case MatrixUnit::Id::kMmaHalf: return call(Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32);
      case MatrixUnit::Id::kMmaInt8: return call(Intrinsic::nvvm_mma_m16n8k32_row_col_s8);
      case MatrixUnit::Id::kMmaTf32: return call(Intrinsic::nvvm_mma_m16n8k8_row_col_tf32);
      default: return nullptr;
    }
  }

  void CopyAsync(Ir& ir, llvm::Value* to, llvm::Value* from, llvm::Value* guard) const override {
    // What is not read is filled with zeros.
    llvm::Value* bytes_read = ir.CreateSelect(guard, ir.getInt32(16), ir.getInt32(0));
    ir.CreateIntrinsic(ir.getVoidTy(), Intrinsic::nvvm_cp_async_cg_shared_global_16_s,
                       {to, from, bytes_read});
  }

  void AwaitCopies(Ir& ir, int groups_left) const override {
    ir.CreateIntrinsic(ir.getVoidTy(), Intrinsic::nvvm_cp_async_commit_group, {});
    ir.CreateIntrinsic(ir.getVoidTy(), Intrinsic::nvvm_cp_async_wait_group,
                       {ir.getInt32(groups_left)});
  }

  llvm::Value* LoadTransposed(Ir& ir, llvm::Value* row) const override {
    constexpr unsigned kMatrices = 4;
    llvm::CallInst* words = ir.CreateIntrinsic(
        Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16, {row->getType()}, {row});
    words->setConvergent();
    llvm::Value* vector =
        llvm::Constant::getNullValue(llvm::FixedVectorType::get(ir.getInt32Ty(), kMatrices));
    for (unsigned matrix = 0; matrix < kMatrices; ++matrix) {
      vector = ir.CreateInsertElement(vector, ir.CreateExtractValue(words, matrix), matrix);
    }
    return vector;
  }

  // PTX names no scopes before sm_70, and its atomic operations are then the device's.
  const char* DeviceScope() const override { return compute_capability_ >= 70 ? "device" : ""; }
  bool HasAtomicDoubleAdd() const override { return compute_capability_ >= 60; }

  absl::Status Prepare(llvm::Module& module, llvm::TargetMachine& machine) const override {
    TENON_RETURN_IF_ERROR(OptimizeForGpu(module, machine, ""));
    for (llvm::Function& function : module) {
      ChangeSignsAsIntegers(function);
      WidenSignChanges(function);
      AskForBlocks(function);
    }
    return CheckAllowList(module, "llvm.nvvm.");
  }

  llvm::CodeGenFileType FileType() const override { return llvm::CodeGenFileType::AssemblyFile; }
  absl::StatusOr<std::string> MakeLoadable(std::string file) const override { return file; }

 private:
  int compute_capability_;
};

void RegisterBackEnd() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // It fills the gaps between loads, and so reads outside buffers. Kernels come with their vectors.
  SetLlvmOption("disable-nvptx-load-store-vectorizer", "true");
}

}  // namespace

absl::StatusOr<Target> PtxTarget(int compute_capability, int driver_version) {
  static std::once_flag registered;
  std::call_once(registered, RegisterBackEnd);
  for (const Baseline& baseline : kBaselines) {
    if (compute_capability < baseline.compute_capability) continue;
    if (driver_version != 0 && driver_version < baseline.driver_version) continue;
    const std::string cpu = absl::StrCat("sm_", baseline.compute_capability);
    return Target{.generator = std::make_shared<PtxBackEnd>(baseline.compute_capability),
                  .triple = "nvptx64-nvidia-cuda",
                  .cpu = cpu,
                  .features = absl::StrCat("+ptx", baseline.ptx_version),
                  .has_fma = true,
                  .matrix_units = GpuUnitsOf(cpu),
                  .gpu = GpuLimits{.warp_size = kWarpSize,
                                   .converts_halves = true,
                                   .rounds_to_bfloat16 = baseline.compute_capability >= 80}};
  }
  const Baseline& oldest = std::end(kBaselines)[-1];
  if (compute_capability < oldest.compute_capability) {
    return Unimplemented("sm_%d is too old: Tenon needs a GPU of sm_%d (Maxwell) or later",
                         compute_capability, oldest.compute_capability);
  }
  return Unimplemented("the driver is for CUDA %d.%d, and Tenon needs CUDA %d. Update the driver.",
                       driver_version / 1000, driver_version % 1000 / 10,
                       oldest.driver_version / 1000);
}

}  // namespace tenon
