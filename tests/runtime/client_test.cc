// Clients, their options, buffers and events: all that needs no program.
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <thread>

#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;

size_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

host::Buffer UploadStrided(const int32_t* data, const Dims& dims, Dims strides) {
  for (int64_t& stride : strides) stride *= sizeof *data;
  const host::Client& client = EveryDevice::client();
  const auto args =
      TENON_PJRT_CALL(client.api(), PJRT_Client_BufferFromHostBuffer, .client = client.get(),
                      .data = data, .type = PJRT_Buffer_Type_S32, .dims = dims.data(),
                      .num_dims = dims.size(), .byte_strides = strides.data(),
                      .num_byte_strides = strides.size(), .device = EveryDevice::device().get());
  host::Await(client.api(), args.done_with_host_buffer);
  return {client, args.buffer};
}

TEST_P(EveryDevice, EverySlotRefusesNullAndEmptyArguments) {
  const auto check = [](std::string_view name, auto* slot) {
    [&]<typename Result, typename Args>(Result (*function)(Args*)) {
      Args empty = {};
      for (Args* args : {&empty, static_cast<Args*>(nullptr)}) {
        if constexpr (std::is_void_v<Result>) {
          function(args);
        } else if (PJRT_Error* error = function(args); name != "PJRT_Plugin_Initialize") {
          ASSERT_NE(error, nullptr) << name;
          error->vtable->destroy(error);
        }
      }
    }(slot);
  };
#define TENON_CHECK_SLOT(slot) check(#slot, api()->slot);
  TENON_PJRT_SLOTS(TENON_CHECK_SLOT)
#undef TENON_CHECK_SLOT
  EXPECT_THAT(Attempt([] { TENON_PJRT_CALL(api(), PJRT_Buffer_Device, .buffer = nullptr); }),
              Fails(kInvalid, "PJRT_Buffer_Device: buffer is null"));
}

TEST_P(EveryDevice, WritesNothingPastAShortOrKnownStruct) {
  using Args = PJRT_Device_MemoryStats_Args;
  struct Longer {
    Args args;
    char later_fields[32];
  } host;
  for (const size_t size : {PJRT_STRUCT_SIZE(Args, num_allocs_is_set), sizeof host}) {
    std::memset(&host, 0x5a, sizeof host);
    host.args.struct_size = size;
    host.args.device = device().get();
    ASSERT_EQ(api()->PJRT_Device_MemoryStats(&host.args), nullptr);
    EXPECT_TRUE(host.args.num_allocs_is_set);
    const std::string_view bytes(reinterpret_cast<const char*>(&host), sizeof host);
    EXPECT_EQ(bytes.find_first_not_of('\x5a', std::min(size, sizeof(Args))), bytes.npos);
  }
}

TEST_P(EveryDevice, CreatingAClientTakesNoThreadAndNoMemory) {
  const size_t before = ThreadCount();
  const host::Client fresh = NewClient({{"threads", int64_t{8}}});
  EXPECT_LE(ThreadCount(), before);
  EXPECT_EQ(MemoryStats(fresh).pool_bytes, 0);
  EXPECT_THAT(fresh.platform_version(), HasSubstr(TENON_VERSION " (build "));
}

TEST_P(EveryDevice, CreateOptionsOverrideVariables) {
  const auto limit = [](const host::Options& options) {
    return MemoryStats(NewClient(options)).bytes_limit;
  };
  setenv("TENON_MEMORY_LIMIT", "3M", 1);
  EXPECT_EQ(limit({{"another_plugins_option", true}}), 3 << 20);
  EXPECT_EQ(limit({{"memory_limit", int64_t{12345}}}), 12345);
  EXPECT_EQ(limit({{"memory_limit", "1.5GiB"}}), 3 << 29);
  EXPECT_EQ(limit({{"memory_limit", "2k"}}), 2048);
  setenv("TENON_MEMORY_LIMIT", "lots", 1);
  EXPECT_THAT(Attempt([] { NewClient(); }), Fails(kInvalid, "TENON_MEMORY_LIMIT is \"lots\""));
  unsetenv("TENON_MEMORY_LIMIT");
}

TEST_P(EveryDevice, NamesABadOption) {
  host::Options bad = {{"threads", int64_t{0}}, {"memory_limit", "-1G"}, {"optimize", "maybe"}};
  if (IsCpu())
    bad.insert({{"cpu_devices", 1.5f}, {"cpu_features", "mmx"}, {"matrix_units", "tpu"}});
  for (const auto& option : bad) {
    EXPECT_THAT(Attempt([&] { NewClient({option}); }), Fails(kInvalid, option.first, "expected"));
  }
}

