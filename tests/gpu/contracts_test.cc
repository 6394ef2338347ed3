// The rules that the drivers set, and sharing a process with their other users.
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <optional>
#include <thread>

#include "core/runtime/gpu/launch_window.h"
#include "core/runtime/gpu/system_memory.h"
#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr int64_t kSize = 64;

TEST_P(Simulated, AClientHasOnlyItsVisibleDevices) {
  Restart({{"TENON_SIM_PROFILE", "four"}, {"TENON_SIM_MEMORY", "1M"}});
  EXPECT_EQ(NewClient({{"visible_devices", "all"}}).devices().size(), 4);
  const host::Client two = NewClient({{"visible_devices", "3,1"}});
  ASSERT_EQ(two.devices().size(), 2);
  EXPECT_EQ(
      TENON_PJRT_CALL(two.api(), PJRT_Device_LocalHardwareId, .device = two.devices()[1].get())
          .local_hardware_id,
      3)
      << "other libraries know it by the driver's number";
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

TEST(SystemMemory, AnIntegratedGpuAlsoHasWhatTheFirmwareSetAside) {
  constexpr int64_t kSetAside = int64_t{1} << 50;
  const Scratch scratch;
  scratch.Write("gpu/mem_info_vram_total", std::to_string(kSetAside) + "\n");
  scratch.Write("gpu/mem_info_vram_used", "4096\n");
  EXPECT_EQ(gpu::RoomOnIntegrated(scratch.Path("gpu")), kSetAside - 4096);
  EXPECT_LT(gpu::RoomOnIntegrated(""), sysconf(_SC_PHYS_PAGES) * getpagesize());
}

// The free comes between the launches of two ranks, where it would wait for the first's kernel
// and hold up the second's.
TEST(LaunchWindow, AFreeWaitsForAllTheLaunchesOfACollective) {
  std::atomic<bool> has_freed = false;
  std::optional<gpu::LaunchWindow> first_rank(std::in_place);
  std::jthread sweeper([&] {
    const gpu::OutsideLaunchWindows outside;
    has_freed = true;
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  {
    const gpu::LaunchWindow second_rank;
    first_rank.reset();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_FALSE(has_freed);
  }
  sweeper.join();
  EXPECT_TRUE(has_freed);
}

TEST_P(SimulatedCuda, TheCacheKeepsWhatTheDriverCompiled) {
  const host::Options options = {{"cache_dir", scratch_.Path("cache")}};
  const auto compiles_on = [&](const std::string& profile) {
    Restart({{"TENON_SIM_PROFILE", profile}});
    EXPECT_THAT(RunOn(NewClient(options), kLoopProgram, LoopArguments(3)), Yields(LoopResult(3)));
    return Count("compiles");
  };
  EXPECT_GT(compiles_on("h100"), 0);
  EXPECT_EQ(compiles_on("h100"), 0);
  EXPECT_GT(compiles_on("future"), 0) << "the same PTX, for another GPU";

  Restart();
  Fail("cuModuleLoadDataEx", 1, 200);
  EXPECT_THAT(RunOn(NewClient(options), kLoopProgram, LoopArguments(3)), Yields(LoopResult(3)));
  EXPECT_EQ(Count("compiles"), 1) << "machine code that is refused gives way to its PTX";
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
