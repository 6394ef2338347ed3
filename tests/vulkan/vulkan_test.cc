// What is particular to tenon_vulkan, seen from the driver's side. shim.cc stands before lavapipe.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <numeric>

#include "loader/host.h"
#include "tests/loader/scratch.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr auto kUnavailable = PJRT_Error_Code_UNAVAILABLE;

// Squares its argument, and sums the rows of the result.
constexpr std::string_view kTwoKernels = R"(
  func.func @main(%x: tensor<64x64xf32>) -> tensor<64xf32> {
    %y = stablehlo.dot %x, %x : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %sums = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [1]
        : (tensor<64x64xf32>, tensor<f32>) -> tensor<64xf32>
    return %sums : tensor<64xf32>
  })";

Array Filled(double value, const Dims& dims) {
  const int64_t count = std::reduce(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
  return F32(std::vector(count, value), dims);
}

class Vulkan : public testing::Test {
 protected:
  void SetUp() override {
    shim_ = dlopen(VULKAN_SHIM, RTLD_NOW);  // The plugin then finds it by its name.
    ASSERT_NE(shim_, nullptr) << dlerror();
  }

  host::Client NewClient(const std::string& role = "", const host::Options& options = {}) {
    scratch_.SetVariable("TENON_SHIM_PLAYS", role);
    return host::Client(VULKAN_PLUGIN, options);
  }

  int64_t TakeCount(const char* name) const {
    return reinterpret_cast<int64_t (*)(const char*)>(dlsym(shim_, "TenonShimTakeCount"))(name);
  }

  void LoseDevice() const { reinterpret_cast<void (*)()>(dlsym(shim_, "TenonShimLoseDevice"))(); }

  static Outcome RunOn(const host::Client& client, std::string_view program, const Array& x) {
    return Fetch(client.Compile(program).Run({client.Upload(x)})[0]);
  }

  static std::string Attribute(const host::Client& client, const std::string& name) {
    return std::get<std::string>(client.devices()[0].attributes().at(name));
  }

  Exit Check(const std::string& program, const std::string& architecture) const {
    scratch_.Write("program.mlir", program);
    return scratch_.Run(TENON_TOOL,
                        "check program.mlir --platform " VULKAN_PLUGIN " --arch " + architecture);
  }

  Scratch scratch_;

 private:
  void* shim_ = nullptr;
};

// The other tests rely on this.
TEST_F(Vulkan, AMessageOfTheValidationLayerEndsATest) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(RunOn(NewClient("idle faulty"), kTwoKernels, Filled(1, {64, 64})),
              testing::KilledBySignal(SIGTRAP), "");
}

TEST_F(Vulkan, ListsASoftwareDriverOnlyWhenAsked) {
  scratch_.SetVariable("TENON_VULKAN_SOFTWARE", std::nullopt);
  EXPECT_THAT(Attempt([&] { NewClient(); }), Fails(kUnavailable, "TENON_VULKAN_SOFTWARE=1"));
  EXPECT_EQ(NewClient("discrete").devices().size(), 1);
}

TEST_F(Vulkan, SaysWhyItRefusesADriver) {
  EXPECT_THAT(Attempt([&] { NewClient("old_lavapipe"); }),
              Fails(kUnavailable, "65,535", "Mesa 26"));
  EXPECT_THAT(Attempt([&] { NewClient("no_int8"); }), Fails(kUnavailable, "lacks shaderInt8"));
  EXPECT_THAT(Attempt([&] { NewClient("", {{"vulkan_without", "f65"}}); }),
              Fails(PJRT_Error_Code_INVALID_ARGUMENT, "f65", "atomic64"));
}

TEST_F(Vulkan, TakesNothingBeforeItIsUsedAndGivesAllBack) {
  for (const char* name :
       {"vkCreateDevice", "vkDestroyDevice", "vkAllocateMemory", "vkFreeMemory"}) {
    TakeCount(name);
  }
  {
    const host::Client client = NewClient();
    EXPECT_EQ(TakeCount("vkCreateDevice"), 0);
    std::vector<host::Buffer> small(500, client.Upload(Ramp(3)));
    for (host::Buffer& buffer : small) buffer = client.Upload(Ramp(3));
    EXPECT_THAT(RunOn(client, kTwoKernels, Filled(1, {64, 64})), Yields(Filled(4096, {64})));
  }
  const int64_t allocations = TakeCount("vkAllocateMemory");
  EXPECT_LE(allocations, 8);
  EXPECT_EQ(TakeCount("vkFreeMemory"), allocations);
  EXPECT_EQ(TakeCount("vkDestroyDevice"), 1);
}

