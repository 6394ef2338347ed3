#include "core/compiler/stablehlo/op_table.h"

#include "core/base/status.h"
#include "core/compiler/stablehlo/checks/checks.h"
#include "core/compiler/stablehlo/read.h"

namespace tenon::hlo {
namespace {

using enum AttributeKind;
using enum Default;

constexpr AttributeInfo SinceV2(AttributeInfo attribute) {
  attribute.first_version = 2;
  return attribute;
}

constexpr AttributeInfo OnlyInV1(AttributeInfo attribute) {
  attribute.last_version = 1;
  return attribute;
}

constexpr AttributeInfo kAccuracy[] = {{"result_accuracy", kDictionary, kDefaultAccuracy}};
constexpr AttributeInfo kAccuracySinceV2[] = {
    SinceV2({"result_accuracy", kDictionary, kDefaultAccuracy})};
constexpr AttributeInfo kCompare[] = {
    {"compare_type", kString, kZero, "", kComparisonTypes},
    {"comparison_direction", kString, kRequired, "", kComparisonDirections},
};
constexpr AttributeInfo kReducePrecision[] = {
    {"exponent_bits", kInt},
    {"mantissa_bits", kInt},
};
constexpr AttributeInfo kConstant[] = {{"value", kTensor}};
constexpr AttributeInfo kIota[] = {{"iota_dimension", kInt, kRequired, "dim"}};
constexpr AttributeInfo kBroadcast[] = {{"broadcast_sizes", kInts, kRequired, "sizes"}};
constexpr AttributeInfo kBroadcastInDim[] = {{"broadcast_dimensions", kInts, kRequired, "dims"}};
constexpr AttributeInfo kDynamicBroadcastInDim[] = {
    {"broadcast_dimensions", kInts, kRequired, "dims"},
    {"known_expanding_dimensions", kInts, kZero},
    {"known_nonexpanding_dimensions", kInts, kZero},
};
constexpr AttributeInfo kDimension[] = {{"dimension", kInt, kRequired, "dim"}};
constexpr AttributeInfo kDimensions[] = {{"dimensions", kInts, kRequired, "dims"}};
constexpr AttributeInfo kTranspose[] = {{"permutation", kInts, kRequired, "dims"}};
constexpr AttributeInfo kPad[] = {
    {"edge_padding_high", kInts, kRequired, "high"},
    {"edge_padding_low", kInts, kRequired, "low"},
    {"interior_padding", kInts, kRequired, "interior"},
};
constexpr AttributeInfo kSlice[] = {
    {"limit_indices", kInts},
    {"start_indices", kInts},
    {"strides", kInts},
};
constexpr AttributeInfo kDynamicSlice[] = {{"slice_sizes", kInts, kRequired, "sizes"}};
constexpr AttributeInfo kGather[] = {
    {"collapsed_slice_dims", kInts, kZero},
    {"index_vector_dim", kInt, kZero},
    {"indices_are_sorted", kBool, kZero},
    {"offset_dims", kInts, kZero},
    SinceV2({"operand_batching_dims", kInts, kZero}),
    {"slice_sizes", kInts},
    {"start_index_map", kInts, kZero},
    SinceV2({"start_indices_batching_dims", kInts, kZero}),
};
constexpr AttributeInfo kDynamicGather[] = {
    {"collapsed_slice_dims", kInts, kZero},
    {"index_vector_dim", kInt, kZero},
    {"indices_are_sorted", kBool, kZero},
    {"offset_dims", kInts, kZero},
    SinceV2({"operand_batching_dims", kInts, kZero}),
    {"start_index_map", kInts, kZero},
    SinceV2({"start_indices_batching_dims", kInts, kZero}),
};
constexpr AttributeInfo kScatter[] = {
    {"index_vector_dim", kInt, kZero},
    {"indices_are_sorted", kBool, kZero},
    SinceV2({"input_batching_dims", kInts, kZero}),
    {"inserted_window_dims", kInts, kZero},
    {"scatter_dims_to_operand_dims", kInts, kZero},
    SinceV2({"scatter_indices_batching_dims", kInts, kZero}),
    {"unique_indices", kBool, kZero},
    {"update_window_dims", kInts, kZero},
};
constexpr AttributeInfo kTorchIndexSelect[] = {
    {"batch_dims", kInt},
    {"dim", kInt},
};
constexpr AttributeInfo kReduceWindow[] = {
    {"base_dilations", kInts, kOnesPerWindowAxis},   {"padding", kPairs, kZerosPerWindowAxis},
    {"window_dilations", kInts, kOnesPerWindowAxis}, {"window_dimensions", kInts},
    {"window_strides", kInts, kOnesPerWindowAxis},
};
constexpr AttributeInfo kSelectAndScatter[] = {
    {"padding", kPairs, kZerosPerWindowAxis},
    {"window_dimensions", kInts, kOnesPerWindowAxis},
    {"window_strides", kInts, kOnesPerWindowAxis},
};
constexpr AttributeInfo kSort[] = {
    {"dimension", kInt, kMinusOne},
    {"is_stable", kBool, kZero},
};
constexpr AttributeInfo kDot[] = {
    {"precision_config", kStrings, kDefaultPrecisions, "precision", kPrecisions}};
constexpr AttributeInfo kDotGeneral[] = {
    SinceV2({"accumulation_type", kString, kAbsent}),
    SinceV2({"allow_imprecise_accumulation", kBool, kAbsent}),
    {"lhs_batching_dimensions", kInts, kZero},
    SinceV2({"lhs_component_count", kInt, kAbsent}),
    {"lhs_contracting_dimensions", kInts, kZero},
    SinceV2({"lhs_precision_type", kString, kAbsent}),
    SinceV2({"num_primitive_operations", kInt, kAbsent}),
    {"precision_config", kStrings, kDefaultPrecisions, "precision", kPrecisions},
    {"rhs_batching_dimensions", kInts, kZero},
    SinceV2({"rhs_component_count", kInt, kAbsent}),
    {"rhs_contracting_dimensions", kInts, kZero},
    SinceV2({"rhs_precision_type", kString, kAbsent}),
};
constexpr AttributeInfo kRaggedDot[] = {
    {"lhs_batching_dimensions", kInts, kZero},
    {"lhs_contracting_dimensions", kInts, kZero},
    {"lhs_ragged_dimensions", kInts, kZero},
    {"precision_config", kStrings, kDefaultPrecisions, "precision", kPrecisions},
    {"rhs_batching_dimensions", kInts, kZero},
    {"rhs_contracting_dimensions", kInts, kZero},
    {"rhs_group_dimensions", kInts, kZero},
};
constexpr AttributeInfo kEinsum[] = {{"einsum_config", kString, kRequired, "config"}};
constexpr AttributeInfo kConvolution[] = {
    {"batch_group_count", kInt},
    {"feature_group_count", kInt},
    {"input_batch_dimension", kInt},
    {"input_feature_dimension", kInt},
    {"input_spatial_dimensions", kInts, kZero},
    {"kernel_input_feature_dimension", kInt},
    {"kernel_output_feature_dimension", kInt},
    {"kernel_spatial_dimensions", kInts, kZero},
    {"lhs_dilation", kInts, kOnesPerWindowAxis, "lhs_dilate"},
    {"output_batch_dimension", kInt},
    {"output_feature_dimension", kInt},
    {"output_spatial_dimensions", kInts, kZero},
    OnlyInV1({"padding", kPairs, kZerosPerWindowAxis, "pad"}),  // Only dynamic_conv has a v2.
    {"precision_config", kStrings, kDefaultPrecisions, "precision", kPrecisions},
    {"rhs_dilation", kInts, kOnesPerWindowAxis, "rhs_dilate"},
    {"window_reversal", kInts, kZerosPerWindowAxis, "reverse"},
    {"window_strides", kInts, kOnesPerWindowAxis, "stride"},
};
constexpr AttributeInfo kCholesky[] = {{"lower", kBool, kZero}};
constexpr AttributeInfo kTriangularSolve[] = {
    {"left_side", kBool},
    {"lower", kBool},
    {"transpose_a", kString, kRequired, "", kTransposes},
    {"unit_diagonal", kBool},
};
constexpr AttributeInfo kFft[] = {
    {"fft_length", kInts, kRequired, "length"},
    {"fft_type", kString, kRequired, "type", kFftTypes},
};
constexpr AttributeInfo kBatchNorm[] = {
    {"epsilon", kFloat},
    {"feature_index", kInt},
};
constexpr AttributeInfo kRng[] = {
    {"rng_distribution", kString, kRequired, "distribution", kRngDistributions}};
constexpr AttributeInfo kRngBitGenerator[] = {
    {"rng_algorithm", kString, kRequired, "algorithm", kRngAlgorithms}};
constexpr AttributeInfo kGetTupleElement[] = {{"index", kInt}};
constexpr AttributeInfo kCall[] = {{"callee", kString}};
constexpr AttributeInfo kComposite[] = {
    {"composite_attributes", kDictionary, kZero},
    {"decomposition", kString},
    {"name", kString},
    {"version", kInt, kZero},
};
constexpr AttributeInfo kCustomCall[] = {
    {"api_version", kInt, kOne},
    {"backend_config", kAnything, kZero},
    {"call_target_name", kString},
    {"called_computations", kStrings, kZero},
    {"has_side_effect", kBool, kZero},
    {"operand_layouts", kList, kZero},
    {"output_operand_aliases", kList, kZero},
    {"result_layouts", kList, kZero},
    SinceV2({"result_tilings", kList, kZero}),
};
constexpr AttributeInfo kInfeed[] = {
    {"infeed_config", kString, kZero},
    {"layout", kList, kZero},
};
constexpr AttributeInfo kOutfeed[] = {{"outfeed_config", kString, kZero}};
constexpr AttributeInfo kSendOrRecv[] = {
    {"channel_id", kInt, kZero},
    {"channel_type", kInt, kZero},
    {"is_host_transfer", kBool, kZero},
    SinceV2({"source_target_pairs", kTensor, kAbsent}),
};
constexpr AttributeInfo kAllGather[] = {
    {"all_gather_dim", kInt},
    {"channel_id", kInt, kZero},
    {"replica_groups", kAnything},
    {"use_global_device_ids", kBool, kZero},
};
constexpr AttributeInfo kAllReduce[] = {
    {"channel_id", kInt, kZero},
    {"replica_groups", kAnything},
    {"use_global_device_ids", kBool, kZero},
};
constexpr AttributeInfo kAllToAll[] = {
    {"channel_id", kInt, kZero}, {"concat_dimension", kInt}, {"replica_groups", kAnything},
    {"split_count", kInt},       {"split_dimension", kInt},
};
constexpr AttributeInfo kCollectiveBroadcast[] = {
    {"channel_id", kInt, kZero},
    SinceV2({"has_dynamic_root", kBool, kZero}),
    {"replica_groups", kAnything},
};
constexpr AttributeInfo kCollectivePermute[] = {
    {"channel_id", kInt, kZero},
    {"source_target_pairs", kTensor},
};
constexpr AttributeInfo kCollectiveReduce[] = {
    {"channel_id", kInt, kZero},
    {"has_dynamic_root", kBool, kZero},
    {"replica_groups", kAnything},
    {"use_global_device_ids", kBool, kZero},
};
constexpr AttributeInfo kCrossReplicaSum[] = {{"replica_groups", kAnything}};
constexpr AttributeInfo kReduceScatter[] = {
    {"channel_id", kInt, kZero},
    {"replica_groups", kAnything},
    {"scatter_dimension", kInt},
    {"use_global_device_ids", kBool, kZero},
};
constexpr AttributeInfo kBroadcasting[] = {{"broadcast_dimensions", kInts, kZero}};
constexpr AttributeInfo kBroadcastingCompare[] = {kBroadcasting[0], kCompare[0], kCompare[1]};
constexpr AttributeInfo kConstantLike[] = {{"value", kAnything}};
constexpr AttributeInfo kTopK[] = {
    {"is_stable", kBool, kOne},
    {"k", kInt},
};
constexpr AttributeInfo kScan[] = {
    {"dimension", kInt},
    {"is_associative", kBool, kAbsent},
    {"is_reverse", kBool, kZero},
    {"operandSegmentSizes", kInts},
    {"scan_dim_size", kInt, kAbsent},
};
constexpr AttributeInfo kSharding[] = {{"sharding", kDictionary}};
constexpr AttributeInfo kShardingGroup[] = {{"group_id", kInt}};
constexpr AttributeInfo kPropagationBarrier[] = {
    {"allowed_direction", kString, kRequired, "", kPropagationDirections}};
constexpr AttributeInfo kManualComputation[] = {
    {"in_shardings", kList},
    {"manual_axes", kStrings},
    {"out_shardings", kList},
};
constexpr AttributeInfo kNamedComputation[] = {
    {"in_shardings", kList, kAbsent},
    {"name", kString},
    {"out_shardings", kList, kAbsent},
};

constexpr Count kAnyNumber(0, INT32_MAX);
constexpr Count kAtLeastOne(1, INT32_MAX);
constexpr Count kAtLeastTwo(2, INT32_MAX);

constexpr KindSet kIntegers = SetOf(ElementKind::kSigned) | SetOf(ElementKind::kUnsigned);
constexpr KindSet kBits = kIntegers | SetOf(ElementKind::kBool);
constexpr KindSet kFloats = SetOf(ElementKind::kFloat);
constexpr KindSet kInexact = kFloats | SetOf(ElementKind::kComplex);
constexpr KindSet kSignedNumbers = kInexact | SetOf(ElementKind::kSigned);
constexpr KindSet kNumbers = kInexact | kIntegers;
constexpr KindSet kAll = kInexact | kBits;

constexpr OpInfo kOps[] = {
#define TENON_OP(kind, ...) {OpKind::kind, __VA_ARGS__},
#include "core/compiler/stablehlo/ops.inc"
#undef TENON_OP
};

}  // namespace

absl::Span<const OpInfo> AllOps() { return kOps; }

const OpInfo* FindOp(OpKind kind) {
  return kind == OpKind::kUnknown ? nullptr : &kOps[static_cast<int>(kind)];
}

absl::Status UnknownOp(const Op& op) {
  return Unimplemented(
      "%s: Tenon does not know this op. It reads StableHLO up to %d.%d, with the "
      "CHLO and Shardy ops that JAX uses",
      Describe(op), kNewestVersion[0], kNewestVersion[1]);
}

}  // namespace tenon::hlo
