// One op, as the writer of a device's share of it sees it.
#pragma once

#include <vector>

#include "core/compiler/partition/divide.h"
#include "core/compiler/partition/halo.h"

namespace tenon::partition {

// Arrays are numbered as in a Rule: the operands, then the results.
struct Site {
  DeviceOps& emit;
  const hlo::Function& whole;  // Has the types that `op` refers to.
  const hlo::Op& op;
  const Division& division;
  hlo::Op local;  // A copy of `op` that takes tiles, for the writer to adjust.

  int result() const { return op.operands.size(); }
  ValueId& operand(int i) { return local.operands[i]; }
  Dims Ints(hlo::AttributeName name) const { return op.attributes.Ints(name); }
  int64_t Int(hlo::AttributeName name) const { return op.attributes.Int(name); }

  const Shape& shape(int array) const;  // The whole one.
  int rank(int array) const { return shape(array).rank(); }
  int64_t size(int array, int axis) const { return shape(array).dims[axis]; }
  const Digits& digits(int array, int axis) const;
  int64_t tile(int array, int axis) const;
  std::vector<hlo::Type> ResultTiles() const;

  // All of an operand's axis, for Fetch.
  HeldAxis Held(int operand, int axis) const;
  // Sets one entry of a list in the local op.
  void SetEntry(hlo::AttributeName name, int entry, int64_t value);
  // Replace an operand with one that has no arbitrary elements along the axis.
  void FillPadding(int operand, int axis, ValueId fill);
  void ZeroPadding(int operand, int axis);
};

// Appends the local op.
Values WriteAsItIs(Site& site);

}  // namespace tenon::partition
