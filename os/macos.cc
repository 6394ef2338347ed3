#include <dlfcn.h>
#include <mach-o/loader.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "os/os.h"

namespace tenon::os {
namespace {

// Zero if the system does not know the name. One of 32 bits fills the low half.
int64_t SystemNumber(const std::string& name) {
  int64_t value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name.c_str(), &value, &size, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

const DefaultFolders kDefaultFolders = {"Library/Caches", "Library/Application Support",
                                        "/opt/homebrew/share:/usr/local/share"};
// LLVM maps code writable and then makes it executable, without MAP_JIT.
const char kExecutableMemoryAdvice[] =
    "A host that is signed with the hardened runtime needs the entitlement "
    "com.apple.security.cs.allow-unsigned-executable-memory.";
const char kSymbolPrefix[] = "_";
const char kLibrarySuffix[] = ".dylib";

std::string Variable(const std::string& name) {
  const char* value = issetugid() ? nullptr : std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

int UsableCpus() { return std::max<int64_t>(1, SystemNumber("hw.logicalcpu")); }

// The performance cores come first, and each cluster of them shares a cache.
int64_t L2CacheBytes() {
  const int64_t cores = SystemNumber("hw.perflevel0.cpusperl2");
  return cores > 0 ? SystemNumber("hw.perflevel0.l2cachesize") / cores : 0;
}

std::vector<std::string> ArmFeatures() {
  const auto feature = [](const std::string& name, const std::string& arm_name) {
    return (SystemNumber("hw.optional.arm.FEAT_" + arm_name) != 0 ? "+" : "-") + name;
  };
  return {feature("lse", "LSE"),         feature("fullfp16", "FP16"), feature("rdm", "RDM"),
          feature("dotprod", "DotProd"), feature("i8mm", "I8MM"),     feature("bf16", "BF16")};
}

bool RequestAmx() { return false; }

// macOS places threads and sizes pages by itself.
int CurrentCpu() { return -1; }
void KeepOffCpu(int, std::span<std::thread>) {}
MemoryNodes CpusByMemoryNode() { return {}; }
void KeepOnCpus(std::span<const int>, std::thread&) {}
void BecomeBatchThread() {}
void PrepareMapping(char*, size_t) {}

std::string_view BuildId() {
  Dl_info library;
  if (dladdr(kSymbolPrefix, &library) == 0) return {};
  const auto* header = static_cast<const mach_header_64*>(library.dli_fbase);
  const auto* next = reinterpret_cast<const char*>(header + 1);
  for (uint32_t i = 0; i < header->ncmds; ++i) {
    const auto* command = reinterpret_cast<const uuid_command*>(next);
    if (command->cmd == LC_UUID) {
      return {reinterpret_cast<const char*>(command->uuid), sizeof command->uuid};
    }
    next += command->cmdsize;
  }
  return {};
}

void AtExit(void (*work)()) { std::atexit(work); }

}  // namespace tenon::os
