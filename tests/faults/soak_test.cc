// Long runs leave the process as large as it was.
#include <unistd.h>

#include <iostream>

#include "tests/faults/failing_new.h"
#include "tests/runtime/helpers.h"

namespace tenon::test {
namespace {

struct Footprint {
  int64_t allocations = LiveAllocations();
  int64_t mappings = CountMappings("");
  int64_t resident_bytes = 0;

  Footprint() {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    resident_bytes = pages * sysconf(_SC_PAGESIZE);
  }
};

// Calls `step` with 0 ... count - 1, after as many of those calls as `warm_up` says.
template <typename Step>
void ExpectFlat(int count, int warm_up, Step step) {
  for (int i = 0; i < warm_up; ++i) step(i);
  const Footprint before;
  for (int i = 0; i < count; ++i) step(i);
  const Footprint after;
  std::cout << "growth: " << after.allocations - before.allocations << " allocations, "
            << after.mappings - before.mappings << " mappings, "
            << after.resident_bytes - before.resident_bytes << " resident bytes\n";
  // A leak in every hundredth step would exceed this.
  EXPECT_LT(after.allocations - before.allocations, count / 100);
  EXPECT_LE(after.mappings - before.mappings, 8);
  EXPECT_LT(after.resident_bytes - before.resident_bytes, 2 << 20);
}

TEST_P(EveryDevice, ExecutionsLeaveNothingBehind) {
  const host::Client fresh = NewClient();
  const host::Executable programs[] = {fresh.Compile(AddProgram(kSmall)),
                                       fresh.Compile(AddProgram(kSmall, /*donate=*/true))};
  const host::Buffer y = fresh.Upload(Ramp(kSmall));
  ExpectFlat(100'000, 1000, [&](int i) {
    const host::Buffer sum = Start(fresh, programs[i % 2], fresh.Upload(Ramp(kSmall, i)), y);
    ASSERT_TRUE(HoldsRamp(sum, i + 1));
  });
}

// Each program has a kernel of its own. The cache in memory keeps those, up to its limit.
TEST_P(EveryDevice, DroppedProgramsLeaveOnlyTheirCachedKernels) {
  const host::Client fresh = NewClient();
  int64_t size = 0;
  const auto cycle = [&](int) {
    const host::Buffer x = fresh.Upload(Ramp(++size));
    ASSERT_TRUE(HoldsRamp(fresh.Compile(AddProgram(size)).Run({x, x})[0], 2));
  };
  for (int i = 0; i < 100; ++i) cycle(i);
  const Footprint before;
  for (int i = 0; i < 2000; ++i) cycle(i);
  const Footprint after;
  std::cout << "growth with new kernels: " << after.mappings - before.mappings << " mappings, "
            << after.resident_bytes - before.resident_bytes << " resident bytes\n";
  EXPECT_LE(after.mappings - before.mappings, 8);
  EXPECT_LT(after.resident_bytes - before.resident_bytes, 12 << 20);

  ExpectFlat(2000, 20, [&](int i) {
    size = i % 10;
    cycle(i);
  });
}

}  // namespace
}  // namespace tenon::test
