#include "acme_board.h"

#include <algorithm>

namespace acme {

void* Board::Allocate(int64_t bytes) {
  constexpr int64_t kPages = kMemoryBytes / kPageBytes;
  const int64_t pages = std::max<int64_t>(1, (bytes + kPageBytes - 1) / kPageBytes);
  const std::lock_guard lock(memory_mutex_);
  if (bank_ == nullptr) bank_.reset(new Page[kPages]);
  int64_t first = 0;
  for (const auto& [start, end] : ranges_) {
    if (start - first >= pages) break;
    first = end;
  }
  if (pages > kPages - first) return nullptr;
  ranges_[first] = first + pages;
  return &bank_[first];
}

void Board::Free(void* address) {
  const std::lock_guard lock(memory_mutex_);
  ranges_.erase(static_cast<Page*>(address) - bank_.get());
}

void Board::Execute(const std::function<void()>& command) {
  const std::lock_guard lock(core_mutex_);
  command();
}

}  // namespace acme
