// The slots that make executables, or save them.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/large_stack.h"
#include "core/compiler/compile.h"
#include "core/compiler/hlo/envelope.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/program.h"
#include "core/pjrt/saved_executable.h"
#include "core/pjrt/unit_check.h"
#include "core/plan/encoding.h"
#include "core/runtime/external/ffi_registry.h"
#include "core/runtime/float_modes.h"
#include "core/runtime/profile.h"

namespace tenon {
namespace {

using ProgramPtr = std::shared_ptr<const Program>;

absl::StatusOr<absl::string_view> ReadSource(const PJRT_Program* program) {
  if (program == nullptr) return Invalid("program is null");
  TENON_ASSIGN_OR_RETURN(const absl::string_view format,
                         ReadText("format", program->format, program->format_size));
  const bool is_hlo = format == "hlo" || format == "hlo_with_config";
  if (format != "mlir" && !is_hlo) {
    return Invalid("the program's format is \"%s\": send StableHLO as \"mlir\", or HLO as \"hlo\"",
                   absl::CEscape(format));
  }
  TENON_ASSIGN_OR_RETURN(const absl::string_view code,
                         ReadText("code", program->code, program->code_size));
  if (is_hlo && !hlo::proto::FindModule(code)) {
    return Invalid(
        "the program's format is \"%s\", but it is not a serialized HloModuleProto. The format of "
        "StableHLO is \"mlir\"",
        format);
  }
  return code;
}

CollectiveSettings ChooseCollectives(const PJRT_TopologyDescription& topology,
                                     const Placement& placement) {
  // An ordered exchange sends a message to every other member, which is cheap among so few.
  constexpr size_t kMaxOrderedProcesses = 8;
  std::set<int> processes;
  for (const int64_t id : placement.device_ids) {
    if (id < 0 || id >= topology.descriptions.size()) continue;  // Loading refuses it.
    processes.insert(topology.descriptions[id]->process_index);
  }
  if (processes.size() <= 1) return {};
  const bool is_gpu = topology.target.gpu.has_value();
  const bool by_library =
      topology.library_collectives.value_or(is_gpu || processes.size() > kMaxOrderedProcesses);
  // NCCL's kernels spin, so a launch beside one could hold up a peer in the same process for good.
  const bool has_one_device_each = processes.size() == placement.device_ids.size();
  return {.library_reduces = by_library,
          .library_scatters = by_library && is_gpu,  // Gloo has no reduce-scatter.
          .overlaps = !is_gpu || has_one_device_each};
}

// Where it and the grid are equal, a program compiles to the same plan.
std::string CompilerId(const PJRT_TopologyDescription& topology, const Placement& placement) {
  const CollectiveSettings collectives = ChooseCollectives(topology, placement);
  if (collectives == CollectiveSettings()) return topology.compiler_id;
  return topology.compiler_id + (collectives.library_reduces ? " library" : " ordered") +
         (collectives.overlaps ? " overlapped" : "");
}

absl::StatusOr<ProgramPtr> CompileSource(const PJRT_TopologyDescription& topology,
                                         absl::string_view source, const Placement& placement) {
  CompileOptions options = WithPlacement(topology.compile_options, placement);
  options.collectives = ChooseCollectives(topology, placement);
  const ProfileClock::time_point start = ProfileClock::now();
  Plan plan;
  TENON_RETURN_IF_ERROR(RunOnLargeStack([&] {
    const DefaultFloatModes modes;  // The compiler folds constants.
    TENON_ASSIGN_OR_RETURN(plan, Compile(source, topology.target, options));
    return absl::OkStatus();
  }));
  if (IsProfiling()) CountCompile(plan, ProfileClock::now() - start);
  return std::make_shared<Program>(std::string(source), CompilerId(topology, placement),
                                   std::move(plan));
}

// An executable that has no program yet. Options are checked first because compiling takes time.
absl::StatusOr<PJRT_Executable> WithOptions(const PJRT_TopologyDescription& topology,
                                            const char* given, size_t given_size,
                                            absl::string_view otherwise = {}) {
  TENON_ASSIGN_OR_RETURN(absl::string_view options, ReadText("compile_options", given, given_size));
  if (options.empty()) options = otherwise;
  TENON_ASSIGN_OR_RETURN(Placement placement, ReadPlacement(options, topology.descriptions.size()));
  return PJRT_Executable{nullptr, std::string(options), std::move(placement)};
}

template <typename Args>
absl::StatusOr<PJRT_Executable> CompileFor(const PJRT_TopologyDescription& topology,
                                           const Args& args) {
  TENON_ASSIGN_OR_RETURN(const absl::string_view source, ReadSource(args.program));
  TENON_ASSIGN_OR_RETURN(PJRT_Executable executable,
                         WithOptions(topology, args.compile_options, args.compile_options_size));
  TENON_ASSIGN_OR_RETURN(executable.program, CompileSource(topology, source, executable.placement));
  return executable;
}

absl::Status AddDevices(const PJRT_Client& client, const Placement& placement,
                        PJRT_LoadedExecutable& result) {
  const int partitions = placement.grid.partitions;
  for (int rank = 0; rank < placement.grid.size(); ++rank) {
    TENON_ASSIGN_OR_RETURN(PJRT_Device* const device,
                           client.DeviceWithId(placement.device_ids[rank]));
    if (device->local == nullptr) continue;
    result.logical_ids.push_back({.replica = rank / partitions, .partition = rank % partitions});
    result.devices.push_back(device);
  }
  if (result.devices.size() == placement.grid.size()) {
    result.meetings = std::make_unique<Meetings>(placement.grid.size(), client.collective_timeout);
  }
  for (PJRT_Device* device : client.local_devices) {
    if (placement.is_portable && device->description.id != placement.device_ids[0]) {
      result.devices.push_back(device);
    }
  }
  return absl::OkStatus();
}

// The first call tries each of a GPU's matrix units.
absl::StatusOr<bool> AreUnitsSound(PJRT_Client& client, const PJRT_Device& device) {
  const std::lock_guard lock(client.units_mutex);
  if (client.are_units_sound) return *client.are_units_sound;
  PJRT_TopologyDescription topology = client.topology;
  topology.compile_options.dump_dir.clear();
  topology.compile_options.prefers_tf32 = true;
  const auto compile =
      [&](absl::string_view source) -> absl::StatusOr<std::shared_ptr<const Plan>> {
    TENON_ASSIGN_OR_RETURN(const ProgramPtr program, CompileSource(topology, source, {}));
    return std::shared_ptr<const Plan>(program, &program->plan);
  };
  for (const MatrixUnit& unit : topology.target.matrix_units) {
    TENON_ASSIGN_OR_RETURN(const bool is_right, MultipliesRightly(unit, compile, device.local));
    if (is_right) continue;
    const std::string warning = Format(
        "%s: the matrix unit %s gave a wrong answer, so Tenon uses none, and narrow products are "
        "slower. Please report it, with the output of `devices --verbose`.\n",
        device.description.name, unit.name);
    std::fputs(warning.c_str(), stderr);
    return client.are_units_sound.emplace(false);
  }
  return client.are_units_sound.emplace(true);
}

// Compiles a GPU's program again without matrix units, if they fail their check.
absl::Status AvoidFaultyUnits(PJRT_Client& client, const PJRT_Device& device,
                              PJRT_Executable& executable) {
  const Program& program = *executable.program;
  if (!client.topology.target.gpu || !program.plan.has_matrix_steps) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const bool are_sound, AreUnitsSound(client, device));
  if (are_sound) return absl::OkStatus();
  PJRT_TopologyDescription topology = client.topology;
  topology.target.matrix_units.clear();
  TENON_ASSIGN_OR_RETURN(executable.program,
                         CompileSource(topology, program.source, executable.placement));
  return absl::OkStatus();
}

absl::Status Load(PJRT_Client& client, PJRT_Executable executable, PJRT_LoadedExecutable*& handle) {
  auto result = std::make_unique<PJRT_LoadedExecutable>();
  TENON_RETURN_IF_ERROR(AddDevices(client, executable.placement, *result));
  if (!result->devices.empty()) {
    TENON_RETURN_IF_ERROR(AvoidFaultyUnits(client, *result->devices[0], executable));
  }
  const std::shared_ptr<const Plan> plan(executable.program, &executable.program->plan);
  for (const PJRT_Device* device : result->devices) {
    TENON_ASSIGN_OR_RETURN(result->loaded.emplace_back(), Executable::Load(plan, device->local));
  }
  result->executable = std::move(executable);
  handle = result.release();
  return absl::OkStatus();
}

absl::Status CompileAndLoad(PJRT_Client_Compile_Args& args) {
  TENON_ASSIGN_OR_RETURN(PJRT_Executable executable, CompileFor(args.client->topology, args));
  return Load(*args.client, std::move(executable), args.executable);
}

absl::Status CompileOnly(PJRT_Compile_Args& args) {
  TENON_ASSIGN_OR_RETURN(PJRT_Executable executable, CompileFor(*args.topology, args));
  // Loading checks this too, but may never happen.
  for (const ExternalCall& call : executable.program->plan.external_calls) {
    if (!call.is_custom) continue;
    const HandlerKind kind = args.topology->target.gpu ? HandlerKind::kGpu : HandlerKind::kHost;
    TENON_RETURN_IF_ERROR(WithContext(FindHandlers(call.target, kind).status(), call.origin));
  }
  args.executable = new PJRT_Executable(std::move(executable));
  return absl::OkStatus();
}

absl::Status LoadCompiled(PJRT_Client_Load_Args& args) {
  if (args.executable == nullptr) return Invalid("PJRT_Client_Load: executable is null");
  const PJRT_TopologyDescription& topology = args.client->topology;
  TENON_ASSIGN_OR_RETURN(PJRT_Executable executable,
                         WithOptions(topology, args.compile_options, args.compile_options_size,
                                     args.executable->compile_options));
  executable.program = args.executable->program;
  if (executable.program->compiler_id != CompilerId(topology, executable.placement) ||
      executable.program->plan.grid != executable.placement.grid) {
    TENON_ASSIGN_OR_RETURN(executable.program, CompileSource(topology, executable.program->source,
                                                             executable.placement));
  }
  return Load(*args.client, std::move(executable), args.loaded_executable);
}

void Serialize(PJRT_Executable_Serialize_Args& args) {
  const Program& program = *args.executable->program;
  Give(WriteSavedExecutable({program.source, args.executable->compile_options, program.compiler_id,
                             EncodePlan(program.plan)}),
       args.serialized_bytes, args.serialized_bytes_size, args.serialized_executable,
       args.serialized_executable_deleter);
}

absl::StatusOr<ProgramPtr> Restore(const PJRT_TopologyDescription& topology,
                                   const SavedExecutable& saved, const Placement& placement) {
  if (saved.compiler_id != CompilerId(topology, placement)) {
    return CompileSource(topology, saved.source, placement);
  }
  TENON_ASSIGN_OR_RETURN(Plan plan, DecodePlan(saved.plan));
  if (plan.grid != placement.grid) return CompileSource(topology, saved.source, placement);
  return std::make_shared<Program>(std::string(saved.source), std::string(saved.compiler_id),
                                   std::move(plan));
}

absl::Status DeserializeAndLoad(PJRT_Executable_DeserializeAndLoad_Args& args) {
  const PJRT_TopologyDescription& topology = args.client->topology;
  TENON_ASSIGN_OR_RETURN(const absl::string_view bytes,
                         ReadText("serialized_executable", args.serialized_executable,
                                  args.serialized_executable_size));
  TENON_ASSIGN_OR_RETURN(const SavedExecutable saved, ReadSavedExecutable(bytes));
  TENON_ASSIGN_OR_RETURN(
      PJRT_Executable executable,
      WithOptions(topology, args.overridden_serialized_compile_options,
                  args.overridden_serialized_compile_options_size, saved.compile_options));
  TENON_ASSIGN_OR_RETURN(executable.program, Restore(topology, saved, executable.placement));
  return Load(*args.client, std::move(executable), args.loaded_executable);
}

}  // namespace

void BindCompileApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_Client_Compile, client, executable, CompileAndLoad);
  TENON_BIND(api, PJRT_Compile, topology, executable, CompileOnly);
  TENON_BIND(api, PJRT_Client_Load, client, loaded_executable, LoadCompiled);
  TENON_BIND(api, PJRT_Executable_Serialize, executable, serialized_executable_deleter, Serialize);
  TENON_BIND(api, PJRT_Executable_DeserializeAndLoad, client, loaded_executable,
             DeserializeAndLoad);
}

}  // namespace tenon
