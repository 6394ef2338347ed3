#include "core/compiler/codegen/llvm_values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/base/status.h"
#include "llvm/IR/Module.h"

namespace tenon {
namespace {

using Ir = llvm::IRBuilder<>;
using Operands = llvm::ArrayRef<llvm::Value*>;
namespace Intrinsic = llvm::Intrinsic;

int Padded(int lanes) { return static_cast<int>(std::bit_ceil<uint32_t>(lanes)); }

llvm::Value* EmitConvert(Ir& ir, llvm::Value* x, llvm::Type* type, bool is_signed) {
  is_signed &= !x->getType()->isIntOrIntVectorTy(1);
  return ir.CreateCast(llvm::CastInst::getCastOpcode(x, is_signed, type, is_signed), x, type);
}

// IEEE's minimum or maximum for x86, where LLVM's takes more instructions, and a branch for
// scalars. The processor's own gives its second operand for a NaN or two zeros, so this asks it
// both ways round. The bits of either answer hold a NaN, and their signs decide between zeros.
llvm::Value* EmitExtremeForX86(Ir& ir, Opcode opcode, llvm::Value* x, llvm::Value* y) {
  const unsigned width = x->getType()->getScalarSizeInBits();
  llvm::Type* bits = x->getType()->getWithNewType(ir.getIntNTy(width));
  const auto ask = [&](llvm::Value* a, llvm::Value* b) {
    llvm::Value* wins = opcode == Opcode::kMin ? ir.CreateFCmpOLT(a, b) : ir.CreateFCmpOGT(a, b);
    return ir.CreateBitCast(ir.CreateSelect(wins, a, b), bits);
  };
  llvm::Value* first = ask(x, y);
  llvm::Value* second = ask(y, x);
  llvm::Value* result = ir.CreateOr(first, second);
  if (opcode == Opcode::kMax) {
    llvm::Value* signs_differ =
        ir.CreateAnd(ir.CreateXor(first, second), llvm::APInt::getSignMask(width));
    result = ir.CreateXor(result, signs_differ);
  }
  return ir.CreateBitCast(result, x->getType());
}

// With a constant operand, LLVM leaves out the cases that cannot arise.
bool IsExtremeOfVariables(Opcode opcode, Operands operands) {
  const auto is_constant = [](llvm::Value* x) { return llvm::isa<llvm::Constant>(x); };
  return (opcode == Opcode::kMin || opcode == Opcode::kMax) &&
         operands[0]->getType()->isFPOrFPVectorTy() && std::ranges::none_of(operands, is_constant);
}

llvm::Value* EmitFloatCompute(Ir& ir, Opcode opcode, Operands operands) {
  using enum Opcode;
  llvm::Value* x = operands.front();
  llvm::Value* y = operands.back();
  const auto call = [&](Intrinsic::ID id) {
    return ir.CreateIntrinsic(x->getType(), id, operands);
  };
  switch (opcode) {
    case kAdd: return ir.CreateFAdd(x, y);
    case kSub: return ir.CreateFSub(x, y);
    case kMul: return ir.CreateFMul(x, y);
    case kDiv: return ir.CreateFDiv(x, y);
    case kNeg: return ir.CreateFNeg(x);
    case kMin: return call(Intrinsic::minimum);
    case kMax: return call(Intrinsic::maximum);
    case kAbs: return call(Intrinsic::fabs);
    case kSqrt: return call(Intrinsic::sqrt);
    case kFloor: return call(Intrinsic::floor);
    case kCeil: return call(Intrinsic::ceil);
    case kTrunc: return call(Intrinsic::trunc);
    case kRoundEven: return call(Intrinsic::roundeven);
    case kFma: return call(Intrinsic::fma);
    case kEq: return ir.CreateFCmpOEQ(x, y);
    case kNe: return ir.CreateFCmpUNE(x, y);
    case kLt: return ir.CreateFCmpOLT(x, y);
    case kLe: return ir.CreateFCmpOLE(x, y);
    default: return nullptr;
  }
}

llvm::Value* EmitIntegerCompute(Ir& ir, Opcode opcode, Operands operands) {
  using enum Opcode;
  llvm::Value* x = operands.front();
  llvm::Value* y = operands.back();
  switch (opcode) {
    case kAdd: return ir.CreateAdd(x, y);
    case kSub: return ir.CreateSub(x, y);
    case kMul: return ir.CreateMul(x, y);
    case kDiv: return ir.CreateSDiv(x, y);
    case kDivU: return ir.CreateUDiv(x, y);
    case kRem: return ir.CreateSRem(x, y);
    case kRemU: return ir.CreateURem(x, y);
    case kNeg: return ir.CreateNeg(x);
    case kMin: return ir.CreateBinaryIntrinsic(Intrinsic::smin, x, y);
    case kMax: return ir.CreateBinaryIntrinsic(Intrinsic::smax, x, y);
    case kMinU: return ir.CreateBinaryIntrinsic(Intrinsic::umin, x, y);
    case kMaxU: return ir.CreateBinaryIntrinsic(Intrinsic::umax, x, y);
    case kAbs: return ir.CreateBinaryIntrinsic(Intrinsic::abs, x, ir.getFalse());
    case kLeadingZeros: return ir.CreateBinaryIntrinsic(Intrinsic::ctlz, x, ir.getFalse());
    case kPopCount: return ir.CreateUnaryIntrinsic(Intrinsic::ctpop, x);
    case kAnd: return ir.CreateAnd(x, y);
    case kOr: return ir.CreateOr(x, y);
    case kXor: return ir.CreateXor(x, y);
    case kShl: return ir.CreateShl(x, y);
    case kShr: return ir.CreateAShr(x, y);
    case kShrU: return ir.CreateLShr(x, y);
    case kEq: return ir.CreateICmpEQ(x, y);
    case kNe: return ir.CreateICmpNE(x, y);
    case kLt: return ir.CreateICmpSLT(x, y);
    case kLe: return ir.CreateICmpSLE(x, y);
    case kLtU: return ir.CreateICmpULT(x, y);
    case kLeU: return ir.CreateICmpULE(x, y);
    default: return nullptr;
  }
}

// Null for an operation that the type does not have.
llvm::Value* EmitCompute(Ir& ir, const Target& target, Opcode opcode, llvm::Type* type,
                         Operands operands) {
  if (target.triple.starts_with("x86") && IsExtremeOfVariables(opcode, operands)) {
    return EmitExtremeForX86(ir, opcode, operands[0], operands[1]);
  }
  switch (opcode) {
    case Opcode::kSelect: return ir.CreateSelect(operands[0], operands[1], operands[2]);
    case Opcode::kConvert: return EmitConvert(ir, operands[0], type, true);
    case Opcode::kConvertU: return EmitConvert(ir, operands[0], type, false);
    case Opcode::kBitcast: return ir.CreateBitCast(operands[0], type);
    default:
      return operands[0]->getType()->isFPOrFPVectorTy() ? EmitFloatCompute(ir, opcode, operands)
                                                        : EmitIntegerCompute(ir, opcode, operands);
  }
}

llvm::Constant* EmitConstant(llvm::Type* type, uint64_t bits) {
  const llvm::APInt pattern = llvm::APInt(64, bits).trunc(type->getScalarSizeInBits());
  if (type->isIntOrIntVectorTy()) return llvm::ConstantInt::get(type, pattern);
  return llvm::ConstantFP::get(type,
                               llvm::APFloat(type->getScalarType()->getFltSemantics(), pattern));
}

llvm::Constant* VectorOf(int lanes, absl::FunctionRef<llvm::Constant*(int lane)> element) {
  std::vector<llvm::Constant*> elements(lanes);
  for (int lane = 0; lane < lanes; ++lane) elements[lane] = element(lane);
  return llvm::ConstantVector::get(elements);
}

llvm::Value* EmitShuffle(Ir& ir, const Instruction& shuffle, int source_lanes, Operands operands) {
  std::vector<int> mask = shuffle.selection;
  for (int& lane : mask) lane += lane < source_lanes ? 0 : Padded(source_lanes) - source_lanes;
  if (mask.size() == 1) {
    const int padded = Padded(source_lanes);
    return ir.CreateExtractElement(operands[mask[0] / padded], mask[0] % padded);
  }
  mask.resize(Padded(mask.size()), mask[0]);
  return ir.CreateShuffleVector(operands[0], operands[1], mask);
}

llvm::Value* EmitAddress(Ir& ir, llvm::Value* pointer, llvm::Value* count, int64_t bytes) {
  count = ir.CreateSExt(count, ir.getInt64Ty());
  llvm::Type* step = llvm::ArrayType::get(ir.getInt8Ty(), std::abs(bytes));
  return ir.CreateGEP(step, pointer, bytes < 0 ? ir.CreateNeg(count) : count);
}

// Loads and stores of `lanes` elements of one type.
class MemoryAccess {
 public:
  MemoryAccess(Ir& ir, const Target& target, const ValueType& type)
      : ir_(ir),
        lanes_(type.lanes),
        is_bool_(type.element == ScalarType::kBool),
        type_(LlvmType(ir.getContext(), {is_bool_ ? ScalarType::kI8 : type.element, lanes_})),
        alignment_(ByteSize(type.element)),
        has_masks_(target.has_masked_memory),
        // Otherwise a partial vector is moved in pieces, one for each set bit of its length.
        masks_padding_(target.has_masked_memory && std::popcount<uint32_t>(lanes_) > 2) {}

