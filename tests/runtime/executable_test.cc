// Compiling, saving and running programs.
#include <array>
#include <fstream>
#include <sstream>

#include "tests/runtime/helpers.h"
#include "tests/support/locate.h"

namespace tenon::test {
namespace {

using host::internal::NestedField;

constexpr int kBuildOptions = 3;

// Rounds and takes roots, which the oldest instruction sets leave to the C library.
constexpr std::string_view kRounding = R"(
  func.func @main(%x: tensor<5xf32>) -> (tensor<5xf32>, tensor<5xf32>, tensor<5xf32>) {
    %floor = stablehlo.floor %x : tensor<5xf32>
    %even = stablehlo.round_nearest_even %x : tensor<5xf32>
    %square = stablehlo.multiply %x, %x : tensor<5xf32>
    %root = stablehlo.sqrt %square : tensor<5xf32>
    return %floor, %even, %root : tensor<5xf32>, tensor<5xf32>, tensor<5xf32>
  })";

// Negates or doubles x, by turns, `count` times.
constexpr std::string_view kControlFlow = R"(
  func.func private @twice(%x: tensor<i32>) -> tensor<i32> {
    %y = stablehlo.add %x, %x : tensor<i32>
    return %y : tensor<i32>
  }
  func.func @main(%count: tensor<i32>, %start: tensor<i32>) -> tensor<i32> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %end:2 = stablehlo.while(%i = %zero, %x = %start) : tensor<i32>, tensor<i32>
    cond {
      %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %odd = stablehlo.and %i, %one : tensor<i32>
      %branch = stablehlo.negate %odd : tensor<i32>
      %y = "stablehlo.case"(%branch) ({
        %negated = stablehlo.negate %x : tensor<i32>
        stablehlo.return %negated : tensor<i32>
      }, {
        %doubled = func.call @twice(%x) : (tensor<i32>) -> tensor<i32>
        stablehlo.return %doubled : tensor<i32>
      }) : (tensor<i32>) -> tensor<i32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %y : tensor<i32>, tensor<i32>
    }
    return %end#1 : tensor<i32>
  })";

TEST_P(EveryDevice, NamesAWrongArgument) {
  const host::Client fresh = NewClient();
  const host::Executable add = fresh.Compile(AddProgram(4, /*donate=*/true));
  const host::Buffer x = fresh.Upload(Ramp(4));
  const host::Buffer deleted = fresh.Upload(Ramp(4));
  TENON_PJRT_CALL(api(), PJRT_Buffer_Delete, .buffer = deleted.get());
  const std::pair<Buffers, std::string> cases[] = {
      {{x}, "takes 2 arguments, but got 1"},
      {{x, fresh.Upload(Ramp(5))}, "argument 1 is tensor<5xi32>"},
      {{x, fresh.Upload(F32({1, 2, 3, 4}))}, "argument 1 is tensor<4xf32>"},
      {{x, client().Upload(Ramp(4))}, "argument 1 is on device"},
      {{x, deleted}, "argument 1: the buffer has been deleted"},
      {{x, x}, "argument 0 is donated, and the same buffer is also passed as argument 1"},
  };
  for (const auto& wrong : cases) {
    EXPECT_THAT(Attempt([&] { add.Run(wrong.first); }), Fails(kInvalid, wrong.second));
    EXPECT_FALSE(IsDeleted(x));
  }
}

TEST_P(EveryDevice, DonationReusesMemoryAfterEarlierReaders) {
  for (const int64_t size : {kSmall, kLarge}) {
    const host::Client fresh = NewClient();
    const host::Executable add = fresh.Compile(AddProgram(size));
    const host::Executable add_in_place = fresh.Compile(AddProgram(size, /*donate=*/true));
    const host::Buffer x = fresh.Upload(Ramp(size));
    const host::Buffer y = fresh.Upload(Ramp(size, 10));
    const void* address = AddressOf(x);
    const host::Buffer reader = Start(fresh, add, x, x);
    const host::Buffer sum = Start(fresh, add_in_place, x, y);
    EXPECT_TRUE(IsDeleted(x));
    EXPECT_EQ(AddressOf(sum), address);
    EXPECT_TRUE(HoldsRamp(sum, 11));
    EXPECT_TRUE(HoldsRamp(reader, 2));
  }
}

