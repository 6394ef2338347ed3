#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>

#include "os/folders.h"
#include "os/os.h"

// The linker's name for the header of the library that this code is in.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

// A plugin is linked with --wrap=__cxa_atexit, so that exit() destroys none of its static objects.
// Its threads, or the host's, may still be using them.
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }

namespace tenon::os {
namespace {

// From Linux 5.14. The headers of an older C library lack its name.
constexpr int kAdvicePopulateWrite = 23;

int64_t CpusInAffinityMask() {
  cpu_set_t mask[8];  // Each has room for 1,024.
  if (sched_getaffinity(0, sizeof mask, mask) == 0) return CPU_COUNT_S(sizeof mask, mask);
  return std::thread::hardware_concurrency();
}

// The CPUs that one group's own quota pays for. Versions 2 and 1 keep it in different files.
int64_t QuotaOf(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : INT64_MAX;
}

// The least quota of this process's groups and their ancestors.
int64_t CpusInQuota() {
  int64_t cpus = INT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  std::string number, controllers, group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    for (size_t end = group.size(); end != group.npos; end = group.rfind('/')) {
      group.resize(end);
      cpus =
          std::min(cpus, QuotaOf(std::string("/sys/fs/cgroup/").append(controllers).append(group)));
    }
  }
  return cpus;
}

// Such as "node1", or empty on a system without NUMA.
std::string MemoryNodeOf(int cpu) {
  for (const auto& entry : ListFolder("/sys/devices/system/cpu/cpu" + std::to_string(cpu))) {
    if (entry.filename().native().starts_with("node")) return entry.filename();
  }
  return "";
}

std::string_view FindBuildId(const char* notes, size_t size, size_t alignment) {
  const auto align = [&](size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= size;) {
    const char* start = notes + offset;
    ElfW(Nhdr) note;
    std::memcpy(&note, start, sizeof note);
    const size_t value = align(sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && std::strcmp(start + sizeof note, "GNU") == 0) {
      return {start + value, note.n_descsz};
    }
    offset += align(value + note.n_descsz);
  }
  return {};
}

}  // namespace

const DefaultFolders kDefaultFolders = {".cache", ".local/share", "/usr/local/share:/usr/share"};
const char kExecutableMemoryAdvice[] =
    "If a policy forbids executable memory (SELinux's execmem, systemd's MemoryDenyWriteExecute), "
    "allow it for this process.";
const char kSymbolPrefix[] = "";
const char kLibrarySuffix[] = ".so";

std::string Variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return value == nullptr ? "" : value;
}

int UsableCpus() { return std::max<int64_t>(1, std::min(CpusInAffinityMask(), CpusInQuota())); }

int64_t L2CacheBytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  return std::max<int64_t>(0, sysconf(_SC_LEVEL2_CACHE_SIZE));
#else
  return 0;
#endif
}

std::vector<std::string> ArmFeatures() {
  const auto feature = [](const std::string& name, unsigned long word, int bit) {
    return ((getauxval(word) >> bit & 1) != 0 ? "+" : "-") + name;
  };
  return {feature("lse", AT_HWCAP, 8),    feature("fullfp16", AT_HWCAP, 10),
          feature("rdm", AT_HWCAP, 12),   feature("dotprod", AT_HWCAP, 20),
          feature("i8mm", AT_HWCAP2, 13), feature("bf16", AT_HWCAP2, 14)};
}

bool RequestAmx() {
#if defined(__x86_64__)
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, from Linux 5.16.
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

int CurrentCpu() { return sched_getcpu(); }

void KeepOffCpu(int cpu, std::span<std::thread> threads) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  if (CPU_COUNT(&allowed) <= threads.size()) return;
  if (cpu >= 0) CPU_CLR(cpu, &allowed);
  for (std::thread& thread : threads) {
    pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
  }
}

MemoryNodes CpusByMemoryNode() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  std::map<std::string, std::vector<int>> by_name;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) by_name[MemoryNodeOf(cpu)].push_back(cpu);
  }
  MemoryNodes nodes;
  for (auto& [name, cpus] : by_name) nodes.push_back(std::move(cpus));
  return nodes;
}

void KeepOnCpus(std::span<const int> cpus, std::thread& thread) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (const int cpu : cpus) CPU_SET(cpu, &allowed);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
}

void BecomeBatchThread() {
  const sched_param priority = {};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority);
}

void PrepareMapping(char* start, size_t bytes) {
  const size_t in_huge_pages = bytes / kHugePageBytes * kHugePageBytes;
  if (in_huge_pages > 0) madvise(start, bytes, MADV_HUGEPAGE);
  // Small pages cost far less in one call than in a fault each.
  madvise(start + in_huge_pages, bytes - in_huge_pages, kAdvicePopulateWrite);
}

std::string_view BuildId() {
  const auto* base = reinterpret_cast<const char*>(&__ehdr_start);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff);
  for (const ElfW(Phdr) & segment : std::span(segments, __ehdr_start.e_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view id =
        FindBuildId(base + segment.p_vaddr, segment.p_memsz, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

void AtExit(void (*work)()) {
  on_exit([](int, void* function) { reinterpret_cast<void (*)()>(function)(); },
          reinterpret_cast<void*>(work));
}

}  // namespace tenon::os
