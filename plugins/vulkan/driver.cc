#include "plugins/vulkan/driver.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/runtime/gpu/driver.h"

namespace tenon::vulkan {
namespace {

constexpr char kInstallAdvice[] =
    "Install the GPU's Vulkan driver: on Debian mesa-vulkan-drivers or NVIDIA's, and on macOS "
    "`brew install vulkan-loader molten-vk`.";

// macOS does not search Homebrew's folder by itself.
constexpr const char* kLoaders[] = {TENON_VULKAN_LOADERS};

struct KnownError {
  VkResult result;
  const char* name;
  absl::StatusCode code;
};

constexpr KnownError kKnownErrors[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, "that the host is out of memory",
     absl::StatusCode::kResourceExhausted},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, "that the GPU is out of memory",
     absl::StatusCode::kResourceExhausted},
    {VK_ERROR_TOO_MANY_OBJECTS, "too many objects", absl::StatusCode::kResourceExhausted},
    {VK_ERROR_INITIALIZATION_FAILED, "that it failed to start", absl::StatusCode::kInternal},
    {VK_ERROR_DEVICE_LOST,
     "that the GPU was lost, as when a kernel outlasts the system's watchdog or the GPU is reset. "
     "Its arrays are gone: restart the process",
     absl::StatusCode::kInternal},
};

absl::StatusOr<gpu::Symbols> OpenLoader() {
  absl::Status first_failure;
  for (const char* file : kLoaders) {
    absl::StatusOr<gpu::Symbols> symbols = gpu::Symbols::Open(file);
    if (symbols.ok()) return symbols;
    first_failure.Update(symbols.status());
  }
  return gpu::Unavailable("there is no Vulkan loader (%s). %s", first_failure.message(),
                          kInstallAdvice);
}

// MoltenVK is listed only for an instance that asks for drivers of a "portability subset".
absl::StatusOr<VkInstance> CreateInstance(PFN_vkGetInstanceProcAddr find) {
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  const auto list_extensions = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
      find(nullptr, "vkEnumerateInstanceExtensionProperties"));
  const auto extensions = Enumerate<VkExtensionProperties>(
      [&](auto* count, auto* items) { list_extensions(nullptr, count, items); });
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "Tenon",
                                         .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  if (HasExtension(extensions, portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = create(&info, nullptr, &instance);
  if (result == VK_SUCCESS) return instance;
  return gpu::Unavailable("the Vulkan loader finds no driver that starts (error %d). %s", result,
                          kInstallAdvice);
}

}  // namespace

Driver::~Driver() {
  if (vkDestroyInstance.function != nullptr) vkDestroyInstance(instance, nullptr);
}

absl::StatusOr<std::shared_ptr<const Driver>> OpenDriver() {
  TENON_ASSIGN_OR_RETURN(gpu::Symbols symbols, OpenLoader());
  TENON_RETURN_IF_ERROR(CheckMayCall());
  const CallScope scope;
  PFN_vkGetInstanceProcAddr find = nullptr;
  symbols.Bind(find, "vkGetInstanceProcAddr");
  if (find == nullptr) return gpu::Unavailable("the Vulkan loader is broken. %s", kInstallAdvice);

  auto driver = std::make_shared<Driver>();
  driver->path = symbols.path();
  TENON_ASSIGN_OR_RETURN(driver->instance, CreateInstance(find));
  const auto bind = [&]<typename Function>(Call<Function>& call, const char* name) {
    call.function = reinterpret_cast<Function>(find(driver->instance, name));
    return call.function != nullptr;
  };
  bool has_all = true;
#define TENON_BIND_CALL(name) has_all &= bind(driver->name, #name);
  TENON_VULKAN_CALLS(TENON_BIND_CALL)
#undef TENON_BIND_CALL
  bind(driver->get_cooperative_matrices, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  if (has_all) return driver;
  return gpu::Unavailable("%s is older than Vulkan 1.2. Update it.", driver->path);
}

absl::Status Check(VkResult result, absl::string_view action) {
  if (result == VK_SUCCESS) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(CheckMayCall());
  const KnownError* known = std::ranges::find(kKnownErrors, result, &KnownError::result);
  if (known == std::end(kKnownErrors)) {
    return Internal("cannot %s: the Vulkan driver reports error %d", action, result);
  }
  return {known->code, Format("cannot %s: the Vulkan driver reports %s", action, known->name)};
}

bool HasExtension(const std::vector<VkExtensionProperties>& extensions, absl::string_view name) {
  return std::ranges::any_of(
      extensions, [&](const VkExtensionProperties& one) { return name == one.extensionName; });
}

}  // namespace tenon::vulkan
