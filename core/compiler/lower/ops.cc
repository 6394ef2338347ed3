#include "core/compiler/lower/ops.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/compiler/lower/external.h"

namespace tenon::lower {
namespace {

// Adapts the lowering of an op that has one result and cannot fail.
template <Array (*kLower)(const Site&)>
Lowered One(const Site& site) {
  return Arrays{kLower(site)};
}

constexpr bool kPointwise = true;

struct Row {
  absl::string_view name;
  OpLowering lowering;
};

// Where a dynamic_ op's extra operands only repeat what the result's static
// shape says, it shares the lowering of its static form.
constexpr Row kRows[] = {
    {"after_all", {One<LowerToken>}},
    {"all_gather", {LowerCollective}},
    {"all_reduce", {LowerCollective}},
    {"all_to_all", {LowerCollective}},
    {"async_done", {LowerIdentity}},
    {"async_start", {LowerAsyncStart}},
    {"batch_norm_grad", {LowerBatchNormGrad}},
    {"batch_norm_inference", {One<LowerBatchNormInference>}},
    {"batch_norm_training", {LowerBatchNormTraining}},
    {"bitcast_convert", {One<LowerBitcastConvert>, kPointwise}},
    {"broadcast", {One<LowerBroadcast>, kPointwise}},
    {"broadcast_in_dim", {One<LowerBroadcastInDim>, kPointwise}},
    {"builtin.unrealized_conversion_cast", {LowerIdentity, kPointwise}},
    {"call", {LowerCall, kPointwise}},
    {"case", {LowerCase, kPointwise}},
    {"chlo.constant", {One<LowerConstant>, kPointwise}},
    {"chlo.constant_like", {One<LowerConstantLike>, kPointwise}},
    {"chlo.ragged_dot", {One<LowerRaggedDot>}},
    {"chlo.scan", {LowerScan}},
    {"chlo.top_k", {LowerTopK}},
    {"cholesky", {LowerCholesky}},
    {"collective_broadcast", {LowerCollective}},
    {"collective_permute", {LowerCollective}},
    {"collective_reduce", {LowerCollective}},
    {"composite", {LowerComposite, kPointwise}},
    {"concatenate", {One<LowerConcatenate>}},
    {"constant", {One<LowerConstant>, kPointwise}},
    {"convolution", {One<LowerConvolution>}},
    {"create_token", {One<LowerToken>}},
    {"cross-replica-sum", {LowerCollective}},
    {"custom_call", {LowerFfiCall, kPointwise}},
    {"dot", {One<LowerDot>}},
    {"dot_general", {One<LowerDotGeneral>}},
    {"dynamic_broadcast_in_dim", {One<LowerBroadcastInDim>, kPointwise}},
    {"dynamic_conv", {LowerDynamicConv}},
    {"dynamic_gather", {One<LowerGather>}},
    {"dynamic_iota", {One<LowerIota>, kPointwise}},
    {"dynamic_pad", {One<LowerDynamicPad>}},
    {"dynamic_reshape", {One<LowerReshape>, kPointwise}},
    {"dynamic_slice", {One<LowerDynamicSlice>}},
    {"dynamic_update_slice", {One<LowerDynamicUpdateSlice>}},
    {"einsum", {One<LowerEinsum>}},
    {"fft", {One<LowerFft>}},
    {"gather", {One<LowerGather>}},
    {"get_dimension_size", {One<LowerDimensionSize>, kPointwise}},
    {"get_tuple_element", {LowerTupleElement, kPointwise}},
    {"if", {LowerIf, kPointwise}},
    {"infeed", {LowerHostTransfer}},
    {"iota", {One<LowerIota>, kPointwise}},
    {"map", {LowerMap, kPointwise}},
    {"optimization_barrier", {LowerBarrier, kPointwise}},
    {"outfeed", {LowerHostTransfer}},
    {"pad", {One<LowerPad>, kPointwise}},
    {"partition_id", {LowerDeviceId, kPointwise}},
    {"real_dynamic_slice", {LowerRealDynamicSlice}},
    {"recv", {LowerHostTransfer}},
    {"reduce", {LowerReduce}},
    {"reduce_scatter", {LowerCollective}},
    {"reduce_window", {LowerReduceWindow}},
    {"replica_id", {LowerDeviceId, kPointwise}},
    {"reshape", {One<LowerReshape>, kPointwise}},
    {"reverse", {One<LowerReverse>, kPointwise}},
    {"rng", {One<LowerRng>}},
    {"rng_bit_generator", {LowerRngBitGenerator}},
    {"scatter", {LowerScatter}},
    {"sdy.constant", {One<LowerConstant>, kPointwise}},
    {"sdy.manual_computation", {LowerInlineRegion, kPointwise}},
    {"sdy.named_computation", {LowerInlineRegion, kPointwise}},
    {"sdy.propagation_barrier", {LowerIdentity, kPointwise}},
    {"sdy.reshard", {LowerIdentity, kPointwise}},
    {"sdy.sharding_constraint", {LowerIdentity, kPointwise}},
    {"sdy.sharding_group", {LowerNothing, kPointwise}},
    {"select_and_scatter", {LowerSelectAndScatter}},
    {"send", {LowerHostTransfer}},
    {"slice", {One<LowerSlice>, kPointwise}},
    {"sort", {LowerSort}},
    {"torch_index_select", {One<LowerIndexSelect>}},
    {"transpose", {One<LowerTranspose>, kPointwise}},
    {"triangular_solve", {LowerTriangularSolve}},
    {"tuple", {LowerIdentity, kPointwise}},
    {"unary_einsum", {One<LowerEinsum>}},
    {"uniform_dequantize", {One<LowerDequantize>, kPointwise}},
    {"uniform_quantize", {One<LowerQuantize>, kPointwise}},
    {"while", {LowerWhile}},
};

constexpr OpLowering kElementwise = {LowerElementwise, kPointwise};
constexpr OpLowering kBroadcasting = {LowerBroadcasting, kPointwise};

}  // namespace

const OpLowering* FindLowering(const hlo::Op& op) {
  if (IsElementwise(op.name)) return &kElementwise;
  if (absl::StartsWith(op.name, kBroadcastingPrefix)) return &kBroadcasting;
  if (op.name == "custom_call") {
    const OpLowering* builtin = FindBuiltinCall(op.attributes.String("call_target_name"));
    if (builtin != nullptr) return builtin;
  }
  const Row* row = std::ranges::find(kRows, op.name, &Row::name);
  return row == std::end(kRows) ? nullptr : &row->lowering;
}

}  // namespace tenon::lower
