// Halo exchange: each device gets a window of an axis, from whichever devices hold its elements.
#pragma once

#include <optional>

#include "core/compiler/partition/device_ops.h"

namespace tenon::partition {

// An axis of an array, as one device holds it.
struct HeldAxis {
  ValueId value;
  int axis;
  Range wanted;     // The positions in the whole axis that matter. None is padding.
  bool is_divided;  // Whether `value` is a tile of the axis, rather than all of it.
};

// A window of `length` elements for each position along `digits`. It may reach outside the array.
struct Windows {
  Digits digits;
  Dims starts;
  int64_t length = 0;
};

// Windows that start `step` apart.
Windows EvenlySpaced(const Digits& digits, int64_t first, int64_t step, int64_t length);

// This device's window. Where that is outside the wanted range it has `fill`, a scalar or an array
// of the window's shape, or else anything.
ValueId Fetch(DeviceOps& emit, const HeldAxis& held, const Windows& windows,
              std::optional<ValueId> fill = std::nullopt);

// Moves the borders between the tiles of an axis, so that each has `length` elements.
ValueId Retile(DeviceOps& emit, ValueId value, int axis, int64_t size, const Digits& digits,
               int64_t length);

// Writes `fill` into the padding that tiles have if `digits` do not divide `size`.
ValueId FillPadding(DeviceOps& emit, ValueId tile, int axis, const Digits& digits, int64_t size,
                    ValueId fill);

}  // namespace tenon::partition
