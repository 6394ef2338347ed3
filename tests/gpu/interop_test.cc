// Sharing memory and streams with other libraries, as DLPack and FFI handlers do.
#include <atomic>
#include <bit>
#include <optional>

#include "abi/xla_ffi.h"
#include "tests/gpu/simulated.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

constexpr int64_t kSize = 64;
constexpr size_t kBytes = kSize * sizeof(int32_t);

template <typename Extension>
const Extension& FindExtension(const host::Client& client, PJRT_Extension_Type type) {
  const PJRT_Extension_Base* entry = client.api()->extension_start;
  while (entry->type != type) entry = entry->next;
  return *reinterpret_cast<const Extension*>(entry);
}

void* Address(const host::Client& client, const host::Buffer& buffer) {
  return TENON_PJRT_CALL(client.api(), PJRT_Buffer_OpaqueDeviceMemoryDataPointer,
                         .buffer = buffer.get())
      .device_memory_ptr;
}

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
  const host::Buffer busy = client.Upload(Ramp(kSize));
  std::atomic<bool> is_returned = false;
  const auto on_delete = [](void*, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  std::optional<host::Buffer> sum;
  {
    const auto pause = PauseKernels();
    Start(client, add, busy, busy);  // So a wait for the compute stream would hang.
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

TEST_P(Simulated, AViewOfAnArrayKeepsItsMemoryAsItIs) {
  const host::Client client = NewClient();
  host::Buffer array = client.Upload(Ramp(kSize));
  const host::Buffer view = View(client, Address(client, array));
  array = Start(client, client.Compile(AddProgram(kSize, /*donate=*/true)), array, view);
  const host::Buffer later = client.Upload(Ramp(kSize, 5));
  EXPECT_TRUE(HoldsRamp(array, 2));
  EXPECT_TRUE(HoldsRamp(view, 1));
}

TEST_P(Simulated, AnotherStreamWaitsForAnArrayAndTheHostDoesNot) {
  const host::Client client = NewClient();
  const auto& streams = FindExtension<PJRT_Stream_Extension>(client, PJRT_Extension_Type_Stream);
  const gpu::DriverCalls driver = Driver();
  const auto current = UseGpu();
  gpu::StreamHandle stream = nullptr;
  ASSERT_EQ(driver.create_stream(&stream, gpu::kStreamNonBlocking), 0);
  const host::Executable add = client.Compile(AddProgram(kSize));
  const host::Buffer x = client.Upload(Ramp(kSize));
  std::optional<host::Buffer> sum;
  {
    const auto pause = PauseKernels();
    sum = Start(client, add, x, x);
    PJRT_Wait_Until_Buffer_Ready_On_Stream_Args wait = {
        sizeof wait, std::bit_cast<intptr_t>(stream), sum->get()};
    ASSERT_EQ(streams.wait_stream(&wait), nullptr);
    EXPECT_EQ(Calls("follow_event"), 1);

    PJRT_Get_Stream_For_External_Ready_Events_Args get = {sizeof get, client.devices()[0].get()};
    ASSERT_EQ(streams.get_stream(&get), nullptr);
    EXPECT_NE(get.stream, 0);
  }
  Array copy = Ramp(kSize, 0);
  EXPECT_EQ(driver.download(copy.bytes.data(), Address(client, *sum), kBytes, stream), 0);
  EXPECT_EQ(copy.bytes, Ramp(kSize, 2).bytes);
  EXPECT_EQ(driver.destroy_stream(stream), 0);
}

gpu::DriverCalls handlers_driver;

// Swaps the halves of its operand, by way of scratch memory.
XLA_FFI_Error* SwapHalves(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start != nullptr) return nullptr;  // Asked for metadata.
  XLA_FFI_Stream_Get_Args get = {sizeof get, nullptr, frame->ctx};
  if (XLA_FFI_Error* error = frame->api->XLA_FFI_Stream_Get(&get)) return error;
  XLA_FFI_DeviceMemory_Allocate_Args scratch = {sizeof scratch, nullptr, frame->ctx, kBytes, 16};
  if (XLA_FFI_Error* error = frame->api->XLA_FFI_DeviceMemory_Allocate(&scratch)) return error;

  const auto stream = static_cast<gpu::StreamHandle>(get.stream);
  const auto* halves = static_cast<const char*>(scratch.data);
  auto* result = static_cast<char*>(frame->rets.args[0]->data);
  EXPECT_EQ(handlers_driver.copy(scratch.data, frame->args.args[0]->data, kBytes, stream), 0);
  EXPECT_EQ(handlers_driver.copy(result, halves + kBytes / 2, kBytes / 2, stream), 0);
  EXPECT_EQ(handlers_driver.copy(result + kBytes / 2, halves, kBytes / 2, stream), 0);
  XLA_FFI_DeviceMemory_Free_Args free = {sizeof free, nullptr, frame->ctx, kBytes, scratch.data};
  return frame->api->XLA_FFI_DeviceMemory_Free(&free);
}

// Registers that handler, and gives a program that calls it on x + y.
host::Executable CallOfSwapHalves(const host::Client& client, const std::string& platform) {
  const std::string name = "swap_halves_" + platform;
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no traits.
  PJRT_FFI_Register_Handler_Args args = {sizeof args,     name.data(),
                                         name.size(),     reinterpret_cast<void*>(SwapHalves),
                                         platform.data(), platform.size()};
  const auto& ffi = FindExtension<PJRT_FFI_Extension>(client, PJRT_Extension_Type_FFI);
  EXPECT_EQ(ffi.register_handler(&args), nullptr);
  return client.Compile(R"(
    func.func @main(%x: tensor<64xi32>, %y: tensor<64xi32>) -> tensor<64xi32> {
      %sum = stablehlo.add %x, %y : tensor<64xi32>
      %swapped = stablehlo.custom_call @)" +
                        name + R"((%sum) {api_version = 4 : i32}
          : (tensor<64xi32>) -> tensor<64xi32>
      return %swapped : tensor<64xi32>
    })");
}

TEST_P(Simulated, AHandlerForTheGpuGetsItsMemoryAndStream) {
  const host::Client client = NewClient();
  handlers_driver = Driver();
  const host::Executable swap =
      CallOfSwapHalves(client, GetParam().name == "cuda" ? "CUDA" : "ROCM");
  const host::Buffer zeros = client.Upload(Ramp(kSize, 0));
  host::Buffer array = client.Upload(Ramp(kSize));
  {
    constexpr int kCalls = 10;
    const auto pause = PauseKernels();
    for (int i = 0; i < kCalls; ++i) array = Start(client, swap, array, zeros);
    EXPECT_TRUE(Reaches([&] { return Count("copies_on_device"); }, 3 * kCalls));
    EXPECT_EQ(Count("copies_to_host"), 0);
  }
  EXPECT_TRUE(HoldsRamp(array, 1));
  EXPECT_EQ(Start(client, swap, array, zeros).Download().Values<int32_t>()[0], kSize / 2);

  EXPECT_THAT(Fetch(Start(client, CallOfSwapHalves(client, "Host"), array, zeros)),
              Fails(PJRT_Error_Code_UNIMPLEMENTED, "there is no stream"));
}

}  // namespace
}  // namespace tenon::test
