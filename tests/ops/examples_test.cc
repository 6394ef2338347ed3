// Small examples of each op, with answers worked out from the specification.
#include <numeric>

#include "tests/ops/one_op.h"

namespace tenon::test {
namespace {

// 1, 2, 3 ... in row-major order.
Array Counting(const Dims& dims) {
  std::vector<int64_t> values(std::accumulate(dims.begin(), dims.end(), 1, std::multiplies<>()));
  std::iota(values.begin(), values.end(), 1);
  return I32(values, dims);
}

TEST_P(EveryDevice, MovesData) {
  const Array m = Counting({2, 3});
  ExpectResults({"stablehlo.transpose %0, dims = [1, 0]", {m}, {I32({1, 4, 2, 5, 3, 6}, {3, 2})}});
  ExpectResults({"stablehlo.transpose %0, dims = [2, 0, 1]",
                 {Counting({2, 1, 3})},
                 {I32({1, 4, 2, 5, 3, 6}, {3, 2, 1})}});
  ExpectResults({"stablehlo.reshape %0", {m}, {Counting({3, 1, 2})}});
  ExpectResults({"stablehlo.reverse %0, dims = [1]", {m}, {I32({3, 2, 1, 6, 5, 4}, {2, 3})}});
  ExpectResults({"stablehlo.slice %0 [1:2, 0:3:2]", {m}, {I32({4, 6}, {1, 2})}});
  ExpectResults(
      {"stablehlo.broadcast %0, sizes = [2]", {I4({-8, 7})}, {I4({-8, 7, -8, 7}, {2, 2})}});
  ExpectResults({"stablehlo.broadcast_in_dim %0, dims = [1, 0]",
                 {C64({{1, 2}, {3, 4}}, {1, 2})},
                 {C64({{1, 2}, {1, 2}, {3, 4}, {3, 4}}, {2, 2})}});
  ExpectResults({"stablehlo.get_dimension_size %0, dim = 1", {m}, {I32.Scalar(3)}});
  ExpectResults(
      {R"("chlo.constant_like"(%0) {value = 1.5 : f16})", {Counting({2})}, {F16({1.5, 1.5})}});
  ExpectResults(
      {R"("stablehlo.iota"() {iota_dimension = 0 : i64})", {}, {BF16({0, 0, 1, 1}, {2, 2})}});
}

TEST_P(EveryDevice, MovesSignallingNansUnchanged) {
  const Array nans = FromBits(F16.type, {0x7c01, 0xfd23});
  const Outcome outcome = Execute(OneOp("stablehlo.reverse %0, dims = [0]", {nans}, {nans}), nans);
  ASSERT_EQ(outcome.arrays.size(), 1) << outcome.message;
  EXPECT_EQ(outcome.arrays[0].bytes, FromBits(F16.type, {0xfd23, 0x7c01}).bytes);
}

TEST_P(EveryDevice, Pads) {
  const Array nine = I32.Scalar(9);
  ExpectResults({"stablehlo.pad %0, %1, low = [1], high = [2], interior = [1]",
                 {Counting({3}), nine},
                 {I32({9, 1, 9, 2, 9, 3, 9, 9})}});
  ExpectResults({"stablehlo.pad %0, %1, low = [-1, 0], high = [0, -2], interior = [0, 2]",
                 {Counting({2, 3}), nine},
                 {I32({4, 9, 9, 5, 9}, {1, 5})}});
  ExpectResults({"stablehlo.pad %0, %1, low = [1], high = [1], interior = [5]",
                 {Counting({0}), nine},
                 {I32({9, 9})}});
}

TEST_P(EveryDevice, Concatenates) {
  ExpectResults({"stablehlo.concatenate %0, %1, %2, dim = 1",
                 {Counting({2, 1}), Counting({2, 0}), Counting({2, 2})},
                 {I32({1, 1, 2, 2, 3, 4}, {2, 3})}});

  OpCase many{"stablehlo.concatenate "};
  std::vector<int64_t> joined;
  for (int i = 0; i < 30; ++i) {
    const int size = i == 12 ? 5000 : i;
    many.op += "%" + std::to_string(i) + ", ";
    many.operands.push_back(Counting({size}));
    for (int value = 1; value <= size; ++value) joined.push_back(value);
  }
  many.op += "dim = 0";
  many.results = {I32(joined)};
  ExpectResults(many);
}

TEST_P(EveryDevice, BitcastsAcrossWidths) {
  const std::pair<Array, Array> same_bits[] = {
      {F32({1, -2}), U32({0x3f800000, 0xc0000000})},
      {U32({0x04030201}), U8({1, 2, 3, 4}, {1, 4})},
      {F64.Scalar(1), BF16({0, 0, 0, 1.875})},
      {U8.Scalar(0x7f), I4({-1, 7})},
      {U8.Scalar(0x83), Bools({1, 1, 0, 0, 0, 0, 0, 1})},
      {C128.Scalar({2, -2}), C64({{0, 2}, {0, -2}})},
  };
  for (const auto& [wide, narrow] : same_bits) {
    ExpectResults({"stablehlo.bitcast_convert %0", {wide}, {narrow}});
    ExpectResults({"stablehlo.bitcast_convert %0", {narrow}, {wide}});
  }
}

TEST_P(EveryDevice, ClampsTheStartOfADynamicSlice) {
  const std::pair<Array, int> starts[] = {
      {I32.Scalar(1), 1},  {I32.Scalar(-5), 0},         {I64.Scalar(int64_t{1} << 40), 3},
      {U8.Scalar(200), 3}, {U64.Scalar(UINT64_MAX), 3}, {I4.Scalar(-1), 0},
  };
  for (const auto& [start, first] : starts) {
    ExpectResults({"stablehlo.dynamic_slice %0, %1, sizes = [2]",
                   {Counting({5}), start},
                   {I32({first + 1, first + 2})}});
    std::vector<int64_t> updated = {1, 2, 3, 4, 5};
    updated[first] = 8;
    updated[first + 1] = 9;
    ExpectResults({"stablehlo.dynamic_update_slice %0, %1, %2",
                   {Counting({5}), I32({8, 9}), start},
                   {I32(updated)}});
  }
}

TEST_P(EveryDevice, Gathers) {
  const auto gather = [](const std::string& numbers, const std::string& sizes) {
    return R"("stablehlo.gather"(%0, %1) {dimension_numbers = #stablehlo.gather<)" + numbers +
           ">, slice_sizes = array<i64: " + sizes + ">}";
  };
  const Array m = Counting({3, 3});
  ExpectResults({gather("offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], "
                        "index_vector_dim = 1",
                        "1, 2"),
                 {m, I8({2, -1, 100})},
                 {I32({7, 8, 1, 2, 7, 8}, {3, 2})}});
  // The vectors (column, row) are (2, 0) and (0, 1), and the first is moved to (1, 0).
  ExpectResults({gather("offset_dims = [0, 2], start_index_map = [1, 0]", "2, 2"),
                 {m, U32({2, 0, 0, 1}, {2, 2})},
                 {I32({2, 3, 4, 5, 5, 6, 7, 8}, {2, 2, 2})}});
  ExpectResults({gather("collapsed_slice_dims = [1], operand_batching_dims = [0], "
                        "start_indices_batching_dims = [1], start_index_map = [1], "
                        "index_vector_dim = 2",
                        "1, 1"),
                 {m, I32({0, 1, 2, 2, 2, 0}, {2, 3, 1})},
                 {I32({1, 5, 9, 3, 6, 7}, {2, 3})}});
  ExpectResults({R"("stablehlo.torch_index_select"(%0, %1) {dim = 1 : i64, batch_dims = 1 : i64})",
                 {m, I32({0, 1, 2, 2, 2, 0}, {3, 2})},
                 {I32({1, 2, 6, 6, 9, 7}, {3, 2})}});
}

std::string Scatter(const std::string& body, const std::string& numbers) {
  return R"("stablehlo.scatter"(%0, %1, %2) ()" + body +
         ") {scatter_dimension_numbers = #stablehlo.scatter<" + numbers + ">}";
}

TEST_P(EveryDevice, Scatters) {
  const std::string points =
      "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1";
  const std::string replace = R"({
    ^bb0(%x: tensor<i32>, %y: tensor<i32>): stablehlo.return %y : tensor<i32> })";
  ExpectResults({Scatter(Body("add", "i32"), points),
                 {Counting({3}), I8({2, -1, 2, 3, 0}), I32({10, 20, 30, 40, 50})},
                 {I32({51, 2, 43})}});
  ExpectResults({Scatter(Body("subtract", "i32"), points),
                 {Counting({3}), U32({1, UINT32_MAX}), I32({10, 20})},
                 {I32({1, -8, 3})}});
  ExpectResults({Scatter(Body("add", "i32"), points),
                 {I8({100, 0}), I32({0, 0}), I8({100, 100})},
                 {I32({300, 0})}});
  // Of a window that is partly outside, the rest is written.
  ExpectResults({Scatter(replace,
                         "update_window_dims = [1], scatter_dims_to_operand_dims = [0], "
                         "index_vector_dim = 1"),
                 {Counting({4}), I32({-1, 3}), I32({10, 20, 30, 40}, {2, 2})},
                 {I32({20, 2, 3, 30})}});
  ExpectResults(
      {Scatter(Body("multiply", "complex<f32>"),
               "inserted_window_dims = [1], input_batching_dims = [0], "
               "scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], "
               "index_vector_dim = 1"),
       {C64({{1, 1}, {2, 1}, {3, 1}, {4, 1}}, {2, 2}), I32({1, 0}), C64({{0, 1}, {2, 0}})},
       {C64({{1, 1}, {-1, 2}, {6, 2}, {4, 1}}, {2, 2})}});
}

