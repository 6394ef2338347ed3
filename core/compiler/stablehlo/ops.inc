// Every op that Tenon reads. op_kind.h makes an enumeration of these rows, and op_table.cc a table.
//
// TENON_OP(kind, name, operands, results, element kinds, check, attributes, regions, versions)

// Elementwise.
TENON_OP(kAdd, "add", 2, 1, kAll, CheckSameTypes)
TENON_OP(kMaximum, "maximum", 2, 1, kAll, CheckSameTypes)
TENON_OP(kMinimum, "minimum", 2, 1, kAll, CheckSameTypes)
TENON_OP(kMultiply, "multiply", 2, 1, kAll, CheckSameTypes)
TENON_OP(kDivide, "divide", 2, 1, kNumbers, CheckSameTypes)
TENON_OP(kPower, "power", 2, 1, kNumbers, CheckSameTypes)
TENON_OP(kRemainder, "remainder", 2, 1, kNumbers, CheckSameTypes)
TENON_OP(kSubtract, "subtract", 2, 1, kNumbers, CheckSameTypes)
TENON_OP(kAtan2, "atan2", 2, 1, kInexact, CheckSameTypes)
TENON_OP(kFma, "fma", 3, 1, kFloats, CheckSameTypes)
TENON_OP(kAnd, "and", 2, 1, kBits, CheckSameTypes)
TENON_OP(kOr, "or", 2, 1, kBits, CheckSameTypes)
TENON_OP(kXor, "xor", 2, 1, kBits, CheckSameTypes)
TENON_OP(kNot, "not", 1, 1, kBits, CheckSameTypes)
TENON_OP(kShiftLeft, "shift_left", 2, 1, kIntegers, CheckSameTypes)
TENON_OP(kShiftRightArithmetic, "shift_right_arithmetic", 2, 1, kIntegers, CheckSameTypes)
TENON_OP(kShiftRightLogical, "shift_right_logical", 2, 1, kIntegers, CheckSameTypes)
TENON_OP(kCountLeadingZeros, "count_leading_zeros", 1, 1, kIntegers, CheckSameTypes)
TENON_OP(kPopcnt, "popcnt", 1, 1, kIntegers, CheckSameTypes)
TENON_OP(kNegate, "negate", 1, 1, kNumbers, CheckSameTypes)
TENON_OP(kSign, "sign", 1, 1, kSignedNumbers, CheckSameTypes)
TENON_OP(kCeil, "ceil", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kFloor, "floor", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kRoundNearestAfz, "round_nearest_afz", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kRoundNearestEven, "round_nearest_even", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kCbrt, "cbrt", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kCosine, "cosine", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kExponential, "exponential", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kExponentialMinusOne, "exponential_minus_one", 1, 1, kInexact, CheckApproximation,
         kAccuracySinceV2, 0, 2)
TENON_OP(kLog, "log", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kLogPlusOne, "log_plus_one", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kLogistic, "logistic", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kRsqrt, "rsqrt", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kSine, "sine", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kSqrt, "sqrt", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kTan, "tan", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kTanh, "tanh", 1, 1, kInexact, CheckApproximation, kAccuracySinceV2, 0, 2)
TENON_OP(kExp2, "exp2", 1, 1, kInexact, CheckApproximation, kAccuracy)
TENON_OP(kLog2, "log2", 1, 1, kInexact, CheckApproximation, kAccuracy)
TENON_OP(kAbs, "abs", 1, 1, kSignedNumbers, CheckRealResult)
TENON_OP(kReal, "real", 1, 1, kInexact, CheckRealResult)
TENON_OP(kImag, "imag", 1, 1, kInexact, CheckRealResult)
TENON_OP(kComplex, "complex", 2, 1, kFloats, CheckComplex)
TENON_OP(kIsFinite, "is_finite", 1, 1, kFloats, CheckPredicate)
TENON_OP(kCompare, "compare", 2, 1, kAll, CheckCompare, kCompare)
TENON_OP(kSelect, "select", 3, 1, kAll, CheckSelect)
TENON_OP(kClamp, "clamp", 3, 1, kAll, CheckClamp)
TENON_OP(kConvert, "convert", 1, 1, kAll, CheckConvert)
TENON_OP(kBitcastConvert, "bitcast_convert", 1, 1, kAll, CheckBitcastConvert)
TENON_OP(kReducePrecision, "reduce_precision", 1, 1, kFloats, CheckReducePrecision,
         kReducePrecision)
