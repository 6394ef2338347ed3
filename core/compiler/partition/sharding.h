// How a value is spread over the devices.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/grid.h"
#include "core/compiler/stablehlo/mesh.h"

namespace tenon::partition {

using hlo::Digit;
using hlo::Digits;

inline constexpr hlo::AttributeName kShardingAttribute = "sdy.sharding";

// Devices that differ only in digits that it does not use hold copies.
struct Sharding {
  std::vector<Digits> axes;  // A device holds the tile at its position in each.
  Digits addends;            // The value is the sum over these.

  Digits Used() const;
  bool operator==(const Sharding&) const = default;
};

Digits Concatenate(Digits first, const Digits& second);
Digits Without(const Digits& digits, const Digits& unwanted);
bool StartsWith(const Digits& digits, const Digits& start);

// The size of each tile. Where that does not divide the whole, the last tiles end in padding, which
// may hold anything.
Dims TileOf(Dims whole, const Sharding& sharding);

// Whether an axis may be cut into so many tiles: evenly, or else into fewer than it has elements.
bool CanDivide(int64_t size, int64_t parts);

// Without the digits that would leave padding.
Sharding EvenPart(Sharding sharding, const Dims& whole);

TileAssignment TileAssignmentOf(const Sharding& sharding, int64_t devices);

// An op that only gives a value another name.
hlo::Op IdentityOp(hlo::ValueId value, hlo::ValueId name);

// One of Shardy's sharding attributes.
struct Annotation {
  hlo::Mesh mesh;
  Sharding sharding;
  std::vector<bool> is_closed;  // For each axis: whether it may gain no digits.
  Digits replicated;            // The value may not gain these either.
};

// An annotation on a mesh without axes is given the rank. An error does not say where.
absl::StatusOr<Annotation> ReadAnnotation(const hlo::Module& module,
                                          const hlo::Attribute& attribute, int rank,
                                          int64_t devices);

}  // namespace tenon::partition