TEST_P(EveryDevice, Reduces) {
  const auto reduce = [](const std::string& body, const std::string& axes) {
    return R"("stablehlo.reduce"(%0, %1) ()" + body + ") {dimensions = array<i64: " + axes + ">}";
  };
  ExpectResults(
      {reduce(Body("add", "i32"), "2, 0"), {Counting({2, 2, 3}), I32.Scalar(0)}, {I32({30, 48})}});
  ExpectResults(
      {reduce(Body("multiply", "i32"), "1"), {Counting({2, 0}), I32.Scalar(1)}, {I32({1, 1})}});
  ExpectResults(
      {reduce(Body("add", "i32"), "0"), {I8({100, 100}), I8.Scalar(0)}, {I32.Scalar(200)}});
  ExpectResults({reduce(Body("add", "complex<f32>"), "0"),
                 {C64({{1, 2}, {3, 4}}), C64.Scalar(0)},
                 {C64.Scalar({4, 6})}});
  // Rounded at each step, this sum would stop at 256.
  ExpectResults({reduce(Body("add", "bf16"), "0"),
                 {BF16(std::vector<double>(1000, 1)), BF16.Scalar(0)},
                 {BF16.Scalar(1000)}});
  ExpectResults({R"("stablehlo.reduce"(%0, %1, %2, %3) ({
                    ^bb0(%a: tensor<f32>, %i: tensor<i32>, %b: tensor<f32>, %j: tensor<i32>):
                      %p = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
                      %c = stablehlo.select %p, %a, %b : tensor<i1>, tensor<f32>
                      %k = stablehlo.select %p, %i, %j : tensor<i1>, tensor<i32>
                      stablehlo.return %c, %k : tensor<f32>, tensor<i32>
                    }) {dimensions = array<i64: 0>})",
                 {F32({3, 1, 7, 2, 5, 0}), Counting({6}), F32.Scalar(-kInf), I32.Scalar(0)},
                 {F32.Scalar(7), I32.Scalar(3)}});
}