TENON_OP(kUniformQuantize, "uniform_quantize", 1, 1, kAll, CheckQuantization)
TENON_OP(kUniformDequantize, "uniform_dequantize", 1, 1, kAll, CheckQuantization)

// Making and rearranging arrays.
TENON_OP(kConstant, "constant", 0, 1, kAll, CheckConstant, kConstant)
TENON_OP(kIota, "iota", 0, 1, kAll, CheckIota, kIota)
TENON_OP(kBroadcast, "broadcast", 1, 1, kAll, CheckBroadcast, kBroadcast)
TENON_OP(kBroadcastInDim, "broadcast_in_dim", 1, 1, kAll, CheckBroadcastInDim, kBroadcastInDim)
TENON_OP(kReshape, "reshape", 1, 1, kAll, CheckReshape)
TENON_OP(kTranspose, "transpose", 1, 1, kAll, CheckTranspose, kTranspose)
TENON_OP(kReverse, "reverse", 1, 1, kAll, CheckReverse, kDimensions)
TENON_OP(kConcatenate, "concatenate", kAtLeastOne, 1, kAll, CheckConcatenate, kDimension)
TENON_OP(kPad, "pad", 2, 1, kAll, CheckPad, kPad)
TENON_OP(kSlice, "slice", 1, 1, kAll, CheckSlice, kSlice)
TENON_OP(kGetDimensionSize, "get_dimension_size", 1, 1, kAll, CheckGetDimensionSize, kDimension)
TENON_OP(kSetDimensionSize, "set_dimension_size", 2, 1, kAll, CheckSetDimensionSize, kDimension)
TENON_OP(kDynamicIota, "dynamic_iota", 1, 1, kAll, CheckDynamicIota, kIota)
TENON_OP(kDynamicBroadcastInDim, "dynamic_broadcast_in_dim", 2, 1, kAll,
         CheckDynamicBroadcastInDim, kDynamicBroadcastInDim)
TENON_OP(kDynamicReshape, "dynamic_reshape", 2, 1, kAll, CheckDynamicReshape)
TENON_OP(kDynamicPad, "dynamic_pad", 5, 1, kAll, CheckDynamicPad)
TENON_OP(kRealDynamicSlice, "real_dynamic_slice", 4, 1, kAll, CheckRealDynamicSlice)
TENON_OP(kRng, "rng", 3, 1, kAll, CheckRng, kRng)
TENON_OP(kRngBitGenerator, "rng_bit_generator", 1, 2, kNumbers, CheckRngBitGenerator,
         kRngBitGenerator)

// Indexing.
TENON_OP(kDynamicSlice, "dynamic_slice", kAtLeastOne, 1, kAll, CheckDynamicSlice, kDynamicSlice)
TENON_OP(kDynamicUpdateSlice, "dynamic_update_slice", kAtLeastTwo, 1, kAll, CheckDynamicUpdateSlice)
TENON_OP(kGather, "gather", 2, 1, kAll, CheckGather, kGather, 0, 2)
TENON_OP(kDynamicGather, "dynamic_gather", 3, 1, kAll, CheckDynamicGather, kDynamicGather, 0, 2)
TENON_OP(kScatter, "scatter", kAtLeastOne, kAtLeastOne, kAll, CheckScatter, kScatter, 1, 2)
TENON_OP(kTorchIndexSelect, "torch_index_select", 2, 1, kAll, CheckTorchIndexSelect,
         kTorchIndexSelect)

