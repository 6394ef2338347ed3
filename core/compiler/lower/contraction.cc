// Matrix products and convolutions.
#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/compiler/elements/arithmetic.h"
#include "core/compiler/lower/dot.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

// A contraction of at most this many terms gains nothing from a matrix kernel.
constexpr int64_t kFewTerms = 4;

// The order in which to nest loops over these axes of an array so as to walk it forwards.
std::vector<int> MemoryOrder(const Dims& axes) {
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return axes[i]; });
  return order;
}

// Multiplies and adds whole elements, so it rounds as the specification's own formula does.
Array SumOfProducts(ArrayBuilder& arrays, const Shape& shape, const Dims& reduced, Factor lhs,
                    Factor rhs) {
  Combiner add{arrays.Placeholder(shape.type).parts, arrays.Placeholder(shape.type).parts};
  for (int part = 0; part < add.left.size(); ++part) {
    add.results.push_back(add.left[part] + add.right[part]);
  }
  const auto product = [&](const Index& kept, const Index& within) -> Scalars {
    const Scalars x = lhs(kept, within).parts;
    const Scalars y = rhs(kept, within).parts;
    if (!IsComplex(shape.type)) return {x[0] * y[0]};
    const Complex z = Multiply({x[0], x[1]}, {y[0], y[1]});
    return {z.re, z.im};
  };
  return {shape,
          arrays.graph().Reduce(shape.dims, reduced, arrays.Zero(shape.type).parts, product, add)};
}

bool UsesTf32(const Site& site) {
  const Tf32 policy = site.scope.program().tf32;
  const auto is_f32 = [](const Array& operand) { return operand.type() == ElementType::kF32; };
  if (policy == Tf32::kNever || SumType(site) != ElementType::kF32 ||
      !std::ranges::any_of(site.operands, is_f32)) {
    return false;
  }
  const hlo::Attributes& attributes = site.op.attributes;
  if (attributes.Has("accumulation_type")) {
    return attributes.String("lhs_precision_type") == "tf32" &&
           attributes.String("rhs_precision_type") == "tf32" &&
           attributes.Int("num_primitive_operations") == 1;
  }
  return policy == Tf32::kUnlessHighest &&
         std::ranges::count(attributes.Strings("precision_config"), "HIGHEST") == 0;
}

// The rounding stays inside the product, where a matrix unit finds it.
Stored AsFactor(const Stored& x, bool uses_tf32) {
  return uses_tf32 ? Stored{x.type, {RoundToTf32(x.parts[0])}} : x;
}

Array Dot(const Site& site, const DotSide& lhs, const DotSide& rhs) {
  ArrayBuilder& arrays = site.arrays;
  const ElementType type = SumType(site);
  const int batch = lhs.batch_axes.size();
  Dims reduced;
  for (int64_t axis : lhs.reduced_axes) reduced.push_back(lhs.array.dims()[axis]);
  const bool uses_tf32 = UsesTf32(site);
  const auto factor = [&](const DotSide& side, int first_free) {
    return [&, first_free](const Index& kept, const Index& within) {
      const Stored x = arrays.Load(side.array, side.At(kept, within, first_free));
      return AsFactor(ConvertElement(x, type), uses_tf32);
    };
  };
  const Array sums = Contract(arrays, {type, site.results[0].dims}, reduced, factor(lhs, batch),
                              factor(rhs, batch + lhs.FreeCount()));
  return arrays.Convert(sums, site.results[0].type);
}

// An algorithm of one primitive product rounds each operand to its type, which lets a matrix unit
// take it. Those of several approach the operand's own type, which is used instead.
Array RoundedAsAsked(const Site& site, int operand, hlo::AttributeName attribute) {
  const Array& array = site.operands[operand];
  const std::optional<ElementType> type = ElementTypeNamed(site.op.attributes.String(attribute));
  const bool narrows =
      type && IsFloat(*type) && IsFloat(array.type()) && Info(*type).bits < Info(array.type()).bits;
  if (!narrows || site.Int("num_primitive_operations") != 1) return array;
  return site.arrays.Convert(array, *type);
}

// One spatial axis of a convolution.
struct Spatial {
  int input_axis = 0;
  int kernel_axis = 0;
  int output_axis = 0;
  int64_t stride = 1;
  int64_t low = 0;
  int64_t input_dilation = 1;
  int64_t kernel_dilation = 1;
  bool reversed = false;

  // A dilated input is mostly zeros, and which taps miss them repeats with this period along the
  // output. Each phase of the period sums over its own taps only.
  int64_t phases = 1;
};

