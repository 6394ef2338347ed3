#include <algorithm>
#include <utility>

#include "core/compiler/legalize/passes.h"
#include "core/compiler/stablehlo/checks/form.h"

namespace tenon::hlo {
namespace {

// The ops that move stored integers, which must mean the same on both sides; and those that fold
// them with a region, which may use a wider quantized type than their operands have.
constexpr OpKind kMoves[] = {OpKind::kAllGather,
                             OpKind::kAllToAll,
                             OpKind::kBroadcast,
                             OpKind::kBroadcastInDim,
                             OpKind::kCollectiveBroadcast,
                             OpKind::kConcatenate,
                             OpKind::kDynamicBroadcastInDim,
                             OpKind::kDynamicGather,
                             OpKind::kDynamicPad,
                             OpKind::kDynamicReshape,
                             OpKind::kDynamicSlice,
                             OpKind::kDynamicUpdateSlice,
                             OpKind::kGather,
                             OpKind::kPad,
                             OpKind::kRealDynamicSlice,
                             OpKind::kReshape,
                             OpKind::kReverse,
                             OpKind::kSelectAndScatter,
                             OpKind::kSetDimensionSize,
                             OpKind::kSlice,
                             OpKind::kSort,
                             OpKind::kTorchIndexSelect,
                             OpKind::kTranspose};
constexpr OpKind kFolds[] = {OpKind::kAllReduce,     OpKind::kCollectiveReduce, OpKind::kReduce,
                             OpKind::kReduceScatter, OpKind::kReduceWindow,     OpKind::kScatter};
// What the stored integers mean is no concern of these.
constexpr OpKind kIndifferent[] = {
    OpKind::kBitcastConvert, OpKind::kConstant, OpKind::kGetDimensionSize,
    OpKind::kInfeed,         OpKind::kMap,      OpKind::kRecv};
// These may mix floats and different storage types.
constexpr OpKind kMixing[] = {OpKind::kConvert, OpKind::kConvolution, OpKind::kDot,
                              OpKind::kDotGeneral, OpKind::kDynamicConv};

bool IsAmong(const Op& op, absl::Span<const OpKind> kinds) {
  return std::ranges::count(kinds, op.kind) > 0;
}

bool IsQuantized(const Type& type) { return type.kind == Type::Kind::kQuantized; }

bool HoldsQuantized(const Type& type) {
  return IsQuantized(type) || std::ranges::any_of(type.elements, HoldsQuantized);
}

void Erase(Type& type) {
  if (IsQuantized(type)) type = TensorType(type.shape.type, type.shape.dims);
  for (Type& element : type.elements) Erase(element);
}

Type Expressed(const Type& type) {
  return TensorType(type.quantization->expressed, type.shape.dims);
}

// The axis of the result that `axis` of the operand becomes; -1 if there is none.
int64_t MovedAxis(const Op& op, const Shape& from, const Shape& to, int64_t axis, int64_t claimed) {
  if (op.attributes.Has("permutation")) {
    const Dims permutation = op.attributes.Ints("permutation");
    return std::ranges::find(permutation, axis) - permutation.begin();
  }
  if (op.attributes.Has("broadcast_dimensions")) {
    const Dims axes = op.attributes.Ints("broadcast_dimensions");
    return axis < axes.size() ? axes[axis] : -1;
  }
  if (op.kind != OpKind::kReshape && op.kind != OpKind::kDynamicReshape) return axis;
  if (claimed < 0 || claimed >= to.rank() || axis >= from.rank()) return -1;
  if (!CheckShape(from).ok() || !CheckShape(to).ok()) return claimed;
  const auto before = [](const Shape& shape, int64_t end) {
    return Product(absl::MakeSpan(shape.dims).first(end));
  };
  return before(from, axis) == before(to, claimed) ? claimed : -1;
}

// Whether a stored integer of `from` means the same once `op` has moved it into `to`.
bool KeepsMeaning(const Op& op, const Type& from, const Type& to) {
  if (!IsQuantized(from) || !IsQuantized(to) || from.shape.type != to.shape.type) return false;
  Quantization moved = *from.quantization;
  const Quantization& wanted = *to.quantization;
  if (moved.axis >= 0) {
    moved.axis = MovedAxis(op, from.shape, to.shape, moved.axis, wanted.axis);
    if (moved.scales.size() == 1 && moved.zero_points.size() == 1) {  // A broadcast repeats them.
      moved.scales = std::vector(wanted.scales.size(), moved.scales[0]);
      moved.zero_points = std::vector(wanted.scales.size(), moved.zero_points[0]);
    }
  }
  return moved == wanted;
}

// The result that an operand of a move or a fold ends up in.
ValueId Destination(const Op& op, size_t operand) {
  const size_t count = op.results.size();
  if (op.kind == OpKind::kScatter && operand > count) --operand;
  return op.results[operand % count];
}

// Rewrites the ops of one function. Its values keep their quantized types meanwhile.
class Rewriter {
 public:
  Rewriter(const Module& module, Function& function) : module_(module), function_(function) {}

  absl::Status Rewrite(Region& region) {
    for (Op& op : std::exchange(region.ops, {})) {
      for (Region& inner : op.regions) TENON_RETURN_IF_ERROR(Rewrite(inner));
      std::vector<Op> after;
      if (const absl::Status status = Adapt(op, region.ops, after); !status.ok()) {
        return WithContext(status, Describe(op));
      }
      region.ops.push_back(std::move(op));
      std::ranges::move(after, std::back_inserter(region.ops));
    }
    return absl::OkStatus();
  }