TEST_P(EveryDevice, ReducesWindows) {
  const auto window = [](const std::string& attributes) {
    return R"("stablehlo.reduce_window"(%0, %1) ()" + Body("add", "i32") + ") {" + attributes + "}";
  };
  const Array zero = I32.Scalar(0);
  ExpectResults({window("window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 1, 2>, "
                        "padding = dense<[[0, 0], [1, 0]]> : tensor<2x2xi64>"),
                 {Counting({2, 3}), zero},
                 {I32({5, 16}, {1, 2})}});
  // Dilated, the input is 1 0 2 0 3 0 4.
  ExpectResults({window("window_dimensions = array<i64: 2>, base_dilations = array<i64: 2>, "
                        "window_dilations = array<i64: 3>"),
                 {Counting({4}), zero},
                 {I32({1, 3, 2, 4})}});
}

TEST_P(EveryDevice, ScansPrefixesAndSuffixesInOrder) {
  // The body keeps the rightmost element that is not 0: associative, but not commutative.
  const auto fill = [](const std::string& padding) {
    return R"(
      func.func @main(%0: tensor<2x5xi32>) -> tensor<2x5xi32> {
        %zero = stablehlo.constant dense<0> : tensor<i32>
        %r = "stablehlo.reduce_window"(%0, %zero) ({
        ^bb0(%x: tensor<i32>, %y: tensor<i32>):
          %p = stablehlo.compare EQ, %y, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
          %z = stablehlo.select %p, %x, %y : tensor<i1>, tensor<i32>
          stablehlo.return %z : tensor<i32>
        }) {window_dimensions = array<i64: 1, 5>, padding = dense<[[0, 0], )" +
           padding + R"(]> : tensor<2x2xi64>} : (tensor<2x5xi32>, tensor<i32>) -> tensor<2x5xi32>
        return %r : tensor<2x5xi32>
      })";
  };
  const Array x = I32({0, 4, 0, 7, 0, 1, 2, 0, 0, 0}, {2, 5});
  EXPECT_THAT(Execute(fill("[4, 0]"), x), Yields(I32({0, 4, 4, 7, 7, 1, 2, 2, 2, 2}, {2, 5})));
  EXPECT_THAT(Execute(fill("[0, 4]"), x), Yields(I32({7, 7, 7, 7, 0, 2, 2, 0, 0, 0}, {2, 5})));
}

