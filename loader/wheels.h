// The plugins that Python packages install for JAX.
#pragma once

#include <filesystem>
#include <vector>

#include "loader/manifest.h"

namespace tenon::loader {

// The jax_plugins and xla_plugins folders that exist in the Python environment that holds
// `loader_library`, and in the active one.
std::vector<std::filesystem::path> WheelFolders(const std::filesystem::path& loader_library);

// One for each package in such a folder that has a plugin's library, named after the package.
std::vector<Manifest> PluginsOfWheels(const std::filesystem::path& folder);

}  // namespace tenon::loader
