#include "loader/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <string_view>

#include "loader/discovery.h"
#include "os/os.h"

namespace tenon::loader {
namespace {

using host::Error;

// PJRT has only appended to its structs since this minor version. JAX draws the same line.
constexpr int kOldestMinor = 29;

[[noreturn]] void Refuse(const Manifest& plugin, const std::string& cause) {
  throw Error(PJRT_Error_Code_FAILED_PRECONDITION, plugin.library.string() + " " + cause);
}

// The library is never closed: a plugin's threads and its host's handles may outlive any scope.
const PJRT_Api* OpenLibrary(const Manifest& plugin) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(plugin.library, error)) {
    const std::string remedy = plugin.path.empty()
                                   ? "name the plugin's library or its manifest"
                                   : "correct \"library_path\" in " + plugin.path.string();
    throw Error(PJRT_Error_Code_NOT_FOUND, plugin.library.string() + ": " +
                                               (error ? error.message() : "not a regular file") +
                                               "; " + remedy);
  }
  void* library = dlopen(plugin.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    Refuse(plugin, std::string("does not load: ") + dlerror() +
                       ". Install what it needs, or a build of it for this machine.");
  }
  auto* get_api = reinterpret_cast<PJRT_GetApi*>(dlsym(library, "GetPjrtApi"));
  if (get_api == nullptr) Refuse(plugin, "is not a PJRT plugin: it does not export GetPjrtApi");
  const PJRT_Api* api = get_api();
  if (api == nullptr) Refuse(plugin, "returned null from GetPjrtApi");
  return api;
}

void CheckVersion(const Manifest& plugin, const PJRT_Api* api) {
  if (api->struct_size < PJRT_STRUCT_SIZE(PJRT_Api, pjrt_api_version)) {
    Refuse(plugin, "has a PJRT_Api of " + std::to_string(api->struct_size) +
                       " bytes, too short to hold a version");
  }
  const int major = api->pjrt_api_version.major_version;
  const int minor = api->pjrt_api_version.minor_version;
  if (major != PJRT_API_MAJOR || minor < kOldestMinor) {
    Refuse(plugin, "implements PJRT " + std::to_string(major) + "." + std::to_string(minor) +
                       ", and this loader needs 0." + std::to_string(kOldestMinor) +
                       " or a later 0.x. Update " +
                       (major > PJRT_API_MAJOR ? "Tenon." : "the plugin."));
  }
  // Any other function may be missing: calling it is then an error, which these three report.
  if (!host::HasSlot(api, &PJRT_Api::PJRT_Error_Destroy) ||
      !host::HasSlot(api, &PJRT_Api::PJRT_Error_Message) ||
      !host::HasSlot(api, &PJRT_Api::PJRT_Error_GetCode)) {
    Refuse(plugin, "lacks PJRT_Error_Destroy, PJRT_Error_Message or PJRT_Error_GetCode");
  }
}

void InitializeOnce(const PJRT_Api* api) {
  // Recursive, because a plugin that wraps another may load it as it initialises.
  static std::recursive_mutex mutex;
  static auto* const initialized = new std::set<const PJRT_Api*>;
  const std::lock_guard lock(mutex);
  if (initialized->contains(api)) return;
  TENON_PJRT_CALL(api, PJRT_Plugin_Initialize);
  initialized->insert(api);
}

// "memory_limit" gives TENON_MEMORY_LIMIT.
std::string VariableOf(const std::string& option) {
  std::string name = "TENON_";
  for (char c : option) name.push_back(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
  return name;
}

void RequireDevice(const PJRT_Api* api, PJRT_Client* client) {
  if (TENON_PJRT_CALL(api, PJRT_Client_AddressableDevices, .client = client)
          .num_addressable_devices == 0) {
    throw Error(PJRT_Error_Code_UNAVAILABLE,
                "the plugin found no device; check that the hardware and its driver are installed");
  }
}

}  // namespace

const PJRT_Api* LoadPlugin(const Manifest& plugin) {
  if (!plugin.error.empty()) throw Error(PJRT_Error_Code_INVALID_ARGUMENT, plugin.error);
  const PJRT_Api* api = OpenLibrary(plugin);
  CheckVersion(plugin, api);
  InitializeOnce(api);
  return api;
}

// A plugin ranks create options above variables, and a manifest ranks below both. So an entry whose
// variable is set is left out, and the plugin reads the variable.
std::vector<PJRT_NamedValue> MergeOptions(const Manifest& plugin,
                                          std::span<const PJRT_NamedValue> given) {
  std::vector<PJRT_NamedValue> merged(given.begin(), given.end());
  for (const auto& entry : plugin.create_options) {
    const bool is_given =
        std::any_of(given.begin(), given.end(), [&](const PJRT_NamedValue& option) {
          return std::string_view(option.name, option.name_size) == entry.first;
        });
    if (!is_given && os::Variable(VariableOf(entry.first)).empty()) {
      merged.push_back(host::ToNamedValue(entry.first, entry.second));
    }
  }
  return merged;
}

Connection CreateClient(const Manifest& plugin, std::span<const PJRT_NamedValue> options) {
  const PJRT_Api* api = LoadPlugin(plugin);
  const std::vector<PJRT_NamedValue> merged = MergeOptions(plugin, options);
  PJRT_Client* client = TENON_PJRT_CALL(api, PJRT_Client_Create, .create_options = merged.data(),
                                        .num_options = merged.size())
                            .client;
  try {
    RequireDevice(api, client);
  } catch (const Error&) {
    TENON_PJRT_CALL(api, PJRT_Client_Destroy, .client = client);
    throw;
  }
  return {api, client};
}

Connection CreateDefaultClient(std::span<const PJRT_NamedValue> options) {
  const Discovery discovery = Discover();
  if (discovery.plugins.empty())
    throw Error(PJRT_Error_Code_NOT_FOUND, "no plugin was found. " + SearchAdvice(discovery));
  std::string reasons;
  for (const Manifest& plugin : discovery.plugins) {
    try {
      return CreateClient(plugin, options);
    } catch (const Error& error) {
      reasons += "\n  " + plugin.name + ": " + error.what();
    }
  }
  throw Error(PJRT_Error_Code_UNAVAILABLE, "no plugin can be used:" + reasons);
}

}  // namespace tenon::loader
