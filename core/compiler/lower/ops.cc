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
  OpKind kind;
  OpLowering lowering;
};

// Where a dynamic_ op's extra operands only repeat what the result's static
// shape says, it shares the lowering of its static form.
constexpr Row kRows[] = {
    {OpKind::kAfterAll, {One<LowerToken>}},
    {OpKind::kAllGather, {LowerCollective}},
    {OpKind::kAllReduce, {LowerCollective}},
    {OpKind::kAllToAll, {LowerCollective}},
    {OpKind::kAsyncDone, {LowerIdentity}},
    {OpKind::kAsyncStart, {LowerAsyncStart}},
    {OpKind::kBatchNormGrad, {LowerBatchNormGrad}},
    {OpKind::kBatchNormInference, {One<LowerBatchNormInference>}},
    {OpKind::kBatchNormTraining, {LowerBatchNormTraining}},
    {OpKind::kBitcastConvert, {One<LowerBitcastConvert>, kPointwise}},
    {OpKind::kBroadcast, {One<LowerBroadcast>, kPointwise}},
    {OpKind::kBroadcastInDim, {One<LowerBroadcastInDim>, kPointwise}},
    {OpKind::kCall, {LowerCall, kPointwise}},
    {OpKind::kCase, {LowerCase, kPointwise}},
    {OpKind::kChloConstant, {One<LowerConstant>, kPointwise}},
    {OpKind::kChloConstantLike, {One<LowerConstantLike>, kPointwise}},
    {OpKind::kChloRaggedDot, {One<LowerRaggedDot>}},
    {OpKind::kChloScan, {LowerScan}},
    {OpKind::kChloTopK, {LowerTopK}},
    {OpKind::kCholesky, {LowerCholesky}},
    {OpKind::kCollectiveBroadcast, {LowerCollective}},
    {OpKind::kCollectivePermute, {LowerCollective}},
    {OpKind::kCollectiveReduce, {LowerCollective}},
    {OpKind::kComposite, {LowerComposite, kPointwise}},
    {OpKind::kConcatenate, {One<LowerConcatenate>}},
    {OpKind::kConstant, {One<LowerConstant>, kPointwise}},
    {OpKind::kConvolution, {One<LowerConvolution>}},
    {OpKind::kCreateToken, {One<LowerToken>}},
    {OpKind::kCrossReplicaSum, {LowerCollective}},
    {OpKind::kCustomCall, {LowerFfiCall, kPointwise}},
    {OpKind::kDot, {One<LowerDot>}},
    {OpKind::kDotGeneral, {One<LowerDotGeneral>}},
    {OpKind::kDynamicBroadcastInDim, {One<LowerBroadcastInDim>, kPointwise}},
    {OpKind::kDynamicConv, {LowerDynamicConv}},
    {OpKind::kDynamicGather, {One<LowerGather>}},
    {OpKind::kDynamicIota, {One<LowerIota>, kPointwise}},
    {OpKind::kDynamicPad, {One<LowerDynamicPad>}},
    {OpKind::kDynamicReshape, {One<LowerReshape>, kPointwise}},
    {OpKind::kDynamicSlice, {One<LowerDynamicSlice>}},
    {OpKind::kDynamicUpdateSlice, {One<LowerDynamicUpdateSlice>}},
    {OpKind::kEinsum, {One<LowerEinsum>}},
    {OpKind::kFft, {One<LowerFft>}},
    {OpKind::kGather, {One<LowerGather>}},
    {OpKind::kGetDimensionSize, {One<LowerDimensionSize>, kPointwise}},
    {OpKind::kGetTupleElement, {LowerTupleElement, kPointwise}},
    {OpKind::kIf, {LowerIf, kPointwise}},
    {OpKind::kInfeed, {LowerHostTransfer}},
    {OpKind::kIota, {One<LowerIota>, kPointwise}},
    {OpKind::kMap, {LowerMap, kPointwise}},
    {OpKind::kOptimizationBarrier, {LowerBarrier, kPointwise}},
    {OpKind::kOutfeed, {LowerHostTransfer}},
    {OpKind::kPad, {One<LowerPad>, kPointwise}},
    {OpKind::kPartitionId, {LowerDeviceId, kPointwise}},
    {OpKind::kRealDynamicSlice, {LowerRealDynamicSlice}},
    {OpKind::kRecv, {LowerHostTransfer}},
    {OpKind::kReduce, {LowerReduce}},
    {OpKind::kReduceScatter, {LowerCollective}},
    {OpKind::kReduceWindow, {LowerReduceWindow}},
    {OpKind::kReplicaId, {LowerDeviceId, kPointwise}},
    {OpKind::kReshape, {One<LowerReshape>, kPointwise}},
    {OpKind::kReverse, {One<LowerReverse>, kPointwise}},
    {OpKind::kRng, {One<LowerRng>}},
    {OpKind::kRngBitGenerator, {LowerRngBitGenerator}},
    {OpKind::kScatter, {LowerScatter}},
    {OpKind::kSdyConstant, {One<LowerConstant>, kPointwise}},
    {OpKind::kSdyManualComputation, {LowerInlineRegion, kPointwise}},
    {OpKind::kSdyNamedComputation, {LowerInlineRegion, kPointwise}},
    {OpKind::kSdyPropagationBarrier, {LowerIdentity, kPointwise}},
    {OpKind::kSdyReshard, {LowerIdentity, kPointwise}},
    {OpKind::kSdyShardingConstraint, {LowerIdentity, kPointwise}},
    {OpKind::kSdyShardingGroup, {LowerNothing, kPointwise}},
    {OpKind::kSelectAndScatter, {LowerSelectAndScatter}},
    {OpKind::kSend, {LowerHostTransfer}},
    {OpKind::kSlice, {One<LowerSlice>, kPointwise}},
    {OpKind::kSort, {LowerSort}},
    {OpKind::kTorchIndexSelect, {One<LowerIndexSelect>}},
    {OpKind::kTranspose, {One<LowerTranspose>, kPointwise}},
    {OpKind::kTriangularSolve, {LowerTriangularSolve}},
    {OpKind::kTuple, {LowerIdentity, kPointwise}},
    {OpKind::kUnaryEinsum, {One<LowerEinsum>}},
    {OpKind::kUniformDequantize, {One<LowerDequantize>, kPointwise}},
    {OpKind::kUniformQuantize, {One<LowerQuantize>, kPointwise}},
    {OpKind::kWhile, {LowerWhile}},
};

constexpr OpLowering kElementwise = {LowerElementwise, kPointwise};
constexpr OpLowering kBroadcasting = {LowerBroadcasting, kPointwise};

}  // namespace

const OpLowering* FindLowering(const hlo::Op& op) {
  if (IsElementwise(op.kind)) return &kElementwise;
  if (absl::StartsWith(op.name(), kBroadcastingPrefix)) return &kBroadcasting;
  if (op.kind == OpKind::kCustomCall) {
    const OpLowering* builtin = FindBuiltinCall(op.attributes.String("call_target_name"));
    if (builtin != nullptr) return builtin;
  }
  const Row* row = std::ranges::find(kRows, op.kind, &Row::kind);
  return row == std::end(kRows) ? nullptr : &row->lowering;
}

}  // namespace tenon::lower