TEST_P(EveryDevice, ArraysOfEveryTypeComeBackUnchanged) {
  for (int code = PJRT_Buffer_Type_PRED; code <= PJRT_Buffer_Type_F8E5M3FNU; ++code) {
    const auto type = static_cast<PJRT_Buffer_Type>(code);
    if (type == PJRT_Buffer_Type_TOKEN || type == PJRT_Buffer_Type_S1 ||
        type == PJRT_Buffer_Type_U1) {
      continue;
    }
    for (const Array& array : {FromBits(type, {1, 0, 0, 1, 1, 1}), Array{type, {3, 0}}}) {
      EXPECT_THAT(Fetch(client().Upload(array, device())), Yields(array));
    }
  }
  EXPECT_THAT(Fetch(client().Upload({PJRT_Buffer_Type_TOKEN}, device())), Yields(Bools({}, {0})));
}

TEST_P(EveryDevice, ReadsHostArraysOfAnyStrides) {
  const std::vector<int32_t> values = Ramp(100'000).Values<int32_t>();
  constexpr int64_t kStart = 50'000;
  const Dims dims = {5, 37, 41};
  const Dims layouts[] = {{37 * 41, 41, 1}, {1, 5, 5 * 37}, {41, 5 * 41, 1}, {4000, 100, 2},
                          {0, 1, 0},        {0, 0, 0},      {-2000, 50, -1}, {-1517, -41, -1}};
  for (const Dims& strides : layouts) {
    std::vector<int32_t> expected(5 * 37 * 41);
    for (int64_t i = 0; i < expected.size(); ++i) {
      expected[i] =
          kStart + i / (37 * 41) * strides[0] + i / 41 % 37 * strides[1] + i % 41 * strides[2];
    }
    EXPECT_THAT(Fetch(UploadStrided(&values[kStart], dims, strides)),
                Yields(Array::Of(expected, dims)));
  }
}

TEST_P(EveryDevice, RefusesBadHostArrays) {
  const int32_t value = 0;
  EXPECT_THAT(Attempt([&] { UploadStrided(&value, {-1}, {}); }), Fails(kInvalid, "negative"));
  EXPECT_THAT(Attempt([&] { UploadStrided(&value, Dims(65, 1), {}); }), Fails(kInvalid, "64"));
  EXPECT_THAT(Attempt([&] { UploadStrided(&value, {1LL << 40, 1LL << 40}, {}); }), Fails(kInvalid));
  EXPECT_THAT(Attempt([&] { UploadStrided(&value, {1, 1}, {1}); }), Fails(kInvalid, "strides"));
  EXPECT_THAT(Attempt([&] { UploadStrided(nullptr, {1}, {}); }), Fails(kInvalid, "data is null"));
  EXPECT_THAT(Attempt([&] { UploadStrided(&value, {1LL << 50}, {0}); }),
              Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED, "4.0 PiB"));
}

