// The calls that hosts other than JAX make.
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

using host::internal::NestedField;
using Manager = std::shared_ptr<PJRT_AsyncHostToDeviceTransferManager>;

constexpr PJRT_Error_Code kFailedPrecondition = PJRT_Error_Code_FAILED_PRECONDITION;

PJRT_Memory* DefaultMemory(const host::Client& client) {
  return TENON_PJRT_CALL(client.api(), PJRT_Device_DefaultMemory,
                         .device = client.devices()[0].get())
      .memory;
}

TEST_P(EveryDevice, AnArgumentMayDifferByAxesOfSizeOne) {
  const std::string add = AddProgram(4);
  EXPECT_THAT(Execute(add, I32({1, 2, 3, 4}, {1, 4, 1}), Ramp(4)), Yields(I32({1, 3, 5, 7})));
  EXPECT_THAT(Execute(AddProgram(1), I32.Scalar(2), I32({3})), Yields(I32({5})));
  EXPECT_THAT(Execute(add, I32({1, 2, 3, 4}, {2, 2}), Ramp(4)),
              Fails(kInvalid, "argument 0 is tensor<2x2xi32>"));
}

TEST_P(EveryDevice, ABitcastTakesOverItsSourcesMemory) {
  const host::Buffer source = client().Upload(F32({1, -2}));
  const void* address = AddressOf(source);
  const auto bitcast = [&](const Dims& dims) {
    const auto args = TENON_PJRT_CALL(api(), PJRT_Buffer_Bitcast, .buffer = source.get(),
                                      .element_type = PJRT_Buffer_Type_U16, .dims = dims.data(),
                                      .num_dims = dims.size());
    return host::Buffer(client(), args.out_buffer);
  };
  EXPECT_THAT(Attempt([&] { bitcast({2}); }), Fails(kInvalid, "of 8 bytes", "tensor<2xui16>"));
  const host::Buffer halves = bitcast({2, 2});
  EXPECT_THAT(Fetch(halves), Yields(U16({0, 0x3f80, 0, 0xc000}, {2, 2})));
  EXPECT_EQ(AddressOf(halves), address);
  EXPECT_THAT(Attempt([&] { bitcast({4}); }), Fails(kInvalid, "deleted or donated"));
}

