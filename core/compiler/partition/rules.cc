// The table of rules, and those of the ops that run on tiles as they would on whole arrays.
#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/partition/custom_calls.h"
#include "core/compiler/partition/families.h"

namespace tenon::partition {
namespace {

using enum Factor::Kind;

// An axis whose size differs between the arrays is whole.
void Alike(RuleBuilder& b) {
  b.TieAlike([](int) { return true; });
}

void AlongDimension(RuleBuilder& b) {
  b.TieAlike([&](int axis) { return axis != b.Int("dimension"); });
}

void AllGather(RuleBuilder& b) {
  b.TieAlike([&](int axis) { return axis != b.Int("all_gather_dim"); });
}

void AllToAll(RuleBuilder& b) {
  b.TieAlike([&](int axis) {
    return axis != b.Int("split_dimension") && axis != b.Int("concat_dimension");
  });
}

template <int kWholeAxes>
void Batched(RuleBuilder& b) {
  b.TieAlike([&](int axis) { return axis < b.rank(0) - kWholeAxes; });
}

// JAX says so of its calls for linear algebra.
int BatchAxesOfCall(const hlo::Op& op) {
  const absl::string_view text =
      op.attributes.Dictionary("mhlo.frontend_attributes").String("num_batch_dims");
  int count = 0;
  return op.kind == OpKind::kCustomCall && absl::SimpleAtoi(text, &count) ? count : 0;
}

void BatchedCall(RuleBuilder& b) {
  b.TieAlike([&](int axis) { return axis < BatchAxesOfCall(b.op); });
}

void ApproxTopK(RuleBuilder& b) {
  const int64_t reduced = BackendConfig(b.op).Int("reduction_dim");
  b.TieAlike([&](int axis) { return axis != reduced; });
}

void Fft(RuleBuilder& b) {
  b.TieAlike([&](int axis) { return axis + b.Ints("fft_length").size() < b.rank(0); });
}

// A cast between widths adds or drops a last axis, which has to stay whole.
void BitcastConvert(RuleBuilder& b) {
  b.TieAlike([&](int axis) { return axis < std::min(b.rank(0), b.rank(1)); });
}

void Transpose(RuleBuilder& b) {
  const Dims permutation = b.Ints("permutation");
  for (int axis = 0; axis < b.rank(1); ++axis) b.Tie({{0, permutation[axis]}, {1, axis}});
}

void BroadcastInDim(RuleBuilder& b) {
  const Dims axes = b.Ints("broadcast_dimensions");
  for (int axis = 0; axis < b.rank(1); ++axis) {
    const int64_t from = std::ranges::find(axes, axis) - axes.begin();
    if (from < b.rank(0) && b.dims(0)[from] == b.dims(1)[axis]) {
      b.Tie({{0, from}, {1, axis}});
    } else {
      b.Tie({{1, axis}});
    }
  }
}

void DotGeneral(RuleBuilder& b) {
  const Dims batch[] = {b.Ints("lhs_batching_dimensions"), b.Ints("rhs_batching_dimensions")};
  const Dims summed[] = {b.Ints("lhs_contracting_dimensions"),
                         b.Ints("rhs_contracting_dimensions")};
  int next = 0;
  for (size_t i = 0; i < batch[0].size(); ++i) {
    b.Tie({{0, batch[0][i]}, {1, batch[1][i]}, {2, next++}});
  }
  for (const int side : {0, 1}) {
    for (const int64_t axis : Others(b.rank(side), batch[side], summed[side])) {
      b.Tie({{side, axis}, {2, next++}});
    }
  }
  for (size_t i = 0; i < summed[0].size(); ++i) {
    b.Tie({{0, summed[0][i]}, {1, summed[1][i]}}, kReduced);
  }
}

// The ragged axis and the groups stay whole, as does an axis outside the batch along which the
// groups may differ.
void RaggedDot(RuleBuilder& b) {
  const Dims batch[] = {b.Ints("lhs_batching_dimensions"), b.Ints("rhs_batching_dimensions")};
  const Dims summed[] = {b.Ints("lhs_contracting_dimensions"),
                         b.Ints("rhs_contracting_dimensions")};
  const int64_t ragged = b.Ints("lhs_ragged_dimensions")[0];
  const int outer = b.rank(2) - 1;
  const auto is_whole = [&](int64_t axis) { return axis == ragged || outer > batch[0].size(); };
  int next = Has(summed[0], ragged) ? 1 : 0;
  for (int i = 0; i < batch[0].size(); ++i) {
    std::vector<ArrayAxis> axes = {{0, batch[0][i]}, {1, batch[1][i]}, {3, next++}};
    if (i < outer) axes.push_back({2, i});
    b.Tie(axes);
  }
  for (const int64_t axis : Others(b.rank(0), batch[0], summed[0])) {
    b.Tie({{0, axis}, {3, next++}}, is_whole(axis) ? kWhole : kParallel);
  }
  for (const int64_t axis : Others(b.rank(1), batch[1], summed[1])) {
    if (!Has(b.Ints("rhs_group_dimensions"), axis)) b.Tie({{1, axis}, {3, next++}});
  }
  for (size_t i = 0; i < summed[0].size(); ++i) {
    b.Tie({{0, summed[0][i]}, {1, summed[1][i]}}, is_whole(summed[0][i]) ? kWhole : kReduced);
  }
}

// Padding along a summed axis must add nothing.
Values WriteContraction(Site& site) {
  for (const int64_t axis : site.Ints("lhs_contracting_dimensions")) site.ZeroPadding(0, axis);
  for (const int64_t axis : site.Ints("rhs_contracting_dimensions")) site.ZeroPadding(1, axis);
  return WriteAsItIs(site);
}

// Between floats it is linear, but for its rounding.
void Convert(RuleBuilder& b) {
  Alike(b);
  b.rule.is_linear = IsFloat(b.shape(0).type) && IsFloat(b.shape(b.result()).type);
}

struct Row {
  OpKind kind;
  void (*build)(RuleBuilder&);
  Writer write = WriteAsItIs;
  bool is_linear = false;
  absl::string_view target;  // Of a custom call.
};

constexpr bool kLinear = true;

constexpr Row kRows[] = {
    {OpKind::kCustomCall, ApproxTopK, WriteAsItIs, !kLinear, "ApproxTopK"},
    {OpKind::kCustomCall, Alike, WriteAsItIs, kLinear, "LayoutConstraint"},
    {OpKind::kCustomCall, Alike, WriteAsItIs, kLinear, "annotate_device_placement"},
    {OpKind::kAdd, Alike, WriteAsItIs, kLinear},
    {OpKind::kAllGather, AllGather},
    {OpKind::kAllReduce, Alike},
    {OpKind::kAllToAll, AllToAll},
    {OpKind::kBitcastConvert, BitcastConvert},
    {OpKind::kBroadcastInDim, BroadcastInDim, WriteAsItIs, kLinear},
    {OpKind::kChloRaggedDot, RaggedDot, WriteContraction},
    {OpKind::kChloTopK, TopKRule, WriteTopK},
    {OpKind::kCholesky, Batched<2>},
    {OpKind::kCollectivePermute, Alike},
    {OpKind::kConcatenate, ConcatenateRule, WriteConcatenate, kLinear},
    {OpKind::kConvert, Convert},
    {OpKind::kConvolution, ConvolutionRule, WriteConvolution},
    {OpKind::kDotGeneral, DotGeneral, WriteContraction},
    {OpKind::kDynamicSlice, DynamicSliceRule, WriteDynamicSlice, kLinear},
    {OpKind::kDynamicUpdateSlice, DynamicUpdateSliceRule, WriteDynamicUpdateSlice, kLinear},
    {OpKind::kFft, Fft},
    {OpKind::kGather, GatherRule, WriteGather},
    {OpKind::kMap, Alike},
    {OpKind::kNegate, Alike, WriteAsItIs, kLinear},
    {OpKind::kPad, PadRule, WritePad},
    {OpKind::kReduce, ReduceRule, WriteReduce},
    {OpKind::kReduceScatter, Alike},
    {OpKind::kReduceWindow, ReduceWindowRule, WriteReduceWindow},
    {OpKind::kReshape, ReshapeRule, WriteReshape, kLinear},
    {OpKind::kReverse, ReverseRule, WriteReverse, kLinear},
    {OpKind::kScatter, ScatterRule, WriteScatter},
    {OpKind::kSdyPropagationBarrier, Alike, WriteAsItIs, kLinear},
    {OpKind::kSdyReshard, Alike, WriteAsItIs, kLinear},
    {OpKind::kSdyShardingConstraint, Alike, WriteAsItIs, kLinear},
    {OpKind::kSelectAndScatter, SelectAndScatterRule, WriteSelectAndScatter},
    {OpKind::kSlice, SliceRule, WriteSlice, kLinear},
    {OpKind::kSort, AlongDimension},
    {OpKind::kSubtract, Alike, WriteAsItIs, kLinear},
    {OpKind::kTranspose, Transpose, WriteAsItIs, kLinear},
    {OpKind::kTriangularSolve, Batched<2>},
};

std::optional<Row> FindRow(const hlo::Op& op) {
  const absl::string_view target =
      op.kind == OpKind::kCustomCall ? op.attributes.String("call_target_name") : "";
  const Row* row = std::ranges::find_if(
      kRows, [&](const Row& one) { return one.kind == op.kind && one.target == target; });
  if (row != std::end(kRows)) return *row;
  if (HasCustomPartitioner(op)) return Row{op.kind, StatedRule};
  if (BatchAxesOfCall(op) > 0) return Row{op.kind, BatchedCall};
  if (IsElementwise(op.kind)) return Row{op.kind, Alike};
  return std::nullopt;
}

}  // namespace

std::optional<Rule> RuleFor(const hlo::Function& function, const hlo::Op& op) {
  const std::optional<Row> row = FindRow(op);
  if (!row) return std::nullopt;
  RuleBuilder builder(function, op);
  row->build(builder);
  builder.rule.is_linear |= row->is_linear;
  builder.rule.write = row->write;
  return builder.Finish();
}

Rule SameSharding(const hlo::Function& function, const std::vector<hlo::ValueId>& values) {
  const hlo::Op op{.operands = values};
  RuleBuilder builder(function, op);
  Alike(builder);
  return builder.Finish();
}

}  // namespace tenon::partition