  llvm::Value* Load(llvm::Value* pointer, llvm::Value* guard) {
    if (guard != nullptr && !guard->getType()->isVectorTy()) {
      pointer = ir_.CreateSelect(std::exchange(guard, nullptr), pointer, Zeros());
    }
    if (guard != nullptr && !has_masks_) return LoadAllOrSome(pointer, guard);
    // Even with no lane wanted, a load takes hundreds of cycles if its page is not mapped.
    if (guard != nullptr)
      pointer = ir_.CreateSelect(EmitAnyLane(ir_, Mask(guard)), pointer, Zeros());
    if (guard != nullptr || masks_padding_) {
      return FromMemory(ir_.CreateMaskedLoad(type_, pointer, alignment_, Mask(guard), Zero()));
    }
    if (lanes_ == Padded(lanes_))
      return FromMemory(ir_.CreateAlignedLoad(type_, pointer, alignment_));
    llvm::Type* exact = llvm::FixedVectorType::get(type_->getScalarType(), lanes_);
    return FromMemory(ir_.CreateShuffleVector(ir_.CreateAlignedLoad(exact, pointer, alignment_),
                                              llvm::Constant::getNullValue(exact),
                                              FirstLanes(Padded(lanes_))));
  }

  llvm::Value* Gather(llvm::Value* pointer, llvm::Value* positions, llvm::Value* guard) {
    if (guard == nullptr && llvm::isa<llvm::Constant>(positions))
      return LoadEach(pointer, positions);
    return FromMemory(ir_.CreateMaskedGather(type_, Addresses(pointer, positions), alignment_,
                                             Mask(guard), Zero()));
  }

