// Memory, transfers, loops, graphs and failures, as the driver sees them.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <set>
#include <thread>

#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using testing::IsEmpty;

constexpr int64_t kMiB = 1 << 20;
constexpr int kIllegalAddress = 700;
constexpr int kUnknownError = 999;
constexpr PJRT_Error_Code kExhausted = PJRT_Error_Code_RESOURCE_EXHAUSTED;
constexpr PJRT_Error_Code kInternal = PJRT_Error_Code_INTERNAL;

// Takes device memory without touching it, so the simulator needs none of the host's.
host::Buffer Reserve(const host::Client& client, int64_t bytes) {
  const auto args = TENON_PJRT_CALL(client.api(), PJRT_Client_CreateUninitializedBuffer,
                                    .client = client.get(), .shape_dims = &bytes,
                                    .shape_num_dims = 1, .shape_element_type = PJRT_Buffer_Type_U8,
                                    .device = client.devices()[0].get());
  const host::Buffer buffer(client, args.buffer);
  TENON_PJRT_CALL(client.api(), PJRT_Buffer_OpaqueDeviceMemoryDataPointer, .buffer = buffer.get());
  return buffer;
}

Outcome TryToReserve(const host::Client& client, int64_t bytes) {
  return Attempt([&] { Reserve(client, bytes); });
}

TEST_P(Simulated, CreatingAClientTakesNothing) {
  Restart({{"TENON_SIM_PROFILE", "four"}});
  const host::Client client = NewClient();
  EXPECT_EQ(client.devices().size(), 4);
  EXPECT_GT(MemoryStats(client).bytes_limit, 0);
  EXPECT_THAT(Held(), IsEmpty());
  EXPECT_EQ(Calls("allocate"), 0);
}

TEST_P(Simulated, EveryProfileRunsAProgram) {
  for (const std::string& profile : GetParam().working_profiles) {
    Restart({{"TENON_SIM_PROFILE", profile}});
    EXPECT_THAT(RunOn(NewClient(), kLoopProgram, LoopArguments(40)), Yields(LoopResult(40)))
        << profile;
    EXPECT_THAT(Held(), IsEmpty()) << profile;
  }
}

TEST_P(Simulated, EightClientsShareOneSmallDevice) {
  Restart({{"TENON_SIM_MEMORY", "2G"}});
  std::vector<host::Client> clients;
  Buffers arrays;
  for (int i = 0; i < 8; ++i)
    arrays.push_back(Reserve(clients.emplace_back(NewClient()), 240 * kMiB));
  {
    std::vector<std::jthread> threads;
    threads.reserve(clients.size());
    for (const host::Client& client : clients) {
      threads.emplace_back([&] {
        EXPECT_THAT(RunOn(client, kLoopProgram, LoopArguments(40)), Yields(LoopResult(40)));
      });
    }
  }
  EXPECT_LT(Count("peak_bytes_allocated"), 8 * 241 * kMiB);
  EXPECT_THAT(TryToReserve(clients[0], 240 * kMiB), Fails(kExhausted, "240.0 MiB"));
}

TEST_P(Simulated, ThePoolEmptiesItsCacheBeforeItGivesUp) {
  Restart({{"TENON_SIM_MEMORY", "16M"}});
  const host::Client client = NewClient();
  for (int i = 0; i < 3; ++i) Reserve(client, 10 * kMiB);
  EXPECT_EQ(Count("allocations"), 1);
  EXPECT_THAT(TryToReserve(client, 8 * kMiB), Yields());
  EXPECT_THAT(TryToReserve(client, 17 * kMiB), Fails(kExhausted, "17.0 MiB"));
  EXPECT_THAT(TryToReserve(client, 16 * kMiB), Yields());

  // The cache now holds the whole device, and a program's constants need some of it.
  constexpr std::string_view kConstant = R"(
    func.func @main() -> tensor<5xi32> {
      %table = stablehlo.constant dense<[3, 1, 4, 1, 5]> : tensor<5xi32>
      return %table : tensor<5xi32>
    })";
  EXPECT_THAT(RunOn(client, kConstant, {}), Yields(I32({3, 1, 4, 1, 5})));
}

