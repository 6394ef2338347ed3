// `tenon`: compiles and runs StableHLO programs, and checks plugins.
#include <unistd.h>

#include <iostream>
#include <optional>

#include "loader/host.h"
#include "loader/tools/command_line.h"
#include "loader/tools/conform/conform.h"
#include "loader/tools/elements.h"
#include "loader/tools/files.h"
#include "loader/tools/npy.h"
#include "loader/tools/npz.h"
#include "loader/tools/profile.h"

namespace tenon::tools {
namespace {

constexpr size_t kMaxProgramBytes = size_t{2} << 30;
constexpr size_t kMaxElementsOnTerminal = 1000;

struct Request {
  std::string program;
  std::string platform;
  std::string architecture;
  std::string function;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool profiles = false;
};

// Calls `body`, and puts the file's name before the message of an error.
template <typename Body>
auto About(const std::string& file, Body body) {
  try {
    return body();
  } catch (const host::Error& error) {
    throw host::Error(error.code(), file + ": " + error.what());
  }
}

// `input` is FILE or TYPE:FILE.
std::vector<host::Array> ReadInput(const std::string& input) {
  const size_t colon = input.find(':');
  const auto type = colon == std::string::npos ? std::nullopt : TypeNamed(input.substr(0, colon));
  const std::string path = type ? input.substr(colon + 1) : input;
  std::vector<char> file = ReadFile(path);
  return About(path, [&] {
    std::vector<host::Array> arrays;
    if (!IsNpz({file.data(), file.size()})) {
      arrays.push_back(ParseNpy(std::move(file), type));
      return arrays;
    }
    for (NpzMember& member : ParseNpz({file.data(), file.size()})) {
      arrays.push_back(About(member.name, [&] { return ParseNpy(std::move(member.npy), type); }));
    }
    return arrays;
  });
}

void WriteOutput(const std::string& path, const host::Array& array) {
  const std::string header = About(path, [&] { return NpyHeader(array); });
  WriteFile(path, {header, {array.bytes.data(), array.bytes.size()}});
}

void PrintResult(size_t index, const host::Array& array) {
  std::cout << "result " << index << ": " << FormatType(array) << "\n";
  if (array.type == PJRT_Buffer_Type_TOKEN) return;
  std::cout << FormatValues(array, isatty(STDOUT_FILENO) ? kMaxElementsOnTerminal : SIZE_MAX)
            << "\n";
}

// `compiler` is a client or a topology.
auto Compile(const auto& compiler, const Request& request) {
  const std::vector<char> program = ReadFile(request.program, kMaxProgramBytes);
  return About(request.program, [&] {
    return compiler.CompileFunction({program.data(), program.size()}, request.function);
  });
}

// A line for each of the first device's that is text. Tenon's plugins name what the device lacks.
std::string DescribeAttributes(const host::Topology& topology) {
  const auto devices = TENON_PJRT_CALL(
      topology.api(), PJRT_TopologyDescription_GetDeviceDescriptions, .topology = topology.get());
  if (devices.num_descriptions == 0) return "";
  const auto found = TENON_PJRT_CALL(topology.api(), PJRT_DeviceDescription_Attributes,
                                     .device_description = devices.descriptions[0]);
  std::string lines;
  for (const auto& [name, value] : host::ToOptions(found.attributes, found.num_attributes)) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      lines += "  " + Printable(name + ": " + *text) + "\n";
    }
  }
  return lines;
}

void Check(const Request& request) {
  std::string target;
  std::string limits;
  if (request.architecture.empty()) {
    const host::Client client(request.platform);
    Compile(client, request);
    target = client.platform_name();
  } else {
    const host::Topology topology(request.platform, request.architecture);
    Compile(topology, request);
    target = topology.platform_name() + " on " + request.architecture;
    limits = DescribeAttributes(topology);
  }
  std::cout << Printable(request.program + ": compiles for " + target) << "\n" << limits;
}

