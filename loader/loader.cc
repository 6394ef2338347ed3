// The C API: checks arguments, and turns exceptions into errors.
#include "loader/loader.h"

#include <list>
#include <memory>
#include <new>

#include "loader/discovery.h"
#include "loader/plugin.h"

struct TenonError {
  PJRT_Error_Code code;
  std::string message;
};

struct TenonDiscovery {
  tenon::loader::Discovery found;
  std::list<std::vector<PJRT_NamedValue>> options;
  std::vector<TenonPluginInfo> plugins;  // Point into `found` and `options`.
};

namespace {

namespace host = tenon::host;
namespace loader = tenon::loader;

// For when there is no memory to make an error. The text is short enough to need none itself.
TenonError* OutOfMemory() noexcept {
  static TenonError error = {PJRT_Error_Code_RESOURCE_EXHAUSTED, "out of memory"};
  return &error;
}

TenonError* NewError(PJRT_Error_Code code, const char* message) noexcept {
  try {
    return new TenonError{code, message};
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
}

template <typename Body>
TenonError* Guard(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const host::Error& error) {
    return NewError(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  } catch (const std::exception& exception) {
    return NewError(PJRT_Error_Code_INTERNAL, exception.what());
  } catch (...) {
    return NewError(PJRT_Error_Code_INTERNAL, "the plugin threw an exception");
  }
}

template <typename T>
void Require(const T* pointer, const char* name) {
  if (pointer == nullptr)
    throw host::Error(PJRT_Error_Code_INVALID_ARGUMENT, std::string(name) + " is null");
}

const char* NullIfEmpty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

PJRT_Error_Code TenonErrorCode(const TenonError* error) {
  return error == nullptr ? PJRT_Error_Code_OK : error->code;
}

const char* TenonErrorMessage(const TenonError* error) {
  return error == nullptr ? "" : error->message.c_str();
}

void TenonErrorDestroy(TenonError* error) {
  if (error != OutOfMemory()) delete error;
}

TenonError* TenonTakeError(const PJRT_Api* api, PJRT_Error* error) {
  return Guard([&] {
    Require(api, "TenonTakeError: api");
    host::ThrowIfError(api, error);
  });
}

TenonError* TenonDiscover(TenonDiscovery** discovery) {
  return Guard([&] {
    Require(discovery, "TenonDiscover: discovery");
    *discovery = nullptr;
    auto result = std::make_unique<TenonDiscovery>();
    result->found = loader::Discover();
    for (const loader::Manifest& plugin : result->found.plugins) {
      const auto& options = result->options.emplace_back(loader::MergeOptions(plugin, {}));
      result->plugins.push_back({.name = plugin.name.c_str(),
                                 .manifest_path = NullIfEmpty(plugin.path.native()),
                                 .library_path = NullIfEmpty(plugin.library.native()),
                                 .error = NullIfEmpty(plugin.error),
                                 .priority = plugin.priority,
                                 .create_options = options.data(),
                                 .num_create_options = options.size(),
                                 .is_from_wheel = plugin.is_from_wheel});
    }
    *discovery = result.release();
  });
}

const TenonPluginInfo* TenonDiscoveryPlugin(const TenonDiscovery* discovery, size_t index) {
  if (discovery == nullptr || index >= discovery->plugins.size()) return nullptr;
  return &discovery->plugins[index];
}

const char* TenonDiscoveryLogLine(const TenonDiscovery* discovery, size_t index) {
  if (discovery == nullptr || index >= discovery->found.log.size()) return nullptr;
  return discovery->found.log[index].c_str();
}

void TenonDiscoveryDestroy(TenonDiscovery* discovery) { delete discovery; }

TenonError* TenonLoadPlugin(const char* plugin, const PJRT_Api** api) {
  return Guard([&] {
    Require(plugin, "TenonLoadPlugin: plugin");
    Require(api, "TenonLoadPlugin: api");
    *api = loader::LoadPlugin(loader::FindPlugin(plugin));
  });
}

TenonError* TenonCreateClient(const char* plugin, const PJRT_NamedValue* options,
                              size_t num_options, const PJRT_Api** api, PJRT_Client** client) {
  return Guard([&] {
    Require(api, "TenonCreateClient: api");
    Require(client, "TenonCreateClient: client");
    if (num_options > 0) Require(options, "TenonCreateClient: options");
    const std::span given(options, num_options);
    for (const PJRT_NamedValue& option : given)
      Require(option.name, "TenonCreateClient: an option's name");
    const bool is_named = plugin != nullptr && *plugin != '\0';
    const loader::Connection connection =
        is_named ? loader::CreateClient(loader::FindPlugin(plugin), given)
                 : loader::CreateDefaultClient(given);
    *api = connection.api;
    *client = connection.client;
  });
}
