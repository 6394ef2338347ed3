// The blocks of a device whose addresses the host has asked for.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "core/base/hash_table.h"

namespace tenon {

class MemoryBlock;

// A view that the host makes of such an address keeps the block from being freed or overwritten.
// Thread-safe.
class ExposedBlocks {
 public:
  // The first block at an address stays, since later ones are views of it.
  void Add(const void* address, std::weak_ptr<MemoryBlock> block) {
    const std::lock_guard lock(mutex_);
    std::weak_ptr<MemoryBlock>& entry = blocks_[address];
    if (entry.expired()) entry = std::move(block);
  }

  // For a block that is being destroyed.
  void Forget(const void* address) {
    const std::lock_guard lock(mutex_);
    const auto found = blocks_.find(address);
    if (found != blocks_.end() && found->second.expired()) blocks_.erase(found);
  }

  // The block that starts there, or null.
  std::shared_ptr<MemoryBlock> Find(const void* address) {
    const std::lock_guard lock(mutex_);
    const auto found = blocks_.find(address);
    return found == blocks_.end() ? nullptr : found->second.lock();
  }

 private:
  std::mutex mutex_;
  HashMap<const void*, std::weak_ptr<MemoryBlock>> blocks_;
};

}  // namespace tenon
