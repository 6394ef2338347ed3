// Finds a program or a file that the build named, in a bundle too.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace tenon::test {

// A bundle runs on another machine, with all of these in the folder TENON_TEST_FILES.
inline std::string Locate(const std::filesystem::path& as_built) {
  const char* folder = std::getenv("TENON_TEST_FILES");
  return folder == nullptr ? as_built : folder / as_built.filename();
}

}  // namespace tenon::test
