#include "core/runtime/gpu/nccl_calls.h"
#include "tests/gpu/declarations.h"

// The two headers declare the same names, so only one can be checked.
#if __has_include(<nccl.h>)
#include <nccl.h>
#elif __has_include(<rccl/rccl.h>)
#define __HIP_PLATFORM_AMD__
#include <rccl/rccl.h>
#endif

namespace tenon::test {
namespace {

TEST(Declarations, MatchNccl) {
#ifdef NCCL_MAJOR
  using nccl::Calls;
  TENON_NCCL_SYMBOLS(TENON_EXPECT_DECLARED)
  static_assert(nccl::kSuccess == ncclSuccess && nccl::kInProgress == ncclInProgress);
  using Numbers = std::vector<int>;
  using namespace nccl;
  EXPECT_EQ(Numbers({kInt8, kUint8, kInt32, kUint32, kInt64, kUint64}),
            Numbers({ncclInt8, ncclUint8, ncclInt32, ncclUint32, ncclInt64, ncclUint64}));
  EXPECT_EQ(Numbers({kFloat16, kFloat32, kFloat64, kBfloat16}),
            Numbers({ncclFloat16, ncclFloat32, ncclFloat64, ncclBfloat16}));
  EXPECT_EQ(Numbers({kSum, kMax, kMin}), Numbers({ncclSum, ncclMax, ncclMin}));
  static_assert(offsetof(nccl::Config, blocking) == offsetof(ncclConfig_t, blocking));
  const ncclConfig_t theirs = NCCL_CONFIG_INITIALIZER;
  EXPECT_EQ(nccl::Config().magic, theirs.magic);
  EXPECT_EQ(nccl::Config().version, NCCL_VERSION(2, 14, 0));
#else
  GTEST_SKIP() << "neither nccl.h nor rccl.h is installed";
#endif
}

}  // namespace
}  // namespace tenon::test