// A convolution as one contraction. An axis of the output may be split in two there: features into
// (group, feature) and a spatial axis into (position, phase).
class Convolution {
 public:
  explicit Convolution(const Site& site)
      : arrays_(site.arrays),
        input_(site.operands[0]),
        kernel_(site.operands[1]),
        output_(site.results[0]),
        type_(SumType(site)),
        uses_tf32_(UsesTf32(site)),
        feature_groups_(site.Int("feature_group_count")),
        batch_groups_(site.Int("batch_group_count")),
        input_batch_(site.Int("input_batch_dimension")),
        input_feature_(site.Int("input_feature_dimension")),
        kernel_input_(site.Int("kernel_input_feature_dimension")),
        kernel_output_(site.Int("kernel_output_feature_dimension")),
        output_batch_(site.Int("output_batch_dimension")),
        output_feature_(site.Int("output_feature_dimension")) {
    ReadSpatialAxes(site);
    LayOutSums();
    LayOutTerms();
  }

  Array Build() const {
    const Array sums = Contract(
        arrays_, {type_, sum_dims_}, term_dims_,
        [&](const Index& sum, const Index& term) { return InputFactor(sum, term); },
        [&](const Index& sum, const Index& term) { return KernelFactor(sum, term); });
    Dims joined;
    for (int axis = 0; axis < output_.rank(); ++axis) {
      joined.push_back(Product(absl::MakeSpan(sum_dims_).subspan(first_[axis], Halves(axis))));
    }
    const Array whole_periods = arrays_.Reshape(arrays_.Convert(sums, output_.type), joined);
    return arrays_.Slice(whole_periods, arrays_.Origin(output_.rank()), output_.dims);
  }

 private:
  void ReadSpatialAxes(const Site& site) {
    const Dims padding = site.Ints("padding");
    const Dims input_axes = site.Ints("input_spatial_dimensions");
    const Dims kernel_axes = site.Ints("kernel_spatial_dimensions");
    const Dims output_axes = site.Ints("output_spatial_dimensions");
    const Dims strides = site.Ints("window_strides");
    const Dims input_dilations = site.Ints("lhs_dilation");
    const Dims kernel_dilations = site.Ints("rhs_dilation");
    const Dims reversals = site.Ints("window_reversal");
    for (int i = 0; i < input_axes.size(); ++i) {
      Spatial& s = spatial_.emplace_back();
      s.input_axis = input_axes[i];
      s.kernel_axis = kernel_axes[i];
      s.output_axis = output_axes[i];
      s.stride = strides[i];
      s.low = padding[2 * i];
      s.input_dilation = input_dilations[i];
      s.kernel_dilation = kernel_dilations[i];
      s.reversed = reversals[i] != 0;
      if (s.stride == 1 && s.kernel_dilation == 1 &&
          s.input_dilation <= output_.dims[s.output_axis]) {
        s.phases = s.input_dilation;
      }
    }
  }

  void LayOutSums() {
    const int64_t groups = feature_groups_ * batch_groups_;
    std::vector<Dims> halves;
    for (int64_t size : output_.dims) halves.push_back({size});
    if (groups > 1) halves[output_feature_] = {groups, output_.dims[output_feature_] / groups};
    for (const Spatial& s : spatial_) {
      if (s.phases == 1) continue;
      halves[s.output_axis] = {CeilDiv(output_.dims[s.output_axis], s.phases), s.phases};
    }
    for (const Dims& sizes : halves) {
      first_.push_back(sum_dims_.size());
      sum_dims_.insert(sum_dims_.end(), sizes.begin(), sizes.end());
    }
    first_.push_back(sum_dims_.size());
  }

  // Terms are summed in the order in which the input holds them.
  void LayOutTerms() {
    Dims sizes(input_.rank());
    sizes[input_feature_] = kernel_.dims()[kernel_input_];
    for (const Spatial& s : spatial_) {
      sizes[s.input_axis] = CeilDiv(kernel_.dims()[s.kernel_axis], s.phases);
    }
    sizes.erase(sizes.begin() + input_batch_);
    term_dims_ = sizes;
  }

  int Halves(int output_axis) const { return first_[output_axis + 1] - first_[output_axis]; }
  Scalar Major(const Index& sum, int output_axis) const { return sum[first_[output_axis]]; }
  Scalar Minor(const Index& sum, int output_axis) const { return sum[first_[output_axis + 1] - 1]; }
  Scalar Along(const Index& term, int input_axis) const {
    return term[input_axis - (input_axis > input_batch_ ? 1 : 0)];
  }

  // The position in the window, which the last tap of a phase may overshoot.
  Position Tap(const Spatial& s, const Index& sum, const Index& term) const {
    Scalar tap = Along(term, s.input_axis);
    if (s.phases > 1) tap = tap * s.phases + FloorMod(s.low - Minor(sum, s.output_axis), s.phases);
    return {tap, Lt(tap, kernel_.dims()[s.kernel_axis])};
  }

