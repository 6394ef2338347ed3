// The exact remainder of floats.
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "core/compiler/elements/floats.h"
#include "core/compiler/elements/math.h"

namespace tenon {
namespace {

using enum ScalarType;

// A positive float as integer * 2^exponent, apart from the exponent's bias. Both are i64.
struct Fields {
  Scalar integer;
  Scalar exponent;
};

Fields FieldsOf(Scalar x) {
  const Scalar bits = Convert(BitsOf(x), kI64);
  const Scalar exponent = Max(ShrU(bits, MantissaBits(x)) - 1, 0);
  return {bits - Shl(exponent, MantissaBits(x)), exponent};
}

// A number that is congruent to x * y and far from overflow, for |x| and |y| below the modulus of a
// `type`. For an f64, floats estimate the quotient, and the overflows of the two products cancel.
Scalar NearProduct(ScalarType type, Scalar x, Scalar y, Scalar modulus) {
  if (type == kF32) return x * y;
  const Scalar quotient = Convert(x, kF64) * Convert(y, kF64) / Convert(modulus, kF64);
  return x * y - Convert(quotient, kI64) * modulus;
}

// x modulo y for finite x >= y > 0. It raises 2 to the difference of the exponents by squaring.
Scalar RemainderOfLargeQuotient(Scalar x, Scalar y) {
  const Fields dividend = FieldsOf(x);
  const Fields divisor = FieldsOf(y);
  // The other lanes of a vector come here too, and must not divide by zero.
  const Scalar modulus = Max(divisor.integer, 1);
  const Scalar distance = dividend.exponent - divisor.exponent;

  const int squarings = IsSingle(x) ? 2 : 5;  // Leaves a first power that fits in 64 bits.
  Scalar power = RemU(Shl(1, ShrU(distance, squarings)), modulus);
  for (int bit = squarings - 1; bit >= 0; --bit) {
    power =
        Rem(Shl(NearProduct(x.type(), power, power, modulus), ShrU(distance, bit) & 1), modulus);
  }
  const Scalar rest =
      Rem(NearProduct(x.type(), Rem(dividend.integer, modulus), power, modulus), modulus);
  // The last place of a small y is subnormal, which a device may flush, so it is lifted.
  const Scalar lift = Select(Lt(y, 1), TwoToThe(MantissaBits(y)), Constant(y, 1));
  const Scalar unit = y * lift / Convert(modulus, y.type());
  return Convert(Select(Lt(rest, 0), rest + modulus, rest), y.type()) * unit / lift;
}

}  // namespace

Scalar Fmod(Scalar x, Scalar y) {
  const Scalar a = Abs(x);
  const Scalar b = Abs(y);
  // A quotient that fits the mantissa is right or, having rounded up, one too large.
  const Scalar quotient = Trunc(a / b);
  const Scalar rest = Fma(-quotient, b, a);
  const Scalar small = Select(Lt(a, b), a, Select(Lt(rest, 0), rest + b, rest));

  const int large = x.graph().DefineRoutine(
      absl::StrCat("large_remainder_", Name(x.type())), {x.type(), x.type()},
      [](absl::Span<const Scalar> p) { return RemainderOfLargeQuotient(p[0], p[1]); });
  const Scalar is_large = Gt(quotient, TwoToThe(MantissaBits(x))) & Lt(a, kInfinity) & Gt(b, 0);
  return TimesSignOf(CallIf(is_large, large, {a, b}, small), x);
}

}  // namespace tenon
