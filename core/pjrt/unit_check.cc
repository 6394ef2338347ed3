#include "core/pjrt/unit_check.h"

#include <cstdint>
#include <random>
#include <vector>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/runtime/executable.h"
#include "core/runtime/transfer.h"

namespace tenon {
namespace {

// Every thread's every word takes part.
constexpr int64_t kOrder = 64;

// The factors are stored before the product, and any float type holds them and their sums exactly.
constexpr absl::string_view kProgram = R"(
  func.func @matrix_unit_check(%a: tensor<64x64xi8>) -> tensor<64x64xi32> {
    %narrow = stablehlo.convert %a : (tensor<64x64xi8>) -> tensor<64x64xFACTOR>
    %stored = stablehlo.optimization_barrier %narrow : tensor<64x64xFACTOR>
    %square = stablehlo.dot %stored, %stored
        : (tensor<64x64xFACTOR>, tensor<64x64xFACTOR>) -> tensor<64x64xSUM>
    %whole = stablehlo.convert %square : (tensor<64x64xSUM>) -> tensor<64x64xi32>
    return %whole : tensor<64x64xi32>
  })";

std::vector<int32_t> Square(const std::vector<int8_t>& matrix) {
  std::vector<int32_t> square(matrix.size());
  for (int64_t i = 0; i < kOrder * kOrder; ++i) {
    for (int64_t k = 0; k < kOrder; ++k) {
      square[i] += matrix[i / kOrder * kOrder + k] * matrix[k * kOrder + i % kOrder];
    }
  }
  return square;
}

absl::StatusOr<std::vector<int32_t>> SquareOnDevice(std::vector<int8_t> matrix,
                                                    const std::shared_ptr<const Plan>& plan,
                                                    const std::shared_ptr<LocalDevice>& device) {
  TENON_ASSIGN_OR_RETURN(const auto executable, Executable::Load(plan, device));
  TENON_ASSIGN_OR_RETURN(Contents contents, CopyFromHost(device, plan->parameters[0].shape,
                                                         {matrix.data(), std::ssize(matrix)}));
  Buffer argument(plan->parameters[0].shape, std::move(contents));
  TENON_ASSIGN_OR_RETURN(Arguments arguments, executable->Check({&argument}, {}, Route::kCaller));
  const Execution execution = executable->Start(std::move(arguments));
  TENON_RETURN_IF_ERROR(execution.done.Await());

  std::vector<int32_t> square(matrix.size());
  const Buffer result(plan->results[0].shape, {execution.results[0]});
  TENON_ASSIGN_OR_RETURN(const Event copied,
                         CopyToHost(result, 0, {square.data(), ByteSize(result.shape())}));
  TENON_RETURN_IF_ERROR(copied.Await());
  return square;
}

}  // namespace

absl::StatusOr<bool> MultipliesRightly(const MatrixUnit& unit, CompilePlan compile,
                                       const std::shared_ptr<LocalDevice>& device) {
  const std::string source = absl::StrReplaceAll(
      kProgram,
      {{"FACTOR", Info(unit.factors).name}, {"SUM", IsFloat(unit.factors) ? "f32" : "i32"}});
  TENON_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan> plan, compile(source));
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the check must repeat.
  std::vector<int8_t> matrix(kOrder * kOrder);
  for (int8_t& element : matrix) element = static_cast<int8_t>(random());
  TENON_ASSIGN_OR_RETURN(const std::vector<int32_t> square, SquareOnDevice(matrix, plan, device));
  return square == Square(matrix);
}

}  // namespace tenon
