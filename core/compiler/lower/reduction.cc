// reduce, reduce_window and select_and_scatter.
#include <algorithm>
#include <optional>
#include <utility>

#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

using Elements = std::vector<Stored>;

// A fold of at most this many elements is rounded as written: in order, and at each step.
constexpr int64_t kShortFold = 16;

// How the inputs of reduce or reduce_window are folded.
struct Fold {
  Combiner combiner;
  Elements initial;  // Their types are the accumulators'.
};

// The op of a region that is better applied in f32, with one rounding at the end: it only compares
// narrow floats, or adds or multiplies many. A running sum of ones in bf16 would stop at 256.
const hlo::Op* WidenedOp(const hlo::Region& region, ElementType type, int64_t length) {
  if (!IsFloat(type) || WideType(type) == type) return nullptr;
  if (region.ops.size() != 1 || region.arguments.size() != 2) return nullptr;
  const hlo::Op& op = region.ops[0];
  if (!std::ranges::is_permutation(op.operands, region.arguments) || op.results != region.results) {
    return nullptr;
  }
  const bool compares = op.kind == OpKind::kMinimum || op.kind == OpKind::kMaximum;
  const bool accumulates = op.kind == OpKind::kAdd || op.kind == OpKind::kMultiply;
  return compares || (accumulates && length > kShortFold) ? &op : nullptr;
}

// The second half of the operands, in the results' types.
Elements InitialValues(const Site& site) {
  Elements initial;
  for (int i = 0; i < site.results.size(); ++i) {
    const Stored value = site.arrays.LoadOnly(site.operands[site.results.size() + i]);
    initial.push_back(ConvertElement(value, site.results[i].type));
  }
  return initial;
}

absl::StatusOr<Fold> MakeFold(const Site& site, const Dims& folded) {
  const hlo::Region& region = site.op.regions[0];
  const Elements initial = InitialValues(site);
  if (const hlo::Op* op = WidenedOp(region, site.results[0].type, Product(folded))) {
    const Stored left = site.arrays.Placeholder(ElementType::kF32);
    const Stored right = site.arrays.Placeholder(ElementType::kF32);
    TENON_ASSIGN_OR_RETURN(const Stored result, ApplyElementwise(*op, {left, right}, left.type));
    return Fold{{left.parts, right.parts, result.parts}, {ConvertElement(initial[0], left.type)}};
  }
  TENON_ASSIGN_OR_RETURN(Combiner combiner, MakeCombiner(site, region));
  return Fold{std::move(combiner), initial};
}

// The inputs' elements in the accumulators' types, or the initial values where `guard` is false.
Scalars LoadInputs(const Site& site, const Fold& fold, const Index& index, Scalar guard) {
  Elements elements;
  for (int i = 0; i < fold.initial.size(); ++i) {
    const Stored& initial = fold.initial[i];
    const Stored loaded = site.arrays.Load(site.operands[i], index, guard);
    elements.push_back(Choose(guard, ConvertElement(loaded, initial.type), initial));
  }
  return PartsOf(elements);
}

Arrays ToResults(const Site& site, const Fold& fold, const Tensors& accumulators) {
  Shapes shapes = site.results;
  for (int i = 0; i < shapes.size(); ++i) shapes[i].type = fold.initial[i].type;
  Arrays results = FromParts(shapes, accumulators);
  for (int i = 0; i < shapes.size(); ++i) {
    results[i] = site.arrays.Convert(results[i], site.results[i].type);
  }
  return results;
}

// How windows lie along one axis of the input.
struct WindowAxis {
  int64_t size = 0;  // Of the input.
  int64_t extent = 1;
  int64_t stride = 1;
  int64_t low = 0;
  int64_t high = 0;
  int64_t input_dilation = 1;
  int64_t dilation = 1;
};
using Window = std::vector<WindowAxis>;

Window ReadWindow(const Site& site) {
  const Dims extents = site.Ints("window_dimensions");
  const Dims strides = site.Ints("window_strides");
  const Dims padding = site.Ints("padding");
  // select_and_scatter has no dilations.
  Dims input_dilations = site.Ints("base_dilations");
  Dims dilations = site.Ints("window_dilations");
  input_dilations.resize(extents.size(), 1);
  dilations.resize(extents.size(), 1);

  Window window;
  for (int axis = 0; axis < extents.size(); ++axis) {
    window.push_back({site.operands[0].dims()[axis], extents[axis], strides[axis],
                      padding[2 * axis], padding[2 * axis + 1], input_dilations[axis],
                      dilations[axis]});
  }
  return window;
}

