// The system's Vulkan loader, opened at run time.
#pragma once

#include <vulkan/vulkan_core.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "plugins/vulkan/call.h"
#include "plugins/vulkan/newer_declarations.h"

namespace tenon::vulkan {

// All of these are in Vulkan 1.2.
#define TENON_VULKAN_CALLS(X)                 \
  X(vkAllocateCommandBuffers)                 \
  X(vkAllocateMemory)                         \
  X(vkBeginCommandBuffer)                     \
  X(vkBindBufferMemory)                       \
  X(vkCmdBindPipeline)                        \
  X(vkCmdCopyBuffer)                          \
  X(vkCmdDispatch)                            \
  X(vkCmdPipelineBarrier)                     \
  X(vkCmdPushConstants)                       \
  X(vkCreateBuffer)                           \
  X(vkCreateCommandPool)                      \
  X(vkCreateComputePipelines)                 \
  X(vkCreateDevice)                           \
  X(vkCreatePipelineCache)                    \
  X(vkCreatePipelineLayout)                   \
  X(vkCreateSemaphore)                        \
  X(vkCreateShaderModule)                     \
  X(vkDestroyBuffer)                          \
  X(vkDestroyCommandPool)                     \
  X(vkDestroyDevice)                          \
  X(vkDestroyInstance)                        \
  X(vkDestroyPipeline)                        \
  X(vkDestroyPipelineCache)                   \
  X(vkDestroyPipelineLayout)                  \
  X(vkDestroySemaphore)                       \
  X(vkDestroyShaderModule)                    \
  X(vkEndCommandBuffer)                       \
  X(vkEnumerateDeviceExtensionProperties)     \
  X(vkEnumeratePhysicalDevices)               \
  X(vkFreeMemory)                             \
  X(vkGetBufferDeviceAddress)                 \
  X(vkGetBufferMemoryRequirements)            \
  X(vkGetDeviceQueue)                         \
  X(vkGetPhysicalDeviceFeatures2)             \
  X(vkGetPhysicalDeviceMemoryProperties)      \
  X(vkGetPhysicalDeviceProperties2)           \
  X(vkGetPhysicalDeviceQueueFamilyProperties) \
  X(vkGetPipelineCacheData)                   \
  X(vkGetSemaphoreCounterValue)               \
  X(vkMapMemory)                              \
  X(vkQueueSubmit)                            \
  X(vkWaitSemaphores)

// An instance of Vulkan, and its functions.
struct Driver {
  Driver() = default;
  Driver(const Driver&) = delete;
  ~Driver();

  VkInstance instance = VK_NULL_HANDLE;
  std::string path;  // Of the loader.

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define TENON_DECLARE(name) Call<PFN_##name> name;
  TENON_VULKAN_CALLS(TENON_DECLARE)
#undef TENON_DECLARE
  Call<GetCooperativeMatrixProperties> get_cooperative_matrices;  // May be null.
};

// UNAVAILABLE if the machine has no loader, or the loader no driver.
absl::StatusOr<std::shared_ptr<const Driver>> OpenDriver();

// `action` completes "cannot ...".
absl::Status Check(VkResult result, absl::string_view action);

bool HasExtension(const std::vector<VkExtensionProperties>& extensions, absl::string_view name);

// The list from a function that first gives its length. Empty if that fails.
template <typename Item, typename Get>
std::vector<Item> Enumerate(Get get) {
  uint32_t count = 0;
  get(&count, static_cast<Item*>(nullptr));
  std::vector<Item> items(count);
  get(&count, items.data());
  items.resize(count);
  return items;
}

}  // namespace tenon::vulkan
