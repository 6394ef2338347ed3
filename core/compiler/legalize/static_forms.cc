#include "core/compiler/legalize/static_forms.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/compiler/stablehlo/checks/op_view.h"
#include "core/compiler/stablehlo/dynamic_axes.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo {
namespace {

constexpr AttributeName kShapeOperands = "indices_of_shape_operands";

struct Site {
  Op& op;
  Function& function;
  const KnownValues& known;

  std::optional<Dims> Ints(size_t operand) const { return known.Ints(op.operands[operand]); }
  Type& Result(size_t i) const { return function.value_types[op.results[i]]; }

  absl::Status Resize(size_t result, const Dims& dims) const {
    Type& type = Result(result);
    FillDynamicSizes(type, TensorType(type.shape.type, dims));
    if (type.shape.dims == dims) return absl::OkStatus();
    return Invalid("result %d has type %s; expected the sizes %s, which an operand gives", result,
                   ToString(type), ListToString(dims));
  }

  // If the last operands are known, one for each name, they become attributes of an op of that
  // kind.
  bool Become(OpKind kind, Names attributes) const {
    if (op.operands.size() <= attributes.size()) return false;
    const size_t first = op.operands.size() - attributes.size();
    for (size_t i = first; i < op.operands.size(); ++i) {
      if (!Ints(i)) return false;
    }
    size_t next = first;
    for (absl::string_view attribute : attributes) {
      op.attributes.Set(attribute, Attribute::Ints(*Ints(next++)));
    }
    op.operands.resize(first);
    op.kind = kind;
    return true;
  }
};

// The last operand has the sizes of the last result.
absl::Status SizeResult(const Site& site) {
  const std::optional<Dims> dims = site.Ints(site.op.operands.size() - 1);
  if (dims) return site.Resize(site.op.results.size() - 1, *dims);
  if (!HasDynamicSize(site.Result(site.op.results.size() - 1))) return absl::OkStatus();
  return Unimplemented("the sizes of its result do not follow from constants; give every size");
}

absl::Status ToPad(const Site& site) {
  site.Become(OpKind::kPad, {"edge_padding_low", "edge_padding_high", "interior_padding"});
  return absl::OkStatus();
}

absl::Status ToGather(const Site& site) {
  site.Become(OpKind::kGather, {"slice_sizes"});
  return absl::OkStatus();
}

absl::Status ToConvolution(const Site& site) {
  site.Become(OpKind::kConvolution, {"padding"});
  return absl::OkStatus();
}

// The start may be unknown, if the limit lies a known distance beyond it.
absl::Status ToSlice(const Site& site) {
  if (site.Become(OpKind::kSlice, {"start_indices", "limit_indices", "strides"}))
    return absl::OkStatus();
  const std::optional<Dims> strides = site.Ints(3);
  if (!strides) return absl::OkStatus();
  site.op.attributes.Set("strides", Attribute::Ints(*strides));
  const std::optional<Dims> sizes = site.known.Addend(site.op.operands[2], site.op.operands[1]);
  if (!sizes || *strides != Dims(sizes->size(), 1)) return absl::OkStatus();
  return site.Resize(0, *sizes);
}

absl::Status ToPrefix(const Site& site) {
  const std::optional<Dims> size = site.Ints(1);
  Dims limits = site.function.value_types[site.op.operands[0]].shape.dims;
  const uint64_t axis = site.op.attributes.Int("dimension");
  if (!size || size->size() != 1 || axis >= limits.size()) return absl::OkStatus();
  limits[axis] = size->front();
  site.op.kind = OpKind::kSlice;
  site.op.operands.pop_back();
  site.op.attributes.Set("start_indices", Attribute::Ints(Dims(limits.size(), 0)));
  site.op.attributes.Set("strides", Attribute::Ints(Dims(limits.size(), 1)));
  site.op.attributes.Set("limit_indices", Attribute::Ints(limits));
  return absl::OkStatus();
}

// The rest are custom calls, which JAX writes for shape-polymorphic programs.

absl::Status NotResolved() {
  return Unimplemented("the sizes among its operands do not follow from constants");
}

// Takes the operands that give the sizes of the results.
absl::Status TakeShapeOperands(const Site& site) {
  Op& op = site.op;
  const Attribute attribute = op.attributes.Take(kShapeOperands);
  const auto* indices = attribute.As<Literal>();
  if (indices == nullptr || !IsInteger(indices->shape.type) ||
      indices->shape.dims != Dims{std::ssize(op.results)}) {
    return Invalid("`%s` must name an operand for each result", kShapeOperands);
  }
  constexpr ValueId kTaken = -1;
  std::vector<ValueId> rest = op.operands;
  for (size_t i = 0; i < op.results.size(); ++i) {
    const uint64_t operand = ElementBits(*indices, i);
    if (operand >= rest.size()) return Invalid("`%s` names no operand", kShapeOperands);
    const std::optional<Dims> dims = site.Ints(operand);
    if (!dims) return NotResolved();
    TENON_RETURN_IF_ERROR(site.Resize(i, *dims));
    rest[operand] = kTaken;
  }
  std::vector<Attribute> layouts;
  const std::vector<Attribute>& given = op.attributes.List("operand_layouts");
  for (size_t i = 0; i < std::min(given.size(), rest.size()); ++i) {
    if (rest[i] != kTaken) layouts.push_back(given[i]);
  }
  op.attributes.Set("operand_layouts", Attribute::List(std::move(layouts)));
  std::erase(rest, kTaken);
  op.operands = std::move(rest);
  return absl::OkStatus();
}

// One that holds becomes an op that does nothing.
absl::Status CheckAssertion(const Site& site) {
  const std::optional<Dims> holds = site.Ints(0);
  if (!holds) return NotResolved();
  if (*holds == Dims{1}) {
    site.op = {.kind = OpKind::kOptimizationBarrier, .results = site.op.results};
    return absl::OkStatus();
  }
  std::vector<std::pair<std::string, std::string>> inputs;
  for (size_t i = 1; i < site.op.operands.size(); ++i) {
    const std::optional<Dims> input = site.Ints(i);
    inputs.emplace_back(absl::StrCat("{", i - 1, "}"),
                        input && input->size() == 1 ? absl::StrCat(input->front()) : "?");
  }
  return Invalid("%s", absl::StrReplaceAll(site.op.attributes.String("error_message"), inputs));
}

absl::Status ToReduceWindow(const Site& site) {
  const std::vector<absl::string_view> bodies = site.op.attributes.Strings("called_computations");
  if (bodies.size() != 1) return Invalid("`called_computations` must name the body");
  Op call{.kind = OpKind::kCall, .location = site.op.location};
  call.attributes.Set("callee", Attribute::String(bodies[0]));
  const size_t count = site.op.results.size();
  for (size_t i = 0; i < 3 * count; ++i) {
    const ValueId value = site.function.AddValue(TensorType(site.Result(i % count).shape.type));
    (i < 2 * count ? call.operands : call.results).push_back(value);
  }
  site.op.regions.push_back({call.operands, {call}, call.results});
  const bool is_known = site.Become(
      OpKind::kReduceWindow,
      {"window_dimensions", "window_strides", "base_dilations", "window_dilations", "padding"});
  return is_known ? absl::OkStatus() : NotResolved();
}

absl::Status ToTopK(const Site& site) {
  if (!site.Become(OpKind::kChloTopK, {"k"}) || site.op.attributes.Ints("k").size() != 1) {
    return NotResolved();
  }
  site.op.attributes.Set("k", Attribute::Int(site.op.attributes.Ints("k")[0]));
  site.op.attributes.Set("is_stable", Attribute::Bool(true));
  return absl::OkStatus();
}

// The sizes of its results repeat the last operand.
absl::Status ToApproxTopK(const Site& site) {
  site.op.operands.pop_back();
  site.op.attributes.Set("call_target_name", Attribute::String("ApproxTopK"));
  return absl::OkStatus();
}

absl::Status ToRngBitGenerator(const Site& site) {
  if (site.op.results.empty()) return Invalid("it has no result");
  TENON_RETURN_IF_ERROR(SizeResult(site));
  site.op.operands.pop_back();
  site.op.kind = OpKind::kRngBitGenerator;
  return absl::OkStatus();
}

using MakeStaticFunction = absl::Status (*)(const Site&);

template <typename Key>
struct Row {
  Key key;
  MakeStaticFunction make_static;
};

constexpr Row<OpKind> kOps[] = {
    {OpKind::kDynamicBroadcastInDim, SizeResult},
    {OpKind::kDynamicConv, ToConvolution},
    {OpKind::kDynamicGather, ToGather},
    {OpKind::kDynamicIota, SizeResult},
    {OpKind::kDynamicPad, ToPad},
    {OpKind::kDynamicReshape, SizeResult},
    {OpKind::kRealDynamicSlice, ToSlice},
    {OpKind::kRng, SizeResult},
    {OpKind::kSetDimensionSize, ToPrefix},
};

constexpr Row<absl::string_view> kCustomCalls[] = {
    {"shape_assertion", CheckAssertion},
    {"stablehlo.dynamic_approx_top_k", ToApproxTopK},
    {"stablehlo.dynamic_reduce_window", ToReduceWindow},
    {"stablehlo.dynamic_rng_bit_generator", ToRngBitGenerator},
    {"stablehlo.dynamic_top_k", ToTopK},
};

template <typename Key, size_t kSize>
MakeStaticFunction FindIn(const Row<Key> (&rows)[kSize], Key key) {
  const Row<Key>* row = std::ranges::find(rows, key, &Row<Key>::key);
  return row == std::end(rows) ? nullptr : row->make_static;
}

MakeStaticFunction HowToMakeStatic(const Op& op) {
  if (op.kind != OpKind::kCustomCall) return FindIn(kOps, op.kind);
  return FindIn(kCustomCalls, op.attributes.String("call_target_name"));
}

bool HasShapeOperands(const Op& op) {
  return op.kind == OpKind::kCustomCall && op.attributes.Has(kShapeOperands);
}

}  // namespace

