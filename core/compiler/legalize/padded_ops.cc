#include "core/compiler/legalize/padded_ops.h"

#include <algorithm>
#include <limits>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/stablehlo/checks/op_view.h"
#include "core/compiler/stablehlo/dynamic_axes.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo {
namespace {

bool Contains(const Dims& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

Dims AxesExcept(int64_t rank, const Dims& excluded) {
  Dims axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!Contains(excluded, axis)) axes.push_back(axis);
  }
  return axes;
}

// An op that has a padded operand. Operands are named by their numbers.
struct Site {
  Op& op;
  PaddedBuilder& b;
  const std::vector<Sizes>& sizes;
  Dims bounds;  // Of the results.
  Sizes result;

  int64_t Int(AttributeName name) const { return op.attributes.Int(name); }
  Dims Ints(AttributeName name) const { return op.attributes.Ints(name); }
  Shape ShapeOf(int operand) const { return b.ShapeOf(op.operands[operand]); }
  Dims AxesOf(int operand, const Dims& except = {}) const {
    return AxesExcept(ShapeOf(operand).rank(), except);
  }
  ValueId Zero(int operand) const { return b.Scalar(ShapeOf(operand).type, 0); }

  // Each of the operand's axes `from` becomes the result's axis in the same place of `to`.
  void Carry(int operand, const Dims& from, const Dims& to) {
    for (size_t i = 0; i < from.size(); ++i) {
      result[to[i]] = b.Join(result[to[i]], sizes[operand][from[i]]);
    }
  }

  // The same for those that are taken whole. A part of an axis has the size that the op gives it.
  void CarryWhole(int operand, const Dims& from, const Dims& to) {
    const Dims own = ShapeOf(operand).dims;
    for (size_t i = 0; i < from.size(); ++i) {
      if (own[from[i]] == bounds[to[i]]) Carry(operand, {from[i]}, {to[i]});
    }
  }

  // Puts `filler` in the operand's padding along `axes`.
  void Fill(int operand, const Dims& axes, ValueId filler) const {
    Sizes chosen(sizes[operand].size(), kAtBound);
    for (const int64_t axis : axes) chosen[axis] = sizes[operand][axis];
    op.operands[operand] = b.Fill(op.operands[operand], chosen, filler);
  }

  // Puts zeros past the common size of each pair of axes, of the first two operands.
  void ZeroFactors(const Dims& left_axes, const Dims& right_axes) const {
    Sizes left(sizes[0].size(), kAtBound);
    Sizes right(sizes[1].size(), kAtBound);
    for (size_t i = 0; i < left_axes.size(); ++i) {
      const ValueId size = b.Join(sizes[0][left_axes[i]], sizes[1][right_axes[i]]);
      left[left_axes[i]] = size;
      right[right_axes[i]] = size;
    }
    op.operands[0] = b.Fill(op.operands[0], left, Zero(0));
    op.operands[1] = b.Fill(op.operands[1], right, Zero(1));
  }

  absl::Status ExpectStatic(int operand, const Dims& axes) const {
    for (const int64_t axis : axes) {
      if (sizes[operand][axis] == kAtBound) continue;
      return Unimplemented(
          "axis %d of operand %d has a size that is known only at run time, which this op does not "
          "take there. Pad the array to a fixed size first",
          axis, operand);
    }
    return absl::OkStatus();
  }

  // The op gives `value` in place of what it computed.
  void Become(ValueId value) const {
    op = {.kind = OpKind::kReshape,
          .operands = {value},
          .results = op.results,
          .location = op.location};
  }
};

// The length of an axis with `interior` elements between neighbours, and `edges` more in all.
ValueId PaddedLength(PaddedBuilder& b, ValueId size, int64_t edges, int64_t interior) {
  const ValueId gaps = b.Apply(OpKind::kMaximum, b.Add(size, b.Index(-1)), b.Index(0));
  return b.Add(b.Add(size, b.Index(edges)), b.Multiply(gaps, b.Index(interior)));
}

