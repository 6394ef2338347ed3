// The rules that the drivers set, and sharing a process with their other users.
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <optional>

#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr int64_t kSize = 64;
constexpr size_t kBytes = kSize * sizeof(int32_t);

host::Buffer View(const host::Client& client, void* address, gpu::StreamHandle stream = nullptr,
                  void (*on_delete)(void*, void*) = nullptr, void* argument = nullptr) {
  return {client, TENON_PJRT_CALL(
                      client.api(), PJRT_Client_CreateViewOfDeviceBuffer, .client = client.get(),
                      .device_buffer_ptr = address, .dims = &kSize, .num_dims = 1,
                      .element_type = PJRT_Buffer_Type_S32, .device = client.devices()[0].get(),
                      .on_delete_callback = on_delete, .on_delete_callback_arg = argument,
                      .stream = reinterpret_cast<intptr_t>(stream))
                      .buffer};
}

TEST_P(Simulated, AClientHasOnlyItsVisibleDevices) {
  Restart({{"TENON_SIM_PROFILE", "four"}, {"TENON_SIM_MEMORY", "1M"}});
  EXPECT_EQ(NewClient({{"visible_devices", "all"}}).devices().size(), 4);
  EXPECT_EQ(NewClient({{"visible_devices", "3,1"}}).devices().size(), 2);
  EXPECT_THAT(Attempt([&] { NewClient({{"visible_devices", "4"}}); }),
              Fails(kInvalid, "names GPU 4", "only 4"));
  EXPECT_THAT(Attempt([&] { NewClient({{"visible_devices", "0;1"}}); }), Fails(kInvalid, "0,2"));

  // Two of these do not fit on one GPU.
  const Array large = Ramp(200'000);
  const host::Buffer held = NewClient({{"visible_devices", "2"}}).Upload(large);
  EXPECT_TRUE(HoldsRamp(NewClient({{"visible_devices", "0"}}).Upload(large), 1));
  EXPECT_THAT(Attempt([&] { NewClient({{"visible_devices", "2"}}).Upload(large); }),
              Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED));
}

TEST_P(Simulated, GraphsFollowTheirOption) {
  const std::map<std::string, bool> replays = {
      {"on", true}, {"off", false}, {"auto", GetParam().name == "cuda"}};
  for (const auto& [value, expected] : replays) {
    Restart();
    EXPECT_THAT(RunOn(NewClient({{"graphs", value}}), kLoopProgram, LoopArguments(100)),
                Yields(LoopResult(100)));
    EXPECT_EQ(Count("graph_launches") > 0, expected) << value;
  }
  EXPECT_THAT(Attempt([&] { NewClient({{"graphs", "some"}}); }),
              Fails(kInvalid, "auto, on or off"));
}

TEST_P(Simulated, AViewIsAlignedAndWaitsForItsStream) {
  const host::Client client = NewClient();
  const gpu::DriverCalls driver = Driver();
  const auto current = UseGpu();
  void* memory = nullptr;
  gpu::StreamHandle stream = nullptr;
  ASSERT_EQ(driver.allocate(&memory, 2 * kBytes), 0);
  ASSERT_EQ(driver.create_stream(&stream, gpu::kStreamNonBlocking), 0);
  char* const start = static_cast<char*>(memory);
  ASSERT_EQ(driver.upload(start + 16, Ramp(kSize).bytes.data(), kBytes, stream), 0);

  EXPECT_THAT(Attempt([&] { View(client, start + 4); }), Fails(kInvalid, "aligned to 16 bytes"));
  const host::Executable add = client.Compile(AddProgram(kSize));
  std::atomic<bool> is_returned = false;
  const auto on_delete = [](void*, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  std::optional<host::Buffer> sum;
  {
    const auto pause = PauseKernels();
    std::optional view = View(client, start + 16, stream, on_delete, &is_returned);
    sum = Start(client, add, *view, *view);
    view.reset();
    EXPECT_FALSE(is_returned) << "a kernel has yet to read it";
  }
  EXPECT_TRUE(HoldsRamp(*sum, 2));
  EXPECT_TRUE(is_returned);
  EXPECT_EQ(driver.destroy_stream(stream), 0);
  EXPECT_EQ(driver.free(memory), 0);
}

TEST_P(Simulated, CopiesBetweenGpusAreDirectAndLeaveIdleOnesAlone) {
  Restart({{"TENON_SIM_PROFILE", "four"}});
  const host::Client client = NewClient();
  host::Buffer array = client.Upload(Ramp(kSize));
  for (const int device : {2, 0, 2, 1}) {
    array = {client, TENON_PJRT_CALL(client.api(), PJRT_Buffer_CopyToDevice, .buffer = array.get(),
                                     .dst_device = client.devices()[device].get())
                         .dst_buffer};
  }
  EXPECT_TRUE(HoldsRamp(array, 1));
  EXPECT_EQ(Count("copies_through_host"), 0);
  EXPECT_EQ(Calls("enable_peer_access"), 3 * 2);
}

TEST_P(Simulated, AnotherLibraryMayRecordAGraphMeanwhile) {
  constexpr int kCaptureGlobal = 0;
  const host::Client client = NewClient();
  const gpu::DriverCalls driver = Driver();
  const auto current = UseGpu();
  gpu::StreamHandle stream = nullptr;
  ASSERT_EQ(driver.create_stream(&stream, gpu::kStreamNonBlocking), 0);
  ASSERT_EQ(driver.begin_capture(stream, kCaptureGlobal), 0);
  EXPECT_THAT(RunOn(client, kLoopProgram, LoopArguments(40)), Yields(LoopResult(40)));

  int mode = kCaptureGlobal;
  EXPECT_EQ(driver.exchange_capture_mode(&mode), 0);
  EXPECT_EQ(mode, kCaptureGlobal) << "the thread's own mode is back";
  gpu::GraphHandle graph = nullptr;
  EXPECT_EQ(driver.end_capture(stream, &graph), 0);
  EXPECT_EQ(driver.destroy_graph(graph), 0);
  EXPECT_EQ(driver.destroy_stream(stream), 0);
}

TEST_P(SimulatedRocm, AnExpectedErrorLeavesNoTrace) {
  Restart({{"TENON_SIM_MEMORY", "1K"}});
  EXPECT_THAT(Attempt([&] { NewClient().Upload(Ramp(1000)); }),
              Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED));
  EXPECT_EQ(reinterpret_cast<int (*)()>(Function("take_last_error"))(), 0);
}