TEST_P(EveryDevice, SelectsAndScatters) {
  const auto pool = [](const std::string& attributes) {
    return R"("stablehlo.select_and_scatter"(%0, %1, %2) ({
              ^bb0(%a: tensor<i32>, %b: tensor<i32>):
                %p = stablehlo.compare GE, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
                stablehlo.return %p : tensor<i1>
              }, )" +
           Body("add", "i32") + ") {" + attributes + "}";
  };
  const Array zero = I32.Scalar(0);
  // Two windows select the 9, and of equal elements the first is selected.
  ExpectResults({pool("window_dimensions = array<i64: 3>, window_strides = array<i64: 2>"),
                 {I32({1, 2, 9, 3, 5, 5, 4}), I32({10, 20, 30}), zero},
                 {I32({0, 0, 30, 0, 30, 0, 0})}});
  // First means in row-major order.
  ExpectResults({pool("window_dimensions = array<i64: 2, 2>"),
                 {I32({-4, 4, 4, -2}, {2, 2}), I32({10}, {1, 1}), zero},
                 {I32({0, 10, 0, 0}, {2, 2})}});
  // Padding is never selected.
  ExpectResults({pool("window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 2, 2>, "
                      "padding = dense<[[0, 0], [1, 0]]> : tensor<2x2xi64>"),
                 {I32({-5, -1, -7, -3, -9, -8}, {2, 3}), I32({10, 20}, {1, 2}), zero},
                 {I32({0, 20, 0, 10, 0, 0}, {2, 3})}});
}

TEST_P(EveryDevice, MultipliesMatrices) {
  const std::string inner = "stablehlo.dot_general %0, %1, contracting_dims = [0] x [0]";
  ExpectResults({"stablehlo.dot %0, %1",
                 {Counting({2, 3}), Counting({3, 2})},
                 {I32({22, 28, 49, 64}, {2, 2})}});
  ExpectResults(
      {"stablehlo.dot_general %0, %1, batching_dims = [1] x [0], "
       "contracting_dims = [0] x [1]",
       {Counting({3, 2}), Counting({2, 3})},
       {I32({22, 64})}});
  ExpectResults({"stablehlo.dot_general %0, %1, contracting_dims = [1, 0] x [0, 1]",
                 {Counting({2, 3}), Counting({3, 2})},
                 {I32.Scalar(86)}});
  ExpectResults({inner, {I8({-100, 100}), I8({-100, 100})}, {I32.Scalar(20000)}});
  ExpectResults({inner, {Bools({1, 1, 0}), Bools({1, 1, 1})}, {Bools.Scalar(1)}});
  ExpectResults({inner, {C64({{1, 2}, {0, 1}}), C64({{3, 4}, {0, 1}})}, {C64.Scalar({-6, 10})}});
  ExpectResults({inner, {Counting({0, 2}), Counting({0})}, {I32({0, 0})}});
  ExpectResults({R"(stablehlo.einsum %0, %1, config = "ab,bc->ca")",
                 {Counting({2, 3}), Counting({3, 2})},
                 {I32({22, 49, 28, 64}, {2, 2})}});
  ExpectResults(
      {R"(stablehlo.unary_einsum %0, config = "aa->")", {Counting({2, 2})}, {I32.Scalar(5)}});
  const Array ones = BF16(std::vector<double>(1000, 1));
  ExpectResults({inner, {ones, ones}, {BF16.Scalar(1000)}});
}

