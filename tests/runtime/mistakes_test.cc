// Common mistakes, and the very words that every plugin answers them with.
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

struct Mistake {
  const char* name;
  const char* text;
  const char* message;
};

constexpr Mistake kBadPrograms[] = {
    {"a transform that is too long",
     "func.func @main(%x: tensor<4294967296xcomplex<f32>>) {\n"
     "%y = stablehlo.fft %x, type = FFT, length = [4294967296] : (tensor<4294967296xcomplex<f32>>) "
     "-> tensor<4294967296xcomplex<f32>>\nreturn }",
     "line 2:1: stablehlo.fft: `fft_length` is [4294967296]; expected no entry above the limit of "
     "268435456"},
    {"an empty file", "", "line 1:1: expected a module or a function, found the end of the text"},
    {"HLO text", "HloModule m\nENTRY e { ROOT c = f32[] constant(1) }",
     "line 1:1: this is XLA's HLO text, which Tenon does not read; send StableHLO, or HLO as a "
     "serialized HloModuleProto"},
    {"Python source", "import jax\nprint(jax.devices())",
     "line 1:1: expected StableHLO text with `func.func` here, found `import jax`"},
    {"a Markdown fence", "```mlir\nfunc.func @main() { return }\n```",
     "line 1:1: expected StableHLO text with `func.func` here, found ````mlir`"},
    {"no main", "func.func @f() { return }\nfunc.func @g() { return }",
     "the module has no function named @main, and any of @f, @g could be its entry. Call one "
     "@main, or choose it with `tenon run --function NAME`"},
    {"a main without a body", "func.func private @main(tensor<f32>) -> tensor<f32>",
     "line 1:1: function @main: it has no body"},
    {"a missing brace", "func.func @main() {\n  return\n",
     "line 3:1: expected `}`, found the end of the text"},
    {"a missing return", "func.func @main() {\n  %i = stablehlo.replica_id : tensor<ui32>\n}",
     "line 1:1: func.func: its region must end with a return"},
    {"a wrong result type",
     "func.func @main(%x: tensor<f32>) -> tensor<i32> {\n  return %x : tensor<f32>\n}",
     "line 1:1: function @main: it returns (tensor<f32>); expected (tensor<i32>)"},
    {"too few results", "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n  return\n}",
     "line 1:1: function @main: it returns (); expected (tensor<f32>)"},
    {"a dynamic parameter", "func.func @main(%x: tensor<?xf32>) { return }",
     "line 1:1: function @main: tensor<?xf32> has a dynamic size that does not follow from "
     "constants; give every size"},
    {"an unranked parameter", "func.func @main(%x: tensor<*xf32>) { return }",
     "line 1:1: function @main: values of type tensor<*xf32> are not supported; expected a tensor "
     "with a rank and one of StableHLO's element types, such as tensor<f32>"},
    {"a bare scalar", "func.func @main(%x: f32) { return }",
     "line 1:1: function @main: values of type f32 are not supported; expected a tensor with a "
     "rank and one of StableHLO's element types, such as tensor<f32>"},
    {"NumPy's name for a type", "func.func @main(%x: tensor<2xfloat32>) { return }",
     "line 1:30: expected a type such as f32 or tensor<2xi64>, found `float32>) { return }`"},
    {"an integer of an odd width", "func.func @main(%x: tensor<2xi3>) { return }",
     "line 1:1: function @main: values of type tensor<2xi3> are not supported; expected a tensor "
     "with a rank and one of StableHLO's element types, such as tensor<f32>"},
    {"a size that overflows", "func.func @main(%x: tensor<4294967296x4294967296xf32>) { return }",
     "line 1:1: function @main: tensor<4294967296x4294967296xf32> is too large for any memory; the "
     "limit is 72057594037927936 bytes"},
    {"an extent that overflows", "func.func @main(%x: tensor<99999999999999999999xf32>) { return }",
     "line 1:28: expected a size that fits in 64 bits, found `99999999999999999999xf32`"},
    {"recursion", "func.func @main() {\n  func.call @main() : () -> ()\n  return\n}",
     "line 2:3: func.call: it makes @main call itself, and recursion is not allowed; use a while "
     "loop"},
};

constexpr char kBeforeOp[] =
    "func.func @main(%s: tensor<f32>, %v: tensor<3xf32>, %m: tensor<2x3xf32>, %i: tensor<i32>) {\n"
    "%r = ";

