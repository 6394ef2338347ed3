// StableHLO's element types and elementwise ops, in terms of plain scalars.
//
// A Graph holds elements as memory does. Booleans, f32 and f64 are themselves; integers and the
// other floats are bit patterns in an integer of their byte size; a complex number is two floats.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/element_type.h"
#include "core/compiler/graph/scalar.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon {

// One element in its stored form.
struct Stored {
  ElementType type;
  Scalars parts;  // Real and imaginary for a complex number; otherwise one.
};

// The type of each part in memory.
ScalarType StorageType(ElementType type);
// The type that arithmetic on a part is done in: f32 for narrow floats, i8 for narrow integers.
ScalarType ComputeType(ElementType type);

// From a stored part to its value in ComputeType, exactly; and back, rounding to nearest even.
// Any float type can be encoded from f32 or from f64.
Scalar Decode(ElementType type, Scalar stored);
Scalar Encode(ElementType type, Scalar value);

// The operand that `x` is the Decode of, or the Encode of from f32, if it is one. For 16-bit
// floats.
std::optional<Scalar> AsDecoded(ElementType type, Scalar x);
std::optional<Scalar> AsEncoded(ElementType type, Scalar x);

// An f32 rounded to TF32, and whether `x` is seen to have come from that.
Scalar RoundToTf32(Scalar x);
bool IsTf32(Scalar x);

// stablehlo.convert.
Stored ConvertElement(const Stored& x, ElementType to);

// An integer that orders, as signed, the way that IEEE's totalOrder orders the stored float.
Scalar TotalOrderKey(ElementType type, Scalar stored);

// stablehlo.reduce_precision and chlo.next_after, on stored floats.
Scalar ReducePrecision(ElementType type, Scalar stored, int64_t exponent_bits,
                       int64_t mantissa_bits);
Scalar NextAfter(ElementType type, Scalar from, Scalar towards);

// Whether each element of the op's one result depends only on the same element of each operand (or
// on an operand of rank 0). That includes convert, compare, select, clamp, reduce_precision and
// the chlo functions, and not bitcast_convert, which may change the shape.
bool IsElementwise(OpKind kind);

// One element of such an op, which has been verified. `op` supplies the name and the attributes.
// A composite that only bears a chlo name may be tried too, if all its types are the same: a
// signature that the op does not have is UNIMPLEMENTED.
absl::StatusOr<Stored> ApplyElementwise(const hlo::Op& op, const std::vector<Stored>& operands,
                                        ElementType result);

}  // namespace tenon
