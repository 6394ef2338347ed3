// Programs with known answers, one for each kind of kernel. Their sizes fill no tile or warp
// evenly.
#include <algorithm>
#include <cmath>
#include <functional>

#include "loader/tools/conform/checks.h"
#include "loader/tools/elements.h"

namespace tenon::tools::conform {
namespace {

using host::Array;

// The argument %x of every program.
constexpr int64_t kRows = 67;
constexpr int64_t kColumns = 1031;

float X(int64_t row, int64_t column) {
  static const std::vector<float> values = Pattern({kRows, kColumns}).Values<float>();
  return values[row * kColumns + column];
}

Array Matrix(int64_t rows, int64_t columns, const std::function<float(int64_t, int64_t)>& element) {
  std::vector<float> values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
  return Array::Of(values, {rows, columns});
}

float Sum(int64_t count, const std::function<float(int64_t)>& term) {
  float sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

// `body` computes %y, of the type !Y, from %x, of the type !X. It may use %zero.
void ExpectResult(const host::Client& client, const std::string& body, const Array& expected,
                  float tolerance = 0) {
  const Array x = Matrix(kRows, kColumns, X);
  const std::string program = "!X = " + FormatType(x) + "\n!Y = " + FormatType(expected) + R"(
    func.func @main(%x: !X) -> !Y {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>)" +
                              body + "\nreturn %y : !Y }";
  ExpectArray(client.Compile(program).Run({client.Upload(x)})[0], expected, tolerance);
}

void Arithmetic(const host::Client& client) {
  ExpectResult(client, R"(
    %square = stablehlo.multiply %x, %x : !X
    %minus = stablehlo.negate %x : !X
    %most = stablehlo.maximum %x, %minus : !X
    %y = stablehlo.subtract %square, %most : !X)",
               Matrix(kRows, kColumns,
                      [](auto i, auto j) { return X(i, j) * X(i, j) - std::abs(X(i, j)); }));
}

void Mathematics(const host::Client& client) {
  const auto answer = [](auto i, auto j) {
    const double x = X(i, j);
    return std::log1p(std::exp(x)) * std::sin(x) * std::tanh(x);
  };
  ExpectResult(client, R"(
    %exp = stablehlo.exponential %x : !X
    %soft = stablehlo.log_plus_one %exp : !X
    %sin = stablehlo.sine %x : !X
    %tanh = stablehlo.tanh %x : !X
    %part = stablehlo.multiply %soft, %sin : !X
    %y = stablehlo.multiply %part, %tanh : !X)",
               Matrix(kRows, kColumns, answer), 1e-4);
}

void Conversions(const host::Client& client) {
  ExpectResult(client, R"(
    %half = stablehlo.convert %x : (!X) -> tensor<67x1031xbf16>
    %whole = stablehlo.convert %half : (tensor<67x1031xbf16>) -> tensor<67x1031xi32>
    %three = stablehlo.constant dense<3> : tensor<67x1031xi32>
    %rest = stablehlo.remainder %whole, %three : tensor<67x1031xi32>
    %y = stablehlo.convert %rest : (tensor<67x1031xi32>) -> !X)",
               Matrix(kRows, kColumns, [](auto i, auto j) { return std::fmod(X(i, j), 3.0f); }));
}

void Transpose(const host::Client& client) {
  ExpectResult(client, R"(
    %y = stablehlo.transpose %x, dims = [1, 0] : (!X) -> !Y)",
               Matrix(kColumns, kRows, [](auto i, auto j) { return X(j, i); }));
}

void Sums(const host::Client& client) {
  const auto answer = [](auto i, auto j) {
    return Sum(kColumns, [&](auto k) { return X(i, k); }) *
           Sum(kRows, [&](auto k) { return X(k, j); });
  };
  ExpectResult(client, R"(
    %rows = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
        : (!X, tensor<f32>) -> tensor<67xf32>
    %columns = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
        : (!X, tensor<f32>) -> tensor<1031xf32>
    %a = stablehlo.broadcast_in_dim %rows, dims = [0] : (tensor<67xf32>) -> !X
    %b = stablehlo.broadcast_in_dim %columns, dims = [1] : (tensor<1031xf32>) -> !X
    %y = stablehlo.multiply %a, %b : !X)",
               Matrix(kRows, kColumns, answer));
}

