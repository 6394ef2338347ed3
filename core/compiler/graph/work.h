// How long a stage takes on a CPU, roughly, and the sizes by which work is cut for its cores.
#pragma once

#include "core/compiler/graph/stage.h"

namespace tenon {

// Work is counted in operations on one element. A core does some 50,000 in a microsecond, and a
// launch on many cores is taken to cost 3 to 5 microseconds. bench/many_cores.py shows the effect
// of each number on many cores, and bench/compare.py on few.

// A task of the usual size.
inline constexpr int64_t kWorkPerTask = 128 << 10;
// A stage that would leave cores idle gets smaller tasks, down to one that takes about as long to
// do as to claim.
inline constexpr int64_t kMinWorkPerTask = kWorkPerTask / 16;
// Below this, handing work to another thread costs more than it saves.
inline constexpr int64_t kMinParallelWork = 3 * kWorkPerTask;
// With so many tasks for each core, the last round wastes little.
inline constexpr int64_t kPlentyTasksPerCore = 8;
// Independent kernels share a launch up to this much for each core, which is ten launches' time.
inline constexpr int64_t kMaxSideBySideWorkPerCore = 16 * kWorkPerTask;

int64_t WorkPerPoint(const Stage& stage);
inline int64_t Work(const Stage& stage) { return stage.points() * WorkPerPoint(stage); }
int64_t Work(absl::Span<const Stage> stages);

}  // namespace tenon
