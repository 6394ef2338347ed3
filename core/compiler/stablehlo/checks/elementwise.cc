#include <algorithm>
#include <limits>
#include <numeric>

#include "core/compiler/stablehlo/checks/checks.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/op_table.h"

namespace tenon::hlo {
namespace {

absl::Status ExpectScalarOrFull(const OpView& op, int i, const Shape& full) {
  if (op.operand(i) == Shape{full.type} || op.operand(i) == full) return absl::OkStatus();
  if (full.rank() == 0) return op.ExpectOperand(i, full);
  return op.WrongOperand(i, ToString(full) + " or " + ToString(Shape{full.type}));
}

absl::Status CheckParameters(const Quantization& q, const Shape& stored) {
  const auto fits = [&](int64_t x) { return DecodeInteger(stored.type, x) == x; };
  if (!IsInteger(stored.type) || !IsFloat(q.expressed) || !fits(q.min) || !fits(q.max) ||
      q.min >= q.max) {
    return Invalid("it stores floats in the range %d:%d; expected a range of its integer type",
                   q.min, q.max);
  }
  if (q.axis < -1 || q.axis >= stored.rank()) return Invalid("it has no axis %d", q.axis);
  const int64_t count = q.axis < 0 ? 1 : stored.dims[q.axis];
  if (q.scales.size() != count || q.zero_points.size() != count) {
    return Invalid("it has %d scales and %d zero points; expected %d of each", q.scales.size(),
                   q.zero_points.size(), count);
  }
  for (int64_t i = 0; i < count; ++i) {
    if (!(q.scales[i] > 0 && q.scales[i] <= std::numeric_limits<double>::max())) {
      return Invalid("it has the scale %g; expected a positive number", q.scales[i]);
    }
    if (q.zero_points[i] < q.min || q.zero_points[i] > q.max) {
      return Invalid("it has the zero point %d; expected %d to %d", q.zero_points[i], q.min, q.max);
    }
  }
  return absl::OkStatus();
}

// Grows `dims`, the result's so far, to cover operand `i` of a broadcasting op.
absl::Status BroadcastInto(const OpView& op, int i, Dims& dims) {
  const Shape& operand = op.operand(i);
  const Dims axes = BroadcastAxes(op.attributes(), operand.rank(), dims.size());
  if (axes == op.Ints("broadcast_dimensions") && !axes.empty()) {
    TENON_RETURN_IF_ERROR(op.ExpectLength({"broadcast_dimensions"}, operand.rank()));
    TENON_RETURN_IF_ERROR(op.ExpectDistinctAxes({"broadcast_dimensions"}, dims.size()).status());
  }
  for (int axis = 0; axis < operand.rank(); ++axis) {
    int64_t& size = dims[axes[axis]];
    if (size == 1) size = operand.dims[axis];
    if (operand.dims[axis] != 1 && operand.dims[axis] != size) {
      return op.WrongOperand(i, Format("size 1 or %d on axis %d", size, axis));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::string_view NaturalComparison(ElementType type) {
  if (IsFloat(type) || IsComplex(type)) return "FLOAT";
  return IsSigned(type) ? "SIGNED" : "UNSIGNED";
}

// Unlike NumPy, StableHLO neither broadcasts nor promotes by itself.
absl::Status ExpectLikeFirst(const OpView& op, int i) {
  if (op.operand(i) == op.operand(0)) return absl::OkStatus();
  const char* remedy = op.operand(i).type != op.operand(0).type ? "convert" : "broadcast_in_dim";
  return op.WrongOperand(i, Format("%s, as operand 0 is. Change one with stablehlo.%s",
                                   ToString(op.operand(0)), remedy));
}

absl::Status CheckSameTypes(const OpView& op) {
  for (int i = 1; i < op.operand_count(); ++i) TENON_RETURN_IF_ERROR(ExpectLikeFirst(op, i));
  return op.ExpectResult(op.operand(0));
}

absl::Status CheckApproximation(const OpView& op) {
  const Attributes& accuracy = op.attributes().Dictionary("result_accuracy");
  const absl::string_view mode = accuracy.String("mode");
  const double limit = mode == "TOLERANCE" ? std::numeric_limits<double>::infinity() : 0;
  const auto is_allowed = [&](double tolerance) { return tolerance >= 0 && tolerance <= limit; };
  if (std::ranges::count(kAccuracyModes, mode) == 0 || !is_allowed(accuracy.Float("atol")) ||
      !is_allowed(accuracy.Float("rtol")) ||
      !is_allowed(static_cast<double>(accuracy.Int("ulps")))) {
    return op.Wrong(
        "result_accuracy",
        "mode DEFAULT or HIGHEST with tolerances of zero, or mode TOLERANCE with none negative");
  }
  return CheckSameTypes(op);
}

absl::Status CheckRealResult(const OpView& op) {
  return op.ExpectResult({PartType(op.operand(0).type), op.operand(0).dims});
}

absl::Status CheckComplex(const OpView& op) {
  const Shape& part = op.operand(0);
  const Type element = ComplexOf(ScalarType(part.type));
  if (element.kind != Type::Kind::kScalar) return op.WrongOperand(0, "f32 or f64 elements");
  TENON_RETURN_IF_ERROR(op.ExpectOperand(1, part));
  return op.ExpectResult({element.shape.type, part.dims});
}

absl::Status CheckPredicate(const OpView& op) {
  return op.ExpectResult({ElementType::kBool, op.operand(0).dims});
}

absl::Status CheckCompare(const OpView& op) {
  TENON_RETURN_IF_ERROR(ExpectLikeFirst(op, 1));
  const ElementType type = op.operand(0).type;
  const absl::string_view given = op.attributes().String("compare_type");
  if (given != "NOTYPE" && given != NaturalComparison(type) &&
      !(given == "TOTALORDER" && IsFloat(type))) {
    return op.Wrong("compare_type", Format("%s%s for %s", NaturalComparison(type),
                                           IsFloat(type) ? " or TOTALORDER" : "", Name(type)));
  }
  return CheckPredicate(op);
}

absl::Status CheckSelect(const OpView& op) {
  TENON_RETURN_IF_ERROR(ExpectScalarOrFull(op, 0, {ElementType::kBool, op.operand(1).dims}));
  TENON_RETURN_IF_ERROR(op.ExpectOperand(2, op.operand(1)));
  return op.ExpectResult(op.operand(1));
}

absl::Status CheckClamp(const OpView& op) {
  TENON_RETURN_IF_ERROR(ExpectScalarOrFull(op, 0, op.operand(1)));
  TENON_RETURN_IF_ERROR(ExpectScalarOrFull(op, 2, op.operand(1)));
  return op.ExpectResult(op.operand(1));
}

absl::Status CheckConvert(const OpView& op) {
  return op.ExpectResult({op.result().type, op.operand(0).dims});
}

absl::Status CheckBitcastConvert(const OpView& op) {
  const Shape& from = op.operand(0);
  const Shape& to = op.result();
  const int from_bits = Info(from.type).bits;
  const int to_bits = Info(to.type).bits;
  if (IsComplex(from.type) != IsComplex(to.type) ||
      (from_bits % to_bits != 0 && to_bits % from_bits != 0)) {
    return Invalid("the bits of %s cannot be read as %s", Name(from.type), Name(to.type));
  }
  if (from_bits == to_bits) return CheckConvert(op);
  if (from_bits > to_bits)
    return op.ExpectResult({to.type, Concat(from.dims, {from_bits / to_bits})});
  if (from.dims.empty() || from.dims.back() != to_bits / from_bits) {
    return op.WrongOperand(
        0, Format("a last size of %d, to fill each %s", to_bits / from_bits, Name(to.type)));
  }
  return op.ExpectResult({to.type, Dims(from.dims.begin(), from.dims.end() - 1)});
}

absl::Status CheckReducePrecision(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectRange("exponent_bits", 1, INT32_MAX));
  TENON_RETURN_IF_ERROR(op.ExpectRange("mantissa_bits", 0, INT32_MAX));
  return CheckSameTypes(op);
}

absl::Status CheckQuantization(const OpView& op) {
  const Attribute* attribute = op.attributes().Find(kQuantizedTypeAttribute);
  const Type* type = attribute != nullptr ? attribute->As<Type>() : nullptr;
  if (type == nullptr || type->quantization == nullptr) {
    return Invalid("it converts %s to %s; expected a quantized type", ToString(op.operand(0)),
                   ToString(op.result()));
  }
  const Shape stored{type->shape.type, op.operand(0).dims};
  const Shape expressed{type->quantization->expressed, stored.dims};
  TENON_RETURN_IF_ERROR(WithContext(CheckParameters(*type->quantization, stored), ToString(*type)));
  const bool quantizes = op.op().kind == OpKind::kUniformQuantize;
  TENON_RETURN_IF_ERROR(op.ExpectOperand(0, quantizes ? expressed : stored));
  return op.ExpectResult(quantizes ? stored : expressed);
}

absl::Status CheckBroadcasting(const OpView& op) {
  int rank = 0;
  for (int i = 0; i < op.operand_count(); ++i) rank = std::max(rank, op.operand(i).rank());
  const bool selects = op.op().kind == OpKind::kChloBroadcastSelect;
  const ElementType type = op.operand(op.operand_count() - 1).type;
  Dims dims(rank, 1);
  for (int i = 0; i < op.operand_count(); ++i) {
    const Shape& operand = op.operand(i);
    TENON_RETURN_IF_ERROR(
        op.ExpectOperand(i, {selects && i == 0 ? ElementType::kBool : type, operand.dims}));
    TENON_RETURN_IF_ERROR(BroadcastInto(op, i, dims));
  }
  if (op.op().kind == OpKind::kChloBroadcastCompare)
    return op.ExpectResult({ElementType::kBool, dims});
  if (op.op().kind != OpKind::kChloBroadcastComplex) return op.ExpectResult({type, dims});
  const Type element = ComplexOf(ScalarType(type));
  if (element.kind != Type::Kind::kScalar) return op.WrongOperand(0, "f32 or f64 elements");
  return op.ExpectResult({element.shape.type, dims});
}

Dims BroadcastAxes(const Attributes& attributes, int operand_rank, int result_rank) {
  Dims axes = attributes.Ints("broadcast_dimensions");
  if (!axes.empty() && operand_rank < result_rank) return axes;
  axes.resize(operand_rank);
  std::iota(axes.begin(), axes.end(), result_rank - operand_rank);
  return axes;
}

}  // namespace tenon::hlo
