// The decoded form of a kernel, and the state of a thread that runs it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "tests/simulator/common/program.h"

namespace tenon::sim {

enum class Space : uint8_t { kRegister, kParameter, kShared, kGlobal };

// Registers and constants are slots of a thread's frame.
using Slot = uint64_t;

struct Op;

// A copy to shared memory that has started, and is done only when its thread waits for it.
struct PendingCopy {
  int64_t group = 0;
  uint64_t target = 0;
  std::array<std::byte, 16> bytes = {};
};

struct Thread {
  Block* block = nullptr;
  std::span<std::byte> arguments;
  int number = 0;
  const Op* at = nullptr;  // Set by every op that can stop or throw.
  Stop stop;
  std::vector<Slot> frame;
  std::vector<PendingCopy> copies;
  int64_t copy_group = 0;  // The one that is open.
};

// Runs ops up to the next jump, and returns its target; null if the thread has stopped.
using Handler = const Op* (*)(const Op* op, Slot* frame, Thread& thread);

struct Op {
  Handler run;
  std::array<int32_t, 6> fields;  // Slots, the result's first, unless stated.
  Space space;                    // Of a load or a store.
  Access access;
  uint8_t alignment;
};

// A handler ends with this tail call.
inline const Op* Next(const Op* op, Slot* frame, Thread& thread) {
  return op[1].run(op + 1, frame, thread);
}

template <typename T>
T FromSlot(Slot slot) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(slot));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(slot);
  } else {
    return static_cast<T>(slot);
  }
}

// An integer is extended as its type says, for a register that is wider.
template <typename T>
Slot ToSlot(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<Slot>(value);
  } else {
    return static_cast<Slot>(value);  // NOLINT(bugprone-signed-char-misuse)
  }
}

}  // namespace tenon::sim