// The input's index at `offset` within window number `which`, and whether there is an element.
std::pair<Index, Scalar> Locate(ScalarGraph& scalars, const Window& window, const Index& which,
                                const Index& offset) {
  Index index;
  Scalar inside = scalars.Bool(true);
  for (int axis = 0; axis < window.size(); ++axis) {
    const WindowAxis& w = window[axis];
    const Position at =
        Unpad(which[axis] * w.stride + offset[axis] * w.dilation, w.low, w.input_dilation, w.size);
    index.push_back(at.index);
    inside = inside & at.guard;
  }
  return {index, inside};
}

// The axis along which the windows are all the prefixes of the input, or all its suffixes.
std::optional<int> ScannedAxis(const Window& window) {
  std::optional<int> scanned;
  for (int axis = 0; axis < window.size(); ++axis) {
    const WindowAxis& w = window[axis];
    if (w.stride != 1 || w.input_dilation != 1 || w.dilation != 1) return std::nullopt;
    if (w.extent == 1 && w.low == 0 && w.high == 0) continue;
    const bool one_sided = std::min(w.low, w.high) == 0 && std::max(w.low, w.high) == w.extent - 1;
    if (scanned.has_value() || !one_sided || w.extent < w.size) return std::nullopt;
    scanned = axis;
  }
  return scanned;
}

// Whether folding in the initial values twice is known to be the same as once. Padding consists
// of them, so only then does its length not matter.
absl::StatusOr<bool> IsInitialIdempotent(const Site& site) {
  const Elements initial = InitialValues(site);
  Elements twice = initial;
  twice.insert(twice.end(), initial.begin(), initial.end());
  TENON_ASSIGN_OR_RETURN(const Elements folded, site.scope.Evaluate(site.op.regions[0], twice));
  return PartsOf(folded) == PartsOf(initial);
}

Tensors Scan(const Site& site, const Fold& fold, int axis, bool reverse) {
  // From the end, each new element belongs to the left of those gathered so far.
  Combiner combiner = fold.combiner;
  if (reverse) std::swap(combiner.left, combiner.right);
  const auto elements = [&](const Index& index) {
    return LoadInputs(site, fold, index, site.arrays.scalars().Bool(true));
  };
  return site.arrays.graph().Scan(site.results[0].dims, axis, reverse, PartsOf(fold.initial),
                                  elements, combiner);
}

// For each window of select_and_scatter, the row-major position in it of the element that is
// selected; -1 if it holds only padding.
absl::StatusOr<TensorId> SelectPositions(const Site& site, const Window& window) {
  ArrayBuilder& arrays = site.arrays;
  ScalarGraph& scalars = arrays.scalars();
  const Array& operand = site.operands[0];
  const Dims extents = site.Ints("window_dimensions");
  const ScalarType type = Product(extents) <= INT32_MAX ? ScalarType::kI32 : ScalarType::kI64;
  const Scalar nowhere = scalars.Number(type, -1);

  TENON_ASSIGN_OR_RETURN(Combiner combiner, MakeCombiner(site, site.op.regions[0]));
  const Scalar left = combiner.left.emplace_back(scalars.Placeholder(type));
  const Scalar right = combiner.right.emplace_back(scalars.Placeholder(type));
  const Scalar keep = Lt(right, 0) | (Ge(left, 0) & combiner.results[0]);
  combiner.results.clear();
  for (int i = 0; i < combiner.left.size(); ++i) {
    combiner.results.push_back(Select(keep, combiner.left[i], combiner.right[i]));
  }

  Scalars initial = arrays.Zero(operand.type()).parts;
  initial.push_back(nowhere);
  const auto candidate = [&](const Index& which, const Index& offset) {
    const auto [index, inside] = Locate(scalars, window, which, offset);
    Scalars parts = arrays.Load(operand, index, inside).parts;
    parts.push_back(Select(inside, Convert(Linearize(scalars, offset, extents), type), nowhere));
    return parts;
  };
  return arrays.graph()
      .Reduce(site.operands[1].dims(), extents, initial, candidate, combiner)
      .back();
}