// How many windows fit along the axis `i` of `window`, where the array has `size` elements.
ValueId WindowCount(PaddedBuilder& b, ValueId size, const Window& window, size_t i, int64_t bound) {
  if (size == kAtBound) return kAtBound;
  const int64_t edges = window.padding[2 * i] + window.padding[2 * i + 1];
  const int64_t extent = (window.sizes[i] - 1) * window.window_dilations[i] + 1;
  const int64_t stride = window.strides[i];
  const ValueId room = PaddedLength(b, size, edges - extent + stride, window.base_dilations[i] - 1);
  return b.Clamp(b.Divide(room, b.Index(stride)), bound);
}

// Each operand's axes are the result's first ones. A bitcast adds or drops the last.
absl::Status Elementwise(Site& site) {
  for (int i = 0; i < std::ssize(site.sizes); ++i) {
    const Dims dropped = {std::ssize(site.bounds)};
    const Dims axes = site.AxesOf(i, dropped);
    site.Carry(i, axes, axes);
  }
  return absl::OkStatus();
}

absl::Status BroadcastInDim(Site& site) {
  site.CarryWhole(0, site.AxesOf(0), site.Ints("broadcast_dimensions"));
  return absl::OkStatus();
}

absl::Status Transpose(Site& site) {
  site.Carry(0, site.Ints("permutation"), site.AxesOf(0));
  return absl::OkStatus();
}

absl::Status Reverse(Site& site) {
  PaddedBuilder& b = site.b;
  Dims static_axes;
  for (const int64_t axis : site.Ints("dimensions")) {
    const ValueId size = site.sizes[0][axis];
    if (size == kAtBound || site.bounds[axis] == 0) {
      static_axes.push_back(axis);
      continue;
    }
    const ValueId last = b.Add(size, b.Index(-1));
    const ValueId positions = b.Apply(OpKind::kSubtract, last, b.Iota({site.bounds[axis]}, 0));
    site.op.operands[0] = b.Take(site.op.operands[0], axis, positions);
  }
  site.op.attributes.Set("dimensions", Attribute::Ints(static_axes));
  return Elementwise(site);
}

// Each operand overwrites the padding of the one before.
absl::Status Concatenate(Site& site) {
  PaddedBuilder& b = site.b;
  const int64_t axis = site.Int("dimension");
  const Dims others = site.AxesOf(0, {axis});
  for (int i = 0; i < std::ssize(site.sizes); ++i) site.Carry(i, others, others);
  const auto is_whole = [&](const Sizes& sizes) { return sizes[axis] == kAtBound; };
  if (std::ranges::all_of(site.sizes, is_whole)) return absl::OkStatus();

  const Type type = TensorType(site.ShapeOf(0).type, site.bounds);
  ValueId joined = b.Emit(OpKind::kBroadcast, {site.Zero(0)}, type,
                          {{"broadcast_sizes", Attribute::Ints(site.bounds)}});
  const ValueId zero = b.Index(0);
  ValueId end = zero;
  for (int i = 0; i < std::ssize(site.sizes); ++i) {
    std::vector<ValueId> operands = {joined, site.op.operands[i]};
    for (const int64_t own : site.AxesOf(0)) operands.push_back(own == axis ? end : zero);
    joined = b.Emit(OpKind::kDynamicUpdateSlice, std::move(operands), type);
    end = b.Add(end, b.SizeOrBound(site.sizes[i][axis], site.ShapeOf(i).dims[axis]));
  }
  site.result[axis] = end;
  site.Become(joined);
  return absl::OkStatus();
}

// As in XLA, a slice of one element is an index, and has a static size.
absl::Status Slice(Site& site) {
  PaddedBuilder& b = site.b;
  const Dims starts = site.Ints("start_indices");
  const Dims strides = site.Ints("strides");
  for (const int64_t axis : site.AxesOf(0)) {
    const ValueId size = site.sizes[0][axis];
    if (size == kAtBound || site.bounds[axis] == 1) continue;
    const ValueId room = b.Add(size, b.Index(strides[axis] - 1 - starts[axis]));
    site.result[axis] = b.Clamp(b.Divide(room, b.Index(strides[axis])), site.bounds[axis]);
  }
  return absl::OkStatus();
}

