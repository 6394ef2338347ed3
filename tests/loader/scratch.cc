#include "tests/loader/scratch.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "tests/support/locate.h"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

void Set(const std::string& name, const std::optional<std::string>& value) {
  value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

}  // namespace

Scratch::Scratch() {
  // Every test thereby covers paths with spaces and letters outside ASCII.
  std::string pattern = fs::temp_directory_path() / "tenon é XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  root_ = fs::canonical(pattern);
  fs::current_path(root_);
  SetVariable("TENON_PLUGIN_PATH", Path("plugins"));
  SetVariable("XDG_DATA_HOME", Path("home"));
  SetVariable("XDG_DATA_DIRS", Path("shared"));
  SetVariable("VIRTUAL_ENV", std::nullopt);
  SetVariable("CONDA_PREFIX", std::nullopt);
}

Scratch::~Scratch() {
  for (const auto& [name, value] : old_variables_) Set(name, value);
  fs::current_path(old_directory_);
  fs::remove_all(root_);
}

void Scratch::Write(const std::string& file, const std::string& contents) const {
  fs::create_directories((root_ / file).parent_path());
  std::ofstream(root_ / file, std::ios::binary) << contents;
}

void Scratch::AddFakePlugin(const std::string& behaviour, const std::string& folder) const {
  fs::create_directories(root_ / folder);
  fs::copy_file(FAKE_PLUGIN, root_ / folder / ("pjrt_c_api_" + behaviour + "_plugin.so"));
}

std::string Scratch::Read(const std::string& file) const {
  std::ostringstream contents;
  contents << std::ifstream(root_ / file, std::ios::binary).rdbuf();
  return contents.str();
}

void Scratch::SetVariable(const std::string& name, const std::optional<std::string>& value) {
  const char* old = getenv(name.c_str());
  old_variables_.emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
  Set(name, value);
}

Exit Scratch::Run(const std::string& program, const std::string& arguments) const {
  // Meson names the emulator, if the tests run under one.
  const std::string command =
      "$MESON_EXE_WRAPPER '" + Locate(program) + "' >stdout 2>stderr " + arguments;
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, Read("stdout"), Read("stderr")};
}

}  // namespace tenon::test
