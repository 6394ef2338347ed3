#include "plugins/vulkan/spirv/matrices.h"

#include "plugins/vulkan/newer_declarations.h"

namespace tenon::vulkan {
namespace {

constexpr uint32_t kNotPrivate = spv::MemoryAccessNonPrivatePointerMask;

}  // namespace

CooperativeUnit::CooperativeUnit(Function& code, MatrixUnit::Id id)
    : code_(code),
      is_half_(id == MatrixUnit::Id::kCooperativeHalf),
      shape_(is_half_ ? code.module().architecture().half_matrix
                      : code.module().architecture().int8_matrix) {
  code.module().Require(kCapabilityCooperativeMatrix, "SPV_KHR_cooperative_matrix");
  if (is_half_) code.module().Require(spv::CapabilityFloat16);
}

Id CooperativeUnit::MatrixType(Id element, int rows, int columns, uint32_t use) {
  return code_.module().Type(kOpTypeCooperativeMatrix,
                             {element, code_.Word(spv::ScopeSubgroup), code_.Word(rows),
                              code_.Word(columns), code_.Word(use)});
}

Function::Variable CooperativeUnit::NewSums(Id initial) {
  const Id element = code_.module().TypeOf(is_half_ ? ScalarType::kF32 : ScalarType::kI32);
  const Id type = MatrixType(element, shape_.rows, shape_.columns, kUseAsSums);
  return code_.NewVariable(type, code_.Emit(spv::OpCompositeConstruct, type, {initial}));
}

Id CooperativeUnit::Load(Id type, SharedMatrix from, uint32_t layout) {
  return code_.Emit(kOpCooperativeMatrixLoad, type,
                    {from.corner, code_.Word(layout), from.stride, kNotPrivate});
}

void CooperativeUnit::Multiply(Function::Variable sums, SharedMatrix rows, SharedMatrix columns) {
  Module& module = code_.module();
  const Id term = is_half_ ? module.Type(spv::OpTypeFloat, {16}) : module.TypeOf(ScalarType::kI8);
  const Id a = Load(MatrixType(term, shape_.rows, shape_.depth, kUseAsRows), rows, kRowMajor);
  const Id b =
      Load(MatrixType(term, shape_.depth, shape_.columns, kUseAsColumns), columns, kColumnMajor);
  Words operands = {a, b, code_.Get(sums)};
  if (!is_half_) operands.push_back(kAllAreSigned);
  code_.Set(sums, code_.Emit(kOpCooperativeMatrixMulAdd, sums.type, operands));
}

void CooperativeUnit::Store(Function::Variable sums, SharedMatrix to) {
  code_.Do(kOpCooperativeMatrixStore,
           {to.corner, code_.Get(sums), code_.Word(kRowMajor), to.stride, kNotPrivate});
}

}  // namespace tenon::vulkan