TEST_F(Vulkan, ReplaysOneRecordingOnNewArguments) {
  const host::Client client = NewClient();
  const host::Executable executable = client.Compile(kTwoKernels);
  std::vector<host::Buffer> kept;  // So that no address comes again.
  TakeCount("vkBeginCommandBuffer");
  TakeCount("vkQueueSubmit");
  for (int i = 1; i <= 10; ++i) {
    kept.push_back(client.Upload(Filled(i, {64, 64})));
    kept.push_back(executable.Run({kept.back()})[0]);
    EXPECT_THAT(Fetch(kept.back()), Yields(Filled(4096 * i * i, {64})));
  }
  EXPECT_EQ(TakeCount("vkBeginCommandBuffer"), 1);
  EXPECT_EQ(TakeCount("vkQueueSubmit"), 10);  // Transfers need none where memory is shared.
}

TEST_F(Vulkan, StagesTransfersToADiscreteGpu) {
  const host::Client client = NewClient("discrete");
  EXPECT_EQ(Attribute(client, "memory"), "dedicated");
  TakeCount("vkCmdCopyBuffer");
  EXPECT_TRUE(HoldsRamp(client.Upload(Ramp(2'500'001)), 1));
  EXPECT_EQ(TakeCount("vkCmdCopyBuffer"), 6);  // Three pieces each way.
  EXPECT_THAT(RunOn(client, kTwoKernels, Filled(2, {64, 64})), Yields(Filled(16384, {64})));
}

TEST_F(Vulkan, ReportsAFullHeapAndGoesOn) {
  const host::Client client = NewClient("small_heap");
  EXPECT_THAT(Attempt([&] { client.Upload(Ramp(20 << 20)).Download(); }),
              Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED));
  EXPECT_TRUE(HoldsRamp(client.Upload(Ramp(1000)), 1));
}

TEST_F(Vulkan, ChoosesAmongGpus) {
  EXPECT_EQ(NewClient("four").devices().size(), 4);
  EXPECT_EQ(NewClient("four", {{"visible_devices", "1"}}).devices().size(), 1);
  EXPECT_THAT(Attempt([&] { NewClient("four", {{"visible_devices", "4"}}); }),
              Fails(PJRT_Error_Code_INVALID_ARGUMENT, "only 4"));
}

