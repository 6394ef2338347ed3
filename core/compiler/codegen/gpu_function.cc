// Functions for a GPU of either vendor.
#include <bit>
#include <cmath>

#include "core/base/status.h"
#include "core/compiler/codegen/function_emitter.h"
#include "core/compiler/codegen/functions.h"
#include "core/compiler/codegen/gpu_back_end.h"
#include "core/compiler/codegen/llvm_values.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

namespace tenon {
namespace {

constexpr int64_t kWidestAccessBytes = 16;
constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;

std::optional<llvm::AtomicRMWInst::BinOp> AtomicOperation(Opcode opcode, bool is_float) {
  using Atomic = llvm::AtomicRMWInst;
  switch (opcode) {
    case Opcode::kAdd: return is_float ? Atomic::FAdd : Atomic::Add;
    case Opcode::kMin: return Atomic::Min;
    case Opcode::kMax: return Atomic::Max;
    case Opcode::kMinU: return Atomic::UMin;
    case Opcode::kMaxU: return Atomic::UMax;
    case Opcode::kAnd: return Atomic::And;
    case Opcode::kOr: return Atomic::Or;
    case Opcode::kXor: return Atomic::Xor;
    default: return std::nullopt;
  }
}

class GpuEmitter final : public FunctionEmitter {
 public:
  GpuEmitter(const KernelLibrary& library, llvm::Function* function, const Target& target,
             const GpuBackEnd& gpu)
      : FunctionEmitter(library, function), target_(target), gpu_(gpu) {}

 protected:
  absl::StatusOr<llvm::Value*> EmitOperation(const Instruction& at, Operands operands) override {
    using enum Operation;
    switch (at.operation) {
      case kArgument: return function_->getArg(at.immediate);
      case kScratch: return Scratch();
      case kTask: return Below(kernel().tasks, gpu_.Task(ir_), at.type);
      case kThread: return Below(kernel().threads, gpu_.Thread(ir_), at.type);
      case kWarpShuffle: return EmitWarpShuffle(operands[0], static_cast<int>(at.immediate));
      case kMatrixStep: return EmitMatrixStep(static_cast<MatrixUnit::Id>(at.immediate), operands);
      case kLoad:
      case kGather: return EmitLoad(at, operands);
      case kStore:
      case kScatter: EmitStore(at, operands); return nullptr;
      case kAtomic: return EmitAtomic(at.opcode, operands[0], operands[1]);
      case kNative: return CallNative(at, operands[0]);
      case kCopyAsync: gpu_.CopyAsync(ir_, operands[0], operands[1], operands[2]); return nullptr;
      case kAwaitCopies: gpu_.AwaitCopies(ir_, static_cast<int>(at.immediate)); return nullptr;
      case kLoadTransposed: return gpu_.LoadTransposed(ir_, operands[0]);
      case kBarrier: gpu_.Barrier(ir_); return nullptr;
      default: return EmitValue(ir_, target_, kernel(), at, operands);
    }
  }

  llvm::Value* Call(const Kernel& routine, Operands arguments) override {
    return Inline(routine, arguments);
  }

  void ForTasks(LoopBody body) override { body(Below(kernel().tasks, gpu_.Task(ir_), {})); }

  llvm::Value* AnyLane(llvm::Value* conditions) override {
    const auto* type = llvm::cast<llvm::FixedVectorType>(conditions->getType());
    llvm::Value* any = Lane(conditions, 0);
    for (int lane = 1; lane < type->getNumElements(); ++lane) {
      any = ir_.CreateOr(any, Lane(conditions, lane));
    }
    return any;
  }

 private:
  // The lanes of an access that one instruction moves.
  struct Piece {
    int first;
    int lanes;
    llvm::Type* type;
    llvm::Value* address;
    llvm::Align alignment;
    llvm::Value* guard;
  };

  // A scalar stands for every lane.
  llvm::Value* Lane(llvm::Value* x, int lane) {
    return x->getType()->isVectorTy() ? ir_.CreateExtractElement(x, lane) : x;
  }

  llvm::Value* WithLane(llvm::Value* x, int lane, llvm::Value* element) {
    return x->getType()->isVectorTy() ? ir_.CreateInsertElement(x, element, lane) : element;
  }

  // The range lets LLVM narrow the arithmetic on indices, and drop guards that always hold.
  llvm::Value* Below(int64_t count, llvm::Value* number, const ValueType& type) {
    llvm::cast<llvm::Instruction>(number)->setMetadata(
        llvm::LLVMContext::MD_range,
        llvm::MDBuilder(ir_.getContext()).createRange(ir_.getInt32(0), ir_.getInt32(count)));
    return ir_.CreateZExt(number, LlvmType(ir_.getContext(), type));
  }

