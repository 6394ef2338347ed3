// Replaces operator new with one that counts, and can fail for a plugin.
#pragma once

#include <cstdint>

namespace tenon::test {

// Allocations that have not been freed, in the whole process.
int64_t LiveAllocations();

enum class Shortage { kOnce, kFromThenOn };

// While it lives, allocation number `first` from now fails if a plugin's own code asked for it.
class FailingNew {
 public:
  FailingNew(int64_t first, Shortage shortage);
  ~FailingNew();

  // Whether that many allocations have been asked for.
  static bool WasReached();
  // How many have failed since the process began.
  static int64_t Failures();
};

}  // namespace tenon::test
