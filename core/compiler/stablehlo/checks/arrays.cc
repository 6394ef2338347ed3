#include "absl/strings/str_cat.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/checks/checks.h"

namespace tenon::hlo {
namespace {

// For ops whose result's sizes come from the values of their operands from `first` on.
absl::Status CheckDynamicSizes(const OpView& op, int first) {
  const int rank = op.operand(0).rank();
  for (int i = first; i < op.operand_count(); ++i) {
    TENON_RETURN_IF_ERROR(op.ExpectIndexList(i, rank));
  }
  if (op.result().rank() != rank) return op.WrongResult(0, absl::StrCat("rank ", rank));
  return op.ExpectResult({op.operand(0).type, op.result().dims});
}

}  // namespace

absl::Status CheckConstant(const OpView& op) {
  return op.ExpectResult(op.attributes().Tensor("value").shape);
}

absl::Status CheckConstantLike(const OpView& op) {
  const Attribute& value = *op.attributes().Find("value");
  const ElementType type = op.result().type;
  const bool matches = IsFloat(type)     ? value.As<double>() != nullptr
                       : IsInteger(type) ? value.As<int64_t>() != nullptr
                                         : !IsComplex(type) && value.As<bool>() != nullptr;
  if (!matches) return op.Wrong("value", absl::StrCat("a real number of type ", Name(type)));
  return CheckConvert(op);
}

absl::Status CheckIota(const OpView& op) {
  if (op.result().type == ElementType::kBool) return op.WrongResult(0, "numbers");
  return op.ExpectAxis("iota_dimension", op.result().rank());
}

absl::Status CheckBroadcast(const OpView& op) {
  const Shape& operand = op.operand(0);
  return op.ExpectResult({operand.type, Concat(op.Ints("broadcast_sizes"), operand.dims)});
}

absl::Status CheckBroadcastInDim(const OpView& op) {
  const Shape& operand = op.operand(0);
  const Shape& result = op.result();
  TENON_RETURN_IF_ERROR(op.ExpectLength({"broadcast_dimensions"}, operand.rank()));
  TENON_RETURN_IF_ERROR(op.ExpectDistinctAxes({"broadcast_dimensions"}, result.rank()).status());
  const Dims axes = op.Ints("broadcast_dimensions");
  for (int i = 0; i < operand.rank(); ++i) {
    if (operand.dims[i] == 1 || operand.dims[i] == result.dims[axes[i]]) continue;
    return Invalid("axis %d of %s becomes axis %d of %s; expected the same size, or 1", i,
                   ToString(operand), axes[i], ToString(result));
  }
  return op.ExpectResult({operand.type, result.dims});
}

absl::Status CheckReshape(const OpView& op) {
  if (HasDynamicSize(op.result_type(0))) return op.WrongResult(0, "static sizes");
  const int64_t count = Product(op.operand(0).dims);
  if (Product(op.result().dims) != count) {
    return op.WrongResult(0, absl::StrCat(count, " elements, as in ", ToString(op.operand(0))));
  }
  return op.ExpectResult({op.operand(0).type, op.result().dims});
}

absl::Status CheckTranspose(const OpView& op) {
  const Shape& operand = op.operand(0);
  TENON_RETURN_IF_ERROR(op.ExpectLength({"permutation"}, operand.rank()));
  TENON_RETURN_IF_ERROR(op.ExpectDistinctAxes({"permutation"}, operand.rank()).status());
  return op.ExpectResult({operand.type, SizesOf(operand, op.Ints("permutation"))});
}

absl::Status CheckReverse(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectDistinctAxes({"dimensions"}, op.operand(0).rank()).status());
  return CheckSameTypes(op);
}

absl::Status CheckConcatenate(const OpView& op) {
  Shape shape = op.operand(0);
  TENON_RETURN_IF_ERROR(op.ExpectAxis("dimension", shape.rank()));
  const int64_t axis = op.Int("dimension");
  int64_t total = 0;
  for (int i = 0; i < op.operand_count(); ++i) {
    if (op.operand(i).rank() != shape.rank()) {
      return op.WrongOperand(i, Format("rank %d, as operand 0 has", shape.rank()));
    }
    shape.dims[axis] = op.operand(i).dims[axis];
    TENON_RETURN_IF_ERROR(op.ExpectOperand(i, shape));
    total += shape.dims[axis];
    if (total > kMaxTensorBytes) return Invalid("the result is too large for any memory");
  }
  shape.dims[axis] = total;
  return op.ExpectResult(shape);
}