TEST_P(Simulated, IdleMemoryGoesBackToTheDriver) {
  const host::Client client = NewClient();
  Reserve(client, 64 * kMiB);
  for (int i = 0; i < 3000 && Count("bytes_allocated") > 0; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_EQ(Count("bytes_allocated"), 0);
}

TEST_P(Simulated, HonoursTheMemoryLimit) {
  const host::Client client = NewClient({{"memory_limit", "8M"}});
  EXPECT_EQ(MemoryStats(client).bytes_limit, 8 * kMiB);
  for (const int64_t size : {5, 6, 7, 8}) Reserve(client, size * kMiB);
  EXPECT_THAT(TryToReserve(client, 9 * kMiB), Fails(kExhausted, "memory_limit"));
  EXPECT_EQ(Count("peak_bytes_allocated"), 8 * kMiB);
}

TEST_P(Simulated, AnIntegratedGpuTakesOnlyWhatTheSystemHas) {
  Restart({{"TENON_SIM_PROFILE", GetParam().integrated_profile}, {"TENON_SIM_MEMORY", "9000G"}});
  const host::Client client = NewClient();
  EXPECT_THAT(TryToReserve(client, sysconf(_SC_PHYS_PAGES) * getpagesize()), Fails(kExhausted));
  EXPECT_EQ(Calls("allocate"), 0);
  EXPECT_THAT(TryToReserve(client, kMiB), Yields());
}

TEST_P(Simulated, TransfersPassThroughALittlePinnedMemory) {
  const host::Client client = NewClient();
  for (const int64_t size : {0, 1, 1 << 19, (1 << 19) + 1, 3'000'000}) {
    EXPECT_TRUE(HoldsRamp(client.Upload(Ramp(size, 3)), 3)) << size;
  }
  EXPECT_EQ(Count("pageable_copies"), 0);
  EXPECT_EQ(Count("bytes_pinned"), 4 * kMiB);
  EXPECT_EQ(Count("streams"), 1);
}

TEST_P(Simulated, ArraysMoveBetweenTheVisibleDevices) {
  Restart({{"TENON_SIM_PROFILE", "four"}, {GetParam().visible_devices, "3,1"}});
  const host::Client client = NewClient();
  const std::vector<host::Device> devices = client.devices();
  ASSERT_EQ(devices.size(), 2);
  for (const int64_t size : {10, 100'000}) {
    const host::Buffer first = client.Upload(Ramp(size), devices[0]);
    const host::Buffer second(
        client, TENON_PJRT_CALL(client.api(), PJRT_Buffer_CopyToDevice, .buffer = first.get(),
                                .dst_device = devices[1].get())
                    .dst_buffer);
    EXPECT_TRUE(
        HoldsRamp(client.Compile(AddProgram(size), devices[1]).Run({second, second})[0], 2));
  }
}

TEST_P(Simulated, ACountedLoopReadsNothingBackAndReplays) {
  const host::Client client = NewClient();
  const host::Executable loop = client.Compile(kLoopProgram);
  constexpr int kIterations = 300;
  EXPECT_THAT(RunOn(client, loop, LoopArguments(kIterations)), Yields(LoopResult(kIterations)));
  EXPECT_LE(Count("copies_to_host"), 2);  // The count, and the result.
  EXPECT_GE(Count("kernel"), 2 * kIterations);
  EXPECT_LT(Calls("launch") + Calls("launch_graph"), Count("kernel") / 3);
}

TEST_P(Simulated, ARepeatedExecutionReplays) {
  const host::Client client = NewClient();
  const host::Executable loop = client.Compile(kLoopProgram);
  const Buffers arguments = {client.Upload(LoopArguments(4)[0]),
                             client.Upload(LoopArguments(4)[1])};
  const auto run = [&] { EXPECT_THAT(Fetch(loop.Run(arguments)[0]), Yields(LoopResult(4))); };
  run();
  EXPECT_EQ(Calls("begin_capture"), 0);
  const int64_t first_launches = Calls("launch");
  run();
  const int64_t launches = Calls("launch");
  const int64_t captures = Calls("begin_capture");
  const int64_t replays = Calls("launch_graph");
  run();
  EXPECT_EQ(Calls("begin_capture"), captures);
  EXPECT_GT(Calls("launch_graph"), replays);
  // Only what comes before the loop's count is read is too short for a graph.
  EXPECT_LT(Calls("launch") - launches, first_launches / 3);
}

TEST_P(Simulated, AGraphReplaysOnArgumentsThatHaveMoved) {
  constexpr int kSteps = 20;
  const host::Client client = NewClient();
  std::string program(kLoopProgram);
  program.replace(program.find("%i, %count"), 10, "%i, %twelve");
  program.insert(program.find("%zero ="), "%twelve = stablehlo.constant dense<12> : tensor<i32>\n");
  const host::Executable step = client.Compile(program);
  const host::Buffer unused = client.Upload(LoopArguments(0)[1]);
  Buffers kept;  // So no address comes twice.
  int64_t launches = 0;
  for (int i = 0; i < kSteps; ++i) {
    if (i == 3) launches = Calls("launch");
    kept.push_back(client.Upload(LoopArguments(0)[0]));
    kept.push_back(step.Run({kept.back(), unused})[0]);
  }
  for (int i = 0; i < kSteps; ++i) EXPECT_THAT(Fetch(kept[2 * i + 1]), Yields(LoopResult(12)));
  EXPECT_EQ(Calls("launch"), launches);
  EXPECT_GT(Calls("change_node"), 0);
  EXPECT_GT(Calls("change_copy"), 0);
}

TEST_P(Simulated, GraphsDoNotOutliveTheirMemory) {
  Restart({{"TENON_SIM_MEMORY", "1M"}});
  const host::Client client = NewClient();
  const host::Executable loop = client.Compile(kLoopProgram);
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 4; ++i)
      EXPECT_THAT(RunOn(client, loop, LoopArguments(4)), Yields(LoopResult(4)));
    EXPECT_THAT(Count("graphs"), testing::AllOf(testing::Gt(0), testing::Le(4)));
    EXPECT_THAT(TryToReserve(client, 2 * kMiB), Fails(kExhausted));  // This empties the cache.
  }
}

