// The table of ops, and the functions that lower them, by the file that defines them.
#pragma once

#include "core/compiler/lower/scope.h"

namespace tenon::lower {

using Lowered = absl::StatusOr<Arrays>;

struct OpLowering {
  Lowered (*lower)(const Site& site);
  bool pointwise = false;  // Whether it works while ArrayBuilder::pointwise() holds.
};

// Null for an op that cannot be lowered.
const OpLowering* FindLowering(const hlo::Op& op);

// builtin_calls.cc
// Null unless the custom call is one that Tenon compiles itself.
const OpLowering* FindBuiltinCall(absl::string_view target);

// elementwise.cc
Lowered LowerElementwise(const Site& site);
Array LowerBitcastConvert(const Site& site);
// Such an op is the elementwise one that the rest of its name says.
inline constexpr absl::string_view kBroadcastingPrefix = "chlo.broadcast_";
Lowered LowerBroadcasting(const Site& site);
Array LowerConstant(const Site& site);
Array LowerConstantLike(const Site& site);
Array LowerDimensionSize(const Site& site);
Array LowerIota(const Site& site);
Lowered LowerMap(const Site& site);
// The site's one result, as that of the elementwise `op` on its operands.
Lowered MapElementwise(const Site& site, const hlo::Op& op);
Stored LiteralElement(ScalarGraph& scalars, const hlo::Literal& literal, int64_t position);

// movement.cc
Array LowerBroadcast(const Site& site);
Array LowerBroadcastInDim(const Site& site);
Array LowerConcatenate(const Site& site);
Array LowerPad(const Site& site);
Array LowerReshape(const Site& site);
Array LowerReverse(const Site& site);
Array LowerSlice(const Site& site);
Array LowerTranspose(const Site& site);
// `operand` with its axes as `axes` of an array of `dims`.
Array Broadcast(ArrayBuilder& arrays, const Array& operand, const Dims& axes, const Dims& dims);

// indexing.cc
Array LowerDynamicPad(const Site& site);
Array LowerDynamicSlice(const Site& site);
Array LowerDynamicUpdateSlice(const Site& site);
Array LowerGather(const Site& site);
Array LowerIndexSelect(const Site& site);
Lowered LowerRealDynamicSlice(const Site& site);
Lowered LowerScatter(const Site& site);
// Pads to `dims` by amounts that are i64 scalars.
using AxisAmount = absl::FunctionRef<Scalar(int axis)>;
Array PadAtRunTime(ArrayBuilder& arrays, const Array& operand, const Stored& padding,
                   const Dims& dims, AxisAmount low, AxisAmount interior);

// reduction.cc
Lowered LowerReduce(const Site& site);
Lowered LowerReduceWindow(const Site& site);
Lowered LowerSelectAndScatter(const Site& site);
// The region as a function of its first half of arguments and its second.
absl::StatusOr<Combiner> MakeCombiner(const Site& site, const hlo::Region& region);

// contraction.cc
Array LowerConvolution(const Site& site);
Array LowerDot(const Site& site);
Array LowerDotGeneral(const Site& site);
Lowered LowerDynamicConv(const Site& site);
Array LowerEinsum(const Site& site);
// GraphBuilder::Contract for real or complex factors, which have the result's type.
using Factor = absl::FunctionRef<Stored(const Index& kept, const Index& reduced)>;
Array Contract(ArrayBuilder& arrays, const Shape& shape, const Dims& reduced, Factor lhs,
               Factor rhs);

// ragged_dot.cc
Array LowerRaggedDot(const Site& site);

// sort.cc
Lowered LowerApproxTopK(const Site& site);
Lowered LowerSort(const Site& site);
Lowered LowerTopK(const Site& site);
// Whether these are the types of a top_k.
bool IsTopK(const Shapes& operands, const Shapes& results);

// control.cc
Lowered LowerAsyncStart(const Site& site);
Lowered LowerBarrier(const Site& site);
Lowered LowerCase(const Site& site);
Lowered LowerIdentity(const Site& site);
Lowered LowerIf(const Site& site);
Lowered LowerInlineRegion(const Site& site);
Lowered LowerNothing(const Site& site);
Lowered LowerScan(const Site& site);
Array LowerToken(const Site& site);
Lowered LowerTupleElement(const Site& site);
Lowered LowerWhile(const Site& site);

// collectives.cc
Lowered LowerCollective(const Site& site);
Lowered LowerDeviceId(const Site& site);

// quantization.cc
Array LowerDequantize(const Site& site);
Array LowerQuantize(const Site& site);

// calls.cc
Lowered LowerCall(const Site& site);
Lowered LowerComposite(const Site& site);
// Decides which of the functions that `main` reaches are inlined, and adds the rest to the Graph.
absl::Status LowerCallees(Program& program, const hlo::Function& main);

// batch_norm.cc
Lowered LowerBatchNormGrad(const Site& site);
Array LowerBatchNormInference(const Site& site);
Lowered LowerBatchNormTraining(const Site& site);

// random.cc
Array LowerRng(const Site& site);
Lowered LowerRngBitGenerator(const Site& site);

// fft.cc
Array LowerFft(const Site& site);

// linear_algebra.cc
Lowered LowerCholesky(const Site& site);
Lowered LowerTriangularSolve(const Site& site);

// qr.cc, lu.cc and eigh.cc: custom calls, whose types builtin_calls.cc checks.
Lowered LowerQr(const Site& site);
Lowered LowerHouseholderProduct(const Site& site);
Lowered LowerLu(const Site& site);
Lowered LowerEigh(const Site& site);

}  // namespace tenon::lower
