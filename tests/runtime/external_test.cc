// Calls out of compiled code: FFI handlers, and the host's callbacks.
#include <cstring>
#include <future>

#include "abi/xla_ffi.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using testing::ElementsAre;

const PJRT_FFI_Extension& FfiExtension() {
  const PJRT_Extension_Base* entry = EveryDevice::api()->extension_start;
  while (entry->type != PJRT_Extension_Type_FFI) entry = entry->next;
  return *reinterpret_cast<const PJRT_FFI_Extension*>(entry);
}

constexpr XLA_FFI_TypeId kAddendType = {77};

// Adds `factor` times each element's position, and any addend that the execution has, in place.
XLA_FFI_Error* AddPositions(XLA_FFI_CallFrame* frame) {
  if (frame->extension_start != nullptr) return nullptr;  // Asked for metadata.
  XLA_FFI_InvokeContext_Get_Args get = {sizeof get, nullptr, frame->ctx, &kAddendType};
  XLA_FFI_Error_Destroy_Args absent = {sizeof absent, nullptr,
                                       frame->api->XLA_FFI_InvokeContext_Get(&get)};
  const int32_t addend = absent.error != nullptr ? 0 : *static_cast<int32_t*>(get.data);
  frame->api->XLA_FFI_Error_Destroy(&absent);

  const auto& factor = *static_cast<const XLA_FFI_Scalar*>(frame->attrs.attrs[0]);
  if (factor.dtype != XLA_FFI_DataType_S16) {
    XLA_FFI_Error_Create_Args error = {sizeof error, nullptr, "factor must be i16", kInvalid};
    return frame->api->XLA_FFI_Error_Create(&error);
  }
  const XLA_FFI_Buffer& result = *frame->rets.args[0];
  for (int i = 0; i < result.dims[0] * result.dims[1]; ++i) {
    static_cast<int32_t*>(result.data)[i] +=
        i * *static_cast<const int16_t*>(factor.value) + addend;
  }
  return nullptr;
}

// Registers that handler, and returns a program that calls it on x and then subtracts x.
std::string CallOfAddPositions(const std::string& attributes) {
  constexpr std::string_view kName = "add_positions";
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no traits.
  PJRT_FFI_Register_Handler_Args args = {PJRT_FFI_Register_Handler_Args_STRUCT_SIZE, kName.data(),
                                         kName.size(), reinterpret_cast<void*>(AddPositions)};
  EXPECT_EQ(FfiExtension().register_handler(&args), nullptr);
  return R"(func.func @main(%x: tensor<6xi32>) -> tensor<6xi32> {
    %m = stablehlo.reshape %x : (tensor<6xi32>) -> tensor<2x3xi32>
    %n = stablehlo.custom_call @add_positions(%m) {api_version = 4 : i32,
      output_operand_aliases = [#stablehlo.output_operand_alias<
        output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>], )" +
         attributes + R"(} : (tensor<2x3xi32>) -> tensor<2x3xi32>
    %y = stablehlo.reshape %n : (tensor<2x3xi32>) -> tensor<6xi32>
    %added = stablehlo.subtract %y, %x : tensor<6xi32>
    return %added : tensor<6xi32>
  })";
}

std::string WithLayout(const std::string& axes) {
  const std::string layouts = "_layouts = [dense<" + axes + "> : tensor<2xindex>]";
  return "backend_config = {factor = 10 : i16}, operand" + layouts + ", result" + layouts;
}

Outcome RunWith(PJRT_ExecuteOptions options, const std::string& program, const Array& x) {
  options.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE;
  const host::Client& client = EveryDevice::client();
  const host::Buffer argument = client.Upload(x, EveryDevice::device());
  return Fetch(StartOnEach(client, client.Compile(program, EveryDevice::device()),
                           {{argument.get()}}, &options)[0]);
}

