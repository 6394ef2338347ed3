// What a host can ask about an executable.
#include <algorithm>

#include "core/base/large_stack.h"
#include "core/compiler/device_program.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/program.h"

namespace tenon {
namespace {

const Plan& PlanOf(const PJRT_Executable* executable) { return executable->program->plan; }

int64_t CodeBytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const std::string& object : plan.objects) bytes += object.size();
  return bytes;
}

// Hosts show this as the compiled program. The last form that they can read is the Module.
absl::Status GetOptimizedProgram(PJRT_Executable_OptimizedProgram_Args& args) {
  if (args.program == nullptr) return Invalid("PJRT_Executable_OptimizedProgram: program is null");
  PJRT_Program& program = *args.program;
  ShownProgram shown;
  TENON_RETURN_IF_ERROR(RunOnLargeStack([&] {
    const CompileOptions options = WithPlacement({}, args.executable->placement);
    TENON_ASSIGN_OR_RETURN(shown, ShowDeviceProgram(args.executable->program->source, options));
    return absl::OkStatus();
  }));
  const std::string& source = shown.code;
  Lend(shown.format, program.format, program.format_size);
  if (program.code != nullptr) {
    if (program.code_size < source.size()) {
      return Invalid("code_size is %d; %d is needed", program.code_size, source.size());
    }
    std::ranges::copy(source, program.code);
  }
  program.code_size = source.size();
  return absl::OkStatus();
}

void GetMemoryStats(PJRT_Executable_GetCompiledMemoryStats_Args& args) {
  const Plan& plan = PlanOf(args.executable);
  args = {args.struct_size, args.extension_start, args.executable};
  args.generated_code_size_in_bytes = CodeBytes(plan);
  for (const PlanParameter& parameter : plan.parameters) {
    args.argument_size_in_bytes += StoredBytes(parameter.shape);
  }
  for (const PlanResult& result : plan.results) {
    args.output_size_in_bytes += StoredBytes(result.shape);
    if (result.donor) args.alias_size_in_bytes += StoredBytes(result.shape);
  }
  args.temp_size_in_bytes = plan.functions.front().arena_bytes;
  args.peak_memory_in_bytes = args.argument_size_in_bytes + args.output_size_in_bytes -
                              args.alias_size_in_bytes + args.temp_size_in_bytes;
  args.total_size_in_bytes = args.peak_memory_in_bytes;
  for (const std::string& constant : plan.constants) args.total_size_in_bytes += constant.size();
  args.total_allocation_bytes = args.total_size_in_bytes;
}

template <typename Args>
void LendMemoryKinds(Args& args, size_t first) {
  args.memory_kinds = args.executable->program->memory_kinds.data() + first;
  args.memory_kind_sizes = args.executable->program->memory_kind_sizes.data() + first;
}

void BindSignatureApi(PJRT_Api& api) {
  TENON_BIND(api, PJRT_Executable_NumOutputs, executable, num_outputs,
             [](auto& args) { args.num_outputs = PlanOf(args.executable).results.size(); });
  TENON_BIND(api, PJRT_Executable_OutputElementTypes, executable, num_output_types, [](auto& args) {
    const auto& types = args.executable->program->result_types;
    args.output_types = const_cast<PJRT_Buffer_Type*>(types.data());
    args.num_output_types = types.size();
  });
  TENON_BIND(api, PJRT_Executable_OutputDimensions, executable, dim_sizes, [](auto& args) {
    args.dims = args.executable->program->result_dims.data();
    Lend(args.executable->program->result_ranks, args.dim_sizes, args.num_outputs);
  });
  TENON_BIND(api, PJRT_Executable_OutputMemoryKinds, executable, memory_kind_sizes, [](auto& args) {
    args.num_outputs = PlanOf(args.executable).results.size();
    LendMemoryKinds(args, PlanOf(args.executable).parameters.size());
  });
  TENON_BIND(api, PJRT_Executable_ParameterMemoryKinds, executable, memory_kind_sizes,
             [](auto& args) {
               args.num_parameters = PlanOf(args.executable).parameters.size();
               LendMemoryKinds(args, 0);
             });
}

