// Between the shardings of an op's arrays and the digits of its factors.
#include <algorithm>

#include "core/compiler/partition/rule.h"

namespace tenon::partition {
namespace {

bool Allows(const Factor& factor, int64_t parts) {
  return parts <= factor.most_parts || (factor.size > 0 && factor.size % parts == 0);
}

}  // namespace

void Extend(Assignment& assignment, int factor, const Digits& digits) {
  if (!StartsWith(digits, assignment[factor])) return;
  for (size_t i = assignment[factor].size(); i < digits.size(); ++i) {
    const auto clashes = [&](const Digits& taken) { return Clashes(digits[i], taken); };
    if (std::ranges::any_of(assignment, clashes)) return;
    assignment[factor].push_back(digits[i]);
  }
}

void Absorb(const Rule& rule, const Rule::Array& array, const Sharding& sharding,
            Assignment& assignment) {
  for (size_t axis = 0; axis < array.axes.size(); ++axis) {
    const Digits& digits = sharding.axes[axis];
    auto next = digits.begin();
    for (const int factor : array.axes[axis]) {
      Digits own;
      while (next != digits.end() && Allows(rule.factors[factor], SizeOf(own) * next->size)) {
        own.push_back(*next++);
      }
      Extend(assignment, factor, own);
      if (SizeOf(own) < rule.factors[factor].size) break;
    }
  }
}

Sharding ShardingOf(const Rule& rule, const Rule::Array& array, const Assignment& assignment) {
  Sharding sharding;
  for (const AxisFactors& factors : array.axes) {
    Digits& digits = sharding.axes.emplace_back();
    for (const int factor : factors) {
      digits = Concatenate(digits, assignment[factor]);
      if (SizeOf(assignment[factor]) < rule.factors[factor].size) break;
    }
  }
  return sharding;
}

}  // namespace tenon::partition
