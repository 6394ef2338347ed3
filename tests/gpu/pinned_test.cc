// Arrays in the host's kinds of memory.
#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

constexpr int64_t kSize = 100'000;
constexpr int64_t kBytes = kSize * sizeof(int32_t);

enum Kind : uint8_t { kOnDevice, kPinned };

host::Buffer CopyTo(Kind kind, const host::Client& client, const host::Buffer& buffer) {
  PJRT_Memory* memory = TENON_PJRT_CALL(client.api(), PJRT_Device_AddressableMemories,
                                        .device = client.devices()[0].get())
                            .memories[kind];
  const auto copy = TENON_PJRT_CALL(client.api(), PJRT_Buffer_CopyToMemory, .buffer = buffer.get(),
                                    .dst_memory = memory);
  return {client, copy.dst_buffer};
}

TEST_P(Simulated, APinnedArrayLeavesTheGpu) {
  const host::Client client = NewClient();
  host::Buffer array = client.Upload(Ramp(kSize));
  for (const Kind kind : {kPinned, kPinned, kOnDevice, kPinned}) {
    array = CopyTo(kind, client, array);
    EXPECT_TRUE(HoldsRamp(array, 1));
    EXPECT_EQ(MemoryStats(client).bytes_in_use, kind == kPinned ? 0 : kBytes);
  }
  EXPECT_EQ(Count("pageable_copies"), 0);
}

TEST_P(Simulated, ProgramsTakeAndGivePinnedArraysWithoutWaiting) {
  const host::Client client = NewClient();
  for (const std::string donation : {"", ", tf.aliasing_output = 0 : i32"}) {
    const host::Executable add = client.Compile(WithSize(
        R"(func.func @main(%x: tensor<Nxi32> {mhlo.memory_kind = "pinned_host")" + donation +
            R"(}, %y: tensor<Nxi32>) -> (tensor<Nxi32> {mhlo.memory_kind = "pinned_host"}) {
          %sum = stablehlo.add %x, %y : tensor<Nxi32>
          return %sum : tensor<Nxi32>
        })",
        kSize));
    const host::Buffer step = client.Upload(Ramp(kSize));
    host::Buffer sum = CopyTo(kPinned, client, step);
    ASSERT_TRUE(HoldsRamp(sum, 1));
    {
      const auto pause = PauseKernels();
      for (int i = 0; i < 5; ++i) sum = Start(client, add, sum, step);
    }
    EXPECT_TRUE(HoldsRamp(sum, 6));
    EXPECT_EQ(MemoryStats(client).bytes_in_use, kBytes);
  }
}

TEST_P(Simulated, AnIntegratedGpuHasOneKindOfMemory) {
  Restart({{"TENON_SIM_PROFILE", GetParam().integrated_profile}});
  const host::Client client = NewClient();
  const host::Buffer array = CopyTo(kPinned, client, client.Upload(Ramp(kSize)));
  EXPECT_TRUE(HoldsRamp(array, 1));
  EXPECT_EQ(MemoryStats(client).bytes_in_use, kBytes);
}

}  // namespace
}  // namespace tenon::test
