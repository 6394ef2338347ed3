// Hosts that use many threads, fork, exit, unload or call back in at awkward moments.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cfenv>
#include <functional>
#include <future>
#include <latch>
#include <thread>

#include "tests/runtime/helpers.h"
#include "tests/support/subnormals.h"

namespace tenon::test {
namespace {

// The last of `count` sums, which are still running when this returns.
host::Buffer StartSums(const host::Client& client, const host::Executable& add, int count) {
  const host::Buffer step = client.Upload(Ramp(kLarge));
  host::Buffer sum = step;
  for (int i = 1; i < count; ++i) sum = Start(client, add, sum, step);
  return sum;
}

// `callback` must outlive the call that it gets.
void OnReady(const host::Buffer& buffer, std::function<void()>& callback) {
  const auto call = [](PJRT_Error* error, void* function) {
    host::ThrowIfError(EveryDevice::api(), error);
    (*static_cast<std::function<void()>*>(function))();
  };
  PJRT_Event* event = ReadyEvent(buffer);
  const auto owner = host::internal::Own(EveryDevice::api(), event, &PJRT_Api::PJRT_Event_Destroy);
  TENON_PJRT_CALL(EveryDevice::api(), PJRT_Event_OnReady, .event = event, .callback = call,
                  .user_arg = &callback);
}

TEST_P(EveryDevice, IgnoresTheCallersFloatingPointModes) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
      %sum = stablehlo.add %x, %y : tensor<2xf32>
      return %sum : tensor<2xf32>
    })";
  const std::vector<Array> arguments = {F32({1, 0x1p-140}), F32({0x1p-30, 0x1p-140})};
  std::fenv_t original;
  std::fegetenv(&original);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);  // Subnormals become zero.
#else
  asm volatile("msr fpcr, %0" : : "r"(uint64_t{1} << 24 | FE_UPWARD));
#endif
  const Outcome outcome = Execute(kProgram, arguments);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetenv(&original);
  const Array sums = F32({1, 0x1p-139});
  EXPECT_THAT(ExcuseSubnormals(outcome, sums), Yields(sums));
}

TEST_P(EveryDevice, ManyThreadsShareAClient) {
  constexpr int64_t kSize = 200'000;
  const host::Client shared = NewClient({{"threads", int64_t{4}}});
  const host::Buffer step = shared.Upload(Ramp(kSize));
  std::array<std::jthread, 16> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const host::Executable add = shared.Compile(AddProgram(kSize, /*donate=*/true));
      host::Buffer sum = shared.Upload(Ramp(kSize));
      for (int i = 1; i < 50; ++i) sum = Start(shared, add, sum, step);
      EXPECT_TRUE(HoldsRamp(sum, 50));
    });
  }
}

TEST_P(EveryDevice, FinishesWorkWhoseHandlesAreAllDestroyed) {
  PJRT_Event* ready = nullptr;
  {
    const host::Client fresh = NewClient();
    const host::Buffer x = fresh.Upload(Ramp(kLarge));
    const host::Buffer sum = Start(fresh, fresh.Compile(AddProgram(kLarge)), x, x);
    ready = TENON_PJRT_CALL(api(), PJRT_Buffer_ReadyEvent, .buffer = sum.get()).event;
  }
  EXPECT_TRUE(TENON_PJRT_CALL(api(), PJRT_Event_IsReady, .event = ready).is_ready);
  host::Await(api(), ready);
}

