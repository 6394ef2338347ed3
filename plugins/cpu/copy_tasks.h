// How threads share a copy.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/base/shape.h"

namespace tenon {

// A shorter copy ends before a worker would wake.
inline constexpr int64_t kMinParallelCopyBytes = 256 << 10;
inline constexpr int64_t kCopyTaskBytes = 16 << 10;

inline int64_t CopyTasks(int64_t bytes) {
  return bytes < kMinParallelCopyBytes ? 1 : CeilDiv(bytes, kCopyTaskBytes);
}

// Does the tasks from `begin` up to `end`, of a copy of `bytes`.
inline void CopyPart(void* to, const void* from, int64_t bytes, int64_t begin, int64_t end) {
  const int64_t first = begin * kCopyTaskBytes;
  const int64_t last = end == CopyTasks(bytes) ? bytes : end * kCopyTaskBytes;
  if (first == last) return;
  std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, last - first);
}

}  // namespace tenon
