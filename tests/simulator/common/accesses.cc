#include "tests/simulator/common/accesses.h"

#include <cstring>

namespace tenon::sim {
namespace {

// Finds and checks the bytes of an access.
[[gnu::always_inline]] inline std::byte* Locate(const Op* op, const Slot* frame, Thread& thread,
                                                uint32_t size) {
  const uint64_t address = frame[op->fields[kBaseField]] + op->fields[kOffsetField];
  Block& block = *thread.block;
  thread.at = op;
  if (block.traffic() != nullptr && op->space != Space::kParameter) [[unlikely]] {
    block.traffic()->Note(thread.number, op, op->space == Space::kShared, address, size);
  }
  if (op->space == Space::kShared) return block.Shared(address, size, op->alignment, op->access);
  if (op->space == Space::kGlobal) return block.Global(address, size, op->alignment, op->access);
  CheckBounds(address, size, thread.arguments.size(), "arguments");
  return &thread.arguments[address];
}

template <typename T, int kLanes>
struct Load {
  static const Op* Run(const Op* op, Slot* frame, Thread& thread) {
    const std::byte* bytes = Locate(op, frame, thread, sizeof(T) * kLanes);
    for (int lane = 0; lane < kLanes; ++lane) {
      T value;
      std::memcpy(&value, bytes + lane * sizeof(T), sizeof(T));
      frame[op->fields[kDataField + lane]] = ToSlot(value);
    }
    return Next(op, frame, thread);
  }
};

template <typename T, int kLanes>
struct Store {
  static const Op* Run(const Op* op, Slot* frame, Thread& thread) {
    std::byte* bytes = Locate(op, frame, thread, sizeof(T) * kLanes);
    for (int lane = 0; lane < kLanes; ++lane) {
      std::memcpy(bytes + lane * sizeof(T), &frame[op->fields[kDataField + lane]], sizeof(T));
    }
    return Next(op, frame, thread);
  }
};

template <template <typename, int> class Kind, typename T>
Handler ByLanes(int lanes) {
  return lanes == 1 ? Kind<T, 1>::Run : lanes == 2 ? Kind<T, 2>::Run : Kind<T, 4>::Run;
}

template <template <typename, int> class Kind, typename T8, typename T16, typename T32>
Handler ByWidth(uint32_t lane_bytes, int lanes) {
  switch (lane_bytes) {
    case 1: return ByLanes<Kind, T8>(lanes);
    case 2: return ByLanes<Kind, T16>(lanes);
    case 4: return ByLanes<Kind, T32>(lanes);
    default: return ByLanes<Kind, uint64_t>(lanes);
  }
}

}  // namespace

Handler FindLoad(uint32_t lane_bytes, int lanes, bool is_signed) {
  if (is_signed) return ByWidth<Load, int8_t, int16_t, int32_t>(lane_bytes, lanes);
  return ByWidth<Load, uint8_t, uint16_t, uint32_t>(lane_bytes, lanes);
}

Handler FindStore(uint32_t lane_bytes, int lanes) {
  return ByWidth<Store, uint8_t, uint16_t, uint32_t>(lane_bytes, lanes);
}

}  // namespace tenon::sim
