// An array on a device.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/statusor.h"
#include "core/base/shape.h"
#include "core/runtime/block.h"
#include "core/runtime/event.h"

namespace tenon {

// Memory, and the event after which it holds a value.
struct Contents {
  std::shared_ptr<MemoryBlock> block;
  Event ready;
};

// Thread-safe. No call waits for the device.
class Buffer {
 public:
  Buffer(Shape shape, Contents contents);

  const Shape& shape() const { return shape_; }

  absl::StatusOr<Hold> Acquire() const;  // Fails once the buffer is deleted.
  Event ReadyEvent() const;

  // The memory goes when its last reader has finished. Returns false if it was deleted before.
  bool Delete();
  bool IsDeleted() const;
  // The reverse, for a buffer that was deleted or made without contents.
  void Fill(Contents contents) noexcept;

  // Swaps in a block of the same value, unless `old` is no longer the buffer's.
  void Replace(const MemoryBlock& old, std::shared_ptr<MemoryBlock> block);

  // While an external reference exists the memory stays, unchanged, through deletion and donation.
  absl::Status AddExternalReference();
  absl::Status DropExternalReference();
  absl::StatusOr<void*> Address() const;

 private:
  const Shape shape_;
  mutable std::mutex mutex_;
  Contents contents_;  // Has no block once deleted.
  std::optional<Hold> external_hold_;
  int external_references_ = 0;
};

}  // namespace tenon