absl::Status Pad(Site& site) {
  const Dims low = site.Ints("edge_padding_low");
  const Dims high = site.Ints("edge_padding_high");
  const Dims interior = site.Ints("interior_padding");
  site.Fill(0, site.AxesOf(0), site.op.operands[1]);
  for (const int64_t axis : site.AxesOf(0)) {
    const ValueId size = site.sizes[0][axis];
    if (size == kAtBound) continue;
    const ValueId length = PaddedLength(site.b, size, low[axis] + high[axis], interior[axis]);
    site.result[axis] = site.b.Clamp(length, site.bounds[axis]);
  }
  return absl::OkStatus();
}

absl::Status DynamicSlice(Site& site) {
  site.CarryWhole(0, site.AxesOf(0), site.AxesOf(0));
  return absl::OkStatus();
}

// The update's padding becomes what it would have overwritten.
absl::Status DynamicUpdateSlice(Site& site) {
  const Dims axes = site.AxesOf(0);
  site.Carry(0, axes, axes);
  if (AreAtBounds(site.sizes[1])) return absl::OkStatus();
  const Shape update = site.ShapeOf(1);
  for (const int64_t axis : axes) {
    if (site.result[axis] == kAtBound) site.CarryWhole(1, {axis}, {axis});
  }
  std::vector<ValueId> operands = site.op.operands;
  operands.erase(operands.begin() + 1);
  const ValueId before =
      site.b.Emit(OpKind::kDynamicSlice, std::move(operands), TensorType(update.type, update.dims),
                  {{"slice_sizes", Attribute::Ints(update.dims)}});
  site.Fill(1, axes, before);
  return absl::OkStatus();
}

// The result's axis that takes over the run-time size of the operand's axis `axis`. The two
// overlap in memory; or, if the bound is 1, touch. HLO says which of several it is.
std::optional<int64_t> FindHeir(const Site& site, int64_t axis) {
  const Dims from = site.ShapeOf(0).dims;
  const int64_t start = Product(absl::MakeSpan(from).first(axis));
  const int64_t end = start * from[axis];
  const Dims declared = site.Ints(kDynamicAxesAttribute);
  std::optional<int64_t> heir;
  int64_t own_start = 1;
  for (int64_t own = 0; own < std::ssize(site.bounds); own_start *= site.bounds[own++]) {
    const int64_t own_end = own_start * site.bounds[own];
    const bool overlaps = std::max(start, own_start) < std::min(end, own_end);
    const bool touches = own_start <= end && start <= own_end;
    if (Contains(declared, own) && (overlaps || (touches && start == end))) return own;
    if (overlaps && !heir) heir = own;
  }
  if (declared.size() == 1 && start != end) return declared[0];
  return heir;
}

absl::Status Reshape(Site& site) {
  PaddedBuilder& b = site.b;
  const Dims from = site.ShapeOf(0).dims;
  for (const int64_t axis : site.AxesOf(0)) {
    const ValueId size = site.sizes[0][axis];
    if (size == kAtBound || from[axis] == 0) continue;
    const std::optional<int64_t> heir = FindHeir(site, axis);
    if (!heir || static_cast<uint64_t>(*heir) >= site.bounds.size()) continue;
    const ValueId whole = b.SizeOrBound(site.result[*heir], site.bounds[*heir]);
    site.result[*heir] = b.Divide(b.Multiply(whole, size), b.Index(from[axis]));
  }
  site.Become(b.Repad(site.op.operands[0], site.sizes[0], site.bounds, site.result));
  return absl::OkStatus();
}

