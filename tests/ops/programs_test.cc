// Control flow, calls, tuples, and the ops that make sense only among others.
#include <string>

#include "tests/support/every_device.h"
#include "tests/support/subnormals.h"

namespace tenon::test {
namespace {

TEST_P(EveryDevice, CarriesTuplesAndTokensThroughALoop) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%z: tensor<2xcomplex<f32>>, %n: tensor<i32>) -> tensor<2xcomplex<f32>> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %turn = stablehlo.constant dense<[(0.0, 1.0), (2.0, 0.0)]> : tensor<2xcomplex<f32>>
      %token = stablehlo.create_token : !stablehlo.token
      %start = stablehlo.tuple %z, %zero : tuple<tensor<2xcomplex<f32>>, tensor<i32>>
      %end:2 = stablehlo.while(%t = %token, %s = %start)
          : !stablehlo.token, tuple<tensor<2xcomplex<f32>>, tensor<i32>>
      cond {
        %i = stablehlo.get_tuple_element %s[1]
            : (tuple<tensor<2xcomplex<f32>>, tensor<i32>>) -> tensor<i32>
        %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %x = stablehlo.get_tuple_element %s[0]
            : (tuple<tensor<2xcomplex<f32>>, tensor<i32>>) -> tensor<2xcomplex<f32>>
        %i = stablehlo.get_tuple_element %s[1]
            : (tuple<tensor<2xcomplex<f32>>, tensor<i32>>) -> tensor<i32>
        %y = stablehlo.multiply %x, %turn : tensor<2xcomplex<f32>>
        %j = stablehlo.add %i, %one : tensor<i32>
        %next = stablehlo.tuple %y, %j : tuple<tensor<2xcomplex<f32>>, tensor<i32>>
        %later = stablehlo.after_all %t : !stablehlo.token
        stablehlo.return %later, %next
            : !stablehlo.token, tuple<tensor<2xcomplex<f32>>, tensor<i32>>
      }
      %r = stablehlo.get_tuple_element %end#1[0]
          : (tuple<tensor<2xcomplex<f32>>, tensor<i32>>) -> tensor<2xcomplex<f32>>
      return %r : tensor<2xcomplex<f32>>
    })";
  const Array z = C64({{1, 2}, {3, 4}});
  EXPECT_THAT(Execute(kProgram, z, I32.Scalar(0)), Yields(z));
  EXPECT_THAT(Execute(kProgram, z, I32.Scalar(3)), Yields(C64({{2, -1}, {24, 32}})));
}

// 10 for 0; and past the last branch on either side, 20 below zero and 30 above.
constexpr std::string_view kChoose = R"(
    func.func private @choose(%i: tensor<i32>) -> tensor<i32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %r = "stablehlo.case"(%i) ({
        %a = stablehlo.constant dense<10> : tensor<i32>
        stablehlo.return %a : tensor<i32>
      }, {
        %below = stablehlo.compare LT, %i, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
        %s = "stablehlo.if"(%below) ({
          %b = stablehlo.constant dense<20> : tensor<i32>
          stablehlo.return %b : tensor<i32>
        }, {
          %c = stablehlo.constant dense<30> : tensor<i32>
          stablehlo.return %c : tensor<i32>
        }) : (tensor<i1>) -> tensor<i32>
        stablehlo.return %s : tensor<i32>
      }) : (tensor<i32>) -> tensor<i32>
      return %r : tensor<i32>
    })";

TEST_P(EveryDevice, Branches) {
  const std::string program = std::string(kChoose) + R"(
    func.func @main(%i: tensor<i32>) -> tensor<i32> {
      %r = call @choose(%i) : (tensor<i32>) -> tensor<i32>
      return %r : tensor<i32>
    })";
  EXPECT_THAT(Execute(program, I32.Scalar(0)), Yields(I32.Scalar(10)));
  EXPECT_THAT(Execute(program, I32.Scalar(-1)), Yields(I32.Scalar(20)));
  EXPECT_THAT(Execute(program, I32.Scalar(7)), Yields(I32.Scalar(30)));
}

