#include "core/compiler/partition/op_builder.h"

#include <algorithm>
#include <numeric>

#include "core/base/hash_table.h"
#include "core/compiler/partition/sharding.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::partition {
namespace {

using hlo::Attribute;

// Gives each value that a region of `source` defines a new number, in `function`.
void Renumber(const hlo::Function& source, hlo::Function& function, hlo::Region& region,
              HashMap<ValueId, ValueId>& numbers) {
  const auto define = [&](Values& values) {
    for (ValueId& value : values) {
      const ValueId fresh = function.AddValue(source.value_types[value]);
      numbers[std::exchange(value, fresh)] = fresh;
    }
  };
  const auto use = [&](Values& values) {
    for (ValueId& value : values) {
      if (numbers.contains(value)) value = numbers.at(value);
    }
  };
  define(region.arguments);
  for (hlo::Op& op : region.ops) {
    use(op.operands);
    for (hlo::Region& inner : op.regions) Renumber(source, function, inner, numbers);
    define(op.results);
  }
  use(region.results);
}

// `others` on each axis but one.
Attribute AlongAxis(Dims others, int axis, int64_t value) {
  others[axis] = value;
  return Attribute::Ints(std::move(others));
}

}  // namespace

Shape Resized(Shape shape, int axis, int64_t size) {
  shape.dims[axis] = size;
  return shape;
}

ValueId OpBuilder::Add(OpKind kind, Values operands, const Shape& result,
                       NamedAttributes attributes) {
  const ValueId value = function_.AddValue(hlo::TensorType(result.type, result.dims));
  hlo::Op op{kind, std::move(operands), {value}, {}, {}, location_};
  for (const auto& [key, attribute] : attributes) op.attributes.Set(key, attribute);
  ops_.push_back(std::move(op));
  return value;
}

Values OpBuilder::Append(hlo::Op op, const std::vector<hlo::Type>& results) {
  op.location = location_;
  op.results.clear();
  for (const hlo::Type& type : results) op.results.push_back(function_.AddValue(type));
  for (hlo::Region& region : op.regions) {
    HashMap<ValueId, ValueId> numbers;
    Renumber(function_, function_, region, numbers);
  }
  return ops_.emplace_back(std::move(op)).results;
}

Values OpBuilder::Inline(const hlo::Function& callee, const Values& arguments) {
  hlo::Region body = callee.body;
  HashMap<ValueId, ValueId> numbers;
  Renumber(callee, function_, body, numbers);
  for (size_t i = 0; i < arguments.size(); ++i) Rename(arguments[i], body.arguments[i]);
  for (hlo::Op& op : body.ops) {
    op.location = location_;
    ops_.push_back(std::move(op));
  }
  return body.results;
}

void OpBuilder::Rename(ValueId value, ValueId name) { ops_.push_back(IdentityOp(value, name)); }

ValueId OpBuilder::Constant(const Shape& shape, uint64_t bits) {
  std::string bytes(reinterpret_cast<const char*>(&bits), ByteSize(PartType(shape.type)));
  if (IsComplex(shape.type)) bytes += bytes;
  if (Product(shape.dims) == 0) bytes.clear();
  return Add(OpKind::kConstant, {}, shape,
             {{"value", Attribute::Tensor(*hlo::MakeLiteral(shape, bytes))}});
}

ValueId OpBuilder::AdditiveIdentity(ElementType type) {
  const ElementInfo& part = Info(PartType(type));
  const bool has_negative_zero = IsFloat(part.type) && HasSignBit(part.type) &&
                                 part.format.specials != Specials::kNanNegativeZero;
  return Constant({type}, has_negative_zero ? uint64_t{1} << (part.bits - 1) : 0);
}

ValueId OpBuilder::Spread(ValueId value, const Dims& dims) {
  return ShapeOf(value).dims == dims ? value : Broadcast(value, dims);
}

ValueId OpBuilder::Binary(OpKind kind, ValueId left, ValueId right) {
  return Add(kind, {left, Spread(right, ShapeOf(left).dims)}, ShapeOf(left));
}

ValueId OpBuilder::Compare(absl::string_view direction, ValueId left, ValueId right) {
  const Dims dims = ShapeOf(left).dims;
  return Add(OpKind::kCompare, {left, Spread(right, dims)}, {ElementType::kBool, dims},
             {{"compare_type", Attribute::String("NOTYPE")},
              {"comparison_direction", Attribute::String(direction)}});
}

ValueId OpBuilder::Select(ValueId condition, ValueId if_true, ValueId if_false) {
  const Shape shape = ShapeOf(if_true);
  return Add(OpKind::kSelect, {condition, if_true, Spread(if_false, shape.dims)}, shape);
}

ValueId OpBuilder::Clamp(ValueId indices, int64_t least, int64_t most) {
  return Add(OpKind::kClamp, {Index(least), indices, Index(most)}, ShapeOf(indices));
}

ValueId OpBuilder::Convert(ValueId value, ElementType type) {
  const Shape shape = ShapeOf(value);
  return shape.type == type ? value : Add(OpKind::kConvert, {value}, {type, shape.dims});
}

