// Emits the ops that work on padded arrays: those stored at their bounds, whose elements past
// their sizes hold anything.
#pragma once

#include <utility>
#include <vector>

#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// For each axis, the tensor<i64> that holds its size, from 0 to the bound; or kAtBound.
using Sizes = std::vector<ValueId>;
inline constexpr ValueId kAtBound = -1;

bool AreAtBounds(const Sizes& sizes);

class PaddedBuilder {
 public:
  using Named = std::pair<absl::string_view, Attribute>;

  PaddedBuilder(Function& function, std::vector<Op>& ops, Location location)
      : function_(function), ops_(ops), location_(std::move(location)) {}

  // A builder for the end of another region of the same function.
  PaddedBuilder In(Region& region) const { return {function_, region.ops, location_}; }

  Shape ShapeOf(ValueId value) const { return function_.value_types[value].shape; }
  ValueId NewValue(const Shape& shape);
  ValueId Emit(OpKind kind, std::vector<ValueId> operands, Type result,
               const std::vector<Named>& attributes = {});

  ValueId Scalar(ElementType type, uint64_t bits);
  ValueId Index(int64_t value) { return Scalar(ElementType::kI64, value); }
  ValueId Iota(const Dims& dims, int64_t axis);  // Of i64.
  ValueId Convert(ValueId x, ElementType type);
  ValueId Reshape(ValueId x, const Dims& dims);

  // In these, a scalar is broadcast.
  ValueId Apply(OpKind kind, ValueId x, ValueId y);
  ValueId Add(ValueId x, ValueId y) { return Apply(OpKind::kAdd, x, y); }
  ValueId Multiply(ValueId x, ValueId y) { return Apply(OpKind::kMultiply, x, y); }
  ValueId Divide(ValueId x, ValueId y) { return Apply(OpKind::kDivide, x, y); }
  ValueId IsLess(ValueId x, ValueId y);
  ValueId Select(ValueId predicate, ValueId x, ValueId y);

  ValueId SizeOrBound(ValueId size, int64_t bound);
  ValueId Clamp(ValueId size, int64_t bound);
  // The size of an axis that two arrays share.
  ValueId Join(ValueId a, ValueId b);

  // Whether each point of `dims` is within `sizes`, of which one at least is not at its bound.
  ValueId IsInside(const Dims& dims, const Sizes& sizes);
  // `x`, with `filler` past `sizes`.
  ValueId Fill(ValueId x, const Sizes& sizes, ValueId filler);
  // The same elements in row-major order, within other sizes and bounds.
  ValueId Repad(ValueId x, const Sizes& sizes, const Dims& new_bounds, const Sizes& new_sizes);
  // Along `axis` of `x`, the elements at `positions`, which are clamped. Their axes take its place.
  ValueId Take(ValueId x, int64_t axis, ValueId positions);

 private:
  ValueId Broadcast(ValueId x, const Dims& dims);

  Function& function_;
  std::vector<Op>& ops_;
  Location location_;
};

}  // namespace tenon::hlo
