// The Profiler extension: the runtime's trace, as the XSpace protobuf that hosts read, or its
// profile, as a table.
#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>
#include <vector>

#include "abi/extensions/profiler.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/runtime/profile.h"
#include "core/runtime/trace.h"

struct PLUGIN_Profiler {
  bool wants_table = false;
  bool is_running = false;
  std::string data;
};

namespace tenon {
namespace {

using protozero::pbf_writer;

// Field numbers, by message.
constexpr int kSpacePlanes = 1;
constexpr int kPlaneName = 2, kPlaneLines = 3, kPlaneEventMetadata = 4, kPlaneStatMetadata = 5;
constexpr int kLineId = 1, kLineName = 2, kLineTimestampNs = 3, kLineEvents = 4;
constexpr int kEventMetadataId = 1, kEventOffsetPs = 2, kEventDurationPs = 3, kEventStats = 4;
constexpr int kStatMetadataId = 1, kStatReference = 7;
constexpr int kEntryKey = 1, kEntryValue = 2;
constexpr int kMetadataId = 1, kMetadataName = 2;

constexpr int64_t kPsPerNs = 1000;

// No serialized ProfileOptions reads so.
constexpr absl::string_view kTableOptions = "tenon-table";

// A plane stores each text once.
class Texts {
 public:
  int64_t Id(const std::string& text) {
    return ids_.try_emplace(text, ids_.size() + 1).first->second;
  }

  void Write(pbf_writer& plane, int field) const {
    for (const auto& [text, id] : ids_) {
      pbf_writer entry(plane, field);
      entry.add_int64(kEntryKey, id);
      pbf_writer metadata(entry, kEntryValue);
      metadata.add_int64(kMetadataId, id);
      metadata.add_string(kMetadataName, text);
    }
  }

 private:
  std::map<std::string, int64_t> ids_;
};

std::string platform;

void WriteLine(pbf_writer& plane, int thread, const std::vector<TraceEvent>& events, Texts& names,
               Texts& stats) {
  const int64_t start = std::ranges::min(events, {}, &TraceEvent::begin_ns).begin_ns;
  pbf_writer line(plane, kPlaneLines);
  line.add_int64(kLineId, thread);
  line.add_string(kLineName, Format("Thread %d", thread));
  line.add_int64(kLineTimestampNs, start);
  for (const TraceEvent& event : events) {
    pbf_writer out(line, kLineEvents);
    out.add_int64(kEventMetadataId, names.Id(event.name));
    out.add_int64(kEventOffsetPs, (event.begin_ns - start) * kPsPerNs);
    out.add_int64(kEventDurationPs, (event.end_ns - event.begin_ns) * kPsPerNs);
    if (event.source.empty()) continue;
    pbf_writer stat(out, kEventStats);
    stat.add_int64(kStatMetadataId, stats.Id("source"));
    stat.add_uint64(kStatReference, stats.Id(event.source));
  }
}

void WritePlane(pbf_writer plane, std::vector<TraceEvent> events) {
  std::map<int, std::vector<TraceEvent>> by_thread;
  for (TraceEvent& event : events) by_thread[event.thread].push_back(std::move(event));
  plane.add_string(kPlaneName, "/device:CUSTOM:" + platform);
  Texts names;
  Texts stats;
  for (const auto& [thread, own] : by_thread) WriteLine(plane, thread, own, names, stats);
  names.Write(plane, kPlaneEventMetadata);
  stats.Write(plane, kPlaneStatMetadata);
}

absl::Status Start(PLUGIN_Profiler_Start_Args& args) {
  PLUGIN_Profiler& profiler = *args.profiler;
  if (!(profiler.wants_table ? StartProfile() : StartTrace())) {
    return absl::FailedPreconditionError(
        Format("another %s is running", profiler.wants_table ? "profile" : "trace"));
  }
  profiler.is_running = true;
  return absl::OkStatus();
}

void Stop(PLUGIN_Profiler& profiler) {
  if (!std::exchange(profiler.is_running, false)) return;
  if (profiler.wants_table) {
    const Profile profile = StopProfile();
    if (!profile.programs.empty()) profiler.data = Print(profile, platform);
    return;
  }
  std::vector<TraceEvent> events = StopTrace();
  if (events.empty()) return;
  pbf_writer space(profiler.data);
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

void Create(PLUGIN_Profiler_Create_Args& args) {
  const bool wants_table = args.options != nullptr &&
                           absl::string_view(args.options, args.options_size) == kTableOptions;
  args.profiler = new PLUGIN_Profiler{.wants_table = wants_table};
}

void Destroy(PLUGIN_Profiler_Destroy_Args& args) {
  const std::unique_ptr<PLUGIN_Profiler> profiler(args.profiler);
  if (profiler != nullptr) Stop(*profiler);
}

void StopSession(PLUGIN_Profiler_Stop_Args& args) { Stop(*args.profiler); }

void Collect(PLUGIN_Profiler_CollectData_Args& args) {
  std::string& data = args.profiler->data;
  if (args.buffer == nullptr) {
    args.buffer = reinterpret_cast<uint8_t*>(data.data());
  } else if (args.buffer != reinterpret_cast<uint8_t*>(data.data())) {
    std::ranges::copy(data, args.buffer);
  }
  args.buffer_size_in_bytes = data.size();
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
  platform = platform_name;
  return &extension.base;
}

}  // namespace tenon
