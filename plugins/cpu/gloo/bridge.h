// The C interface of libtenon_gloo.so, which keeps Gloo and what it needs out of the plugin.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::gloo_bridge {

inline constexpr char kLibrary[] = "libtenon_gloo";
inline constexpr char kSymbol[] = "TenonGlooCalls1";

struct Bytes {
  const char* data;
  size_t size;
};

// Each returns false on failure. What `get` hands out is valid until the next call.
struct Store {
  void* self;
  bool (*put)(void* self, const char* key, Bytes value);
  bool (*get)(void* self, const char* key, Bytes* value);
};

struct Settings {
  int rank;
  int size;
  int64_t timeout_ms;
  const char* interface;  // Empty for the one that has the host's name.
};

struct Transfer {
  bool is_send;
  int peer;
  void* address;
  size_t bytes;
};

struct Error {
  char text[512];
};

struct Peers;

struct Calls {
  Peers* (*connect)(const Settings* settings, const Store* store,
                    Error* error);  // Null on failure.
  bool (*exchange)(Peers* peers, const Transfer* transfers, size_t count, Error* error);
  void (*close)(Peers* peers);
};

}  // namespace tenon::gloo_bridge
