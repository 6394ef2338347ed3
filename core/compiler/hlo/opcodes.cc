#include "core/compiler/hlo/opcodes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/stablehlo/op_table.h"

namespace tenon::hlo::proto {
namespace {

using namespace instruction_proto;

enum Kind : uint8_t {
  kBool,
  kInt,  // Or an enumerator: HLO numbers them as StableHLO's bytecode does.
  kFloat,
  kString,
  kInts,
  kFirstInt,
  kPrecisionList,
  kPerAxis,      // The path leads through a message that is repeated for each axis.
  kPairPerAxis,  // The same, for that field and the next.
};

// An attribute, and the numbers of the fields that lead to it from an HloInstructionProto.
struct Field {
  absl::string_view attribute;
  Kind kind;
  int path[3];
};

constexpr Field kAxes[] = {{"dimensions", kInts, {kDimensions}}};
constexpr Field kAxis[] = {{"dimension", kFirstInt, {kDimensions}}};
constexpr Field kBroadcast[] = {{"broadcast_dimensions", kInts, {kDimensions}}};
constexpr Field kTranspose[] = {{"permutation", kInts, {kDimensions}}};
constexpr Field kIota[] = {{"iota_dimension", kFirstInt, {kDimensions}}};
constexpr Field kCompare[] = {{"comparison_direction", kString, {63}}};
constexpr Field kReducePrecision[] = {{"exponent_bits", kInt, {18}}, {"mantissa_bits", kInt, {19}}};
constexpr Field kPad[] = {
    {"edge_padding_low", kPerAxis, {kPadding, 1, 1}},
    {"edge_padding_high", kPerAxis, {kPadding, 1, 2}},
    {"interior_padding", kPerAxis, {kPadding, 1, 3}},
};
constexpr Field kSlice[] = {
    {"start_indices", kPerAxis, {kSlices, 1}},
    {"limit_indices", kPerAxis, {kSlices, 2}},
    {"strides", kPerAxis, {kSlices, 3}},
};
constexpr Field kDynamicSlice[] = {{"slice_sizes", kInts, {20}}};
constexpr Field kGather[] = {
    {"offset_dims", kInts, {kGatherAxes, 1}},
    {"collapsed_slice_dims", kInts, {kGatherAxes, 2}},
    {"start_index_map", kInts, {kGatherAxes, 3}},
    {"index_vector_dim", kInt, {kGatherAxes, 4}},
    {"operand_batching_dims", kInts, {kGatherAxes, 5}},
    {"start_indices_batching_dims", kInts, {kGatherAxes, 6}},
    {"slice_sizes", kInts, {34}},
    {"indices_are_sorted", kBool, {67}},
};
constexpr Field kScatter[] = {
    {"update_window_dims", kInts, {kScatterAxes, 1}},
    {"inserted_window_dims", kInts, {kScatterAxes, 2}},
    {"scatter_dims_to_operand_dims", kInts, {kScatterAxes, 3}},
    {"index_vector_dim", kInt, {kScatterAxes, 4}},
    {"input_batching_dims", kInts, {kScatterAxes, 5}},
    {"scatter_indices_batching_dims", kInts, {kScatterAxes, 6}},
    {"indices_are_sorted", kBool, {67}},
    {"unique_indices", kBool, {69}},
};
constexpr Field kReduceWindow[] = {
    {"window_dimensions", kPerAxis, {kWindow, 1, 1}},
    {"window_strides", kPerAxis, {kWindow, 1, 2}},
    {"padding", kPairPerAxis, {kWindow, 1, 3}},
    {"window_dilations", kPerAxis, {kWindow, 1, 5}},
    {"base_dilations", kPerAxis, {kWindow, 1, 6}},
};
constexpr Field kSelectAndScatter[] = {kReduceWindow[0], kReduceWindow[1], kReduceWindow[2]};
constexpr Field kSort[] = {kAxis[0], {"is_stable", kBool, {60}}};
constexpr Field kScan[] = {kAxis[0], {"is_reverse", kBool, {94}}};
constexpr Field kTopK[] = {{"k", kInt, {81}}};
constexpr Field kOperandPrecisions = {
    "precision_config", kPrecisionList, {kPrecision, precision_proto::kOperands}};
constexpr Field kDot[] = {
    {"lhs_contracting_dimensions", kInts, {kDotAxes, 1}},
    {"rhs_contracting_dimensions", kInts, {kDotAxes, 2}},
    {"lhs_batching_dimensions", kInts, {kDotAxes, 3}},
    {"rhs_batching_dimensions", kInts, {kDotAxes, 4}},
    kOperandPrecisions,
};
constexpr Field kRaggedDot[] = {
    {"lhs_contracting_dimensions", kInts, {kRaggedAxes, 1, 1}},
    {"rhs_contracting_dimensions", kInts, {kRaggedAxes, 1, 2}},
    {"lhs_batching_dimensions", kInts, {kRaggedAxes, 1, 3}},
    {"rhs_batching_dimensions", kInts, {kRaggedAxes, 1, 4}},
    {"lhs_ragged_dimensions", kInts, {kRaggedAxes, 2}},
    {"rhs_group_dimensions", kInts, {kRaggedAxes, 3}},
    kOperandPrecisions,
};
constexpr Field kConvolution[] = {
    {"kernel_input_feature_dimension", kInt, {kConvolutionAxes, 3}},
    {"kernel_output_feature_dimension", kInt, {kConvolutionAxes, 4}},
    {"kernel_spatial_dimensions", kInts, {kConvolutionAxes, 6}},
    {"input_batch_dimension", kInt, {kConvolutionAxes, 7}},
    {"input_feature_dimension", kInt, {kConvolutionAxes, 8}},
    {"output_batch_dimension", kInt, {kConvolutionAxes, 9}},
    {"output_feature_dimension", kInt, {kConvolutionAxes, 10}},
    {"input_spatial_dimensions", kInts, {kConvolutionAxes, 11}},
    {"output_spatial_dimensions", kInts, {kConvolutionAxes, 12}},
    {"window_strides", kPerAxis, {kWindow, 1, 2}},
    {"padding", kPairPerAxis, {kWindow, 1, 3}},
    {"rhs_dilation", kPerAxis, {kWindow, 1, 5}},
    {"lhs_dilation", kPerAxis, {kWindow, 1, 6}},
    {"window_reversal", kPerAxis, {kWindow, 1, 7}},
    {"feature_group_count", kInt, {50}},
    {"batch_group_count", kInt, {58}},
    kOperandPrecisions,
};
constexpr Field kCholesky[] = {{"lower", kBool, {62, 1}}};
constexpr Field kTriangularSolve[] = {
    {"left_side", kBool, {kSolveOptions, 1}},
    {"lower", kBool, {kSolveOptions, 2}},
    {"unit_diagonal", kBool, {kSolveOptions, 3}},
    {"transpose_a", kInt, {kSolveOptions, 4}},
};
constexpr Field kFft[] = {{"fft_type", kInt, {31}}, {"fft_length", kInts, {32}}};
constexpr Field kBatchNorm[] = {{"epsilon", kFloat, {24}}, {"feature_index", kInt, {25}}};
constexpr Field kRng[] = {{"rng_distribution", kInt, {23}}};
constexpr Field kRngBitGenerator[] = {{"rng_algorithm", kInt, {70}}};
constexpr Field kCustomCall[] = {
    {"call_target_name", kString, {28}},
    {"has_side_effect", kBool, {65}},
    {"api_version", kInt, {77}},
};
constexpr Field kOnChannel[] = {{"channel_id", kInt, {kChannel}}};
constexpr Field kTransfer[] = {kOnChannel[0], {"is_host_transfer", kBool, {47}}};
constexpr Field kAllReduce[] = {kOnChannel[0], {"use_global_device_ids", kBool, {71}}};
constexpr Field kAllGather[] = {
    kAllReduce[0], kAllReduce[1], {"all_gather_dim", kFirstInt, {kDimensions}}};
constexpr Field kReduceScatter[] = {
    kAllReduce[0], kAllReduce[1], {"scatter_dimension", kFirstInt, {kDimensions}}};
constexpr Field kAllToAll[] = {
    kOnChannel[0],
    {"split_dimension", kFirstInt, {kDimensions}},
    {"concat_dimension", kFirstInt, {kDimensions}},
};
constexpr Field kCollectiveBroadcast[] = {kOnChannel[0], {"has_dynamic_root", kBool, {100}}};
constexpr Field kCollectiveReduce[] = {kAllReduce[0], kAllReduce[1], kCollectiveBroadcast[1]};

struct Opcode {
  absl::string_view opcode;
  absl::string_view name;  // Of the op. If empty: the opcode, with underscores.
  absl::Span<const Field> fields;
  Translated (*translate)(Site&) = Plain;
};

// clang-format off
constexpr Opcode kOpcodes[] = {
    // Elementwise.
    {"abs"}, {"add"}, {"and"}, {"atan2"}, {"bitcast-convert"}, {"cbrt"}, {"ceil"}, {"clamp"},
    {"complex"}, {"convert"}, {"cosine"}, {"count-leading-zeros"}, {"divide"}, {"exponential"},
    {"exponential-minus-one"}, {"exp2"}, {"floor"}, {"fma"}, {"imag"}, {"is-finite"}, {"log"},
    {"log-plus-one"}, {"log2"}, {"logistic"}, {"maximum"}, {"minimum"}, {"multiply"}, {"negate"},
    {"not"}, {"or"}, {"popcnt"}, {"power"}, {"real"}, {"remainder"}, {"round-nearest-afz"},
    {"round-nearest-even"}, {"rsqrt"}, {"select"}, {"shift-left"}, {"shift-right-arithmetic"},
    {"shift-right-logical"}, {"sign"}, {"sine"}, {"sqrt"}, {"subtract"}, {"tan"}, {"tanh"}, {"xor"},
    {"acos", "chlo.acos"}, {"acosh", "chlo.acosh"}, {"asin", "chlo.asin"}, {"asinh", "chlo.asinh"},
    {"atanh", "chlo.atanh"}, {"cosh", "chlo.cosh"}, {"erf", "chlo.erf"}, {"mulhi", "chlo.mulhi"},
    {"sinh", "chlo.sinh"},
    {"compare", "", kCompare, Compare},
    {"reduce-precision", "", kReducePrecision},

    // Making, rearranging and indexing arrays.
    {"broadcast", "broadcast_in_dim", kBroadcast},
    {"concatenate", "", kAxis},
    {"constant", "", {}, Constant},
    {"dynamic-reshape", "", {}, DynamicReshape},
    {"dynamic-slice", "", kDynamicSlice},
    {"dynamic-update-slice"},
    {"gather", "", kGather},
    {"get-dimension-size", "", kAxis},
    {"iota", "", kIota},
    {"pad", "", kPad},
    {"reshape", "", {}, Reshape},
    {"reverse", "", kAxes},
    {"rng", "", kRng, Random},
    {"rng-bit-generator", "", kRngBitGenerator},
    {"set-dimension-size", "", kAxis},
    {"slice", "", kSlice},
    {"topk", "chlo.top_k", kTopK, TopK},
    {"transpose", "", kTranspose},

    // Those that apply a computation to elements.
    {"map", "", {}, Map},
    {"reduce", "", kAxes},
    {"reduce-window", "", kReduceWindow},
    {"scan", "chlo.scan", kScan, Scan},
    {"scatter", "", kScatter},
    {"select-and-scatter", "", kSelectAndScatter},
    {"sort", "", kSort},

    // Linear algebra.
    {"batch-norm-grad", "", kBatchNorm},
    {"batch-norm-inference", "", kBatchNorm},
    {"batch-norm-training", "", kBatchNorm},
    {"cholesky", "", kCholesky},
    {"convolution", "", kConvolution},
    {"dot", "dot_general", kDot, Dot},
    {"fft", "", kFft},
    {"ragged-dot", "chlo.ragged_dot", kRaggedDot},
    {"triangular-solve", "", kTriangularSolve},

    // Control flow, tuples and effects.
    {"add-dependency", "", {}, FirstOperand},
    {"after-all"},
    {"call", "", {}, Call},
    {"conditional", "", {}, Conditional},
    {"copy", "", {}, Operands},
    {"custom-call", "", kCustomCall, CustomCall},
    {"domain", "", {}, Operands},
    {"fusion", "call", {}, Call},
    {"get-tuple-element", "", {}, TupleElement},
    {"infeed"},
    {"opt-barrier", "optimization_barrier"},
    {"outfeed"},
    {"recv", "", kTransfer, StartTransfer},
    {"recv-done", "", {}, EndTransfer},
    {"send", "", kTransfer, StartTransfer},
    {"send-done", "", {}, EndTransfer},
    {"tuple", "", {}, Operands},
    {"while", "", {}, While},

    // Many devices.
    {"all-gather", "", kAllGather, Collective},
    {"all-reduce", "", kAllReduce, Collective},
    {"all-to-all", "", kAllToAll, AllToAll},
    {"collective-broadcast", "", kCollectiveBroadcast, Collective},
    {"collective-permute", "", kOnChannel, Permute},
    {"collective-reduce", "", kCollectiveReduce, Collective},
    {"partition-id"},
    {"reduce-scatter", "", kReduceScatter, Collective},
    {"replica-id"},
};
// clang-format on

const Opcode* FindOpcode(absl::string_view opcode) {
  static const auto kByOpcode = [] {
    HashMap<absl::string_view, const Opcode*> rows;
    for (const Opcode& row : kOpcodes) rows[row.opcode] = &row;
    return rows;
  }();
  const auto found = kByOpcode.find(opcode);
  return found == kByOpcode.end() ? nullptr : found->second;
}

Attribute PrecisionsOf(const Dims& numbers) {
  std::vector<Attribute> names;
  for (const uint64_t number : numbers) {
    names.push_back(Attribute::String(number < std::size(kPrecisions) ? kPrecisions[number] : ""));
  }
  return Attribute::List(std::move(names));
}

Attribute PerAxis(const std::vector<Message>& axes, int number, int count) {
  Dims values;
  for (const Message& axis : axes) {
    for (int i = 0; i < count; ++i) values.push_back(axis.Int(number + i));
  }
  return Attribute::Ints(std::move(values));
}

Attribute ReadField(const Message& message, Kind kind, absl::Span<const int> path) {
  const bool is_per_axis = kind == kPerAxis || kind == kPairPerAxis;
  if (path.size() > (is_per_axis ? 2 : 1)) {
    return ReadField(message.Child(path[0]), kind, path.subspan(1));
  }
  const int number = path[0];
  switch (kind) {
    case kBool: return Attribute::Bool(message.Int(number) != 0);
    case kInt: return Attribute::Int(message.Int(number));
    case kFloat: return Attribute::Float(message.Float(number));
    case kString: return Attribute::String(message.String(number));
    case kInts: return Attribute::Ints(message.Ints(number));
    case kFirstInt: {
      const Dims values = message.Ints(number);
      return Attribute::Int(values.empty() ? 0 : values[0]);
    }
    case kPrecisionList: return PrecisionsOf(message.Ints(number));
    case kPerAxis: return PerAxis(message.Children(number), path[1], 1);
    case kPairPerAxis: return PerAxis(message.Children(number), path[1], 2);
  }
  return {};
}

}  // namespace

Translated TranslateInstruction(Site& site) {
  const absl::string_view opcode = site.instruction.String(kOpcode);
  const Opcode* row = FindOpcode(opcode);
  if (row == nullptr) {
    return Unimplemented(
        "its opcode, `%s`, has no meaning in StableHLO. Send the module as it was before XLA "
        "optimized it",
        absl::CHexEscape(opcode.substr(0, 99)));
  }
  site.op.SetName(absl::StrReplaceAll(row->name.empty() ? opcode : row->name, {{"-", "_"}}));
  for (const Field& field : row->fields) {
    const absl::Span<const int> path(field.path, std::ranges::find(field.path, 0) - field.path);
    site.op.attributes.Set(field.attribute, ReadField(site.instruction, field.kind, path));
  }
  // Taking one element of a tuple must cost nothing for the others.
  if (row->translate == TupleElement) return TupleElement(site);
  for (const Value* operand : site.operands) {
    site.state.Spend(std::ssize(operand->leaves));
    TENON_RETURN_IF_ERROR(site.state.status());
    site.op.operands.insert(site.op.operands.end(), operand->leaves.begin(), operand->leaves.end());
  }
  return row->translate(site);
}

Translated Plain(Site& site) {
  for (const Computation* callee : site.callees) {
    site.op.regions.push_back(site.builder.Inline(callee->function));
  }
  return site.builder.Emit(std::move(site.op), site.shape.types);
}

}  // namespace tenon::hlo::proto
