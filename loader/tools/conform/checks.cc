#include "loader/tools/conform/checks.h"

#include <cmath>
#include <cstring>
#include <random>

#include "loader/tools/elements.h"

namespace tenon::tools::conform {
namespace {

bool IsNear(const host::Array& got, const host::Array& expected, size_t index, float tolerance) {
  const size_t size = host::ElementSize(got.type);
  const char* a = &got.bytes[index * size];
  const char* b = &expected.bytes[index * size];
  if (got.type != PJRT_Buffer_Type_F32) return std::memcmp(a, b, size) == 0;
  float x, y;
  std::memcpy(&x, a, size);
  std::memcpy(&y, b, size);
  return x == y || std::abs(x - y) <= tolerance * std::abs(y);
}

}  // namespace

void ExpectArray(const host::Buffer& buffer, const host::Array& expected, float tolerance) {
  const host::Array got = buffer.Download();
  Expect(got.type == expected.type && got.dims == expected.dims,
         "it gave a " + FormatType(got) + " for a " + FormatType(expected));
  for (size_t i = 0; i * host::ElementSize(got.type) < got.bytes.size(); ++i) {
    if (IsNear(got, expected, i, tolerance)) continue;
    throw std::runtime_error("element " + std::to_string(i) + " of a " + FormatType(got) + " is " +
                             FormatElement(got, i) + ", not " + FormatElement(expected, i));
  }
}

host::Array Pattern(const std::vector<int64_t>& dims) {
  std::vector<float> values(host::ByteSize(PJRT_Buffer_Type_U8, dims));
  std::minstd_rand random(values.size());
  for (float& value : values) value = static_cast<float>(random() % 15) - 7;
  return host::Array::Of(values, dims);
}

std::string DoublingProgram(bool donate) {
  const std::string attribute = donate ? "{tf.aliasing_output = 0 : i32}" : "";
  return "func.func @main(%x: tensor<4xf32> " + attribute + R"() -> tensor<4xf32> {
    %y = stablehlo.add %x, %x : tensor<4xf32>
    return %y : tensor<4xf32>
  })";
}

host::Buffer Start(const host::Client& client, const host::Executable& executable,
                   const host::Buffer& argument, PJRT_Event** done) {
  PJRT_Buffer* input = argument.get();
  PJRT_Buffer* output = nullptr;
  PJRT_Buffer* const* inputs = &input;
  PJRT_Buffer** outputs = &output;
  PJRT_ExecuteOptions options = {.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
  TENON_PJRT_CALL(client.api(), PJRT_LoadedExecutable_Execute, .executable = executable.get(),
                  .options = &options, .argument_lists = &inputs, .num_devices = 1, .num_args = 1,
                  .output_lists = &outputs, .device_complete_events = done);
  return {client, output};
}

}  // namespace tenon::tools::conform
