#include "core/runtime/buffer.h"

#include <utility>

#include "core/base/status.h"

namespace tenon {
namespace {

absl::Status Deleted() { return Invalid("the buffer has been deleted or donated"); }

}  // namespace

Buffer::Buffer(Shape shape, Contents contents)
    : shape_(std::move(shape)), contents_(std::move(contents)) {}

absl::StatusOr<Hold> Buffer::Acquire() const {
  const std::lock_guard lock(mutex_);
  if (contents_.block == nullptr) return Deleted();
  return Hold(contents_.block, contents_.ready);
}

Event Buffer::ReadyEvent() const {
  const std::lock_guard lock(mutex_);
  return contents_.block == nullptr ? Event::Finished(Deleted()) : contents_.ready;
}

bool Buffer::Delete() {
  std::shared_ptr<MemoryBlock>
      block;  // Dies outside the lock: returning borrowed memory calls the host.
  const std::lock_guard lock(mutex_);
  block.swap(contents_.block);
  return block != nullptr;
}

bool Buffer::IsDeleted() const {
  const std::lock_guard lock(mutex_);
  return contents_.block == nullptr;
}

void Buffer::Fill(Contents contents) noexcept {
  const std::lock_guard lock(mutex_);
  contents_ = std::move(contents);
}

void Buffer::Replace(const MemoryBlock& old, std::shared_ptr<MemoryBlock> block) {
  const std::lock_guard lock(mutex_);
  if (contents_.block.get() == &old) contents_.block.swap(block);
}

absl::Status Buffer::AddExternalReference() {
  const std::lock_guard lock(mutex_);
  if (contents_.block == nullptr) return Deleted();
  if (external_references_++ == 0) external_hold_.emplace(contents_.block, contents_.ready);
  return absl::OkStatus();
}

absl::Status Buffer::DropExternalReference() {
  std::shared_ptr<MemoryBlock> block;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  if (external_references_ == 0) return Invalid("the buffer has no external reference to drop");
  block = external_hold_->block();
  if (--external_references_ == 0) external_hold_.reset();
  return absl::OkStatus();
}

absl::StatusOr<void*> Buffer::Address() const {
  const std::lock_guard lock(mutex_);
  if (external_hold_) return external_hold_->block()->Address();
  if (contents_.block == nullptr) return Deleted();
  return contents_.block->Address();
}

}  // namespace tenon