TEST_P(EveryDevice, KeepsAnInfinityOutOfWindowsThatMissIt) {
  ExpectResults(
      {"stablehlo.convolution(%0, %1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], "
       "window = {pad = [[1, 1]], lhs_dilate = [2]} "
       "{batch_group_count = 1 : i64, feature_group_count = 1 : i64}",
       {F32({1, kInf, 2}, {1, 3, 1}), F32({1, 2, 3}, {3, 1, 1})},
       {F32({2, kInf, kInf, kInf, 4}, {1, 5, 1})}});
}

TEST_P(EveryDevice, Sorts) {
  const auto sort = [](const std::string& compare, int axis) {
    return R"("stablehlo.sort"(%0, %1) ({
              ^bb0(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>):
                %p = stablehlo.compare )" +
           compare + R"( : (tensor<f32>, tensor<f32>) -> tensor<i1>
                stablehlo.return %p : tensor<i1>
              }) {is_stable = true, dimension = )" +
           std::to_string(axis) + " : i64}";
  };
  ExpectResults({sort("LT, %a, %b, TOTALORDER", -1),
                 {F32({kNan, 0, 2, -0.0, -kInf, 2}), Counting({6})},
                 {F32({-kInf, -0.0, 0, 2, 2, kNan}), I32({5, 4, 2, 3, 6, 1})}});
  ExpectResults({sort("GT, %a, %b", 0),
                 {F32({1, 5, 3, 5, 2, 6}, {3, 2}), Counting({3, 2})},
                 {F32({3, 6, 2, 5, 1, 5}, {3, 2}), I32({3, 6, 5, 2, 1, 4}, {3, 2})}});
}

TEST_P(EveryDevice, FindsTheTopK) {
  const std::string top = R"("chlo.top_k"(%0) {k = 2 : i64})";
  ExpectResults({top,
                 {F32({1, 7, 7, -1, kNan, 0}, {2, 3})},
                 {F32({7, 7, kNan, 0}, {2, 2}), I32({1, 2, 1, 2}, {2, 2})}});
  ExpectResults({top, {U8({200, 3, 100})}, {U8({200, 100}), I32({0, 2})}});
  ExpectResults({top, {I4({-8, 3, -1})}, {I4({3, -1}), I32({1, 2})}});
}

TEST_P(EveryDevice, FindsTheTopKThroughCustomCalls) {
  const Array x = F32({3, 9, 1, 7, 2, 8}, {3, 2});
  ExpectResults({"stablehlo.custom_call @mhlo.topk(%0) {mhlo.attributes = {k = 1, largest = true}}",
                 {x},
                 {F32({9, 7, 8}, {3, 1}), I32({1, 1, 1}, {3, 1})}});
  const std::vector<Array> operands = {x, Counting({3, 2}), F32.Scalar(kInf), I32.Scalar(-1)};
  const std::vector<Array> least = {F32({1, 7, 2, 8}, {2, 2}), I32({3, 4, 5, 6}, {2, 2})};
  const std::string program =
      OneOp(R"(stablehlo.custom_call @ApproxTopK(%0, %1, %2, %3)
               {called_computations = [@less], mhlo.backend_config = {reduction_dim = 0, top_k = 2}})",
            operands, least) +
      R"(func.func @less(%x: tensor<f32>, %y: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>)
             -> tensor<i1> {
           %r = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
           return %r : tensor<i1>
         })";
  EXPECT_THAT(Execute(program, operands), Yields(least));
}

TEST_P(EveryDevice, ChecksTheTypesOfBuiltinCalls) {
  const Array x = F32({1, 2}, {1, 2});
  for (const std::string target : {"Qr", "Eigh", "LuDecomposition", "ApproxTopK", "TopK",
                                   "mhlo.erf", "ProductOfElementaryHouseholderReflectors"}) {
    EXPECT_THAT(Execute(OneOp("stablehlo.custom_call @" + target + "(%0)", {x}, {F32({1})}), x),
                Fails(PJRT_Error_Code_INVALID_ARGUMENT, "stablehlo.custom_call"));
  }
}

