// Finding cuBLAS, and getting the same answers with it as without.
#include <cmath>
#include <filesystem>
#include <random>

#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;

constexpr char kMultiply[] = "cublasGemmStridedBatchedEx";

struct Product {
  ArrayMaker<double> make;
  std::string type;
  Dims a, b, c;
  std::string axes;

  std::string Tensor(const Dims& dims) const {
    std::string text = "tensor<";
    for (const int64_t size : dims) text += std::to_string(size) + "x";
    return text + type + ">";
  }

  std::string Program() const {
    return "func.func @main(%a: " + Tensor(a) + ", %b: " + Tensor(b) + ") -> " + Tensor(c) +
           " {\n %c = stablehlo.dot_general %a, %b, " + axes + " : (" + Tensor(a) + ", " +
           Tensor(b) + ") -> " + Tensor(c) + "\n return %c : " + Tensor(c) + "\n}";
  }

  // Small whole numbers, whose sums are exact in any order.
  std::vector<Array> Arguments() const {
    std::minstd_rand random(a.front());
    std::vector<Array> arrays;
    for (const Dims& dims : {a, b}) {
      std::vector<double> values(host::ByteSize(PJRT_Buffer_Type_U8, dims));
      for (double& value : values) value = static_cast<int>(random() % 7) - 3;
      arrays.push_back(make(values, dims));
    }
    return arrays;
  }
};

std::vector<Product> Products() {
  constexpr int64_t m = 256, n = 264, k = 272;
  return {
      {F32, "f32", {m, k}, {k, n}, {m, n}, "contracting_dims = [1] x [0]"},
      {F64, "f64", {k, m}, {k, n}, {m, n}, "contracting_dims = [0] x [0]"},
      {BF16, "bf16", {m, k}, {n, k}, {m, n}, "contracting_dims = [1] x [1]"},
      {F16,
       "f16",
       {2, k, m},
       {n, 2, k},
       {2, m, n},
       "batching_dims = [0] x [1], contracting_dims = [1] x [2]"},
  };
}

host::Options WithCublas() { return {{"cublas", CUBLAS_SIMULATOR}}; }

TEST_P(SimulatedCuda, CublasChangesNoAnswer) {
  const host::Client without = NewClient();
  const host::Client with = NewClient(WithCublas());
  EXPECT_EQ(Count("cublasCreate_v2"), 0);
  for (const Product& product : Products()) {
    SCOPED_TRACE(product.Program());
    const int64_t calls = Count(kMultiply);
    const Outcome expected = RunOn(without, product.Program(), product.Arguments());
    ASSERT_EQ(expected.arrays.size(), 1) << expected.message;
    const int64_t launches = Calls("launch");
    const host::Executable executable = with.Compile(product.Program());
    const int64_t checks = Calls("launch") - launches;  // Of the matrix units.
    EXPECT_THAT(RunOn(with, executable, product.Arguments()), Yields(expected.arrays));
    EXPECT_EQ(Calls("launch"), launches + checks) << "the library rounds a narrow result itself";
    EXPECT_EQ(Count(kMultiply), calls + 1);
  }
  EXPECT_EQ(Count("cublasCreate_v2"), 1);
}

TEST_P(SimulatedCuda, CublasReplaysInGraphs) {
  const host::Client client = NewClient(WithCublas());
  const host::Executable eighth_power = client.Compile(WithSize(R"(
    func.func @main(%x: tensor<NxNxf32>) -> tensor<NxNxf32> {
      %x2 = stablehlo.dot %x, %x : (tensor<NxNxf32>, tensor<NxNxf32>) -> tensor<NxNxf32>
      %x4 = stablehlo.dot %x2, %x2 : (tensor<NxNxf32>, tensor<NxNxf32>) -> tensor<NxNxf32>
      %x8 = stablehlo.dot %x4, %x4 : (tensor<NxNxf32>, tensor<NxNxf32>) -> tensor<NxNxf32>
      return %x8 : tensor<NxNxf32>
    })",
                                                                256));
  const auto filled = [](double value) { return F32(std::vector(1 << 16, value), {256, 256}); };
  // Equal sizes trade addresses, so it takes a few rounds for a batch to come again.
  for (int round = 0; round < 8; ++round) {
    const double value = std::ldexp(1, round - 8);
    EXPECT_THAT(RunOn(client, eighth_power, {filled(value)}),
                Yields(filled(std::pow(256 * value, 8) / 256)));
  }
  EXPECT_GT(Count("graph_launches"), Calls("begin_capture"));
  EXPECT_EQ(Calls("launch"), 0);
}