TEST_P(EveryDevice, DownloadsInTheHostsLayout) {
  const host::Buffer buffer = client().Upload(I32({1, 2, 3, 4, 5, 6}, {2, 3}), device());
  std::vector<int32_t> values(6);
  const auto download = [&](const Dims& minor_to_major, size_t bytes) {
    PJRT_Buffer_MemoryLayout layout = {.tiled = {.minor_to_major = minor_to_major.data(),
                                                 .minor_to_major_size = minor_to_major.size()}};
    host::Await(api(),
                TENON_PJRT_CALL(api(), PJRT_Buffer_ToHostBuffer, .src = buffer.get(),
                                .host_layout = &layout, .dst = values.data(), .dst_size = bytes)
                    .event);
  };
  download({0, 1}, 24);
  EXPECT_EQ(values, std::vector({1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(TENON_PJRT_CALL(api(), PJRT_Buffer_ToHostBuffer, .src = buffer.get()).dst_size, 24);
  EXPECT_THAT(Attempt([&] { download({1, 0}, 23); }), Fails(kInvalid, "dst_size is 23"));
  EXPECT_THAT(Attempt([&] { download({1, 1}, 24); }), Fails(kInvalid, "minor_to_major"));

  const auto copy_raw = [&](int64_t offset) {
    host::Await(api(), TENON_PJRT_CALL(api(), PJRT_Buffer_CopyRawToHost, .buffer = buffer.get(),
                                       .dst = values.data(), .offset = offset, .transfer_size = 8)
                           .event);
  };
  copy_raw(16);
  EXPECT_EQ(values, std::vector({5, 6, 2, 5, 3, 6}));
  EXPECT_THAT(Attempt([&] { copy_raw(17); }), Fails(kInvalid, "offset 17"));
}

TEST_P(EveryDevice, CopiesBetweenDevices) {
  const host::Client two = NewClient({{"cpu_devices", int64_t{2}}});
  PJRT_Device* target = two.devices().back().get();
  const auto copy_to = [&](const host::Buffer& source, PJRT_Device* to) {
    return host::Buffer(two, TENON_PJRT_CALL(api(), PJRT_Buffer_CopyToDevice,
                                             .buffer = source.get(), .dst_device = to)
                                 .dst_buffer);
  };
  for (const int64_t size : {kSmall, int64_t{1'000'003}}) {
    const host::Buffer copy = copy_to(two.Upload(Ramp(size)), target);
    EXPECT_EQ(TENON_PJRT_CALL(api(), PJRT_Buffer_Device, .buffer = copy.get()).device, target);
    EXPECT_TRUE(HoldsRamp(copy, 1));
    EXPECT_THAT(Attempt([&] { copy_to(copy, device().get()); }), Fails(kInvalid, "another client"));
  }
}

TEST_P(EveryDevice, AnExternalReferenceKeepsMemoryPastDeletion) {
  const host::Client fresh = NewClient();
  const host::Buffer buffer = fresh.Upload(Ramp(4));
  const auto drop = [&] {
    TENON_PJRT_CALL(api(), PJRT_Buffer_DecreaseExternalReferenceCount, .buffer = buffer.get());
  };
  TENON_PJRT_CALL(api(), PJRT_Buffer_IncreaseExternalReferenceCount, .buffer = buffer.get());
  TENON_PJRT_CALL(api(), PJRT_Buffer_Delete, .buffer = buffer.get());
  EXPECT_THAT(Fetch(buffer), Fails(kInvalid, "deleted"));
  PJRT_Event* ready = TENON_PJRT_CALL(api(), PJRT_Buffer_ReadyEvent, .buffer = buffer.get()).event;
  EXPECT_THAT(Attempt([&] { host::Await(api(), ready); }), Fails(kInvalid, "deleted"));

  EXPECT_EQ(MemoryStats(fresh).bytes_in_use, 16);
  drop();
  EXPECT_EQ(MemoryStats(fresh).bytes_in_use, 0);
  EXPECT_THAT(Attempt(drop), Fails(kInvalid, "no external reference"));
}

TEST_P(EveryDevice, HonoursTheMemoryLimitAndRecovers) {
  const host::Client limited = NewClient({{"memory_limit", "1M"}});
  {
    const host::Buffer held = limited.Upload(Ramp(192 << 10));
    EXPECT_THAT(Attempt([&] { limited.Upload(Ramp(128 << 10)); }),
                Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED, "allocate 512.0 KiB", "holds 768.0 KiB",
                      "memory_limit is 1.0 MiB"));
  }
  EXPECT_TRUE(HoldsRamp(limited.Upload(Ramp(256 << 10)), 1));
  EXPECT_EQ(MemoryStats(limited).peak_pool_bytes, 1 << 20);
}

TEST_P(EveryDevice, BoundsItsCacheAndGivesItBack) {
  const host::Client fresh = NewClient();
  for (int64_t mebibytes = 1; mebibytes <= 16; ++mebibytes) {
    fresh.Upload({PJRT_Buffer_Type_U8, {mebibytes << 20}, std::vector<char>(mebibytes << 20)});
  }
  EXPECT_EQ(MemoryStats(fresh).peak_bytes_in_use, 16 << 20);
  EXPECT_LE(MemoryStats(fresh).peak_pool_bytes, 32 << 20);
  for (int tries = 0; tries < 600 && MemoryStats(fresh).pool_bytes > 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  EXPECT_EQ(MemoryStats(fresh).pool_bytes, 0);
}

TEST_P(EveryDevice, EventsCallBackBeforeAndAfterTheyAreSet) {
  PJRT_Event* event = TENON_PJRT_CALL(api(), PJRT_Event_Create).event;
  std::vector<Outcome> heard;
  const auto listen = [&] {
    const auto callback = [](PJRT_Error* error, void* list) {
      static_cast<std::vector<Outcome>*>(list)->push_back(
          Attempt([&] { host::ThrowIfError(api(), error); }));
    };
    TENON_PJRT_CALL(api(), PJRT_Event_OnReady, .event = event, .callback = callback,
                    .user_arg = &heard);
  };
  listen();
  EXPECT_FALSE(TENON_PJRT_CALL(api(), PJRT_Event_IsReady, .event = event).is_ready);
  EXPECT_TRUE(heard.empty());
  TENON_PJRT_CALL(api(), PJRT_Event_Set, .event = event, .error_code = PJRT_Error_Code_ABORTED,
                  .error_message = "stop", .error_message_size = 4);
  listen();
  heard.push_back(Attempt([&] { host::Await(api(), event); }));
  ASSERT_EQ(heard.size(), 3);
  for (const Outcome& outcome : heard) EXPECT_THAT(outcome, Fails(PJRT_Error_Code_ABORTED, "stop"));
}

}  // namespace
}  // namespace tenon::test
