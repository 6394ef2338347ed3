// What the math functions are made of: the fields of f32 and f64, polynomials, and sums and
// products that keep their rounding errors.
#pragma once

#include <limits>

#include "absl/types/span.h"
#include "core/compiler/graph/scalar.h"

namespace tenon {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline bool IsSingle(Scalar x) { return x.type() == ScalarType::kF32; }
inline int MantissaBits(Scalar x) { return IsSingle(x) ? 23 : 52; }
inline int ExponentBias(Scalar x) { return IsSingle(x) ? 127 : 1023; }
// Whether a function of the f32 `x` should do without f64, which its device has only in software.
inline bool AvoidsDouble(Scalar x) { return IsSingle(x) && !x.graph().has_f64(); }
double TwoToThe(int exponent);

// A constant of the type of `like`.
Scalar Constant(Scalar like, double value);
// Between a float and the integer of its width.
Scalar BitsOf(Scalar x);
Scalar FloatOf(Scalar bits);

Scalar IsNan(Scalar x);
Scalar IsInfinite(Scalar x);
Scalar IsFinite(Scalar x);
// True for the infinities too.
Scalar IsWhole(Scalar x);
// True for -0 too.
Scalar HasSignBit(Scalar x);
// x, negated if `sign` has its sign bit set.
Scalar TimesSignOf(Operand x, Scalar sign);
Scalar CopySign(Scalar x, Scalar sign);
Scalar NegateIf(Scalar condition, Scalar x);
// Cheaper than Min and Max. A NaN in x stays.
Scalar AtMost(Scalar x, Operand limit);
Scalar AtLeast(Scalar x, Operand limit);

// Horner's rule, with the constant coefficient first.
//
// Every table of coefficients here is a weighted minimax fit, by Lawson's iteration against 160-bit
// values at Chebyshev nodes. Coefficients were rounded in turn from the lowest, and the rest fitted
// again each time. The weight is the polynomial's share in the final result's relative error.
Scalar Polynomial(Scalar x, absl::Span<const double> coefficients);
Scalar Polynomial(Scalar x, absl::Span<const double> for_f32, absl::Span<const double> for_f64);

// ln(2) in two parts. The first is short, so its product with an exponent is exact.
inline double Ln2High(Scalar x) { return IsSingle(x) ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1; }
inline double Ln2Low(Scalar x) { return IsSingle(x) ? 0x1.7f7d1cp-20 : 0x1.ef35793c7673p-45; }

// The unevaluated sum of a rounded value and its much smaller error.
struct Extended {
  Scalar high;
  Scalar low;
};

Extended ExactSum(Scalar x, Scalar y);
// Half the cost, for |large| >= |small|.
Extended ExactOrderedSum(Scalar large, Scalar small);
// Exact unless it overflows or underflows. Without an FMA, good to twice the precision.
Extended ExactProduct(Scalar x, Scalar y);

// The f64 sum rounded to odd, so that rounding it again to a narrower type is like rounding once.
Scalar SumRoundedToOdd(Scalar x, Scalar y);

// An f64 that is not negative as an f32, with no conversion that yields a subnormal, which is slow
// on some processors.
Scalar NarrowPositive(Scalar x);

// A positive x as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct Decomposed {
  Scalar mantissa;
  Scalar exponent;  // A float.
};

Decomposed Decompose(Scalar x);
// Cheaper, and wrong for subnormals.
Decomposed DecomposeNormal(Scalar x);

// A small integer, both as a float and in the low bits of an integer of the float's width.
struct Rounded {
  Scalar value;
  Scalar bits;
};

// The integer nearest to x * factor. `offset` is added to its `bits` for free.
Rounded RoundProduct(Scalar x, double factor, int offset = 0);
// The float whose exponent field is the low bits of `field`, and whose mantissa is zero.
Scalar WithExponentField(Scalar field);

}  // namespace tenon
