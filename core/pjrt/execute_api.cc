#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/call_context.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/program.h"
#include "core/pjrt/result_sizes.h"
#include "core/runtime/collectives/network.h"

namespace tenon {
namespace {

using ExecuteArgs = PJRT_LoadedExecutable_Execute_Args;

// The executions use consecutive devices of the executable. This is the index of the first.
absl::StatusOr<size_t> FirstDevice(const ExecuteArgs& args) {
  const PJRT_LoadedExecutable& executable = *args.executable;
  const size_t expected = args.execute_device != nullptr ? 1 : executable.logical_ids.size();
  if (args.num_devices != expected) {
    return Invalid("num_devices is %d, but this execution runs on %d", args.num_devices, expected);
  }
  if (args.execute_device == nullptr) return 0;
  const auto found = std::ranges::find(executable.devices, args.execute_device);
  if (found != executable.devices.end()) return found - executable.devices.begin();
  return Invalid("execute_device is %s, which the program was not compiled for",
                 args.execute_device->description.name);
}

// The fields that an older host lacks are zero.
PJRT_ExecuteOptions WholeOptions(const PJRT_ExecuteOptions* given) {
  PJRT_ExecuteOptions options = {};
  if (given != nullptr) std::memcpy(&options, given, std::min(given->struct_size, sizeof options));
  return options;
}

// What one device's execution hands to the host. It is made before anything is donated.
struct Outputs {
  absl::InlinedVector<std::unique_ptr<PJRT_Buffer>, 4> buffers;
  std::unique_ptr<PJRT_Event> done;  // If the host asked for it.
  Event finished;
  std::shared_ptr<const Dims> sizes;  // If the program reports them.
};

// Connects the executable's `index`th device to the others.
void AddPeers(const PJRT_LoadedExecutable& executable, size_t index, CallContext& context) {
  const Placement& placement = executable.executable.placement;
  context.grid = placement.grid;
  if (placement.grid.size() == 1) return;
  const PJRT_LogicalDeviceIds& ids = executable.logical_ids[index];
  context.rank = ids.replica * placement.grid.partitions + ids.partition;
  if (!executable.loaded[index]->has_exchanges()) return;
  const PJRT_Device& device = *executable.devices[index];
  context.communicator =
      executable.meetings != nullptr
          ? executable.meetings->Join(context.rank)
          : device.client->network->Join(placement.device_ids, context.rank, device.local);
}

absl::Status AddContexts(const ExecuteArgs& args, size_t first, absl::Span<Arguments> lists,
                         absl::Span<Outputs> outputs) {
  static std::atomic<int64_t> runs = 0;
  const int64_t run_id = ++runs;
  const PJRT_ExecuteOptions options = WholeOptions(args.options);
  std::vector<std::shared_ptr<CallContext>> contexts(lists.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    contexts[i] = std::make_shared<CallContext>();
    lists[i].context = contexts[i];
    CallContext& context = *contexts[i];
    TENON_RETURN_IF_ERROR(ReadCallbacks(options, i, context));
    if (ReportsResultSizes(args.executable->executable.program->plan)) {
      outputs[i].sizes = ListenForResultSizes(context);
    }
    const PJRT_Device& device = *args.executable->devices[first + i];
    if (options.context != nullptr) context.user_data = options.context->user_data;
    context.threads = device.client->handler_threads;
    context.run_id = run_id;
    context.device_ordinal = device.hardware_id();
  }
  // Last, so that a failure above leaves the devices in step.
  for (size_t i = 0; i < lists.size(); ++i) AddPeers(*args.executable, first + i, *contexts[i]);
  return absl::OkStatus();
}

bool MustFinishFirst(const PJRT_LoadedExecutable& executable) {
  if (executable.loaded.empty() || !executable.loaded[0]->has_callbacks()) return false;
  return executable.devices[0]->client->awaits_callbacks ||
         ReportsResultSizes(executable.executable.program->plan);
}

// Whether an awaited program's failure is that of the call, and not of its results. XLA's is, and
// results of unknown sizes cannot be made.
bool FailsTheCall(const PJRT_LoadedExecutable& executable) {
  return executable.devices[0]->client->stands_in ||
         ReportsResultSizes(executable.executable.program->plan);
}

// A callback may wait for any other work of its host, so its program stays out of that work's way.
Route ChooseRoute(const ExecuteArgs& args) {
  const PJRT_LoadedExecutable& executable = *args.executable;
  if (args.num_devices == 0 || !executable.loaded[0]->has_callbacks()) return Route::kQueue;
  if (executable.loaded[0]->has_exchanges()) {
    // Processes match their collectives by order, which only a single queue keeps.
    return executable.meetings != nullptr ? Route::kCallbackQueue : Route::kQueue;
  }
  return MustFinishFirst(executable) && args.num_devices == 1 ? Route::kCaller
                                                              : Route::kCallbackQueue;
}

// Devices that got two programs with collectives in different orders would wait for each other.
std::unique_lock<std::mutex> TakeTurn(const ExecuteArgs& args, size_t first, Route route) {
  const PJRT_LoadedExecutable& executable = *args.executable;
  if (args.num_devices == 0 || !executable.loaded[first]->has_exchanges()) return {};
  for (size_t i = 0; i < args.num_devices; ++i) executable.loaded[first + i]->WaitForRoom(route);
  return std::unique_lock(executable.devices[first]->client->launching.get());
}

absl::StatusOr<Arguments> CheckLists(const ExecuteArgs& args, size_t list,
                                     const Executable& executable, Route route) {
  if (!args.executable->executable.program->plan.results.empty() &&
      (args.output_lists == nullptr || args.output_lists[list] == nullptr)) {
    return Invalid("output_lists has no room for the results");
  }
  TENON_ASSIGN_OR_RETURN(
      const auto handles,
      ReadList("argument_lists",
               args.argument_lists != nullptr ? args.argument_lists[list] : nullptr,
               args.num_args));
  absl::InlinedVector<Buffer*, 16> buffers;
  buffers.reserve(handles.size());
  for (PJRT_Buffer* handle : handles) buffers.push_back(handle ? &handle->buffer : nullptr);
  const PJRT_ExecuteOptions options = WholeOptions(args.options);
  TENON_ASSIGN_OR_RETURN(const auto not_donated, ReadList("non_donatable_input_indices",
                                                          options.non_donatable_input_indices,
                                                          options.num_non_donatable_input_indices));
  return executable.Check(buffers, not_donated, route);
}

Outputs EmptyOutputs(const ExecuteArgs& args, PJRT_Device* device) {
  Outputs outputs;
  for (const PlanResult& result : args.executable->executable.program->plan.results) {
    outputs.buffers.push_back(std::unique_ptr<PJRT_Buffer>(
        new PJRT_Buffer{device->memory(result.memory), Buffer(result.shape, {})}));
  }
  if (args.device_complete_events != nullptr) outputs.done = std::make_unique<PJRT_Event>();
  return outputs;
}

void Fill(Outputs& outputs, Execution execution) {
  for (size_t i = 0; i < outputs.buffers.size(); ++i) {
    outputs.buffers[i]->buffer.Fill({std::move(execution.results[i]), execution.done});
  }
  if (outputs.done) outputs.done->event = execution.done;
  outputs.finished = std::move(execution.done);
}

void HandOver(Outputs& outputs, const ExecuteArgs& args, size_t list) {
  for (size_t i = 0; i < outputs.buffers.size(); ++i) {
    args.output_lists[list][i] = outputs.buffers[i].release();
  }
  if (outputs.done) args.device_complete_events[list] = outputs.done.release();
}

absl::Status Execute(ExecuteArgs& args) {
  const PJRT_LoadedExecutable& executable = *args.executable;
  if (executable.is_deleted) return Invalid("the executable has been deleted");
  TENON_ASSIGN_OR_RETURN(const size_t first, FirstDevice(args));
  const Route route = ChooseRoute(args);

  absl::InlinedVector<Arguments, 1> checked;
  absl::InlinedVector<Outputs, 1> outputs;
  for (size_t i = 0; i < args.num_devices; ++i) {
    absl::StatusOr<Arguments> arguments = CheckLists(args, i, *executable.loaded[first + i], route);
    if (!arguments.ok() && args.num_devices == 1) return arguments.status();
    if (!arguments.ok())
      return WithContext(arguments.status(), executable.devices[i]->description.name);
    checked.push_back(*std::move(arguments));
    outputs.push_back(EmptyOutputs(args, executable.devices[first + i]));
  }
  std::unique_lock<std::mutex> turn = TakeTurn(args, first, route);
  if (!executable.executable.program->plan.external_calls.empty()) {
    TENON_RETURN_IF_ERROR(
        AddContexts(args, first, absl::MakeSpan(checked), absl::MakeSpan(outputs)));
  }
  for (size_t i = 0; i < args.num_devices; ++i) {
    Fill(outputs[i], executable.loaded[first + i]->Start(std::move(checked[i])));
  }
  turn = {};
  if (MustFinishFirst(executable)) {
    absl::Status status;
    for (const Outputs& started : outputs) status.Update(started.finished.Await());
    if (!status.ok() && FailsTheCall(executable)) return status;
  }
  for (Outputs& finished : outputs) {
    if (!finished.sizes) continue;
    TENON_RETURN_IF_ERROR(ShrinkResults(*finished.sizes, absl::MakeSpan(finished.buffers)));
  }
  for (size_t i = 0; i < args.num_devices; ++i) HandOver(outputs[i], args, i);
  return absl::OkStatus();
}

}  // namespace

void BindExecuteApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_LoadedExecutable_Execute, executable, device_complete_events, Execute);
}

}  // namespace tenon
