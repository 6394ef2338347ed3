#include "loader/discovery.h"

#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string_view>

#include "loader/wheels.h"
#include "os/folders.h"
#include "os/os.h"

namespace tenon::loader {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibraryPrefix = "pjrt_c_api_";
constexpr std::string_view kPluginFolder = "tenon/plugins";

// Resolved as the loader is loaded: its path may be relative, and the host may change directory.
const std::array<char, PATH_MAX> kLoaderPath = []() noexcept {
  std::array<char, PATH_MAX> path = {};
  Dl_info info;
  if (dladdr(&kLoaderPath, &info) == 0 || realpath(info.dli_fname, path.data()) == nullptr)
    path[0] = '\0';
  return path;
}();

struct Place {
  fs::path path;
  std::string origin;
};

// An empty entry does not stand for the working directory, as it would in PATH.
std::vector<fs::path> SplitPathList(const std::string& list) {
  std::vector<fs::path> paths;
  std::istringstream stream(list);
  for (std::string entry; std::getline(stream, entry, ':');) {
    if (!entry.empty()) paths.emplace_back(entry);
  }
  return paths;
}

// The XDG specification makes relative entries invalid, which keeps out the working directory.
std::vector<fs::path> DataFolders() {
  fs::path home = os::Variable("XDG_DATA_HOME");
  if (!home.is_absolute()) home = fs::path(os::Variable("HOME")) / os::kDefaultFolders.user_data;
  const std::string shared = os::Variable("XDG_DATA_DIRS");
  std::vector<fs::path> folders =
      SplitPathList(shared.empty() ? os::kDefaultFolders.shared_data : shared);
  folders.insert(folders.begin(), home);
  std::erase_if(folders, [](const fs::path& folder) { return !folder.is_absolute(); });
  return folders;
}

std::vector<Place> SearchPath() {
  std::vector<Place> places;
  for (const fs::path& entry : SplitPathList(os::Variable("TENON_PLUGIN_PATH"))) {
    places.push_back({fs::absolute(entry), "TENON_PLUGIN_PATH"});
  }
  if (kLoaderPath[0] != '\0') {
    places.push_back(
        {fs::path(kLoaderPath.data()).parent_path() / kPluginFolder, "beside the loader"});
  }
  for (const fs::path& folder : DataFolders())
    places.push_back({folder / kPluginFolder, "XDG data folder"});
  return places;
}

bool IsManifest(const fs::path& file) { return strcasecmp(file.extension().c_str(), ".json") == 0; }

// The NAME of pjrt_c_api_NAME_plugin.so.
std::optional<std::string> PlatformOfLibrary(const fs::path& file) {
  const std::string name = file.filename();
  const std::string suffix = std::string("_plugin") + os::kLibrarySuffix;
  const size_t affixes = kLibraryPrefix.size() + suffix.size();
  if (name.size() <= affixes || !name.starts_with(kLibraryPrefix) || !name.ends_with(suffix)) {
    return std::nullopt;
  }
  return name.substr(kLibraryPrefix.size(), name.size() - affixes);
}

Manifest Describe(const fs::path& file) {
  if (IsManifest(file)) return ReadManifest(file);
  return {.name = PlatformOfLibrary(file).value_or(file.stem()), .library = file};
}

const fs::path& FileOf(const Manifest& plugin) {
  return plugin.path.empty() ? plugin.library : plugin.path;
}

// The earlier plugin that has the candidate's name or, if the candidate is bare, its library.
const Manifest* Rival(const Manifest& candidate, const Discovery& discovery) {
  for (const Manifest& plugin : discovery.plugins) {
    std::error_code absent;
    if (plugin.name == candidate.name) return &plugin;
    if (candidate.path.empty() && fs::equivalent(plugin.library, candidate.library, absent))
      return &plugin;
  }
  return nullptr;
}

void Consider(Manifest candidate, Discovery& discovery) {
  const auto log = [&](const std::string& fate) {
    discovery.log.push_back("  " + FileOf(candidate).filename().string() + ": " + fate);
  };
  if (const Manifest* rival = Rival(candidate, discovery)) {
    return log("passed over; " + rival->name + " comes from " + FileOf(*rival).string());
  }
  log(candidate.error.empty() ? "provides " + candidate.name : "faulty; " + candidate.error);
  for (const std::string& key : candidate.unknown_keys)
    log("the unknown key \"" + key + "\" is ignored");
  const auto lower =
      std::find_if(discovery.plugins.begin(), discovery.plugins.end(),
                   [&](const Manifest& plugin) { return plugin.priority < candidate.priority; });
  discovery.plugins.insert(lower, std::move(candidate));
}

// Manifests, then libraries, each by name: the order never depends on the file system.
std::vector<fs::path> CandidatesIn(const fs::path& folder, std::error_code& error) {
  std::vector<fs::path> manifests;
  std::vector<fs::path> libraries;
  for (const fs::path& file : os::ListFolder(folder, &error)) {
    // Editors and archivers leave hidden files beside the real ones.
    if (file.filename().native().starts_with('.')) continue;
    if (IsManifest(file)) {
      manifests.push_back(file);
    } else if (PlatformOfLibrary(file)) {
      libraries.push_back(file);
    }
  }
  manifests.insert(manifests.end(), libraries.begin(), libraries.end());
  return manifests;
}

void Search(const Place& place, Discovery& discovery) {
  std::error_code error;
  const std::vector<fs::path> files = fs::is_regular_file(place.path, error)
                                          ? std::vector{place.path}
                                          : CandidatesIn(place.path, error);
  std::string line = "searching " + place.path.string() + " (" + place.origin + ")";
  if (files.empty()) line += ": " + (error ? error.message() : "no manifest or plugin library");
  discovery.places.push_back(place.path);
  discovery.log.push_back(line);
  for (const fs::path& file : files) Consider(Describe(file), discovery);
}

void SearchWheels(const fs::path& folder, Discovery& discovery) {
  discovery.places.push_back(folder);
  discovery.log.push_back("searching " + folder.string() + " (Python packages)");
  for (const Manifest& plugin : PluginsOfWheels(folder)) Consider(plugin, discovery);
}

}  // namespace

