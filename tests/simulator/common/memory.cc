#include "tests/simulator/common/memory.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "tests/simulator/common/error.h"

namespace tenon::sim {
namespace {

// All that the drivers promise.
constexpr uint64_t kAlignment = 256;
// Leaves room before an allocation, so that an underrun is blamed on the right one.
constexpr uint64_t kOffsetInSlot = (uint64_t{1} << 36) + kAlignment;
constexpr uint64_t kLargestAllocation = uint64_t{1} << 37;
// Past this much, an allocation is left untouched: it then costs the host nothing until it is used.
constexpr uint64_t kMaxFilled = 32 << 20;

std::unique_ptr<Allocation> NewAllocation(int device, uint64_t size) {
  if (size == 0) Refuse(kInvalidValue);
  if (size > kLargestAllocation) Refuse(kOutOfMemory);
  void* data = nullptr;
  if (posix_memalign(&data, kAlignment, size) != 0) Refuse(kOutOfMemory);
  std::memset(data, kFillByte, std::min(size, kMaxFilled));
  return std::make_unique<Allocation>(Allocation{.address = reinterpret_cast<uint64_t>(data),
                                                 .size = size,
                                                 .device = device,
                                                 .data = {static_cast<std::byte*>(data), {}},
                                                 .shadow = Shadow<Scope::kGlobal>(size)});
}

[[noreturn]] void OutOfBounds(const Allocation& allocation, uint64_t address, uint64_t size) {
  Bug(kIllegalAddress, "out of bounds: ", size, " bytes at offset ",
      static_cast<int64_t>(address - allocation.address), " of an allocation of ", allocation.size);
}

}  // namespace

uint64_t Memory::Allocate(int device, uint64_t size) {
  if (slots_.size() == kFirstSlot) Bug(kOutOfMemory, "the simulator has run out of addresses");
  if (size > static_cast<uint64_t>(budget_.Available(device))) Refuse(kOutOfMemory);
  std::unique_ptr<Allocation> allocation = NewAllocation(device, size);
  budget_.Take(device, size);
  std::vector<size_t>& freed = freed_slots_[size];
  if (freed.empty()) {
    freed.push_back(slots_.size());
    slots_.emplace_back();
  }
  const size_t slot = freed.back();
  freed.pop_back();
  allocation->address = ((kFirstSlot + slot) << kSlotShift) + kOffsetInSlot;
  slots_[slot] = std::move(allocation);
  ++counters_["allocations"];
  const int64_t live = counters_["bytes_allocated"] += size;
  counters_["peak_bytes_allocated"] = std::max(counters_["peak_bytes_allocated"], live);
  return slots_[slot]->address;
}

void Memory::Free(uint64_t address) {
  const Allocation& allocation = Find(address, 0);
  if (allocation.address != address || allocation.device == kHost) {
    Bug(kInvalidValue, Hex{address}, " is not the start of a device allocation");
  }
  budget_.Give(allocation.device, allocation.size);
  counters_["bytes_allocated"] -= allocation.size;
  const size_t slot = (address >> kSlotShift) - kFirstSlot;
  freed_slots_[allocation.size].push_back(slot);
  slots_[slot].reset();
}

void* Memory::AllocatePinned(uint64_t size) {
  std::unique_ptr<Allocation> allocation = NewAllocation(kHost, size);
  void* data = allocation->data.get();
  pinned_.emplace(reinterpret_cast<uint64_t>(data), std::move(allocation));
  counters_["bytes_pinned"] += size;
  return data;
}

void Memory::FreePinned(void* pointer) {
  const auto found = pinned_.find(reinterpret_cast<uint64_t>(pointer));
  if (found == pinned_.end()) Bug(kInvalidValue, pointer, " is not the start of pinned memory");
  counters_["bytes_pinned"] -= found->second->size;
  pinned_.erase(found);
}

bool Memory::IsPinned(uint64_t address) const { return PinnedAt(address) != nullptr; }

Allocation* Memory::PinnedAt(uint64_t address) const {
  const auto after = pinned_.upper_bound(address);
  if (after == pinned_.begin()) return nullptr;
  Allocation* allocation = std::prev(after)->second.get();
  return Holds(*allocation, address, 1) ? allocation : nullptr;
}

Allocation& Memory::FindPinned(uint64_t address, uint64_t size) {
  if (Allocation* pinned = PinnedAt(address)) {
    if (!Holds(*pinned, address, size)) OutOfBounds(*pinned, address, size);
    return *pinned;
  }
  const uint64_t slot = (address >> kSlotShift) - kFirstSlot;
  if (slot >= slots_.size()) {
    Bug(kIllegalAddress, Hex{address}, " is neither device memory nor live pinned memory");
  }
  if (slots_[slot] == nullptr) Bug(kIllegalAddress, "use after free of ", Hex{address});
  OutOfBounds(*slots_[slot], address, size);
}

}  // namespace tenon::sim
