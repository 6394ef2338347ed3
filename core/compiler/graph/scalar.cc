#include "core/compiler/graph/scalar.h"

#include <bit>

#include "absl/hash/hash.h"
#include "core/compiler/graph/rewrite.h"

namespace tenon {
namespace {

Scalar Unary(Opcode opcode, Scalar x) { return Apply(opcode, x.type(), {x}); }

Scalar FirstScalar(Operand x, Operand y) { return x.scalar().is_null() ? y.scalar() : x.scalar(); }

Scalar Binary(Opcode opcode, Operand x, Operand y) {
  const Scalar like = FirstScalar(x, y);
  return Apply(opcode, like.type(), {x.Like(like), y.Like(like)});
}

Scalar Compare(Opcode opcode, Operand x, Operand y) {
  const Scalar like = FirstScalar(x, y);
  return Apply(opcode, ScalarType::kBool, {x.Like(like), y.Like(like)});
}

}  // namespace

int BitWidth(ScalarType type) {
  constexpr int kWidths[] = {1, 8, 16, 32, 64, 32, 64, 64};
  return kWidths[static_cast<int>(type)];
}

ScalarType IntegerOfWidth(int bits) {
  if (bits <= 8) return ScalarType::kI8;
  if (bits <= 16) return ScalarType::kI16;
  return bits <= 32 ? ScalarType::kI32 : ScalarType::kI64;
}

absl::string_view Name(ScalarType type) {
  constexpr const char* kNames[] = {"bool", "i8", "i16", "i32", "i64", "f32", "f64", "index"};
  return kNames[static_cast<int>(type)];
}

size_t ScalarGraph::NodeHash::operator()(const ScalarNode* node) const {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  uint64_t hash = static_cast<uint64_t>(node->opcode) << 8 | static_cast<uint64_t>(node->type);
  const auto mix = [&](uint64_t word) { hash = std::rotl((hash ^ word) * kOdd, 29); };
  mix(node->range.max);
  mix(node->immediate);
  for (Scalar operand : node->operands) mix(operand->id);
  for (int64_t coefficient : node->coefficients) mix(coefficient);
  return absl::Hash<uint64_t>()(hash);
}

bool ScalarGraph::NodeEqual::operator()(const ScalarNode* a, const ScalarNode* b) const {
  return a->opcode == b->opcode && a->type == b->type && a->immediate == b->immediate &&
         a->range.min == b->range.min && a->range.max == b->range.max &&
         a->operands == b->operands && a->coefficients == b->coefficients;
}

Scalar ScalarGraph::Intern(ScalarNode node) {
  if (auto found = interned_.find(&node); found != interned_.end()) return Scalar(*found);
  node.graph = this;
  node.id = static_cast<int32_t>(nodes_.size());
  node.axes = node.opcode == Opcode::kAxis ? AxisBit(node.immediate) : 0;
  node.has_loads = node.opcode == Opcode::kLoad;
  node.has_placeholders = node.opcode == Opcode::kPlaceholder;
  for (Scalar operand : node.operands) {
    node.axes |= operand->axes;
    node.has_loads |= operand->has_loads;
    node.has_placeholders |= operand->has_placeholders;
  }
  const ScalarNode* added = &nodes_.emplace_back(std::move(node));
  interned_.insert(added);
  return Scalar(added);
}

Scalar ScalarGraph::Bits(ScalarType type, uint64_t bits) {
  const auto value = static_cast<int64_t>(bits & (~uint64_t{0} >> (64 - BitWidth(type))));
  const Interval range = type == ScalarType::kIndex ? Interval{value, value} : Interval{};
  return Intern({.opcode = Opcode::kConstant, .type = type, .immediate = value, .range = range});
}

Scalar ScalarGraph::Number(ScalarType type, double value) {
  if (type == ScalarType::kF64) return Bits(type, std::bit_cast<uint64_t>(value));
  if (type == ScalarType::kF32) {
    return Bits(type, std::bit_cast<uint32_t>(static_cast<float>(value)));
  }
  return Bits(type, value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value));
}

Scalar ScalarGraph::Axis(int number, int64_t extent) {
  if (extent <= 1) return Index(0);
  return Intern({.opcode = Opcode::kAxis,
                 .type = ScalarType::kIndex,
                 .immediate = number,
                 .range = {0, extent - 1}});
}

Scalar ScalarGraph::Placeholder(ScalarType type) {
  constexpr int64_t kAnyIndex = int64_t{1} << 60;
  const Interval range = type == ScalarType::kIndex ? Interval{-kAnyIndex, kAnyIndex} : Interval{};
  return Intern(
      {.opcode = Opcode::kPlaceholder, .type = type, .immediate = placeholders_++, .range = range});
}

int ScalarGraph::DefineRoutine(absl::string_view name, absl::Span<const ScalarType> parameters,
                               Scalar (*body)(absl::Span<const Scalar> parameters)) {
  for (size_t number = 0; number < routines_.size(); ++number) {
    if (routines_[number].name == name) return static_cast<int>(number);
  }
  Routine routine{.name = std::string(name)};
  for (ScalarType type : parameters) routine.parameters.push_back(Placeholder(type));
  routine.result = body(routine.parameters);
  routines_.push_back(std::move(routine));
  return static_cast<int>(routines_.size()) - 1;
}

int64_t IntegerValue(Scalar constant) {
  if (constant.type() == ScalarType::kBool) return constant->immediate;
  const int unused = 64 - BitWidth(constant.type());
  return (constant->immediate << unused) >> unused;
}

double FloatValue(Scalar constant) {
  if (constant.type() == ScalarType::kF64) return std::bit_cast<double>(constant->immediate);
  return std::bit_cast<float>(static_cast<uint32_t>(constant->immediate));
}

