// Writes the ops with which a device finds its place among the others, and gets their arrays.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/compiler/partition/op_builder.h"
#include "core/compiler/partition/sharding.h"

namespace tenon::partition {

// From one position along some digits to another.
struct Route {
  int64_t source;
  int64_t target;
};

// Values have the shapes of one device. A collective joins the devices that differ only in
// `digits`, in the order of their positions.
class DeviceOps : public OpBuilder {
 public:
  // `partition` is the device's number, a ui32.
  DeviceOps(hlo::Function& function, const Grid& grid, ValueId partition, std::vector<hlo::Op>& ops)
      : OpBuilder(function, ops), grid_(grid), partition_(partition) {}

  int64_t partitions() const { return grid_.partitions; }

  // The ops that follow are on behalf of the one at `location`. A note shows in the dump.
  void SetOrigin(hlo::Location location, std::string note = "");

  // The index that `entry` gives for this device's position.
  ValueId OwnIndex(const Digits& digits, absl::FunctionRef<int64_t(int64_t position)> entry);
  // Where this device's tile starts, if each has `length` elements.
  ValueId TileStart(const Digits& digits, int64_t length);

  ValueId AllReduce(ValueId value, const Digits& digits, OpKind combiner);
  ValueId ReduceScatter(ValueId value, const Digits& digits, int axis);
  ValueId AllGather(ValueId value, const Digits& digits, int axis);
  ValueId AllToAll(ValueId value, const Digits& digits, int split_axis, int joined_axis);
  // A position is the source of one route at most, and the target of one. Others get zeros.
  ValueId Send(ValueId value, const Digits& digits, const std::vector<Route>& routes);
  // The device in each place of `to` gets the value of the one in the same place of `from`.
  ValueId Permute(ValueId value, const Dims& from, const Dims& to);
  // Runs `op` on one device, and gives all of them its results.
  Values RunOnOne(hlo::Op op, const std::vector<hlo::Type>& results, int64_t device);

 private:
  // Make the latest op a collective, and give it a region.
  void SetGroups(const Digits& digits);
  void SetCombiner(OpKind combiner, ElementType type);

  const Grid grid_;
  const ValueId partition_;
  std::string note_;
};

}  // namespace tenon::partition
