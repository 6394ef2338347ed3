// Pads, windowed reductions and convolutions along a divided axis. Each device fetches the stretch
// of the input that its windows cover, padding included, and runs the op on that.
#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>

#include "core/compiler/partition/families.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::partition {
namespace {

using enum Factor::Kind;

// For a positive `b`.
int64_t DivideDown(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
int64_t DivideUp(int64_t a, int64_t b) { return -DivideDown(-a, b); }

// The stretch that `count` points cover, if they lie `distance` apart.
int64_t Span(int64_t count, int64_t distance) { return (count - 1) * distance + 1; }

// What an op does to an axis of its input before it lays windows on it.
struct Padding {
  int64_t low = 0;
  int64_t high = 0;
  int64_t dilation = 1;
};

// Of the padded input, each device needs `length` elements, and its neighbour those `step` further.
struct Stretch {
  Digits digits;
  int64_t step;
  int64_t length;
};

// Replaces an operand with what this device needs of it. Returns the padding that is left to do.
Padding FetchStretch(Site& site, int operand, int axis, const Padding& padding,
                     const Stretch& stretch, ValueId fill) {
  DeviceOps& emit = site.emit;
  const int64_t dilation = padding.dilation;
  const bool is_in_phase = stretch.step % dilation == 0;
  Windows windows = EvenlySpaced(stretch.digits, -padding.low, stretch.step, 0);
  Dims phases;  // From the start of each stretch to its first element of the input.
  for (int64_t& start : windows.starts) {
    const int64_t first = DivideUp(start, dilation);
    phases.push_back(first * dilation - start);
    start = first;
  }
  const int64_t after_phase = stretch.length - std::ranges::min(phases);
  windows.length = std::max<int64_t>(DivideUp(after_phase, dilation), 1);
  ValueId& value = site.operand(operand);
  value = Fetch(emit, site.Held(operand, axis), windows, fill);
  const int64_t rest = stretch.length - Span(windows.length, dilation);
  if (is_in_phase && rest >= phases[0]) return {phases[0], rest - phases[0], dilation};

  const int64_t low = dilation - 1;
  const ValueId dilated = emit.Pad(value, fill, axis, low, std::max<int64_t>(rest, 0), low);
  const ValueId start =
      emit.OwnIndex(stretch.digits, [&](int64_t position) { return low - phases[position]; });
  value = emit.DynamicSlice(dilated, axis, start, stretch.length);
  return {};
}

void SetPadding(Site& site, int entry, const Padding& padding, hlo::AttributeName dilations) {
  site.SetEntry("padding", 2 * entry, padding.low);
  site.SetEntry("padding", 2 * entry + 1, padding.high);
  site.SetEntry(dilations, entry, padding.dilation);
}

// Ties the axis that windows of `span` lie along to one that counts them.
Factor& TieWindows(RuleBuilder& b, const std::vector<ArrayAxis>& inputs,
                   const std::vector<ArrayAxis>& others, int64_t span) {
  const int64_t size = b.dims(inputs[0].array)[inputs[0].axis];
  Factor& factor = b.TieShifted(inputs, others, span - 1);
  // Windows over most of the axis would have each device fetch all of it.
  const bool is_local = span > 0 && 2 * span <= size;
  factor.most_parts = is_local ? std::min(factor.most_parts, kMaxRounds * size / span) : 1;
  return factor;
}

// How windows lie along one axis, in reduce_window or select_and_scatter.
struct WindowAxis {
  int64_t span;
  int64_t stride;
  Padding padding;
  bool is_dilated;

  bool IsTrivial() const {
    return span == 1 && stride == 1 && padding.low == 0 && padding.high == 0 && !is_dilated;
  }
};

WindowAxis ReadWindow(const hlo::Op& op, int axis) {
  const auto entry = [&](hlo::AttributeName name) {
    return op.attributes.Has(name) ? op.attributes.Ints(name)[axis] : 1;
  };
  const Dims padding = op.attributes.Ints("padding");
  return {Span(entry("window_dimensions"), entry("window_dilations")),
          entry("window_strides"),
          {padding[2 * axis], padding[2 * axis + 1], entry("base_dilations")},
          entry("window_dilations") > 1 || entry("base_dilations") > 1};
}

// The axis whose prefixes or suffixes are the windows, as in a cumulative sum.
std::optional<int> ScannedAxis(const hlo::Op& op, const Shape& input, const Shape& result) {
  if (op.results.size() != 1 || input != result) return std::nullopt;
  std::optional<int> scanned;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const WindowAxis window = ReadWindow(op, axis);
    if (window.IsTrivial()) continue;
    const auto [least, most] = std::minmax(window.padding.low, window.padding.high);
    const bool is_one_sided = least == 0 && most == window.span - 1;
    const bool is_dense = window.stride == 1 && !window.is_dilated;
    if (scanned || !is_one_sided || !is_dense || window.span < input.dims[axis]) return {};
    scanned = axis;
  }
  return scanned;
}

// One spatial axis of a convolution.
struct SpatialAxis {
  int64_t input;
  int64_t kernel;
  int64_t output;
  int64_t stride;
  int64_t kernel_dilation;
  bool is_reversed;
  Padding padding;
};

std::vector<SpatialAxis> ReadSpatialAxes(const hlo::Op& op) {
  const Dims padding = op.attributes.Ints("padding");
  std::vector<SpatialAxis> axes;
  for (size_t i = 0; 2 * i < padding.size(); ++i) {
    const auto entry = [&](hlo::AttributeName name) { return op.attributes.Ints(name)[i]; };
    axes.push_back({entry("input_spatial_dimensions"),
                    entry("kernel_spatial_dimensions"),
                    entry("output_spatial_dimensions"),
                    entry("window_strides"),
                    entry("rhs_dilation"),
                    entry("window_reversal") != 0,
                    {padding[2 * i], padding[2 * i + 1], entry("lhs_dilation")}});
  }
  return axes;
}

// In the gradient of a kernel, the kernel's place is taken by a whole image and the output is
// small. The devices then divide the sum, not the output.
void TieSpatialAxis(RuleBuilder& b, const SpatialAxis& axis) {
  const int64_t taps = b.dims(1)[axis.kernel];
  const int64_t outputs = b.dims(2)[axis.output];
  const int64_t dilation = axis.padding.dilation;
  if (taps == 0 || outputs == 0) return;
  if (outputs >= taps) {
    const int64_t span = CeilDiv(Span(taps, axis.kernel_dilation), dilation);
    TieWindows(b, {{0, axis.input}}, {{2, axis.output}}, span);
  } else if (!axis.is_reversed) {
    const int64_t span = CeilDiv(Span(outputs, axis.stride), dilation);
    TieWindows(b, {{0, axis.input}}, {{1, axis.kernel}}, span).kind = kReduced;
  }
}

// The infinity that a select_and_scatter selects last, if it sums the source and compares floats.
std::optional<double> NeverSelected(const hlo::Op& op, ElementType type) {
  const hlo::Op* select = OnlyOp(op.regions[0]);
  if (select == nullptr || select->kind != OpKind::kCompare) return std::nullopt;
  if (!IsFloat(type) || Info(type).format.specials != Specials::kIeee) return std::nullopt;
  const absl::string_view direction = select->attributes.String("comparison_direction");
  if (select->operands != op.regions[0].arguments) return std::nullopt;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (direction == "GE" || direction == "GT") return -kInfinity;
  if (direction == "LE" || direction == "LT") return kInfinity;
  return std::nullopt;
}

// The windows that cover each tile of the input, and any that is needed to begin before the tile.
Windows CoveringWindows(const WindowAxis& window, const Digits& digits, int64_t tile) {
  Windows covering = EvenlySpaced(digits, window.padding.low, tile, 0);
  for (int64_t& start : covering.starts) {
    const int64_t last = DivideDown(start + tile - 1, window.stride);
    start = std::min(DivideUp(start - window.span + 1, window.stride),
                     DivideDown(start, window.stride));
    covering.length = std::max(covering.length, last - start + 1);
  }
  return covering;
}

}  // namespace