TEST_F(Vulkan, CutsALaunchThatIsTooWide) {
  const host::Client client = NewClient("small_grids");
  const host::Buffer x = client.Upload(Ramp(10'001));
  TakeCount("vkCmdDispatch");
  EXPECT_TRUE(HoldsRamp(client.Compile(AddProgram(10'001)).Run({x, x})[0], 2));
  EXPECT_EQ(TakeCount("vkCmdDispatch"), 14);  // Of 40 blocks.
}

// The product takes 24 billion operations, of which the shim lets none run.
TEST_F(Vulkan, KeepsSubmissionsShort) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<2304x2304xf32>) -> tensor<2304x2304xf32> {
      %y = stablehlo.dot %x, %x
          : (tensor<2304x2304xf32>, tensor<2304x2304xf32>) -> tensor<2304x2304xf32>
      return %y : tensor<2304x2304xf32>
    })";
  const host::Client client = NewClient("idle");
  TakeCount("vkQueueSubmit");
  TakeCount("vkCmdDispatch");
  EXPECT_EQ(RunOn(client, kProgram, Filled(1, {2304, 2304})).code, PJRT_Error_Code_OK);
  EXPECT_EQ(TakeCount("vkCmdDispatch"), 2);
  EXPECT_EQ(TakeCount("vkQueueSubmit"), 2);
}

TEST_F(Vulkan, ALostDeviceIsAnError) {
  const host::Client client = NewClient();
  const host::Executable add = client.Compile(AddProgram(1000));
  const host::Buffer x = client.Upload(Ramp(1000));
  EXPECT_TRUE(HoldsRamp(add.Run({x, x})[0], 2));
  LoseDevice();
  const auto lost = Fails(PJRT_Error_Code_INTERNAL, "GPU was lost", "restart");
  EXPECT_THAT(Attempt([&] { add.Run({x, x})[0].Download(); }), lost);
  EXPECT_THAT(Fetch(x), lost);
}

TEST_F(Vulkan, KeepsPipelinesOnDisk) {
  const host::Options options = {{"cache_dir", scratch_.Path("cache")}};
  TakeCount("saved pipelines");
  NewClient("", options).Compile(AddProgram(1000));
  EXPECT_EQ(TakeCount("saved pipelines"), 0);
  const host::Client client = NewClient("", options);
  const host::Buffer x = client.Upload(Ramp(1000));
  EXPECT_TRUE(HoldsRamp(client.Compile(AddProgram(1000)).Run({x, x})[0], 2));
  EXPECT_EQ(TakeCount("saved pipelines"), 1);
}

TEST_F(Vulkan, ComputesF64OnAGpuLikeApples) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<3xf64>) -> tensor<3xf64> {
      %root = stablehlo.sqrt %x : tensor<3xf64>
      %y = stablehlo.divide %root, %x : tensor<3xf64>
      return %y : tensor<3xf64>
    })";
  const host::Client client = NewClient("moltenvk");
  EXPECT_EQ(Attribute(client, "f64"), "in software");
  EXPECT_THAT(Attribute(client, "architecture"),
              AllOf(HasSubstr(":uncontracted"), Not(HasSubstr("atomic64"))));
  EXPECT_THAT(RunOn(client, kProgram, F64({2, 0x1p-1074, 1e300})),
              Yields(F64({std::sqrt(2.0) / 2, 0x1p537, std::sqrt(1e300) / 1e300})));
}

// The update is dropped. Its element would lie 64 MiB before the array, where nothing is mapped.
TEST_F(Vulkan, LoadsNothingInABranchThatIsNotTaken) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%index: tensor<1x2xi32>) -> tensor<1x1xf32> {
      %x = stablehlo.constant dense<2.0> : tensor<2x16777216xf32>
      %update = stablehlo.constant dense<1.0> : tensor<1xf32>
      %y = "stablehlo.scatter"(%x, %index, %update) ({
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          %c = stablehlo.add %a, %b : tensor<f32>
          stablehlo.return %c : tensor<f32>
      }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1],
          scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 1>}
          : (tensor<2x16777216xf32>, tensor<1x2xi32>, tensor<1xf32>) -> tensor<2x16777216xf32>
      %first = stablehlo.slice %y [0:1, 0:1] : (tensor<2x16777216xf32>) -> tensor<1x1xf32>
      return %first : tensor<1x1xf32>
    })";
  EXPECT_THAT(RunOn(NewClient(), kProgram, I32({-1, 0}, {1, 2})), Yields(F32({2}, {1, 1})));
}

TEST_F(Vulkan, ChecksAProgramForAnAbsentGpu) {
  const Exit fits = Check(AddProgram(1000), "moltenvk");
  EXPECT_EQ(fits.status, 0) << fits.err;
  EXPECT_THAT(fits.out, AllOf(HasSubstr("subnormals: flushed"), HasSubstr("f64: in software"),
                              HasSubstr("largest_buffer: 2")));
  EXPECT_THAT(Check(AddProgram(1 << 30), "moltenvk").err,
              AllOf(HasSubstr("parameter 0"), HasSubstr("in one buffer")));
  EXPECT_EQ(Check(AddProgram(1 << 30), "moltenvk:buffer=4096").status, 0);
  EXPECT_THAT(Check(AddProgram(1), "metal").err, HasSubstr("moltenvk"));
  EXPECT_THAT(Check(AddProgram(1), "vulkan:subgroup=3").err, HasSubstr("power of two"));
}

}  // namespace
}  // namespace tenon::test
