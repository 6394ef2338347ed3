// Expressions that stand in for an operation which a target lacks, or does slowly.
#pragma once

#include <optional>

#include "core/compiler/graph/scalar.h"
#include "core/compiler/target.h"

namespace tenon {

// Whatever the operands are.
std::optional<Scalar> Substitute(Scalar x, const Target& target);

// For an operation on vectors. `has_fixed_operand` says that its last is fixed in the loop.
std::optional<Scalar> SubstituteInVectors(Scalar x, const Target& target, bool has_fixed_operand);

}  // namespace tenon
