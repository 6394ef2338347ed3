// Each of a plugin's allocations fails in turn. The call then succeeds or reports the shortage, the
// client still works, and nothing leaks. LLVM makes no such promise, so none of this enters it.
#include <functional>

#include "tests/faults/failing_new.h"
#include "tests/runtime/helpers.h"
#include "tests/support/grid.h"

namespace tenon::test {
namespace {

// One of each thing that the compiler has a part for.
constexpr std::string_view kProgram = R"(
  func.func private @twice(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %y = stablehlo.add %x, %x : tensor<8x8xf32> loc("model.py":3:1)
    return %y : tensor<8x8xf32>
  }
  func.func @main(%x: tensor<8x8xf32>, %count: tensor<i32>) -> tensor<8xf32> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %end:2 = stablehlo.while(%i = %count, %y = %x) : tensor<i32>, tensor<8x8xf32>
    cond {
      %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %z = func.call @twice(%y) : (tensor<8x8xf32>) -> tensor<8x8xf32>
      stablehlo.return %i, %z : tensor<i32>, tensor<8x8xf32>
    }
    %sum = stablehlo.reduce(%end#1 init: %zero) applies stablehlo.add across dimensions = [1]
        : (tensor<8x8xf32>, tensor<f32>) -> tensor<8xf32>
    return %sum : tensor<8xf32>
  })";

constexpr std::string_view kGather = R"(
  func.func @main(%x: tensor<1xi32>) -> tensor<2xi32> {
    %all = "stablehlo.all_gather"(%x) {all_gather_dim = 0,
        replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<1xi32>) -> tensor<2xi32>
    return %all : tensor<2xi32>
  })";

// Runs its argument while allocations fail, and returns whether that succeeded.
using Risk = std::function<bool(const std::function<void()>&)>;

// Calls `round` for each point of failure. It destroys all that it makes.
void FailEachAllocation(const std::function<void(const Risk&)>& round) {
  const Risk no_risk = [](const auto& work) { return work(), true; };
  round(no_risk);  // Fills the caches that last.
  const int64_t live = LiveAllocations();
  const int64_t failures = FailingNew::Failures();
  for (const Shortage shortage : {Shortage::kOnce, Shortage::kFromThenOn}) {
    bool was_reached = true;
    for (int64_t point = 0; was_reached && !testing::Test::HasFailure(); ++point) {
      round([&](const auto& work) {
        const FailingNew failing(point, shortage);
        const Outcome outcome = Attempt(std::cref(work));
        was_reached = FailingNew::WasReached();
        if (outcome.code == PJRT_Error_Code_OK) return true;
        EXPECT_THAT(outcome, Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED)) << "at " << point;
        return false;
      });
    }
  }
  EXPECT_GT(FailingNew::Failures(), failures);
  // Lists that last, such as a simulator's, may have grown by a few blocks.
  EXPECT_LE(LiveAllocations(), live + 2);
}

TEST_P(EveryDevice, AllocationFailsInCreatingAClient) {
  FailEachAllocation([](const Risk& risk) {
    risk([] { NewClient({{"cpu_devices", int64_t{2}}, {"memory_limit", "1G"}}); });
  });
}

TEST_P(EveryDevice, AllocationFailsInTransfers) {
  FailEachAllocation([](const Risk& risk) {
    const host::Client fresh = NewClient({{"cpu_devices", int64_t{2}}});
    const Array array = Ramp(100'000);
    const auto copy_around = [&] {
      const host::Buffer x = fresh.Upload(array);
      const auto args = TENON_PJRT_CALL(api(), PJRT_Buffer_CopyToDevice, .buffer = x.get(),
                                        .dst_device = fresh.devices().back().get());
      EXPECT_TRUE(HoldsRamp({fresh, args.dst_buffer}, 1));
    };
    risk(copy_around);
    copy_around();
  });
}

TEST_P(EveryDevice, AllocationFailsInAnExecutionAndItsRefusalTakesNoArgument) {
  for (const int64_t size : {kSmall, int64_t{100'000}}) {
    FailEachAllocation([&](const Risk& risk) {
      const host::Client fresh = NewClient();
      const host::Executable add = fresh.Compile(AddProgram(size, /*donate=*/true));
      const host::Buffer y = fresh.Upload(Ramp(size));
      // A copy of the larger size is queued, and so is the execution that waits for it.
      const auto copy = TENON_PJRT_CALL(api(), PJRT_Buffer_CopyToDevice, .buffer = y.get(),
                                        .dst_device = fresh.devices()[0].get());
      const host::Buffer x(fresh, copy.dst_buffer);
      bool has_started = false;
      risk([&] {
        const host::Buffer sum = Start(fresh, add, x, y);
        has_started = true;
        EXPECT_TRUE(HoldsRamp(sum, 2));
      });
      EXPECT_EQ(IsDeleted(x), has_started);
      EXPECT_TRUE(HoldsRamp(add.Run({fresh.Upload(Ramp(size)), y})[0], 2));
    });
  }
}

TEST_P(EveryDevice, AllocationFailsInACollective) {
  if (!IsCpu()) GTEST_SKIP() << "needs two devices";
  FailEachAllocation([](const Risk& risk) {
    const host::Client two = NewClient({{"cpu_devices", int64_t{2}}, {"collective_timeout", "20"}});
    const host::Executable executable = CompileForGrid(two, kGather, {.replicas = 2});
    const auto gather = [&] {
      for (const auto& results : StartOnGrid(two, executable, {{I32({0})}, {I32({1})}})) {
        EXPECT_TRUE(HoldsRamp(results[0], 1));
      }
    };
    risk(gather);
    gather();
  });
}

// The kernels of the first round are still in memory in the others.
TEST_P(EveryDevice, AllocationFailsInCompilingAndSaving) {
  PJRT_TopologyDescription* topology =
      TENON_PJRT_CALL(api(), PJRT_Client_TopologyDescription, .client = client().get()).topology;
  const PJRT_Program program = host::internal::AsProgram(kProgram);
  const auto compile = [&] {
    const auto compiled = host::internal::Own(
        api(),
        TENON_PJRT_CALL(api(), PJRT_Compile, .topology = topology, .program = &program).executable,
        &PJRT_Api::PJRT_Executable_Destroy);
    const auto saved =
        TENON_PJRT_CALL(api(), PJRT_Executable_Serialize, .executable = compiled.get());
    saved.serialized_executable_deleter(saved.serialized_executable);
  };
  FailEachAllocation([&](const Risk& risk) { risk(compile); });
}

}  // namespace
}  // namespace tenon::test