// On a GPU, every thread of the sum reads `fill`, and one writes the result.
TEST_P(EveryDevice, AFoldMayReadWhatItsResultReplaces) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%x: tensor<100xi32>, %fill: tensor<i32> {tf.aliasing_output = 0 : i32})
        -> tensor<i32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %padded = stablehlo.pad %x, %fill, low = [70], high = [0], interior = [0]
          : (tensor<100xi32>, tensor<i32>) -> tensor<170xi32>
      %sum = stablehlo.reduce(%padded init: %zero) applies stablehlo.add across dimensions = [0]
          : (tensor<170xi32>, tensor<i32>) -> tensor<i32>
      return %sum : tensor<i32>
    })";
  EXPECT_THAT(Execute(kProgram, Ramp(100), I32.Scalar(3)), Yields(I32.Scalar(4950 + 70 * 3)));
}

TEST_P(EveryDevice, KeepsAnArgumentThatTheHostDoesNotDonate) {
  const host::Executable add = client().Compile(AddProgram(4, /*donate=*/true), device());
  const host::Buffer x = client().Upload(Ramp(4), device());
  const int64_t kept = 0;
  PJRT_ExecuteOptions options = {.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE,
                                 .non_donatable_input_indices = &kept,
                                 .num_non_donatable_input_indices = 1};
  EXPECT_TRUE(HoldsRamp(StartOnEach(client(), add, {{x.get(), x.get()}}, &options)[0], 2));
  EXPECT_TRUE(HoldsRamp(x, 1));
}

TEST_P(EveryDevice, DonationNeverWritesToWhatTheHostSees) {
  if (!IsCpu()) GTEST_SKIP() << "the host cannot read this device's memory";
  using Values = std::array<int32_t, 4>;
  const host::Executable add = client().Compile(AddProgram(4, /*donate=*/true), device());
  const host::Buffer y = client().Upload(Ramp(4), device());

  const host::Buffer viewed = client().Upload(Ramp(4), device());
  TENON_PJRT_CALL(api(), PJRT_Buffer_IncreaseExternalReferenceCount, .buffer = viewed.get());
  const auto* view = static_cast<const Values*>(AddressOf(viewed));
  EXPECT_TRUE(HoldsRamp(add.Run({viewed, y})[0], 2));
  EXPECT_EQ(*view, (Values{0, 1, 2, 3}));

  alignas(64) Values lent = {0, 1, 2, 3};
  const int64_t size = lent.size();
  const auto args = TENON_PJRT_CALL(
      api(), PJRT_Client_BufferFromHostBuffer, .client = client().get(), .data = lent.data(),
      .type = PJRT_Buffer_Type_S32, .dims = &size, .num_dims = 1,
      .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableZeroCopy,
      .device = device().get());
  const host::Buffer borrowed(client(), args.buffer);
  PJRT_Event* returned = args.done_with_host_buffer;
  EXPECT_EQ(AddressOf(borrowed), lent.data());
  EXPECT_FALSE(TENON_PJRT_CALL(api(), PJRT_Event_IsReady, .event = returned).is_ready);
  EXPECT_TRUE(HoldsRamp(add.Run({borrowed, y})[0], 2));
  host::Await(api(), returned);
  EXPECT_EQ(lent, (Values{0, 1, 2, 3}));
}

TEST_P(EveryDevice, QueuedWorkHoldsNoMemoryAndReusesBlocks) {
  const host::Client fresh = NewClient();
  const host::Executable add = fresh.Compile(AddProgram(kLarge));
  const host::Buffer step = fresh.Upload(Ramp(kLarge));
  host::Buffer sum = step;
  for (int i = 1; i < 100; ++i) sum = Start(fresh, add, sum, step);
  EXPECT_TRUE(HoldsRamp(sum, 100));
  // The step, an argument, a result, and one that this thread has not let go of yet.
  EXPECT_LT(MemoryStats(fresh).peak_pool_bytes, 5 * kLarge * sizeof(int32_t));
}

