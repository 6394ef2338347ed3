#include "core/compiler/legalize/known_values.h"

#include "absl/strings/match.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo {
namespace {

using Elements = KnownValues::Elements;

// Enough for the padding of every axis.
constexpr int64_t kMaxElements = 2 * kMaxRank;

}  // namespace

std::optional<Elements> KnownValues::Find(ValueId value) const {
  const auto found = values_.find(value);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

void KnownValues::Set(ValueId value, std::optional<Elements> elements) {
  if (elements) values_[value] = *std::move(elements);
}

std::optional<Dims> KnownValues::Ints(ValueId value) const {
  const std::optional<Elements> elements = Find(value);
  const ElementType type = ShapeOf(value).type;
  if (!elements || IsFloat(type)) return std::nullopt;
  Dims ints;
  for (Scalar element : *elements) ints.push_back(DecodeInteger(type, element->immediate));
  return ints;
}

std::optional<Dims> KnownValues::Addend(ValueId sum, ValueId term) const {
  const auto found = sums_.find(sum);
  if (found == sums_.end()) return std::nullopt;
  const auto [left, right] = found->second;
  if (left != term && right != term) return std::nullopt;
  return Ints(left == term ? right : left);
}

void KnownValues::Evaluate(const Op& op) {
  if (op.results.size() != 1) return;
  const Type& type = function_.value_types[op.results[0]];
  if (type.kind != Type::Kind::kTensor || IsComplex(type.shape.type) ||
      Product(type.shape.dims) > kMaxElements) {
    return;
  }
  if (op.kind == OpKind::kAdd) sums_[op.results[0]] = {op.operands[0], op.operands[1]};
  Set(op.results[0], Compute(op, type.shape));
}

std::optional<Elements> KnownValues::Compute(const Op& op, const Shape& shape) const {
  const auto element = [&](uint64_t bits) { return scalars_.Bits(StorageType(shape.type), bits); };
  if (op.kind == OpKind::kConstant) {
    Elements elements(Product(shape.dims));
    for (size_t i = 0; i < elements.size(); ++i) {
      elements[i] = element(ElementBits(op.attributes.Tensor("value"), i));
    }
    return elements;
  }
  if (op.kind == OpKind::kGetDimensionSize) {
    return Elements{element(ShapeOf(op.operands[0]).dims[op.attributes.Int("dimension")])};
  }
  std::vector<Elements> operands;
  for (ValueId operand : op.operands) {
    std::optional<Elements> elements = Find(operand);
    if (!elements) return std::nullopt;
    operands.push_back(*std::move(elements));
  }
  return IsElementwise(op.kind) ? Apply(op, operands) : Rearrange(op, operands);
}

std::optional<Elements> KnownValues::Rearrange(const Op& op,
                                               const std::vector<Elements>& operands) const {
  const Shape& shape = ShapeOf(op.results[0]);
  const size_t count = Product(shape.dims);
  if (op.kind == OpKind::kReshape || op.kind == OpKind::kDynamicReshape) return operands[0];
  if (op.kind == OpKind::kBroadcastInDim || op.kind == OpKind::kDynamicBroadcastInDim ||
      op.kind == OpKind::kBroadcast) {
    if (operands[0].size() == 1) return Elements(count, operands[0][0]);
    if (operands[0].size() == count && ShapeOf(op.operands[0]).rank() == 1) return operands[0];
  }
  Elements elements;
  if (op.kind == OpKind::kConcatenate && op.attributes.Int("dimension") == 0) {
    for (const Elements& part : operands) elements.insert(elements.end(), part.begin(), part.end());
    return elements;
  }
  if (op.kind == OpKind::kSlice && shape.rank() == 1) {
    const int64_t start = op.attributes.Ints("start_indices")[0];
    const int64_t stride = op.attributes.Ints("strides")[0];
    for (size_t i = 0; i < count; ++i) elements.push_back(operands[0][start + i * stride]);
    return elements;
  }
  return std::nullopt;
}

std::optional<Elements> KnownValues::Apply(const Op& op,
                                           const std::vector<Elements>& operands) const {
  const Shape& shape = ShapeOf(op.results[0]);
  Elements elements(Product(shape.dims));
  for (size_t i = 0; i < elements.size(); ++i) {
    std::vector<Stored> inputs;
    for (size_t k = 0; k < operands.size(); ++k) {
      const Shape& operand = ShapeOf(op.operands[k]);
      inputs.push_back({operand.type, {operands[k][operand.rank() == 0 ? 0 : i]}});
    }
    const absl::StatusOr<Stored> result = ApplyElementwise(op, inputs, shape.type);
    if (!result.ok() || !IsConstant(result->parts[0])) return std::nullopt;
    elements[i] = result->parts[0];
  }
  return elements;
}

}  // namespace tenon::hlo
