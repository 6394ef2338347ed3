// LLVM's one call to arc4random would demand glibc 2.36, and so shut out Ubuntu 22.04 and
// JetPack 6. A plugin exports nothing but its entry point, so only its own LLVM sees this.
#include <cstdint>
#include <random>

#ifdef __GLIBC__
extern "C" uint32_t arc4random() noexcept {  // NOLINT(readability-identifier-naming)
  thread_local std::minstd_rand generator(std::random_device{}());
  return generator();
}
#endif