// Ops that apply a region to elements.
TENON_OP(kReduce, "reduce", kAtLeastOne, kAtLeastOne, kAll, CheckReduce, kDimensions, 1)
TENON_OP(kReduceWindow, "reduce_window", kAtLeastOne, kAtLeastOne, kAll, CheckReduceWindow,
         kReduceWindow, 1)
TENON_OP(kSelectAndScatter, "select_and_scatter", 3, 1, kAll, CheckSelectAndScatter,
         kSelectAndScatter, 2)
TENON_OP(kSort, "sort", kAtLeastOne, kAtLeastOne, kAll, CheckSort, kSort, 1)
TENON_OP(kMap, "map", kAtLeastOne, 1, kAll, CheckMap, kDimensions, 1)

// Linear algebra.
TENON_OP(kDot, "dot", 2, 1, kAll, CheckDot, kDot)
TENON_OP(kDotGeneral, "dot_general", 2, 1, kAll, CheckDotGeneral, kDotGeneral, 0, 2)
TENON_OP(kEinsum, "einsum", 2, 1, kAll, CheckEinsum, kEinsum)
TENON_OP(kUnaryEinsum, "unary_einsum", 1, 1, kAll, CheckEinsum, kEinsum)
TENON_OP(kConvolution, "convolution", 2, 1, kAll, CheckConvolution, kConvolution)
TENON_OP(kDynamicConv, "dynamic_conv", 3, 1, kAll, CheckConvolution, kConvolution, 0, 2)
TENON_OP(kCholesky, "cholesky", 1, 1, kInexact, CheckCholesky, kCholesky)
TENON_OP(kTriangularSolve, "triangular_solve", 2, 1, kInexact, CheckTriangularSolve,
         kTriangularSolve)
TENON_OP(kFft, "fft", 1, 1, kInexact, CheckFft, kFft)
TENON_OP(kBatchNormInference, "batch_norm_inference", 5, 1, kFloats, CheckBatchNorm, kBatchNorm)
TENON_OP(kBatchNormTraining, "batch_norm_training", 3, 3, kFloats, CheckBatchNorm, kBatchNorm)
TENON_OP(kBatchNormGrad, "batch_norm_grad", 5, 3, kFloats, CheckBatchNorm, kBatchNorm)

// Control flow, tuples and effects.
TENON_OP(kIf, "if", 1, kAnyNumber, kAnyValues, CheckIf, {}, 2)
TENON_OP(kCase, "case", 1, kAnyNumber, kAnyValues, CheckCase, {}, kAtLeastOne)
TENON_OP(kWhile, "while", kAnyNumber, kAnyNumber, kAnyValues, CheckWhile, {}, 2)
TENON_OP(kCall, "call", kAnyNumber, kAnyNumber, kAnyValues, CheckCall, kCall)
TENON_OP(kComposite, "composite", kAnyNumber, kAnyNumber, kAnyValues, CheckComposite, kComposite,
         kAnyNumber, 2)
TENON_OP(kCustomCall, "custom_call", kAnyNumber, kAnyNumber, kAnyValues, CheckCustomCall,
         kCustomCall, 0, 2)
TENON_OP(kOptimizationBarrier, "optimization_barrier", kAnyNumber, kAnyNumber, kAnyValues,
         CheckIdentity)
TENON_OP(kTuple, "tuple", kAnyNumber, 1, kAnyValues, CheckTuple)
TENON_OP(kGetTupleElement, "get_tuple_element", 1, 1, kAnyValues, CheckGetTupleElement,
         kGetTupleElement)
