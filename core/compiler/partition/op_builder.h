// Writes StableHLO ops that need no other device.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "core/compiler/stablehlo/module.h"

namespace tenon::partition {

using hlo::ValueId;
using Values = std::vector<ValueId>;

// The positions from `begin` up to, but without, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

Shape Resized(Shape shape, int axis, int64_t size);

// Each method appends to `ops`. An index is an i64 scalar, and a `fill` a scalar of the array's
// type.
class OpBuilder {
 public:
  using NamedAttributes = std::initializer_list<std::pair<absl::string_view, hlo::Attribute>>;

  OpBuilder(hlo::Function& function, std::vector<hlo::Op>& ops) : function_(function), ops_(ops) {}

  // The ops that follow are on behalf of the one at `location`.
  void SetLocation(hlo::Location location) { location_ = std::move(location); }

  Shape ShapeOf(ValueId value) const { return function_.value_types[value].shape; }
  int64_t Size(ValueId value, int axis) const { return ShapeOf(value).dims[axis]; }

  ValueId Add(OpKind kind, Values operands, const Shape& result, NamedAttributes attributes = {});
  // Gives `op` new results, and its regions values of their own, so it may be a copy of another.
  Values Append(hlo::Op op, const std::vector<hlo::Type>& results);
  // Appends the ops of another function, and returns its results.
  Values Inline(const hlo::Function& callee, const Values& arguments);
  // Defines `name` as `value`.
  void Rename(ValueId value, ValueId name);

  // Both parts of a complex number have the bits.
  ValueId Constant(const Shape& shape, uint64_t bits);
  ValueId Zeros(const Shape& shape) { return Constant(shape, 0); }
  ValueId Index(int64_t number) { return Constant({ElementType::kI64}, number); }
  // The scalar whose addition changes no bit: for floats, -0.
  ValueId AdditiveIdentity(ElementType type);

  // Elementwise ops. An operand after the first may be a scalar.
  ValueId Binary(OpKind kind, ValueId left, ValueId right);
  ValueId Compare(absl::string_view direction, ValueId left, ValueId right);
  ValueId Select(ValueId condition, ValueId if_true, ValueId if_false);
  ValueId Clamp(ValueId indices, int64_t least, int64_t most);
  ValueId Convert(ValueId value, ElementType type);
  ValueId Map(const hlo::Region& combiner, ValueId left, ValueId right);
  // Integers of any type as i64. One that is too large stays large.
  ValueId ToIndices(ValueId integers);

  // Whether each position along `axis` lies from one index up to another.
  ValueId Within(const Dims& dims, int axis, ValueId begin, ValueId end);

  ValueId Broadcast(ValueId value, const Dims& dims, const Dims& axes = {});
  ValueId Reshape(ValueId value, const Dims& dims);
  ValueId Transpose(ValueId value, const Dims& permutation);
  ValueId Concatenate(const Values& values, int axis);
  ValueId Slice(ValueId value, int axis, Range range, int64_t stride = 1);
  ValueId Pad(ValueId value, ValueId fill, int axis, int64_t low, int64_t high,
              int64_t interior = 0);
  ValueId DynamicSlice(ValueId value, const Values& starts, const Dims& sizes);
  ValueId DynamicSlice(ValueId value, int axis, ValueId start, int64_t length);
  ValueId DynamicUpdateSlice(ValueId value, ValueId update, const Values& starts);
  // `length` elements from any `start`, with `fill` for those that are outside the array.
  ValueId Window(ValueId value, int axis, ValueId start, int64_t length, ValueId fill);

 protected:
  hlo::Function& function_;
  std::vector<hlo::Op>& ops_;
  hlo::Location location_;

 private:
  // `value` if it has the dims, and otherwise the broadcast of that scalar.
  ValueId Spread(ValueId value, const Dims& dims);
};

}  // namespace tenon::partition
