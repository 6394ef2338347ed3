#include "core/compiler/codegen/memory_cache.h"

#include <mutex>

#include "core/base/hash_table.h"

namespace tenon {
namespace {

constexpr size_t kMaxBytes = 8 << 20;  // Past this, the cache starts afresh.

struct MemoryCache {
  std::mutex mutex;
  HashMap<std::string, std::string> objects;
  size_t bytes = 0;
};

MemoryCache& TheCache() {
  static auto* const cache = new MemoryCache;
  return *cache;
}

}  // namespace

std::optional<std::string> FindInMemory(const std::string& key) {
  MemoryCache& cache = TheCache();
  const std::lock_guard lock(cache.mutex);
  const auto found = cache.objects.find(key);
  return found == cache.objects.end() ? std::nullopt : std::optional(found->second);
}

void KeepInMemory(const std::string& key, const std::string& object) {
  MemoryCache& cache = TheCache();
  const std::lock_guard lock(cache.mutex);
  if (cache.bytes > kMaxBytes) {
    cache.objects.clear();
    cache.bytes = 0;
  }
  if (cache.objects.emplace(key, object).second) cache.bytes += key.size() + object.size();
}

}  // namespace tenon
