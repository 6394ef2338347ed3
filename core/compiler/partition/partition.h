// Module -> Module: shardings become the shapes on one device, and collectives.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/grid.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::partition {

struct Settings {
  Grid grid;
  // As in CompileOptions.
  std::vector<bool> may_shard_parameters;
  std::vector<bool> may_shard_results;
  // Otherwise a custom call that has a partitioner stays a call, which is good only for display.
  bool asks_partitioners = true;
};

// Takes and leaves a verified module, whose main has no tuples in its signature. Returns the
// tile assignments of main's parameters and results. Without shardings, every device runs the
// program as it is.
absl::StatusOr<std::vector<TileAssignment>> Partition(hlo::Module& module,
                                                      const Settings& settings);

}  // namespace tenon::partition