TEST_P(Simulated, NothingIsFreedOnceTheProcessExits) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_with_the_count_of_frees = [this] {
    static std::function<void()> as_the_driver_ends;
    std::atexit([] { as_the_driver_ends(); });
    std::optional<host::Buffer> array = NewClient().Upload(Ramp(kSize));
    as_the_driver_ends = [&] {
      array.reset();
      _exit(static_cast<int>(Calls("free")));
    };
    std::exit(99);
  };
  EXPECT_EXIT(exit_with_the_count_of_frees(), testing::ExitedWithCode(0), "");
}

TEST_P(Simulated, MatrixUnitsThatFailTheirCheckAreNotUsed) {
  constexpr std::string_view kProduct = R"(
    func.func @main(%a: tensor<64x64xi8>, %b: tensor<64x64xi8>) -> tensor<64x64xi32> {
      %c = stablehlo.dot %a, %b : (tensor<64x64xi8>, tensor<64x64xi8>) -> tensor<64x64xi32>
      return %c : tensor<64x64xi32>
    })";
  std::vector<int64_t> rows(kSize * kSize);
  std::vector<int64_t> sums(rows.size());
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    rows[i] = i / kSize;
    sums[i] = rows[i] * kSize;
  }
  const std::vector<Array> factors = {I8(rows, {kSize, kSize}),
                                      I8(std::vector<int64_t>(rows.size(), 1), {kSize, kSize})};
  for (const std::string layout : {"right", "wrong"}) {
    Restart({{"TENON_SIM_MATRIX_LAYOUT", layout}});
    const host::Client client = NewClient();
    testing::internal::CaptureStderr();
    const host::Executable product = client.Compile(kProduct);
    const int64_t steps = Count("matrix_steps");
    client.Compile(kProduct);
    const std::string warning = testing::internal::GetCapturedStderr();
    EXPECT_EQ(Count("matrix_steps"), steps) << "a client checks once";
    EXPECT_EQ(warning.find("gave a wrong answer") != std::string::npos, layout == "wrong");
    EXPECT_THAT(RunOn(client, product, factors), Yields(I32(sums, {kSize, kSize})));
    EXPECT_EQ(Count("matrix_steps") > steps, layout == "right");
  }
}

TEST_P(SimulatedCuda, AnOldJetsonDownloadsPastItsUncachedPinnedMemory) {
  for (const auto& [profile, copies] : {std::pair("nano", 1), std::pair("jetson", 0)}) {
    Restart({{"TENON_SIM_PROFILE", profile}});
    EXPECT_TRUE(HoldsRamp(NewClient().Upload(Ramp(kSize)), 1));
    EXPECT_EQ(Count("pageable_copies"), copies) << profile;
  }
}

TEST_P(SimulatedCuda, ErrorsOfTheDriverHaveTheirRemedy) {
  Fail("cuInit", 1, 802);
  EXPECT_THAT(Attempt([&] { NewClient(); }), Fails(PJRT_Error_Code_UNAVAILABLE, "fabricmanager"));
  const std::map<int, std::string> remedies = {{221, "ptxjitcompiler"}, {226, "restart"}};
  for (const auto& [code, remedy] : remedies) {
    Fail("cuModuleLoadDataEx", 1, code);
    EXPECT_THAT(Attempt([&] { NewClient().Compile(AddProgram(kSize)); }).message,
                HasSubstr(remedy));
  }
}

TEST_P(SimulatedCuda, DevicesWarnsOfASuspectCompiler) {
  EXPECT_THAT(scratch_.Run(DEVICES_TOOL, "--verbose").out, HasSubstr("before CUDA 12.6.3"));
  Restart({{"TENON_SIM_PROFILE", "future"}});
  EXPECT_THAT(scratch_.Run(DEVICES_TOOL, "--verbose").out, Not(HasSubstr("warning")));
}

}  // namespace
}  // namespace tenon::test
