// HLO's OpSharding, as the attributes that the partitioner reads.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/compiler/hlo/message.h"
#include "core/compiler/stablehlo/attributes.h"

namespace tenon::hlo::proto {

inline constexpr AttributeName kShardyAttribute = "sdy.sharding";

// The Shardy sharding that gives each tile, in row-major order, to its device. Axes of `tiles` from
// `rank` on count copies. Empty unless the devices are a transposed mesh.
Attribute ShardingOfTiles(const Dims& tiles, const Dims& devices, size_t rank);

// For each of a value's leaves: a Shardy sharding as kShardyAttribute; or nothing, if it says
// nothing of how the leaf is divided; or else "mhlo.sharding", which the partitioner refuses.
std::vector<Attributes> ReadShardings(const Message& sharding, absl::Span<const Type> leaves);

}  // namespace tenon::hlo::proto