TEST_P(EveryDevice, AFailureReachesEveryResultThatDependsOnIt) {
  for (const int64_t size : {kSmall, kLarge}) {
    const host::Client limited = NewClient({{"memory_limit", size * 6}});
    const host::Executable add = limited.Compile(AddProgram(size));
    const host::Buffer x = limited.Upload(Ramp(size));
    const host::Buffer failed = Start(limited, add, x, x);
    const auto out_of_memory = Fails(PJRT_Error_Code_RESOURCE_EXHAUSTED, "memory_limit");
    EXPECT_THAT(Fetch(Start(limited, add, x, failed)), out_of_memory);
    EXPECT_THAT(Attempt([&] { add.Run({x, x}); }), out_of_memory);
  }
}

TEST_P(EveryDevice, PassesTokens) {
  constexpr std::string_view kProgram = R"(
    func.func @main(%token: !stablehlo.token) -> !stablehlo.token {
      return %token : !stablehlo.token
    })";
  EXPECT_THAT(Execute(kProgram, Bools({}, {0})), Yields(Bools({}, {0})));
}

TEST_P(EveryDevice, RunsReplicasOnTheirOwnDevices) {
  if (!IsCpu()) GTEST_SKIP() << "needs two devices";
  const host::Client two = NewClient({{"cpu_devices", int64_t{2}}});
  const host::Executable add =
      CompileWith(two, AddProgram(kLarge), NestedField(kBuildOptions, "\x20\x02"));
  const host::Buffer x = two.Upload(Ramp(kLarge), two.devices()[0]);
  const host::Buffer y = two.Upload(Ramp(kLarge, 3), two.devices()[1]);
  const Buffers sums = StartOnEach(two, add, {{x.get(), x.get()}, {y.get(), y.get()}});
  EXPECT_TRUE(HoldsRamp(sums[0], 2));
  EXPECT_TRUE(HoldsRamp(sums[1], 6));
  EXPECT_THAT(Attempt([&] { StartOnEach(two, add, {{x.get(), x.get()}, {y.get(), x.get()}}); }),
              Fails(kInvalid, "tenon_cpu:1: argument 1 is on device tenon_cpu:0"));

  const host::Executable portable = CompileWith(two, AddProgram(kLarge), "\x20\x01");
  EXPECT_TRUE(HoldsRamp(
      StartOnEach(two, portable, {{y.get(), y.get()}}, nullptr, two.devices()[1].get())[0], 6));
}

TEST_P(EveryDevice, RefusesWhatItCannotCompile) {
  const auto compile = [](const std::string& options, std::string_view format = "mlir") {
    return Attempt([&] { CompileWith(client(), AddProgram(4), options, format); });
  };
  EXPECT_THAT(compile("", "hlo"), Fails(kInvalid, "HloModuleProto", "\"mlir\""));
  EXPECT_THAT(compile("", "onnx"), Fails(kInvalid, "\"onnx\""));
  EXPECT_THAT(compile("\x1a\x7f"), Fails(kInvalid, "CompileOptionsProto"));
  EXPECT_THAT(compile(NestedField(kBuildOptions, "\x28\x63")), Fails(kInvalid, "partitions is 99"));
  EXPECT_THAT(compile(NestedField(kBuildOptions, {'\x20', 0})), Fails(kInvalid, "replicas is 0"));
  EXPECT_THAT(compile(NestedField(kBuildOptions, "\x20\x63")), Fails(kInvalid, "replicas is 99"));
  EXPECT_THAT(compile(host::internal::CompileOptionsFor(999)), Fails(kInvalid, "no device 999"));
}