 private:
  // A copy, since adding a value moves the types.
  Type TypeOf(ValueId value) const { return function_.value_types[value]; }

  // Adds the conversions that `op` needs before and after it.
  absl::Status Adapt(Op& op, std::vector<Op>& before, std::vector<Op>& after) {
    const auto holds = [&](ValueId value) { return HoldsQuantized(function_.value_types[value]); };
    const OpInfo* info = FindOp(op.kind);
    if (info == nullptr || IsAmong(op, kIndifferent) ||
        (std::ranges::none_of(op.operands, holds) && std::ranges::none_of(op.results, holds))) {
      return absl::OkStatus();
    }
    // Control flow must agree on scales too, which the verifier will not see.
    if (info->kinds == kAnyValues) return CheckOp(OpView(module_, function_, op), *info);
    if (op.results.empty()) return Invalid("it has no result");
    if (IsAmong(op, kMoves) || IsAmong(op, kFolds)) return AdaptMove(op, before);
    if (op.kind == OpKind::kUniformDequantize && op.operands.size() == 1) {
      op.attributes.Set(kQuantizedTypeAttribute, Attribute::OfType(TypeOf(op.operands[0])));
      return absl::OkStatus();
    }
    const bool quantizes = op.kind == OpKind::kUniformQuantize;
    if (!quantizes && !IsAmong(op, kMixing)) TENON_RETURN_IF_ERROR(CheckAlike(op));
    for (ValueId& operand : op.operands) operand = Dequantize(op, operand, before);
    if (quantizes) {
      op.attributes.Set(kQuantizedTypeAttribute, Attribute::OfType(TypeOf(op.results[0])));
      return absl::OkStatus();
    }
    for (ValueId& result : op.results) {
      if (!IsQuantized(TypeOf(result))) continue;
      const ValueId computed = function_.AddValue(Expressed(TypeOf(result)));
      after.push_back(Quantize(op, computed, std::exchange(result, computed)));
    }
    return absl::OkStatus();
  }

  absl::Status AdaptMove(Op& op, std::vector<Op>& before) {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Type from = TypeOf(op.operands[i]);
      Type to = TypeOf(Destination(op, i));
      const bool is_data = IsQuantized(from) || (i == 0 && IsQuantized(to));
      if (!is_data || KeepsMeaning(op, from, to)) continue;
      if (!IsAmong(op, kFolds) || !IsQuantized(from) || !IsQuantized(to)) {
        return Invalid("operand %d has type %s; expected the scales and zero points of %s", i,
                       ToString(from), ToString(to));
      }
      to.shape.dims = from.shape.dims;
      const ValueId floats = Dequantize(op, op.operands[i], before);
      op.operands[i] = function_.AddValue(to);
      before.push_back(Quantize(op, floats, op.operands[i]));
    }
    return absl::OkStatus();
  }

  // All but booleans and indices must be quantized, with one storage type.
  absl::Status CheckAlike(const Op& op) const {
    std::vector<Type> types = TypesOf(function_, op.operands);
    std::ranges::move(TypesOf(function_, op.results), std::back_inserter(types));
    const auto first = std::ranges::find_if(types, IsQuantized);
    for (const Type& type : types) {
      if (first == types.end()) break;
      if (IsQuantized(type) ? type.shape.type == first->shape.type : !IsFloat(type.shape.type)) {
        continue;
      }
      return Invalid("it mixes %s with %s; expected one kind of quantized type", ToString(*first),
                     ToString(type));
    }
    return absl::OkStatus();
  }

  // The value as floats, if it is quantized.
  ValueId Dequantize(const Op& user, ValueId value, std::vector<Op>& ops) {
    const Type type = TypeOf(value);
    if (!IsQuantized(type)) return value;
    ops.push_back(Conversion(OpKind::kUniformDequantize, user, value,
                             function_.AddValue(Expressed(type)), type));
    return ops.back().results[0];
  }

  Op Quantize(const Op& user, ValueId floats, ValueId result) const {
    return Conversion(OpKind::kUniformQuantize, user, floats, result, TypeOf(result));
  }

  static Op Conversion(OpKind kind, const Op& user, ValueId from, ValueId to,
                       const Type& quantized) {
    Op op{.kind = kind, .operands = {from}, .results = {to}, .location = user.location};
    op.attributes.Set(kQuantizedTypeAttribute, Attribute::OfType(quantized));
    return op;
  }

  const Module& module_;
  Function& function_;
};

}  // namespace

absl::Status EraseQuantization(Module& module) {
  for (Function& function : module.functions) {
    if (!function.has_body || std::ranges::none_of(function.value_types, HoldsQuantized)) continue;
    TENON_RETURN_IF_ERROR(Rewriter(module, function).Rewrite(function.body));
    if (std::ranges::any_of(function.result_types, HasDynamicSize)) continue;
    TENON_RETURN_IF_ERROR(WithContext(
        CheckValueTypes(function, function.body.results, function.result_types, "it returns"),
        Describe(function)));
  }
  for (Function& function : module.functions) {
    std::ranges::for_each(function.value_types, Erase);
    std::ranges::for_each(function.result_types, Erase);
  }
  return absl::OkStatus();
}

}  // namespace tenon::hlo
