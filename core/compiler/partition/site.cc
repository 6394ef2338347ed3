#include "core/compiler/partition/site.h"

namespace tenon::partition {

const Shape& Site::shape(int array) const {
  const ValueId value = array < result() ? op.operands[array] : op.results[array - result()];
  return whole.value_types[value].shape;
}

const Digits& Site::digits(int array, int axis) const {
  const Sharding& sharding =
      array < result() ? division.operands[array] : division.results[array - result()];
  return sharding.axes[axis];
}

int64_t Site::tile(int array, int axis) const {
  return CeilDiv(size(array, axis), SizeOf(digits(array, axis)));
}

std::vector<hlo::Type> Site::ResultTiles() const {
  std::vector<hlo::Type> types;
  for (size_t i = 0; i < op.results.size(); ++i) {
    Dims& dims = types.emplace_back(whole.value_types[op.results[i]]).shape.dims;
    dims = TileOf(dims, division.results[i]);
  }
  return types;
}

HeldAxis Site::Held(int operand, int axis) const {
  return {local.operands[operand], axis, {0, size(operand, axis)}, !digits(operand, axis).empty()};
}

void Site::SetEntry(hlo::AttributeName name, int entry, int64_t value) {
  Dims entries = local.attributes.Ints(name);
  entries[entry] = value;
  local.attributes.Set(name, hlo::Attribute::Ints(entries));
}

void Site::FillPadding(int operand, int axis, ValueId fill) {
  ValueId& value = local.operands[operand];
  value =
      partition::FillPadding(emit, value, axis, digits(operand, axis), size(operand, axis), fill);
}

void Site::ZeroPadding(int operand, int axis) {
  if (size(operand, axis) % SizeOf(digits(operand, axis)) == 0) return;
  FillPadding(operand, axis, emit.Zeros({shape(operand).type}));
}

Values WriteAsItIs(Site& site) { return site.emit.Append(site.local, site.ResultTiles()); }

}  // namespace tenon::partition
