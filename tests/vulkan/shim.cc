// A Vulkan loader that passes calls on to the real one, counts them, and changes some answers, so
// that lavapipe can play the GPUs that a test needs.
//
//   TENON_SHIM_LOADER   the real loader
//   TENON_SHIM_PLAYS    any of discrete, four, moltenvk, old_lavapipe, no_int8, small_heap,
//                       small_grids, idle and faulty
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace {

constexpr VkDeviceSize kSmallHeapBytes = 64 << 20;

std::mutex mutex;
std::map<std::string, int64_t, std::less<>> counts;
std::atomic<bool> is_lost = false;

bool Plays(std::string_view role) {
  const char* roles = std::getenv("TENON_SHIM_PLAYS");
  return roles != nullptr && std::string_view(roles).find(role) != std::string_view::npos;
}

// Counts a call.
template <typename Function>
Function Real(const char* name) {
  static void* const loader = dlopen(std::getenv("TENON_SHIM_LOADER"), RTLD_NOW);
  const std::lock_guard lock(mutex);
  ++counts[name];
  return reinterpret_cast<Function>(dlsym(loader, name));
}
#define REAL(name) Real<PFN_##name>(#name)

template <typename Structure>
Structure* FindInChain(void* chain, VkStructureType type) {
  auto* link = static_cast<VkBaseOutStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Structure*>(link);
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  const bool wants_portability = info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  if (Plays("moltenvk") && !wants_portability) return VK_ERROR_INCOMPATIBLE_DRIVER;
  is_lost = false;
  return REAL(vkCreateInstance)(info, allocator, instance);
}

VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t* count, VkPhysicalDevice* devices) {
  const VkResult result = REAL(vkEnumeratePhysicalDevices)(instance, count, devices);
  if (!Plays("four")) return result;
  *count = 4;
  if (devices != nullptr) std::fill_n(devices + 1, 3, devices[0]);
  return result;
}

void GetProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* all) {
  REAL(vkGetPhysicalDeviceProperties2)(device, all);
  VkPhysicalDeviceProperties& basics = all->properties;
  if (Plays("discrete")) basics.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (Plays("moltenvk")) basics.deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  if (Plays("old_lavapipe")) basics.driverVersion = 1;
  if (Plays("small_grids")) basics.limits.maxComputeWorkGroupCount[0] = 3;
  auto* newer = FindInChain<VkPhysicalDeviceVulkan12Properties>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  if (newer != nullptr && Plays("moltenvk")) newer->driverID = VK_DRIVER_ID_MOLTENVK;
}

void GetFeatures(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* all) {
  REAL(vkGetPhysicalDeviceFeatures2)(device, all);
  auto* newer = FindInChain<VkPhysicalDeviceVulkan12Features>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  if (Plays("no_int8")) newer->shaderInt8 = VK_FALSE;
  if (!Plays("moltenvk")) return;
  all->features.shaderFloat64 = VK_FALSE;
  newer->shaderBufferInt64Atomics = VK_FALSE;
}

void GetMemory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* memory) {
  REAL(vkGetPhysicalDeviceMemoryProperties)(device, memory);
  if (Plays("small_heap")) memory->memoryHeaps[0].size = kSmallHeapBytes;
}

VkResult CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkPipelineCache* cache) {
  if (info->initialDataSize > 0) {
    const std::lock_guard lock(mutex);
    ++counts["saved pipelines"];
  }
  return REAL(vkCreatePipelineCache)(device, info, allocator, cache);
}

void Dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  REAL(vkCmdDispatch)(commands, Plays("idle") ? 0 : x, Plays("faulty") ? UINT32_MAX : y, z);
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  return is_lost ? VK_ERROR_DEVICE_LOST : REAL(vkQueueSubmit)(queue, count, work, fence);
}

template <typename Function, const char* const& kName>
struct Counted;

template <typename Result, typename... Arguments, const char* const& kName>
struct Counted<Result (*)(Arguments...), kName> {
  static Result Call(Arguments... arguments) {
    return Real<Result (*)(Arguments...)>(kName)(arguments...);
  }
};

template <typename Function>
PFN_vkVoidFunction Erased(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

}  // namespace

#define COUNT(function)                                   \
  if (name == #function) {                                \
    static constexpr const char* kName = #function;       \
    return Erased(&Counted<PFN_##function, kName>::Call); \
  }

extern "C" {

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* pName) {
  const std::string_view name = pName;
  if (name == "vkCreateInstance") return Erased(CreateInstance);
  if (name == "vkEnumeratePhysicalDevices") return Erased(EnumeratePhysicalDevices);
  if (name == "vkGetPhysicalDeviceProperties2") return Erased(GetProperties);
  if (name == "vkGetPhysicalDeviceFeatures2") return Erased(GetFeatures);
  if (name == "vkGetPhysicalDeviceMemoryProperties") return Erased(GetMemory);
  if (name == "vkCreatePipelineCache") return Erased(CreatePipelineCache);
  if (name == "vkCmdDispatch") return Erased(Dispatch);
  if (name == "vkQueueSubmit") return Erased(QueueSubmit);
  COUNT(vkAllocateMemory)
  COUNT(vkBeginCommandBuffer)
  COUNT(vkCmdCopyBuffer)
  COUNT(vkCreateDevice)
  COUNT(vkDestroyDevice)
  COUNT(vkFreeMemory)
  return REAL(vkGetInstanceProcAddr)(instance, pName);
}

// The calls of a function since this was last asked.
int64_t TenonShimTakeCount(const char* name) {
  const std::lock_guard lock(mutex);
  return std::exchange(counts[name], 0);
}

// Until the next instance is created.
void TenonShimLoseDevice() { is_lost = true; }
}