void BindLoadedExecutableApi(PJRT_Api& api) {
  TENON_BIND_DESTROY(api, PJRT_LoadedExecutable_Destroy, executable);
  TENON_BIND(api, PJRT_LoadedExecutable_Delete, executable, executable,
             [](auto& args) { args.executable->is_deleted = true; });
  TENON_BIND(api, PJRT_LoadedExecutable_IsDeleted, executable, is_deleted,
             [](auto& args) { args.is_deleted = args.executable->is_deleted; });
  TENON_BIND(api, PJRT_LoadedExecutable_GetExecutable, loaded_executable, executable,
             [](auto& args) {
               args.executable = new PJRT_Executable(args.loaded_executable->executable);
             });
  TENON_BIND(api, PJRT_LoadedExecutable_AddressableDevices, executable, num_addressable_devices,
             [](auto& args) {
               args.addressable_devices = args.executable->devices.data();
               args.num_addressable_devices = args.executable->logical_ids.size();
             });
  TENON_BIND(api, PJRT_LoadedExecutable_AddressableDeviceLogicalIds, executable,
             num_addressable_device_logical_ids, [](auto& args) {
               Lend(args.executable->logical_ids, args.addressable_device_logical_ids,
                    args.num_addressable_device_logical_ids);
             });
  TENON_BIND(api, PJRT_LoadedExecutable_GetDeviceAssignment, executable,
             serialized_device_assignment_deleter, [](auto& args) {
               Give(WriteDeviceAssignment(args.executable->executable.placement),
                    args.serialized_bytes, args.serialized_bytes_size,
                    args.serialized_device_assignment, args.serialized_device_assignment_deleter);
             });
  TENON_BIND(api, PJRT_LoadedExecutable_Fingerprint, executable, executable_fingerprint_size,
             [](auto& args) {
               Lend(args.executable->executable.program->fingerprint, args.executable_fingerprint,
                    args.executable_fingerprint_size);
             });
}

}  // namespace

void BindExecutableApi(PJRT_Api& api) {
  BindSignatureApi(api);
  BindLoadedExecutableApi(api);
  TENON_BIND_DESTROY(api, PJRT_Executable_Destroy, executable);
  TENON_BIND(api, PJRT_Executable_Name, executable, executable_name_size, [](auto& args) {
    Lend(PlanOf(args.executable).name, args.executable_name, args.executable_name_size);
  });
  TENON_BIND(api, PJRT_Executable_NumReplicas, executable, num_replicas,
             [](auto& args) { args.num_replicas = args.executable->placement.grid.replicas; });
  TENON_BIND(api, PJRT_Executable_NumPartitions, executable, num_partitions,
             [](auto& args) { args.num_partitions = args.executable->placement.grid.partitions; });
  TENON_BIND(api, PJRT_Executable_SizeOfGeneratedCodeInBytes, executable, size_in_bytes,
             [](auto& args) { args.size_in_bytes = CodeBytes(PlanOf(args.executable)); });
  TENON_BIND(api, PJRT_Executable_Fingerprint, executable, executable_fingerprint_size,
             [](auto& args) {
               Lend(args.executable->program->fingerprint, args.executable_fingerprint,
                    args.executable_fingerprint_size);
             });
  TENON_BIND(api, PJRT_Executable_GetCompileOptions, executable, serialized_compile_options_deleter,
             [](auto& args) {
               Give(args.executable->compile_options, args.serialized_bytes,
                    args.serialized_bytes_size, args.serialized_compile_options,
                    args.serialized_compile_options_deleter);
             });
  TENON_BIND(api, PJRT_Executable_OptimizedProgram, executable, program, GetOptimizedProgram);
  TENON_BIND(api, PJRT_Executable_GetCostAnalysis, executable, properties, [](auto& args) {
    Lend(args.executable->program->costs, args.properties, args.num_properties);
  });
  TENON_BIND(api, PJRT_Executable_GetCompiledMemoryStats, executable, temp_size_in_bytes,
             GetMemoryStats);
}

}  // namespace tenon