  llvm::Value* Scratch() {
    if (scratch_ != nullptr) return scratch_;
    llvm::Type* bytes = llvm::ArrayType::get(ir_.getInt8Ty(), kernel().scratch_bytes);
    scratch_ = new llvm::GlobalVariable(
        *function_->getParent(), bytes, /*isConstant=*/false, llvm::GlobalValue::InternalLinkage,
        llvm::UndefValue::get(bytes), function_->getName() + "_scratch", nullptr,
        llvm::GlobalValue::NotThreadLocal, kSharedAddressSpace);
    scratch_->setAlignment(llvm::Align(kWidestAccessBytes));
    return scratch_;
  }

  llvm::Value* CallNative(const Instruction& call, llvm::Value* x) {
    llvm::Value* result = llvm::Constant::getNullValue(LlvmType(ir_.getContext(), call.type));
    llvm::FunctionCallee native = function_->getParent()->getOrInsertFunction(
        kNativePrefix + std::to_string(call.immediate), result->getType()->getScalarType(),
        x->getType()->getScalarType());
    auto* declaration = llvm::cast<llvm::Function>(native.getCallee());
    declaration->setDoesNotAccessMemory();
    declaration->setDoesNotThrow();
    declaration->setWillReturn();
    declaration->setSpeculatable();
    for (int lane = 0; lane < call.type.lanes; ++lane) {
      result = WithLane(result, lane, ir_.CreateCall(native, {Lane(x, lane)}));
    }
    return result;
  }

  llvm::Value* EmitWarpShuffle(llvm::Value* x, int distance) {
    const unsigned bits = x->getType()->getScalarSizeInBits();
    llvm::Type* integer = ir_.getIntNTy(bits);
    llvm::Value* own = ir_.CreateBitCast(x, integer);
    llvm::Value* other = llvm::Constant::getNullValue(integer);
    for (unsigned shift = 0; shift < bits; shift += 32) {
      llvm::Value* word = ir_.CreateZExtOrTrunc(ir_.CreateLShr(own, shift), ir_.getInt32Ty());
      word = ir_.CreateZExtOrTrunc(gpu_.WarpShuffle(ir_, word, distance), integer);
      other = ir_.CreateOr(other, ir_.CreateShl(word, shift));
    }
    return ir_.CreateBitCast(other, x->getType());
  }

  absl::StatusOr<llvm::Value*> EmitMatrixStep(MatrixUnit::Id unit, Operands operands) {
    llvm::Value* sums = gpu_.MatrixStep(ir_, unit, operands[0], operands[1], operands[2]);
    if (sums == nullptr) return Internal("%s: the GPU has no such matrix unit", kernel().symbol);
    return sums;
  }

  // `operands` lacks the value of a store. Consecutive lanes under one guard move together as far
  // as their alignment allows, since a GPU faults on a misaligned vector.
  std::vector<Piece> Pieces(const Instruction& access, const ValueType& type, Operands operands) {
    const bool has_positions =
        access.operation == Operation::kGather || access.operation == Operation::kScatter;
    const size_t guard_operand = has_positions ? 2 : 1;
    llvm::Value* guard = guard_operand < operands.size() ? operands[guard_operand] : ir_.getTrue();
    const int64_t size = ByteSize(type.element);
    int64_t widest = std::clamp(access.immediate & -access.immediate, size, kWidestAccessBytes);
    if (has_positions || guard->getType()->isVectorTy()) widest = size;
    const ScalarType stored = type.element == ScalarType::kBool ? ScalarType::kI8 : type.element;
    llvm::Type* element = LlvmType(ir_.getContext(), {stored});
    std::vector<Piece> pieces;
    for (int first = 0; first < type.lanes; first += pieces.back().lanes) {
      const int lanes = std::min<int>(std::bit_floor<uint32_t>(type.lanes - first), widest / size);
      llvm::Value* position = has_positions ? Lane(operands[1], first) : ir_.getInt64(first);
      pieces.push_back({first, lanes, LlvmType(ir_.getContext(), {stored, lanes}),
                        ir_.CreateGEP(element, operands[0], position), llvm::Align(lanes * size),
                        Lane(guard, first)});
    }
    return pieces;
  }

  llvm::Value* EmitLoad(const Instruction& load, Operands operands) {
    llvm::Value* result = llvm::Constant::getNullValue(LlvmType(ir_.getContext(), load.type));
    for (const Piece& piece : Pieces(load, load.type, operands)) {
      llvm::Value* variable = NewVariable(llvm::Constant::getNullValue(piece.type));
      If(piece.guard, [&] {
        ir_.CreateStore(ir_.CreateAlignedLoad(piece.type, piece.address, piece.alignment),
                        variable);
      });
      llvm::Value* loaded = ir_.CreateLoad(piece.type, variable);
      if (load.type.element == ScalarType::kBool) loaded = ir_.CreateIsNotNull(loaded);
      for (int lane = 0; lane < piece.lanes; ++lane) {
        result = WithLane(result, piece.first + lane, Lane(loaded, lane));
      }
    }
    return result;
  }