  void Store(llvm::Value* pointer, llvm::Value* value, llvm::Value* guard) {
    value = ToMemory(value);
    if (guard != nullptr || masks_padding_) {
      ir_.CreateMaskedStore(value, pointer, alignment_, Mask(guard));
      return;
    }
    if (lanes_ != Padded(lanes_)) value = ir_.CreateShuffleVector(value, FirstLanes(lanes_));
    ir_.CreateAlignedStore(value, pointer, alignment_);
  }

  void Scatter(llvm::Value* pointer, llvm::Value* positions, llvm::Value* value,
               llvm::Value* guard) {
    ir_.CreateMaskedScatter(ToMemory(value), Addresses(pointer, positions), alignment_,
                            Mask(guard));
  }

 private:
  // At known offsets, plain loads are as fast as a gather instruction, and on some CPUs much
  // faster.
  llvm::Value* LoadEach(llvm::Value* pointer, llvm::Value* positions) {
    llvm::Type* element = type_->getScalarType();
    llvm::Value* vector = Zero();
    for (int lane = 0; lane < lanes_; ++lane) {
      llvm::Value* address =
          ir_.CreateGEP(element, pointer, ir_.CreateExtractElement(positions, lane));
      vector = ir_.CreateInsertElement(vector, ir_.CreateAlignedLoad(element, address, alignment_),
                                       lane);
    }
    return FromMemory(vector);
  }

