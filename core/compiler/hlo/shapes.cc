#include "core/compiler/hlo/shapes.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo::proto {
namespace {

using enum ElementType;

struct PrimitiveType {
  int number;
  ElementType type;
  int literal_field;
  bool has_varints = false;  // Otherwise a literal holds the elements' bytes.
};

// clang-format off
constexpr PrimitiveType kTypes[] = {
    {11, kF32, 8}, {12, kF64, 9}, {10, kF16, 11}, {16, kBF16, 13}, {15, kC64, 12}, {18, kC128, 18},
    {1, kBool, 2, true},
    {4, kI32, 4, true}, {5, kI64, 5, true}, {26, kI2, 26}, {21, kI4, 21}, {2, kI8, 15}, {3, kI16, 17},
    {8, kU32, 6, true}, {9, kU64, 7, true}, {27, kU2, 27}, {22, kU4, 22}, {6, kU8, 3}, {7, kU16, 16},
    {32, kF4E2M1FN, 32}, {36, kF6E2M3FN, 36}, {35, kF6E3M2FN, 35},
    {29, kF8E3M4, 29}, {28, kF8E4M3, 28}, {20, kF8E4M3FN, 20}, {25, kF8E4M3FNUZ, 25},
    {23, kF8E4M3B11FNUZ, 23}, {19, kF8E5M2, 19}, {24, kF8E5M2FNUZ, 24}, {33, kF8E8M0FNU, 33},
    {37, kF8E5M3FNU, 37},
};
// clang-format on

Dims Descending(size_t rank) {
  Dims axes(rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  return axes;
}

bool IsOrderOfAxes(Dims order, size_t rank) {
  std::sort(order.rbegin(), order.rend());
  return order == Descending(rank);
}

// Calls `visit` with the offset of each point of `dims`, in row-major order.
void ForEachOffset(const Dims& dims, const Dims& strides, absl::FunctionRef<void(int64_t)> visit) {
  const int64_t count = Product(dims);
  for (int64_t point = 0; point < count; ++point) {
    int64_t offset = 0;
    int64_t rest = point;
    for (size_t axis = dims.size(); axis-- > 0;) {
      offset += rest % dims[axis] * strides[axis];
      rest /= dims[axis];
    }
    visit(offset);
  }
}

absl::StatusOr<Type> ReadLeaf(const Message& shape) {
  const int64_t number = shape.Int(shape_proto::kType);
  if (number == shape_proto::kToken) return TokenType();
  const PrimitiveType* found = std::ranges::find(kTypes, number, &PrimitiveType::number);
  if (found == std::end(kTypes)) {
    return Unimplemented("HLO's PrimitiveType %d is not an element type of StableHLO", number);
  }
  Type type = TensorType(found->type, shape.Ints(shape_proto::kDims));
  TENON_RETURN_IF_ERROR(CheckShape(type.shape));
  return type;
}

Dims DynamicAxes(const Message& shape) {
  const Dims flags = shape.Ints(shape_proto::kIsDynamic);
  Dims axes;
  for (int64_t axis = 0; axis < std::ssize(flags); ++axis) {
    if (flags[axis] != 0) axes.push_back(axis);
  }
  return axes;
}

void AddLeaf(const Message& shape, FlatShape& flat) {
  absl::StatusOr<Type> type = ReadLeaf(shape);
  if (!type.ok()) return shape.state().Fail(type.status());
  Dims layout = shape.Child(shape_proto::kLayout).Ints(shape_proto::kMinorToMajor);
  if (layout.empty()) layout = Descending(type->shape.rank());
  if (!IsOrderOfAxes(layout, type->shape.rank())) {
    shape.state().Fail(Invalid("the layout of %s must list each axis once", ToString(*type)));
  }
  flat.types.push_back(*std::move(type));
  flat.dynamic_axes.push_back(DynamicAxes(shape));
  flat.minor_to_major.push_back(std::move(layout));
}

Tree AddLeaves(const Message& shape, FlatShape& flat) {
  const ReadState::Nested nested(shape.state(), ReadState::Nested::kValue);
  Tree tree{.first = static_cast<int>(flat.types.size())};
  if (shape.Int(shape_proto::kType) != shape_proto::kTuple) {
    AddLeaf(shape, flat);
  } else {
    for (const absl::string_view element : shape.Strings(shape_proto::kElements)) {
      tree.elements.push_back(AddLeaves(Message(shape.state(), element), flat));
    }
  }
  tree.count = static_cast<int>(flat.types.size()) - tree.first;
  return tree;
}

std::string StoredBytes(const Message& literal, ElementType type) {
  const PrimitiveType& primitive = *std::ranges::find(kTypes, type, &PrimitiveType::type);
  if (!primitive.has_varints) return literal.Joined(primitive.literal_field);
  std::string bytes;
  for (const int64_t value : literal.Ints(primitive.literal_field)) {
    bytes.append(reinterpret_cast<const char*>(&value), ByteSize(type));
  }
  return bytes;
}

std::string ToRowMajor(std::string stored, const Shape& shape, const Dims& minor_to_major) {
  if (minor_to_major == Descending(shape.rank())) return stored;
  Dims strides(shape.rank());
  int64_t stride = ByteSize(shape.type);
  for (const int64_t axis : minor_to_major) {
    strides[axis] = stride;
    stride *= shape.dims[axis];
  }
  std::string bytes;
  ForEachOffset(shape.dims, strides,
                [&](int64_t offset) { bytes.append(stored, offset, ByteSize(shape.type)); });
  return bytes;
}

absl::StatusOr<Literal> ReadArray(const Message& literal) {
  const FlatShape flat = ReadShape(literal.Child(literal_proto::kShape));
  TENON_RETURN_IF_ERROR(literal.state().status());
  if (flat.types[0] == TokenType()) return Invalid("a token cannot be a constant");
  const Shape& shape = flat.types[0].shape;
  std::string bytes = StoredBytes(literal, shape.type);
  if (bytes.size() != ByteSize(shape)) {
    return Invalid("its literal has %d bytes; %s takes %d", bytes.size(), ToString(shape),
                   ByteSize(shape));
  }
  return MakeLiteral(shape, ToRowMajor(std::move(bytes), shape, flat.minor_to_major[0]));
}

void AddLiterals(const Message& literal, std::vector<Literal>& leaves) {
  const ReadState::Nested nested(literal.state(), ReadState::Nested::kValue);
  if (literal.Child(literal_proto::kShape).Int(shape_proto::kType) == shape_proto::kTuple) {
    for (const Message& part : literal.Children(literal_proto::kElements)) {
      AddLiterals(part, leaves);
    }
    return;
  }
  absl::StatusOr<Literal> array = ReadArray(literal);
  literal.state().Fail(array.status());
  if (array.ok()) leaves.push_back(*std::move(array));
}

}  // namespace

const Tree* PartAt(const Tree& tree, absl::Span<const int64_t> path) {
  const Tree* part = &tree;
  for (const int64_t index : path) {
    if (static_cast<uint64_t>(index) >= part->elements.size()) return nullptr;
    part = &part->elements[index];
  }
  return part;
}

int PrimitiveTypeOf(ElementType type) {
  return std::ranges::find(kTypes, type, &PrimitiveType::type)->number;
}

FlatShape ReadShape(const Message& shape) {
  FlatShape flat;
  flat.tree = AddLeaves(shape, flat);
  return flat;
}

std::vector<Literal> ReadLiterals(const Message& literal) {
  std::vector<Literal> leaves;
  AddLiterals(literal, leaves);
  return leaves;
}

Attribute IndexTensor(ReadState& state, const Dims& dims, const Dims& values) {
  absl::StatusOr<Literal> tensor = MakeLiteral(
      {kI64, dims},
      std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int64_t)));
  state.Fail(tensor.status());
  return tensor.ok() ? Attribute::Tensor(*std::move(tensor)) : Attribute();
}

Dims TransposedIota(ReadState& state, const Dims& dims, const Dims& order) {
  constexpr int64_t kDevicesPerNode = 16;
  if (!CheckShape({kI64, dims}).ok() || !IsOrderOfAxes(order, dims.size())) {
    state.Fail(Invalid("its list of devices is not a transposition of sizes"));
  } else {
    state.Spend(Product(dims) / kDevicesPerNode);
  }
  if (!state.ok()) return {};
  const Dims strides = RowMajorStrides(dims);
  Dims moved_dims;
  Dims moved_strides;
  for (const int64_t axis : order) {
    moved_dims.push_back(dims[axis]);
    moved_strides.push_back(strides[axis]);
  }
  Dims devices;
  ForEachOffset(moved_dims, moved_strides, [&](int64_t device) { devices.push_back(device); });
  return devices;
}

}  // namespace tenon::hlo::proto