absl::Status CheckPad(const OpView& op) {
  Shape shape = op.operand(0);
  TENON_RETURN_IF_ERROR(op.ExpectOperand(1, {shape.type}));
  TENON_RETURN_IF_ERROR(
      op.ExpectLength({"edge_padding_low", "edge_padding_high", "interior_padding"}, shape.rank()));
  TENON_RETURN_IF_ERROR(op.ExpectAtLeast({"interior_padding"}, 0));
  const Dims low = op.Ints("edge_padding_low");
  const Dims high = op.Ints("edge_padding_high");
  const Dims interior = op.Ints("interior_padding");
  for (int i = 0; i < shape.rank(); ++i) {
    TENON_ASSIGN_OR_RETURN(shape.dims[i], PaddedSize(shape.dims[i], low[i], high[i], interior[i]));
    if (shape.dims[i] < 0) return Invalid("the padding leaves axis %d a negative size", i);
  }
  return op.ExpectResult(shape);
}

absl::Status CheckSlice(const OpView& op) {
  Shape shape = op.operand(0);
  TENON_RETURN_IF_ERROR(
      op.ExpectLength({"start_indices", "limit_indices", "strides"}, shape.rank()));
  TENON_RETURN_IF_ERROR(op.ExpectAtLeast({"strides"}, 1));
  const Dims starts = op.Ints("start_indices");
  const Dims limits = op.Ints("limit_indices");
  const Dims strides = op.Ints("strides");
  for (int i = 0; i < shape.rank(); ++i) {
    if (starts[i] < 0 || starts[i] > limits[i] || limits[i] > shape.dims[i]) {
      return Invalid("axis %d is sliced %d:%d; expected 0 <= start <= limit <= %d", i, starts[i],
                     limits[i], shape.dims[i]);
    }
    shape.dims[i] = CeilDiv(limits[i] - starts[i], strides[i]);
  }
  return op.ExpectResult(shape);
}

absl::Status CheckGetDimensionSize(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectAxis("dimension", op.operand(0).rank()));
  return op.ExpectResult({ElementType::kI32});
}

absl::Status CheckSetDimensionSize(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectAxis("dimension", op.operand(0).rank()));
  TENON_RETURN_IF_ERROR(op.ExpectOperand(1, {ElementType::kI32}));
  return op.ExpectResult(op.operand(0));
}

absl::Status CheckDynamicIota(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectIndexList(0, op.result().rank()));
  return CheckIota(op);
}

absl::Status CheckDynamicBroadcastInDim(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectIndexList(1, op.result().rank()));
  TENON_RETURN_IF_ERROR(
      op.ExpectDistinctAxes({"known_expanding_dimensions", "known_nonexpanding_dimensions"},
                            op.operand(0).rank())
          .status());
  return CheckBroadcastInDim(op);
}

absl::Status CheckDynamicReshape(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectIndexList(1, op.result().rank()));
  return CheckReshape(op);
}

absl::Status CheckDynamicPad(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectOperand(1, {op.operand(0).type}));
  return CheckDynamicSizes(op, 2);
}

absl::Status CheckRealDynamicSlice(const OpView& op) { return CheckDynamicSizes(op, 1); }

absl::Status CheckRng(const OpView& op) {
  const ElementType type = op.result().type;
  if (IsComplex(type)) return op.WrongResult(0, "real elements");
  if (op.attributes().String("rng_distribution") == "NORMAL" && !IsFloat(type)) {
    return op.WrongResult(0, "floating-point elements for a normal distribution");
  }
  TENON_RETURN_IF_ERROR(op.ExpectOperand(0, {type}));
  TENON_RETURN_IF_ERROR(op.ExpectOperand(1, {type}));
  return op.ExpectIndexList(2, op.result().rank());
}

absl::Status CheckRngBitGenerator(const OpView& op) {
  const bool three_words =
      op.attributes().String("rng_algorithm") != "THREE_FRY" && op.operand(0).dims == Dims{3};
  TENON_RETURN_IF_ERROR(op.ExpectOperand(0, {ElementType::kU64, {three_words ? 3 : 2}}));
  const ElementType type = op.result(1).type;
  if (!IsInteger(type) && !IsFloat(type)) return op.WrongResult(1, "integers or floats");
  return op.ExpectResult(0, op.operand(0));
}

}  // namespace tenon::hlo