  // Where masks are slow: most vectors are wanted whole, or not at all.
  llvm::Value* LoadAllOrSome(llvm::Value* pointer, llvm::Value* guard) {
    llvm::Value* mask = Mask(guard);
    llvm::Value* any = EmitAnyLane(ir_, mask);
    llvm::Value* is_ragged =
        ir_.CreateAnd(any, EmitAnyLane(ir_, ir_.CreateXor(mask, Mask(nullptr))));
    const auto new_block = [&] {
      return llvm::BasicBlock::Create(ir_.getContext(), "", ir_.GetInsertBlock()->getParent());
    };
    const std::array<llvm::BasicBlock*, 3> blocks = {new_block(), new_block(), new_block()};
    const auto [some, all, after] = blocks;
    ir_.CreateCondBr(is_ragged, some, all);
    ir_.SetInsertPoint(some);
    llvm::Value* masked =
        FromMemory(ir_.CreateMaskedLoad(type_, pointer, alignment_, mask, Zero()));
    ir_.CreateBr(after);
    ir_.SetInsertPoint(all);
    llvm::Value* whole = Load(pointer, any);
    ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
    llvm::PHINode* loaded = ir_.CreatePHI(whole->getType(), 2);
    loaded->addIncoming(masked, some);
    loaded->addIncoming(whole, all);
    return loaded;
  }

  llvm::Constant* Zero() const { return llvm::Constant::getNullValue(type_); }
  llvm::Value* FromMemory(llvm::Value* x) { return is_bool_ ? ir_.CreateICmpNE(x, Zero()) : x; }
  llvm::Value* ToMemory(llvm::Value* x) { return is_bool_ ? ir_.CreateZExt(x, type_) : x; }

  static std::vector<int> FirstLanes(int count) {
    std::vector<int> lanes(count);
    std::iota(lanes.begin(), lanes.end(), 0);
    return lanes;
  }

  llvm::Value* Addresses(llvm::Value* pointer, llvm::Value* positions) {
    return ir_.CreateGEP(type_->getScalarType(), pointer, positions);
  }

  llvm::Value* Mask(llvm::Value* guard) {
    llvm::Value* real =
        VectorOf(Padded(lanes_), [&](int lane) { return ir_.getInt1(lane < lanes_); });
    if (guard == nullptr) return real;
    return lanes_ == Padded(lanes_) ? guard : ir_.CreateAnd(guard, real);
  }

  // What a load reads instead when its guard is false, which saves a branch.
  llvm::Value* Zeros() {
    llvm::Module& module = *ir_.GetInsertBlock()->getModule();
    const uint64_t bytes = std::max<uint64_t>(Padded(lanes_) * alignment_.value(), 64);
    llvm::Type* array = llvm::ArrayType::get(ir_.getInt8Ty(), bytes);
    auto* zeros = llvm::cast<llvm::GlobalVariable>(
        module.getOrInsertGlobal("zeros" + std::to_string(bytes), array));
    zeros->setInitializer(llvm::Constant::getNullValue(array));
    zeros->setConstant(true);
    zeros->setLinkage(llvm::GlobalValue::PrivateLinkage);
    zeros->setAlignment(llvm::Align(64));
    return zeros;
  }