Scalar Operand::Like(Scalar other) const {
  if (!scalar_.is_null()) return scalar_;
  if (integer_ && !IsFloat(other.type())) return other.graph().Bits(other.type(), *integer_);
  return other.graph().Number(other.type(), number_);
}

Scalar Load(ScalarType type, int tensor, absl::Span<const Scalar> index, Scalar guard) {
  if (IsFalse(guard)) return guard.graph().Bits(type, 0);
  ScalarNode node{.opcode = Opcode::kLoad, .type = type, .immediate = tensor, .operands = {guard}};
  node.operands.insert(node.operands.end(), index.begin(), index.end());
  return guard.graph().Intern(std::move(node));
}

Scalar CallIf(Scalar condition, int routine, absl::Span<const Scalar> arguments, Scalar otherwise) {
  if (IsFalse(condition)) return otherwise;
  ScalarGraph& graph = condition.graph();
  if (IsTrue(condition) && std::ranges::all_of(arguments, IsConstant)) {
    Rewriter evaluate;
    evaluate.Bind(graph.routine(routine).parameters, arguments);
    return evaluate(graph.routine(routine).result);
  }
  ScalarNode node{.opcode = Opcode::kCallIf,
                  .type = otherwise.type(),
                  .immediate = routine,
                  .operands = {condition, otherwise}};
  node.operands.insert(node.operands.end(), arguments.begin(), arguments.end());
  return graph.Intern(std::move(node));
}

Scalar Fma(Operand x, Operand y, Operand z) {
  const Scalar like = FirstScalar(FirstScalar(x, y), z);
  return Apply(Opcode::kFma, like.type(), {x.Like(like), y.Like(like), z.Like(like)});
}

Scalar MulAdd(Operand x, Operand y, Operand z) {
  const Scalar like = FirstScalar(FirstScalar(x, y), z);
  if (IsFloat(like.type()) && like.graph().has_fma()) return Fma(x, y, z);
  return x.Like(like) * y + z;
}

Scalar Select(Scalar condition, Operand if_true, Operand if_false) {
  const Scalar like = FirstScalar(if_true, if_false);
  return Apply(Opcode::kSelect, like.type(), {condition, if_true.Like(like), if_false.Like(like)});
}

Scalar operator+(Operand x, Operand y) { return Binary(Opcode::kAdd, x, y); }
Scalar operator-(Operand x, Operand y) { return Binary(Opcode::kSub, x, y); }
Scalar operator*(Operand x, Operand y) { return Binary(Opcode::kMul, x, y); }
Scalar operator/(Operand x, Operand y) { return Binary(Opcode::kDiv, x, y); }
Scalar operator&(Operand x, Operand y) { return Binary(Opcode::kAnd, x, y); }
Scalar operator|(Operand x, Operand y) { return Binary(Opcode::kOr, x, y); }
Scalar operator^(Operand x, Operand y) { return Binary(Opcode::kXor, x, y); }
Scalar DivU(Operand x, Operand y) { return Binary(Opcode::kDivU, x, y); }
Scalar Rem(Operand x, Operand y) { return Binary(Opcode::kRem, x, y); }
Scalar RemU(Operand x, Operand y) { return Binary(Opcode::kRemU, x, y); }
Scalar Min(Operand x, Operand y) { return Binary(Opcode::kMin, x, y); }
Scalar Max(Operand x, Operand y) { return Binary(Opcode::kMax, x, y); }
Scalar MinU(Operand x, Operand y) { return Binary(Opcode::kMinU, x, y); }
Scalar MaxU(Operand x, Operand y) { return Binary(Opcode::kMaxU, x, y); }
Scalar Shl(Operand x, Operand count) { return Binary(Opcode::kShl, x, count); }
Scalar Shr(Operand x, Operand count) { return Binary(Opcode::kShr, x, count); }
Scalar ShrU(Operand x, Operand count) { return Binary(Opcode::kShrU, x, count); }

Scalar operator-(Scalar x) { return Unary(Opcode::kNeg, x); }
Scalar Abs(Scalar x) { return Unary(Opcode::kAbs, x); }
Scalar Sqrt(Scalar x) { return Unary(Opcode::kSqrt, x); }
Scalar Floor(Scalar x) { return Unary(Opcode::kFloor, x); }
Scalar Ceil(Scalar x) { return Unary(Opcode::kCeil, x); }
Scalar Trunc(Scalar x) { return Unary(Opcode::kTrunc, x); }
Scalar RoundEven(Scalar x) { return Unary(Opcode::kRoundEven, x); }
Scalar PopCount(Scalar x) { return Unary(Opcode::kPopCount, x); }
Scalar LeadingZeros(Scalar x) { return Unary(Opcode::kLeadingZeros, x); }
Scalar Not(Scalar x) { return x ^ -1; }

Scalar Eq(Operand x, Operand y) { return Compare(Opcode::kEq, x, y); }
Scalar Ne(Operand x, Operand y) { return Compare(Opcode::kNe, x, y); }
Scalar Lt(Operand x, Operand y) { return Compare(Opcode::kLt, x, y); }
Scalar Le(Operand x, Operand y) { return Compare(Opcode::kLe, x, y); }
Scalar LtU(Operand x, Operand y) { return Compare(Opcode::kLtU, x, y); }
Scalar LeU(Operand x, Operand y) { return Compare(Opcode::kLeU, x, y); }

Scalar Convert(Scalar x, ScalarType type) { return Apply(Opcode::kConvert, type, {x}); }
Scalar ConvertU(Scalar x, ScalarType type) { return Apply(Opcode::kConvertU, type, {x}); }
Scalar Bitcast(Scalar x, ScalarType type) { return Apply(Opcode::kBitcast, type, {x}); }

}  // namespace tenon
