// The tables of elementwise ops.
#include <optional>

#include "absl/strings/string_view.h"
#include "core/base/status.h"
#include "core/compiler/elements/arithmetic.h"
#include "core/compiler/elements/complex_math.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/integers.h"
#include "core/compiler/elements/math.h"
#include "core/compiler/elements/special.h"

namespace tenon {
namespace {

using Operands = std::vector<Stored>;

// Ops on values, with a function for each kind of element that they take. Booleans count as
// integers. Where a complex operand has a real result, that is the real part of the function's.
struct UnaryOp {
  OpKind kind;
  Scalar (*real)(Scalar);
  Complex (*complex)(Complex);
  Scalar (*integer)(ElementType, Scalar);
};

struct BinaryOp {
  OpKind kind;
  Scalar (*real)(Scalar, Scalar);
  Complex (*complex)(Complex, Complex);
  Scalar (*integer)(ElementType, Scalar, Scalar);
};

// Ops that need their attributes, or the elements as they are stored.
struct StoredOp {
  OpKind kind;
  Stored (*apply)(const hlo::Attributes&, const Operands&, ElementType result);
  size_t operand_count;
  bool needs_floats;
};

// Computes in f64, which Encode then rounds once.
Scalar Widen(Scalar x) { return Convert(x, ScalarType::kF64); }
Complex Widen(Complex z) { return {Widen(z.re), Widen(z.im)}; }

template <Scalar (*function)(Scalar)>
Scalar InDouble(Scalar x) {
  return function(Widen(x));
}

template <Scalar (*function)(Scalar, Scalar)>
Scalar InDouble(Scalar x, Scalar y) {
  return function(Widen(x), Widen(y));
}

template <Complex (*function)(Complex)>
Complex InDouble(Complex z) {
  return function(Widen(z));
}

template <Complex (*function)(Complex, Complex)>
Complex InDouble(Complex z, Complex w) {
  return function(Widen(z), Widen(w));
}

constexpr auto kItself = [](auto x) { return x; };

Scalar RealErfc(Scalar x) {
  return IsSingle(x) && !AvoidsDouble(x) ? NarrowPositive(Erfc(Widen(x))) : Erfc(x);
}

Scalar RealSign(Scalar x) { return Select(Gt(x, 0), 1, Select(Lt(x, 0), -1, x)); }

Scalar RoundHalfAway(Scalar x) {
  // A full half would take the float just below 1/2 up to 1.
  return Trunc(x + TimesSignOf(0.5 - TwoToThe(-MantissaBits(x) - 2), x));
}

// Complex numbers order by their real parts first.
Scalar IsBelow(Complex x, Complex y) { return Lt(x.re, y.re) | (Eq(x.re, y.re) & Lt(x.im, y.im)); }

Scalar HasNan(Complex z) { return IsNan(z.re) | IsNan(z.im); }

Complex Maximum(Complex x, Complex y) { return Select(IsBelow(x, y) | HasNan(y), y, x); }

Complex Minimum(Complex x, Complex y) { return Select(IsBelow(y, x) | HasNan(y), y, x); }

constexpr UnaryOp kUnaryOps[] = {
    {OpKind::kAbs, Abs, [](Complex z) { return Complex{Abs(z)}; }, integers::Magnitude},
    {OpKind::kCbrt, Cbrt, InDouble<Cbrt>},
    {OpKind::kCeil, Ceil},
    {OpKind::kCosine, Cos, InDouble<Cos>},
    {OpKind::kCountLeadingZeros, nullptr, nullptr, integers::CountLeadingZeros},
    {OpKind::kExp2, Exp2, InDouble<Exp2>},
    {OpKind::kExponential, Exp, Exp},
    {OpKind::kExponentialMinusOne, Expm1, InDouble<Expm1>},
    {OpKind::kFloor, Floor},
    {OpKind::kImag, [](Scalar x) { return Constant(x, 0); },
     [](Complex z) { return Complex{z.im}; }},
    {OpKind::kIsFinite, IsFinite},
    {OpKind::kLog, Log, InDouble<Log>},
    {OpKind::kLog2, Log2, InDouble<Log2>},
    {OpKind::kLogPlusOne, Log1p, InDouble<Log1p>},
    {OpKind::kLogistic, Logistic, InDouble<Logistic>},
    {OpKind::kNegate, [](Scalar x) { return -x; }, Negate,
     [](ElementType, Scalar x) { return -x; }},
    {OpKind::kNot, nullptr, nullptr, [](ElementType, Scalar x) { return Not(x); }},
    {OpKind::kPopcnt, nullptr, nullptr, integers::CountOnes},
    {OpKind::kReal, kItself, kItself},
    {OpKind::kRoundNearestAfz, RoundHalfAway},
    {OpKind::kRoundNearestEven, RoundEven},
    {OpKind::kRsqrt, Rsqrt, InDouble<Rsqrt>},
    {OpKind::kSign, RealSign, Sign, integers::Sign},
    {OpKind::kSine, Sin, InDouble<Sin>},
    {OpKind::kSqrt, Sqrt, Sqrt},
    {OpKind::kTan, Tan, InDouble<Tan>},
    {OpKind::kTanh, Tanh, InDouble<Tanh>},

    {OpKind::kChloAcos, Acos, InDouble<Acos>},
    {OpKind::kChloAcosh, Acosh, InDouble<Acosh>},
    {OpKind::kChloAsin, Asin, InDouble<Asin>},
    {OpKind::kChloAsinh, Asinh, InDouble<Asinh>},
    {OpKind::kChloAtan, Atan, InDouble<Atan>},
    {OpKind::kChloAtanh, Atanh, InDouble<Atanh>},
    {OpKind::kChloBesselI1e, InDouble<BesselI1e>},
    {OpKind::kChloConj, kItself, Conjugate},
    {OpKind::kChloCosh, Cosh, InDouble<Cosh>},
    {OpKind::kChloDigamma, InDouble<Digamma>},
    {OpKind::kChloErf, Erf},
    {OpKind::kChloErfInv, ErfInv},
    {OpKind::kChloErfc, RealErfc},
    {OpKind::kChloIsInf, IsInfinite},
    {OpKind::kChloIsNegInf, [](Scalar x) { return Eq(x, -kInfinity); }},
    {OpKind::kChloIsPosInf, [](Scalar x) { return Eq(x, kInfinity); }},
    {OpKind::kChloLgamma, InDouble<Lgamma>},
    {OpKind::kChloSinh, Sinh, InDouble<Sinh>},
    {OpKind::kChloSquare, [](Scalar x) { return x * x; }, Square,
     [](ElementType type, Scalar x) { return integers::Multiply(type, x, x); }},
    {OpKind::kChloTan, Tan, InDouble<Tan>},
};

constexpr BinaryOp kMaximum = {OpKind::kMaximum, [](Scalar x, Scalar y) { return Max(x, y); },
                               Maximum, integers::Maximum};
constexpr BinaryOp kMinimum = {OpKind::kMinimum, [](Scalar x, Scalar y) { return Min(x, y); },
                               Minimum, integers::Minimum};

constexpr BinaryOp kBinaryOps[] = {
    {OpKind::kAdd, [](Scalar x, Scalar y) { return x + y; }, Add, integers::Add},
    {OpKind::kAnd, nullptr, nullptr, [](ElementType, Scalar x, Scalar y) { return x & y; }},
    {OpKind::kAtan2, Atan2, InDouble<Atan2>},
    {OpKind::kDivide, [](Scalar x, Scalar y) { return x / y; }, Divide, integers::Divide},
    kMaximum,
    kMinimum,
    {OpKind::kMultiply, [](Scalar x, Scalar y) { return x * y; }, Multiply, integers::Multiply},
    {OpKind::kOr, nullptr, nullptr, [](ElementType, Scalar x, Scalar y) { return x | y; }},
    {OpKind::kPower, Pow, InDouble<Pow>, integers::Power},
    {OpKind::kRemainder, Fmod, nullptr, integers::Remainder},
    {OpKind::kShiftLeft, nullptr, nullptr, integers::ShiftLeft},
    {OpKind::kShiftRightArithmetic, nullptr, nullptr, integers::ShiftRightArithmetic},
    {OpKind::kShiftRightLogical, nullptr, nullptr, integers::ShiftRightLogical},
    {OpKind::kSubtract, [](Scalar x, Scalar y) { return x - y; }, Subtract, integers::Subtract},
    {OpKind::kXor, nullptr, nullptr, [](ElementType, Scalar x, Scalar y) { return x ^ y; }},

    {OpKind::kChloMulhi, nullptr, nullptr, integers::MultiplyHigh},
    {OpKind::kChloPolygamma, InDouble<Polygamma>},
    {OpKind::kChloZeta, InDouble<Zeta>},
};

Scalar ValueOf(const Stored& x) { return Decode(x.type, x.parts[0]); }

Complex PairOf(const Stored& z) { return {z.parts[0], z.parts[1]}; }

Stored Store(ElementType type, Scalar value) { return {type, {Encode(type, value)}}; }

Stored Store(ElementType type, Complex z) {
  if (!IsComplex(type)) return Store(type, z.re);
  return {type, {Encode(PartType(type), z.re), Encode(PartType(type), z.im)}};
}

template <typename Row>
bool Covers(const Row& row, ElementType type) {
  if (IsComplex(type)) return row.complex != nullptr;
  return IsFloat(type) ? row.real != nullptr : row.integer != nullptr;
}

// The row covers the type of the operands.
template <typename Row, typename... Rest>
Stored ApplyRow(const Row& row, ElementType result, const Stored& x, const Rest&... rest) {
  if (IsComplex(x.type)) return Store(result, row.complex(PairOf(x), PairOf(rest)...));
  if (IsFloat(x.type)) return Store(result, row.real(ValueOf(x), ValueOf(rest)...));
  return Store(result, row.integer(x.type, ValueOf(x), ValueOf(rest)...));
}

// `direction` is EQ, NE, LT or LE.
Scalar CompareValues(absl::string_view direction, bool is_unsigned, Scalar x, Scalar y) {
  if (direction == "EQ") return Eq(x, y);
  if (direction == "NE") return Ne(x, y);
  if (direction == "LT") return is_unsigned ? LtU(x, y) : Lt(x, y);
  return is_unsigned ? LeU(x, y) : Le(x, y);
}

Scalar CompareElements(absl::string_view direction, bool is_total, const Stored& x,
                       const Stored& y) {
  if (direction == "GT") return CompareElements("LT", is_total, y, x);
  if (direction == "GE") return CompareElements("LE", is_total, y, x);
  const ElementType type = PartType(x.type);
  const auto key = is_total && IsFloat(type) ? TotalOrderKey : Decode;
  const auto compare = [&](absl::string_view how, int part) {
    return CompareValues(how, !IsFloat(type) && !IsSigned(type), key(type, x.parts[part]),
                         key(type, y.parts[part]));
  };
  if (!IsComplex(x.type)) return compare(direction, 0);
  return Select(compare("EQ", 0), compare(direction, 1), compare(direction, 0));
}

Stored Compare(const hlo::Attributes& attributes, const Operands& x, ElementType result) {
  const bool is_total = attributes.String("compare_type") == "TOTALORDER";
  return {result,
          {CompareElements(attributes.String("comparison_direction"), is_total, x[0], x[1])}};
}

Stored Choose(const hlo::Attributes&, const Operands& x, ElementType result) {
  Stored chosen = {result};
  for (int i = 0; i < x[1].parts.size(); ++i) {
    chosen.parts.push_back(Select(x[0].parts[0], x[1].parts[i], x[2].parts[i]));
  }
  return chosen;
}

Stored Clamp(const hlo::Attributes&, const Operands& x, ElementType result) {
  return ApplyRow(kMinimum, result, ApplyRow(kMaximum, result, x[1], x[0]), x[2]);
}

Stored FuseMultiplyAdd(const hlo::Attributes&, const Operands& x, ElementType result) {
  const Scalar a = ValueOf(x[0]);
  const Scalar b = ValueOf(x[1]);
  const Scalar c = ValueOf(x[2]);
  if (Info(result).bits >= 32) return Store(result, Fma(a, b, c));
  // The product of two narrow floats is exact in f64.
  return Store(result, SumRoundedToOdd(Widen(a) * Widen(b), Widen(c)));
}

Stored ConvertOperand(const hlo::Attributes&, const Operands& x, ElementType result) {
  return ConvertElement(x[0], result);
}

Stored MakeComplex(const hlo::Attributes&, const Operands& x, ElementType result) {
  return {result, {x[0].parts[0], x[1].parts[0]}};
}

Stored Coarsen(const hlo::Attributes& attributes, const Operands& x, ElementType result) {
  return {result,
          {ReducePrecision(result, x[0].parts[0], attributes.Int("exponent_bits"),
                           attributes.Int("mantissa_bits"))}};
}

Stored Step(const hlo::Attributes&, const Operands& x, ElementType result) {
  return {result, {NextAfter(result, x[0].parts[0], x[1].parts[0])}};
}

constexpr StoredOp kStoredOps[] = {
    {OpKind::kClamp, Clamp, 3},
    {OpKind::kCompare, Compare, 2},
    {OpKind::kComplex, MakeComplex, 2, true},
    {OpKind::kConvert, ConvertOperand, 1},
    {OpKind::kFma, FuseMultiplyAdd, 3, true},
    {OpKind::kReducePrecision, Coarsen, 1, true},
    {OpKind::kSelect, Choose, 3},
    {OpKind::kChloNextAfter, Step, 2, true},
};

template <typename Row, size_t kSize>
const Row* Find(const Row (&table)[kSize], OpKind kind) {
  for (const Row& row : table) {
    if (row.kind == kind) return &row;
  }
  return nullptr;
}

// Nothing, unless a row covers these operands.
std::optional<Stored> ApplyAnyRow(const hlo::Op& op, const Operands& x, ElementType result) {
  if (const BinaryOp* row = Find(kBinaryOps, op.kind)) {
    if (x.size() == 2 && Covers(*row, x[0].type)) return ApplyRow(*row, result, x[0], x[1]);
  } else if (const UnaryOp* row = Find(kUnaryOps, op.kind)) {
    if (x.size() == 1 && Covers(*row, x[0].type)) return ApplyRow(*row, result, x[0]);
  } else if (const StoredOp* row = Find(kStoredOps, op.kind)) {
    if (x.size() == row->operand_count && (!row->needs_floats || IsFloat(x[0].type))) {
      return row->apply(op.attributes, x, result);
    }
  }
  return std::nullopt;
}

}  // namespace

bool IsElementwise(OpKind kind) {
  return Find(kBinaryOps, kind) || Find(kUnaryOps, kind) || Find(kStoredOps, kind);
}

absl::StatusOr<Stored> ApplyElementwise(const hlo::Op& op, const std::vector<Stored>& operands,
                                        ElementType result) {
  std::optional<Stored> element = ApplyAnyRow(op, operands, result);
  if (element && element->parts[0].type() == StorageType(result)) return *std::move(element);
  return Unimplemented("%s is not implemented for elements of type %s", op.name(), Name(result));
}

}  // namespace tenon
