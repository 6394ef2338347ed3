// Decides the sharding of every value, from those that the program states.
#pragma once

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "core/compiler/partition/partition.h"
#include "core/compiler/partition/sharding.h"

namespace tenon::partition {

struct Shardings {
  std::vector<Sharding> values;

  // For an argument of a manual computation's body and for a result of the op: how the manual axes
  // divide the array outside.
  std::map<hlo::ValueId, Sharding> manual;
  // For each value: the manual digits of the computations around it.
  std::vector<Digits> enclosing;
  // For the first result of an op that runs on only one device: that device.
  std::map<hlo::ValueId, int64_t> only_device;
  // For a parameter or result of main whose mesh is not in the order of the partitions: that order.
  std::map<hlo::ValueId, Dims> device_orders;

  std::vector<TileAssignment> tile_assignments;  // Of main's parameters, then its results.
};

// Whether the op's results are its operands or its regions' results, unchanged.
bool HandsValuesOn(const hlo::Op& op);

// `main` has no calls. Each of its results gains an op of its own, which may reshard.
absl::StatusOr<Shardings> Propagate(const hlo::Module& module, hlo::Function& main,
                                    const Settings& settings);

}  // namespace tenon::partition