TEST_P(EveryDevice, CallsAHandlerInPlaceWithTheLayoutThatItNames) {
  EXPECT_THAT(Execute(CallOfAddPositions(WithLayout("[1, 0]")), Ramp(6)), Yields(Ramp(6, 10)));
  EXPECT_THAT(Execute(CallOfAddPositions(WithLayout("[0, 1]")), Ramp(6)),
              Yields(I32({0, 20, 40, 10, 30, 50})));
}

TEST_P(EveryDevice, ExplainsABadCustomCall) {
  const auto outcome = [](const std::string& attributes) {
    return Execute(CallOfAddPositions(attributes), Ramp(6));
  };
  EXPECT_THAT(outcome("backend_config = {factor = 1 : i32}"),
              Fails(kInvalid, "line 3", "\"add_positions\"", "factor must be i16"));
  EXPECT_THAT(outcome("backend_config = {factor = [1]}"), Fails(kInvalid, "`factor`"));
  EXPECT_THAT(outcome(WithLayout("[1, 1]")), Fails(kInvalid, "operand_layouts"));
}

TEST_P(EveryDevice, GivesAHandlerTheDataOfItsExecution) {
  PJRT_ExecuteContext* context = TENON_PJRT_CALL(api(), PJRT_ExecuteContext_Create).context;
  int32_t addend = 1;
  PJRT_FFI_UserData_Add_Args add = {
      PJRT_FFI_UserData_Add_Args_STRUCT_SIZE, nullptr, context, {kAddendType.type_id, &addend}};
  EXPECT_EQ(FfiExtension().user_data_add(&add), nullptr);
  EXPECT_THAT(RunWith({.context = context}, CallOfAddPositions(WithLayout("[1, 0]")), Ramp(6)),
              Yields(I32({1, 11, 21, 31, 41, 51})));
  TENON_PJRT_CALL(api(), PJRT_ExecuteContext_Destroy, .context = context);
}

// Answers each number that it is sent with twice that number, a byte at a time.
struct Doubler {
  static PJRT_Error* Send(PJRT_Chunk* chunk, PJRT_CallbackError* fail, size_t, bool, void* self) {
    int32_t& value = static_cast<Doubler*>(self)->seen.emplace_back();
    std::memcpy(&value, chunk->data, sizeof value);
    chunk->deleter(chunk->data, chunk->deleter_arg);
    return value < 0 ? (*fail)(kInvalid, "negative", std::strlen("negative")) : nullptr;
  }

  static void Receive(PJRT_CopyToDeviceStream* stream, void* self) {
    const auto& doubler = *static_cast<Doubler*>(self);
    int32_t answer = 2 * doubler.seen.back();
    for (int i = 0; i < doubler.answer_bytes; ++i) {
      PJRT_Chunk chunk = {reinterpret_cast<char*>(&answer) + i, 1, [](void*, void*) {}};
      PJRT_Event* added = TENON_PJRT_CALL(EveryDevice::api(), PJRT_CopyToDeviceStream_AddChunk,
                                          .stream = stream, .chunk = &chunk)
                              .transfer_complete;
      TENON_PJRT_CALL(EveryDevice::api(), PJRT_Event_Destroy, .event = added);
    }
    TENON_PJRT_CALL(EveryDevice::api(), PJRT_CopyToDeviceStream_Destroy, .stream = stream);
  }

  Outcome Run(const std::string& program, int32_t x, int64_t channel) {
    PJRT_SendCallbackInfo send = {channel, this, Send};
    PJRT_RecvCallbackInfo receive = {channel, this, Receive};
    PJRT_SendCallbackInfo* sends = &send;
    PJRT_RecvCallbackInfo* receives = &receive;
    return RunWith({0, nullptr, &sends, &receives, 1, 1}, program, I32({x}));
  }

  int answer_bytes = sizeof(int32_t);
  std::vector<int32_t> seen;
};