  Ir& ir_;
  int lanes_;
  bool is_bool_;
  llvm::Type* type_;
  llvm::Align alignment_;
  bool has_masks_;
  bool masks_padding_;
};

}  // namespace

// Back ends test a mask as a number in one instruction, but reduce it in a dozen.
llvm::Value* EmitAnyLane(Ir& ir, llvm::Value* mask) {
  const unsigned lanes = llvm::cast<llvm::FixedVectorType>(mask->getType())->getNumElements();
  return ir.CreateIsNotNull(ir.CreateBitCast(mask, ir.getIntNTy(lanes)));
}

llvm::Value* EmitNative(Ir& ir, Native native, llvm::Type* type, llvm::Value* x) {
  llvm::Type* half = type->getWithNewType(ir.getHalfTy());
  switch (native) {
    case Native::kFromHalf: return ir.CreateFPExt(ir.CreateBitCast(x, half), type);
    case Native::kToHalf: return ir.CreateBitCast(ir.CreateFPTrunc(x, half), type);
    case Native::kToBFloat16:
      return ir.CreateBitCast(ir.CreateFPTrunc(x, type->getWithNewType(ir.getBFloatTy())), type);
  }
  return nullptr;
}

llvm::Type* LlvmType(llvm::LLVMContext& context, const ValueType& type) {
  if (type.is_pointer) return llvm::PointerType::get(context, 0);
  llvm::Type* element = llvm::Type::getIntNTy(context, BitWidth(type.element));
  if (type.element == ScalarType::kF32) element = llvm::Type::getFloatTy(context);
  if (type.element == ScalarType::kF64) element = llvm::Type::getDoubleTy(context);
  return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, Padded(type.lanes));
}

std::optional<ValueType> ReturnedType(const Kernel& kernel) {
  if (kernel.body.empty()) return std::nullopt;
  const Instruction& last = kernel.instructions[kernel.body.back()];
  return last.operation == Operation::kReturn ? std::optional(last.type) : std::nullopt;
}

absl::StatusOr<llvm::Value*> EmitValue(Ir& ir, const Target& target, const Kernel& kernel,
                                       const Instruction& instruction, Operands operands) {
  llvm::Type* type = LlvmType(ir.getContext(), instruction.type);
  const int lanes = Padded(instruction.type.lanes);
  const auto type_of = [&](int i) { return kernel.instructions[instruction.operands[i]].type; };
  const auto optional = [&](size_t i) { return i < operands.size() ? operands[i] : nullptr; };
  switch (instruction.operation) {
    case Operation::kConstant: return EmitConstant(type, instruction.immediate);
    case Operation::kCompute:
      if (llvm::Value* value = EmitCompute(ir, target, instruction.opcode, type, operands))
        return value;
      return Internal("%s applies `%s` to %s", kernel.symbol, Name(instruction.opcode),
                      Name(type_of(0).element));
    case Operation::kNative:
      return EmitNative(ir, static_cast<Native>(instruction.immediate), type, operands[0]);
    case Operation::kSplat: return ir.CreateVectorSplat(lanes, operands[0]);
    case Operation::kLaneNumbers:
      return VectorOf(lanes, [&](int lane) { return ir.getInt32(lane); });
    case Operation::kShuffle: return EmitShuffle(ir, instruction, type_of(0).lanes, operands);
    case Operation::kAddress:
      return EmitAddress(ir, operands[0], operands[1], instruction.immediate);
    case Operation::kLoad:
      return MemoryAccess(ir, target, instruction.type).Load(operands[0], optional(1));
    case Operation::kGather:
      return MemoryAccess(ir, target, instruction.type)
          .Gather(operands[0], operands[1], optional(2));
    case Operation::kStore:
      MemoryAccess(ir, target, type_of(1)).Store(operands[0], operands[1], optional(2));
      return nullptr;
    case Operation::kScatter:
      MemoryAccess(ir, target, type_of(2))
          .Scatter(operands[0], operands[1], operands[2], optional(3));
      return nullptr;
    default:
      return absl::InternalError(kernel.symbol +
                                 " holds an operation that is for another kind of device");
  }
}

}  // namespace tenon