TEST_P(SimulatedCuda, AProductKeepsToWhoeverComputedItFirst) {
  const Product product = Products().front();
  const Outcome expected = RunOn(NewClient(), product.Program(), product.Arguments());
  for (const char* function : {"cublasCreate_v2", "cublasSetMathMode", kMultiply}) {
    Restart();
    Fail(function, 1, 999);
    const host::Client client = NewClient(WithCublas());
    const host::Executable executable = client.Compile(product.Program());
    for (int i = 0; i < 2; ++i) {
      EXPECT_THAT(RunOn(client, executable, product.Arguments()), Yields(expected.arrays));
    }
    EXPECT_EQ(Count(function), 1);
  }

  const host::Client client = NewClient(WithCublas());
  const host::Executable executable = client.Compile(product.Program());
  Fail(kMultiply, 2, 999);
  EXPECT_THAT(RunOn(client, executable, product.Arguments()), Yields(expected.arrays));
  EXPECT_THAT(RunOn(client, executable, product.Arguments()),
              Fails(PJRT_Error_Code_INTERNAL, "TENON_CUBLAS=off"));
}

TEST_P(SimulatedCuda, ABrokenCublasIsAsNone) {
  const Product product = Products().front();
  scratch_.Write("lib/libcublas.so.12", "not a library");
  EXPECT_THAT(RunOn(NewClient({{"cublas", "lib"}}), product.Program(), product.Arguments()),
              Yields(RunOn(NewClient(), product.Program(), product.Arguments()).arrays));
  EXPECT_THAT(Attempt([&] { NewClient({{"cublas", "absent"}}); }),
              Fails(PJRT_Error_Code_INVALID_ARGUMENT, "TENON_CUBLAS", "absent"));
}

TEST_P(SimulatedCuda, FindsCublasInEachLayout) {
  namespace fs = std::filesystem;
  Restart({{"TENON_CUBLAS", "auto"},
           {"TENON_SIM_PROFILE", "future"},
           {"TENON_PLUGIN_PATH", scratch_.Path("own/site-packages/tenon")},
           {"VIRTUAL_ENV", scratch_.Path("venv")},
           {"CONDA_PREFIX", scratch_.Path("conda")},
           {"CUDA_HOME", scratch_.Path("toolkit")}});
  fs::create_directories("own/site-packages/tenon");
  fs::copy(GetParam().plugin, "own/site-packages/tenon");
  fs::create_directories("running/bin");
  fs::create_symlink(DEVICES_TOOL, "running/bin/python");

  // Each of these takes precedence over those before it.
  for (const std::string file : {
           "toolkit/lib64/libcublas.so.11",
           "conda/targets/sbsa-linux/lib/libcublas.so.12",
           "conda/lib/libcublas.so.12",
           "conda/lib/libcublas.so.13",
           "venv/lib/python3.12/site-packages/nvidia/cublas/lib/libcublas.so.12",
           "running/lib/python3.13/site-packages/nvidia/cu13/lib/libcublas.so.13",
           "own/site-packages/nvidia/cublas/lib/libcublas.so.12",
       }) {
    scratch_.Write(file, "");
    EXPECT_THAT(scratch_.Run(scratch_.Path("running/bin/python"), "--verbose").out,
                HasSubstr("cublas: " + scratch_.Path(file)));
  }

  // A driver for CUDA 11 runs no later cuBLAS, and one for CUDA 10 none that Tenon can use.
  Restart({{"TENON_SIM_PROFILE", "jetson"}});
  EXPECT_THAT(scratch_.Run(DEVICES_TOOL, "--verbose").out,
              HasSubstr("cublas: " + scratch_.Path("toolkit/lib64/libcublas.so.11")));
  Restart({{"TENON_SIM_PROFILE", "old"}});
  EXPECT_THAT(
      scratch_.Run(DEVICES_TOOL, "--verbose").out,
      testing::AllOf(HasSubstr("cublas: not found"), HasSubstr(scratch_.Path("conda/lib:"))));
}

}  // namespace
}  // namespace tenon::test