Discovery Discover() {
  Discovery discovery;
  for (const Place& place : SearchPath()) Search(place, discovery);
  for (const fs::path& folder : WheelFolders(kLoaderPath.data())) SearchWheels(folder, discovery);
  return discovery;
}

std::string SearchAdvice(const Discovery& discovery) {
  std::string places;
  for (const std::string& place : discovery.places) places += (places.empty() ? "" : ", ") + place;
  return "Searched " + places +
         ". Add the plugin's folder to TENON_PLUGIN_PATH, or give its path, with a slash in it.";
}

Manifest FindPlugin(const std::string& name_or_path) {
  if (name_or_path.find('/') != std::string::npos) {
    const fs::path file = fs::absolute(name_or_path);
    std::error_code error;
    if (fs::exists(file, error)) return Describe(file);
    throw host::Error(PJRT_Error_Code_NOT_FOUND,
                      file.string() + ": " + (error ? error.message() : "no such file"));
  }
  const Discovery discovery = Discover();
  for (const std::string& name : {name_or_path, "tenon_" + name_or_path}) {
    for (const Manifest& plugin : discovery.plugins) {
      if (plugin.name == name) return plugin;
    }
  }
  std::string names;
  for (const Manifest& plugin : discovery.plugins)
    names += (names.empty() ? "" : ", ") + plugin.name;
  throw host::Error(PJRT_Error_Code_NOT_FOUND, "no plugin is named '" + name_or_path + "'; found " +
                                                   (names.empty() ? "none" : names) + ". " +
                                                   SearchAdvice(discovery));
}

}  // namespace tenon::loader