TEST_P(Simulated, AKernelFaultFailsAllThatIsPending) {
  may_leak_ = true;  // The driver refuses to free anything afterwards.
  const host::Client client = NewClient();
  const host::Executable add = client.Compile(AddProgram(kLarge));
  const host::Buffer x = client.Upload(Ramp(kLarge));
  Fail("kernel", 1, kIllegalAddress);
  Buffers results = {Start(client, add, x, x)};
  results.push_back(Start(client, add, results[0], x));
  results.push_back(Start(client, add, x, x));
  results.push_back(x);
  const auto faulted = Fails(kInternal, "a kernel faulted", "700", "restart");
  for (const host::Buffer& result : results) EXPECT_THAT(Fetch(result), faulted);
  EXPECT_THAT(Attempt([&] { client.Compile(AddProgram(kSmall)); }), faulted);
  EXPECT_EQ(Count("kernel"), 1);
}

TEST_P(Simulated, EachDriverCallMayFail) {
  // Nothing can be given back through a call that fails, or without the GPU being current.
  const std::set<std::string> giving_back = {
      "free",          "free_pinned",        "destroy_stream",     "destroy_event",
      "unload_module", "destroy_graph",      "destroy_graph_exec", "release_context",
      "push_context",  "get_current_device", "set_current_device"};
  const std::set<std::string> optional = {"begin_capture",    "end_capture", "instantiate_graph",
                                          "get_capture_info", "change_node", "change_copy",
                                          "create_link",      "add_to_link", "complete_link"};
  constexpr int kIterations = 30;
  const auto job = [&] {
    Outcome outcome;
    const Outcome failure =
        Attempt([&] { outcome = RunOn(NewClient(), kLoopProgram, LoopArguments(kIterations)); });
    return failure.code == PJRT_Error_Code_OK ? outcome : failure;
  };
  ASSERT_THAT(job(), Yields(LoopResult(kIterations)));
  std::map<std::string, int64_t> calls;
  for (const auto& [member, name] : GetParam().symbols) calls[member] = Calls(member);

  for (const auto& [member, name] : GetParam().symbols) {
    for (const int64_t call : std::set<int64_t>{1, (calls[member] + 1) / 2, calls[member]}) {
      if (calls[member] == 0) continue;
      SCOPED_TRACE(name + ", call " + std::to_string(call));
      Restart();
      Fail(name, call, kUnknownError);
      const Outcome outcome = job();
      if (outcome.code == PJRT_Error_Code_OK) {
        EXPECT_THAT(outcome, Yields(LoopResult(kIterations)));
      } else {
        EXPECT_THAT(outcome.message, testing::HasSubstr("999"));
        EXPECT_FALSE(optional.contains(member));
      }
      if (!giving_back.contains(member)) {
        EXPECT_THAT(Held(), IsEmpty());
      }
    }
  }
  may_leak_ = true;
}

TEST_P(Simulated, AForkedChildIsToldToStartAfresh) {
  const host::Client client = NewClient();
  const host::Buffer x = client.Upload(Ramp(kSmall));
  const pid_t child = fork();
  if (child == 0) _exit(Fetch(x).code);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), PJRT_Error_Code_FAILED_PRECONDITION);
  EXPECT_TRUE(HoldsRamp(x, 1));
}

}  // namespace
}  // namespace tenon::test
