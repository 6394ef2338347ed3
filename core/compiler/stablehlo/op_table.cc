#include "core/compiler/stablehlo/op_table.h"

#include "core/base/hash_table.h"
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

// Name, operands, results, element kinds, check, attributes, regions, versions.
constexpr OpInfo kOps[] = {
    // Elementwise.
    {"add", 2, 1, kAll, CheckSameTypes},
    {"maximum", 2, 1, kAll, CheckSameTypes},
    {"minimum", 2, 1, kAll, CheckSameTypes},
    {"multiply", 2, 1, kAll, CheckSameTypes},
    {"divide", 2, 1, kNumbers, CheckSameTypes},
    {"power", 2, 1, kNumbers, CheckSameTypes},
    {"remainder", 2, 1, kNumbers, CheckSameTypes},
    {"subtract", 2, 1, kNumbers, CheckSameTypes},
    {"atan2", 2, 1, kInexact, CheckSameTypes},
    {"fma", 3, 1, kFloats, CheckSameTypes},
    {"and", 2, 1, kBits, CheckSameTypes},
    {"or", 2, 1, kBits, CheckSameTypes},
    {"xor", 2, 1, kBits, CheckSameTypes},
    {"not", 1, 1, kBits, CheckSameTypes},
    {"shift_left", 2, 1, kIntegers, CheckSameTypes},
    {"shift_right_arithmetic", 2, 1, kIntegers, CheckSameTypes},
    {"shift_right_logical", 2, 1, kIntegers, CheckSameTypes},
    {"count_leading_zeros", 1, 1, kIntegers, CheckSameTypes},
    {"popcnt", 1, 1, kIntegers, CheckSameTypes},
    {"negate", 1, 1, kNumbers, CheckSameTypes},
    {"sign", 1, 1, kSignedNumbers, CheckSameTypes},
    {"ceil", 1, 1, kFloats, CheckSameTypes},
    {"floor", 1, 1, kFloats, CheckSameTypes},
    {"round_nearest_afz", 1, 1, kFloats, CheckSameTypes},
    {"round_nearest_even", 1, 1, kFloats, CheckSameTypes},
    {"cbrt", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"cosine", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"exponential", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"exponential_minus_one", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"log", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"log_plus_one", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"logistic", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"rsqrt", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"sine", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"sqrt", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"tan", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"tanh", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2},
    {"exp2", 1, 1, kInexact, CheckApproximation, kAccuracy},
    {"log2", 1, 1, kInexact, CheckApproximation, kAccuracy},
    {"abs", 1, 1, kSignedNumbers, CheckRealResult},
    {"real", 1, 1, kInexact, CheckRealResult},
    {"imag", 1, 1, kInexact, CheckRealResult},
    {"complex", 2, 1, kFloats, CheckComplex},
    {"is_finite", 1, 1, kFloats, CheckPredicate},
    {"compare", 2, 1, kAll, CheckCompare, kCompare},
    {"select", 3, 1, kAll, CheckSelect},
    {"clamp", 3, 1, kAll, CheckClamp},
    {"convert", 1, 1, kAll, CheckConvert},
    {"bitcast_convert", 1, 1, kAll, CheckBitcastConvert},
    {"reduce_precision", 1, 1, kFloats, CheckReducePrecision, kReducePrecision},
    {"uniform_quantize", 1, 1, kAll, CheckQuantization},
    {"uniform_dequantize", 1, 1, kAll, CheckQuantization},

    // Making and rearranging arrays.
    {"constant", 0, 1, kAll, CheckConstant, kConstant},
    {"iota", 0, 1, kAll, CheckIota, kIota},
    {"broadcast", 1, 1, kAll, CheckBroadcast, kBroadcast},
    {"broadcast_in_dim", 1, 1, kAll, CheckBroadcastInDim, kBroadcastInDim},
    {"reshape", 1, 1, kAll, CheckReshape},
    {"transpose", 1, 1, kAll, CheckTranspose, kTranspose},
    {"reverse", 1, 1, kAll, CheckReverse, kDimensions},
    {"concatenate", kAtLeastOne, 1, kAll, CheckConcatenate, kDimension},
    {"pad", 2, 1, kAll, CheckPad, kPad},
    {"slice", 1, 1, kAll, CheckSlice, kSlice},
    {"get_dimension_size", 1, 1, kAll, CheckGetDimensionSize, kDimension},
    {"set_dimension_size", 2, 1, kAll, CheckSetDimensionSize, kDimension},
    {"dynamic_iota", 1, 1, kAll, CheckDynamicIota, kIota},
    {"dynamic_broadcast_in_dim", 2, 1, kAll, CheckDynamicBroadcastInDim, kDynamicBroadcastInDim},
    {"dynamic_reshape", 2, 1, kAll, CheckDynamicReshape},
    {"dynamic_pad", 5, 1, kAll, CheckDynamicPad},
    {"real_dynamic_slice", 4, 1, kAll, CheckRealDynamicSlice},
    {"rng", 3, 1, kAll, CheckRng, kRng},
    {"rng_bit_generator", 1, 2, kNumbers, CheckRngBitGenerator, kRngBitGenerator},

    // Indexing.
    {"dynamic_slice", kAtLeastOne, 1, kAll, CheckDynamicSlice, kDynamicSlice},
    {"dynamic_update_slice", kAtLeastTwo, 1, kAll, CheckDynamicUpdateSlice},
    {"gather", 2, 1, kAll, CheckGather, kGather, 0, 2},
    {"dynamic_gather", 3, 1, kAll, CheckDynamicGather, kDynamicGather, 0, 2},
    {"scatter", kAtLeastOne, kAtLeastOne, kAll, CheckScatter, kScatter, 1, 2},
    {"torch_index_select", 2, 1, kAll, CheckTorchIndexSelect, kTorchIndexSelect},

    // Ops that apply a region to elements.
    {"reduce", kAtLeastOne, kAtLeastOne, kAll, CheckReduce, kDimensions, 1},
    {"reduce_window", kAtLeastOne, kAtLeastOne, kAll, CheckReduceWindow, kReduceWindow, 1},
    {"select_and_scatter", 3, 1, kAll, CheckSelectAndScatter, kSelectAndScatter, 2},
    {"sort", kAtLeastOne, kAtLeastOne, kAll, CheckSort, kSort, 1},
    {"map", kAtLeastOne, 1, kAll, CheckMap, kDimensions, 1},

    // Linear algebra.
    {"dot", 2, 1, kAll, CheckDot, kDot},
    {"dot_general", 2, 1, kAll, CheckDotGeneral, kDotGeneral, 0, 2},
    {"einsum", 2, 1, kAll, CheckEinsum, kEinsum},
    {"unary_einsum", 1, 1, kAll, CheckEinsum, kEinsum},
    {"convolution", 2, 1, kAll, CheckConvolution, kConvolution},
    {"dynamic_conv", 3, 1, kAll, CheckConvolution, kConvolution, 0, 2},
    {"cholesky", 1, 1, kInexact, CheckCholesky, kCholesky},
    {"triangular_solve", 2, 1, kInexact, CheckTriangularSolve, kTriangularSolve},
    {"fft", 1, 1, kInexact, CheckFft, kFft},
    {"batch_norm_inference", 5, 1, kFloats, CheckBatchNorm, kBatchNorm},
    {"batch_norm_training", 3, 3, kFloats, CheckBatchNorm, kBatchNorm},
    {"batch_norm_grad", 5, 3, kFloats, CheckBatchNorm, kBatchNorm},

    // Control flow, tuples and effects.
    {"if", 1, kAnyNumber, kAnyValues, CheckIf, {}, 2},
    {"case", 1, kAnyNumber, kAnyValues, CheckCase, {}, kAtLeastOne},
    {"while", kAnyNumber, kAnyNumber, kAnyValues, CheckWhile, {}, 2},
    {"call", kAnyNumber, kAnyNumber, kAnyValues, CheckCall, kCall},
    {"composite", kAnyNumber, kAnyNumber, kAnyValues, CheckComposite, kComposite, kAnyNumber, 2},
    {"custom_call", kAnyNumber, kAnyNumber, kAnyValues, CheckCustomCall, kCustomCall, 0, 2},
    {"optimization_barrier", kAnyNumber, kAnyNumber, kAnyValues, CheckIdentity},
    {"tuple", kAnyNumber, 1, kAnyValues, CheckTuple},
    {"get_tuple_element", 1, 1, kAnyValues, CheckGetTupleElement, kGetTupleElement},
    {"create_token", 0, 1, kAnyValues, CheckAfterAll},
    {"after_all", kAnyNumber, 1, kAnyValues, CheckAfterAll},
    {"infeed", 1, kAtLeastOne, kAnyValues, CheckReceive, kInfeed},
    {"outfeed", kAtLeastOne, 1, kAnyValues, CheckSend, kOutfeed},
    {"recv", 1, kAtLeastOne, kAnyValues, CheckReceive, kSendOrRecv, 0, 2},
    {"send", kAtLeastOne, 1, kAnyValues, CheckSend, kSendOrRecv, 0, 2},

    // Many devices.
    {"replica_id", 0, 1, kAll, CheckDeviceId},
    {"partition_id", 0, 1, kAll, CheckDeviceId},
    {"all_gather", kAtLeastOne, kAtLeastOne, kAll, CheckAllGather, kAllGather, 0, 2},
    {"all_reduce", kAtLeastOne, kAtLeastOne, kAll, CheckAllReduce, kAllReduce, 1, 2},
    {"all_to_all", kAtLeastOne, kAtLeastOne, kAll, CheckAllToAll, kAllToAll, 0, 2},
    {"collective_broadcast", kAtLeastOne, kAtLeastOne, kAll, CheckPlainCollective,
     kCollectiveBroadcast, 0, 2},
    {"collective_permute", 1, 1, kAll, CheckCollectivePermute, kCollectivePermute},
    {"collective_reduce", kAtLeastOne, kAtLeastOne, kAll, CheckAllReduce, kCollectiveReduce, 1},
    {"cross-replica-sum", 1, 1, kAll, CheckPlainCollective, kCrossReplicaSum},
    {"reduce_scatter", 1, 1, kAll, CheckReduceScatter, kReduceScatter, 1},
    {"async_start", kAnyNumber, 1, kAnyValues, CheckAsyncStart, {}, 1},
    {"async_done", 1, kAnyNumber, kAnyValues, CheckAsyncDone},

    // Shardy.
    {"sdy.constant", 0, 1, kAll, CheckConstant, kConstant},
    {"sdy.sharding_constraint", 1, 1, kAnyValues, CheckIdentity, kSharding},
    {"sdy.reshard", 1, 1, kAnyValues, CheckIdentity, kSharding},
    {"sdy.propagation_barrier", 1, 1, kAnyValues, CheckIdentity, kPropagationBarrier},
    {"sdy.sharding_group", 1, 0, kAnyValues, nullptr, kShardingGroup},
    {"sdy.manual_computation", kAnyNumber, kAnyNumber, kAnyValues, CheckManualComputation,
     kManualComputation, 1},
    {"sdy.named_computation", kAnyNumber, kAnyNumber, kAnyValues, CheckNamedComputation,
     kNamedComputation, 1},

    // CHLO.
    {"chlo.acos", 1, 1, kInexact, CheckSameTypes},
    {"chlo.acosh", 1, 1, kInexact, CheckSameTypes},
    {"chlo.asin", 1, 1, kInexact, CheckSameTypes},
    {"chlo.asinh", 1, 1, kInexact, CheckSameTypes},
    {"chlo.atan", 1, 1, kInexact, CheckSameTypes},
    {"chlo.atanh", 1, 1, kInexact, CheckSameTypes},
    {"chlo.conj", 1, 1, kInexact, CheckSameTypes},
    {"chlo.cosh", 1, 1, kInexact, CheckSameTypes},
    {"chlo.sinh", 1, 1, kInexact, CheckSameTypes},
    {"chlo.tan", 1, 1, kInexact, CheckSameTypes},
    {"chlo.square", 1, 1, kNumbers, CheckSameTypes},
    {"chlo.bessel_i1e", 1, 1, kFloats, CheckSameTypes},
    {"chlo.digamma", 1, 1, kFloats, CheckSameTypes},
    {"chlo.erf", 1, 1, kFloats, CheckSameTypes},
    {"chlo.erf_inv", 1, 1, kFloats, CheckSameTypes},
    {"chlo.erfc", 1, 1, kFloats, CheckSameTypes},
    {"chlo.lgamma", 1, 1, kFloats, CheckSameTypes},
    {"chlo.next_after", 2, 1, kFloats, CheckSameTypes},
    {"chlo.polygamma", 2, 1, kFloats, CheckSameTypes},
    {"chlo.zeta", 2, 1, kFloats, CheckSameTypes},
    {"chlo.mulhi", 2, 1, kIntegers, CheckSameTypes},
    {"chlo.is_inf", 1, 1, kFloats, CheckPredicate},
    {"chlo.is_neg_inf", 1, 1, kFloats, CheckPredicate},
    {"chlo.is_pos_inf", 1, 1, kFloats, CheckPredicate},
    {"chlo.constant", 0, 1, kAll, CheckConstant, kConstant},
    {"chlo.constant_like", 1, 1, kAll, CheckConstantLike, kConstantLike},
    {"chlo.top_k", 1, 2, kAll, CheckTopK, kTopK},
    {"chlo.scan", kAtLeastOne, kAtLeastOne, kAll, CheckScan, kScan, 1},
    {"chlo.ragged_dot", 3, 1, kAll, CheckRaggedDot, kRaggedDot},
    {"chlo.broadcast_add", 2, 1, kAll, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_and", 2, 1, kBits, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_atan2", 2, 1, kInexact, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_complex", 2, 1, kFloats, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_divide", 2, 1, kNumbers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_maximum", 2, 1, kAll, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_minimum", 2, 1, kAll, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_multiply", 2, 1, kAll, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_next_after", 2, 1, kFloats, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_or", 2, 1, kBits, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_polygamma", 2, 1, kFloats, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_power", 2, 1, kNumbers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_remainder", 2, 1, kNumbers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_shift_left", 2, 1, kIntegers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_shift_right_arithmetic", 2, 1, kIntegers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_shift_right_logical", 2, 1, kIntegers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_subtract", 2, 1, kNumbers, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_xor", 2, 1, kBits, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_zeta", 2, 1, kFloats, CheckBroadcasting, kBroadcasting},
    {"chlo.broadcast_compare", 2, 1, kAll, CheckBroadcasting, kBroadcastingCompare},
    {"chlo.broadcast_select", 3, 1, kAll, CheckBroadcasting, kBroadcasting},
};

}  // namespace

absl::Span<const OpInfo> AllOps() { return kOps; }

const OpInfo* FindOp(absl::string_view name) {
  static const auto kByName = [] {
    HashMap<absl::string_view, const OpInfo*> by_name;
    for (const OpInfo& op : kOps) by_name[op.name] = &op;
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

absl::Status UnknownOp(const Op& op) {
  return Unimplemented(
      "%s: Tenon does not know this op. It reads StableHLO up to %d.%d, with the "
      "CHLO and Shardy ops that JAX uses",
      Describe(op), kNewestVersion[0], kNewestVersion[1]);
}

}  // namespace tenon::hlo