bool TakesSizes(const Op& op) { return HowToMakeStatic(op) != nullptr || HasShapeOperands(op); }

bool SetsSizeAtRunTime(const Op& op, const Function& function, const KnownValues& known) {
  if (op.kind == OpKind::kDynamicReshape) return op.attributes.Has(kDynamicAxesAttribute);
  if (op.kind != OpKind::kSetDimensionSize) return false;
  const std::optional<Dims> size = known.Ints(op.operands[1]);
  const Dims& declared = function.value_types[op.results[0]].shape.dims;
  const uint64_t axis = op.attributes.Int("dimension");
  if (!size || size->size() != 1 || axis >= declared.size()) return true;
  return declared[axis] != kDynamicSize && declared[axis] != size->front();
}

absl::Status MakeStatic(Op& op, Function& function, const KnownValues& known) {
  const Site site{op, function, known};
  if (HasShapeOperands(op)) TENON_RETURN_IF_ERROR(TakeShapeOperands(site));
  const MakeStaticFunction make_static = HowToMakeStatic(op);
  if (make_static == nullptr) return absl::OkStatus();
  return op.operands.empty() ? Invalid("it has no operand") : make_static(site);
}

void InferGatherSizes(const Op& op, Function& function) {
  const Attributes& attributes = op.attributes;
  const auto without = [](const Dims& sizes, const Dims& axes) {
    Dims rest;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (std::ranges::count(axes, axis) == 0) rest.push_back(sizes[axis]);
    }
    return rest;
  };
  Dims dims = without(function.value_types[op.operands[1]].shape.dims,
                      {attributes.Int("index_vector_dim")});
  const Dims window = without(
      attributes.Ints("slice_sizes"),
      Concat(attributes.Ints("collapsed_slice_dims"), attributes.Ints("operand_batching_dims")));
  const Dims axes = attributes.Ints("offset_dims");
  for (size_t i = 0; i < std::min(axes.size(), window.size()); ++i) {
    dims.insert(dims.begin() + std::min<uint64_t>(axes[i], dims.size()), window[i]);
  }
  FillDynamicSizes(function.value_types[op.results[0]], {.shape = {.dims = dims}});
}

}  // namespace tenon::hlo
