// The checks of `tenon conform`. They ask only what PJRT promises, so they suit anybody's plugin.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "loader/host.h"

namespace tenon::tools::conform {

// A check gets a new client in a process of its own. It fails by throwing, or by dying.
struct Check {
  const char* name;
  void (*run)(const host::Client& client);
};

extern const std::span<const Check> kTableChecks;
extern const std::span<const Check> kErrorChecks;
extern const std::span<const Check> kEventChecks;
extern const std::span<const Check> kBufferChecks;
extern const std::span<const Check> kLifetimeChecks;
extern const std::span<const Check> kProgramChecks;

// What a check throws when the plugin lacks something that PJRT makes optional.
struct NotOffered {
  std::string reason;
};

// Calls `body`, which uses something optional.
template <typename Body>
auto Optional(Body body) {
  try {
    return body();
  } catch (const host::Error& error) {
    if (error.code() == PJRT_Error_Code_UNIMPLEMENTED) throw NotOffered{error.what()};
    throw;
  }
}

// `fault` says what happened if it does not hold.
inline void Expect(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

// `body` must throw an error that has a code and a message.
template <typename Body>
void ExpectRefusal(const std::string& what, Body body) {
  try {
    body();
  } catch (const host::Error& error) {
    Expect(error.code() != PJRT_Error_Code_OK, "the error for " + what + " has the code OK");
    Expect(*error.what() != '\0', "the error for " + what + " has no message");
    return;
  }
  throw std::runtime_error("it accepted " + what);
}

// `tolerance` is relative, and applies to f32.
void ExpectArray(const host::Buffer& buffer, const host::Array& expected, float tolerance = 0);

// Small whole numbers without a short period, whose sums and products are exact as floats.
host::Array Pattern(const std::vector<int64_t>& dims);

// Doubles a tensor<4xf32>. With `donate`, the result may take the argument's memory.
std::string DoublingProgram(bool donate = false);
inline host::Array OneToFour() { return host::Array::Of<float>({1, 2, 3, 4}); }
inline host::Array Doubled() { return host::Array::Of<float>({2, 4, 6, 8}); }

// Starts a program of one argument and one result, and does not wait for it.
host::Buffer Start(const host::Client& client, const host::Executable& executable,
                   const host::Buffer& argument, PJRT_Event** done = nullptr);

}  // namespace tenon::tools::conform
