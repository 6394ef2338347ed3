#include "core/compiler/codegen/matrix_steps.h"

#include <array>

#include "core/base/status.h"
#include "core/plan/host_kernel.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"

namespace tenon {
namespace {

using Ir = llvm::IRBuilder<>;
using Operands = llvm::ArrayRef<llvm::Value*>;
namespace Intrinsic = llvm::Intrinsic;

// The back ends know this pattern as pmaddwd, or as vpdpwssd with the addition.
llvm::Value* EmitPairs(Ir& ir, Operands operands) {
  const unsigned lanes =
      llvm::cast<llvm::FixedVectorType>(operands[0]->getType())->getNumElements();
  const auto widen = [&](llvm::Value* x) {
    return ir.CreateSExt(
        ir.CreateBitCast(x, llvm::FixedVectorType::get(ir.getInt16Ty(), 2 * lanes)),
        llvm::FixedVectorType::get(ir.getInt32Ty(), 2 * lanes));
  };
  llvm::Value* products = ir.CreateMul(widen(operands[1]), widen(operands[2]));
  const auto every_other = [&](unsigned first) {
    std::vector<int> mask(lanes);
    for (unsigned lane = 0; lane < lanes; ++lane) mask[lane] = static_cast<int>(2 * lane + first);
    return ir.CreateShuffleVector(products, mask);
  };
  return ir.CreateAdd(operands[0], ir.CreateAdd(every_other(0), every_other(1)));
}

// NEON's intrinsics for integers take several types; for the others, LLVM says which.
llvm::Value* CallOnWords(Ir& ir, Intrinsic::ID id, Operands operands) {
  llvm::Type* terms = Intrinsic::isOverloaded(id)
                          ? llvm::FixedVectorType::get(ir.getInt8Ty(), 16)
                          : Intrinsic::getType(ir.getContext(), id)->getParamType(1);
  return ir.CreateIntrinsic(
      operands[0]->getType(), id,
      {operands[0], ir.CreateBitCast(operands[1], terms), ir.CreateBitCast(operands[2], terms)});
}

// AMX's eight registers: four of sums, in row-major order, then two of A and two of B.
constexpr int kSumRegisters = 4;
constexpr int kFirstOfA = 4;
constexpr int kFirstOfB = 6;
constexpr int kRegisters = 8;
constexpr int kRegisterRows = 16;
constexpr int kRowBytes = 64;

class AmxEmitter {
 public:
  explicit AmxEmitter(Ir& ir) : ir_(ir), module_(*ir.GetInsertBlock()->getModule()) {}

  llvm::Value* Request() {
    llvm::Value* answer =
        ir_.CreateCall(module_.getOrInsertFunction(kRequestAmx, ir_.getInt32Ty()));
    return ir_.CreateIsNotNull(answer);
  }

  // Palette 1, with every register at its largest.
  void Configure() {
    constexpr int kRowBytesOffset = 16;
    constexpr int kRowsOffset = 48;
    std::array<uint8_t, 64> bytes = {1};
    for (int tile = 0; tile < kRegisters; ++tile) {
      bytes[kRowBytesOffset + 2 * tile] = kRowBytes;
      bytes[kRowsOffset + tile] = kRegisterRows;
    }
    llvm::Constant* data = llvm::ConstantDataArray::get(ir_.getContext(), bytes);
    auto* global =
        llvm::cast<llvm::GlobalVariable>(module_.getOrInsertGlobal("amx", data->getType()));
    global->setInitializer(data);
    global->setConstant(true);
    global->setLinkage(llvm::GlobalValue::PrivateLinkage);
    global->setAlignment(llvm::Align(bytes.size()));
    Call(Intrinsic::x86_ldtilecfg, {global});
  }

  void ClearSums() {
    for (int tile = 0; tile < kSumRegisters; ++tile)
      Call(Intrinsic::x86_tilezero, {ir_.getInt8(tile)});
  }

  void MoveSums(Intrinsic::ID id, Operands matrix) {
    for (int tile = 0; tile < kSumRegisters; ++tile) Move(id, tile, matrix, tile / 2, tile % 2);
  }

  // Each register is loaded just before its first use, so that loads and products overlap.
  void Multiply(Intrinsic::ID id, Operands a, Operands b) {
    for (int i = 0; i < 2; ++i) {
      Move(Intrinsic::x86_tileloadd64, kFirstOfA + i, a, i, 0);
      for (int j = 0; j < 2; ++j) {
        if (i == 0) Move(Intrinsic::x86_tileloadd64, kFirstOfB + j, b, 0, j);
        Call(id, {ir_.getInt8(2 * i + j), ir_.getInt8(kFirstOfA + i), ir_.getInt8(kFirstOfB + j)});
      }
    }
  }

  void Release() { Call(Intrinsic::x86_tilerelease, {}); }

 private:
  void Call(Intrinsic::ID id, Operands arguments) {
    ir_.CreateIntrinsic(ir_.getVoidTy(), id, arguments);
  }

  // Loads or stores the register that is `down` and `across` from the corner of a matrix.
  void Move(Intrinsic::ID id, int tile, Operands matrix, int64_t down, int64_t across) {
    llvm::Value* stride = matrix[1];
    llvm::Value* offset = ir_.CreateAdd(ir_.CreateMul(stride, ir_.getInt64(down * kRegisterRows)),
                                        ir_.getInt64(across * kRowBytes));
    Call(id, {ir_.getInt8(tile), ir_.CreateGEP(ir_.getInt8Ty(), matrix[0], offset), stride});
  }

  Ir& ir_;
  llvm::Module& module_;
};

}  // namespace

absl::StatusOr<llvm::Value*> EmitMatrixStep(Ir& ir, MatrixUnit::Id unit, Operands operands) {
  using enum MatrixUnit::Id;
  switch (unit) {
    case kAvx512Vnni: return CallOnWords(ir, Intrinsic::x86_avx512_vpdpbusd_512, operands);
    case kAvxVnni: return CallOnWords(ir, Intrinsic::x86_avx512_vpdpbusd_256, operands);
    case kAvx512BFloat16: return CallOnWords(ir, Intrinsic::x86_avx512bf16_dpbf16ps_512, operands);
    case kNeonI8mm: return CallOnWords(ir, Intrinsic::aarch64_neon_smmla, operands);
    case kNeonSdot: return CallOnWords(ir, Intrinsic::aarch64_neon_sdot, operands);
    case kNeonBfmmla: return CallOnWords(ir, Intrinsic::aarch64_neon_bfmmla, operands);
    case kPairs: return EmitPairs(ir, operands);
    default:
      return Internal("EmitMatrixStep has no instruction for matrix unit %d",
                      static_cast<int>(unit));
  }
}

llvm::Value* EmitAmxStep(Ir& ir, AmxStep step, Operands operands) {
  using enum AmxStep;
  AmxEmitter amx(ir);
  switch (step) {
    case kRequest: return amx.Request();
    case kConfigure: amx.Configure(); break;
    case kClearSums: amx.ClearSums(); break;
    case kLoadSums: amx.MoveSums(Intrinsic::x86_tileloadd64, operands); break;
    case kStoreSums: amx.MoveSums(Intrinsic::x86_tilestored64, operands); break;
    case kMultiplyInt8:
      amx.Multiply(Intrinsic::x86_tdpbssd, operands, operands.drop_front(2));
      break;
    case kMultiplyBFloat16:
      amx.Multiply(Intrinsic::x86_tdpbf16ps, operands, operands.drop_front(2));
      break;
    case kRelease: amx.Release(); break;
  }
  return nullptr;
}

}  // namespace tenon
