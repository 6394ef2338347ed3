// The host runs ahead of the GPU. With kernels paused, a wait for one would hang these tests.
#include <optional>

#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

constexpr int kChain = 100;
constexpr int64_t kSize = 1000;

bool IsReady(const host::Buffer& buffer, const host::Client& client) {
  PJRT_Event* event =
      TENON_PJRT_CALL(client.api(), PJRT_Buffer_ReadyEvent, .buffer = buffer.get()).event;
  const auto owner = host::internal::Own(client.api(), event, &PJRT_Api::PJRT_Event_Destroy);
  return TENON_PJRT_CALL(client.api(), PJRT_Event_IsReady, .event = event).is_ready;
}

// x + 10 y. Its loop sends it through the device's queue.
std::string QueuedAddProgram() {
  return WithSize(R"(
    func.func @main(%x: tensor<Nxi32>, %y: tensor<Nxi32>) -> tensor<Nxi32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %loop:2 = stablehlo.while(%i = %zero, %sum = %x) : tensor<i32>, tensor<Nxi32>
      cond {
        %count = stablehlo.constant dense<10> : tensor<i32>
        %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %next = stablehlo.add %i, %one : tensor<i32>
        %added = stablehlo.add %sum, %y : tensor<Nxi32>
        stablehlo.return %next, %added : tensor<i32>, tensor<Nxi32>
      }
      return %loop#1 : tensor<Nxi32>
    })",
                  kSize);
}

TEST_P(Simulated, AChainOfExecutionsWaitsForNoKernel) {
  const host::Client client = NewClient();
  const host::Buffer step = client.Upload(Ramp(kSize));
  for (const bool donates : {false, true}) {
    const host::Executable add = client.Compile(AddProgram(kSize, donates));
    host::Buffer sum = client.Upload(Ramp(kSize));
    const int64_t launches = Calls("launch");
    {
      const auto pause = PauseKernels();
      for (int i = 0; i < kChain; ++i) sum = Start(client, add, sum, step);
      EXPECT_EQ(Calls("launch") - launches, kChain);
      EXPECT_FALSE(IsReady(sum, client));
    }
    EXPECT_TRUE(HoldsRamp(sum, kChain + 1));
  }
  EXPECT_EQ(Count("allocations"), 3) << "memory is reused in the order of the stream";
}

TEST_P(Simulated, TheQueueWaitsForNoKernel) {
  const host::Client client = NewClient({{"graphs", "off"}});
  const host::Executable add = client.Compile(QueuedAddProgram());
  const host::Buffer step = client.Upload(Ramp(kSize));
  host::Buffer sum = Start(client, add, step, step);
  EXPECT_TRUE(HoldsRamp(sum, 11));
  const int64_t launches = Calls("launch");
  {
    const auto pause = PauseKernels();
    for (int i = 0; i < kChain; ++i) sum = Start(client, add, sum, step);
    EXPECT_TRUE(Reaches([&] { return Calls("launch"); }, launches * (kChain + 1)));
    EXPECT_FALSE(IsReady(sum, client));
  }
  EXPECT_TRUE(HoldsRamp(sum, 10 * kChain + 11));
}

// Each upload finds the block of the last in the cache, where a kernel has yet to read it.
TEST_P(Simulated, TransfersOverlapKernelsAndLeaveTheirMemoryAlone) {
  const host::Client client = NewClient();
  const host::Executable add = client.Compile(AddProgram(kSize));
  host::Buffer sum = client.Upload(Ramp(kSize, 0));
  {
    const auto pause = PauseKernels();
    for (int i = 1; i <= 10; ++i) {
      const host::Buffer batch = client.Upload(Ramp(kSize, i));
      sum = Start(client, add, sum, batch);
      EXPECT_TRUE(HoldsRamp(batch, i));
    }
  }
  EXPECT_TRUE(HoldsRamp(sum, 55));
}

TEST_P(Simulated, AnUploadAtTheLimitWaitsForTheKernelsThatHaveItsMemory) {
  const host::Client client = NewClient({{"memory_limit", "13000"}});
  const host::Executable add = client.Compile(AddProgram(kSize));
  host::Buffer sum = client.Upload(Ramp(kSize, 0));
  for (int i = 1; i <= 100; ++i) sum = Start(client, add, sum, client.Upload(Ramp(kSize, i)));
  EXPECT_TRUE(HoldsRamp(sum, 5050));
  EXPECT_LE(Count("peak_bytes_allocated"), 13000);
}

TEST_P(Simulated, ALargeUploadDoesNotHoldUpItsCaller) {
  constexpr int64_t kElements = 1 << 20;
  const host::Client client = NewClient();
  const Array array = Ramp(kElements);
  const auto start = [&] {
    return TENON_PJRT_CALL(
        client.api(), PJRT_Client_BufferFromHostBuffer, .client = client.get(),
        .data = array.bytes.data(), .type = PJRT_Buffer_Type_S32, .dims = &kElements, .num_dims = 1,
        .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes,
        .device = client.devices()[0].get());
  };
  const auto own = [&](PJRT_Event* event) {
    return host::internal::Own(client.api(), event, &PJRT_Api::PJRT_Event_Destroy);
  };
  std::optional<host::Buffer> buffer;
  std::shared_ptr<PJRT_Event> done;
  {
    const auto pause = PauseKernels(/*and_uploads=*/true);
    const auto started = start();
    buffer.emplace(client, started.buffer);
    done = own(started.done_with_host_buffer);
    EXPECT_FALSE(TENON_PJRT_CALL(client.api(), PJRT_Event_IsReady, .event = done.get()).is_ready);
    EXPECT_FALSE(IsReady(*buffer, client));
  }
  TENON_PJRT_CALL(client.api(), PJRT_Event_Await, .event = done.get());
  EXPECT_TRUE(HoldsRamp(*buffer, 1));
}

TEST_P(Simulated, AProgramOutlivesItsHandleUntilItHasRun) {
  const host::Client client = NewClient();
  host::Buffer sum = client.Upload(Ramp(kSize));
  {
    const auto pause = PauseKernels();
    sum = Start(client, client.Compile(AddProgram(kSize)), sum, sum);
    EXPECT_EQ(Count("modules"), 1);
  }
  EXPECT_TRUE(HoldsRamp(sum, 2));
  EXPECT_EQ(Count("modules"), 0);
}

}  // namespace
}  // namespace tenon::test