TEST_P(EveryDevice, LetsARegionCallBranchAndUseOuterValues) {
  const std::string program = std::string(kChoose) + R"(
    func.func @main(%x: tensor<3xi32>, %outer: tensor<2xi32>) -> tensor<3xi32> {
      %r = "stablehlo.map"(%x) ({
      ^bb0(%i: tensor<i32>):
        %chosen = func.call @choose(%i) : (tensor<i32>) -> tensor<i32>
        %last = stablehlo.slice %outer [1:2] : (tensor<2xi32>) -> tensor<1xi32>
        %offset = stablehlo.reshape %last : (tensor<1xi32>) -> tensor<i32>
        %sum = stablehlo.add %chosen, %offset : tensor<i32>
        stablehlo.return %sum : tensor<i32>
      }) {dimensions = array<i64: 0>} : (tensor<3xi32>) -> tensor<3xi32>
      return %r : tensor<3xi32>
    })";
  EXPECT_THAT(Execute(program, I32({0, -1, 7}), I32({1, 2})), Yields(I32({12, 22, 32})));
}

// Each of `height` functions calls the one below it, once or twice; the lowest adds 1.
std::string Tower(int height, bool twice) {
  const auto function = [](const std::string& name, const std::string& body) {
    return "func.func @" + name + "(%x: tensor<i32>) -> tensor<i32> {" + body +
           " return %z : tensor<i32> }\n";
  };
  std::string program = function("f0", R"(
    %one = stablehlo.constant dense<1> : tensor<i32>
    %z = stablehlo.add %x, %one : tensor<i32>)");
  const auto call = [](int level, const std::string& result, const std::string& argument) {
    return " " + result + " = call @f" + std::to_string(level) + "(" + argument +
           ") : (tensor<i32>) -> tensor<i32>";
  };
  for (int level = 1; level <= height; ++level) {
    std::string body = call(level - 1, twice ? "%y" : "%z", "%x");
    if (twice) body += call(level - 1, "%z", "%y");
    program += function(level == height ? "main" : "f" + std::to_string(level), body);
  }
  return program;
}

TEST_P(EveryDevice, RunsTowersOfCalls) {
  EXPECT_THAT(Execute(Tower(20, true), I32.Scalar(5)), Yields(I32.Scalar(5 + (1 << 20))));
  EXPECT_THAT(Execute(Tower(4000, false), I32.Scalar(5)), Yields(I32.Scalar(6)));
}

TEST_P(EveryDevice, LowersACompositeItselfOnlyWhereItIsTheOpOfThatName) {
  const auto composite = [](const std::string& name) {
    return R"(
      func.func private @negate(%x: tensor<f32>) -> tensor<f32> {
        %r = stablehlo.negate %x : tensor<f32>
        return %r : tensor<f32>
      }
      func.func @main(%x: tensor<f32>) -> tensor<f32> {
        %r = stablehlo.composite ")" +
           name + R"(" %x {decomposition = @negate} : (tensor<f32>) -> tensor<f32>
        return %r : tensor<f32>
      })";
  };
  EXPECT_THAT(Execute(composite("chlo.erf"), F32.Scalar(20)), Yields(F32.Scalar(1)));
  EXPECT_THAT(Execute(composite("stablehlo.tanh"), F32.Scalar(20)), Yields(F32.Scalar(1)));
  for (const char* name : {"my.negate", "chlo.zeta", "chlo.top_k", "chlo.ragged_dot",
                           "stablehlo.not", "stablehlo.add"}) {
    EXPECT_THAT(Execute(composite(name), F32.Scalar(20)), Yields(F32.Scalar(-20))) << name;
  }
}

TEST_P(EveryDevice, PassesValuesThroughAnnotations) {
  constexpr std::string_view kProgram = R"(
    module attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
      sdy.mesh @mesh = <["a"=1]>
      func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<ui32>) {
        %a = stablehlo.optimization_barrier %x : tensor<2xi32>
        %b = stablehlo.custom_call @Sharding(%a) : (tensor<2xi32>) -> tensor<2xi32>
        %c = sdy.sharding_constraint %b <@mesh, [{"a"}]> : tensor<2xi32>
        %d = sdy.manual_computation(%c) in_shardings=[<@mesh, [{"a"}]>]
            out_shardings=[<@mesh, [{"a"}]>] manual_axes={"a"} (%shard: tensor<2xi32>) {
          %negated = stablehlo.negate %shard : tensor<2xi32>
          sdy.return %negated : tensor<2xi32>
        } : (tensor<2xi32>) -> tensor<2xi32>
        %id = stablehlo.partition_id : tensor<ui32>
        return %d, %id : tensor<2xi32>, tensor<ui32>
      }
    })";
  EXPECT_THAT(Execute(kProgram, I32({1, 2})), Yields(I32({-1, -2}), U32.Scalar(0)));
}

