#include "tests/support/every_device.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "loader/host.h"

namespace tenon::test {
namespace {

// A device to test, or a plugin that gave none.
struct Subject {
  host::PluginInfo plugin;
  std::optional<host::Client> client;
  size_t device_index = 0;
  Outcome failure;
};

// Hundreds of skipped tests would hide one that matters.
void LeaveOutAbsent(std::vector<Subject>& subjects) {
  const auto is_absent = [](const Subject& subject) {
    return subject.failure.code == PJRT_Error_Code_UNAVAILABLE;
  };
  if (std::ranges::all_of(subjects, is_absent)) return;
  for (const Subject& subject : subjects) {
    if (is_absent(subject))
      std::printf("Left out, for lack of a device: %s\n", subject.plugin.name.c_str());
  }
  std::erase_if(subjects, is_absent);
}

std::vector<Subject> FindSubjects() {
  std::vector<Subject> subjects;
  for (const host::PluginInfo& plugin : host::Discover().plugins) {
    const Outcome outcome = Attempt([&] {
      const host::Client client(plugin.path());
      for (size_t i = 0; i < client.devices().size(); ++i) subjects.push_back({plugin, client, i});
    });
    if (outcome.code != PJRT_Error_Code_OK)
      subjects.push_back({.plugin = plugin, .failure = outcome});
  }
  LeaveOutAbsent(subjects);
  if (subjects.empty()) {
    subjects.push_back(
        {.plugin = {.name = "none"},
         .failure = {.code = PJRT_Error_Code_NOT_FOUND,
                     .message = "no plugin was found; set TENON_PLUGIN_PATH or use `meson test`"}});
  }
  return subjects;
}

const std::vector<Subject>& Subjects() {
  static const std::vector<Subject> subjects = FindSubjects();
  return subjects;
}

const Subject& Current() { return Subjects()[EveryDevice::GetParam()]; }

std::string SubjectName(const testing::TestParamInfo<size_t>& info) {
  const Subject& subject = Subjects()[info.param];
  std::string name = subject.plugin.name + "_" + std::to_string(subject.device_index);
  std::replace_if(name.begin(), name.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return name;
}

// The fuzzers start from the tests' programs.
void KeepAsSeed(std::string_view program) {
  const char* folder = std::getenv("TENON_TEST_SEEDS");
  if (folder == nullptr) return;
  const std::string name = std::to_string(std::hash<std::string_view>()(program));
  std::ofstream(std::string(folder) + "/" + name + ".mlir") << program;
}

Outcome ExecuteOn(const host::Client& client, std::string_view program,
                  const std::vector<Array>& arguments) {
  KeepAsSeed(program);
  std::vector<Array> results;
  Outcome outcome = Attempt([&] {
    const host::Device device = client.devices().at(Current().device_index);
    const host::Executable executable = client.Compile(program, device);
    std::vector<host::Buffer> inputs;
    inputs.reserve(arguments.size());
    for (const Array& argument : arguments) inputs.push_back(client.Upload(argument, device));
    for (const host::Buffer& output : executable.Run(inputs)) results.push_back(output.Download());
  });
  outcome.arrays = std::move(results);
  return outcome;
}

}  // namespace

void EveryDevice::SetUp() {
  const Outcome& failure = Current().failure;
  if (failure.code == PJRT_Error_Code_UNAVAILABLE) GTEST_SKIP() << failure.message;
  ASSERT_EQ(failure.code, PJRT_Error_Code_OK) << failure.message;
}

Outcome EveryDevice::Execute(std::string_view program, const std::vector<Array>& arguments) {
  return ExecuteOn(client(), program, arguments);
}

Outcome EveryDevice::ExecuteWith(const host::Options& options, std::string_view program,
                                 const std::vector<Array>& arguments) {
  try {
    return ExecuteOn(NewClient(options), program, arguments);
  } catch (const host::Error& error) {
    return {.code = error.code(), .message = error.what()};
  }
}

const host::Client& EveryDevice::client() { return *Current().client; }

host::Device EveryDevice::device() { return client().devices()[Current().device_index]; }

const PJRT_Api* EveryDevice::api() { return client().api(); }

const std::string& EveryDevice::plugin_path() { return Current().plugin.path(); }

host::Client EveryDevice::NewClient(const host::Options& options) {
  return host::Client(plugin_path(), options);
}

INSTANTIATE_TEST_SUITE_P(, EveryDevice, testing::Range<size_t>(0, Subjects().size()), SubjectName);

}  // namespace tenon::test
