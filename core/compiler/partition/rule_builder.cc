#include "core/compiler/partition/rule_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tenon::partition {

using enum Factor::Kind;

bool Has(const Dims& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

Dims Others(int rank, const Dims& first, const Dims& second) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!Has(first, axis) && !Has(second, axis)) others.push_back(axis);
  }
  return others;
}

const hlo::Op* OnlyOp(const hlo::Region& region) {
  if (region.ops.size() != 1 || region.arguments.size() != 2) return nullptr;
  const hlo::Op& only = region.ops[0];
  const bool takes_both = std::ranges::is_permutation(only.operands, region.arguments);
  return takes_both && only.results == region.results ? &only : nullptr;
}

RuleBuilder::RuleBuilder(const hlo::Function& function, const hlo::Op& op)
    : op(op), function_(function) {
  for (const auto* values : {&op.operands, &op.results}) {
    for (const hlo::ValueId value : *values) {
      const int rank = function.value_types[value].shape.rank();
      rule.arrays.push_back({value, std::vector<AxisFactors>(rank)});
    }
  }
}

const Shape& RuleBuilder::shape(int array) const {
  return function_.value_types[rule.arrays[array].value].shape;
}

double RuleBuilder::SlabBytes(ArrayAxis axis) const {
  const double bytes = ByteSize(shape(axis.array));
  return bytes / std::max<int64_t>(dims(axis.array)[axis.axis], 1);
}

Factor& RuleBuilder::Tie(const std::vector<ArrayAxis>& axes, Factor::Kind kind, int64_t size) {
  for (const auto& [array, axis] : axes) {
    rule.arrays[array].axes[axis].push_back(rule.factors.size());
    size = std::gcd(size, dims(array)[axis]);
  }
  return rule.factors.emplace_back(Factor{size, kind});
}

std::vector<ArrayAxis> RuleBuilder::Alike(int axis) const {
  std::vector<ArrayAxis> axes;
  for (int array = 0; array < rule.arrays.size(); ++array) {
    if (axis < rank(array)) axes.push_back({array, axis});
  }
  return axes;
}

void RuleBuilder::TieAlike(absl::FunctionRef<bool(int axis)> is_untouched) {
  for (int axis = 0;; ++axis) {
    const std::vector<ArrayAxis> axes = Alike(axis);
    if (axes.empty()) return;
    const auto is_as_first = [&](const ArrayAxis& other) {
      return dims(other.array)[axis] == dims(axes[0].array)[axis];
    };
    Tie(axes, is_untouched(axis) && std::ranges::all_of(axes, is_as_first) ? kParallel : kWhole);
  }
}

Factor& RuleBuilder::TieShifted(const std::vector<ArrayAxis>& sources,
                                const std::vector<ArrayAxis>& others, int64_t halo) {
  const auto size = [&](const ArrayAxis& axis) { return dims(axis.array)[axis.axis]; };
  const int64_t length = size(others[0]);
  Factor factor{.kind = kShifted, .most_parts = length};
  for (const ArrayAxis& source : sources) {
    Rule::Array& array = rule.arrays[source.array];
    // Each tile that needs so short a source would need many of the source's.
    if (size(source) * kMaxRounds <= length) {
      array.whole_axes.push_back(source.axis);
      continue;
    }
    array.fetched_axes.push_back(source.axis);
    factor.bytes = std::max(factor.bytes, halo * SlabBytes(source));
  }
  for (const auto* axes : {&sources, &others}) {
    for (const auto& [array, axis] : *axes) {
      rule.arrays[array].axes[axis].push_back(rule.factors.size());
    }
  }
  return rule.factors.emplace_back(factor);
}

bool RuleBuilder::TakeCombiner(int start) {
  const hlo::Op* only = OnlyOp(op.regions[0]);
  if (only == nullptr) return false;
  if (only->kind == OpKind::kAdd) rule.start = start;
  const bool is_idempotent = only->kind == OpKind::kMaximum || only->kind == OpKind::kMinimum ||
                             only->kind == OpKind::kAnd || only->kind == OpKind::kOr;
  if (is_idempotent) rule.combiner = only->kind;
  return rule.start || is_idempotent;
}

Rule RuleBuilder::Finish() {
  std::vector<bool> is_part(rule.factors.size());
  for (int array = 0; array < rule.arrays.size(); ++array) {
    for (int axis = 0; axis < rank(array); ++axis) {
      const AxisFactors& factors = rule.arrays[array].axes[axis];
      for (const int factor : factors) {
        if (factors.size() > 1 || rule.factors[factor].size != dims(array)[axis]) {
          is_part[factor] = true;
        }
      }
    }
  }
  for (size_t i = 0; i < is_part.size(); ++i) {
    if (!is_part[i]) rule.factors[i].most_parts = rule.factors[i].size;
  }
  return std::move(rule);
}

}  // namespace tenon::partition
