// sort and top_k: find the order of the elements, then gather each operand in that order.
#include <algorithm>

#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

Array Reorder(ArrayBuilder& arrays, const Array& operand, TensorId order, int axis) {
  GraphBuilder& graph = arrays.graph();
  return arrays.Map({operand.type(), graph.dims(order)}, [&](Index index) {
    index[axis] =
        ClampedIndex(graph.Load(order, index), /*is_signed=*/true, 0, operand.dims()[axis] - 1);
    return arrays.Load(operand, index);
  });
}

// An integer that falls as the element rises: as unsigned for an unsigned type, else as signed.
Scalar DescendingKey(ElementType type, Scalar stored) {
  if (IsFloat(type)) return Not(TotalOrderKey(type, stored));
  return Not(IsInteger(type) ? Decode(type, stored) : ToBits(type, stored));
}

// Sorts `operands` along an axis by `comparator`, and keeps as much as the site's results hold.
Lowered SortBy(const Site& site, const Arrays& operands, int axis, Scope& scope,
               const hlo::Region& comparator) {
  ArrayBuilder& arrays = site.arrays;
  std::vector<Stored> left;
  std::vector<Stored> right;
  std::vector<Stored> arguments;
  for (const Array& operand : operands) {
    arguments.push_back(left.emplace_back(arrays.Placeholder(operand.type())));
    arguments.push_back(right.emplace_back(arrays.Placeholder(operand.type())));
  }
  TENON_ASSIGN_OR_RETURN(const auto less, scope.Evaluate(comparator, arguments));

  const Dims& dims = operands[0].dims();
  const int64_t keep = site.results[0].dims[axis];
  if (dims[axis] <= 1 && keep == dims[axis]) return operands;

  const auto elements_at = [&](const Index& index) {
    std::vector<Stored> elements;
    for (const Array& operand : operands) elements.push_back(arrays.Load(operand, index));
    return PartsOf(elements);
  };
  const TensorId order = arrays.graph().SortOrder(dims, axis, keep, elements_at,
                                                  {PartsOf(left), PartsOf(right), PartsOf(less)});
  Arrays results;
  for (const Array& operand : operands) results.push_back(Reorder(arrays, operand, order, axis));
  return results;
}

}  // namespace

Lowered LowerSort(const Site& site) {
  return SortBy(site, site.operands, site.Int("dimension"), site.scope, site.op.regions[0]);
}

// The operands are inputs, then an initial value for each. The answer is exact.
Lowered LowerApproxTopK(const Site& site) {
  const hlo::Attributes& attributes = site.op.attributes;
  const uint64_t axis = BackendConfig(site.op).Int("reduction_dim");
  const std::vector<absl::string_view> names = attributes.Strings("called_computations");
  if (names.size() != 1 || site.results.empty() || site.operands.empty() ||
      axis >= std::min(site.operands[0].rank(), site.results[0].rank())) {
    return Invalid(
        "%s: ApproxTopK needs a comparator, and an axis of its inputs as `reduction_dim`",
        Describe(site.op));
  }
  const Dims& dims = site.operands[0].dims();
  Dims kept = dims;
  kept[axis] = std::min(dims[axis], site.results[0].dims[axis]);
  Shapes operands;
  Shapes results;
  Shapes pairs;
  for (const Shape& result : site.results) {
    operands.push_back({result.type, dims});
    results.push_back({result.type, kept});
    pairs.insert(pairs.end(), 2, {result.type});
  }
  for (const Shape& result : site.results) operands.push_back({result.type});
  TENON_RETURN_IF_ERROR(site.ExpectShapes(operands, results));

  const hlo::Function& comparator = *site.scope.program().callees.at(names[0]).function;
  if (FlatShapes(comparator, comparator.body.arguments) != pairs ||
      FlatShapes(comparator, comparator.body.results) != Shapes{{ElementType::kBool}}) {
    return Invalid("%s: @%s must take two scalars of each input and return a boolean",
                   Describe(site.op), names[0]);
  }
  Scope scope(site.scope.program(), comparator);
  return SortBy(site, Arrays(site.operands.begin(), site.operands.begin() + results.size()), axis,
                scope, comparator.body);
}

bool IsTopK(const Shapes& operands, const Shapes& results) {
  if (operands.size() != 1 || results.size() != 2) return false;
  Shape values = operands[0];
  if (IsComplex(values.type) || values.rank() == 0 || values.rank() != results[0].rank()) {
    return false;
  }
  values.dims.back() = std::min(values.dims.back(), results[0].dims.back());
  return results[0] == values && results[1] == Shape{ElementType::kI32, values.dims};
}

Lowered LowerTopK(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const Array& operand = site.operands[0];
  const ElementType type = operand.type();
  if (IsComplex(type)) return site.Refuse("complex numbers have no order");
  const int axis = operand.rank() - 1;
  const Dims& dims = site.results[0].dims;

  const Scalar left = arrays.Placeholder(type).parts[0];
  const Scalar right = arrays.Placeholder(type).parts[0];
  const Scalar before =
      (IsUnsigned(type) ? LtU : Lt)(DescendingKey(type, left), DescendingKey(type, right));
  const TensorId order = arrays.graph().SortOrder(
      operand.dims(), axis, dims[axis],
      [&](const Index& index) { return arrays.Load(operand, index).parts; },
      {{left}, {right}, {before}});

  const bool is_wide = arrays.graph().type(order).element == ScalarType::kI64;
  const Array positions{{is_wide ? ElementType::kI64 : ElementType::kI32, dims}, {order}};
  return Arrays{Reorder(arrays, operand, order, axis),
                arrays.Convert(positions, site.results[1].type)};
}

}  // namespace tenon::lower
