#include "core/runtime/gpu/system_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>

namespace tenon::gpu {
namespace {

constexpr int64_t kSystemReserveBytes = 128 << 20;  // For the driver and the rest of the host.

// This counts the file cache, which the kernel gives up on demand and the driver reports as taken.
int64_t AvailableSystemMemory() {
  std::ifstream file("/proc/meminfo");
  std::string field;
  for (int64_t kibibytes = 0; file >> field >> kibibytes;) {
    if (field == "MemAvailable:") return kibibytes << 10;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return INT64_MAX;
}

int64_t ReadNumber(const std::string& path) {
  int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

}  // namespace

int64_t RoomInSystem() { return AvailableSystemMemory() - kSystemReserveBytes; }

// The firmware of an AMD GPU sets memory aside that the system never sees.
int64_t RoomOnIntegrated(const std::string& amdgpu_folder) {
  const int64_t shared = RoomInSystem();
  if (amdgpu_folder.empty()) return shared;
  return std::max(shared, ReadNumber(amdgpu_folder + "/mem_info_vram_total") -
                              ReadNumber(amdgpu_folder + "/mem_info_vram_used"));
}

}  // namespace tenon::gpu
