#include "core/compiler/device_program.h"

#include "core/base/status.h"
#include "core/compiler/hlo/envelope.h"
#include "core/compiler/legalize/passes.h"
#include "core/compiler/partition/buckets.h"
#include "core/compiler/partition/fingerprint.h"
#include "core/compiler/partition/partition.h"
#include "core/compiler/signature.h"
#include "core/compiler/stablehlo/print.h"
#include "core/compiler/stablehlo/read.h"
#include "core/compiler/stablehlo/verify.h"
#include "core/compiler/stablehlo/write.h"

namespace tenon {
namespace {

absl::Status Legalize(hlo::Module& module, const CompileOptions& options) {
  const Grid& grid = options.grid;
  TENON_RETURN_IF_ERROR(hlo::SelectEntry(module, options.function));
  // XLA's front ends state their partitions, and count on its scatter rather than StableHLO's.
  if (module.attributes.Has("mhlo.num_partitions")) {
    module.attributes.Set("tenon.scatters_whole_windows", hlo::Attribute::Int(1));
  }
  module.attributes.Set("mhlo.num_replicas", hlo::Attribute::Int(grid.replicas));
  module.attributes.Set("mhlo.num_partitions", hlo::Attribute::Int(grid.partitions));
  TENON_RETURN_IF_ERROR(hlo::EraseQuantization(module));
  TENON_RETURN_IF_ERROR(hlo::ResolveSizes(module));
  TENON_RETURN_IF_ERROR(hlo::Verify(module));
  hlo::UnwrapComposites(module);
  hlo::FlattenEntryTuples(module);
  return hlo::PadBoundedSizes(module);
}

partition::Settings PartitionSettings(const CompileOptions& options) {
  return {options.grid, options.may_shard_parameters, options.may_shard_results};
}

}  // namespace

absl::StatusOr<hlo::Module> ReadDeviceProgram(absl::string_view program,
                                              const CompileOptions& options, Plan& plan,
                                              Dump& dump) {
  TENON_ASSIGN_OR_RETURN(hlo::Module module, hlo::Read(program));
  const auto print = [&] { return hlo::Print(module); };
  TENON_RETURN_IF_ERROR(dump.Open(module.name));
  dump.Step("read", "mlir", print);
  TENON_RETURN_IF_ERROR(Legalize(module, options));
  dump.Step("verify");
  plan.grid = options.grid;
  if (plan.grid.partitions > 1) {
    TENON_ASSIGN_OR_RETURN(plan.tile_assignments,
                           partition::Partition(module, PartitionSettings(options)));
    dump.Step("partition", "mlir", print);
  }
  if (plan.grid.size() > 1) {
    partition::BucketCollectives(module, plan.grid.size());
    const std::string fingerprint = partition::Fingerprint(module, options.collectives);
    module.attributes.Set(partition::kFingerprintAttribute, hlo::Attribute::String(fingerprint));
    dump.Step("buckets", "mlir", print);
  }
  TENON_RETURN_IF_ERROR(DescribeSignature(module, plan));
  return module;
}

absl::StatusOr<ShownProgram> ShowDeviceProgram(absl::string_view program,
                                               const CompileOptions& options) {
  const std::optional<absl::string_view> proto = hlo::proto::FindModule(program);
  if (proto && options.grid.partitions == 1) {
    // XLA's clients do not take the format "hlo" back.
    return ShownProgram{"hlo_with_config", hlo::proto::WithConfig(*proto, options.grid)};
  }
  TENON_ASSIGN_OR_RETURN(hlo::Module module, hlo::Read(program));
  if (!proto && module.meshes.empty()) return ShownProgram{"mlir", std::string(program)};
  TENON_RETURN_IF_ERROR(Legalize(module, options));
  // A host that waits for the text may be unable to answer, and has been asked once already.
  partition::Settings settings = PartitionSettings(options);
  settings.asks_partitioners = false;
  TENON_RETURN_IF_ERROR(partition::Partition(module, settings).status());
  if (options.grid.size() > 1) partition::BucketCollectives(module, options.grid.size());
  return ShownProgram{"mlir", hlo::Write(module)};
}

}  // namespace tenon