TENON_OP(kCreateToken, "create_token", 0, 1, kAnyValues, CheckAfterAll)
TENON_OP(kAfterAll, "after_all", kAnyNumber, 1, kAnyValues, CheckAfterAll)
TENON_OP(kInfeed, "infeed", 1, kAtLeastOne, kAnyValues, CheckReceive, kInfeed)
TENON_OP(kOutfeed, "outfeed", kAtLeastOne, 1, kAnyValues, CheckSend, kOutfeed)
TENON_OP(kRecv, "recv", 1, kAtLeastOne, kAnyValues, CheckReceive, kSendOrRecv, 0, 2)
TENON_OP(kSend, "send", kAtLeastOne, 1, kAnyValues, CheckSend, kSendOrRecv, 0, 2)

// Many devices.
TENON_OP(kReplicaId, "replica_id", 0, 1, kAll, CheckDeviceId)
TENON_OP(kPartitionId, "partition_id", 0, 1, kAll, CheckDeviceId)
TENON_OP(kAllGather, "all_gather", kAtLeastOne, kAtLeastOne, kAll, CheckAllGather, kAllGather, 0, 2)
TENON_OP(kAllReduce, "all_reduce", kAtLeastOne, kAtLeastOne, kAll, CheckAllReduce, kAllReduce, 1, 2)
TENON_OP(kAllToAll, "all_to_all", kAtLeastOne, kAtLeastOne, kAll, CheckAllToAll, kAllToAll, 0, 2)
TENON_OP(kCollectiveBroadcast, "collective_broadcast", kAtLeastOne, kAtLeastOne, kAll,
         CheckPlainCollective, kCollectiveBroadcast, 0, 2)
TENON_OP(kCollectivePermute, "collective_permute", 1, 1, kAll, CheckCollectivePermute,
         kCollectivePermute)
TENON_OP(kCollectiveReduce, "collective_reduce", kAtLeastOne, kAtLeastOne, kAll, CheckAllReduce,
         kCollectiveReduce, 1)
TENON_OP(kCrossReplicaSum, "cross-replica-sum", 1, 1, kAll, CheckPlainCollective, kCrossReplicaSum)
TENON_OP(kReduceScatter, "reduce_scatter", 1, 1, kAll, CheckReduceScatter, kReduceScatter, 1)
TENON_OP(kAsyncStart, "async_start", kAnyNumber, 1, kAnyValues, CheckAsyncStart, {}, 1)
TENON_OP(kAsyncDone, "async_done", 1, kAnyNumber, kAnyValues, CheckAsyncDone)

// Shardy.
TENON_OP(kSdyConstant, "sdy.constant", 0, 1, kAll, CheckConstant, kConstant)
TENON_OP(kSdyShardingConstraint, "sdy.sharding_constraint", 1, 1, kAnyValues, CheckIdentity,
         kSharding)
TENON_OP(kSdyReshard, "sdy.reshard", 1, 1, kAnyValues, CheckIdentity, kSharding)
TENON_OP(kSdyPropagationBarrier, "sdy.propagation_barrier", 1, 1, kAnyValues, CheckIdentity,
         kPropagationBarrier)
TENON_OP(kSdyShardingGroup, "sdy.sharding_group", 1, 0, kAnyValues, nullptr, kShardingGroup)
TENON_OP(kSdyManualComputation, "sdy.manual_computation", kAnyNumber, kAnyNumber, kAnyValues,
         CheckManualComputation, kManualComputation, 1)
TENON_OP(kSdyNamedComputation, "sdy.named_computation", kAnyNumber, kAnyNumber, kAnyValues,
         CheckNamedComputation, kNamedComputation, 1)

