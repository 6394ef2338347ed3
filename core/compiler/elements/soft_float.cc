// Each function takes and gives floats, of either type, and works on their bits as i64.
#include "core/compiler/elements/soft_float.h"

#include "absl/strings/str_cat.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/integers.h"

namespace tenon {
namespace {

using enum ScalarType;
using Parameters = absl::Span<const Scalar>;

constexpr int kLeadingBit = 52;          // Of an unpacked mantissa.
constexpr int kExponentOfZero = -10000;  // Below that of any product.

Scalar Integer(Scalar condition) { return ConvertU(condition, kI64); }

// The fields of floats of one type.
class Layout {
 public:
  explicit Layout(ScalarType type) : type_(type) {}

  int mantissa_bits() const { return type_ == kF32 ? 23 : 52; }
  int bias() const { return type_ == kF32 ? 127 : 1023; }
  int64_t hidden_bit() const { return int64_t{1} << mantissa_bits(); }
  int64_t one() const { return bias() * hidden_bit(); }
  int64_t infinity() const { return (2 * bias() + 1) * hidden_bit(); }
  int64_t nan() const { return infinity() | hidden_bit() / 2; }

  Scalar Float(Scalar is_negative, Scalar magnitude) const {
    const Scalar bits = magnitude | Shl(Integer(is_negative), BitWidth(type_) - 1);
    return FloatOf(Convert(bits, IntegerOfWidth(BitWidth(type_))));
  }

