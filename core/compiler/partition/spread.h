// Spreads shardings along rules until nothing changes.
#pragma once

#include <vector>

#include "core/compiler/partition/rule.h"

namespace tenon::partition {

// What is known of a value's sharding so far. It only ever gains digits.
struct Slot {
  Dims dims;
  Sharding sharding;
  std::vector<bool> is_closed;  // For each axis.
  Digits barred;
  bool is_stated = false;  // By the program.
};

// In a conflict, a link of an earlier urgency wins, and then the one that comes first.
enum class Urgency : uint8_t { kSameElements, kComputes, kBroadcasts };

struct Link {
  Rule rule;  // Its values number the slots.
  Urgency urgency = Urgency::kSameElements;
  bool carries_addends = false;
};

void Spread(const std::vector<Link>& links, std::vector<Slot>& slots);

}  // namespace tenon::partition
