#include "loader/tools/profile.h"

#include <string_view>

namespace tenon::tools {
namespace {

constexpr std::string_view kTableOptions = "tenon-table";

host::Error NoProfile() {
  return {PJRT_Error_Code_UNIMPLEMENTED,
          "--profile needs a plugin of this release of Tenon, or of a later one"};
}

const PLUGIN_Profiler_Api* FindProfiler(const host::Client& client) {
  if (!client.platform_version().starts_with("Tenon")) throw NoProfile();
  PLUGIN_Profiler_Api ours = {.struct_size = PLUGIN_Profiler_Api_STRUCT_SIZE};
  PJRT_Profiler_Extension wanted = {
      {PJRT_Profiler_Extension_STRUCT_SIZE, PJRT_Extension_Type_Profiler}, &ours};
  TENON_PJRT_CALL(client.api(), PJRT_Plugin_Initialize, .extension_start = &wanted.base);
  for (const auto* entry = client.api()->extension_start; entry != nullptr; entry = entry->next) {
    if (entry->type != PJRT_Extension_Type_Profiler) continue;
    return reinterpret_cast<const PJRT_Profiler_Extension*>(entry)->profiler_api;
  }
  throw NoProfile();
}

}  // namespace

// In Tenon's plugins, the profiler's errors are PJRT's.
template <typename Args>
Args Profile::Call(PLUGIN_Profiler_Error* (*slot)(Args*), Args args) const {
  args.struct_size = sizeof args;
  host::ThrowIfError(plugin_, reinterpret_cast<PJRT_Error*>(slot(&args)));
  return args;
}

Profile::Profile(const host::Client& client) : plugin_(client.api()), api_(FindProfiler(client)) {
  session_ =
      Call(api_->create, {.options = kTableOptions.data(), .options_size = kTableOptions.size()})
          .profiler;
  Call(api_->start, {.profiler = session_});
}

Profile::~Profile() {
  PLUGIN_Profiler_Destroy_Args args = {sizeof args, session_};
  TenonErrorDestroy(TenonTakeError(plugin_, reinterpret_cast<PJRT_Error*>(api_->destroy(&args))));
}

std::string Profile::Finish() {
  Call(api_->stop, {.profiler = session_});
  const auto data = Call(api_->collect_data, {.profiler = session_});
  std::string table(data.buffer, data.buffer + data.buffer_size_in_bytes);
  if (!table.starts_with("Profile of ")) throw NoProfile();  // An earlier plugin sends a trace.
  return table;
}

}  // namespace tenon::tools
