#include "core/compiler/graph/partial_folds.h"

#include <cmath>

namespace tenon {
namespace {

Scalars PlaceholdersLike(const Scalars& values) {
  Scalars placeholders;
  for (Scalar x : values) placeholders.push_back(x.graph().Placeholder(x.type()));
  return placeholders;
}

}  // namespace

bool CanRegroup(const Stage& stage) {
  return !stage.folds.empty() && !stage.is_scan() &&
         std::ranges::all_of(stage.folds, [](const Fold& fold) { return fold.join.has_value(); });
}

bool CanCut(const Stage& stage) {
  // A short fold stays as it is written, for the sake of combiners that are not associative.
  constexpr int64_t kMinLength = 64;
  if (CanRegroup(stage)) return true;
  return !stage.folds.empty() && Product(stage.serial) >= kMinLength &&
         std::ranges::none_of(stage.folds, &Fold::is_recurrence);
}

Scalar Identity(ScalarGraph& graph, Opcode join, ScalarType type) {
  const uint64_t sign = uint64_t{1} << (BitWidth(type) - 1);
  switch (join) {
    case Opcode::kAdd: return graph.Number(type, -0.0);
    case Opcode::kMul: return graph.Number(type, 1);
    case Opcode::kMin:
      return IsFloat(type) ? graph.Number(type, INFINITY) : graph.Bits(type, sign - 1);
    case Opcode::kMax:
      return IsFloat(type) ? graph.Number(type, -INFINITY) : graph.Bits(type, sign);
    case Opcode::kAnd:
    case Opcode::kMinU: return graph.Bits(type, -1);
    default: return graph.Bits(type, 0);
  }
}

Fold JoinOf(Opcode join, Scalar element) {
  Combiner combiner{PlaceholdersLike({element}), PlaceholdersLike({element})};
  combiner.results = {Apply(join, element.type(), {combiner.left[0], combiner.right[0]})};
  return {std::move(combiner), {Identity(element.graph(), join, element.type())}, {element}, join};
}

Fold SumOfProducts(Scalar sum, const Scalars& factors) {
  ScalarGraph& graph = sum.graph();
  const Scalar x = graph.Placeholder(sum.type());
  const Scalar y = graph.Placeholder(sum.type());
  return {.combiner = {{sum}, {x, y}, {MulAdd(x, y, sum)}},
          .initial = {graph.Bits(sum.type(), 0)},
          .elements = factors,
          .join = Opcode::kAdd,
          .kind = Fold::Kind::kProducts};
}

Scalars Accumulators(const std::vector<Fold>& folds) {
  Scalars all;
  for (const Fold& fold : folds) {
    all.insert(all.end(), fold.combiner.left.begin(), fold.combiner.left.end());
  }
  return all;
}

Combiner WithNewPlaceholders(const Combiner& combiner) {
  Combiner renamed{PlaceholdersLike(combiner.left), PlaceholdersLike(combiner.right)};
  renamed.results = Combine(combiner, renamed.left, renamed.right);
  return renamed;
}

Combiner WithPresence(const Combiner& combiner) {
  ScalarGraph& graph = combiner.left[0].graph();
  Combiner optional = combiner;
  const Scalar has_left = optional.left.emplace_back(graph.Placeholder(ScalarType::kBool));
  const Scalar has_right = optional.right.emplace_back(graph.Placeholder(ScalarType::kBool));
  for (size_t i = 0; i < combiner.results.size(); ++i) {
    const Scalar with_right = Select(has_left, combiner.results[i], combiner.right[i]);
    optional.results[i] = Select(has_right, with_right, combiner.left[i]);
  }
  optional.results.push_back(has_left | has_right);
  return optional;
}

Fold PartialFold(Fold fold, Scalar inside) {
  ScalarGraph& graph = inside.graph();
  if (fold.join) {
    const Scalar identity = Identity(graph, *fold.join, fold.initial[0].type());
    fold.initial = {identity};
    for (Scalar& element : fold.elements) element = Select(inside, element, identity);
    return fold;
  }
  fold.combiner = WithPresence(fold.combiner);
  fold.elements.push_back(inside);
  fold.initial.clear();
  for (Scalar x : fold.combiner.left) fold.initial.push_back(graph.Bits(x.type(), 0));
  return fold;
}

Fold JoiningFold(const Fold& fold, Scalars parts) {
  Combiner combiner{PlaceholdersLike(parts), PlaceholdersLike(parts)};
  combiner.results = JoinParts(fold, combiner.left, combiner.right);
  return {std::move(combiner), fold.initial, std::move(parts), fold.join};
}

Scalars JoinParts(const Fold& fold, absl::Span<const Scalar> left, absl::Span<const Scalar> right) {
  if (fold.join) return {Apply(*fold.join, left[0].type(), {left[0], right[0]})};
  return Combine(fold.combiner, left, right);
}

}  // namespace tenon
