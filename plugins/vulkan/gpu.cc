#include "plugins/vulkan/gpu.h"

#include <algorithm>
#include <bit>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/compiler/kernel/gpu/stages.h"

namespace tenon::vulkan {
namespace {

constexpr char kPortabilitySubset[] = "VK_KHR_portability_subset";
constexpr char kFloatAtomics[] = VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME;
constexpr char kSubgroupControl[] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;

// Mesa 22's lavapipe leaves a loop after 65,535 turns. This is the oldest that is known not to.
constexpr uint32_t kOldestLavapipe = VK_MAKE_API_VERSION(0, 26, 0, 0);

struct Properties {
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
      .driverID = VK_DRIVER_ID_MAX_ENUM};
  VkPhysicalDeviceMaintenance4Properties buffers = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
      .maxBufferSize = UINT64_MAX};
};

// A chain of the structures that name features, for asking what a GPU has or for turning it on.
struct Features {
  Features() {
    all.pNext = &v11;
    v11.pNext = &v12;
  }
  Features(const Features&) = delete;

  template <typename Structure>
  void Add(Structure& structure, const char* extension) {
    structure.pNext = std::exchange(all.pNext, &structure);
    extensions.push_back(extension);
  }

  VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  FmaFeatures fma;
  CooperativeMatrixFeatures matrices;
  std::vector<const char*> extensions;
};

struct NamedFeature {
  const char* name;
  VkBool32* flag;
};

std::vector<NamedFeature> NeededFeatures(Features& features) {
  return {
      {"shaderInt8", &features.v12.shaderInt8},
      {"shaderInt16", &features.all.features.shaderInt16},
      {"shaderInt64", &features.all.features.shaderInt64},
      {"storageBuffer8BitAccess", &features.v12.storageBuffer8BitAccess},
      {"storageBuffer16BitAccess", &features.v11.storageBuffer16BitAccess},
      {"bufferDeviceAddress", &features.v12.bufferDeviceAddress},
      {"timelineSemaphore", &features.v12.timelineSemaphore},
      {"vulkanMemoryModel", &features.v12.vulkanMemoryModel},
      {"computeFullSubgroups", &features.subgroups.computeFullSubgroups},
  };
}

// Reads one GPU's answers.
class Survey {
 public:
  Survey(const Driver& driver, VkPhysicalDevice handle) : driver_(driver), handle_(handle) {
    driver.vkGetPhysicalDeviceProperties2(handle, &properties_.all);
    if (basics().apiVersion < VK_API_VERSION_1_2) return;
    extensions_ = Enumerate<VkExtensionProperties>([&](auto* count, auto* items) {
      driver.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
    });
    ReadProperties();
    ReadFeatures();
  }

  Gpu Describe() {
    Gpu gpu = {.handle = handle_,
               .name = basics().deviceName,
               .kind = Kind(),
               .driver = Format("%s %s", properties_.v12.driverName, properties_.v12.driverInfo),
               .cache_id = CacheId(),
               .refusal = Refusal()};
    if (!gpu.refusal.ok()) return gpu;
    gpu.architecture = ArchitectureOfGpu();
    driver_.vkGetPhysicalDeviceMemoryProperties(handle_, &gpu.memory);
    gpu.queue_family = *QueueFamily();
    gpu.most_blocks = basics().limits.maxComputeWorkGroupCount[0];
    gpu.is_portability_subset = HasExtension(extensions_, kPortabilitySubset);
    return gpu;
  }

 private:
  const VkPhysicalDeviceProperties& basics() const { return properties_.all.properties; }
  bool IsDriver(VkDriverId id) const { return properties_.v12.driverID == id; }

