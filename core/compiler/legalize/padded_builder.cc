#include "core/compiler/legalize/padded_builder.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/normalize.h"

namespace tenon::hlo {
namespace {

// Into how many equal runs the array's memory divides, such that each has its padding at its end.
std::optional<int64_t> CountRuns(const Dims& bounds, const Sizes& sizes) {
  const int64_t padded_axes = std::ssize(sizes) - std::ranges::count(sizes, kAtBound);
  if (padded_axes == 0) return 1;
  if (padded_axes > 1) return std::nullopt;
  int64_t runs = 1;
  for (size_t axis = 0; sizes[axis] == kAtBound; ++axis) runs *= bounds[axis];
  return runs;
}

}  // namespace

bool AreAtBounds(const Sizes& sizes) {
  return std::ranges::count(sizes, kAtBound) == std::ssize(sizes);
}

ValueId PaddedBuilder::NewValue(const Shape& shape) {
  return function_.AddValue(TensorType(shape.type, shape.dims));
}

ValueId PaddedBuilder::Emit(OpKind kind, std::vector<ValueId> operands, Type result,
                            const std::vector<Named>& attributes) {
  Op op{.kind = kind, .operands = std::move(operands), .location = location_};
  for (const auto& [key, value] : attributes) op.attributes.Set(key, value);
  // It supplies the defaults. The verifier sees the op later.
  NormalizeAttributes(*FindOp(kind), /*rank=*/0, op.attributes).IgnoreError();
  op.results = {function_.AddValue(std::move(result))};
  return ops_.emplace_back(std::move(op)).results[0];
}

ValueId PaddedBuilder::Scalar(ElementType type, uint64_t bits) {
  std::string bytes(reinterpret_cast<const char*>(&bits), sizeof bits);
  bytes.resize(ByteSize(type));
  const Attribute value = Attribute::Tensor(*MakeLiteral({type}, std::move(bytes)));
  return Emit(OpKind::kConstant, {}, TensorType(type), {{"value", value}});
}

ValueId PaddedBuilder::Iota(const Dims& dims, int64_t axis) {
  return Emit(OpKind::kIota, {}, TensorType(ElementType::kI64, dims),
              {{"iota_dimension", Attribute::Int(axis)}});
}

ValueId PaddedBuilder::Convert(ValueId x, ElementType type) {
  return Emit(OpKind::kConvert, {x}, TensorType(type, ShapeOf(x).dims));
}

ValueId PaddedBuilder::Reshape(ValueId x, const Dims& dims) {
  return Emit(OpKind::kReshape, {x}, TensorType(ShapeOf(x).type, dims));
}

ValueId PaddedBuilder::Broadcast(ValueId x, const Dims& dims) {
  if (ShapeOf(x).dims == dims) return x;
  return Emit(OpKind::kBroadcast, {x}, TensorType(ShapeOf(x).type, dims),
              {{"broadcast_sizes", Attribute::Ints(dims)}});
}

ValueId PaddedBuilder::Apply(OpKind kind, ValueId x, ValueId y) {
  const Shape shape = ShapeOf(ShapeOf(x).rank() > 0 ? x : y);
  return Emit(kind, {Broadcast(x, shape.dims), Broadcast(y, shape.dims)},
              TensorType(shape.type, shape.dims));
}

ValueId PaddedBuilder::IsLess(ValueId x, ValueId y) {
  const Dims dims = ShapeOf(ShapeOf(x).rank() > 0 ? x : y).dims;
  return Emit(OpKind::kCompare, {Broadcast(x, dims), Broadcast(y, dims)},
              TensorType(ElementType::kBool, dims),
              {{"comparison_direction", Attribute::String("LT")}});
}

ValueId PaddedBuilder::Select(ValueId predicate, ValueId x, ValueId y) {
  const Dims dims = ShapeOf(predicate).dims;
  return Emit(OpKind::kSelect, {predicate, Broadcast(x, dims), Broadcast(y, dims)},
              TensorType(ShapeOf(x).type, dims));
}

ValueId PaddedBuilder::SizeOrBound(ValueId size, int64_t bound) {
  return size == kAtBound ? Index(bound) : size;
}

ValueId PaddedBuilder::Clamp(ValueId size, int64_t bound) {
  return Emit(OpKind::kClamp, {Index(0), size, Index(bound)}, TensorType(ElementType::kI64));
}

ValueId PaddedBuilder::Join(ValueId a, ValueId b) {
  if (a == kAtBound || a == b) return b;
  return b == kAtBound ? a : Apply(OpKind::kMinimum, a, b);
}

ValueId PaddedBuilder::IsInside(const Dims& dims, const Sizes& sizes) {
  ValueId inside = Scalar(ElementType::kBool, 1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == kAtBound) continue;
    inside = Apply(OpKind::kAnd, inside, IsLess(Iota(dims, axis), sizes[axis]));
  }
  return inside;
}

ValueId PaddedBuilder::Fill(ValueId x, const Sizes& sizes, ValueId filler) {
  return AreAtBounds(sizes) ? x : Select(IsInside(ShapeOf(x).dims, sizes), x, filler);
}

ValueId PaddedBuilder::Take(ValueId x, int64_t axis, ValueId positions) {
  const Shape shape = ShapeOf(x);
  const Dims inserted = ShapeOf(positions).dims;
  Dims dims;
  Dims kept_axes;
  for (int64_t own = 0; own < shape.rank(); ++own) {
    if (own == axis) {
      dims.insert(dims.end(), inserted.begin(), inserted.end());
    } else {
      kept_axes.push_back(std::ssize(dims));
      dims.push_back(shape.dims[own]);
    }
  }
  Dims slice = shape.dims;
  slice[axis] = 1;
  return Emit(OpKind::kGather, {x, positions}, TensorType(shape.type, dims),
              {{"offset_dims", Attribute::Ints(kept_axes)},
               {"collapsed_slice_dims", Attribute::Ints({axis})},
               {"start_index_map", Attribute::Ints({axis})},
               {"index_vector_dim", Attribute::Int(std::ssize(inserted))},
               {"slice_sizes", Attribute::Ints(slice)}});
}

ValueId PaddedBuilder::Repad(ValueId x, const Sizes& sizes, const Dims& new_bounds,
                             const Sizes& new_sizes) {
  const Dims bounds = ShapeOf(x).dims;
  const std::optional<int64_t> runs = CountRuns(bounds, sizes);
  if (Product(bounds) == 0 || (runs && runs == CountRuns(new_bounds, new_sizes))) {
    return Reshape(x, new_bounds);
  }
  ValueId rank = Index(0);  // Of each new element, among those that are not padding.
  for (size_t axis = 0; axis < new_bounds.size(); ++axis) {
    rank = Multiply(rank, SizeOrBound(new_sizes[axis], new_bounds[axis]));
    rank = Add(rank, Iota(new_bounds, axis));
  }
  const Dims strides = RowMajorStrides(bounds);
  ValueId offset = Index(0);
  for (size_t axis = bounds.size(); axis-- > 0;) {
    const ValueId size = SizeOrBound(sizes[axis], bounds[axis]);
    const ValueId position = Apply(OpKind::kRemainder, rank, size);
    offset = Add(offset, Multiply(position, Index(strides[axis])));
    rank = Divide(rank, size);
  }
  return Take(Reshape(x, {Product(bounds)}), 0, Broadcast(offset, new_bounds));
}

}  // namespace tenon::hlo