TEST_P(EveryDevice, BroadcastsTheOperandsOfChloOps) {
  const Array column = I32({10, 20}, {2, 1});
  ExpectResults({"chlo.broadcast_add %0, %1",
                 {column, I32({1, 2, 3})},
                 {I32({11, 12, 13, 21, 22, 23}, {2, 3})}});
  ExpectResults({"chlo.broadcast_subtract %0, %1 {broadcast_dimensions = array<i64: 0>}",
                 {I32({10, 20}), Counting({2, 2})},
                 {I32({9, 8, 17, 16}, {2, 2})}});
  ExpectResults(
      {"chlo.broadcast_compare %0, %1 {comparison_direction = #chlo<comparison_direction LT>}",
       {column, I32.Scalar(15)},
       {Bools({1, 0}, {2, 1})}});
  ExpectResults({"chlo.broadcast_select %0, %1, %2",
                 {Bools({1, 0}), column, I32.Scalar(0)},
                 {I32({10, 0, 20, 0}, {2, 2})}});
  ExpectResults({"chlo.broadcast_next_after %0, %1",
                 {F32.Scalar(0), F32({1, -1})},
                 {F32({0x1p-149, -0x1p-149})}});
}

TEST_P(EveryDevice, MultipliesRaggedMatrices) {
  const auto ragged = [](const std::string& axes) {
    return R"("chlo.ragged_dot"(%0, %1, %2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<)" +
           axes + ">}";
  };
  // The last row is in no group.
  ExpectResults({ragged("lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], "
                        "lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]"),
                 {Counting({4, 2}), I32({1, 0, 5, 5, 0, 10}, {3, 2, 1}), I32({1, 0, 2})},
                 {I32({1, 40, 60, 0}, {4, 1})}});
  ExpectResults(
      {ragged("lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], "
              "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], "
              "lhs_ragged_dimensions = [1]"),
       {Counting({2, 3}), I32({1, 10, 100, 1, 10, 100}, {2, 3}), U8({1, 2, 2, 1}, {2, 2})},
       {I32({1, 54, 320, 600}, {2, 2})}});
}

TEST_P(EveryDevice, ScansWithARegion) {
  const std::string body = R"({
    ^bb0(%x: tensor<2xi32>, %sum: tensor<2xi32>):
      %next = stablehlo.add %x, %sum : tensor<2xi32>
      stablehlo.return %sum, %next : tensor<2xi32>, tensor<2xi32>
    })";
  ExpectResults({"chlo.scan(%0) inits(%1) dimension=0 " + body,
                 {Counting({3, 2}), I32({0, 10})},
                 {I32({0, 10, 1, 12, 4, 16}, {3, 2}), I32({9, 22})}});
  ExpectResults({"chlo.scan(%0) inits(%1) dimension=1 attributes {is_reverse = true} " + body,
                 {Counting({2, 3}), I32({0, 10})},
                 {I32({5, 3, 0, 21, 16, 10}, {2, 3}), I32({6, 25})}});
}

TEST_P(EveryDevice, PadsByAmountsGivenAtRunTime) {
  ExpectResults({"stablehlo.dynamic_pad %0, %1, %2, %3, %4",
                 {Counting({2, 2}), I32.Scalar(9), I8({-1, 1}), I8({1, 0}), I8({0, 1})},
                 {I32({9, 3, 9, 4, 9, 9, 9, 9}, {2, 4})}});
  ExpectResults({R"("stablehlo.dynamic_conv"(%0, %1, %2) {lhs_dilation = array<i64: 2>,
                    dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
                    batch_group_count = 1 : i64, feature_group_count = 1 : i64})",
                 {Counting({1, 2, 1}), I32({10, 1}, {2, 1, 1}), I64({2, 0}, {1, 2})},
                 {I32({0, 1, 10, 2}, {1, 4, 1})}});
}

TEST_P(EveryDevice, RunsCollectivesAlone) {
  const Array x = I8({1, -2});
  const std::string alone = "replica_groups = dense<0> : tensor<1x1xi64>}";
  const std::string sum = "(%0) (" + Body("add", "i8") + ") {";
  const std::string ops[] = {
      R"(all_gather"(%0) {all_gather_dim = 0, )" + alone,
      R"(all_reduce")" + sum + alone,
      R"(collective_reduce")" + sum + alone,
      R"(reduce_scatter")" + sum + "scatter_dimension = 0, " + alone,
      R"(all_to_all"(%0) {split_dimension = 0, concat_dimension = 0, split_count = 1, )" + alone,
      R"(collective_broadcast"(%0) {)" + alone};
  for (const std::string& op : ops) ExpectResults({"\"stablehlo." + op, {x}, {x}});
  ExpectResults({R"("stablehlo.all_reduce"(%0) ()" + Body("add", "i32") + ") {" + alone,
                 {x},
                 {I32({1, -2})}});
  const std::string permute = R"("stablehlo.collective_permute"(%0) {source_target_pairs = )";
  ExpectResults({permute + "dense<0> : tensor<1x2xi64>}", {x}, {x}});
  ExpectResults({permute + "dense<> : tensor<0x2xi64>}", {x}, {I8({0, 0})}});
  EXPECT_THAT(Execute(OneOp(permute + "dense<[[0, 1]]> : tensor<1x2xi64>}", {x}, {x}), x),
              Fails(PJRT_Error_Code_INVALID_ARGUMENT, "names replica 1"));
  ExpectResults({R"("stablehlo.replica_id"())", {}, {U32.Scalar(0)}});
}

