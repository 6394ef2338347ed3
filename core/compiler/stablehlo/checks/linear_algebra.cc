#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/checks/checks.h"

namespace tenon::hlo {
namespace {

absl::Status CheckPrecisions(const OpView& op) {
  if (op.attributes().List("precision_config").size() == 2) return absl::OkStatus();
  return op.Wrong("precision_config", "one precision for each of the two operands");
}

absl::Status CheckAlgorithm(const OpView& op) {
  if (!op.attributes().Has("accumulation_type")) return absl::OkStatus();
  for (AttributeName name : Names{"lhs_precision_type", "rhs_precision_type"}) {
    if (!op.attributes().Has(name)) return op.Wrong(name, "a type");
  }
  for (AttributeName name :
       Names{"lhs_component_count", "rhs_component_count", "num_primitive_operations"}) {
    TENON_RETURN_IF_ERROR(op.ExpectRange(name, 1, INT32_MAX));
  }
  return absl::OkStatus();
}

// Gives the sizes of the batch axes and then of each operand's axes that are not `rhs_named`.
absl::StatusOr<Dims> CheckContraction(const OpView& op, Names rhs_named) {
  const Shape& lhs = op.operand(0);
  const Shape& rhs = op.operand(1);
  TENON_RETURN_IF_ERROR(CheckPrecisions(op));
  TENON_ASSIGN_OR_RETURN(
      const Dims lhs_free,
      op.ExpectDistinctAxes({"lhs_batching_dimensions", "lhs_contracting_dimensions"}, lhs.rank()));
  TENON_ASSIGN_OR_RETURN(const Dims rhs_free, op.ExpectDistinctAxes(rhs_named, rhs.rank()));
  TENON_RETURN_IF_ERROR(
      op.ExpectSameSizes("lhs_batching_dimensions", lhs, "rhs_batching_dimensions", rhs));
  TENON_RETURN_IF_ERROR(
      op.ExpectSameSizes("lhs_contracting_dimensions", lhs, "rhs_contracting_dimensions", rhs));
  return Concat(SizesOf(lhs, Concat(op.Ints("lhs_batching_dimensions"), lhs_free)),
                SizesOf(rhs, rhs_free));
}

absl::Status CheckConvolutionAxes(const OpView& op) {
  const int rank = op.operand(0).rank();
  if (rank < 2) return op.WrongOperand(0, "at least a batch axis and a feature axis");
  if (op.operand(1).rank() != rank) return op.WrongOperand(1, absl::StrCat("rank ", rank));
  if (op.result().rank() != rank) return op.WrongResult(0, absl::StrCat("rank ", rank));
  TENON_RETURN_IF_ERROR(op.ExpectLength(
      {"input_spatial_dimensions", "kernel_spatial_dimensions", "output_spatial_dimensions",
       "window_strides", "lhs_dilation", "rhs_dilation", "window_reversal"},
      rank - 2));
  TENON_RETURN_IF_ERROR(op.ExpectLength({"padding"}, 2 * (rank - 2)));
  TENON_RETURN_IF_ERROR(op.ExpectAtLeast({"window_strides", "lhs_dilation", "rhs_dilation"}, 1));
  TENON_RETURN_IF_ERROR(
      op.ExpectDistinctAxes(
            {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"}, rank)
          .status());
  TENON_RETURN_IF_ERROR(
      op.ExpectDistinctAxes({"kernel_input_feature_dimension", "kernel_output_feature_dimension",
                             "kernel_spatial_dimensions"},
                            rank)
          .status());
  return op
      .ExpectDistinctAxes(
          {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"}, rank)
      .status();
}

absl::Status CheckGroupCount(const OpView& op, AttributeName name, int64_t input_size,
                             int64_t output_features) {
  const int64_t groups = op.Int(name);
  if (groups >= 1 && input_size % groups == 0 && output_features % groups == 0) {
    return absl::OkStatus();
  }
  return op.Wrong(name, Format("a positive divisor of the input's %d and of the kernel's %d "
                               "output features",
                               input_size, output_features));
}

absl::Status CheckSquare(const OpView& op) {
  const Dims& dims = op.operand(0).dims;
  if (dims.size() >= 2 && dims.back() == dims[dims.size() - 2]) return absl::OkStatus();
  return op.WrongOperand(0, "square matrices in the last two axes");
}

}  // namespace

absl::Status CheckDot(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckPrecisions(op));
  for (int i : {0, 1}) {
    const int rank = op.operand(i).rank();
    if (rank != 1 && rank != 2) return op.WrongOperand(i, "a vector or a matrix");
  }
  Dims dims = op.operand(0).dims;
  const absl::Span<const int64_t> rhs = op.operand(1).dims;
  if (rhs[0] != dims.back())
    return op.WrongOperand(1, absl::StrCat("a first size of ", dims.back()));
  dims.pop_back();
  return op.ExpectResult({op.result().type, Concat(dims, rhs.subspan(1))});
}

absl::Status CheckDotGeneral(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckAlgorithm(op));
  TENON_ASSIGN_OR_RETURN(const Dims dims, CheckContraction(op, {"rhs_batching_dimensions",
                                                                "rhs_contracting_dimensions"}));
  return op.ExpectResult({op.result().type, dims});
}

absl::Status CheckRaggedDot(const OpView& op) {
  const Shape& lhs = op.operand(0);
  const Shape& groups = op.operand(2);
  TENON_ASSIGN_OR_RETURN(
      Dims dims, CheckContraction(op, {"rhs_batching_dimensions", "rhs_contracting_dimensions",
                                       "rhs_group_dimensions"}));
  TENON_RETURN_IF_ERROR(op.ExpectLength({"lhs_ragged_dimensions"}, 1));
  TENON_RETURN_IF_ERROR(op.ExpectDistinctAxes({"lhs_ragged_dimensions"}, lhs.rank()).status());
  if (!IsInteger(groups.type) || groups.dims.empty()) return op.WrongOperand(2, "group sizes");
  const int64_t ragged = op.Ints("lhs_ragged_dimensions")[0];
  const Dims batch = op.Ints("lhs_batching_dimensions");
  const Dims contracted = op.Ints("lhs_contracting_dimensions");
  const bool is_contracted = std::ranges::count(contracted, ragged) > 0;
  const bool is_free = !is_contracted && std::ranges::count(batch, ragged) == 0;
  const int64_t count = groups.dims.back();
  if (SizesOf(op.operand(1), op.Ints("rhs_group_dimensions")) != Dims(is_free ? 1 : 0, count)) {
    return op.Wrong("rhs_group_dimensions",
                    is_free ? absl::StrCat("one axis of size ", count) : "none");
  }
  // The groups may differ for each index of the axes that come before the ragged one.
  TENON_ASSIGN_OR_RETURN(
      const Dims free,
      op.ExpectDistinctAxes({"lhs_batching_dimensions", "lhs_contracting_dimensions"}, lhs.rank()));
  Dims outer = Concat(batch, is_free ? free : contracted);
  outer.erase(std::ranges::find(outer, ragged), outer.end());
  if (groups.rank() > 1) {
    TENON_RETURN_IF_ERROR(op.ExpectOperand(2, {groups.type, Concat(SizesOf(lhs, outer), {count})}));
  }
  if (is_contracted) dims.insert(dims.begin(), count);
  return op.ExpectResult({op.result().type, dims});
}

absl::Status CheckEinsum(const OpView& op) {
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(op.attributes().String("einsum_config"), absl::MaxSplits("->", 1));
  std::vector<absl::string_view> terms =
      absl::StrSplit(sides.first, absl::MaxSplits(',', op.operand_count() - 1));
  terms.resize(op.operand_count());
  terms.push_back(sides.second);
  std::array<int64_t, 128> sizes;  // By letter.
  sizes.fill(-1);
  for (int i = 0; i <= op.operand_count(); ++i) {
    const bool is_result = i == op.operand_count();
    const Shape& shape = is_result ? op.result() : op.operand(i);
    const auto fits = [&](char letter, int64_t size) {
      if (!absl::ascii_isalpha(letter)) return false;
      int64_t& known = sizes[static_cast<unsigned char>(letter)];
      if (known < 0 && !is_result) known = size;
      return known == size && !(is_result && std::ranges::count(terms[i], letter) > 1);
    };
    if (!std::ranges::equal(terms[i], shape.dims, fits)) {
      return op.Wrong("einsum_config", absl::StrCat("a letter for each axis of ", ToString(shape),
                                                    ", with one size for each letter"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckConvolution(const OpView& op) {
  const Shape& input = op.operand(0);
  const Shape& kernel = op.operand(1);
  TENON_RETURN_IF_ERROR(CheckPrecisions(op));
  TENON_RETURN_IF_ERROR(CheckConvolutionAxes(op));
  const int64_t batch = input.dims[op.Int("input_batch_dimension")];
  const int64_t features = input.dims[op.Int("input_feature_dimension")];
  const int64_t output_features = kernel.dims[op.Int("kernel_output_feature_dimension")];
  TENON_RETURN_IF_ERROR(CheckGroupCount(op, "batch_group_count", batch, output_features));
  TENON_RETURN_IF_ERROR(CheckGroupCount(op, "feature_group_count", features, output_features));
  if (op.Int("batch_group_count") > 1 && op.Int("feature_group_count") > 1) {
    return op.Wrong("batch_group_count", "1, since `feature_group_count` is not");
  }
  const int64_t per_group = features / op.Int("feature_group_count");
  if (kernel.dims[op.Int("kernel_input_feature_dimension")] != per_group) {
    return op.WrongOperand(1, absl::StrCat(per_group, " input features"));
  }

  Shape shape = op.result();
  shape.dims[op.Int("output_batch_dimension")] = batch / op.Int("batch_group_count");
  shape.dims[op.Int("output_feature_dimension")] = output_features;
  if (op.operand_count() == 3) {  // The padding is an operand, so any spatial sizes may be right.
    if (!IsInteger(op.operand(2).type)) return op.WrongOperand(2, "integers");
    TENON_RETURN_IF_ERROR(op.ExpectOperand(2, {op.operand(2).type, {input.rank() - 2, 2}}));
    return op.ExpectResult(shape);
  }
  const Window window{SizesOf(kernel, op.Ints("kernel_spatial_dimensions")),
                      op.Ints("window_strides"), op.Ints("padding"), op.Ints("lhs_dilation"),
                      op.Ints("rhs_dilation")};
  TENON_ASSIGN_OR_RETURN(const Dims counts,
                         CountWindows(SizesOf(input, op.Ints("input_spatial_dimensions")), window));
  const Dims axes = op.Ints("output_spatial_dimensions");
  for (size_t i = 0; i < axes.size(); ++i) shape.dims[axes[i]] = counts[i];
  return op.ExpectResult(shape);
}

absl::Status CheckCholesky(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckSquare(op));
  return CheckSameTypes(op);
}

absl::Status CheckTriangularSolve(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckSquare(op));
  Shape shape = op.operand(0);
  const int free_axis = shape.rank() - (op.attributes().Bool("left_side") ? 1 : 2);
  if (op.operand(1).rank() == shape.rank()) shape.dims[free_axis] = op.operand(1).dims[free_axis];
  TENON_RETURN_IF_ERROR(op.ExpectOperand(1, shape));
  return op.ExpectResult(shape);
}

absl::Status CheckFft(const OpView& op) {
  const absl::string_view kind = op.attributes().String("fft_type");
  const Dims lengths = op.Ints("fft_length");
  Shape signal = op.operand(0);
  if (lengths.empty() || lengths.size() > std::min(3, signal.rank())) {
    return op.Wrong("fft_length", "the sizes of the last one, two or three axes");
  }
  TENON_RETURN_IF_ERROR(op.ExpectAtLeast({"fft_length"}, 0));
  if (std::ranges::max(lengths) > kMaxFftLength) {
    return op.Wrong("fft_length", absl::StrCat("no entry above the limit of ", kMaxFftLength));
  }
  std::ranges::copy(lengths, signal.dims.end() - lengths.size());
  const bool is_double = PartType(signal.type) == ElementType::kF64;
  signal.type = is_double ? ElementType::kC128 : ElementType::kC64;
  Shape spectrum = signal;
  if (kind == "RFFT" || kind == "IRFFT") {
    signal.type = PartType(signal.type);
    spectrum.dims.back() = lengths.back() == 0 ? 0 : lengths.back() / 2 + 1;
  }
  TENON_RETURN_IF_ERROR(op.ExpectOperand(0, kind == "IRFFT" ? spectrum : signal));
  return op.ExpectResult(kind == "IRFFT" ? signal : spectrum);
}

absl::Status CheckBatchNorm(const OpView& op) {
  const Shape& full = op.operand(0);
  TENON_RETURN_IF_ERROR(op.ExpectAxis("feature_index", full.rank()));
  const Shape per_feature{full.type, {full.dims[op.Int("feature_index")]}};
  for (int i = 1; i < op.operand_count(); ++i) {
    const bool is_gradient = i == 4 && op.op().kind == OpKind::kBatchNormGrad;
    TENON_RETURN_IF_ERROR(op.ExpectOperand(i, is_gradient ? full : per_feature));
  }
  for (int i = 0; i < op.result_count(); ++i) {
    TENON_RETURN_IF_ERROR(op.ExpectResult(i, i == 0 ? full : per_feature));
  }
  return absl::OkStatus();
}

}  // namespace tenon::hlo
