// KernelBuilder: from scalar expressions to instructions.
#include <bit>

#include "core/compiler/elements/division.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/elements/soft_float.h"
#include "core/compiler/graph/natives.h"
#include "core/compiler/kernel/kernel_builder.h"
#include "core/compiler/kernel/nibble_table.h"

namespace tenon {
namespace {

using enum Operation;

bool IsIndex(Scalar x) { return x.type() == ScalarType::kIndex; }

bool Fits32Bits(Scalar x) {
  return !IsIndex(x) || (x->range.min >= INT32_MIN && x->range.max <= INT32_MAX);
}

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

// Whether `x` is 0 <= index && index < size, for a constant size.
bool IsBoundsTest(Scalar x) {
  if (x->opcode != Opcode::kAnd) return false;
  const Scalar low = x->operands[0];
  const Scalar high = x->operands[1];
  if (low->opcode != Opcode::kLt || high->opcode != Opcode::kLt) return false;
  const Scalar index = high->operands[0];
  return IsIndex(index) && low->operands[1] == index && low->operands[0] == x.graph().Index(-1) &&
         IsConstant(high->operands[1]) && high->operands[1]->immediate >= 0;
}

bool ComputesInF64(Scalar x) {
  const bool only_moves = x->opcode == Opcode::kSelect || x->opcode == Opcode::kBitcast;
  return !only_moves && (x.type() == ScalarType::kF64 || x->operands[0].type() == ScalarType::kF64);
}

// What stands for `x` where the hardware lacks its operation, or else null.
Scalar InSoftware(Scalar x, const Target& target) {
  if (!target.has_f64 && ComputesInF64(x)) return InIntegers(x);
  // A CPU has a library to call.
  if (x->opcode == Opcode::kFma && !target.has_fma && target.gpu) return InIntegers(x);
  if (target.has_exact_division || x.type() != ScalarType::kF32) return {};
  if (x->opcode == Opcode::kDiv) return RefinedQuotient(x->operands[0], x->operands[1]);
  return x->opcode == Opcode::kSqrt ? RefinedSquareRoot(x->operands[0]) : Scalar();
}

// The f32 that `x` rounds to a bf16, if the target has an instruction for that.
std::optional<Scalar> AsNativeRounding(Scalar x, const Target& target) {
  const bool may_be = target.gpu && target.gpu->rounds_to_bfloat16 &&
                      x->opcode == Opcode::kConvert && x.type() == ScalarType::kI16;
  return may_be ? AsEncoded(ElementType::kBF16, x) : std::nullopt;
}

int BuildScalarRoutine(const KernelContext& context, const Routine& routine) {
  return context.library.Routine(routine.name, [&] {
    KernelBuilder builder(context);
    Rewriter with_parameters;
    for (Scalar parameter : routine.parameters) {
      with_parameters.Bind(parameter, builder.Parameter(parameter.type()));
    }
    builder.Return(with_parameters(routine.result));
    return std::move(builder).Finish();
  });
}

}  // namespace

Value KernelBuilder::Constant(ValueType type, int64_t bits) {
  return Pure({kConstant, type, {}, bits});
}

Value KernelBuilder::Splat(Value value, int lanes) {
  const Instruction& source = kernel_.instructions[value];
  if (source.type.lanes == lanes) return value;
  const ValueType type{source.type.element, lanes};
  if (source.operation == kConstant) return Constant(type, source.immediate);
  return Pure({kSplat, type, {value}});
}

int KernelBuilder::SplatAlike(Values& values) {
  int lanes = 1;
  for (Value value : values) lanes = std::max(lanes, TypeOf(value).lanes);
  for (Value& value : values) value = Splat(value, lanes);
  return lanes;
}

Value KernelBuilder::Compute(Opcode opcode, ScalarType type, Values operands) {
  const int lanes = SplatAlike(operands);
  return Pure({kCompute, {type, lanes}, std::move(operands), 0, opcode});
}

Value KernelBuilder::Cast(Value integer, ScalarType type) {
  if (TypeOf(integer).element == type) return integer;
  return Compute(Opcode::kConvert, type, {integer});
}

Value KernelBuilder::EmitWide(Scalar x) {
  return IsIndex(x) ? Cast(Emit(x), ScalarType::kI64) : Emit(x);
}

// A CPU's lone indices take 64 bits, as its addresses do. Others take 32 where the range allows.
ScalarType KernelBuilder::IndexType(bool is_vector, bool fits_32_bits) const {
  const bool is_narrow = fits_32_bits && (is_vector || context_.target.gpu);
  return is_narrow ? ScalarType::kI32 : ScalarType::kI64;
}

Value KernelBuilder::ShuffleValues(Value a, Value b, std::vector<int> selection) {
  const ValueType type{TypeOf(a).element, static_cast<int>(selection.size())};
  return AppendAt(
      DepthOf({a, b}),
      {.operation = kShuffle, .type = type, .operands = {a, b}, .selection = std::move(selection)});
}

Scalar KernelBuilder::Shuffle(Scalar a, Scalar b, int lanes, std::vector<int> selection) {
  const Value first = Splat(Emit(a), lanes);
  const Value second = Splat(Emit(b), lanes);
  return Wrap(ShuffleValues(first, second, std::move(selection)), a.type());
}

Value KernelBuilder::Emit(Scalar x) {
  if (const auto found = emitted_.find(x); found != emitted_.end()) return found->second;
  const Value value = EmitNew(x);
  Remember(x, value);
  return value;
}

std::optional<Value> KernelBuilder::EmitAsLookUp(Scalar x) {
  const bool holds_table = context_.target.vector_bytes == kNibbleValues * sizeof(float);
  if (!holds_table || !context_.optimize || context_.target.gpu) return std::nullopt;
  const std::optional<NibbleTable> found = AsNibbleTable(x);
  if (!found) return std::nullopt;
  const Value indices = Emit(found->index);
  const int lanes = TypeOf(indices).lanes;
  if (lanes < kNibbleValues || !std::has_single_bit<uint32_t>(lanes)) return std::nullopt;
  return Pure({kLookUp, {x.type(), lanes}, {Splat(Emit(found->table), kNibbleValues), indices}});
}

Value KernelBuilder::EmitNew(Scalar x) {
  if (const std::optional<Value> looked_up = EmitAsLookUp(x)) return *looked_up;
  switch (x->opcode) {
    case Opcode::kConstant:
      return Constant({IsIndex(x) ? ScalarType::kI64 : x.type()}, x->immediate);
    case Opcode::kPlaceholder: return Pure({kUnbound, {ScalarType::kI64}});
    case Opcode::kAxis:  // Loops have emitted theirs.
      if (x->immediate != kLaneAxis) return Pure({kUnbound, {ScalarType::kI64}});
      return Pure({kLaneNumbers, {ScalarType::kI32, static_cast<int>(x->range.max) + 1}});
    case Opcode::kLoad: return EmitLoad(x, std::max(fence_depth_, branch_depth_));
    case Opcode::kCallIf: return AsNative(x) ? EmitNative(x) : EmitCallIf(x);
    case Opcode::kSum: return EmitSum(x);
    default: break;
  }
  if (const Scalar emulated = InSoftware(x, context_.target); !emulated.is_null()) {
    return Emit(emulated);
  }
  if (const std::optional<Scalar> wide = AsNativeRounding(x, context_.target)) {
    const Value value = Emit(*wide);
    return Pure(
        {kNative, {x.type(), TypeOf(value).lanes}, {value}, static_cast<int>(Native::kToBFloat16)});
  }
  if (IsIndex(x) || IsIndex(x->operands[0])) return EmitOnIndices(x->opcode, x);
  if (WidensShiftedByte(x)) return Emit(ShiftWidened(x));
  if (IsBoundsTest(x)) return EmitOnIndices(Opcode::kLtU, x->operands[1]);
  Values operands;
  for (Scalar operand : x->operands) operands.push_back(Emit(operand));
  const bool is_vector = TypeOf(operands[0]).lanes > 1 || TypeOf(operands.back()).lanes > 1;
  if (is_vector && !context_.target.gpu && IsShortDivision(x)) return Emit(DivideAsFloats(x));
  const bool has_fixed_divisor = x->opcode == Opcode::kDiv && x.type() == ScalarType::kF32 &&
                                 is_vector && depths_[operands[1]] < depths_[operands[0]];
  if (has_fixed_divisor && context_.target.subnormals == Subnormals::kSlow) {
    return Emit(DivideByReciprocal(x));
  }
  return Compute(x->opcode, x.type(), std::move(operands));
}

// Scalar terms come first, and outer ones before inner ones, so that partial sums are hoisted.
Value KernelBuilder::EmitSum(Scalar sum) {
  std::vector<std::pair<Value, int64_t>> terms;
  if (sum->immediate != 0) terms.emplace_back(Constant({}, sum->immediate), 1);
  for (const Term& term : ToAffine(sum).terms) {
    terms.emplace_back(Emit(term.atom), term.coefficient);
  }
  std::ranges::sort(terms, {}, [&](const auto& term) {
    return std::tuple(TypeOf(term.first).lanes, depths_[term.first], term.first);
  });
  std::optional<Value> total;
  for (auto [value, coefficient] : terms) {
    const ScalarType type = IndexType(TypeOf(value).lanes > 1, Fits32Bits(sum));
    value = Cast(value, type);
    if (coefficient != 1) {
      value = Compute(Opcode::kMul, type, {value, Constant({type}, coefficient)});
    }
    total = total ? Compute(Opcode::kAdd, type, {Cast(*total, type), value}) : value;
  }
  return *total;
}

// With the operands and the type of `x`.
Value KernelBuilder::EmitOnIndices(Opcode opcode, Scalar x) {
  Scalars operands = x->operands;
  if (opcode == Opcode::kFloorDiv || opcode == Opcode::kFloorMod) {
    operands.push_back(scalars().Index(x->immediate));
    opcode = opcode == Opcode::kFloorDiv ? Opcode::kDivU : Opcode::kRemU;
  }
  Values values;
  for (Scalar operand : operands) values.push_back(Emit(operand));
  const bool is_vector = std::ranges::any_of(values, [&](Value v) { return TypeOf(v).lanes > 1; });
  const ScalarType index_type =
      IndexType(is_vector, Fits32Bits(x) && std::ranges::all_of(operands, Fits32Bits));
  const ScalarType type = IsIndex(x) ? index_type : x.type();
  if (opcode == Opcode::kConvert || opcode == Opcode::kConvertU) return Cast(values[0], type);
  for (size_t i = 0; i < values.size(); ++i) {
    if (IsIndex(operands[i])) values[i] = Cast(values[i], index_type);
  }
  return Compute(opcode, type, std::move(values));
}

Value KernelBuilder::EmitNative(Scalar x) {
  const auto arguments = absl::MakeConstSpan(x->operands).subspan(2);
  const Native native = *AsNative(x);
  // The CPUs that fuse multiplies and adds are those that convert halves.
  const Target& target = context_.target;
  if (!(target.gpu ? target.gpu->converts_halves : target.has_fma)) {
    const Routine& routine = scalars().routine(x->immediate);
    Rewriter inlined;
    inlined.Bind(routine.parameters, arguments);
    return Emit(inlined(routine.result));
  }
  Instruction call{kNative, {x.type()}, {}, static_cast<int>(native)};
  for (Scalar argument : arguments) call.operands.push_back(Emit(argument));
  call.type.lanes = SplatAlike(call.operands);
  return Pure(std::move(call));
}

Value KernelBuilder::EmitCallIf(Scalar x) {
  Instruction call{kCallIf, {x.type()}};
  call.callee = BuildScalarRoutine(context_, scalars().routine(x->immediate));
  for (Scalar operand : x->operands) call.operands.push_back(Emit(operand));
  call.type.lanes = SplatAlike(call.operands);
  const int at = DepthOf(call.operands);
  return AppendAt(at, std::move(call));
}

}  // namespace tenon