TEST_P(EveryDevice, MapsARegion) {
  ExpectResults(
      {R"("stablehlo.map"(%0, %1) ()" + Body("subtract", "i32") + ") {dimensions = array<i64: 0>}",
       {I32({5, 5}), Counting({2})},
       {I32({4, 3})}});
}

TEST_P(EveryDevice, NormalizesBatches) {
  // The features have means 2 and 20, and with epsilon their deviations are 2 and 4.
  const std::string attributes = " {epsilon = 3.0 : f32, feature_index = 1 : i64}";
  const Array x = F32({1, 10, 3, 30}, {2, 2});
  const Array scale = F32({2, 8});
  const Array offset = F32({0, 1});
  ExpectResults({R"("stablehlo.batch_norm_inference"(%0, %1, %2, %3, %4))" + attributes,
                 {x, scale, offset, F32({2, 20}), F32({1, 13})},
                 {F32({-1, -19, 1, 21}, {2, 2})}});
  ExpectResults({R"("stablehlo.batch_norm_training"(%0, %1, %2))" + attributes,
                 {F32({1, 19, 3, 21}, {2, 2}), scale, offset},
                 {F32({-1, -3, 1, 5}, {2, 2}), F32({2, 20}), F32({1, 1})}});
  ExpectResults({R"("stablehlo.batch_norm_grad"(%0, %1, %2, %3, %4))" + attributes,
                 {x, scale, F32({2, 20}), F32({1, 13}), F32({1, 2, 5, 4}, {2, 2})},
                 {F32({-1.5, 10.5, 1.5, -10.5}, {2, 2}), F32({2, 5}), F32({6, 6})}});
}

// The first block of each is the known answer that Random123 publishes for a zero key and counter.
TEST_P(EveryDevice, GeneratesRandomBits) {
  const std::string philox = "stablehlo.rng_bit_generator %0, algorithm = PHILOX";
  const std::string threefry = "stablehlo.rng_bit_generator %0, algorithm = THREE_FRY";
  ExpectResults(
      {philox,
       {U64({0, 0, 0})},
       {U64({0, 2, 0}), U32({0x6627e8d5u, 0xe169c58du, 0xbc57ac4cu, 0x9b00dbd8u, 0xf8e4cca4u})}});
  ExpectResults({philox, {U64({0, 0})}, {U64({0, 1}), U64.Scalar(0xe169c58d6627e8d5)}});
  ExpectResults({philox, {U64({1, 2})}, {U64({1, 3}), U32({2100602697u, 2847456232u})}});
  ExpectResults({philox,
                 {U64({UINT64_MAX, UINT64_MAX, UINT64_MAX})},
                 {U64({UINT64_MAX, uint64_t{0}, uint64_t{0}}), U32({0x408f276du, 0x41c83b0eu})}});
  ExpectResults(
      {threefry, {U64({0, 0})}, {U64({0, 2}), U32({0x6b200159u, 0x99ba4efeu, 0x508efb2cu})}});
  ExpectResults({threefry, {U64({0, 0})}, {U64({0, 1}), U8({0x59, 0xfe})}});
}

TEST_P(EveryDevice, GivesNanForAMatrixThatIsNotPositiveDefinite) {
  ExpectResults(
      {R"("stablehlo.cholesky"(%0) {lower = true})",
       {F32({4, 2, 2, 10, 1, 2, 2, 1, 1, 1, 1, 1}, {3, 2, 2})},
       {F32({2.0, 0.0, 1.0, 3.0, kNan, kNan, kNan, kNan, kNan, kNan, kNan, kNan}, {3, 2, 2})}});
}

}  // namespace
}  // namespace tenon::test
