// Apply: evaluates operations on constants as a kernel would, and drops those that do nothing.
#include <bit>
#include <cmath>
#include <limits>

#include "core/compiler/graph/index.h"
#include "core/compiler/graph/scalar.h"

namespace tenon {
namespace {

using enum Opcode;
using Operands = absl::Span<const Scalar>;

template <typename Float>
using BitsOf = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;

template <typename Float>
uint64_t ToBits(Float x) {
  return std::bit_cast<BitsOf<Float>>(x);
}

template <typename Float>
Float Maximum(Float x, Float y) {
  if (std::isnan(x) || std::isnan(y)) return x + y;
  if (x == y) return std::signbit(x) ? y : x;
  return std::max(x, y);
}

// The Evaluate functions give nothing for an operation that the type does not have.
using Bits = std::optional<uint64_t>;

template <typename Float>
Bits EvaluateFloat(Opcode opcode, Operands operands) {
  Float values[3] = {};
  for (size_t i = 0; i < operands.size(); ++i) {
    values[i] = std::bit_cast<Float>(static_cast<BitsOf<Float>>(operands[i]->immediate));
  }
  const auto [x, y, z] = values;
  switch (opcode) {
    case kAdd: return ToBits(x + y);
    case kSub: return ToBits(x - y);
    case kMul: return ToBits(x * y);
    case kDiv: return ToBits(x / y);
    case kMin: return ToBits(-Maximum(-x, -y));
    case kMax: return ToBits(Maximum(x, y));
    case kNeg: return ToBits(-x);
    case kAbs: return ToBits(std::abs(x));
    case kSqrt: return ToBits(std::sqrt(x));
    case kFloor: return ToBits(std::floor(x));
    case kCeil: return ToBits(std::ceil(x));
    case kTrunc: return ToBits(std::trunc(x));
    case kRoundEven: return ToBits(std::nearbyint(x));
    case kFma: return ToBits(std::fma(x, y, z));
    case kEq: return x == y;
    case kNe: return x != y;
    case kLt: return x < y;
    case kLe: return x <= y;
    default: return std::nullopt;
  }
}

// Where the result may only be discarded, it is 0.
Bits EvaluateInteger(Opcode opcode, Operands operands) {
  const unsigned width = BitWidth(operands[0].type());
  const uint64_t x = operands.front()->immediate;
  const uint64_t y = operands.back()->immediate;
  const int64_t signed_x = IntegerValue(operands.front());
  const int64_t signed_y = IntegerValue(operands.back());
  switch (opcode) {
    case kAdd: return x + y;
    case kSub: return x - y;
    case kMul: return x * y;
    case kDiv: return y == 0 ? 0 : signed_y == -1 ? -x : signed_x / signed_y;
    case kDivU: return y == 0 ? 0 : x / y;
    case kRem: return y == 0 || signed_y == -1 ? 0 : signed_x % signed_y;
    case kRemU: return y == 0 ? 0 : x % y;
    case kMin: return std::min(signed_x, signed_y);
    case kMax: return std::max(signed_x, signed_y);
    case kMinU: return std::min(x, y);
    case kMaxU: return std::max(x, y);
    case kNeg: return -x;
    case kAbs: return signed_x < 0 ? -x : x;
    case kAnd: return x & y;
    case kOr: return x | y;
    case kXor: return x ^ y;
    case kShl: return y < width ? x << y : 0;
    case kShr: return y < width ? signed_x >> y : 0;
    case kShrU: return y < width ? x >> y : 0;
    case kPopCount: return std::popcount(x);
    case kLeadingZeros: return width - std::bit_width(x);
    case kEq: return x == y;
    case kNe: return x != y;
    case kLt: return signed_x < signed_y;
    case kLe: return signed_x <= signed_y;
    case kLtU: return x < y;
    case kLeU: return x <= y;
    default: return std::nullopt;
  }
}

template <typename Number>
uint64_t NumberToFloatBits(Number value, ScalarType type) {
  return type == ScalarType::kF32 ? ToBits(static_cast<float>(value))
                                  : ToBits(static_cast<double>(value));
}

uint64_t EvaluateConvert(Scalar x, ScalarType type, bool is_signed) {
  if (IsFloat(x.type())) {
    const double value = FloatValue(x);
    if (IsFloat(type)) return NumberToFloatBits(value, type);
    if (!(value >= -0x1p63 && value < 0x1p64)) return 0;
    return value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  }
  const uint64_t bits = is_signed ? IntegerValue(x) : x->immediate;
  if (!IsFloat(type)) return bits;
  return is_signed ? NumberToFloatBits(static_cast<int64_t>(bits), type)
                   : NumberToFloatBits(bits, type);
}

Bits Evaluate(Opcode opcode, ScalarType type, Operands operands) {
  if (opcode == kBitcast) return operands[0]->immediate;
  if (opcode == kConvert || opcode == kConvertU) {
    return EvaluateConvert(operands[0], type, opcode == kConvert);
  }
  switch (operands[0].type()) {
    case ScalarType::kF32: return EvaluateFloat<float>(opcode, operands);
    case ScalarType::kF64: return EvaluateFloat<double>(opcode, operands);
    default: return EvaluateInteger(opcode, operands);
  }
}

// Each Simplify function returns a null Scalar when it has nothing better.

Scalar SimplifyIntegerByConstant(Opcode opcode, Scalar x, Scalar constant) {
  const bool zero = constant->immediate == 0;
  const bool one = constant->immediate == 1;
  const bool ones = constant == x.graph().Bits(x.type(), -1);
  switch (opcode) {
    case kAdd:
    case kSub:
    case kShl:
    case kShr:
    case kShrU: return zero ? x : Scalar();
    case kMul: return one ? x : zero ? constant : Scalar();
    case kDiv:
    case kDivU: return one ? x : Scalar();
    case kAnd: return ones ? x : zero ? constant : Scalar();
    case kOr: return zero ? x : ones ? constant : Scalar();
    case kXor:
      if (x->opcode == kXor && x->operands[1] == constant) return x->operands[0];
      return zero ? x : Scalar();
    default: return {};
  }
}

Scalar SimplifyFloatByConstant(Opcode opcode, Scalar x, Scalar constant) {
  const double value = FloatValue(constant);
  if (opcode == kMul && value == 1) return x;
  if (opcode == kAdd && value == 0 && std::signbit(value)) return x;
  if (opcode == kSub && value == 0 && !std::signbit(value)) return x;
  constexpr int kMaxExponent = 120;  // The inverse is then a normal f32.
  int exponent = 0;
  const bool has_exact_inverse =
      std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < kMaxExponent;
  if (opcode == kDiv && has_exact_inverse) return x * (1 / value);
  return {};
}

Scalar SimplifyBinary(Opcode opcode, ScalarType type, Scalar x, Scalar y) {
  if (IsConstant(x) && Commutes(opcode)) return Apply(opcode, type, {y, x});
  if (IsConstant(y)) {
    return IsFloat(x.type()) ? SimplifyFloatByConstant(opcode, x, y)
                             : SimplifyIntegerByConstant(opcode, x, y);
  }
  if (x == y && (opcode == kAnd || opcode == kOr)) return x;
  if (x == y && !IsFloat(x.type()) && (opcode == kEq || opcode == kNe)) {
    return x.graph().Bool(opcode == kEq);
  }
  return {};
}

Scalar SimplifyConversion(Opcode opcode, ScalarType type, Scalar x) {
  if (x.type() == type) return x;
  if (x->operands.empty() || x->operands[0].type() != type) return {};
  // There and back again.
  const bool widened_integer = (x->opcode == kConvert || x->opcode == kConvertU) &&
                               !IsFloat(type) && !IsFloat(x.type()) &&
                               BitWidth(x.type()) >= BitWidth(type);
  const bool undoes = opcode == kBitcast ? x->opcode == kBitcast : widened_integer;
  return undoes ? x->operands[0] : Scalar();
}

Scalar Simplify(Opcode opcode, ScalarType type, Operands operands) {
  if (opcode == kSelect) {
    if (IsConstant(operands[0])) return operands[IsTrue(operands[0]) ? 1 : 2];
    if (operands[1] == operands[2]) return operands[1];
  } else if (std::ranges::all_of(operands, IsConstant)) {
    const Bits bits = Evaluate(opcode, type, operands);
    return bits ? operands[0].graph().Bits(type, *bits) : Scalar();
  }
  if (Converts(opcode)) return SimplifyConversion(opcode, type, operands[0]);
  if (operands.back().type() == ScalarType::kIndex) return ApplyToIndices(opcode, operands);
  if (operands.size() == 2) return SimplifyBinary(opcode, type, operands[0], operands[1]);
  return {};
}

}  // namespace

Scalar Apply(Opcode opcode, ScalarType type, Operands operands) {
  if (Scalar simpler = Simplify(opcode, type, operands); !simpler.is_null()) return simpler;
  return operands[0].graph().Intern(
      {.opcode = opcode, .type = type, .operands = Scalars(operands.begin(), operands.end())});
}

}  // namespace tenon