  void ReadProperties() {
    properties_.all.pNext = &properties_.v11;
    properties_.v11.pNext = &properties_.v12;
    if (HasExtension(extensions_, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
      properties_.v12.pNext = &properties_.buffers;
    }
    driver_.vkGetPhysicalDeviceProperties2(handle_, &properties_.all);
  }

  void ReadFeatures() {
    const auto ask = [&](auto& structure, const char* extension) {
      if (HasExtension(extensions_, extension)) features_.Add(structure, extension);
    };
    ask(features_.float_atomics, kFloatAtomics);
    ask(features_.subgroups, kSubgroupControl);
    ask(features_.fma, kFmaExtension);
    ask(features_.matrices, kCooperativeMatrixExtension);
    driver_.vkGetPhysicalDeviceFeatures2(handle_, &features_.all);
  }

  Gpu::Kind Kind() const {
    switch (basics().deviceType) {
      case VK_PHYSICAL_DEVICE_TYPE_CPU: return Gpu::Kind::kSoftware;
      case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return Gpu::Kind::kIntegrated;
      default: return Gpu::Kind::kDiscrete;
    }
  }

  std::string CacheId() const {
    const auto* uuid = reinterpret_cast<const char*>(basics().pipelineCacheUUID);
    return Format("%x %x %s", basics().vendorID, basics().deviceID,
                  absl::BytesToHexString({uuid, VK_UUID_SIZE}));
  }

  // A family that cannot draw, where there is one, runs beside the desktop's work.
  std::optional<uint32_t> QueueFamily() const {
    const auto families = Enumerate<VkQueueFamilyProperties>([&](auto* count, auto* items) {
      driver_.vkGetPhysicalDeviceQueueFamilyProperties(handle_, count, items);
    });
    std::optional<uint32_t> chosen;
    for (uint32_t i = 0; i < families.size(); ++i) {
      const VkQueueFlags flags = families[i].queueFlags;
      if ((flags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
      if ((flags & VK_QUEUE_GRAPHICS_BIT) == 0) return i;
      chosen = chosen.value_or(i);
    }
    return chosen;
  }

  std::vector<std::string> Missing() {
    std::vector<std::string> missing;
    const auto need = [&](bool is_there, const char* name) {
      if (!is_there) missing.emplace_back(name);
    };
    for (const auto& [name, flag] : NeededFeatures(features_)) need(*flag, name);
    const VkPhysicalDeviceLimits& limits = basics().limits;
    need(properties_.v12.shaderSignedZeroInfNanPreserveFloat32,
         "shaderSignedZeroInfNanPreserveFloat32");
    need((properties_.v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0 &&
             properties_.v11.subgroupSize >= 4,
         "shuffles in subgroups of 4 or more");
    need(std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) >=
             kBlockThreads,
         "blocks of 256 threads");
    need(limits.maxComputeSharedMemorySize >= kSharedBytes, "32 KiB of shared memory");
    need(QueueFamily().has_value(), "a compute queue");
    return missing;
  }

  absl::Status Refusal() {
    if (basics().apiVersion < VK_API_VERSION_1_2) {
      return absl::UnavailableError("its driver is older than Vulkan 1.2. Update the driver.");
    }
    if (IsDriver(VK_DRIVER_ID_MESA_LLVMPIPE) && basics().driverVersion < kOldestLavapipe) {
      return absl::UnavailableError(
          Format("the lavapipe of %s may end a loop after 65,535 turns, and so compute wrongly. "
                 "Use Mesa 26 or later, such as conda-forge's mesa-lavapipe.",
                 properties_.v12.driverInfo));
    }
    const std::vector<std::string> missing = Missing();
    if (missing.empty()) return absl::OkStatus();
    return absl::UnavailableError(
        Format("it lacks %s. A newer driver may have that.", absl::StrJoin(missing, ", ")));
  }

  // The largest that the schedule of products can use.
  MatrixShape ShapeFor(Component factors, Component sums) const {
    if (!features_.matrices.cooperativeMatrix ||
        driver_.get_cooperative_matrices.function == nullptr) {
      return {};
    }
    const auto offers = Enumerate<CooperativeMatrixProperties>(
        [&](auto* count, auto* items) { driver_.get_cooperative_matrices(handle_, count, items); });
    const auto volume = [](MatrixShape shape) { return shape.rows * shape.columns * shape.depth; };
    MatrixShape best;
    for (const CooperativeMatrixProperties& offer : offers) {
      const MatrixShape shape = {static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                                 static_cast<int>(offer.KSize)};
      const bool has_types = offer.AType == factors && offer.BType == factors &&
                             offer.CType == sums && offer.ResultType == sums;
      const bool is_plain = !offer.saturatingAccumulation && offer.scope == kSubgroupScope;
      if (has_types && is_plain && IsUsable(shape) && volume(shape) > volume(best)) best = shape;
    }
    return best;
  }

  Architecture ArchitectureOfGpu() const {
    const VkPhysicalDeviceVulkan12Properties& floats = properties_.v12;
    const bool has_f64 =
        features_.all.features.shaderFloat64 && floats.shaderSignedZeroInfNanPreserveFloat64;
    const auto for_all_floats = [&](VkBool32 f32, VkBool32 f64) {
      return f32 && (f64 || !has_f64);
    };
    const bool has_fma_extension =
        for_all_floats(features_.fma.shaderFmaFloat32, features_.fma.shaderFmaFloat64);
    const bool is_lavapipe = IsDriver(VK_DRIVER_ID_MESA_LLVMPIPE);
    const bool is_moltenvk = IsDriver(VK_DRIVER_ID_MOLTENVK);
    const uint64_t buffer_bytes =
        std::min(properties_.v11.maxMemoryAllocationSize, properties_.buffers.maxBufferSize);
    return {
        .subgroup_size = static_cast<int>(properties_.v11.subgroupSize),
        .buffer_mebibytes = static_cast<int>(std::min<uint64_t>(buffer_bytes >> 20, INT32_MAX)),
        .half_matrix = features_.v12.shaderFloat16
                           ? ShapeFor(Component::kFloat16, Component::kFloat32)
                           : MatrixShape(),
        .int8_matrix = ShapeFor(Component::kSint8, Component::kSint32),
        .has_f64 = has_f64,
        .has_64_bit_atomics = features_.v12.shaderBufferInt64Atomics != 0,
        .has_f32_atomics = features_.float_atomics.shaderBufferFloat32AtomicAdd != 0,
        .has_fma = has_fma_extension || is_lavapipe || is_moltenvk,
        .has_fma_extension = has_fma_extension,
        .has_exact_division = is_lavapipe,
        .keeps_subnormals =
            for_all_floats(floats.shaderDenormPreserveFloat32, floats.shaderDenormPreserveFloat64),
        .has_rounding_mode = for_all_floats(floats.shaderRoundingModeRTEFloat32,
                                            floats.shaderRoundingModeRTEFloat64),
        // MoltenVK makes a slow call, which loses -0, of each multiplication that is so marked.
        .needs_no_contraction = !is_moltenvk,
        .has_eager_loads = is_lavapipe,
    };
  }

  const Driver& driver_;
  const VkPhysicalDevice handle_;
  std::vector<VkExtensionProperties> extensions_;
  Properties properties_;
  Features features_;
};

void TurnOn(const Gpu& gpu, Features& features) {
  const Architecture& architecture = gpu.architecture;
  for (const NamedFeature& needed : NeededFeatures(features)) *needed.flag = VK_TRUE;
  features.all.features.shaderFloat64 = architecture.has_f64;
  features.v12.shaderBufferInt64Atomics = architecture.has_64_bit_atomics;
  features.v12.shaderFloat16 = architecture.half_matrix.rows > 0;
  if (architecture.has_f32_atomics) {
    features.float_atomics.shaderBufferFloat32AtomicAdd = VK_TRUE;
    features.Add(features.float_atomics, kFloatAtomics);
  }
  if (architecture.has_fma_extension) {
    features.fma = {.shaderFmaFloat32 = VK_TRUE, .shaderFmaFloat64 = architecture.has_f64};
    features.Add(features.fma, kFmaExtension);
  }
  if (architecture.half_matrix.rows > 0 || architecture.int8_matrix.rows > 0) {
    features.matrices.cooperativeMatrix = VK_TRUE;
    features.Add(features.matrices, kCooperativeMatrixExtension);
  }
  features.Add(features.subgroups, kSubgroupControl);
  if (gpu.is_portability_subset) features.extensions.push_back(kPortabilitySubset);
}

}  // namespace

std::vector<Gpu> ListGpus(const Driver& driver) {
  const auto handles = Enumerate<VkPhysicalDevice>([&](auto* count, auto* items) {
    driver.vkEnumeratePhysicalDevices(driver.instance, count, items);
  });
  std::vector<Gpu> gpus;
  gpus.reserve(handles.size());
  for (VkPhysicalDevice handle : handles) gpus.push_back(Survey(driver, handle).Describe());
  return gpus;
}

int64_t MemoryBytes(const Gpu& gpu) {
  int64_t largest = 0;
  for (const VkMemoryHeap& heap : absl::Span(gpu.memory.memoryHeaps, gpu.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    largest = std::max<int64_t>(largest, heap.size);
  }
  return largest;
}

absl::StatusOr<VkDevice> CreateDevice(const Driver& driver, const Gpu& gpu) {
  Features features;
  TurnOn(gpu, features);
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = gpu.queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &features.all,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(features.extensions.size()),
      .ppEnabledExtensionNames = features.extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  TENON_RETURN_IF_ERROR(
      Check(driver.vkCreateDevice(gpu.handle, &info, nullptr, &device), "open " + gpu.name));
  return device;
}

}  // namespace tenon::vulkan
