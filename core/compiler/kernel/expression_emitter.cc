#include "core/compiler/kernel/expression_emitter.h"

#include <bit>
#include <utility>

#include "core/compiler/elements/elements.h"
#include "core/compiler/graph/index.h"
#include "core/compiler/graph/natives.h"
#include "core/compiler/graph/rewrite.h"
#include "core/compiler/kernel/nibble_table.h"
#include "core/compiler/kernel/substitutes.h"

namespace tenon {
namespace {

using enum Operation;

bool IsIndex(Scalar x) { return x.type() == ScalarType::kIndex; }

bool Fits32Bits(Scalar x) {
  return !IsIndex(x) || (x->range.min >= INT32_MIN && x->range.max <= INT32_MAX);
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

// The f32 that `x` rounds to a bf16, if the target has an instruction for that.
std::optional<Scalar> AsNativeRounding(Scalar x, const Target& target) {
  const bool may_be = target.gpu && target.gpu->rounds_to_bfloat16 &&
                      x->opcode == Opcode::kConvert && x.type() == ScalarType::kI16;
  return may_be ? AsEncoded(ElementType::kBF16, x) : std::nullopt;
}

}  // namespace

Value ExpressionEmitter::Emit(Scalar x) {
  if (const auto found = emitted_.find(x); found != emitted_.end()) return found->second;
  const Value value = EmitNew(x);
  Bind(x, value);
  return value;
}

Value ExpressionEmitter::EmitWide(Scalar x) {
  return IsIndex(x) ? writer_.Cast(Emit(x), ScalarType::kI64) : Emit(x);
}

void ExpressionEmitter::Bind(Scalar x, Value value) {
  emitted_[x] = value;
  emitted_at_[writer_.DepthOf(value)].push_back(x);
  if (x->has_loads) since_fence_.push_back(x);
}

Scalar ExpressionEmitter::Wrap(Value value, ScalarType type) {
  const Scalar placeholder = context_.scalars.Placeholder(type);
  Bind(placeholder, value);
  return placeholder;
}

Scalar ExpressionEmitter::Shuffle(Scalar a, Scalar b, int lanes, std::vector<int> selection) {
  const Value first = writer_.Splat(Emit(a), lanes);
  const Value second = writer_.Splat(Emit(b), lanes);
  return Wrap(writer_.Shuffle(first, second, std::move(selection)), a.type());
}

void ExpressionEmitter::InBlock(absl::FunctionRef<void()> body) {
  emitted_at_.emplace_back();
  body();
  for (Scalar x : emitted_at_.back()) emitted_.erase(x);
  emitted_at_.pop_back();
  fence_depth_ = std::min(fence_depth_, writer_.depth() - 1);
}

void ExpressionEmitter::InBranch(absl::FunctionRef<void()> body) {
  const int outer = std::exchange(branch_depth_, writer_.depth());
  InBlock(body);
  branch_depth_ = outer;
}

void ExpressionEmitter::Fence() {
  for (Scalar x : std::exchange(since_fence_, {})) emitted_.erase(x);
  fence_depth_ = writer_.depth();
}

std::optional<Value> ExpressionEmitter::EmitAsLookUp(Scalar x) {
  const bool holds_table = context_.target.vector_bytes == kNibbleValues * sizeof(float);
  if (!holds_table || !context_.optimize || context_.target.gpu) return std::nullopt;
  const std::optional<NibbleTable> found = AsNibbleTable(x);
  if (!found) return std::nullopt;
  const Value indices = Emit(found->index);
  const int lanes = writer_.TypeOf(indices).lanes;
  if (lanes < kNibbleValues || !std::has_single_bit<uint32_t>(lanes)) return std::nullopt;
  return writer_.Pure(
      {kLookUp, {x.type(), lanes}, {writer_.Splat(Emit(found->table), kNibbleValues), indices}});
}

Value ExpressionEmitter::EmitNew(Scalar x) {
  if (const std::optional<Value> looked_up = EmitAsLookUp(x)) return *looked_up;
  switch (x->opcode) {
    case Opcode::kConstant:
      return writer_.Constant({IsIndex(x) ? ScalarType::kI64 : x.type()}, x->immediate);
    case Opcode::kPlaceholder: return writer_.Pure({kUnbound, {ScalarType::kI64}});
    case Opcode::kAxis:  // Loops have emitted theirs.
      if (x->immediate != kLaneAxis) return writer_.Pure({kUnbound, {ScalarType::kI64}});
      return writer_.Pure({kLaneNumbers, {ScalarType::kI32, static_cast<int>(x->range.max) + 1}});
    case Opcode::kLoad: return hooks_.emit_load(x, std::max(fence_depth_, branch_depth_));
    case Opcode::kCallIf: return AsNative(x) ? EmitNative(x) : EmitCallIf(x);
    case Opcode::kSum: return EmitSum(x);
    default: return EmitOperation(x);
  }
}

Value ExpressionEmitter::EmitOperation(Scalar x) {
  const Target& target = context_.target;
  if (const std::optional<Scalar> other = Substitute(x, target)) return Emit(*other);
  if (const std::optional<Scalar> wide = AsNativeRounding(x, target)) {
    const Value value = Emit(*wide);
    return writer_.Pure({kNative,
                         {x.type(), writer_.TypeOf(value).lanes},
                         {value},
                         static_cast<int>(Native::kToBFloat16)});
  }
  if (IsIndex(x) || IsIndex(x->operands[0])) return EmitOnIndices(x->opcode, x);
  if (IsBoundsTest(x)) return EmitOnIndices(Opcode::kLtU, x->operands[1]);
  Values operands;
  for (Scalar operand : x->operands) operands.push_back(Emit(operand));
  if (writer_.TypeOf(operands.front()).lanes > 1 || writer_.TypeOf(operands.back()).lanes > 1) {
    const bool has_fixed_operand =
        writer_.DepthOf(operands.back()) < writer_.DepthOf(operands.front());
    if (const auto other = SubstituteInVectors(x, target, has_fixed_operand)) return Emit(*other);
  }
  return writer_.Compute(x->opcode, x.type(), std::move(operands));
}

// A CPU's lone indices take 64 bits, as its addresses do. Others take 32 where the range allows.
ScalarType ExpressionEmitter::IndexType(bool is_vector, bool fits_32_bits) const {
  const bool is_narrow = fits_32_bits && (is_vector || context_.target.gpu);
  return is_narrow ? ScalarType::kI32 : ScalarType::kI64;
}

// Scalar terms come first, and outer ones before inner ones, so that partial sums are hoisted.
Value ExpressionEmitter::EmitSum(Scalar sum) {
  std::vector<std::pair<Value, int64_t>> terms;
  if (sum->immediate != 0) terms.emplace_back(writer_.Constant({}, sum->immediate), 1);
  for (const Term& term : ToAffine(sum).terms) {
    terms.emplace_back(Emit(term.atom), term.coefficient);
  }
  std::ranges::sort(terms, {}, [&](const auto& term) {
    return std::tuple(writer_.TypeOf(term.first).lanes, writer_.DepthOf(term.first), term.first);
  });
  std::optional<Value> total;
  for (auto [value, coefficient] : terms) {
    const ScalarType type = IndexType(writer_.TypeOf(value).lanes > 1, Fits32Bits(sum));
    value = writer_.Cast(value, type);
    if (coefficient != 1) {
      value = writer_.Compute(Opcode::kMul, type, {value, writer_.Constant({type}, coefficient)});
    }
    total =
        total ? writer_.Compute(Opcode::kAdd, type, {writer_.Cast(*total, type), value}) : value;
  }
  return *total;
}

// With the operands and the type of `x`.
Value ExpressionEmitter::EmitOnIndices(Opcode opcode, Scalar x) {
  Scalars operands = x->operands;
  if (opcode == Opcode::kFloorDiv || opcode == Opcode::kFloorMod) {
    operands.push_back(context_.scalars.Index(x->immediate));
    opcode = opcode == Opcode::kFloorDiv ? Opcode::kDivU : Opcode::kRemU;
  }
  Values values;
  for (Scalar operand : operands) values.push_back(Emit(operand));
  const bool is_vector =
      std::ranges::any_of(values, [&](Value v) { return writer_.TypeOf(v).lanes > 1; });
  const ScalarType index_type =
      IndexType(is_vector, Fits32Bits(x) && std::ranges::all_of(operands, Fits32Bits));
  const ScalarType type = IsIndex(x) ? index_type : x.type();
  if (opcode == Opcode::kConvert || opcode == Opcode::kConvertU)
    return writer_.Cast(values[0], type);
  for (size_t i = 0; i < values.size(); ++i) {
    if (IsIndex(operands[i])) values[i] = writer_.Cast(values[i], index_type);
  }
  return writer_.Compute(opcode, type, std::move(values));
}

Value ExpressionEmitter::EmitNative(Scalar x) {
  const auto arguments = absl::MakeConstSpan(x->operands).subspan(2);
  const Native native = *AsNative(x);
  // The CPUs that fuse multiplies and adds are those that convert halves.
  const Target& target = context_.target;
  if (!(target.gpu ? target.gpu->converts_halves : target.has_fma)) {
    const Routine& routine = context_.scalars.routine(x->immediate);
    Rewriter inlined;
    inlined.Bind(routine.parameters, arguments);
    return Emit(inlined(routine.result));
  }
  Instruction call{kNative, {x.type()}, {}, static_cast<int>(native)};
  for (Scalar argument : arguments) call.operands.push_back(Emit(argument));
  call.type.lanes = writer_.SplatAlike(call.operands);
  return writer_.Pure(std::move(call));
}

Value ExpressionEmitter::EmitCallIf(Scalar x) {
  Instruction call{kCallIf, {x.type()}};
  call.callee = hooks_.build_routine(context_.scalars.routine(x->immediate));
  for (Scalar operand : x->operands) call.operands.push_back(Emit(operand));
  call.type.lanes = writer_.SplatAlike(call.operands);
  const int at = writer_.DepthOf(call.operands);
  return writer_.AppendAt(at, std::move(call));
}

}  // namespace tenon
