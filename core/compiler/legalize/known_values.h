// Evaluates the arithmetic that programs do on sizes.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// The small tensors of one function that follow from constants.
class KnownValues {
 public:
  using Elements = std::vector<Scalar>;  // Constants in stored form, in row-major order.

  KnownValues(ScalarGraph& scalars, const Function& function)
      : scalars_(scalars), function_(function) {}

  std::optional<Elements> Find(ValueId value) const;
  void Set(ValueId value, std::optional<Elements> elements);

  // The elements of a known tensor of integers or booleans.
  std::optional<Dims> Ints(ValueId value) const;
  // `sum - term`, where `sum` was made by adding something known to `term`.
  std::optional<Dims> Addend(ValueId sum, ValueId term) const;

  // Learns the result of an op that has passed its check, if it can.
  void Evaluate(const Op& op);

 private:
  const Shape& ShapeOf(ValueId value) const { return function_.value_types[value].shape; }
  std::optional<Elements> Compute(const Op& op, const Shape& shape) const;
  std::optional<Elements> Rearrange(const Op& op, const std::vector<Elements>& operands) const;
  std::optional<Elements> Apply(const Op& op, const std::vector<Elements>& operands) const;

  ScalarGraph& scalars_;
  const Function& function_;
  HashMap<ValueId, Elements> values_;
  HashMap<ValueId, std::pair<ValueId, ValueId>> sums_;
};

}  // namespace tenon::hlo
