// The C interface of libtenon_gloo.so, which keeps Gloo and what it needs out of the plugin.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::gloo_bridge {

inline constexpr char kLibrary[] = "libtenon_gloo";
inline constexpr char kSymbol[] = "TenonGlooCalls2";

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

// Sets each of `count` elements at `to` to the combination of those at `a` and `b`. `to` may be
// `a`.
using Combine = void (*)(void* to, const void* a, const void* b, size_t count);

// One member's part in a collective.
struct Operand {
  const void* from;
  void* to;
  size_t count;       // Of elements at `from`.
  int element_bytes;  // 1, 2, 4 or 8.
};

struct Error {
  char text[512];
};

struct Peers;

struct Calls {
  Peers* (*connect)(const Settings* settings, const Store* store,
                    Error* error);  // Null on failure.
  bool (*exchange)(Peers* peers, const Transfer* transfers, size_t count, Error* error);
  bool (*all_gather)(Peers* peers, const Operand* operand, Error* error);
  bool (*all_reduce)(Peers* peers, const Operand* operand, Combine combine, Error* error);
  void (*close)(Peers* peers);
};

}  // namespace tenon::gloo_bridge
