#include "plugins/vulkan/spirv/arithmetic.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "plugins/vulkan/newer_declarations.h"

namespace tenon::vulkan {
namespace {

using enum Opcode;
using enum ScalarType;

ScalarType IntegerLike(ScalarType type) { return IntegerOfWidth(BitWidth(type)); }

Id Reinterpret(Function& code, Id x, ScalarType from, ScalarType to) {
  Module& module = code.module();
  return module.TypeOf(from) == module.TypeOf(to) ? x : code.Emit(spv::OpBitcast, to, {x});
}

// Keeps the driver from fusing or reordering the operation that gave `x`.
Id Exact(Function& code, Id x) {
  Module& module = code.module();
  if (module.architecture().needs_no_contraction) {
    module.Decorate(spv::OpDecorate, {x, spv::DecorationNoContraction});
  }
  return x;
}

Id FusedMultiplyAdd(Function& code, ScalarType type, Operands operands) {
  if (!code.module().architecture().has_fma_extension) {
    return Exact(code, code.Glsl(GLSLstd450Fma, type, operands));
  }
  code.module().Require(kCapabilityFma, "SPV_KHR_fma");
  return Exact(code, code.Emit(kOpFma, type, operands));
}

// A signed integer that orders as the float does, with -0 below 0.
Id OrderKey(Function& code, ScalarType type, Id x) {
  const ScalarType integer = IntegerLike(type);
  const Id bits = Reinterpret(code, x, type, integer);
  const Id sign =
      code.Emit(spv::OpShiftRightArithmetic, integer, {bits, code.Word(BitWidth(type) - 1)});
  const Id flip = code.Emit(spv::OpShiftRightLogical, integer, {sign, code.Word(1)});
  return code.Emit(spv::OpBitwiseXor, integer, {bits, flip});
}

// IEEE's minimum or maximum. GLSL's leave NaN and the sign of zero open.
Id Extreme(Function& code, Opcode opcode, ScalarType type, Id x, Id y) {
  const auto select = [&](Id condition, Id a, Id b) {
    return code.Emit(spv::OpSelect, type, {condition, a, b});
  };
  const auto is_nan = [&](Id a) { return code.Emit(spv::OpIsNan, kBool, {a}); };
  const Id x_wins = code.Emit(opcode == kMin ? spv::OpSLessThan : spv::OpSGreaterThan, kBool,
                              {OrderKey(code, type, x), OrderKey(code, type, y)});
  return select(is_nan(x), x, select(is_nan(y), y, select(x_wins, x, y)));
}

Id ComputeFloats(Function& code, Opcode opcode, ScalarType from, ScalarType to, Operands operands) {
  const auto exactly = [&](spv::Op op) { return Exact(code, code.Emit(op, to, operands)); };
  const auto glsl = [&](GLSLstd450 instruction) { return code.Glsl(instruction, to, operands); };
  switch (opcode) {
    case kAdd: return exactly(spv::OpFAdd);
    case kSub: return exactly(spv::OpFSub);
    case kMul: return exactly(spv::OpFMul);
    case kDiv: return exactly(spv::OpFDiv);
    case kNeg: return exactly(spv::OpFNegate);
    case kFma: return FusedMultiplyAdd(code, from, operands);
    case kMin:
    case kMax: return Extreme(code, opcode, from, operands[0], operands[1]);
    case kAbs: return glsl(GLSLstd450FAbs);
    case kSqrt: return Exact(code, glsl(GLSLstd450Sqrt));
    case kFloor: return glsl(GLSLstd450Floor);
    case kCeil: return glsl(GLSLstd450Ceil);
    case kTrunc: return glsl(GLSLstd450Trunc);
    case kRoundEven: return glsl(GLSLstd450RoundEven);
    case kEq: return code.Emit(spv::OpFOrdEqual, to, operands);
    case kNe: return code.Emit(spv::OpFUnordNotEqual, to, operands);
    case kLt: return code.Emit(spv::OpFOrdLessThan, to, operands);
    case kLe: return code.Emit(spv::OpFOrdLessThanEqual, to, operands);
    default: return 0;
  }
}

// Vulkan counts bits in 32-bit words only.
Id CountOnes(Function& code, ScalarType type, Id x) {
  const Words words = ToWords(code, x, type);
  Id count = code.Emit(spv::OpBitCount, kI32, {words[0]});
  if (words.size() == 2) {
    count = code.Emit(spv::OpIAdd, kI32, {count, code.Emit(spv::OpBitCount, kI32, {words[1]})});
  }
  return Resize(code, count, kI32, type);
}

Id CountLeadingZeros(Function& code, ScalarType type, Id x) {
  const Words words = ToWords(code, x, type);
  Id highest = code.Glsl(GLSLstd450FindUMsb, kI32, {words[0]});  // -1 if no bit is set.
  if (words.size() == 2) {
    // That -1 stays -1, and any other place moves up by 32.
    const Id upper = code.Glsl(GLSLstd450FindUMsb, kI32, {words[1]});
    const Id raised = code.Emit(spv::OpBitwiseOr, kI32, {upper, code.Word(32)});
    highest = code.Glsl(GLSLstd450SMax, kI32, {highest, raised});
  }
  const Id count = code.Emit(spv::OpISub, kI32, {code.Word(BitWidth(type) - 1), highest});
  return Resize(code, count, kI32, type);
}

// Vulkan leaves OpSRem open for negative operands.
Id SignedRemainder(Function& code, ScalarType type, Id x, Id y) {
  const Id multiple = code.Emit(spv::OpIMul, type, {code.Emit(spv::OpSDiv, type, {x, y}), y});
  return code.Emit(spv::OpISub, type, {x, multiple});
}

Id ComputeIntegers(Function& code, Opcode opcode, ScalarType to, Operands operands) {
  const auto emit = [&](spv::Op op) { return code.Emit(op, to, operands); };
  const auto glsl = [&](GLSLstd450 instruction) { return code.Glsl(instruction, to, operands); };
  switch (opcode) {
    case kAdd: return emit(spv::OpIAdd);
    case kSub: return emit(spv::OpISub);
    case kMul: return emit(spv::OpIMul);
    case kDiv: return emit(spv::OpSDiv);
    case kDivU: return emit(spv::OpUDiv);
    case kRem: return SignedRemainder(code, to, operands[0], operands[1]);
    case kRemU: return emit(spv::OpUMod);
    case kNeg: return emit(spv::OpSNegate);
    case kMin: return glsl(GLSLstd450SMin);
    case kMax: return glsl(GLSLstd450SMax);
    case kMinU: return glsl(GLSLstd450UMin);
    case kMaxU: return glsl(GLSLstd450UMax);
    case kAbs: return glsl(GLSLstd450SAbs);
    case kPopCount: return CountOnes(code, to, operands[0]);
    case kLeadingZeros: return CountLeadingZeros(code, to, operands[0]);
    case kAnd: return emit(spv::OpBitwiseAnd);
    case kOr: return emit(spv::OpBitwiseOr);
    case kXor: return emit(spv::OpBitwiseXor);
    case kShl: return emit(spv::OpShiftLeftLogical);
    case kShr: return emit(spv::OpShiftRightArithmetic);
    case kShrU: return emit(spv::OpShiftRightLogical);
    case kEq: return emit(spv::OpIEqual);
    case kNe: return emit(spv::OpINotEqual);
    case kLt: return emit(spv::OpSLessThan);
    case kLe: return emit(spv::OpSLessThanEqual);
    case kLtU: return emit(spv::OpULessThan);
    case kLeU: return emit(spv::OpULessThanEqual);
    default: return 0;
  }
}

Id ComputeBooleans(Function& code, Opcode opcode, Operands operands) {
  const auto emit = [&](spv::Op op, Id x, Id y) { return code.Emit(op, kBool, {x, y}); };
  const auto negated = [&](Id x) { return code.Emit(spv::OpLogicalNot, kBool, {x}); };
  const Id x = operands.front();
  const Id y = operands.back();
  switch (opcode) {
    case kAnd:
    case kMinU: return emit(spv::OpLogicalAnd, x, y);
    case kOr:
    case kMaxU: return emit(spv::OpLogicalOr, x, y);
    case kXor:
    case kNe: return emit(spv::OpLogicalNotEqual, x, y);
    case kEq: return emit(spv::OpLogicalEqual, x, y);
    case kLtU: return emit(spv::OpLogicalAnd, negated(x), y);
    case kLeU: return emit(spv::OpLogicalOr, negated(x), y);
    default: return 0;
  }
}

Id ConvertValue(Function& code, bool is_signed, ScalarType from, ScalarType to, Id x) {
  if (from == to) return x;
  if (from == kBool && IsFloat(to)) {
    return ConvertValue(code, false, kI32, to, Resize(code, x, kBool, kI32));
  }
  if (IsFloat(from) && IsFloat(to)) return Exact(code, code.Emit(spv::OpFConvert, to, {x}));
  if (IsFloat(from)) return code.Emit(is_signed ? spv::OpConvertFToS : spv::OpConvertFToU, to, {x});
  if (IsFloat(to)) return code.Emit(is_signed ? spv::OpConvertSToF : spv::OpConvertUToF, to, {x});
  if (is_signed && from != kBool) return code.Emit(spv::OpSConvert, to, {x});
  return Resize(code, x, from, to);
}

}  // namespace

Id Compute(Function& code, Opcode opcode, ScalarType from, ScalarType to, Operands operands) {
  if (opcode == kSelect) return code.Emit(spv::OpSelect, to, operands);
  if (opcode == kBitcast) return Reinterpret(code, operands[0], from, to);
  if (Converts(opcode)) return ConvertValue(code, opcode == kConvert, from, to, operands[0]);
  if (from == kBool) return ComputeBooleans(code, opcode, operands);
  if (IsFloat(from)) return ComputeFloats(code, opcode, from, to, operands);
  return ComputeIntegers(code, opcode, to, operands);
}

Id Resize(Function& code, Id x, ScalarType from, ScalarType to) {
  if (from == to) return x;
  if (to == kBool) return code.Emit(spv::OpINotEqual, kBool, {x, code.Constant(from, 0)});
  if (from != kBool) return code.Emit(spv::OpUConvert, to, {x});
  return code.Emit(spv::OpSelect, to, {x, code.Constant(to, 1), code.Constant(to, 0)});
}

Words ToWords(Function& code, Id x, ScalarType type) {
  if (type == kF32) return {Reinterpret(code, x, kF32, kI32)};
  if (BitWidth(type) <= 32) return {Resize(code, x, type, kI32)};
  const Id pair = code.Emit(spv::OpBitcast, code.module().TypeOf(kI32, 2), {x});
  return {code.Emit(spv::OpCompositeExtract, kI32, {pair, 0}),
          code.Emit(spv::OpCompositeExtract, kI32, {pair, 1})};
}

Id FromWords(Function& code, Operands words, ScalarType type) {
  if (type == kF32) return Reinterpret(code, words[0], kI32, kF32);
  if (BitWidth(type) <= 32) return Resize(code, words[0], kI32, type);
  const Id pair = code.Emit(spv::OpCompositeConstruct, code.module().TypeOf(kI32, 2), words);
  return code.Emit(spv::OpBitcast, type, {pair});
}

}  // namespace tenon::vulkan