absl::Status DynamicReshape(Site& site) {
  if (!site.op.attributes.Has(kDynamicAxesAttribute)) return Reshape(site);
  PaddedBuilder& b = site.b;
  const ValueId given = b.Convert(site.op.operands[1], ElementType::kI64);
  for (int64_t axis = 0; axis < std::ssize(site.bounds); ++axis) {
    if (!Contains(site.Ints(kDynamicAxesAttribute), axis)) continue;
    site.result[axis] = b.Clamp(b.Take(given, 0, b.Index(axis)), site.bounds[axis]);
  }
  site.Become(b.Repad(site.op.operands[0], site.sizes[0], site.bounds, site.result));
  return absl::OkStatus();
}

// The initial value is the combiner's identity, so it can stand for the padding.
absl::Status Reduce(Site& site) {
  const int count = std::ssize(site.op.results);
  const Dims reduced = site.Ints("dimensions");
  for (int i = 0; i < count; ++i) {
    site.Fill(i, reduced, site.op.operands[count + i]);
    site.Carry(i, site.AxesOf(i, reduced), AxesExcept(std::ssize(site.bounds), {}));
  }
  return absl::OkStatus();
}

absl::Status ReduceWindow(Site& site) {
  const Window window = {site.Ints("window_dimensions"), site.Ints("window_strides"),
                         site.Ints("padding"), site.Ints("base_dilations"),
                         site.Ints("window_dilations")};
  const int count = std::ssize(site.op.results);
  for (int i = 0; i < count; ++i) {
    site.Fill(i, site.AxesOf(i), site.op.operands[count + i]);
    site.Carry(i, site.AxesOf(i), site.AxesOf(i));
  }
  for (const int64_t axis : site.AxesOf(0)) {
    site.result[axis] = WindowCount(site.b, site.result[axis], window, axis, site.bounds[axis]);
  }
  return absl::OkStatus();
}

// Only along the axes that the window leaves alone, such as the batch.
absl::Status SelectAndScatter(Site& site) {
  const Dims extents = site.Ints("window_dimensions");
  const Dims source = site.ShapeOf(1).dims;
  for (const int64_t axis : site.AxesOf(0)) {
    if (extents[axis] == 1 && source[axis] == site.bounds[axis]) continue;
    TENON_RETURN_IF_ERROR(site.ExpectStatic(0, {axis}));
    TENON_RETURN_IF_ERROR(site.ExpectStatic(1, {axis}));
  }
  return Elementwise(site);
}

// One more operand marks the padding, which sorts last.
absl::Status Sort(Site& site) {
  TENON_RETURN_IF_ERROR(Elementwise(site));
  const int64_t axis = site.Int("dimension");
  if (site.result[axis] == kAtBound) return absl::OkStatus();
  PaddedBuilder& b = site.b;
  site.op.operands.push_back(b.IsLess(b.Iota(site.bounds, axis), site.result[axis]));
  site.op.results.push_back(b.NewValue({ElementType::kBool, site.bounds}));

  Region& comparator = site.op.regions[0];
  const ValueId left_is_inside = b.NewValue({ElementType::kBool});
  const ValueId right_is_inside = b.NewValue({ElementType::kBool});
  comparator.arguments.insert(comparator.arguments.end(), {left_is_inside, right_is_inside});
  PaddedBuilder inner = b.In(comparator);
  comparator.results[0] = inner.Select(inner.Apply(OpKind::kAnd, left_is_inside, right_is_inside),
                                       comparator.results[0], left_is_inside);
  return absl::OkStatus();
}

uint64_t LowestBits(ElementType type) {
  if (IsFloat(type)) return EncodeFloat(type, -std::numeric_limits<double>::infinity());
  return IsSigned(type) ? uint64_t{1} << (Info(type).bits - 1) : 0;
}

// Of equal elements the first is taken, so the padding comes last.
absl::Status TopK(Site& site) {
  const int64_t last = std::ssize(site.bounds) - 1;
  const ElementType type = site.ShapeOf(0).type;
  site.Fill(0, {last}, site.b.Scalar(type, LowestBits(type)));
  site.result = site.sizes[0];
  ValueId& count = site.result[last];
  if (count != kAtBound) count = site.b.Clamp(count, site.bounds[last]);
  return absl::OkStatus();
}