void PadRule(RuleBuilder& b) {
  for (int axis = 0; axis < b.rank(0); ++axis) {
    const int64_t low = b.Ints("edge_padding_low")[axis];
    const int64_t high = b.Ints("edge_padding_high")[axis];
    if (low == 0 && high == 0 && b.Ints("interior_padding")[axis] == 0) {
      b.Tie(b.Alike(axis));
    } else {
      b.TieShifted({{0, axis}}, {{2, axis}}, std::max(std::abs(low), std::abs(high)));
    }
  }
}

Values WritePad(Site& site) {
  for (int axis = 0; axis < site.rank(0); ++axis) {
    if (site.digits(2, axis).empty()) continue;
    const Padding whole{site.Ints("edge_padding_low")[axis], site.Ints("edge_padding_high")[axis],
                        site.Ints("interior_padding")[axis] + 1};
    if (whole.low == 0 && whole.high == 0 && whole.dilation == 1) continue;
    const int64_t tile = site.tile(2, axis);
    const Padding left =
        FetchStretch(site, 0, axis, whole, {site.digits(2, axis), tile, tile}, site.operand(1));
    site.SetEntry("edge_padding_low", axis, left.low);
    site.SetEntry("edge_padding_high", axis, left.high);
    site.SetEntry("interior_padding", axis, left.dilation - 1);
  }
  return WriteAsItIs(site);
}

