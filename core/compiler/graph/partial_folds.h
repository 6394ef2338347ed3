// The algebra of folds: how one is cut into parts, and how the parts' results are joined.
#pragma once

#include "core/compiler/graph/stage.h"

namespace tenon {

// Whether partial folds may be joined in any order.
bool CanRegroup(const Stage& stage);

// Whether the folds may be cut into runs whose results are joined in order.
bool CanCut(const Stage& stage);

// The value that `join` leaves any other unchanged by.
Scalar Identity(ScalarGraph& graph, Opcode join, ScalarType type);

// The fold of `element` with `join`, from its identity.
Fold JoinOf(Opcode join, Scalar element);

// The fold that adds products of the two `factors` into the placeholder `sum`, from zero.
Fold SumOfProducts(Scalar sum, const Scalars& factors);

// The placeholders through which a stage's stores read its folds.
Scalars Accumulators(const std::vector<Fold>& folds);

// The same function. Each fold has placeholders of its own, so that any two can share a stage.
Combiner WithNewPlaceholders(const Combiner& combiner);

// Adds a boolean to each tuple, which says whether it is there at all. An absent tuple is an
// identity of the result, which is associative if `combiner` is.
Combiner WithPresence(const Combiner& combiner);

// `fold`, starting from nothing and passing over the points where `inside` is false. Its first
// accumulators are those of `fold`.
Fold PartialFold(Fold fold, Scalar inside);

// The fold, from the initial values of `fold`, of `parts`: the results of its partial folds.
Fold JoiningFold(const Fold& fold, Scalars parts);

// The accumulators of `fold` after the elements behind `left`, and then those behind `right`.
Scalars JoinParts(const Fold& fold, absl::Span<const Scalar> left, absl::Span<const Scalar> right);

}  // namespace tenon