ValueId OpBuilder::Map(const hlo::Region& combiner, ValueId left, ValueId right) {
  Dims axes(ShapeOf(left).rank());
  std::iota(axes.begin(), axes.end(), 0);
  hlo::Op op{.kind = OpKind::kMap, .operands = {left, right}, .regions = {combiner}};
  op.attributes.Set("dimensions", Attribute::Ints(axes));
  return Append(std::move(op), {function_.value_types[left]})[0];
}

ValueId OpBuilder::ToIndices(ValueId integers) {
  if (ShapeOf(integers).type == ElementType::kU64) {
    integers = Binary(OpKind::kMinimum, integers, Constant({ElementType::kU64}, INT64_MAX));
  }
  return Convert(integers, ElementType::kI64);
}

ValueId OpBuilder::Within(const Dims& dims, int axis, ValueId begin, ValueId end) {
  // A vector holds twice as many of the narrower type.
  const ElementType type = dims[axis] <= INT32_MAX ? ElementType::kI32 : ElementType::kI64;
  const ValueId positions =
      Add(OpKind::kIota, {}, {type, dims}, {{"iota_dimension", Attribute::Int(axis)}});
  const ValueId is_after = Compare("GE", positions, Convert(Clamp(begin, 0, dims[axis]), type));
  const ValueId is_before = Compare("LT", positions, Convert(Clamp(end, 0, dims[axis]), type));
  return Binary(OpKind::kAnd, is_after, is_before);
}

ValueId OpBuilder::Broadcast(ValueId value, const Dims& dims, const Dims& axes) {
  return Add(OpKind::kBroadcastInDim, {value}, {ShapeOf(value).type, dims},
             {{"broadcast_dimensions", Attribute::Ints(axes)}});
}

ValueId OpBuilder::Reshape(ValueId value, const Dims& dims) {
  const Shape shape = ShapeOf(value);
  return shape.dims == dims ? value : Add(OpKind::kReshape, {value}, {shape.type, dims});
}

ValueId OpBuilder::Transpose(ValueId value, const Dims& permutation) {
  if (std::ranges::is_sorted(permutation)) return value;
  Shape shape{ShapeOf(value).type};
  for (const int64_t axis : permutation) shape.dims.push_back(Size(value, axis));
  return Add(OpKind::kTranspose, {value}, shape, {{"permutation", Attribute::Ints(permutation)}});
}

ValueId OpBuilder::Concatenate(const Values& values, int axis) {
  if (values.size() == 1) return values[0];
  int64_t size = 0;
  for (const ValueId value : values) size += Size(value, axis);
  return Add(OpKind::kConcatenate, values, Resized(ShapeOf(values[0]), axis, size),
             {{"dimension", Attribute::Int(axis)}});
}

ValueId OpBuilder::Slice(ValueId value, int axis, Range range, int64_t stride) {
  const Shape shape = ShapeOf(value);
  const int64_t size = CeilDiv(range.size(), stride);
  if (size == shape.dims[axis]) return value;
  return Add(OpKind::kSlice, {value}, Resized(shape, axis, size),
             {{"limit_indices", AlongAxis(shape.dims, axis, range.end)},
              {"start_indices", AlongAxis(Dims(shape.rank(), 0), axis, range.begin)},
              {"strides", AlongAxis(Dims(shape.rank(), 1), axis, stride)}});
}

ValueId OpBuilder::Pad(ValueId value, ValueId fill, int axis, int64_t low, int64_t high,
                       int64_t interior) {
  if (low == 0 && high == 0 && interior == 0) return value;
  const Shape shape = ShapeOf(value);
  const int64_t gaps = std::max<int64_t>(shape.dims[axis] - 1, 0);
  const Dims none(shape.rank(), 0);
  return Add(OpKind::kPad, {value, fill},
             Resized(shape, axis, low + shape.dims[axis] + gaps * interior + high),
             {{"edge_padding_high", AlongAxis(none, axis, high)},
              {"edge_padding_low", AlongAxis(none, axis, low)},
              {"interior_padding", AlongAxis(none, axis, interior)}});
}

ValueId OpBuilder::DynamicSlice(ValueId value, const Values& starts, const Dims& sizes) {
  if (sizes == ShapeOf(value).dims) return value;
  Values operands = {value};
  operands.insert(operands.end(), starts.begin(), starts.end());
  return Add(OpKind::kDynamicSlice, operands, {ShapeOf(value).type, sizes},
             {{"slice_sizes", Attribute::Ints(sizes)}});
}

ValueId OpBuilder::DynamicSlice(ValueId value, int axis, ValueId start, int64_t length) {
  const Shape shape = Resized(ShapeOf(value), axis, length);
  Values starts(shape.rank(), Index(0));
  starts[axis] = start;
  return DynamicSlice(value, starts, shape.dims);
}

ValueId OpBuilder::DynamicUpdateSlice(ValueId value, ValueId update, const Values& starts) {
  Values operands = {value, update};
  operands.insert(operands.end(), starts.begin(), starts.end());
  return Add(OpKind::kDynamicUpdateSlice, operands, ShapeOf(value));
}

ValueId OpBuilder::Window(ValueId value, int axis, ValueId start, int64_t length, ValueId fill) {
  const ValueId padded = Pad(value, fill, axis, length, length);
  return DynamicSlice(padded, axis, Binary(OpKind::kAdd, start, Index(length)), length);
}

}  // namespace tenon::partition
