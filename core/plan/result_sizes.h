// How a program reports the sizes of results that are known only when it runs.
#pragma once

#include <cstdint>

namespace tenon {

// Such a result is planned at its bounds, and its elements lie dense at the front of its memory.
// The program sends its host one list of i64 on this channel: the sizes of all its results' axes.
inline constexpr int64_t kResultSizesChannel = INT64_MIN;

}  // namespace tenon
