// A host's mistakes get errors, and the client goes on working.
#include "loader/tools/conform/checks.h"

namespace tenon::tools::conform {
namespace {

void RefusesBadPrograms(const host::Client& client) {
  ExpectRefusal("a program that is not StableHLO", [&] { client.Compile("not a program"); });
  ExpectRefusal("damaged bytecode", [&] { client.Compile("ML\xefR\x01\x02\x03"); });
  ExpectRefusal("a program with a type error", [&] {
    client.Compile("func.func @main(%x: tensor<f32>) -> tensor<i32> { return %x : tensor<f32> }");
  });
  ExpectArray(client.Compile(DoublingProgram()).Run({client.Upload(OneToFour())})[0], Doubled());
}

void RefusesAnUnknownFormat(const host::Client& client) {
  const std::string text = DoublingProgram();
  PJRT_Program program = host::internal::AsProgram(text);
  program.format = "none";
  const std::string options = host::internal::CompileOptionsFor(client.devices()[0].id());
  ExpectRefusal("a program in the format \"none\"", [&] {
    TENON_PJRT_CALL(client.api(), PJRT_Client_Compile, .client = client.get(), .program = &program,
                    .compile_options = options.data(), .compile_options_size = options.size());
  });
}

void RefusesAnUnknownDevice(const host::Client& client) {
  ExpectRefusal("the device id 123456789", [&] {
    TENON_PJRT_CALL(client.api(), PJRT_Client_LookupDevice, .client = client.get(),
                    .id = 123456789);
  });
}

void RefusesWrongArguments(const host::Client& client) {
  const host::Executable executable = client.Compile(DoublingProgram());
  const host::Buffer x = client.Upload(OneToFour());
  ExpectRefusal("two arguments for one parameter", [&] { executable.Run({x, x}); });
  ExpectRefusal("an argument that is too small",
                [&] { executable.Run({client.Upload(Pattern({3}))}); });
  ExpectArray(executable.Run({x})[0], Doubled());
}

void RefusesASmallDestination(const host::Client& client) {
  const host::Buffer x = client.Upload(OneToFour());
  float room[4];
  ExpectRefusal("8 bytes of room for an array of 16", [&] {
    const auto args = TENON_PJRT_CALL(client.api(), PJRT_Buffer_ToHostBuffer, .src = x.get(),
                                      .dst = room, .dst_size = 8);
    host::Await(client.api(), args.event);
  });
}

constexpr Check kChecks[] = {
    {"a bad program is refused", RefusesBadPrograms},
    {"an unknown format is refused", RefusesAnUnknownFormat},
    {"an unknown device is refused", RefusesAnUnknownDevice},
    {"wrong arguments are refused", RefusesWrongArguments},
    {"a small destination is refused", RefusesASmallDestination},
};

}  // namespace

const std::span<const Check> kErrorChecks = kChecks;

}  // namespace tenon::tools::conform