// Replaces x by the host's answer while it is below 100. Nothing uses the last token.
std::string Exchange(const std::string& send, const std::string& receive) {
  return R"(func.func @main(%x: tensor<1xi32>) -> tensor<1xi32> {
    %last = stablehlo.while(%v = %x) : tensor<1xi32> cond {
      %limit = stablehlo.constant dense<100> : tensor<i32>
      %only = stablehlo.reshape %v : (tensor<1xi32>) -> tensor<i32>
      %more = stablehlo.compare LT, %only, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %start = stablehlo.create_token : !stablehlo.token
      %sent = )" +
         send + R"( : (tensor<1xi32>, !stablehlo.token) -> !stablehlo.token
      %next, %end = )" +
         receive + R"( : (!stablehlo.token) -> (tensor<1xi32>, !stablehlo.token)
      stablehlo.return %next : tensor<1xi32>
    }
    return %last : tensor<1xi32>
  })";
}

std::string ExchangeOnChannel5() {
  const std::string channel =
      "{is_host_transfer = true, channel_handle = #stablehlo.channel_handle<handle = 5, type = ";
  return Exchange(R"("stablehlo.send"(%v, %start) )" + channel + "2>}",
                  R"("stablehlo.recv"(%sent) )" + channel + "3>}");
}

TEST_P(EveryDevice, SendsAndReceivesInALoop) {
  Doubler host;
  EXPECT_THAT(host.Run(ExchangeOnChannel5(), 15, 5), Yields(I32({120})));
  EXPECT_THAT(host.seen, ElementsAre(15, 30, 60));
}

// The host fills the stream only after it has run another program, and queued one that waits.
TEST_P(EveryDevice, AReceiveHoldsUpNeitherItsHostNorTheDevice) {
  constexpr std::string_view kProgram = R"(func.func @main() -> tensor<1xi32> {
    %start = stablehlo.create_token : !stablehlo.token
    %x, %end = "stablehlo.infeed"(%start) : (!stablehlo.token) -> (tensor<1xi32>, !stablehlo.token)
    return %x : tensor<1xi32>
  })";
  using Promise = std::promise<PJRT_CopyToDeviceStream*>;
  Promise opened;
  std::future<PJRT_CopyToDeviceStream*> stream = opened.get_future();
  PJRT_RecvCallbackInfo receive = {0, &opened, [](PJRT_CopyToDeviceStream* empty, void* promise) {
                                     static_cast<Promise*>(promise)->set_value(empty);
                                   }};
  PJRT_RecvCallbackInfo* receives = &receive;
  PJRT_ExecuteOptions options = {.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE,
                                 .recv_callbacks = &receives,
                                 .num_recv_ops = 1};
  const host::Client fresh = NewClient();
  const host::Buffer received = StartOnEach(fresh, fresh.Compile(kProgram), {{}}, &options)[0];
  const host::Buffer dependent = Start(fresh, fresh.Compile(AddProgram(1)), received, received);
  const host::Buffer x = fresh.Upload(Ramp(kLarge));
  EXPECT_TRUE(HoldsRamp(Start(fresh, fresh.Compile(AddProgram(kLarge)), x, x), 2));

  Doubler doubler{.seen = {5}};
  Doubler::Receive(stream.get(), &doubler);
  EXPECT_THAT(Fetch(dependent), Yields(I32({20})));
}

TEST_P(EveryDevice, FeedsThroughChannel0) {
  const std::string program =
      Exchange(R"("stablehlo.outfeed"(%v, %start))", R"("stablehlo.infeed"(%sent))");
  EXPECT_THAT(Doubler().Run(program, 15, 0), Yields(I32({120})));
}

TEST_P(EveryDevice, FailsAnExecutionWhoseCallbackDoes) {
  const std::string program = ExchangeOnChannel5();
  EXPECT_THAT(Doubler().Run(program, -1, 5), Fails(kInvalid, "stablehlo.send", "negative"));
  EXPECT_THAT(Doubler().Run(program, 1, 6), Fails(kInvalid, "send_callbacks", "channel 5"));
  EXPECT_THAT(Doubler{3}.Run(program, 1, 5), Fails(kInvalid, "stablehlo.recv", "3 of the 4 bytes"));
}

}  // namespace
}  // namespace tenon::test