TEST_P(EveryDevice, DescribesAnExecutable) {
  const std::string source = AddProgram(100, /*donate=*/true);
  const auto executable = Unloaded(client().Compile(source, device()));
  const auto stats = TENON_PJRT_CALL(api(), PJRT_Executable_GetCompiledMemoryStats,
                                     .executable = executable.get());
  EXPECT_EQ(stats.argument_size_in_bytes, 800);
  EXPECT_EQ(stats.alias_size_in_bytes, 400);
  const auto shapes =
      TENON_PJRT_CALL(api(), PJRT_Executable_OutputDimensions, .executable = executable.get());
  EXPECT_EQ(Dims(shapes.dims, shapes.dims + shapes.dim_sizes[0]), Dims{100});

  std::string echo(source.size(), ' ');
  PJRT_Program program = {
      .struct_size = PJRT_Program_STRUCT_SIZE, .code = echo.data(), .code_size = echo.size()};
  TENON_PJRT_CALL(api(), PJRT_Executable_OptimizedProgram, .executable = executable.get(),
                  .program = &program);
  EXPECT_EQ(echo, source);
}

TEST_P(EveryDevice, SavedExecutablesRunHereAndUnderOtherSettings) {
  const host::Client clients[] = {NewClient(), NewClient({{"optimize", false}})};
  for (const host::Client& writer : clients) {
    const std::string saved = Save(writer.Compile(kControlFlow));
    for (const host::Client& reader : clients) {
      const host::Executable restored = Restore(reader, saved);
      const Buffers arguments = {reader.Upload(I32.Scalar(5)), reader.Upload(I32.Scalar(3))};
      EXPECT_THAT(Fetch(restored.Run(arguments)[0]), Yields(I32.Scalar(-12)));
      EXPECT_EQ(Save(restored) == saved, &reader == &writer);
    }
  }
}

TEST_P(EveryDevice, RefusesADamagedExecutable) {
  const std::string saved = Save(client().Compile(AddProgram(4)));
  EXPECT_THAT(Attempt([&] { Restore(client(), "TENON"); }), Fails(kInvalid, "not an executable"));
  for (size_t at = 8; at < saved.size(); at += at < 32 ? 1 : 97) {
    std::string flipped = saved;
    flipped[at] ^= 1;
    for (const std::string& bytes : {flipped, saved.substr(0, at)}) {
      EXPECT_THAT(Attempt([&] { Restore(client(), bytes); }), Fails(PJRT_Error_Code_DATA_LOSS));
    }
  }
}

TEST_P(EveryDevice, EveryInstructionSetRunsTheSameProgram) {
  if (!IsCpu()) GTEST_SKIP() << "cpu_features is the CPU's option";
#ifdef __x86_64__
  const std::vector<std::string> caps = {"baseline", "sse4", "avx2", "avx512", "native"};
#else
  const std::vector<std::string> caps = {"baseline", "native"};
#endif
  for (const std::string& cap : caps) {
    EXPECT_THAT(ExecuteWith({{"cpu_features", cap}}, kRounding, {F32({-1.5, 0.5, 2.5, 3.75, 8})}),
                Yields(F32({-2, 0, 2, 3, 8}), F32({-2, 0, 2, 4, 8}), F32({1.5, 0.5, 2.5, 3.75, 8})))
        << cap;
  }
}

TEST_P(EveryDevice, CodeIsNeverWritableAndGoesWithItsExecutable) {
  const std::string saved = Save(client().Compile(AddProgram(4)));
  const int executable_mappings = CountMappings("r-x");
  for (int i = 0; i < 20; ++i) {
    const host::Executable executable = Restore(client(), saved);
    EXPECT_EQ(CountMappings("rwx"), 0);
  }
  EXPECT_EQ(CountMappings("r-x"), executable_mappings);
}

// The file was saved by release 0.1.0 for another processor. It holds AddProgram(4).
TEST_P(EveryDevice, RebuildsAnExecutableOfFormat1) {
  std::ostringstream saved;
  saved << std::ifstream(Locate(SAVED_FORMAT_1), std::ios::binary).rdbuf();
  const host::Client fresh = NewClient();
  const host::Buffer x = fresh.Upload(Ramp(4));
  EXPECT_TRUE(HoldsRamp(Restore(fresh, saved.str()).Run({x, x})[0], 2));
}

}  // namespace
}  // namespace tenon::test