TEST_P(EveryDevice, ResolvesDynamicOpsWithConstantOperands) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<2xi32>, %start: tensor<1xi64>) -> tensor<3x1xi32> {
      %nine = stablehlo.constant dense<9> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<1xi64>
      %two = stablehlo.constant dense<2> : tensor<1xi64>
      %six = stablehlo.constant dense<6> : tensor<1xi64>
      %shape = stablehlo.constant dense<[3, 1]> : tensor<2xi64>
      %padded = stablehlo.dynamic_pad %x, %nine, %one, %two, %one : (tensor<2xi32>, tensor<i32>,
          tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<6xi32>
      %sliced = stablehlo.real_dynamic_slice %padded, %start, %six, %two
          : (tensor<6xi32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3xi32>
      %r = stablehlo.dynamic_reshape %sliced, %shape
          : (tensor<3xi32>, tensor<2xi64>) -> tensor<3x1xi32>
      return %r : tensor<3x1xi32>
    })";
  EXPECT_THAT(Execute(kProgram, I32({1, 2}), I64({1})), Yields(I32({1, 2, 9}, {3, 1})));
}

// A GPU's atomic addition would flush the element, the addend and the sum in turn.
TEST_P(EveryDevice, ScattersSubnormalSums) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<5xf32>, %i: tensor<200x1xi32>, %y: tensor<200xf32>) -> tensor<5xf32> {
      %r = "stablehlo.scatter"(%x, %i, %y) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %sum = stablehlo.add %a, %b : tensor<f32>
        stablehlo.return %sum : tensor<f32>
      }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
          scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
          : (tensor<5xf32>, tensor<200x1xi32>, tensor<200xf32>) -> tensor<5xf32>
      return %r : tensor<5xf32>
    })";
  constexpr double kLeast = 0x1p-149;
  constexpr double kNormal = 0x1p-126;
  const double addends[] = {0, kLeast, -kNormal, -0.0, 1};
  std::vector<int64_t> indices(200);
  std::vector<double> updates(200);
  for (int i = 0; i < 200; ++i) {
    indices[i] = i % 5;
    updates[i] = addends[i % 5];
  }
  const Array start = F32({kLeast, 0, 40.5 * kNormal, -0.0, kLeast});
  const Array sums = F32({kLeast, 40 * kLeast, kNormal / 2, -0.0, 40});
  const Outcome outcome = Execute(kProgram, start, I32(indices, {200, 1}), F32(updates));
  EXPECT_THAT(ExcuseSubnormals(outcome, sums), Yields(sums));
}

TEST_P(EveryDevice, AwaitsFuturesAndPinsBuffers) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<3xi32>) -> tensor<2xi32> {
      %future = "stablehlo.async_start"(%x) ({
      ^bb0(%y: tensor<3xi32>):
        %part = stablehlo.slice %y [1:3] : (tensor<3xi32>) -> tensor<2xi32>
        stablehlo.return %part : tensor<2xi32>
      }) : (tensor<3xi32>) -> !stablehlo.future<tensor<2xi32>>
      %done = "stablehlo.async_done"(%future) : (!stablehlo.future<tensor<2xi32>>) -> tensor<2xi32>
      %buffer = stablehlo.custom_call @Pin(%done) : (tensor<2xi32>) -> memref<2xi32>
      %r = stablehlo.custom_call @Unpin(%buffer) : (memref<2xi32>) -> tensor<2xi32>
      return %r : tensor<2xi32>
    })";
  EXPECT_THAT(Execute(kProgram, I32({1, 2, 3})), Yields(I32({2, 3})));
}

TEST_P(EveryDevice, NamesWhatItCannotLower) {
  const auto refusal = [](const std::string& ops) {
    return Execute("func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {\n" + ops +
                       "\nreturn %r : tensor<2xi32> }",
                   I32({1, 2}));
  };
  constexpr PJRT_Error_Code kCode = PJRT_Error_Code_UNIMPLEMENTED;
  EXPECT_THAT(refusal("%r = stablehlo.custom_call @mine(%x) : (tensor<2xi32>) -> tensor<2xi32>"),
              Fails(kCode, "line 2", "stablehlo.custom_call", "\"mine\""));
  EXPECT_THAT(refusal(R"(
      %r = "stablehlo.map"(%x) ({
      ^bb0(%i: tensor<i32>):
        %pair = stablehlo.broadcast %i, sizes = [2] : (tensor<i32>) -> tensor<2xi32>
        stablehlo.return %i : tensor<i32>
      }) {dimensions = array<i64: 0>} : (tensor<2xi32>) -> tensor<2xi32>)"),
              Fails(kCode, "stablehlo.broadcast", "single elements"));
}

}  // namespace
}  // namespace tenon::test
