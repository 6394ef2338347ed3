// Index arithmetic: scalars of type kIndex, kept in a normal form.
//
// An index is a constant plus a sum of atoms with coefficients; an atom is an axis, a quotient or
// remainder by a constant, or an opaque value with a known range. Indices take +, -, *, Min, Max,
// Select and the signed comparisons from scalar.h, which simplify by range, and Convert to a
// number.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "core/compiler/graph/scalar.h"

namespace tenon {

// One index per axis.
using Index = Scalars;

// These round down, also below zero. `divisor` is positive.
Scalar FloorDiv(Scalar index, int64_t divisor);
Scalar FloorMod(Scalar index, int64_t divisor);

// An integer of any width as an index, moved into [min, max]. `max` is not negative.
Scalar ClampedIndex(Scalar integer, bool is_signed, int64_t min, int64_t max);

// 0 <= index < size.
Scalar InBounds(Scalar index, int64_t size);

// From an index into a row-major array to its position, and back.
Scalar Linearize(ScalarGraph& graph, absl::Span<const Scalar> index,
                 absl::Span<const int64_t> dims);
Index Delinearize(Scalar position, absl::Span<const int64_t> dims);

// The index into an array of `from` dims that `index` names in its reshaping to `to` dims.
Index ReshapeIndex(ScalarGraph& graph, absl::Span<const Scalar> index, absl::Span<const int64_t> to,
                   absl::Span<const int64_t> from);

// The normal form itself.
struct Term {
  Scalar atom;
  int64_t coefficient = 0;
};
struct Affine {
  absl::InlinedVector<Term, 4> terms;
  int64_t constant = 0;

  // Adds `factor * index`.
  void Add(Scalar index, int64_t factor);
};
Affine ToAffine(Scalar index);
Scalar FromAffine(ScalarGraph& graph, Affine sum);

// How far `index` moves for each step along an axis, if that is a constant.
std::optional<int64_t> Stride(Scalar index, int axis);

// A signed integer as an index, given that it lies in `range`.
Scalar AssumeIndex(Scalar integer, Interval range);

// Apply, for operations on indices.
Scalar ApplyToIndices(Opcode opcode, absl::Span<const Scalar> operands);

}  // namespace tenon
