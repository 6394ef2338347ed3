// From one sharding of an array to another.
#pragma once

#include "core/compiler/partition/device_ops.h"

namespace tenon::partition {

// What each device receives on the way, as a fraction of the whole array.
double ReshardCost(const Sharding& from, const Sharding& to);

// `value` is a tile of an array of `whole`. Devices that differ in the `manual` digits hold
// different arrays.
ValueId Reshard(DeviceOps& emit, ValueId value, const Dims& whole, const Sharding& from,
                const Sharding& to, const Digits& manual);

}  // namespace tenon::partition
