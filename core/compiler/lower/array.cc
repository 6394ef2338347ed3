#include "core/compiler/lower/array.h"

#include <algorithm>
#include <optional>

namespace tenon::lower {
namespace {

Index Sum(Index index, const Index& offset) {
  for (int axis = 0; axis < index.size(); ++axis) index[axis] = index[axis] + offset[axis];
  return index;
}

Index Append(Index index, Scalar last) {
  index.push_back(last);
  return index;
}

// Clears what lies above the bits of a type that does not fill its byte.
Scalar ClearSpareBits(ElementType type, Scalar byte) {
  const int bits = Info(type).bits;
  return bits < 8 ? byte & ((1 << bits) - 1) : byte;
}

}  // namespace

ElementType WideType(ElementType type) {
  const int bits = Info(type).bits;
  if (IsFloat(type) && bits < 32) return ElementType::kF32;
  if (IsInteger(type) && bits < 8) return IsSigned(type) ? ElementType::kI8 : ElementType::kU8;
  return type;
}

Tensors PartsOf(const Arrays& arrays) {
  Tensors parts;
  for (const Array& array : arrays) {
    parts.insert(parts.end(), array.parts.begin(), array.parts.end());
  }
  return parts;
}

Scalars PartsOf(const std::vector<Stored>& elements) {
  Scalars parts;
  for (const Stored& element : elements) {
    parts.insert(parts.end(), element.parts.begin(), element.parts.end());
  }
  return parts;
}

Shapes ShapesOf(const Arrays& arrays) {
  Shapes shapes;
  for (const Array& array : arrays) shapes.push_back(array.shape);
  return shapes;
}

std::vector<TensorType> PartTypes(const Shapes& shapes) {
  std::vector<TensorType> types;
  for (const Shape& shape : shapes) {
    types.insert(types.end(), PartCount(shape.type), {StorageType(shape.type), shape.dims});
  }
  return types;
}

Arrays FromParts(const Shapes& shapes, const Tensors& parts) {
  Arrays arrays;
  auto next = parts.begin();
  for (const Shape& shape : shapes) {
    Array& array = arrays.emplace_back();
    array.shape = shape;
    array.parts.assign(next, next + PartCount(shape.type));
    next += PartCount(shape.type);
  }
  return arrays;
}

Stored Choose(Scalar condition, const Stored& if_true, const Stored& if_false) {
  Stored chosen{if_true.type};
  for (int part = 0; part < if_true.parts.size(); ++part) {
    chosen.parts.push_back(Select(condition, if_true.parts[part], if_false.parts[part]));
  }
  return chosen;
}

Scalar ToBits(ElementType type, Scalar stored) {
  if (type == ElementType::kBool) return ConvertU(stored, ScalarType::kI8);
  if (IsFloat(stored.type())) return Bitcast(stored, IntegerOfWidth(BitWidth(stored.type())));
  return ClearSpareBits(type, stored);
}

Scalar FromBits(ElementType type, Scalar bits) {
  if (type == ElementType::kBool) return Ne(bits & 1, 0);
  const ScalarType storage = StorageType(type);
  const Scalar word = ConvertU(bits, IntegerOfWidth(BitWidth(storage)));
  return IsFloat(storage) ? Bitcast(word, storage) : ClearSpareBits(type, word);
}

Position Unpad(Scalar padded, int64_t low, int64_t dilation, int64_t size) {
  if (size == 0) return {padded, padded.graph().Bool(false)};
  const Scalar dilated = padded - low;
  if (dilation == 1 || size == 1) return {dilated, InBounds(dilated, size)};
  return {FloorDiv(dilated, dilation),
          InBounds(dilated, (size - 1) * dilation + 1) & Eq(FloorMod(dilated, dilation), 0)};
}

Stored ArrayBuilder::Zero(ElementType type) {
  return {type, Scalars(PartCount(type), scalars().Bits(StorageType(type), 0))};
}

Stored ArrayBuilder::Placeholder(ElementType type) {
  Stored element{type};
  for (int part = 0; part < PartCount(type); ++part) {
    element.parts.push_back(scalars().Placeholder(StorageType(type)));
  }
  return element;
}

Stored ArrayBuilder::Load(const Array& array, const Index& index, Scalar guard) {
  if (!array.uniform.empty()) return {array.type(), array.uniform};
  if (IsFalse(guard) || array.empty()) return Zero(array.type());
  Stored element{array.type()};
  for (TensorId part : array.parts) element.parts.push_back(graph_.Load(part, index, guard));
  return element;
}

Stored ArrayBuilder::Load(const Array& array, const Index& index) {
  return Load(array, index, scalars().Bool(true));
}

Scalar ArrayBuilder::LoadIndex(const Array& array, const Index& index, int64_t min, int64_t max) {
  const Scalar integer = Decode(array.type(), Load(array, index).parts[0]);
  return ClampedIndex(integer, IsSigned(array.type()), min, max);
}

Array ArrayBuilder::Map(const Shape& shape, ElementAt element) {
  if (pointwise_) return {.shape = shape, .uniform = element(Origin(shape.rank())).parts};

  Array array{shape};
  Scalars last;
  bool varies = false;
  for (int part = 0; part < PartCount(shape.type); ++part) {
    const auto part_at = [&](const Index& index) {
      Scalars parts = element(index).parts;
      varies |= !std::ranges::all_of(parts, IsConstant) || (!last.empty() && parts != last);
      last = std::move(parts);
      return last[part];
    };
    array.parts.push_back(graph_.Map({StorageType(shape.type), shape.dims}, part_at));
  }
  if (!varies) array.uniform = last;
  return array;
}

Array ArrayBuilder::Generate(const Shape& shape, const Dims& space,
                             absl::FunctionRef<Placed(const Index&)> elements) {
  const auto parts_at = [&](const Index& point) {
    std::vector<Element> parts;
    for (const auto& [index, element] : elements(point)) {
      for (int part = 0; part < element.parts.size(); ++part) {
        parts.push_back({part, index, element.parts[part]});
      }
    }
    return parts;
  };
  return {shape, graph_.Generate(PartTypes({shape}), space, parts_at)};
}

Array ArrayBuilder::Overwrite(const Array& operand, const Array& update, const Index& start) {
  if (update.shape == operand.shape) return update;
  const auto write = [&](const Index& index) {
    return Write{Sum(index, start), scalars().Bool(true), Load(update, index).parts};
  };
  return {operand.shape,
          graph_.Update(operand.parts, update.dims(), write, std::nullopt, Collisions::kNone)};
}

Array ArrayBuilder::Fill(const Dims& dims, const Stored& element) {
  return Map({element.type, dims}, [&](const Index&) { return element; });
}

Array ArrayBuilder::Convert(const Array& array, ElementType type) {
  if (array.type() == type) return array;
  return Map({type, array.dims()},
             [&](const Index& index) { return ConvertElement(Load(array, index), type); });
}

Array ArrayBuilder::Reshape(const Array& array, const Dims& dims) {
  if (array.dims() == dims) return array;
  return Map({array.type(), dims}, [&](const Index& index) {
    return Load(array, ReshapeIndex(scalars(), index, dims, array.dims()));
  });
}

Array ArrayBuilder::Transpose(const Array& array, const Dims& permutation) {
  if (std::ranges::is_sorted(permutation)) return array;
  Shape shape{array.type()};
  for (int64_t axis : permutation) shape.dims.push_back(array.dims()[axis]);
  return Map(shape, [&](const Index& index) {
    Index source(index.size());
    for (int axis = 0; axis < index.size(); ++axis) source[permutation[axis]] = index[axis];
    return Load(array, source);
  });
}

Array ArrayBuilder::Slice(const Array& array, const Index& start, const Dims& dims) {
  if (array.dims() == dims) return array;
  return Map({array.type(), dims},
             [&](const Index& index) { return Load(array, Sum(index, start)); });
}

Array ArrayBuilder::Layer(const Array& array, int axis, Scalar position) {
  Shape shape = array.shape;
  shape.dims.erase(shape.dims.begin() + axis);
  return Map(shape, [&](Index index) {
    index.insert(index.begin() + axis, position);
    return Load(array, index);
  });
}

Array ArrayBuilder::OverwriteLayer(const Array& array, const Array& layer, int axis,
                                   Scalar position) {
  Dims dims = array.dims();
  dims[axis] = 1;
  Index start = Origin(array.rank());
  start[axis] = position;
  return Overwrite(array, Reshape(layer, dims), start);
}

TensorType ArrayBuilder::PackedType(const Shape& shape) {
  TensorType type{StorageType(shape.type), shape.dims};
  if (IsComplex(shape.type)) type.dims.push_back(2);
  return type;
}

TensorId ArrayBuilder::Pack(const Array& array) {
  if (!IsComplex(array.type())) return array.parts[0];
  const auto interleave = [&](const Index& index) {
    const Scalars parts = Load(array, index).parts;
    return std::vector<Element>{{0, Append(index, scalars().Index(0)), parts[0]},
                                {0, Append(index, scalars().Index(1)), parts[1]}};
  };
  return graph_.Generate({PackedType(array.shape)}, array.dims(), interleave)[0];
}

Array ArrayBuilder::Unpack(const Shape& shape, TensorId packed) {
  if (!IsComplex(shape.type)) return {shape, {packed}};
  return Map(shape, [&](const Index& index) {
    return Stored{shape.type,
                  {graph_.Load(packed, Append(index, scalars().Index(0))),
                   graph_.Load(packed, Append(index, scalars().Index(1)))}};
  });
}

}  // namespace tenon::lower