// Folds into each element the source values of those windows that cover it and selected it. That
// reads a few windows per element, and has none of a scatter's conflicts.
Lowered GatherSelected(const Site& site, const Window& window, TensorId positions) {
  ArrayBuilder& arrays = site.arrays;
  ScalarGraph& scalars = arrays.scalars();
  const Array& source = site.operands[1];
  const Shape& shape = site.results[0];
  const Dims extents = site.Ints("window_dimensions");

  // Each element comes with a flag, and is skipped unless it is set.
  TENON_ASSIGN_OR_RETURN(const Combiner scatter, MakeCombiner(site, site.op.regions[1]));
  const Combiner combiner = WithPresence(scatter);
  Scalars initial = ConvertElement(arrays.LoadOnly(site.operands[2]), shape.type).parts;
  initial.push_back(scalars.Bool(true));

  Dims covering;
  for (const WindowAxis& w : window) covering.push_back((w.extent - 1) / w.stride + 1);
  const auto contribution = [&](const Index& index, const Index& nth) {
    Index which;
    Index offset;
    Scalar covers = scalars.Bool(true);
    for (int axis = 0; axis < window.size(); ++axis) {
      const WindowAxis& w = window[axis];
      const Scalar back = covering[axis] - 1 - nth[axis];
      which.push_back(FloorDiv(index[axis] + w.low, w.stride) - back);
      offset.push_back(FloorMod(index[axis] + w.low, w.stride) + back * w.stride);
      covers = covers & InBounds(which[axis], source.dims()[axis]) & Lt(offset[axis], w.extent);
    }
    const Scalar position = arrays.graph().Load(positions, which, covers);
    const Scalar here = Convert(Linearize(scalars, offset, extents), position.type());
    Scalars parts = ConvertElement(arrays.Load(source, which, covers), shape.type).parts;
    parts.push_back(covers & Eq(position, here));
    return parts;
  };
  if (source.empty()) covering.assign(1, 0);
  return FromParts({shape},
                   arrays.graph().Reduce(shape.dims, covering, initial, contribution, combiner));
}

}  // namespace

absl::StatusOr<Combiner> MakeCombiner(const Site& site, const hlo::Region& region) {
  Elements arguments;
  for (hlo::ValueId argument : region.arguments) {
    arguments.push_back(site.arrays.Placeholder(site.scope.type(argument).shape.type));
  }
  TENON_ASSIGN_OR_RETURN(const Elements results, site.scope.Evaluate(region, arguments));
  const auto middle = arguments.begin() + arguments.size() / 2;
  return Combiner{PartsOf(Elements(arguments.begin(), middle)),
                  PartsOf(Elements(middle, arguments.end())), PartsOf(results)};
}

Lowered LowerReduce(const Site& site) {
  Dims axes = site.Ints("dimensions");
  std::ranges::sort(axes);
  Dims reduced;
  for (int64_t axis : axes) reduced.push_back(site.operands[0].dims()[axis]);
  TENON_ASSIGN_OR_RETURN(const Fold fold, MakeFold(site, reduced));
  const auto elements = [&](Index index, const Index& within) {
    for (int i = 0; i < axes.size(); ++i) index.insert(index.begin() + axes[i], within[i]);
    return LoadInputs(site, fold, index, site.arrays.scalars().Bool(true));
  };
  return ToResults(site, fold,
                   site.arrays.graph().Reduce(site.results[0].dims, reduced, PartsOf(fold.initial),
                                              elements, fold.combiner));
}

Lowered LowerReduceWindow(const Site& site) {
  const Dims extents = site.Ints("window_dimensions");
  TENON_ASSIGN_OR_RETURN(const Fold fold, MakeFold(site, extents));
  const Window window = ReadWindow(site);
  if (const std::optional<int> axis = ScannedAxis(window)) {
    TENON_ASSIGN_OR_RETURN(const bool idempotent, IsInitialIdempotent(site));
    // A scan from the end regroups the fold, so a short one is left to round as written.
    const bool reverse = window[*axis].low == 0;
    const bool as_written =
        reverse && IsFloat(PartType(site.results[0].type)) && window[*axis].extent <= kShortFold;
    if (idempotent && !as_written) return ToResults(site, fold, Scan(site, fold, *axis, reverse));
  }
  const auto elements = [&](const Index& which, const Index& offset) {
    const auto [index, inside] = Locate(site.arrays.scalars(), window, which, offset);
    return LoadInputs(site, fold, index, inside);
  };
  return ToResults(site, fold,
                   site.arrays.graph().Reduce(site.results[0].dims, extents, PartsOf(fold.initial),
                                              elements, fold.combiner));
}

Lowered LowerSelectAndScatter(const Site& site) {
  const Window window = ReadWindow(site);
  TENON_ASSIGN_OR_RETURN(const TensorId positions, SelectPositions(site, window));
  return GatherSelected(site, window, positions);
}

}  // namespace tenon::lower