TEST_P(EveryDevice, AHostNeverSeesDenseStorage) {
  const Dims dims = {256, 256};
  std::vector<uint64_t> values(1 << 16);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i % 251 % 16;
  const auto bitcast = [&](const host::Buffer& source, PJRT_Buffer_Type type) {
    const auto args =
        TENON_PJRT_CALL(api(), PJRT_Buffer_Bitcast, .buffer = source.get(), .element_type = type,
                        .dims = dims.data(), .num_dims = dims.size());
    return host::Buffer(client(), args.out_buffer);
  };
  const host::Executable negate = client().Compile(R"(
    func.func @main(%x: tensor<256x256xui4> {tf.aliasing_output = 0 : i32}) -> tensor<256x256xui4> {
      %y = stablehlo.not %x : tensor<256x256xui4>
      return %y : tensor<256x256xui4>
    })");

  // A bitcast gives a byte for each element, and the program's results are dense.
  const host::Buffer bytes = bitcast(client().Upload(U8(values, dims)), PJRT_Buffer_Type_U4);
  const host::Buffer dense = negate.Run({negate.Run({bytes})[0]})[0];
  EXPECT_THAT(Fetch(dense), Yields(U4(values, dims)));

  uint8_t piece[3] = {};
  const auto copy = TENON_PJRT_CALL(api(), PJRT_Buffer_CopyRawToHost, .buffer = dense.get(),
                                    .dst = piece, .offset = 40'000, .transfer_size = sizeof piece);
  const auto event = host::internal::Own(api(), copy.event, &PJRT_Api::PJRT_Event_Destroy);
  TENON_PJRT_CALL(api(), PJRT_Event_Await, .event = event.get());
  EXPECT_THAT(piece, testing::ElementsAre(values[40'000], values[40'001], values[40'002]));
  EXPECT_THAT(Fetch(bitcast(dense, PJRT_Buffer_Type_U8)), Yields(U8(values, dims)));
}

// Its buffers are of i32.
Manager NewManager(const host::Client& client, const std::vector<Dims>& shapes) {
  std::vector<PJRT_ShapeSpec> specs;
  specs.reserve(shapes.size());
  for (const Dims& dims : shapes) {
    specs.push_back({.struct_size = PJRT_ShapeSpec_STRUCT_SIZE,
                     .dims = dims.data(),
                     .num_dims = dims.size(),
                     .element_type = PJRT_Buffer_Type_S32});
  }
  const auto args =
      TENON_PJRT_CALL(client.api(), PJRT_Client_CreateBuffersForAsyncHostToDevice,
                      .client = client.get(), .shape_specs = specs.data(),
                      .num_shape_specs = specs.size(), .memory = DefaultMemory(client));
  return host::internal::Own(client.api(), args.transfer_manager,
                             &PJRT_Api::PJRT_AsyncHostToDeviceTransferManager_Destroy);
}

host::Buffer Retrieve(const host::Client& client, const Manager& manager, int index) {
  const auto args =
      TENON_PJRT_CALL(client.api(), PJRT_AsyncHostToDeviceTransferManager_RetrieveBuffer,
                      .transfer_manager = manager.get(), .buffer_index = index);
  return {client, args.buffer_out};
}

void Send(const Manager& manager, int64_t offset, const Array& piece, bool is_last) {
  const PJRT_Api* api = EveryDevice::api();
  const auto args = TENON_PJRT_CALL(api, PJRT_AsyncHostToDeviceTransferManager_TransferData,
                                    .transfer_manager = manager.get(), .data = piece.bytes.data(),
                                    .offset = offset, .transfer_size = std::ssize(piece.bytes),
                                    .is_last_transfer = is_last);
  host::Await(api, args.done_with_h2d_transfer);
}

TEST_P(EveryDevice, AProgramWaitsForTheLastPieceOfItsArgument) {
  const Manager manager = NewManager(client(), {{4}});
  const host::Buffer x = Retrieve(client(), manager, 0);
  const host::Buffer sum = Start(client(), client().Compile(AddProgram(4)), x, x);

  Array tail = I32({3, 4});
  TENON_PJRT_CALL(api(), PJRT_Client_DmaMap, .client = client().get(), .data = tail.bytes.data(),
                  .size = tail.bytes.size());
  Send(manager, 8, tail, /*is_last=*/false);
  TENON_PJRT_CALL(api(), PJRT_Client_DmaUnmap, .client = client().get(), .data = tail.bytes.data());
  PJRT_Event* ready = ReadyEvent(sum);
  EXPECT_FALSE(TENON_PJRT_CALL(api(), PJRT_Event_IsReady, .event = ready).is_ready);
  EXPECT_THAT(Attempt([&] { Send(manager, 12, tail, true); }), Fails(kInvalid, "offset 12"));

  Send(manager, 0, I32({1, 2}), /*is_last=*/true);
  host::Await(api(), ready);
  EXPECT_THAT(Fetch(sum), Yields(I32({2, 4, 6, 8})));
  EXPECT_THAT(Attempt([&] { Send(manager, 0, tail, true); }), Fails(kFailedPrecondition, "last"));
  EXPECT_THAT(Attempt([&] { Retrieve(client(), manager, 0); }), Fails(kInvalid, "before"));
  EXPECT_THAT(Attempt([&] { Retrieve(client(), manager, 1); }), Fails(kInvalid, "has 1 buffers"));
}

TEST_P(EveryDevice, ATransferManagersBuffersEndWithALiteralAnErrorOrTheManager) {
  const Dims dims = {2, 2};
  Manager manager = NewManager(client(), {dims, {3}, {1}});
  const auto count = TENON_PJRT_CALL(api(), PJRT_AsyncHostToDeviceTransferManager_BufferCount,
                                     .transfer_manager = manager.get());
  const auto size = TENON_PJRT_CALL(api(), PJRT_AsyncHostToDeviceTransferManager_BufferSize,
                                    .transfer_manager = manager.get(), .buffer_index = 1);
  EXPECT_EQ(count.buffer_count, 3);
  EXPECT_EQ(size.buffer_size, 12);

  const Array literal = I32({1, 2, 3, 4}, dims);
  const auto sent = TENON_PJRT_CALL(api(), PJRT_AsyncHostToDeviceTransferManager_TransferLiteral,
                                    .transfer_manager = manager.get(), .data = literal.bytes.data(),
                                    .shape_dims = dims.data(), .shape_num_dims = dims.size(),
                                    .shape_element_type = PJRT_Buffer_Type_S32);
  host::Await(api(), sent.done_with_h2d_transfer);
  TENON_PJRT_CALL(api(), PJRT_AsyncHostToDeviceTransferManager_SetBufferError,
                  .transfer_manager = manager.get(), .buffer_index = 1,
                  .error_code = PJRT_Error_Code_DATA_LOSS, .error_message = "torn",
                  .error_message_size = 4);
  Buffers buffers;
  for (const int i : {0, 1, 2}) buffers.push_back(Retrieve(client(), manager, i));
  manager.reset();
  EXPECT_THAT(Fetch(buffers[0]), Yields(literal));
  EXPECT_THAT(Fetch(buffers[1]), Fails(PJRT_Error_Code_DATA_LOSS, "torn"));
  EXPECT_THAT(Fetch(buffers[2]), Fails(kFailedPrecondition, "destroyed"));
}

TEST_P(EveryDevice, DestroyingAClientEndsWhatWaitsForATransfer) {
  Manager manager;
  PJRT_Event* ready = nullptr;
  {
    const host::Client fresh = NewClient();
    manager = NewManager(fresh, {{4}});
    const host::Buffer x = Retrieve(fresh, manager, 0);
    ready = ReadyEvent(Start(fresh, fresh.Compile(AddProgram(4)), x, x));
  }
  EXPECT_THAT(Attempt([&] { host::Await(api(), ready); }),
              Fails(PJRT_Error_Code_CANCELLED, "last transfer"));
}

std::string SaveTopology(PJRT_TopologyDescription* topology) {
  const auto args =
      TENON_PJRT_CALL(EveryDevice::api(), PJRT_TopologyDescription_Serialize, .topology = topology);
  std::string bytes(args.serialized_bytes, args.serialized_bytes_size);
  args.serialized_topology_deleter(args.serialized_topology);
  return bytes;
}

std::shared_ptr<PJRT_TopologyDescription> RestoreTopology(const std::string& bytes) {
  const PJRT_Api* api = EveryDevice::api();
  const auto args = TENON_PJRT_CALL(api, PJRT_TopologyDescription_Deserialize,
                                    .serialized_topology = bytes.data(),
                                    .serialized_topology_size = bytes.size());
  return host::internal::Own(api, args.topology, &PJRT_Api::PJRT_TopologyDescription_Destroy);
}

TEST_P(EveryDevice, ASavedTopologyCompilesForItsClient) {
  const host::Client fresh = NewClient({{"cpu_devices", int64_t{3}}});
  const std::string bytes = SaveTopology(
      TENON_PJRT_CALL(api(), PJRT_Client_TopologyDescription, .client = fresh.get()).topology);
  const auto topology = RestoreTopology(bytes);
  const auto devices = TENON_PJRT_CALL(api(), PJRT_TopologyDescription_GetDeviceDescriptions,
                                       .topology = topology.get());
  EXPECT_EQ(devices.num_descriptions, fresh.devices().size());

  const std::string text = AddProgram(4);
  const PJRT_Program program = host::internal::AsProgram(text);
  const auto compiled = host::internal::Own(
      api(),
      TENON_PJRT_CALL(api(), PJRT_Compile, .topology = topology.get(), .program = &program)
          .executable,
      &PJRT_Api::PJRT_Executable_Destroy);
  const auto loaded =
      TENON_PJRT_CALL(api(), PJRT_Client_Load, .client = fresh.get(), .executable = compiled.get());
  const host::Buffer x = fresh.Upload(Ramp(4));
  EXPECT_TRUE(HoldsRamp(host::Executable(fresh, loaded.loaded_executable).Run({x, x})[0], 2));

  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(Attempt([&] { RestoreTopology(bytes.substr(0, size)); }),
                Fails(kInvalid, "not a topology"));
  }
}

TEST_P(EveryDevice, ADeviceAlwaysHasALimitOfMemory) {
  const PJRT_Device_MemoryStats_Args stats = MemoryStats(client());
  EXPECT_TRUE(stats.bytes_limit_is_set);
  EXPECT_GT(stats.bytes_limit, stats.bytes_in_use);
}

// EXLA 0.13's calls for a `defn`, through XLA's client, as its source has them.

// Portable, with a device_ordinal, and with an argument_layouts entry, without a layout, for each
// of two s32[4].
std::string ExlaCompileOptions() {
  using namespace std::string_literals;
  const std::string shape = NestedField(1, "\x10\x04" + NestedField(3, "\x04"));
  const std::string ordinal_replicas_partitions = "\x08\x00\x20\x01\x28\x01"s;
  return shape + shape + NestedField(3, ordinal_replicas_partitions) + "\x20\x01";
}

// It offers the binary's own memory, always with strides, and keeps it until the event.
host::Buffer UploadAsExla(const host::Client& client, const Array& array, PJRT_Event*& returned) {
  const int64_t stride = sizeof(int32_t);
  const auto args =
      TENON_PJRT_CALL(client.api(), PJRT_Client_BufferFromHostBuffer, .client = client.get(),
                      .data = array.bytes.data(), .type = array.type, .dims = array.dims.data(),
                      .num_dims = 1, .byte_strides = &stride, .num_byte_strides = 1,
                      .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableZeroCopy,
                      .memory = DefaultMemory(client));
  returned = args.done_with_host_buffer;
  return {client, args.buffer};
}

// It asks for an assignment each time, runs on that device, and waits for every result.
Buffers RunAsExla(const host::Client& client, const host::Executable& executable,
                  const std::vector<PJRT_Buffer*>& arguments) {
  int id = -1;
  TENON_PJRT_CALL(client.api(), PJRT_Client_DefaultDeviceAssignment, .client = client.get(),
                  .num_replicas = 1, .num_partitions = 1, .default_assignment_size = 1,
                  .default_assignment = &id);
  PJRT_Device* device =
      TENON_PJRT_CALL(client.api(), PJRT_Client_LookupDevice, .client = client.get(), .id = id)
          .device;
  std::vector<PJRT_Buffer*> outputs(executable.num_outputs());
  PJRT_Buffer* const* argument_list = arguments.data();
  PJRT_Buffer** output_list = outputs.data();
  PJRT_ExecuteOptions options = {.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
  TENON_PJRT_CALL(client.api(), PJRT_LoadedExecutable_Execute, .executable = executable.get(),
                  .options = &options, .argument_lists = &argument_list, .num_devices = 1,
                  .num_args = arguments.size(), .output_lists = &output_list,
                  .execute_device = device);
  Buffers results;
  for (PJRT_Buffer* output : outputs) {
    host::Await(client.api(), ReadyEvent(results.emplace_back(client, output)));
  }
  return results;
}

TEST_P(EveryDevice, ServesTheCallsOfExla) {
  constexpr char kProgram[] = R"(
    func.func public @main(%x: tensor<4xi32> {tf.aliasing_output = 0 : i32}, %y: tensor<4xi32>)
        -> (tensor<4xi32>, tensor<4xi32>) {
      %sum = "stablehlo.add"(%x, %y) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
      "func.return"(%sum, %y) : (tensor<4xi32>, tensor<4xi32>) -> ()
    })";
  const host::Client fresh = NewClient();
  const host::Executable compiled = CompileWith(fresh, kProgram, ExlaCompileOptions());
  const auto fingerprint =
      TENON_PJRT_CALL(api(), PJRT_LoadedExecutable_Fingerprint, .executable = compiled.get());
  EXPECT_GT(fingerprint.executable_fingerprint_size, 0);

  const Array binary = Ramp(4);
  for (const host::Executable& executable : {compiled, Restore(fresh, Save(compiled))}) {
    PJRT_Event* returned[2];
    {
      const host::Buffer x = UploadAsExla(fresh, binary, returned[0]);
      const host::Buffer y = UploadAsExla(fresh, binary, returned[1]);
      const Buffers results = RunAsExla(fresh, executable, {x.get(), y.get()});
      EXPECT_TRUE(IsDeleted(x));
      EXPECT_FALSE(IsDeleted(y));
      EXPECT_TRUE(HoldsRamp(results[0], 2));
      EXPECT_TRUE(HoldsRamp(results[1], 1));
      const auto size =
          TENON_PJRT_CALL(api(), PJRT_Buffer_OnDeviceSizeInBytes, .buffer = results[0].get());
      EXPECT_EQ(size.on_device_size_in_bytes, 16);
    }
    for (PJRT_Event* event : returned) host::Await(api(), event);
    EXPECT_EQ(binary.bytes, Ramp(4).bytes);
  }
}

}  // namespace
}  // namespace tenon::test