TEST_P(EveryDevice, AForkedChildWorksOrHearsOfTheFork) {
  if (getenv("MESON_EXE_WRAPPER"))
    GTEST_SKIP() << "qemu 7.2 aborts if such a child starts a thread";
  if (!IsCpu()) GTEST_SKIP() << "drivers do not survive fork";
  const host::Executable add = client().Compile(AddProgram(kLarge), device());
  const host::Buffer x = client().Upload(Ramp(kLarge), device());
  host::Buffer in_flight = x;
  for (int i = 1; i < 20; ++i) in_flight = Start(client(), add, in_flight, x);

  const pid_t child = fork();
  if (child == 0) {
    const Outcome inherited = Fetch(in_flight);
    const bool heard = inherited.message.find("fork") != std::string::npos;
    _exit((heard || HoldsRamp(in_flight, 20)) && HoldsRamp(add.Run({x, x})[0], 2) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(HoldsRamp(in_flight, 20));
}

TEST_P(EveryDevice, OutlivesACallbackThatThrows) {
  const host::Client fresh = NewClient();
  const host::Buffer sum = StartSums(fresh, fresh.Compile(AddProgram(kLarge)), 4);
  std::latch heard(1);
  std::function<void()> throws = [] { throw 1; };
  std::function<void()> listens = [&] { heard.count_down(); };
  Attempt([&] { OnReady(sum, throws); });  // It fails if the sum is ready already.
  OnReady(sum, listens);
  heard.wait();
  EXPECT_TRUE(HoldsRamp(sum, 4));
  EXPECT_THAT(Attempt([&] { OnReady(sum, throws); }), Fails(PJRT_Error_Code_INTERNAL, "exception"));
}

TEST_P(EveryDevice, ACallbackMayRunProgramsAndWaitForThem) {
  const host::Client fresh = NewClient();
  const host::Executable add = fresh.Compile(AddProgram(kLarge));
  const host::Buffer early = StartSums(fresh, add, 3);
  const host::Buffer late = Start(fresh, add, early, early);
  std::promise<bool> is_right;
  std::function<void()> calls_in = [&] {
    const bool holds = HoldsRamp(fresh.Compile(AddProgram(kLarge)).Run({early, late})[0], 9);
    is_right.set_value(holds);
  };
  OnReady(early, calls_in);
  EXPECT_TRUE(is_right.get_future().get());
}

TEST_P(EveryDevice, ACallbackMayDestroyItsClient) {
  std::optional<host::Buffer> last_handle;
  std::promise<void> destroyed;
  std::function<void()> destroys = [&] {
    last_handle.reset();
    destroyed.set_value();
  };
  PJRT_Event* ready = nullptr;
  {
    const host::Client fresh = NewClient();
    last_handle = StartSums(fresh, fresh.Compile(AddProgram(kLarge)), 4);
    ready = ReadyEvent(*last_handle);
  }
  const auto call = [](PJRT_Error*, void* function) {
    (*static_cast<std::function<void()>*>(function))();
  };
  TENON_PJRT_CALL(api(), PJRT_Event_OnReady, .event = ready, .callback = call,
                  .user_arg = &destroys);
  destroyed.get_future().wait();
  EXPECT_THAT(Attempt([&] { host::Await(api(), ready); }), Yields());
}

// Runs in a process of its own. Its exit handler runs after any that the plugin has added since,
// and gives the other threads time to meet whatever those have destroyed.
[[noreturn]] void ExitWhileCompilingAndRunning() {
  static const host::Client& client = *new host::Client(EveryDevice::NewClient());
  static std::atomic<int> rounds = 0;
  static const auto await_rounds = [] {
    for (const int goal = rounds + 3; rounds < goal;) std::this_thread::yield();
  };
  std::atexit(await_rounds);
  std::thread([] {
    for (int64_t size = 1000;; ++size, ++rounds) {
      const Outcome outcome = Attempt([&] {
        const host::Buffer x = client.Upload(Ramp(size));
        const Array sum = client.Compile(AddProgram(size)).Run({x, x})[0].Download();
        if (sum.bytes != Ramp(size, 2).bytes) _exit(1);
      });
      // A driver with exit handlers of its own can only be left alone.
      const bool has_shut_down = outcome.message.find("is exiting") != std::string::npos;
      if (outcome.code != PJRT_Error_Code_OK && !has_shut_down) _exit(1);
    }
  }).detach();
  await_rounds();
  static const host::Buffer& in_flight =
      *new host::Buffer(StartSums(client, client.Compile(AddProgram(kLarge)), 3));
  std::exit(in_flight.get() != nullptr ? 0 : 1);
}

TEST_P(EveryDevice, TheHostMayExitWithWorkInFlight) {
  if (getenv("MESON_EXE_WRAPPER")) GTEST_SKIP() << "an emulated program cannot start itself again";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The exit may come between a thread's end and its join. This process has read its own options.
  if (const char* options = getenv("TSAN_OPTIONS")) {
    setenv("TSAN_OPTIONS", (std::string(options) + ":report_thread_leaks=0").c_str(), 1);
  }
  EXPECT_EXIT(ExitWhileCompilingAndRunning(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace tenon::test
