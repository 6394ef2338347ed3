#include "core/pjrt/plugin.h"

#include <array>

#include "abi/pjrt.h"
#include "core/compiler/stablehlo/read.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"

namespace tenon {
namespace {

constexpr PJRT_NamedValue VersionAttribute(absl::string_view name,
                                           const std::array<int64_t, 3>& version) {
  return {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
          .name = name.data(),
          .name_size = name.size(),
          .type = PJRT_NamedValue_kInt64List,
          .int64_array_value = version.data(),
          .value_size = version.size()};
}

void GetAttributes(PJRT_Plugin_Attributes_Args& args) {
  static const std::array kAttributes = {
      VersionAttribute("stablehlo_current_version", hlo::kNewestVersion),
      VersionAttribute("stablehlo_minimum_version", hlo::kOldestVersion),
      VersionAttribute("sdy_current_version", hlo::kNewestShardyVersion),
  };
  args.attributes = kAttributes.data();
  args.num_attributes = kAttributes.size();
}

const char* platform_name = nullptr;

// Only the profiler needs this call. Some hosts crash on a table of any size but their own, so it
// is offered once a host has shown its own in a Profiler extension of these arguments.
PJRT_Error* Initialize(PJRT_Plugin_Initialize_Args* args) {
  if (args == nullptr || args->struct_size < PJRT_Plugin_Initialize_Args_STRUCT_SIZE)
    return nullptr;
  return CallBody(*args, [](PJRT_Plugin_Initialize_Args& given) {
    for (auto* entry = given.extension_start; entry != nullptr; entry = entry->next) {
      if (entry->type != PJRT_Extension_Type_Profiler) continue;
      const auto* wanted = reinterpret_cast<PJRT_Profiler_Extension*>(entry)->profiler_api;
      if (wanted == nullptr) continue;
      LayoutsExtension()->next = ProfilerExtension(platform_name, wanted->struct_size);
    }
  });
}

PJRT_Error* NotOffered(const char* slot) noexcept {
  return ToError(
      CatchExceptions([&] { return Unimplemented("Tenon does not implement %s", slot); }));
}

PJRT_Api MakeApi(const Plugin& plugin) {
  PJRT_Api api = {.struct_size = PJRT_Api_STRUCT_SIZE,
                  .extension_start = FfiExtensions(StreamExtension(
                      PartitionerExtension(ShardingsExtension(LayoutsExtension())))),
                  .pjrt_api_version = {.struct_size = PJRT_Api_Version_STRUCT_SIZE,
                                       .major_version = PJRT_API_MAJOR,
                                       .minor_version = PJRT_API_MINOR}};
#define TENON_REFUSE(slot)                                           \
  api.slot = [](slot##_Args* args) {                                 \
    return static_cast<decltype(api.slot(args))>(NotOffered(#slot)); \
  };
  TENON_PJRT_SLOTS(TENON_REFUSE)
#undef TENON_REFUSE

  platform_name = plugin.platform_name;
  api.PJRT_Plugin_Initialize = Initialize;
  TENON_BIND_FREE(api, PJRT_Plugin_Attributes, num_attributes, GetAttributes);
  BindErrorApi(api);
  BindEventApi(api);
  BindClientApi(api, plugin);
  BindTopologyApi(api);
  BindDeviceApi(api);
  BindBufferApi(api);
  BindTransferApi(api);
  BindTransferManagerApi(api);
  BindCompileApi(api);
  BindExecutableApi(api);
  BindExecuteApi(api);
  BindExecuteContextApi(api);
  BindCallbackApi(api);
  return api;
}

}  // namespace

const PJRT_Api* GetApi(const Plugin& plugin) {
  static const PJRT_Api api = MakeApi(plugin);
  return &api;
}

}  // namespace tenon
