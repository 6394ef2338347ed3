// How a simulated driver fails. Inside it errors are exceptions; `Call` turns them into codes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

namespace tenon::sim {

// CUDA's numbers, which HIP shares.
enum Code : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kLaunchOutOfResources = 701,
  kPeerAccessAlreadyEnabled = 704,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kUnknown = 999,
};

// An error with a message is a bug of the caller's: it is printed, and sticks. One without is an
// ordinary answer, such as exhausted memory.
struct Error {
  Code code;
  std::string message;
};

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// Prints as 0x1f.
struct Hex {
  uint64_t value;

  friend std::ostream& operator<<(std::ostream& out, Hex hex) {
    return out << "0x" << std::hex << hex.value << std::dec;
  }
};

// The line, from 1, on which `part` of `text` starts.
inline int64_t LineOf(std::string_view part, std::string_view text) {
  return 1 + std::ranges::count(text.substr(0, part.data() - text.data()), '\n');
}

[[noreturn]] inline void Refuse(Code code) { throw Error{code, {}}; }

// The parts are copied, so that a hot caller can keep them in registers.
template <typename... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void Bug(Code code, Parts... parts) {
  throw Error{code, Text(parts...)};
}

}  // namespace tenon::sim
