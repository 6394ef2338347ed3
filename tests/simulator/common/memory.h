// Device memory and pinned host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "tests/simulator/common/budget.h"
#include "tests/simulator/common/counters.h"
#include "tests/simulator/common/shadow.h"

namespace tenon::sim {

// New memory holds this byte, which makes a NaN of every float type.
inline constexpr int kFillByte = 0xFF;
// The device of pinned memory.
inline constexpr int kHost = -1;

struct Allocation {
  struct Free {
    void operator()(std::byte* bytes) const { std::free(bytes); }
  };

  uint64_t address;
  uint64_t size;
  int device;
  std::unique_ptr<std::byte[], Free> data;
  Shadow<Scope::kGlobal> shadow;
};

// Device addresses lie far apart, and fault if the host dereferences them. As on hardware, the next
// allocation of the same size gets the address that was freed last.
class Memory {
 public:
  Memory(Budget& budget, Counters& counters) : budget_(budget), counters_(counters) {}

  uint64_t Allocate(int device, uint64_t size);
  // Neither kind of free waits for the streams: queued work that needs the memory is a bug.
  void Free(uint64_t address);
  void* AllocatePinned(uint64_t size);
  void FreePinned(void* pointer);

  static bool IsDeviceAddress(uint64_t address) { return address >> kTagShift == kTag; }
  bool IsPinned(uint64_t address) const;

  // The live allocation, device or pinned, that holds the whole range. Throws if there is none.
  Allocation& Find(uint64_t address, uint64_t size) {
    const uint64_t slot = (address >> kSlotShift) - kFirstSlot;
    Allocation* allocation = slot < slots_.size() ? slots_[slot].get() : nullptr;
    if (allocation != nullptr && Holds(*allocation, address, size)) return *allocation;
    return FindPinned(address, size);
  }

  std::byte* Bytes(uint64_t address, uint64_t size) {
    Allocation& allocation = Find(address, size);
    return &allocation.data[address - allocation.address];
  }

 private:
  // A device address is a tag, a slot and an offset.
  static constexpr int kTagShift = 60;
  static constexpr int kSlotShift = 38;
  static constexpr uint64_t kTag = 1;
  static constexpr uint64_t kFirstSlot = kTag << (kTagShift - kSlotShift);

  static bool Holds(const Allocation& allocation, uint64_t address, uint64_t size) {
    const uint64_t offset = address - allocation.address;
    return offset <= allocation.size && size <= allocation.size - offset;
  }
  Allocation* PinnedAt(uint64_t address) const;
  Allocation& FindPinned(uint64_t address, uint64_t size);

  Budget& budget_;
  Counters& counters_;
  std::vector<std::unique_ptr<Allocation>> slots_;       // Null once freed.
  std::map<uint64_t, std::vector<size_t>> freed_slots_;  // By the size that they last held.
  std::map<uint64_t, std::unique_ptr<Allocation>> pinned_;
};

}  // namespace tenon::sim
