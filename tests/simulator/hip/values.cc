#include "tests/simulator/hip/values.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instruction.h"

namespace tenon::sim::hip {

ScalarType Values::TypeOf(llvm::Type* type) const {
  type = type->getScalarType();
  if (type->isHalfTy()) return {16};  // Only ever moved or converted.
  const bool is_float = type->isFloatTy() || type->isDoubleTy();
  if (!is_float && (!type->isIntOrPtrTy() || layout_.getTypeSizeInBits(type) > 128)) {
    Bug(kInvalidImage, "the type is not simulated");
  }
  return {static_cast<int>(layout_.getTypeSizeInBits(type)), is_float};
}

Scalars Values::New(llvm::Type* type) {
  Scalars scalars;
  if (type->isStructTy()) {
    for (llvm::Type* field : type->subtypes()) {
      const Scalars lanes = New(field);
      scalars.insert(scalars.end(), lanes.begin(), lanes.end());
    }
    return scalars;
  }
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  scalars.resize(vector == nullptr ? 1 : vector->getNumElements());
  for (Scalar& lane : scalars) lane = assembler_.New(TypeOf(type));
  return scalars;
}

const Scalars& Values::operator[](const llvm::Value* value) {
  Scalars& scalars = known_[value];
  if (!scalars.empty()) return scalars;
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant == nullptr) return scalars = New(value->getType());
  if (!value->getType()->isVectorTy() && !value->getType()->isStructTy()) {
    return scalars = {FromConstant(*constant)};
  }
  for (unsigned i = 0; const llvm::Constant* element = constant->getAggregateElement(i); ++i) {
    const Scalars& lanes = (*this)[element];
    scalars.insert(scalars.end(), lanes.begin(), lanes.end());
  }
  if (scalars.empty()) Bug(kInvalidImage, "the constant is not simulated");
  return scalars;
}

Scalar Values::Lane(const llvm::Value* value, size_t lane) {
  return (*this)[value][value->getType()->isVectorTy() ? lane : 0];
}

Scalar Values::FromConstant(const llvm::Constant& constant) {
  const ScalarType type = TypeOf(constant.getType());
  llvm::APInt bits(type.bits, 0);
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) {
    bits = integer->getValue();
  } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&constant)) {
    bits = real->getValueAPF().bitcastToAPInt();
  } else if (llvm::isa<llvm::UndefValue>(constant)) {
    bits.setAllBits();  // As in new memory.
  } else if (!constant.isNullValue()) {
    bits = SharedAddress(constant);
  }
  bits = bits.zext(128);
  return assembler_.Constant(type, bits.getRawData()[0], bits.getRawData()[1]);
}

uint32_t Values::SharedAddress(const llvm::Constant& pointer) {
  const llvm::Type* type = pointer.getType();
  if (!type->isPointerTy() || type->getPointerAddressSpace() != kSharedAddressSpace) {
    Bug(kInvalidImage, "the constant is not simulated");
  }
  llvm::APInt offset(32, 0);
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(
      pointer.stripAndAccumulateConstantOffsets(layout_, offset, /*AllowNonInbounds=*/true));
  if (variable == nullptr) Bug(kInvalidImage, "the constant is not simulated");
  const auto [entry, is_new] = shared_addresses_.try_emplace(variable);
  if (is_new) {
    entry->second = llvm::alignTo(shared_bytes_, layout_.getPreferredAlign(variable));
    shared_bytes_ = entry->second + layout_.getTypeAllocSize(variable->getValueType());
  }
  return entry->second + offset.getZExtValue();
}

}  // namespace tenon::sim::hip
