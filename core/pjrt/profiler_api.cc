// The Profiler extension: the runtime's trace, as the XSpace protobuf that hosts read.
#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "abi/extensions/profiler.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/runtime/trace.h"

struct PLUGIN_Profiler {
  bool is_tracing = false;
  std::string space;
};

namespace tenon {
namespace {

using protozero::pbf_writer;

// Field numbers, by message.
constexpr int kSpacePlanes = 1;
constexpr int kPlaneName = 2, kPlaneLines = 3, kPlaneEventMetadata = 4;
constexpr int kLineId = 1, kLineName = 2, kLineTimestampNs = 3, kLineEvents = 4;
constexpr int kEventMetadataId = 1, kEventOffsetPs = 2, kEventDurationPs = 3;
constexpr int kEntryKey = 1, kEntryValue = 2;
constexpr int kMetadataId = 1, kMetadataName = 2;

constexpr int64_t kPsPerNs = 1000;

using NameIds = std::map<std::string, int64_t>;

std::string plane_name;

void WriteLine(pbf_writer& plane, int thread, const std::vector<TraceEvent>& events, NameIds& ids) {
  const int64_t start = std::ranges::min(events, {}, &TraceEvent::begin_ns).begin_ns;
  pbf_writer line(plane, kPlaneLines);
  line.add_int64(kLineId, thread);
  line.add_string(kLineName, Format("Thread %d", thread));
  line.add_int64(kLineTimestampNs, start);
  for (const TraceEvent& event : events) {
    pbf_writer out(line, kLineEvents);
    out.add_int64(kEventMetadataId, ids.try_emplace(event.name, ids.size() + 1).first->second);
    out.add_int64(kEventOffsetPs, (event.begin_ns - start) * kPsPerNs);
    out.add_int64(kEventDurationPs, (event.end_ns - event.begin_ns) * kPsPerNs);
  }
}

void WritePlane(pbf_writer plane, std::vector<TraceEvent> events) {
  std::map<int, std::vector<TraceEvent>> by_thread;
  for (TraceEvent& event : events) by_thread[event.thread].push_back(std::move(event));
  plane.add_string(kPlaneName, plane_name);
  NameIds ids;
  for (const auto& [thread, own] : by_thread) WriteLine(plane, thread, own, ids);
  for (const auto& [name, id] : ids) {
    pbf_writer entry(plane, kPlaneEventMetadata);
    entry.add_int64(kEntryKey, id);
    pbf_writer metadata(entry, kEntryValue);
    metadata.add_int64(kMetadataId, id);
    metadata.add_string(kMetadataName, name);
  }
}

absl::Status Start(PLUGIN_Profiler_Start_Args& args) {
  if (!StartTrace()) return absl::FailedPreconditionError("another trace is running");
  args.profiler->is_tracing = true;
  return absl::OkStatus();
}

void Stop(PLUGIN_Profiler& profiler) {
  if (!std::exchange(profiler.is_tracing, false)) return;
  std::vector<TraceEvent> events = StopTrace();
  if (events.empty()) return;
  pbf_writer space(profiler.space);
  WritePlane({space, kSpacePlanes}, std::move(events));
}

// The guard is no use here, since hosts leave `struct_size` unset. An error is a PJRT_Error.
template <auto kBody>
constexpr auto kSlot =
    [](auto* args) { return reinterpret_cast<PLUGIN_Profiler_Error*>(CallBody(*args, kBody)); };

PJRT_Error* AsError(const PLUGIN_Profiler_Error* error) {
  return reinterpret_cast<PJRT_Error*>(const_cast<PLUGIN_Profiler_Error*>(error));
}

void DestroyError(PLUGIN_Profiler_Error_Destroy_Args* args) {
  if (PJRT_Error* error = AsError(args->error)) error->vtable->destroy(error);
}

void GetMessage(PLUGIN_Profiler_Error_Message_Args* args) {
  const PJRT_Error* error = AsError(args->error);
  error->vtable->message(error, &args->message, &args->message_size);
}

void GetCode(PLUGIN_Profiler_Error_GetCode_Args& args) {
  args.code = AsError(args.error)->vtable->get_code(AsError(args.error));
}

void Create(PLUGIN_Profiler_Create_Args& args) { args.profiler = new PLUGIN_Profiler; }

void Destroy(PLUGIN_Profiler_Destroy_Args& args) {
  const std::unique_ptr<PLUGIN_Profiler> profiler(args.profiler);
  if (profiler != nullptr) Stop(*profiler);
}

void StopSession(PLUGIN_Profiler_Stop_Args& args) { Stop(*args.profiler); }

void Collect(PLUGIN_Profiler_CollectData_Args& args) {
  std::string& space = args.profiler->space;
  if (args.buffer == nullptr) {
    args.buffer = reinterpret_cast<uint8_t*>(space.data());
  } else if (args.buffer != reinterpret_cast<uint8_t*>(space.data())) {
    std::ranges::copy(space, args.buffer);
  }
  args.buffer_size_in_bytes = space.size();
}

constexpr auto kRefuse = [](auto&) {
  return Unimplemented("collect a trace after it has stopped");
};

}  // namespace

PJRT_Extension_Base* ProfilerExtension(const char* platform_name, size_t api_size) {
  static PLUGIN_Profiler_Api api = {
      .error_destroy = DestroyError,
      .error_message = GetMessage,
      .error_get_code = kSlot<GetCode>,
      .create = kSlot<Create>,
      .destroy = kSlot<Destroy>,
      .start = kSlot<Start>,
      .stop = kSlot<StopSession>,
      .collect_data = kSlot<Collect>,
      .consume = kSlot<kRefuse>,
      .consume_result_destroy = [](PLUGIN_Profiler_ConsumeResult_Destroy_Args*) {},
      .serialize = kSlot<kRefuse>,
  };
  static PJRT_Profiler_Extension extension = {
      {PJRT_Profiler_Extension_STRUCT_SIZE, PJRT_Extension_Type_Profiler}, &api};
  api.struct_size = std::min(api_size, sizeof api);
  plane_name = std::string("/device:CUSTOM:") + platform_name;
  return &extension.base;
}

}  // namespace tenon