void Run(const Request& request) {
  const host::Client client(request.platform);
  std::optional<Profile> profile;
  if (request.profiles) profile.emplace(client);
  std::vector<host::Buffer> arguments;
  for (const std::string& input : request.inputs) {
    for (const host::Array& array : ReadInput(input)) {
      arguments.push_back(About(input, [&] { return client.Upload(array); }));
    }
  }
  const host::Executable executable = Compile(client, request);
  if (request.outputs.size() > executable.num_outputs()) {
    throw host::Error(PJRT_Error_Code_INVALID_ARGUMENT,
                      request.program + " has no result for --output " +
                          request.outputs[executable.num_outputs()] + "; it returns " +
                          std::to_string(executable.num_outputs()));
  }
  const std::vector<host::Buffer> results =
      About(request.program, [&] { return executable.Run(arguments); });
  for (size_t i = 0; i < results.size(); ++i) {
    if (i < request.outputs.size()) {
      WriteOutput(request.outputs[i], results[i].Download());
    } else {
      PrintResult(i, results[i].Download());
    }
  }
  if (profile) std::cerr << Printable(profile->Finish(), "\n");
}

CLI::App* AddCommand(CLI::App& app, const char* name, const char* description, Request& request) {
  CLI::App* command = app.add_subcommand(name, description);
  command
      ->add_option("FILE", request.program,
                   "StableHLO text or bytecode, or an HLO proto; - is standard input")
      ->required()
      ->type_name("");
  command
      ->add_option("-p,--platform", request.platform,
                   "A platform's name or a plugin's path; by default the first that has a device")
      ->type_name("P");
  command
      ->add_option("-f,--function", request.function,
                   "The entry; by default main, or else the only public function")
      ->type_name("NAME");
  return command;
}

CLI::App* AddConform(CLI::App& app, conform::Request& request) {
  CLI::App* command = app.add_subcommand(
      "conform", "Check that a plugin keeps PJRT's rules and computes correctly");
  command->add_option("PLUGIN", request.plugin, "A platform's name or a plugin's path")
      ->required()
      ->type_name("");
  command->add_flag("--json", request.json, "Print JSON");
  command->add_option("--only", request.only, "Run the checks whose names hold this text")
      ->type_name("TEXT");
  command->add_option("--timeout", request.timeout_seconds, "Seconds to wait for each check")
      ->capture_default_str()
      ->check(CLI::Range(1, 86400).description(""))
      ->type_name("SECONDS");
  return command;
}

}  // namespace
}  // namespace tenon::tools

int main(int argc, char** argv) {
  using namespace tenon::tools;
  Request request;
  CLI::App app("Compiles and runs StableHLO programs on any PJRT plugin.", "tenon");
  app.require_subcommand(0, 1);
  app.callback([&] {
    if (app.get_subcommands().empty())
      throw CLI::RequiredError("A command, run, check or conform,");
  });
  CLI::App* run = AddCommand(app, "run", "Compile and run a program", request);
  run->add_option("-i,--input", request.inputs,
                  "The next argument, or in an .npz several; TYPE:A.npy takes its bits as TYPE")
      ->allow_extra_args(false)
      ->type_name("A.npy");
  run->add_option("-o,--output", request.outputs,
                  "Where to save the next result; the rest are printed")
      ->allow_extra_args(false)
      ->type_name("B.npy");
  run->add_flag("--profile", request.profiles,
                "End with a table of where time and memory went, on standard error");
  AddCommand(app, "check", "Compile a program without running it", request)
      ->add_option("-a,--arch", request.architecture,
                   "Compile for a device that need not be present, such as sm_90 or gfx942")
      ->needs("--platform")
      ->type_name("A");
  conform::Request conformance;
  const CLI::App* conform = AddConform(app, conformance);
  return Main(app, argc, argv, [&] {
    if (conform->parsed()) return conform::Run(conformance, std::cout);
    run->parsed() ? Run(request) : Check(request);
  });
}