absl::Status DotGeneral(Site& site) {
  const Dims batches[] = {site.Ints("lhs_batching_dimensions"),
                          site.Ints("rhs_batching_dimensions")};
  const Dims summed[] = {site.Ints("lhs_contracting_dimensions"),
                         site.Ints("rhs_contracting_dimensions")};
  site.ZeroFactors(summed[0], summed[1]);
  int64_t next = std::ssize(batches[0]);
  for (const int side : {0, 1}) {
    site.Carry(side, batches[side], AxesExcept(std::ssize(batches[side]), {}));
    for (const int64_t axis : site.AxesOf(side, Concat(batches[side], summed[side]))) {
      site.Carry(side, {axis}, {next++});
    }
  }
  return absl::OkStatus();
}

absl::Status Convolution(Site& site) {
  const int64_t batch = site.Int("input_batch_dimension");
  const int64_t features = site.Int("input_feature_dimension");
  const int64_t inputs = site.Int("kernel_input_feature_dimension");
  const Dims taps = site.Ints("kernel_spatial_dimensions");
  TENON_RETURN_IF_ERROR(site.ExpectStatic(1, taps));
  if (site.Int("batch_group_count") > 1) TENON_RETURN_IF_ERROR(site.ExpectStatic(0, {batch}));
  if (site.Int("feature_group_count") > 1) {
    TENON_RETURN_IF_ERROR(site.ExpectStatic(0, {features}));
    TENON_RETURN_IF_ERROR(site.ExpectStatic(1, {inputs}));
  }
  site.ZeroFactors({features}, {inputs});
  site.Carry(0, {batch}, {site.Int("output_batch_dimension")});
  site.Carry(1, {site.Int("kernel_output_feature_dimension")},
             {site.Int("output_feature_dimension")});

  const Dims from = site.Ints("input_spatial_dimensions");
  const Dims to = site.Ints("output_spatial_dimensions");
  const Window window = {SizesOf(site.ShapeOf(1), taps), site.Ints("window_strides"),
                         site.Ints("padding"), site.Ints("lhs_dilation"),
                         site.Ints("rhs_dilation")};
  site.Fill(0, from, site.Zero(0));
  for (size_t i = 0; i < from.size(); ++i) {
    site.result[to[i]] = WindowCount(site.b, site.sizes[0][from[i]], window, i, site.bounds[to[i]]);
  }
  return absl::OkStatus();
}

absl::Status Gather(Site& site) {
  const Dims window = site.Ints("offset_dims");
  const Dims dropped =
      Concat(site.Ints("collapsed_slice_dims"), site.Ints("operand_batching_dims"));
  site.CarryWhole(0, site.AxesOf(0, dropped), window);
  site.Carry(1, site.AxesOf(1, {site.Int("index_vector_dim")}),
             AxesExcept(std::ssize(site.bounds), window));
  return absl::OkStatus();
}

// An update that is padding is sent out of bounds, where it is dropped.
void DropPaddedUpdates(Site& site, int indices) {
  PaddedBuilder& b = site.b;
  const Dims own = site.AxesOf(indices, {site.Int("index_vector_dim")});
  Sizes sizes = site.sizes[indices];
  for (int updates = indices + 1; updates < std::ssize(site.sizes); ++updates) {
    const Dims theirs = site.AxesOf(updates, site.Ints("update_window_dims"));
    for (size_t i = 0; i < own.size(); ++i) {
      sizes[own[i]] = b.Join(sizes[own[i]], site.sizes[updates][theirs[i]]);
    }
  }
  if (AreAtBounds(sizes)) return;
  ValueId& operand = site.op.operands[indices];
  operand = b.Fill(b.Convert(operand, ElementType::kI64), sizes, b.Index(kMaxTensorBytes));
  site.op.attributes.Set("indices_are_sorted", Attribute::Bool(false));
  site.op.attributes.Set("unique_indices", Attribute::Bool(false));
}

