// All that differs between Linux and macOS. The rest of Tenon keeps to C++ and POSIX, except for
// the CUDA and ROCm plugins, which exist only for Linux.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace tenon::os {

// Variables and folders

// Empty if it is unset, and always in a set-uid process, whose caller is not trusted.
std::string Variable(const std::string& name);

// What the XDG variables mean when they are unset.
struct DefaultFolders {
  const char* user_cache;   // Relative to HOME.
  const char* user_data;    // Relative to HOME.
  const char* shared_data;  // Separated by colons.
};
extern const DefaultFolders kDefaultFolders;

// Processors

// The CPUs that this process may use, and has a quota for. At least 1.
int UsableCpus();

// One core's share. Zero if unknown.
int64_t L2CacheBytes();

// On AArch64, "+name" or "-name" for each optional feature that kernels use, as LLVM spells it.
std::vector<std::string> ArmFeatures();

// Asks that every thread of this process may use AMX's registers. Linux refuses if one has a small
// signal stack.
bool RequestAmx();

// The CPU that runs the caller, or -1 where threads cannot be placed.
int CurrentCpu();

// Lets `threads` run wherever the caller may, except on `cpu`, which may be -1. It does nothing
// unless that leaves a CPU for each.
void KeepOffCpu(int cpu, std::span<std::thread> threads);

// The CPUs that the caller may use, by the NUMA node whose memory is nearest. Empty if unknown.
using MemoryNodes = std::vector<std::vector<int>>;
MemoryNodes CpusByMemoryNode();

void KeepOnCpus(std::span<const int> cpus, std::thread& thread);

// The calling thread, and those that it starts, will not preempt others when they wake.
void BecomeBatchThread();

// Memory and code

// Tells the system that all of a new mapping is about to be written.
void PrepareMapping(char* start, size_t bytes);
inline constexpr size_t kHugePageBytes = 2 << 20;

// The hash that the linker made of the library that holds this code. Empty if it made none.
std::string_view BuildId();

// What a user can do when the system refuses to make generated code executable.
extern const char kExecutableMemoryAdvice[];

// What object files put before the name of a C function.
extern const char kSymbolPrefix[];

// With its dot.
extern const char kLibrarySuffix[];

// As atexit, which in a plugin does nothing.
void AtExit(void (*work)());

}  // namespace tenon::os
