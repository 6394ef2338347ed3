// What Tenon refuses to read. An error about one of these names the limit.
#pragma once

#include <cstdint>

namespace tenon {

inline constexpr int64_t kMaxProgramBytes = int64_t{2} << 30;
inline constexpr int kMaxNestingDepth = 256;  // Of regions, attributes and types.
inline constexpr int kMaxCallDepth = 4096;
inline constexpr int kMaxRank = 64;
// The compiler makes a table with an entry for each point.
inline constexpr int64_t kMaxFftLength = int64_t{1} << 28;
// Leaves room for offsets and their sums in 64 bits.
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 56;

}  // namespace tenon