absl::Status Scatter(Site& site) {
  const int count = std::ssize(site.op.results);
  const Dims window = site.Ints("update_window_dims");
  const Dims covered =
      site.AxesOf(0, Concat(site.Ints("inserted_window_dims"), site.Ints("input_batching_dims")));
  for (int i = 0; i < count; ++i) {
    const int updates = count + 1 + i;
    for (size_t k = 0; k < window.size(); ++k) {
      if (site.ShapeOf(updates).dims[window[k]] == site.bounds[covered[k]]) continue;
      TENON_RETURN_IF_ERROR(site.ExpectStatic(updates, {window[k]}));
    }
    site.Carry(i, site.AxesOf(i), site.AxesOf(i));
    site.Carry(updates, window, covered);
  }
  DropPaddedUpdates(site, count);
  return absl::OkStatus();
}

// For an op on the last `inner` axes of a batch of arrays.
absl::Status OverBatches(Site& site, int64_t inner) {
  const Dims batch = AxesExcept(std::ssize(site.bounds) - inner, {});
  for (int i = 0; i < std::ssize(site.sizes); ++i) {
    TENON_RETURN_IF_ERROR(site.ExpectStatic(i, site.AxesOf(i, batch)));
    site.Carry(i, batch, batch);
  }
  return absl::OkStatus();
}

absl::Status OverMatrices(Site& site) { return OverBatches(site, 2); }
absl::Status Fft(Site& site) { return OverBatches(site, std::ssize(site.Ints("fft_length"))); }

absl::Status Refuse(Site& site) {
  for (int i = 0; i < std::ssize(site.sizes); ++i) {
    TENON_RETURN_IF_ERROR(site.ExpectStatic(i, AxesExcept(std::ssize(site.sizes[i]), {})));
  }
  return absl::OkStatus();
}

struct Row {
  OpKind kind;
  absl::Status (*adapt)(Site&);
};

constexpr Row kRows[] = {
    {OpKind::kBitcastConvert, Elementwise},
    {OpKind::kBroadcastInDim, BroadcastInDim},
    {OpKind::kChloTopK, TopK},
    {OpKind::kCholesky, OverMatrices},
    {OpKind::kConcatenate, Concatenate},
    {OpKind::kConvolution, Convolution},
    {OpKind::kDotGeneral, DotGeneral},
    {OpKind::kDynamicReshape, DynamicReshape},
    {OpKind::kDynamicSlice, DynamicSlice},
    {OpKind::kDynamicUpdateSlice, DynamicUpdateSlice},
    {OpKind::kFft, Fft},
    {OpKind::kGather, Gather},
    {OpKind::kMap, Elementwise},
    {OpKind::kPad, Pad},
    {OpKind::kReduce, Reduce},
    {OpKind::kReduceWindow, ReduceWindow},
    {OpKind::kReshape, Reshape},
    {OpKind::kReverse, Reverse},
    {OpKind::kScatter, Scatter},
    {OpKind::kSelectAndScatter, SelectAndScatter},
    {OpKind::kSlice, Slice},
    {OpKind::kSort, Sort},
    {OpKind::kTranspose, Transpose},
    {OpKind::kTriangularSolve, OverMatrices},
};

}  // namespace

absl::StatusOr<Sizes> AdaptToPadding(Op& op, const std::vector<Sizes>& operands,
                                     PaddedBuilder& builder) {
  const Dims bounds = op.results.empty() ? Dims() : builder.ShapeOf(op.results[0]).dims;
  Site site{op, builder, operands, bounds, Sizes(bounds.size(), kAtBound)};
  const Row* row = std::ranges::find(kRows, op.kind, &Row::kind);
  const auto adapt = row != std::end(kRows)   ? row->adapt
                     : IsElementwise(op.kind) ? Elementwise
                                              : Refuse;
  TENON_RETURN_IF_ERROR(adapt(site));
  return std::move(site.result);
}

}  // namespace tenon::hlo