  Position InputPosition(const Spatial& s, const Index& sum, const Index& term) const {
    const int64_t size = input_.dims()[s.input_axis];
    const Scalar position = Major(sum, s.output_axis);
    const Scalar step = Along(term, s.input_axis);
    if (s.phases == 1) {
      return Unpad(position * s.stride + step * s.kernel_dilation, s.low, s.input_dilation, size);
    }
    const Scalar index = position + step - FloorDiv(s.low - Minor(sum, s.output_axis), s.phases);
    // Both factors of a missing tap are zero, lest an infinite input make a NaN of it.
    return {index, InBounds(index, size) & Tap(s, sum, term).guard};
  }

  Stored InputFactor(const Index& sum, const Index& term) const {
    Index index(input_.rank());
    index[input_batch_] = Major(sum, output_batch_);
    index[input_feature_] = Along(term, input_feature_);
    if (Halves(output_feature_) == 2) {
      const int axis = batch_groups_ > 1 ? input_batch_ : input_feature_;
      const int64_t group_size = input_.dims()[axis] / (batch_groups_ * feature_groups_);
      index[axis] = index[axis] + Major(sum, output_feature_) * group_size;
    }
    Scalar inside = arrays_.scalars().Bool(true);
    for (const Spatial& s : spatial_) {
      const Position at = InputPosition(s, sum, term);
      index[s.input_axis] = at.index;
      inside = inside & at.guard;
    }
    return LoadOrZero(input_, index, inside);
  }

  Stored KernelFactor(const Index& sum, const Index& term) const {
    Index index(kernel_.rank());
    index[kernel_input_] = Along(term, input_feature_);
    const int first = first_[output_feature_];
    const int halves = Halves(output_feature_);
    index[kernel_output_] = Linearize(arrays_.scalars(), absl::MakeSpan(sum).subspan(first, halves),
                                      absl::MakeSpan(sum_dims_).subspan(first, halves));
    Scalar inside = arrays_.scalars().Bool(true);
    for (const Spatial& s : spatial_) {
      const Position tap = Tap(s, sum, term);
      index[s.kernel_axis] = s.reversed ? kernel_.dims()[s.kernel_axis] - 1 - tap.index : tap.index;
      inside = inside & tap.guard;
    }
    return LoadOrZero(kernel_, index, inside);
  }

  Stored LoadOrZero(const Array& array, const Index& index, Scalar guard) const {
    const Stored x = ConvertElement(arrays_.Load(array, index, guard), type_);
    return AsFactor(Choose(guard, x, arrays_.Zero(type_)), uses_tf32_);
  }

  ArrayBuilder& arrays_;
  const Array& input_;
  const Array& kernel_;
  const Shape& output_;
  ElementType type_;
  bool uses_tf32_;
  int64_t feature_groups_;
  int64_t batch_groups_;
  int input_batch_;
  int input_feature_;
  int kernel_input_;
  int kernel_output_;
  int output_batch_;
  int output_feature_;
  std::vector<Spatial> spatial_;

  Dims sum_dims_;
  std::vector<int> first_;  // Where each axis of the output begins in `sum_dims_`, and the end.
  Dims term_dims_;          // One for each axis of the input but its batch.
};

}  // namespace

ElementType SumType(const Site& site) {
  const ElementType result = site.results[0].type;
  if (result == ElementType::kBool) return ElementType::kI32;
  if (IsFloat(result) && site.op.attributes.String("accumulation_type") == "f64") {
    return ElementType::kF64;
  }
  for (const Array& operand : site.operands) {
    if (PartType(operand.type()) != ElementType::kF64) continue;
    if (IsFloat(result)) return ElementType::kF64;
    if (IsComplex(result)) return ElementType::kC128;
  }
  return WideType(result);
}

Array Contract(ArrayBuilder& arrays, const Shape& shape, const Dims& reduced, Factor lhs,
               Factor rhs) {
  if (Product(reduced) <= kFewTerms) return SumOfProducts(arrays, shape, reduced, lhs, rhs);
  GraphBuilder& graph = arrays.graph();
  const auto product = [&](int lhs_part, int rhs_part) {
    return graph.Contract(
        {StorageType(shape.type), shape.dims}, reduced,
        [&](const Index& kept, const Index& within) { return lhs(kept, within).parts[lhs_part]; },
        [&](const Index& kept, const Index& within) { return rhs(kept, within).parts[rhs_part]; });
  };
  if (!IsComplex(shape.type)) return {shape, {product(0, 0)}};

  // Each shares a factor with the one before, so that they can merge into one pass.
  const TensorId re_re = product(0, 0);
  const TensorId re_im = product(0, 1);
  const TensorId im_im = product(1, 1);
  const TensorId im_re = product(1, 0);
  return arrays.Map(shape, [&](const Index& index) {
    return Stored{shape.type,
                  {graph.Load(re_re, index) - graph.Load(im_im, index),
                   graph.Load(re_im, index) + graph.Load(im_re, index)}};
  });
}