void ReduceWindowRule(RuleBuilder& b) {
  const std::optional<int> scanned = ScannedAxis(b.op, b.shape(0), b.shape(b.result()));
  for (int axis = 0; axis < b.rank(0); ++axis) {
    const WindowAxis window = ReadWindow(b.op, axis);
    const std::vector<ArrayAxis> axes = b.Alike(axis);
    if (window.IsTrivial()) {
      b.Tie(axes);
    } else if (axis == scanned) {
      b.Tie(axes, kJoined).bytes = b.SlabBytes(axes[0]);
    } else {
      const auto results = axes.begin() + b.op.results.size();
      TieWindows(b, {axes.begin(), results}, {results, axes.end()},
                 CeilDiv(window.span, window.padding.dilation));
    }
  }
}

Values WriteReduceWindow(Site& site) {
  const int result = site.result();
  const std::optional<int> scanned = ScannedAxis(site.op, site.shape(0), site.shape(result));
  if (scanned && !site.digits(0, *scanned).empty()) return WriteScan(site, *scanned);
  const int inputs = site.op.results.size();
  for (int axis = 0; axis < site.rank(0); ++axis) {
    const WindowAxis window = ReadWindow(site.op, axis);
    if (site.digits(result, axis).empty() || window.IsTrivial()) continue;
    const int64_t tile = site.tile(result, axis);
    const Stretch stretch{site.digits(result, axis), tile * window.stride,
                          (tile - 1) * window.stride + window.span};
    for (int i = 0; i < inputs; ++i) {
      const Padding left =
          FetchStretch(site, i, axis, window.padding, stretch, site.operand(inputs + i));
      SetPadding(site, axis, left, "base_dilations");
    }
  }
  return WriteAsItIs(site);
}

void SelectAndScatterRule(RuleBuilder& b) {
  const hlo::Op* scatter = OnlyOp(b.op.regions[1]);
  const bool sums = scatter != nullptr && scatter->kind == OpKind::kAdd && HasZero(b.shape(1).type);
  for (int axis = 0; axis < b.rank(0); ++axis) {
    const WindowAxis window = ReadWindow(b.op, axis);
    const bool is_padded = window.padding.low != 0 || window.padding.high != 0;
    if (window.IsTrivial()) {
      b.Tie(b.Alike(axis));
    } else if (sums && (!is_padded || NeverSelected(b.op, b.shape(0).type))) {
      TieWindows(b, {{0, axis}, {1, axis}}, {{3, axis}}, window.span);
    } else {
      b.Tie(b.Alike(axis), kWhole);
    }
  }
}