constexpr Mistake kBadOps[] = {
    {"a misspelt op", "stablehlo.mul %v, %v : tensor<3xf32>",
     "line 2:1: stablehlo.mul: Tenon does not know this op. It reads StableHLO up to 1.25, with "
     "the CHLO and Shardy ops that JAX uses"},
    {"an op of another dialect",
     "\"arith.addf\"(%v, %v) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>",
     "line 2:1: arith.addf: Tenon does not know this op. It reads StableHLO up to 1.25, with the "
     "CHLO and Shardy ops that JAX uses"},
    {"an undefined value", "stablehlo.abs %w : tensor<3xf32>",
     "line 2:20: %w is not defined before this use"},
    {"a misspelt function", "func.call @mian(%v) : (tensor<3xf32>) -> tensor<3xf32>",
     "line 2:1: func.call: the module has no function @mian"},
    {"a wrong type for an operand", "stablehlo.abs %v : tensor<4xf32>",
     "line 2:1: stablehlo.abs: operand 0 has type tensor<3xf32>, and is written here as "
     "tensor<4xf32>"},
    {"implicit broadcasting",
     "stablehlo.add %m, %v : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>",
     "line 2:1: stablehlo.add: operand 1 has type tensor<3xf32>; expected tensor<2x3xf32>, as "
     "operand 0 is. Change one with stablehlo.broadcast_in_dim"},
    {"implicit promotion", "stablehlo.add %s, %i : (tensor<f32>, tensor<i32>) -> tensor<f32>",
     "line 2:1: stablehlo.add: operand 1 has type tensor<i32>; expected tensor<f32>, as operand 0 "
     "is. Change one with stablehlo.convert"},
    {"too few operands", "\"stablehlo.add\"(%s) : (tensor<f32>) -> tensor<f32>",
     "line 2:1: stablehlo.add: the number of operands is 1; expected 2"},
    {"a float op on integers", "stablehlo.sqrt %i : tensor<i32>",
     "line 2:1: stablehlo.sqrt: operand 0 has type tensor<i32>; expected floating-point or complex "
     "elements"},
    {"a bitwise op on floats", "stablehlo.and %s, %s : tensor<f32>",
     "line 2:1: stablehlo.and: operand 0 has type tensor<f32>; expected boolean or signed integer "
     "or unsigned integer elements"},
    {"a comparison that yields a float",
     "stablehlo.compare LT, %s, %s : (tensor<f32>, tensor<f32>) -> tensor<f32>",
     "line 2:1: stablehlo.compare: result 0 has type tensor<f32>; expected tensor<i1>"},
    {"an unknown comparison",
     "stablehlo.compare LESS, %s, %s : (tensor<f32>, tensor<f32>) -> tensor<i1>",
     "line 2:1: stablehlo.compare: `comparison_direction` is \"LESS\"; expected a string from EQ, "
     "NE, GE, GT, LE, LT"},
    {"a float as a condition", "stablehlo.select %s, %s, %s : tensor<f32>, tensor<f32>",
     "line 2:1: stablehlo.select: operand 0 has type tensor<f32>; expected tensor<i1>"},
    {"a constant of the wrong length", "stablehlo.constant dense<[1.0, 2.0]> : tensor<3xf32>",
     "line 2:41: the list before this has 2 elements, and axis 0 of tensor<3xf32> has 3"},
    {"a constant that does not fit", "stablehlo.constant dense<300> : tensor<i8>",
     "line 2:31: expected a number of type i8, found `300> : tensor<i8>`"},
    {"a constant that was elided", "stablehlo.constant dense_resource<__elided__> : tensor<3xf32>",
     "line 2:40: the text has no data for the resource `__elided__`. Print the module again "
     "without eliding large constants or resources, and keep the {-# ... #-} at its end"},
    {"a reshape that loses elements", "stablehlo.reshape %m : (tensor<2x3xf32>) -> tensor<5xf32>",
     "line 2:1: stablehlo.reshape: result 0 has type tensor<5xf32>; expected 6 elements, as in "
     "tensor<2x3xf32>"},
    {"a repeated axis",
     "stablehlo.transpose %m, dims = [0, 0] : (tensor<2x3xf32>) -> tensor<2x2xf32>",
     "line 2:1: stablehlo.transpose: `permutation` is [0, 0]; expected axis 0 only once in "
     "`permutation`"},
    {"a negative axis", "stablehlo.reverse %m, dims = [-1] : tensor<2x3xf32>",
     "line 2:1: stablehlo.reverse: `dimensions` is [-1]; expected axes of an array of rank 2"},
    {"a broadcast to the wrong axis",
     "stablehlo.broadcast_in_dim %v, dims = [0] : (tensor<3xf32>) -> tensor<2x3xf32>",
     "line 2:1: stablehlo.broadcast_in_dim: axis 0 of tensor<3xf32> becomes axis 0 of "
     "tensor<2x3xf32>; expected the same size, or 1"},
    {"a slice past the end", "stablehlo.slice %v [1:5] : (tensor<3xf32>) -> tensor<4xf32>",
     "line 2:1: stablehlo.slice: axis 0 is sliced 1:5; expected 0 <= start <= limit <= 3"},
    {"a stride of zero", "stablehlo.slice %v [0:3:0] : (tensor<3xf32>) -> tensor<3xf32>",
     "line 2:1: stablehlo.slice: `strides` is [0]; expected no entry below 1"},
    {"a float as an index",
     "stablehlo.dynamic_slice %v, %s, sizes = [1] : (tensor<3xf32>, tensor<f32>) -> tensor<1xf32>",
     "line 2:1: stablehlo.dynamic_slice: operand 1 has type tensor<f32>; expected an integer"},
    {"an update that is too large",
     "stablehlo.dynamic_update_slice %v, %m, %i : (tensor<3xf32>, tensor<2x3xf32>, tensor<i32>) -> "
     "tensor<3xf32>",
     "line 2:1: stablehlo.dynamic_update_slice: operand 1 has type tensor<2x3xf32>; expected an "
     "update that fits in tensor<3xf32>"},
    {"a concatenation of unlike ranks",
     "stablehlo.concatenate %m, %v, dim = 0 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>",
     "line 2:1: stablehlo.concatenate: operand 1 has type tensor<3xf32>; expected rank 2, as "
     "operand 0 has"},
    {"a product of unlike extents",
     "stablehlo.dot_general %m, %m, contracting_dims = [1] x [0] : (tensor<2x3xf32>, "
     "tensor<2x3xf32>) -> tensor<2x3xf32>",
     "line 2:1: stablehlo.dot_general: `lhs_contracting_dimensions` names sizes [3] of "
     "tensor<2x3xf32>, and `rhs_contracting_dimensions` sizes [2] of tensor<2x3xf32>; expected the "
     "same sizes"},
    {"a reduction over a missing axis",
     "stablehlo.reduce(%v init: %s) applies stablehlo.add across dimensions = [1] : "
     "(tensor<3xf32>, tensor<f32>) -> tensor<f32>",
     "line 2:1: stablehlo.reduce: `dimensions` is [1]; expected axes of an array of rank 1"},
    {"a reduction that keeps its axis",
     "stablehlo.reduce(%v init: %s) applies stablehlo.add across dimensions = [0] : "
     "(tensor<3xf32>, tensor<f32>) -> tensor<1xf32>",
     "line 2:1: stablehlo.reduce: result 0 has type tensor<1xf32>; expected tensor<f32>"},
    {"a bitcast that changes the size",
     "stablehlo.bitcast_convert %v : (tensor<3xf32>) -> tensor<3xf64>",
     "line 2:1: stablehlo.bitcast_convert: operand 0 has type tensor<3xf32>; expected a last size "
     "of 2, to fill each f64"},
    {"a matrix that is not square", "stablehlo.cholesky %m : tensor<2x3xf32>",
     "line 2:1: stablehlo.cholesky: operand 0 has type tensor<2x3xf32>; expected square matrices "
     "in the last two axes"},
    {"a missing attribute", "\"stablehlo.iota\"() : () -> tensor<3xf32>",
     "line 2:1: stablehlo.iota: the attribute `iota_dimension` is missing"},
    {"a loop whose condition is a number",
     "stablehlo.while(%n = %i) : tensor<i32> cond { stablehlo.return %n : tensor<i32> } do { "
     "stablehlo.return %n : tensor<i32> }",
     "line 2:1: stablehlo.while: region 0 returns (tensor<i32>); expected (tensor<i1>)"},
    {"branches that disagree",
     "\"stablehlo.case\"(%i) ({ stablehlo.return %s : tensor<f32> }, { stablehlo.return %i : "
     "tensor<i32> }) : (tensor<i32>) -> tensor<f32>",
     "line 2:1: stablehlo.case: region 1 returns (tensor<i32>); expected (tensor<f32>)"},
    {"a replica that is not there",
     "\"stablehlo.all_gather\"(%v) {all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : "
     "tensor<1x2xi64>} : (tensor<3xf32>) -> tensor<6xf32>",
     "line 2:1: stablehlo.all_gather: it names replica 1, and the program is compiled for 1"},
    {"a handler that is not registered",
     "stablehlo.custom_call @my_kernel(%v) {api_version = 4 : i32, has_side_effect = true} : "
     "(tensor<3xf32>) -> tensor<3xf32>",
     "line 2:1: stablehlo.custom_call \"my_kernel\": the target is not built in, and no FFI "
     "handler is registered for it. Register one first: in JAX, with jax.ffi.register_ffi_target."},
};

void ExpectMessage(const std::string& program, const Mistake& mistake) {
  const Outcome outcome = EveryDevice::Execute(program);
  EXPECT_THAT(outcome.code,
              testing::AnyOf(kInvalid, PJRT_Error_Code_UNIMPLEMENTED, PJRT_Error_Code_NOT_FOUND))
      << mistake.name;
  EXPECT_EQ(outcome.message, mistake.message) << mistake.name;
}

TEST_P(EveryDevice, ExplainsMistakesInAProgram) {
  for (const Mistake& mistake : kBadPrograms) ExpectMessage(mistake.text, mistake);
}

TEST_P(EveryDevice, ExplainsMistakesInAnOp) {
  for (const Mistake& mistake : kBadOps) {
    ExpectMessage(std::string(kBeforeOp) + mistake.text + "\nreturn }", mistake);
  }
}

}  // namespace
}  // namespace tenon::test