Array LowerDot(const Site& site) {
  const Array& lhs = site.operands[0];
  return Dot(site, {lhs, {}, {lhs.rank() - 1}}, {site.operands[1], {}, {0}});
}

Array LowerDotGeneral(const Site& site) {
  const Array lhs_array = RoundedAsAsked(site, 0, "lhs_precision_type");
  const Array rhs_array = RoundedAsAsked(site, 1, "rhs_precision_type");
  DotSide lhs{lhs_array, site.Ints("lhs_batching_dimensions")};
  DotSide rhs{rhs_array, site.Ints("rhs_batching_dimensions")};
  const Dims lhs_axes = site.Ints("lhs_contracting_dimensions");
  const Dims rhs_axes = site.Ints("rhs_contracting_dimensions");
  for (int i : MemoryOrder(lhs_axes)) {
    lhs.reduced_axes.push_back(lhs_axes[i]);
    rhs.reduced_axes.push_back(rhs_axes[i]);
  }
  return Dot(site, lhs, rhs);
}

// Of one operand or two. The configuration, such as "ab,bc->ac", has a letter for each axis.
Array LowerEinsum(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const ElementType type = SumType(site);
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(site.op.attributes.String("einsum_config"), "->");
  std::vector<absl::string_view> terms = absl::StrSplit(sides.first, ',');
  terms.resize(site.operands.size());

  std::string letters(sides.second);  // Those of the result, then those that are summed over.
  Dims reduced;
  for (int i = 0; i < site.operands.size(); ++i) {
    for (int axis = 0; axis < terms[i].size(); ++axis) {
      if (absl::StrContains(letters, terms[i][axis])) continue;
      letters += terms[i][axis];
      reduced.push_back(site.operands[i].dims()[axis]);
    }
  }
  const auto factor = [&](int i) {
    return [&, i](Index point, const Index& within) {
      const Stored one{ElementType::kBool, {arrays.scalars().Bool(true)}};
      if (i == site.operands.size()) return ConvertElement(one, type);
      point.insert(point.end(), within.begin(), within.end());
      Index index;
      for (char letter : terms[i]) index.push_back(point[letters.find(letter)]);
      return ConvertElement(arrays.Load(site.operands[i], index), type);
    };
  };
  const Array sums = Contract(arrays, {type, site.results[0].dims}, reduced, factor(0), factor(1));
  return arrays.Convert(sums, site.results[0].type);
}

Array LowerConvolution(const Site& site) { return Convolution(site).Build(); }

// Pads and dilates the input to just what the windows cover, which leaves a plain convolution.
Lowered LowerDynamicConv(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  ScalarGraph& scalars = arrays.scalars();
  const Array& input = site.operands[0];
  const Dims axes = site.Ints("input_spatial_dimensions");
  Shape covered = input.shape;
  Scalars low(input.rank(), scalars.Bits(ScalarType::kI64, 0));
  Scalars interior = low;
  for (int i = 0; i < axes.size(); ++i) {
    const __int128 windows = site.results[0].dims[site.Ints("output_spatial_dimensions")[i]];
    const __int128 taps = site.operands[1].dims()[site.Ints("kernel_spatial_dimensions")[i]];
    const __int128 size = (windows - 1) * site.Ints("window_strides")[i] +
                          (taps - 1) * site.Ints("rhs_dilation")[i] + 1;
    covered.dims[axes[i]] = std::clamp<__int128>(size, 0, INT64_MAX);
    const Stored before = arrays.Load(site.operands[2], {scalars.Index(i), scalars.Index(0)});
    low[axes[i]] = ConvertElement(before, ElementType::kI64).parts[0];
    interior[axes[i]] = scalars.Bits(ScalarType::kI64, site.Ints("lhs_dilation")[i] - 1);
  }
  TENON_RETURN_IF_ERROR(WithContext(CheckShape(covered), Describe(site.op)));
  const Array padded = PadAtRunTime(
      arrays, input, arrays.Zero(input.type()), covered.dims, [&](int axis) { return low[axis]; },
      [&](int axis) { return interior[axis]; });
  hlo::Op plain = site.op;
  plain.attributes.Set("padding", hlo::Attribute::Ints(Dims(2 * axes.size(), 0)));
  plain.attributes.Set("lhs_dilation", hlo::Attribute::Ints(Dims(axes.size(), 1)));
  return Arrays{
      LowerConvolution({site.scope, arrays, plain, {padded, site.operands[1]}, site.results})};
}

}  // namespace tenon::lower
