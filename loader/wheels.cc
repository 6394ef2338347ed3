#include "loader/wheels.h"

#include <algorithm>

#include "os/folders.h"
#include "os/os.h"

namespace tenon::loader {
namespace {

namespace fs = std::filesystem;

// Below a plugin without a manifest, so that installing a wheel changes no default.
constexpr int kWheelPriority = -1;

std::vector<fs::path> SitePackages(const fs::path& loader_library) {
  std::vector<fs::path> sites;
  const fs::path prefix = loader_library.parent_path().parent_path();
  if (prefix.filename() == "tenon_runtime") sites.push_back(prefix.parent_path());
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const fs::path environment = os::Variable(variable);
    if (!environment.is_absolute()) continue;
    for (const fs::path& python : os::ListFolder(environment / "lib")) {
      if (python.filename().native().starts_with("python3"))
        sites.push_back(python / "site-packages");
    }
  }
  return sites;
}

// Such as xla_cuda_plugin.so. Python's own modules have two extensions, as in x.abi3.so.
bool IsPluginLibrary(const fs::path& file) {
  const fs::path stem = file.stem();
  const auto holds = [&](const char* word) {
    return stem.native().find(word) != std::string::npos;
  };
  return (file.extension() == os::kLibrarySuffix || file.extension() == ".so") &&
         !stem.has_extension() && (holds("pjrt") || holds("plugin"));
}

}  // namespace

std::vector<fs::path> WheelFolders(const fs::path& loader_library) {
  std::vector<fs::path> folders;
  for (const fs::path& site : SitePackages(loader_library)) {
    for (const char* name : {"jax_plugins", "xla_plugins"}) {
      std::error_code absent;
      const fs::path folder = fs::canonical(site / name, absent);
      if (!absent && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
    }
  }
  return folders;
}

std::vector<Manifest> PluginsOfWheels(const fs::path& folder) {
  std::vector<Manifest> plugins;
  for (const fs::path& package : os::ListFolder(folder)) {
    const std::vector<fs::path> files = os::ListFolder(package);
    const auto library = std::ranges::find_if(files, IsPluginLibrary);
    if (library == files.end()) continue;
    plugins.push_back({.name = package.filename(),
                       .library = *library,
                       .priority = kWheelPriority,
                       .is_from_wheel = true});
  }
  return plugins;
}

}  // namespace tenon::loader
