// What is known of a plugin before it is loaded.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "loader/options.h"

namespace tenon::loader {

struct Manifest {
  std::string name;
  std::filesystem::path path;     // Of the manifest itself; empty for a bare library.
  std::filesystem::path library;  // Absolute.
  int priority = 0;
  bool is_from_wheel = false;
  host::Options create_options;
  std::vector<std::string> unknown_keys;  // Not an error: a later release may define them.
  std::string error;                      // "FILE:LINE: cause". If set, only name and path hold.
};

// Reads the manifest at an absolute path.
Manifest ReadManifest(const std::filesystem::path& path);

}  // namespace tenon::loader