// CHLO.
TENON_OP(kChloAcos, "chlo.acos", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloAcosh, "chlo.acosh", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloAsin, "chlo.asin", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloAsinh, "chlo.asinh", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloAtan, "chlo.atan", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloAtanh, "chlo.atanh", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloConj, "chlo.conj", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloCosh, "chlo.cosh", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloSinh, "chlo.sinh", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloTan, "chlo.tan", 1, 1, kInexact, CheckSameTypes)
TENON_OP(kChloSquare, "chlo.square", 1, 1, kNumbers, CheckSameTypes)
TENON_OP(kChloBesselI1e, "chlo.bessel_i1e", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kChloDigamma, "chlo.digamma", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kChloErf, "chlo.erf", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kChloErfInv, "chlo.erf_inv", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kChloErfc, "chlo.erfc", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kChloLgamma, "chlo.lgamma", 1, 1, kFloats, CheckSameTypes)
TENON_OP(kChloNextAfter, "chlo.next_after", 2, 1, kFloats, CheckSameTypes)
TENON_OP(kChloPolygamma, "chlo.polygamma", 2, 1, kFloats, CheckSameTypes)
TENON_OP(kChloZeta, "chlo.zeta", 2, 1, kFloats, CheckSameTypes)
TENON_OP(kChloMulhi, "chlo.mulhi", 2, 1, kIntegers, CheckSameTypes)
TENON_OP(kChloIsInf, "chlo.is_inf", 1, 1, kFloats, CheckPredicate)
TENON_OP(kChloIsNegInf, "chlo.is_neg_inf", 1, 1, kFloats, CheckPredicate)
TENON_OP(kChloIsPosInf, "chlo.is_pos_inf", 1, 1, kFloats, CheckPredicate)
TENON_OP(kChloConstant, "chlo.constant", 0, 1, kAll, CheckConstant, kConstant)
TENON_OP(kChloConstantLike, "chlo.constant_like", 1, 1, kAll, CheckConstantLike, kConstantLike)
TENON_OP(kChloTopK, "chlo.top_k", 1, 2, kAll, CheckTopK, kTopK)
TENON_OP(kChloScan, "chlo.scan", kAtLeastOne, kAtLeastOne, kAll, CheckScan, kScan, 1)
TENON_OP(kChloRaggedDot, "chlo.ragged_dot", 3, 1, kAll, CheckRaggedDot, kRaggedDot)
TENON_OP(kChloBroadcastAdd, "chlo.broadcast_add", 2, 1, kAll, CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastAnd, "chlo.broadcast_and", 2, 1, kBits, CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastAtan2, "chlo.broadcast_atan2", 2, 1, kInexact, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastComplex, "chlo.broadcast_complex", 2, 1, kFloats, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastDivide, "chlo.broadcast_divide", 2, 1, kNumbers, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastMaximum, "chlo.broadcast_maximum", 2, 1, kAll, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastMinimum, "chlo.broadcast_minimum", 2, 1, kAll, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastMultiply, "chlo.broadcast_multiply", 2, 1, kAll, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastNextAfter, "chlo.broadcast_next_after", 2, 1, kFloats, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastOr, "chlo.broadcast_or", 2, 1, kBits, CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastPolygamma, "chlo.broadcast_polygamma", 2, 1, kFloats, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastPower, "chlo.broadcast_power", 2, 1, kNumbers, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastRemainder, "chlo.broadcast_remainder", 2, 1, kNumbers, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastShiftLeft, "chlo.broadcast_shift_left", 2, 1, kIntegers, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastShiftRightArithmetic, "chlo.broadcast_shift_right_arithmetic", 2, 1,
         kIntegers, CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastShiftRightLogical, "chlo.broadcast_shift_right_logical", 2, 1, kIntegers,
         CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastSubtract, "chlo.broadcast_subtract", 2, 1, kNumbers, CheckBroadcasting,
         kBroadcasting)
TENON_OP(kChloBroadcastXor, "chlo.broadcast_xor", 2, 1, kBits, CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastZeta, "chlo.broadcast_zeta", 2, 1, kFloats, CheckBroadcasting, kBroadcasting)
TENON_OP(kChloBroadcastCompare, "chlo.broadcast_compare", 2, 1, kAll, CheckBroadcasting,
         kBroadcastingCompare)
TENON_OP(kChloBroadcastSelect, "chlo.broadcast_select", 3, 1, kAll, CheckBroadcasting,
         kBroadcasting)