// A window that straddles two tiles is evaluated by both, and each keeps what falls into its own.
Values WriteSelectAndScatter(Site& site) {
  DeviceOps& emit = site.emit;
  const ElementType type = site.shape(0).type;
  const Dims tile = site.ResultTiles()[0].shape.dims;
  Values offsets(tile.size(), emit.Index(0));
  for (int axis = 0; axis < tile.size(); ++axis) {
    const WindowAxis window = ReadWindow(site.op, axis);
    const Digits& digits = site.digits(3, axis);
    if (digits.empty() || window.IsTrivial()) continue;
    Windows windows = CoveringWindows(window, digits, tile[axis]);
    const ValueId nothing = emit.AdditiveIdentity(site.shape(1).type);
    site.operand(1) = Fetch(emit, site.Held(1, axis), windows, nothing);

    for (int64_t& start : windows.starts) start = start * window.stride - window.padding.low;
    windows.length = (windows.length - 1) * window.stride + std::max(window.span, window.stride);
    const std::optional<double> last = NeverSelected(site.op, type);
    const ValueId fill = emit.Constant({type}, last ? hlo::EncodeFloat(type, *last) : 0);
    site.operand(0) = Fetch(emit, site.Held(0, axis), windows, fill);
    site.SetEntry("padding", 2 * axis, 0);
    site.SetEntry("padding", 2 * axis + 1, 0);
    offsets[axis] = emit.OwnIndex(
        digits, [&](int64_t position) { return position * tile[axis] - windows.starts[position]; });
  }
  const hlo::Type covered = hlo::TensorType(site.shape(3).type, emit.ShapeOf(site.operand(0)).dims);
  return {emit.DynamicSlice(emit.Append(site.local, {covered})[0], offsets, tile)};
}

void ConvolutionRule(RuleBuilder& b) {
  const ArrayAxis input_batch{0, b.Int("input_batch_dimension")};
  const ArrayAxis input_feature{0, b.Int("input_feature_dimension")};
  const ArrayAxis kernel_output{1, b.Int("kernel_output_feature_dimension")};
  const ArrayAxis output_feature{2, b.Int("output_feature_dimension")};
  const int64_t batch_groups = b.Int("batch_group_count");
  const int64_t feature_groups = b.Int("feature_group_count");
  if (batch_groups > 1) {
    b.Tie({input_batch, kernel_output, output_feature}, kParallel, batch_groups);
  } else {
    b.Tie({input_batch, {2, b.Int("output_batch_dimension")}});
  }
  if (feature_groups > 1) {
    b.Tie({input_feature, kernel_output, output_feature}, kParallel, feature_groups);
  } else {
    b.Tie({input_feature, {1, b.Int("kernel_input_feature_dimension")}}, kReduced);
  }
  if (batch_groups == 1 && feature_groups == 1) b.Tie({kernel_output, output_feature});
  for (const SpatialAxis& axis : ReadSpatialAxes(b.op)) TieSpatialAxis(b, axis);
}

Values WriteConvolution(Site& site) {
  const int64_t group_parts = SizeOf(site.digits(2, site.Int("output_feature_dimension")));
  constexpr hlo::AttributeName kGroupCounts[] = {"batch_group_count", "feature_group_count"};
  for (const hlo::AttributeName name : kGroupCounts) {
    site.local.attributes.Set(name, hlo::Attribute::Int(CeilDiv(site.Int(name), group_parts)));
  }
  if (site.Int("feature_group_count") == 1) {
    site.ZeroPadding(0, site.Int("input_feature_dimension"));
    site.ZeroPadding(1, site.Int("kernel_input_feature_dimension"));
  }
  const std::vector<SpatialAxis> axes = ReadSpatialAxes(site.op);
  for (int i = 0; i < axes.size(); ++i) {
    const SpatialAxis& axis = axes[i];
    const int64_t taps = site.tile(1, axis.kernel);
    const int64_t outputs = site.tile(2, axis.output);
    Stretch stretch{site.digits(2, axis.output), outputs * axis.stride,
                    (outputs - 1) * axis.stride + Span(taps, axis.kernel_dilation)};
    if (stretch.digits.empty()) {
      stretch.digits = site.digits(1, axis.kernel);
      stretch.step = taps * axis.kernel_dilation;
    }
    if (stretch.digits.empty()) continue;
    site.ZeroPadding(1, axis.kernel);
    const ValueId zero = site.emit.Zeros({site.shape(0).type});
    SetPadding(site, i, FetchStretch(site, 0, axis.input, axis.padding, stretch, zero),
               "lhs_dilation");
  }
  return WriteAsItIs(site);
}

}  // namespace tenon::partition
