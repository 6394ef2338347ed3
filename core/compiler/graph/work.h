// How long a stage takes on a CPU, roughly.
#pragma once

#include "core/compiler/graph/stage.h"

namespace tenon {

// Work is counted in operations on one element. A core does some 50,000 in a microsecond.
inline constexpr int64_t kWorkPerTask = 128 << 10;
// Below this, handing work to another thread costs more than it saves.
inline constexpr int64_t kMinParallelWork = 3 * kWorkPerTask;

int64_t WorkPerPoint(const Stage& stage);
inline int64_t Work(const Stage& stage) { return stage.points() * WorkPerPoint(stage); }

}  // namespace tenon
