// GraphBuilder::SortOrder: sees through a comparator to the key that it compares.
#include "core/compiler/graph/builder.h"

namespace tenon {
namespace {

// An integer that orders, as signed, the way that the float does: the two zeros are equal. `<`
// leaves the place of a NaN open, and here it lies beyond the infinity of its sign.
Scalar SignedKey(Scalar x) {
  const ScalarType type = IntegerOfWidth(BitWidth(x.type()));
  const Scalar magnitude = Bitcast(Abs(x), type);
  return Select(Lt(Bitcast(x, type), 0), -magnitude, magnitude);
}

// If `less` compares one function of each side: that function of `elements`, mapped so
// that it orders as unsigned.
std::optional<Scalar> UnsignedKey(const Combiner& less, const Scalars& elements) {
  const Scalar test = less.results[0];
  if (test->opcode != Opcode::kLt && test->opcode != Opcode::kLtU) return std::nullopt;
  const ScalarType type = test->operands[0].type();
  if (type == ScalarType::kIndex) return std::nullopt;

  // With one side held at `less.left`, a function of the other side alone comes out the same.
  const auto of = [&](Scalar function, const Scalars& left, const Scalars& right) {
    return Combine({less.left, less.right, {function}}, left, right)[0];
  };
  for (bool descending : {false, true}) {
    const Scalar of_left = test->operands[descending ? 1 : 0];
    const Scalar of_right = test->operands[descending ? 0 : 1];
    if (of(of_left, less.left, less.left) != of_left) continue;
    if (of(of_left, less.right, less.right) != of_right) continue;
    Scalar key = of(of_left, elements, elements);
    if (IsFloat(type)) key = SignedKey(key);
    if (test->opcode == Opcode::kLt) key = key ^ (uint64_t{1} << (BitWidth(type) - 1));
    return ConvertU(descending ? Not(key) : key, IntegerOfWidth(BitWidth(type)));
  }
  return std::nullopt;
}

}  // namespace

TensorId GraphBuilder::SortOrder(const Dims& dims, int axis, int64_t keep, IndexedMany elements,
                                 const Combiner& less) {
  const ScalarType type = dims[axis] <= INT32_MAX ? ScalarType::kI32 : ScalarType::kI64;
  Dims kept_dims = dims;
  kept_dims[axis] = keep;
  if (Product(kept_dims) == 0 || dims[axis] == 1) {
    return Maps(kept_dims, {scalars().Bits(type, 0)})[0];
  }
  Stage stage{.kind = Stage::Kind::kSort, .parallel = dims, .serial = {dims[axis]}};
  stage.parallel.erase(stage.parallel.begin() + axis);
  const Index axes = Axes(scalars(), stage.extents());
  Index index(axes.begin(), axes.end() - 1);
  index.insert(index.begin() + axis, axes.back());

  Ordering ordering{elements(index), less, keep, scalars().Placeholder(type)};
  if (std::optional<Scalar> key = UnsignedKey(less, ordering.elements)) {
    ordering.elements = {*key};
    ordering.less.reset();
  }
  const TensorId result = graph_.AddTensor({type, kept_dims});
  stage.stores.push_back({result, index, ordering.position, scalars().Bool(true)});
  stage.ordering = std::move(ordering);
  Add(StageNode(std::move(stage)));
  return result;
}

}  // namespace tenon
