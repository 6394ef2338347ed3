#include "core/compiler/kernel/substitutes.h"

#include "core/compiler/elements/division.h"
#include "core/compiler/elements/soft_float.h"

namespace tenon {
namespace {

bool IsShortDivision(Scalar x) {
  return Divides(x->opcode) && !IsFloat(x.type()) && BitWidth(x.type()) <= 32 &&
         !IsConstant(x->operands[1]);
}

// Vector units divide only floats. With bits to spare, the truncated quotient is exact.
Scalar DivideAsFloats(Scalar x) {
  const bool is_signed = x->opcode == Opcode::kDiv || x->opcode == Opcode::kRem;
  const auto convert = is_signed ? Convert : ConvertU;
  const ScalarType real = BitWidth(x.type()) <= 16 ? ScalarType::kF32 : ScalarType::kF64;
  const Scalar dividend = x->operands[0];
  const Scalar divisor = x->operands[1];
  const Scalar quotient = convert(convert(dividend, real) / convert(divisor, real), x.type());
  const bool wants_quotient = x->opcode == Opcode::kDiv || x->opcode == Opcode::kDivU;
  return wants_quotient ? quotient : dividend - quotient * divisor;
}

// An f32 quotient, to the last bit, with no subnormal along the way. For a vector and a divisor
// that is fixed in its loop, it is as fast as the instruction. The product errs by under 2 of its
// last places, and a quotient is either a tie between two f32s or at least 8 of them away, so
// rounding to 8 restores a tie.
Scalar DivideByReciprocal(Scalar x) {
  constexpr int kLastPlaces = 8;
  const Scalar reciprocal = 1 / Convert(x->operands[1], ScalarType::kF64);
  const Scalar product = Convert(x->operands[0], ScalarType::kF64) * reciprocal;
  const Scalar bits = (Bitcast(product, ScalarType::kI64) + kLastPlaces / 2) & -kLastPlaces;
  return Convert(Bitcast(bits, ScalarType::kF64), ScalarType::kF32);
}

// Whether `x` widens a byte that has had the sign of its low bits extended, as an i4 has.
bool WidensShiftedByte(Scalar x) {
  if (x->opcode != Opcode::kConvert) return false;
  const Scalar byte = x->operands[0];
  if (byte.type() != ScalarType::kI8 || byte->opcode != Opcode::kShr) return false;
  const Scalar count = byte->operands[1];
  const Scalar raised = byte->operands[0];
  return IsConstant(count) && raised->opcode == Opcode::kShl && raised->operands[1] == count;
}

// Vector units shift no bytes, so it is widened first.
Scalar ShiftWidened(Scalar x) {
  const ScalarType wide = IsFloat(x.type()) ? ScalarType::kI32 : x.type();
  const Scalar raised = x->operands[0]->operands[0];
  const int64_t spare = raised->operands[1]->immediate + BitWidth(wide) - BitWidth(raised.type());
  return Convert(Shr(Shl(ConvertU(raised->operands[0], wide), spare), spare), x.type());
}

bool ComputesInF64(Scalar x) {
  const bool only_moves = x->opcode == Opcode::kSelect || x->opcode == Opcode::kBitcast;
  return !only_moves && (x.type() == ScalarType::kF64 || x->operands[0].type() == ScalarType::kF64);
}

}  // namespace

std::optional<Scalar> Substitute(Scalar x, const Target& target) {
  if (!target.has_f64 && ComputesInF64(x)) return InIntegers(x);
  // A CPU has a library to call.
  if (x->opcode == Opcode::kFma && !target.has_fma && target.gpu) return InIntegers(x);
  if (!target.has_exact_division && x.type() == ScalarType::kF32) {
    if (x->opcode == Opcode::kDiv) return RefinedQuotient(x->operands[0], x->operands[1]);
    if (x->opcode == Opcode::kSqrt) return RefinedSquareRoot(x->operands[0]);
  }
  if (x.type() != ScalarType::kIndex && WidensShiftedByte(x)) return ShiftWidened(x);
  return std::nullopt;
}

std::optional<Scalar> SubstituteInVectors(Scalar x, const Target& target, bool has_fixed_operand) {
  if (!target.gpu && IsShortDivision(x)) return DivideAsFloats(x);
  const bool divides_f32 = x->opcode == Opcode::kDiv && x.type() == ScalarType::kF32;
  if (divides_f32 && has_fixed_operand && target.subnormals == Subnormals::kSlow) {
    return DivideByReciprocal(x);
  }
  return std::nullopt;
}

}  // namespace tenon