void RunningSums(const host::Client& client) {
  float sum = 0;
  const auto running_sum = [&](auto i, auto j) {
    sum = (j == 0 ? 0 : sum) + X(i, j);
    return sum;
  };
  ExpectResult(client, R"(
    %y = "stablehlo.reduce_window"(%x, %zero) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %c = stablehlo.add %a, %b : tensor<f32>
        stablehlo.return %c : tensor<f32>
    }) {window_dimensions = array<i64: 1, 1031>,
        padding = dense<[[0, 0], [1030, 0]]> : tensor<2x2xi64>} : (!X, tensor<f32>) -> !X)",
               Matrix(kRows, kColumns, running_sum));
}

void Product(const host::Client& client) {
  const auto answer = [](auto i, auto j) {
    return Sum(kColumns, [&](auto k) { return X(i, k) * X(j, k); });
  };
  ExpectResult(client, R"(
    %y = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (!X, !X) -> !Y)",
               Matrix(kRows, kRows, answer));
}

void Convolution(const host::Client& client) {
  const auto answer = [](auto i, auto j) {
    return Sum(9, [&](auto k) { return X(i + k / 3, j + k % 3) * X(k / 3, k % 3); });
  };
  ExpectResult(client, R"(
    %image = stablehlo.reshape %x : (!X) -> tensor<1x67x1031x1xf32>
    %corner = stablehlo.slice %x [0:3, 0:3] : (!X) -> tensor<3x3xf32>
    %filter = stablehlo.reshape %corner : (tensor<3x3xf32>) -> tensor<3x3x1x1xf32>
    %z = stablehlo.convolution(%image, %filter)
        dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {}
        {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (tensor<1x67x1031x1xf32>, tensor<3x3x1x1xf32>) -> tensor<1x65x1029x1xf32>
    %y = stablehlo.reshape %z : (tensor<1x65x1029x1xf32>) -> !Y)",
               Matrix(kRows - 2, kColumns - 2, answer), 1e-3);
}

void Sort(const host::Client& client) {
  std::vector<float> rows = Matrix(kRows, kColumns, X).Values<float>();
  for (auto row = rows.begin(); row != rows.end(); row += kColumns) std::sort(row, row + kColumns);
  ExpectResult(client, R"(
    %y = "stablehlo.sort"(%x) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %c = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %c : tensor<i1>
    }) {dimension = 1 : i64} : (!X) -> !X)",
               Array::Of(rows, {kRows, kColumns}));
}

void GatherAndScatter(const host::Client& client) {
  const auto answer = [](auto i, auto j) {
    return X(i, j) + (i == 5 ? X(66, j) + X(2, j) : i == 0 ? X(9, j) : 0);
  };
  ExpectResult(client, R"(
    %from = stablehlo.constant dense<[[66], [9], [2]]> : tensor<3x1xi32>
    %to = stablehlo.constant dense<[[5], [0], [5]]> : tensor<3x1xi32>
    %rows = "stablehlo.gather"(%x, %from) {slice_sizes = array<i64: 1, 1031>,
        dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
        start_index_map = [0], index_vector_dim = 1>} : (!X, tensor<3x1xi32>) -> tensor<3x1031xf32>
    %y = "stablehlo.scatter"(%x, %to, %rows) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %c = stablehlo.add %a, %b : tensor<f32>
        stablehlo.return %c : tensor<f32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
        inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
        : (!X, tensor<3x1xi32>, tensor<3x1031xf32>) -> !X)",
               Matrix(kRows, kColumns, answer));
}

void Loop(const host::Client& client) {
  const auto answer = [](auto i, auto j) { return 3 * X(i, j) + 3 * X(kRows - 1 - i, j); };
  ExpectResult(client, R"(
    %one = stablehlo.constant dense<1.0> : tensor<f32>
    %five = stablehlo.constant dense<5.0> : tensor<f32>
    %count, %y = stablehlo.while(%i = %zero, %sum = %x) : tensor<f32>, !X
    cond {
      %more = stablehlo.compare LT, %i, %five : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %next = stablehlo.add %i, %one : tensor<f32>
      %flipped = stablehlo.reverse %sum, dims = [0] : !X
      %more = stablehlo.add %flipped, %x : !X
      stablehlo.return %next, %more : tensor<f32>, !X
    })",
               Matrix(kRows, kColumns, answer));
}

constexpr Check kChecks[] = {
    {"arithmetic", Arithmetic},
    {"mathematical functions", Mathematics},
    {"conversions", Conversions},
    {"a transpose", Transpose},
    {"sums of rows and columns", Sums},
    {"running sums", RunningSums},
    {"a matrix product", Product},
    {"a convolution", Convolution},
    {"a sort", Sort},
    {"a gather and a scatter", GatherAndScatter},
    {"a loop", Loop},
};

}  // namespace

const std::span<const Check> kProgramChecks = kChecks;

}  // namespace tenon::tools::conform