  void EmitStore(const Instruction& store, Operands operands) {
    const int value_operand = store.operation == Operation::kStore ? 1 : 2;
    const ValueType& type = kernel().instructions[store.operands[value_operand]].type;
    std::vector<llvm::Value*> others = operands;
    others.erase(others.begin() + value_operand);
    for (const Piece& piece : Pieces(store, type, others)) {
      llvm::Value* stored = llvm::Constant::getNullValue(piece.type);
      for (int lane = 0; lane < piece.lanes; ++lane) {
        llvm::Value* element = Lane(operands[value_operand], piece.first + lane);
        stored = WithLane(stored, lane, ir_.CreateZExt(element, piece.type->getScalarType()));
      }
      If(piece.guard, [&] { ir_.CreateAlignedStore(stored, piece.address, piece.alignment); });
    }
  }

  llvm::SyncScope::ID DeviceScope() {
    return ir_.getContext().getOrInsertSyncScopeID(gpu_.DeviceScope());
  }

  // Guesses that the element is 0, and learns better from each swap that fails. It stops early if
  // the addition changes nothing, so the many zeros of a gradient do not contend.
  void AddBySwapping(llvm::Value* pointer, llvm::Value* addend) {
    llvm::Type* integer = ir_.getIntNTy(addend->getType()->getScalarSizeInBits());
    const auto sum = [&](llvm::Value* bits) {
      return ir_.CreateBitCast(ir_.CreateFAdd(ir_.CreateBitCast(bits, addend->getType()), addend),
                               integer);
    };
    llvm::Value* guess = NewVariable(llvm::Constant::getNullValue(integer));
    const auto swap_fails = [&] {
      llvm::Value* expected = ir_.CreateLoad(integer, guess);
      llvm::Value* swap = ir_.CreateAtomicCmpXchg(pointer, expected, sum(expected), std::nullopt,
                                                  kRelaxed, kRelaxed, DeviceScope());
      llvm::Value* found = ir_.CreateExtractValue(swap, 0);
      ir_.CreateStore(found, guess);
      llvm::Value* was_wrong = ir_.CreateICmpNE(found, expected);
      return ir_.CreateAnd(was_wrong, ir_.CreateICmpNE(found, sum(found)));
    };
    While(swap_fails, [] {});
  }

  // Hardware that adds an f32 in memory flushes subnormals. That cannot matter for an addend of at
  // least 2^-101: a subnormal element is under half its last place, and a sum is 0 or normal.
  llvm::Value* HardwareIsExact(llvm::Value* x) {
    if (x->getType()->isDoubleTy()) return ir_.getInt1(gpu_.HasAtomicDoubleAdd());
    if (!x->getType()->isFloatTy()) return ir_.getTrue();
    return ir_.CreateFCmpUGE(ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x),
                             llvm::ConstantFP::get(x->getType(), std::ldexp(1.0, -101)));
  }

  absl::StatusOr<llvm::Value*> EmitAtomic(Opcode opcode, llvm::Value* pointer, llvm::Value* x) {
    const bool is_float = x->getType()->isFloatingPointTy();
    const auto operation = AtomicOperation(opcode, is_float);
    if (!operation) return Internal("%s: there is no atomic `%s`", kernel().symbol, Name(opcode));
    llvm::Value* is_exact = HardwareIsExact(x);
    If(is_exact,
       [&] { ir_.CreateAtomicRMW(*operation, pointer, x, std::nullopt, kRelaxed, DeviceScope()); });
    if (is_float) If(ir_.CreateNot(is_exact), [&] { AddBySwapping(pointer, x); });
    return nullptr;
  }

  const Target& target_;
  const GpuBackEnd& gpu_;
  llvm::GlobalVariable* scratch_ = nullptr;
};

}  // namespace

absl::Status DefineGpuFunction(const KernelLibrary& library, const Kernel& kernel,
                               const Target& target, const GpuBackEnd& gpu, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  const std::vector<llvm::Type*> buffers(kernel.arguments,
                                         llvm::PointerType::get(context, kGlobalAddressSpace));
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), buffers, /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, kernel.symbol, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr(llvm::Attribute::Convergent);
  function->addFnAttr("no-jump-tables", "true");  // An indirect branch is slow on a GPU.
  gpu.MarkKernel(*function, kernel.threads);
  return GpuEmitter(library, function, target, gpu).Define(kernel);
}

}  // namespace tenon
