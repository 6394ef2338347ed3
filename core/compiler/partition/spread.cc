#include "core/compiler/partition/spread.h"

#include <algorithm>
#include <set>
#include <utility>

namespace tenon::partition {
namespace {

// What the other arrays suggest for `target`. Factors that it lacks take no digits from it.
Sharding Suggestion(const Rule& rule, const Rule::Array& target, const std::vector<Slot>& slots) {
  std::vector<bool> is_wanted(rule.factors.size());
  for (const AxisFactors& axis : target.axes) {
    for (const int factor : axis) is_wanted[factor] = true;
  }
  Assignment assignment;
  for (const Factor& factor : rule.factors) assignment.push_back(factor.pinned);
  const auto absorb = [&](const Rule::Array& source) {
    Assignment alone(assignment.size());
    Absorb(rule, source, slots[source.value].sharding, alone);
    for (size_t factor = 0; factor < alone.size(); ++factor) {
      if (is_wanted[factor]) Extend(assignment, factor, alone[factor]);
    }
  };
  absorb(target);
  absorb(rule.arrays[rule.leader]);
  for (const Rule::Array& source : rule.arrays) absorb(source);
  return ShardingOf(rule, target, assignment);
}

bool Adopt(const Sharding& suggestion, Slot& slot) {
  bool has_changed = false;
  for (size_t axis = 0; axis < suggestion.axes.size(); ++axis) {
    const Digits& wanted = suggestion.axes[axis];
    Digits& digits = slot.sharding.axes[axis];
    if (slot.is_closed[axis] || !StartsWith(wanted, digits)) continue;
    while (digits.size() < wanted.size()) {
      const Digit& next = wanted[digits.size()];
      if (Clashes(next, Concatenate(slot.sharding.Used(), slot.barred))) break;
      if (!CanDivide(slot.dims[axis], SizeOf(digits) * next.size)) break;
      digits.push_back(next);
      has_changed = true;
    }
  }
  return has_changed;
}

bool AdoptAddends(const Rule& rule, const std::vector<Slot>& slots, Slot& slot) {
  bool has_changed = false;
  for (const Rule::Array& source : rule.arrays) {
    for (const Digit& digit : Digits(slots[source.value].sharding.addends)) {
      if (Clashes(digit, Concatenate(slot.sharding.Used(), slot.barred))) continue;
      slot.sharding.addends.push_back(digit);
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace

void Spread(const std::vector<Link>& links, std::vector<Slot>& slots) {
  std::vector<std::vector<int>> links_of(slots.size());
  std::set<std::pair<Urgency, int>> pending;
  for (int i = 0; i < links.size(); ++i) {
    for (const Rule::Array& array : links[i].rule.arrays) links_of[array.value].push_back(i);
    pending.emplace(links[i].urgency, i);
  }
  while (!pending.empty()) {
    const Link& link = links[pending.extract(pending.begin()).value().second];
    for (const Rule::Array& target : link.rule.arrays) {
      Slot& slot = slots[target.value];
      bool has_changed =
          link.carries_addends && !slot.is_stated && AdoptAddends(link.rule, slots, slot);
      if (std::ranges::count(slot.is_closed, false) > 0) {
        has_changed |= Adopt(Suggestion(link.rule, target, slots), slot);
      }
      if (!has_changed) continue;
      for (const int other : links_of[target.value]) pending.emplace(links[other].urgency, other);
    }
  }
}

}  // namespace tenon::partition
