#include "plugins/cpu/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "core/base/shape.h"
#include "core/plan/plan.h"
#include "os/os.h"

namespace tenon {
namespace {

// From here on a block is a mapping of its own, so that freeing it really gives it back.
constexpr int64_t kMinMappedBytes = 256 << 10;

int64_t PageBytes() { return sysconf(_SC_PAGESIZE); }

int64_t MappingAlignment(int64_t bytes) {
  return bytes >= os::kHugePageBytes ? os::kHugePageBytes : PageBytes();
}

// Arrays that all start on a page boundary compete for the same cache sets when a kernel walks
// them in step, so each mapping's block starts a little way in.
int64_t NextStagger() {
  static std::atomic<unsigned> count = 0;
  return (count++ % 16) * (4096 + 256);
}

}  // namespace

void* AllocateHostMemory(int64_t bytes) {
  if (bytes < kMinMappedBytes) return std::aligned_alloc(kBufferAlignment, bytes);

  const int64_t alignment = MappingAlignment(bytes);
  const int64_t stagger = NextStagger() % alignment;
  const int64_t length = RoundUp(stagger + bytes, PageBytes());
  const int64_t spare = alignment - PageBytes();
  void* mapping =
      mmap(nullptr, length + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;

  // With the spare ends cut off, the last partial huge page is made of small ones.
  const int64_t lead = -reinterpret_cast<uintptr_t>(mapping) % alignment;
  char* start = static_cast<char*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  if (lead < spare) munmap(start + length, spare - lead);
  os::PrepareMapping(start, length);
  return start + stagger;
}

void FreeHostMemory(void* address, int64_t bytes) {
  if (bytes < kMinMappedBytes) return std::free(address);
  const int64_t stagger = reinterpret_cast<uintptr_t>(address) % MappingAlignment(bytes);
  munmap(static_cast<char*>(address) - stagger, stagger + bytes);
}

}  // namespace tenon
