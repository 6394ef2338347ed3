// The loader's C API: finds PJRT plugins, loads them and creates their clients. From there on, a
// host talks to the plugin through its PJRT_Api. Every function may be called from any thread.
//
// Wherever a `plugin` is asked for, it is one of:
//   - a platform name, such as "tenon_cpu" or just "cpu", which is looked for on the search path;
//   - the path of a manifest or of a library, which must contain a slash.
#ifndef TENON_LOADER_LOADER_H_
#define TENON_LOADER_LOADER_H_

#include "../abi/pjrt.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_EXPORT __attribute__((visibility("default")))

// A failure. A function that can fail returns null on success, and otherwise an error that the
// caller destroys.
typedef struct TenonError TenonError;

// PJRT_Error_Code_OK for null.
TENON_EXPORT PJRT_Error_Code TenonErrorCode(const TenonError* error);
// Zero-terminated, and valid until the error is destroyed. Empty for null.
TENON_EXPORT const char* TenonErrorMessage(const TenonError* error);
// Accepts null.
TENON_EXPORT void TenonErrorDestroy(TenonError* error);

// Turns what a function of `api` returned into a TenonError, and destroys it. Null gives null.
TENON_EXPORT TenonError* TenonTakeError(const PJRT_Api* api, PJRT_Error* error);

// What one search for plugins found. It owns all that its getters return.
typedef struct TenonDiscovery TenonDiscovery;

// Only the loader allocates these, and later releases may append fields.
typedef struct TenonPluginInfo {
  const char* name;
  const char* manifest_path;  // Null for a bare library.
  const char* library_path;   // Null if the manifest is faulty.
  const char* error;          // What is wrong with the manifest, or null.
  int priority;
  // For a host that creates the client itself: the manifest's entries, less each one whose TENON_*
  // variable is set.
  const PJRT_NamedValue* create_options;
  size_t num_create_options;
  bool is_from_wheel;  // A Python package installed it for JAX, and JAX finds it unaided.
} TenonPluginInfo;

// Searches TENON_PLUGIN_PATH, tenon/plugins beside the loader's library, tenon/plugins under the
// XDG data folders, and the Python environment's JAX plugins, in that order. The first plugin of a
// name wins. Reads manifests, loads nothing.
TENON_EXPORT TenonError* TenonDiscover(TenonDiscovery** discovery);
// The plugins, highest priority first. Null when `index` is past the last.
TENON_EXPORT const TenonPluginInfo* TenonDiscoveryPlugin(const TenonDiscovery* discovery,
                                                         size_t index);
// A line for each place searched and each candidate's fate. Null when `index` is past the last.
TENON_EXPORT const char* TenonDiscoveryLogLine(const TenonDiscovery* discovery, size_t index);
// Accepts null.
TENON_EXPORT void TenonDiscoveryDestroy(TenonDiscovery* discovery);

// Loads a plugin, checks its version and initialises it, the first time only. The plugin is never
// unloaded, so `*api` stays valid. An older plugin has a shorter table: see its `struct_size`.
TENON_EXPORT TenonError* TenonLoadPlugin(const char* plugin, const PJRT_Api** api);

// Loads a plugin and creates a client, which the caller destroys with PJRT_Client_Destroy. A null
// or empty `plugin` means the one of highest priority that has a device. Each of the manifest's
// `create_options` is passed on too, unless `options` or its TENON_* variable sets it.
TENON_EXPORT TenonError* TenonCreateClient(const char* plugin, const PJRT_NamedValue* options,
                                           size_t num_options, const PJRT_Api** api,
                                           PJRT_Client** client);

// `compile_options` for a program that runs on the first device: one replica, one partition.
// It holds no zero byte, so strlen gives its size.
#define TENON_DEFAULT_COMPILE_OPTIONS "\x1a\x04\x20\x01\x28\x01"

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENON_LOADER_LOADER_H_
