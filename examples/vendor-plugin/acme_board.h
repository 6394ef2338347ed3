// The driver of an imaginary accelerator, with a bank of memory and one core that takes commands in
// order. It stands where a vendor's own driver would, and knows nothing of Tenon.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace acme {

inline constexpr int64_t kMemoryBytes = int64_t{1} << 30;
inline constexpr int64_t kPageBytes = 256;

// Thread-safe.
class Board {
 public:
  // Aligned to a page. Null if no gap is large enough.
  void* Allocate(int64_t bytes);
  void Free(void* address);

  // Returns when the command is done.
  void Execute(const std::function<void()>& command);

 private:
  struct alignas(kPageBytes) Page {
    char bytes[kPageBytes];
  };

  std::mutex memory_mutex_;
  std::unique_ptr<Page[]> bank_;       // Made at its first use.
  std::map<int64_t, int64_t> ranges_;  // In use: from the first page to the one after the last.
  std::mutex core_mutex_;
};

}  // namespace acme
