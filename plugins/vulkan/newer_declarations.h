// Two extensions that are newer than the oldest headers that Tenon builds with, Debian 12's.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace tenon::vulkan {

inline constexpr char kFmaExtension[] = "VK_KHR_shader_fma";

struct FmaFeatures {
  uint32_t sType = 1000579000;
  void* pNext = nullptr;
  VkBool32 shaderFmaFloat16 = VK_FALSE;
  VkBool32 shaderFmaFloat32 = VK_FALSE;
  VkBool32 shaderFmaFloat64 = VK_FALSE;
};

inline constexpr char kCooperativeMatrixExtension[] = "VK_KHR_cooperative_matrix";

struct CooperativeMatrixFeatures {
  uint32_t sType = 1000506000;
  void* pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

enum class Component : uint32_t { kFloat16 = 0, kFloat32 = 1, kSint8 = 3, kSint32 = 5 };
inline constexpr uint32_t kSubgroupScope = 3;

struct CooperativeMatrixProperties {
  uint32_t sType = 1000506001;
  void* pNext = nullptr;
  uint32_t MSize = 0;
  uint32_t NSize = 0;
  uint32_t KSize = 0;
  Component AType = {};
  Component BType = {};
  Component CType = {};
  Component ResultType = {};
  VkBool32 saturatingAccumulation = VK_FALSE;
  uint32_t scope = 0;
};

using GetCooperativeMatrixProperties = VkResult (*)(VkPhysicalDevice, uint32_t* count,
                                                    CooperativeMatrixProperties*);

// Their parts of SPIR-V.
inline constexpr uint32_t kCapabilityFma = 6030;
inline constexpr uint32_t kOpFma = 4427;
inline constexpr uint32_t kCapabilityCooperativeMatrix = 6022;
inline constexpr uint32_t kOpTypeCooperativeMatrix = 4456;
inline constexpr uint32_t kOpCooperativeMatrixLoad = 4457;
inline constexpr uint32_t kOpCooperativeMatrixStore = 4458;
inline constexpr uint32_t kOpCooperativeMatrixMulAdd = 4459;
inline constexpr uint32_t kUseAsRows = 0;
inline constexpr uint32_t kUseAsColumns = 1;
inline constexpr uint32_t kUseAsSums = 2;
inline constexpr uint32_t kRowMajor = 0;
inline constexpr uint32_t kColumnMajor = 1;
inline constexpr uint32_t kAllAreSigned = 0xF;

}  // namespace tenon::vulkan