 private:
  ScalarType type_;
};

Scalar MagnitudeOf(Scalar x) {
  return ConvertU(BitsOf(x), kI64) & (INT64_MAX >> (64 - BitWidth(x.type())));
}

// A finite number is mantissa * 2^exponent.
struct Unpacked {
  Scalar is_negative;
  Scalar mantissa;
  Scalar exponent;
  Scalar is_zero;
  Scalar is_infinite;
  Scalar is_nan;
};

Unpacked Unpack(Scalar x) {
  const Layout layout(x.type());
  const Scalar magnitude = MagnitudeOf(x);
  const Scalar field = Max(ShrU(magnitude, layout.mantissa_bits()), 1);
  const Scalar mantissa = magnitude - Shl(field - 1, layout.mantissa_bits());
  const Scalar shift = LeadingZeros(mantissa) - (63 - kLeadingBit);
  const Scalar is_zero = Eq(magnitude, 0);
  const Scalar exponent = field - (layout.bias() + layout.mantissa_bits()) - shift;
  return {HasSignBit(x),
          Shl(mantissa, shift),
          Select(is_zero, kExponentOfZero, exponent),
          is_zero,
          Eq(magnitude, layout.infinity()),
          Gt(magnitude, layout.infinity())};
}

// A shift by any count that is not negative. The lowest bit remembers whether any was lost.
Scalar ShiftRightSticky(Scalar x, Scalar count) {
  count = Min(count, 63);
  const Scalar kept = ShrU(x, count);
  return kept | Integer(Ne(Shl(kept, count), x));
}

// Rounds a number whose mantissa is below 2^63. One with a sticky bit has two more than the type.
Scalar Pack(ScalarType type, const Unpacked& x) {
  const Layout layout(type);
  const Scalar shift = LeadingZeros(x.mantissa) - 1;
  const Scalar field = x.exponent - shift + (62 + layout.bias());
  const Scalar mantissa = ShiftRightSticky(Shl(x.mantissa, shift), Max(1 - field, 0));
  const int dropped = 62 - layout.mantissa_bits();
  const Scalar just_under_half =
      (ShrU(mantissa, dropped) & 1) + ((int64_t{1} << (dropped - 1)) - 1);
  // The leading bit adds 1 to the field, and so does a carry out of the mantissa.
  const Scalar lower_field = Min(Max(field, 1), 2 * layout.bias() + 1) - 1;
  const Scalar rounded =
      Shl(lower_field, layout.mantissa_bits()) + ShrU(mantissa + just_under_half, dropped);
  const Scalar finite = Select(Eq(x.mantissa, 0) | x.is_zero, 0, MinU(rounded, layout.infinity()));
  const Scalar magnitude =
      Select(x.is_nan, layout.nan(), Select(x.is_infinite, layout.infinity(), finite));
  return layout.Float(x.is_negative, magnitude);
}

// The special values of x + y, and the sign that an exact zero has.
Unpacked SpecialSum(const Unpacked& x, const Unpacked& y) {
  const Scalar opposes = x.is_negative ^ y.is_negative;
  return {.is_negative = x.is_negative & y.is_negative,
          .is_zero = x.is_zero & y.is_zero,
          .is_infinite = x.is_infinite | y.is_infinite,
          .is_nan = x.is_nan | y.is_nan | (x.is_infinite & y.is_infinite & opposes)};
}

Unpacked SpecialProduct(const Unpacked& x, const Unpacked& y) {
  const Scalar is_zero = x.is_zero | y.is_zero;
  const Scalar is_infinite = x.is_infinite | y.is_infinite;
  return {.is_negative = x.is_negative ^ y.is_negative,
          .is_zero = is_zero,
          .is_infinite = is_infinite,
          .is_nan = x.is_nan | y.is_nan | (is_zero & is_infinite)};
}

Scalar Add(Parameters p) {
  constexpr int kSpareBits = 9;
  const Scalar is_ordered = Ge(MagnitudeOf(p[0]), MagnitudeOf(p[1]));
  const Unpacked large = Unpack(Select(is_ordered, p[0], p[1]));
  const Unpacked small = Unpack(Select(is_ordered, p[1], p[0]));
  const Scalar aligned =
      ShiftRightSticky(Shl(small.mantissa, kSpareBits), large.exponent - small.exponent);
  Unpacked sum = SpecialSum(large, small);
  sum.mantissa =
      Shl(large.mantissa, kSpareBits) + NegateIf(large.is_negative ^ small.is_negative, aligned);
  sum.exponent = large.exponent - kSpareBits;
  sum.is_negative = Select(Eq(sum.mantissa, 0), sum.is_negative, large.is_negative);
  return Pack(p[0].type(), sum);
}

// An unsigned integer of 128 bits.
struct Wide {
  Scalar high;
  Scalar low;
};

Wide Choose(Scalar condition, Wide if_true, Wide if_false) {
  return {Select(condition, if_true.high, if_false.high),
          Select(condition, if_true.low, if_false.low)};
}

Wide WideSum(Wide x, Wide y) {
  const Scalar low = x.low + y.low;
  return {x.high + y.high + Integer(LtU(low, x.low)), low};
}

Wide WideNegateIf(Scalar condition, Wide x) {
  return Choose(condition, {-x.high - Integer(Ne(x.low, 0)), -x.low}, x);
}

Wide WideShiftRightSticky(Wide x, Scalar count) {
  const Scalar near = count & 63;
  const Scalar handed_down = Shl(Shl(x.high, 1), 63 - near);
  const Scalar far = ShiftRightSticky(x.high, Max(count - 64, 0)) | Integer(Ne(x.low, 0));
  return Choose(Lt(count, 64), {ShrU(x.high, near), handed_down | ShiftRightSticky(x.low, near)},
                {x.high.graph().Bits(kI64, 0), far});
}

// The product of two mantissas, raised by so many bits that its leading bit is 123 or 124.
constexpr int kProductShift = 19;

Wide MantissaProduct(const Unpacked& x, const Unpacked& y) {
  const Scalar a = Shl(x.mantissa, 10);
  const Scalar b = Shl(y.mantissa, kProductShift - 10);
  return {integers::MultiplyHigh(ElementType::kU64, a, b), a * b};
}

Scalar Multiply(Parameters p) {
  const Unpacked x = Unpack(p[0]);
  const Unpacked y = Unpack(p[1]);
  const Wide exact = MantissaProduct(x, y);
  Unpacked product = SpecialProduct(x, y);
  product.mantissa = exact.high | Integer(Ne(exact.low, 0));
  product.exponent = x.exponent + y.exponent + (64 - kProductShift);
  return Pack(p[0].type(), product);
}

Scalar FusedMultiplyAdd(Parameters p) {
  constexpr int kAddendShift = 124 - kLeadingBit;
  const Unpacked x = Unpack(p[0]);
  const Unpacked y = Unpack(p[1]);
  const Unpacked z = Unpack(p[2]);
  const Unpacked product = SpecialProduct(x, y);
  const Scalar product_exponent = x.exponent + y.exponent - kProductShift;
  const Scalar addend_exponent = z.exponent - kAddendShift;
  const Scalar exponent = Max(product_exponent, addend_exponent);
  const Wide addend = {Shl(z.mantissa, kAddendShift - 64), z.mantissa & 0};
  const Wide signed_total =
      WideSum(WideShiftRightSticky(MantissaProduct(x, y), exponent - product_exponent),
              WideNegateIf(product.is_negative ^ z.is_negative,
                           WideShiftRightSticky(addend, exponent - addend_exponent)));
  const Scalar addend_wins = Lt(signed_total.high, 0);
  const Wide total = WideNegateIf(addend_wins, signed_total);
  const Scalar spare = LeadingZeros(total.high) - 1;

  Unpacked sum = SpecialSum(product, z);
  sum.mantissa = WideShiftRightSticky(total, 64 - spare).low;
  sum.exponent = exponent + (64 - spare);
  const Scalar if_finite =
      Select(Eq(sum.mantissa, 0), sum.is_negative, product.is_negative ^ addend_wins);
  sum.is_negative = Select(product.is_infinite, product.is_negative,
                           Select(z.is_infinite, z.is_negative, if_finite));
  return Pack(p[0].type(), sum);
}

// Long division in two digits. A reciprocal that is a little low keeps the rest under two divisors.
Scalar Divide(Parameters p) {
  constexpr int kDigitBits = 28;
  const Unpacked x = Unpack(p[0]);
  Unpacked y = Unpack(p[1]);
  const Scalar reciprocal = DivU(INT64_MAX, ShrU(y.mantissa, 21) + 1);  // 2^84 / y
  Scalar rest = x.mantissa;
  Scalar digits = rest & 0;
  for (int i = 0; i < 2; ++i) {
    const Scalar digit = ShrU(ShrU(rest, 23) * reciprocal, 84 - 23 - kDigitBits);
    digits = Shl(digits, kDigitBits) + digit;
    rest = Shl(rest, kDigitBits) - digit * y.mantissa;
  }
  for (int i = 0; i < 2; ++i) {
    const Scalar fits = Ge(rest, y.mantissa);
    digits = digits + Integer(fits);
    rest = Select(fits, rest - y.mantissa, rest);
  }
  std::swap(y.is_zero, y.is_infinite);
  Unpacked quotient = SpecialProduct(x, y);
  quotient.mantissa = Shl(digits, 1) | Integer(Ne(rest, 0));
  quotient.exponent = x.exponent - y.exponent - (2 * kDigitBits + 1);
  return Pack(p[0].type(), quotient);
}

// Newton's iteration gives 31 bits, and its next step, with the rest raised, 25 more.
Scalar SquareRoot(Parameters p) {
  constexpr int kMoreBits = 25;
  Unpacked x = Unpack(p[0]);
  const Scalar shift = (x.exponent & 1) + 8;
  const Scalar square = Max(Shl(x.mantissa, shift), int64_t{1} << 60);  // Under 2^62.
  Scalar root = ShrU(square, 31) * 2 / 3 + 760'000'000;                 // Within 4.2%.
  for (int i = 0; i < 3; ++i) root = ShrU(root + DivU(square, root), 1);
  root = Shl(root, kMoreBits) + Shl(square - root * root, kMoreBits - 1) / root;
  // It may be 2 too high. The rest is small, so the overflows of its two terms cancel.
  const auto rest = [&] { return Shl(square, 2 * kMoreBits) - root * root; };
  for (int i = 0; i < 2; ++i) root = root - Integer(Lt(rest(), 0));
  x.mantissa = Shl(root, 1) | Integer(Ne(rest(), 0));
  x.exponent = Shr(x.exponent - shift, 1) - (kMoreBits + 1);
  x.is_nan = x.is_nan | (x.is_negative & Not(x.is_zero));
  return Pack(p[0].type(), x);
}

Scalar Call(absl::string_view name, Scalar (*body)(Parameters), const Scalars& arguments,
            ScalarType result) {
  ScalarGraph& graph = arguments[0].graph();
  const std::vector<ScalarType> types(arguments.size(), arguments[0].type());
  const int routine =
      graph.DefineRoutine(absl::StrCat("soft_", name, "_", Name(types[0])), types, body);
  return CallIf(graph.Bool(true), routine, arguments, graph.Bits(result, 0));
}

Scalar Negated(Scalar x) { return Layout(x.type()).Float(Not(HasSignBit(x)), MagnitudeOf(x)); }
Scalar IsNumber(Scalar x) { return Le(MagnitudeOf(x), Layout(x.type()).infinity()); }
// Orders as the floats do, with the zeros equal.
Scalar OrderKey(Scalar x) { return NegateIf(HasSignBit(x), MagnitudeOf(x)); }

Scalar Compare(Opcode opcode, Scalar x, Scalar y) {
  if (opcode == Opcode::kNe) return Not(Compare(Opcode::kEq, x, y));
  return IsNumber(x) & IsNumber(y) & Apply(opcode, kBool, {OrderKey(x), OrderKey(y)});
}

Scalar Extreme(Opcode opcode, Scalar x, Scalar y) {
  const Scalar is_below =
      Select(Eq(OrderKey(x), OrderKey(y)), HasSignBit(x), Lt(OrderKey(x), OrderKey(y)));
  const Scalar wins = opcode == Opcode::kMin ? is_below : Not(is_below);
  return Select(Not(IsNumber(x)) | (wins & IsNumber(y)), x, y);
}

Scalar RoundToWhole(Opcode opcode, Scalar x) {
  const Layout layout(x.type());
  const Scalar magnitude = MagnitudeOf(x);
  const Scalar exponent = ShrU(magnitude, layout.mantissa_bits()) - layout.bias();
  const Scalar point = Max(layout.mantissa_bits() - Max(exponent, 0), 0);
  const Scalar fraction = Shl(1, point) - 1;
  Scalar increment = magnitude & 0;
  Scalar reaches_one = x.graph().Bool(false);
  if (opcode == Opcode::kRoundEven) {
    increment = ShrU(fraction, 1) + (ShrU(magnitude, point) & fraction & 1);
    reaches_one = Gt(magnitude, layout.one() - layout.hidden_bit());
  } else if (opcode != Opcode::kTrunc) {
    const Scalar goes_outwards = opcode == Opcode::kFloor ? HasSignBit(x) : Not(HasSignBit(x));
    increment = Select(goes_outwards, fraction, 0);
    reaches_one = goes_outwards & Ne(magnitude, 0);
  }
  const Scalar below_one = Integer(reaches_one) * layout.one();
  return layout.Float(HasSignBit(x),
                      Select(Lt(exponent, 0), below_one, (magnitude + increment) & Not(fraction)));
}

Scalar FromInteger(Scalar x, bool is_signed, ScalarType type) {
  const Scalar wide = is_signed ? Convert(x, kI64) : ConvertU(x, kI64);
  const Scalar no = x.graph().Bool(false);
  const Scalar is_negative = is_signed ? Lt(wide, 0) : no;
  const Scalar magnitude = NegateIf(is_negative, wide);
  const Scalar top_bit = ShrU(magnitude, 63);
  return Pack(type, {is_negative, ShiftRightSticky(magnitude, top_bit), top_bit, no, no, no});
}

Scalar ToInteger(Scalar x, ScalarType type) {
  const Unpacked parts = Unpack(x);
  const Scalar magnitude =
      Select(Lt(parts.exponent, 0), ShrU(parts.mantissa, Min(-parts.exponent, 63)),
             Shl(parts.mantissa, parts.exponent & 63));
  return Convert(NegateIf(parts.is_negative, magnitude), type);
}

Scalar ConvertValue(Scalar x, bool is_signed, ScalarType type) {
  if (!IsFloat(x.type())) return FromInteger(x, is_signed, type);
  return IsFloat(type) ? Pack(type, Unpack(x)) : ToInteger(x, type);
}

}  // namespace

Scalar InIntegers(Scalar x) {
  using enum Opcode;
  const Scalars& operands = x->operands;
  const ScalarType type = x.type();
  switch (x->opcode) {
    case kAdd: return Call("add", Add, operands, type);
    case kSub: return Call("add", Add, {operands[0], Negated(operands[1])}, type);
    case kMul: return Call("multiply", Multiply, operands, type);
    case kFma: return Call("fma", FusedMultiplyAdd, operands, type);
    case kDiv: return Call("divide", Divide, operands, type);
    case kSqrt: return Call("sqrt", SquareRoot, operands, type);
    case kNeg: return Negated(operands[0]);
    case kAbs: return Layout(type).Float(x.graph().Bool(false), MagnitudeOf(operands[0]));
    case kMin:
    case kMax: return Extreme(x->opcode, operands[0], operands[1]);
    case kFloor:
    case kCeil:
    case kTrunc:
    case kRoundEven: return RoundToWhole(x->opcode, operands[0]);
    case kConvert:
    case kConvertU: return ConvertValue(operands[0], x->opcode == kConvert, type);
    default: return Compare(x->opcode, operands[0], operands[1]);
  }
}

}  // namespace tenon
