// How an op's work divides, as in an einsum: each axis of its arrays is a product of factors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/compiler/partition/sharding.h"

namespace tenon::partition {

struct Factor {
  enum class Kind : uint8_t {
    kParallel,  // Each device can take a part.
    kReduced,   // The same, and the devices' results are then combined.
    kShifted,   // A tile of the result needs elements from nearby tiles of the operands: a halo.
    kIndexed,   // Each device supplies the elements that it holds, and the results are summed.
    kJoined,    // Each device gets a summary of every other's part, and finishes with those.
    kWhole,     // A sharding passes through it, but the op needs all of it.
  };

  int64_t size = 1;
  Kind kind = Kind::kParallel;
  // It may be cut into any number of parts that divides `size`, or with padding into up to so many.
  int64_t most_parts = 1;
  double bytes = 0;  // Of its halos or of one summary, if no other factor is divided.
  Digits pinned;     // If there are any, it has exactly these.
};

// The factors of an axis, the major one first. What they leave of it is never divided.
using AxisFactors = absl::InlinedVector<int, 2>;

struct Site;

// Writes one device's share of an op, and returns its results.
using Writer = std::vector<hlo::ValueId> (*)(Site& site);

struct Rule {
  struct Array {
    hlo::ValueId value;
    std::vector<AxisFactors> axes;
    // Shardings pass through these axes, but the op takes or gives them undivided.
    Dims whole_axes;
    // The op can read these axes from tiles, or from an undivided copy if the device has one.
    Dims fetched_axes;
  };

  std::vector<Factor> factors;
  std::vector<Array> arrays;  // An op's operands, then its results.
  int leader = 0;             // The array whose sharding wins a conflict.

  OpKind combiner = OpKind::kAdd;  // The op that joins results along a reduced factor.
  std::optional<int> start;        // The operand that a sum starts from, and so must count once.
  bool is_linear = false;          // It maps a sum of operands to the sum of results.
  std::optional<int> first_index;  // The operands from this one on are indices, and never addends.
  Writer write = nullptr;
};

// The digits of each factor.
using Assignment = std::vector<Digits>;

// Nothing if every device must do all of the op.
std::optional<Rule> RuleFor(const hlo::Function& function, const hlo::Op& op);

// Says that the values are alike.
Rule SameSharding(const hlo::Function& function, const std::vector<hlo::ValueId>& values);

// Makes the factor's digits as long a start of `digits` as does not clash with another factor's.
void Extend(Assignment& assignment, int factor, const Digits& digits);

// Adds what it can of `sharding`, that of `array`, without a clash between factors.
void Absorb(const Rule& rule, const Rule::Array& array, const Sharding& sharding,
            Assignment& assignment);

// An axis takes the digits of a factor only if the factors before it are divided into single
// elements.
Sharding ShardingOf(const Rule& rule, const Rule::Array& array, const Assignment& assignment);

}  // namespace tenon::partition
