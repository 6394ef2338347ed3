// Arrays reach a device and come back unchanged.
#include "loader/tools/conform/checks.h"

namespace tenon::tools::conform {
namespace {

void KeepsEachType(const host::Client& client) {
  for (int code = PJRT_Buffer_Type_S8; code <= PJRT_Buffer_Type_C128; ++code) {
    host::Array array = {static_cast<PJRT_Buffer_Type>(code), {2, 3}};
    array.bytes.resize(host::ByteSize(array.type, array.dims));
    for (size_t i = 0; i < array.bytes.size(); ++i) array.bytes[i] = static_cast<char>(i % 61 + 1);
    Optional([&] { ExpectArray(client.Upload(array), array); });
  }
}

void KeepsEachShape(const host::Client& client) {
  for (const std::vector<int64_t>& dims :
       {std::vector<int64_t>{}, {0}, {3, 0, 2}, {2, 1, 3, 5, 7}, {1031, 1033}}) {
    const host::Array array = Pattern(dims);
    ExpectArray(client.Upload(array), array);
  }
}

void ReadsStrides(const host::Client& client) {
  const float columns[] = {1, 4, 2, 5, 3, 6};
  const int64_t dims[] = {2, 3};
  const int64_t strides[] = {4, 8};
  const auto args = TENON_PJRT_CALL(
      client.api(), PJRT_Client_BufferFromHostBuffer, .client = client.get(), .data = columns,
      .type = PJRT_Buffer_Type_F32, .dims = dims, .num_dims = 2, .byte_strides = strides,
      .num_byte_strides = 2, .device = client.devices()[0].get());
  host::Await(client.api(), args.done_with_host_buffer);
  ExpectArray({client, args.buffer}, host::Array::Of<float>({1, 2, 3, 4, 5, 6}, {2, 3}));
}

void CopiesTheHostsArray(const host::Client& client) {
  host::Array array = Pattern({4096});
  const host::Buffer buffer = client.Upload(array);
  std::ranges::fill(array.bytes, 0);
  ExpectArray(buffer, Pattern({4096}));
}

void DescribesABuffer(const host::Client& client) {
  const PJRT_Api* api = client.api();
  const host::Device device = client.devices().back();
  const host::Buffer x = client.Upload(OneToFour(), device);
  Expect(TENON_PJRT_CALL(api, PJRT_Buffer_Device, .buffer = x.get()).device == device.get(),
         "a buffer is not on the device that it was made for");
  Expect(TENON_PJRT_CALL(api, PJRT_Buffer_ToHostBuffer, .src = x.get()).dst_size == 16,
         "it does not ask for 16 bytes to download a tensor<4xf32>");
}

void CopiesBetweenDevices(const host::Client& client) {
  if (client.devices().size() < 2) throw NotOffered{"there is one device"};
  const host::Buffer x = client.Upload(Pattern({1000}));
  const auto args = TENON_PJRT_CALL(client.api(), PJRT_Buffer_CopyToDevice, .buffer = x.get(),
                                    .dst_device = client.devices().back().get());
  ExpectArray({client, args.dst_buffer}, Pattern({1000}));
}

constexpr Check kChecks[] = {
    {"each element type comes back", KeepsEachType},
    {"scalar, empty and large arrays come back", KeepsEachShape},
    {"a host array may have strides", ReadsStrides},
    {"the host may reuse its array", CopiesTheHostsArray},
    {"a buffer knows its device and size", DescribesABuffer},
    {"a buffer is copied between devices", CopiesBetweenDevices},
};

}  // namespace

const std::span<const Check> kBufferChecks = kChecks;

}  // namespace tenon::tools::conform
