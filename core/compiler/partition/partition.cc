#include "core/compiler/partition/partition.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/compiler/hlo/sharding_text.h"
#include "core/compiler/partition/expose_offsets.h"
#include "core/compiler/partition/inline_calls.h"
#include "core/compiler/partition/localize.h"
#include "core/compiler/partition/propagate.h"
#include "core/compiler/stablehlo/verify.h"

namespace tenon::partition {
namespace {

bool IsShardedTheOlderWay(const hlo::Attributes& attributes) {
  const absl::string_view sharding = attributes.String("mhlo.sharding");
  return absl::StrContains(sharding, "devices=") || absl::StrContains(sharding, "manual");
}

bool IsShardedTheOlderWay(const hlo::Region& region) {
  return std::ranges::any_of(region.ops, [](const hlo::Op& op) {
    const auto is_inside = [](const hlo::Region& inner) { return IsShardedTheOlderWay(inner); };
    return IsShardedTheOlderWay(op.attributes) || std::ranges::any_of(op.regions, is_inside);
  });
}

bool IsShardedTheOlderWay(const hlo::Function& function) {
  const auto is_sharded = [](const hlo::Attributes& one) { return IsShardedTheOlderWay(one); };
  return std::ranges::any_of(function.argument_attributes, is_sharded) ||
         std::ranges::any_of(function.result_attributes, is_sharded) ||
         IsShardedTheOlderWay(function.body);
}

}  // namespace

absl::StatusOr<std::vector<TileAssignment>> Partition(hlo::Module& module,
                                                      const Settings& settings) {
  TENON_RETURN_IF_ERROR(InlineCalls(module));
  hlo::Function& main = *std::ranges::find(module.functions, "main", &hlo::Function::name);
  hlo::RestateShardings(main);
  if (IsShardedTheOlderWay(main)) {
    return Unimplemented(
        "the program has an mhlo.sharding or an HLO sharding that is manual, or whose devices are "
        "not a transposed mesh. Tenon reads those as Shardy writes them. In JAX, leave "
        "jax_use_shardy_partitioner on.");
  }

  ExposeOffsets(main);
  TENON_ASSIGN_OR_RETURN(const Shardings shardings, Propagate(module, main, settings));
  TENON_RETURN_IF_ERROR(Localize(main, shardings, settings));
  if (const absl::Status status = hlo::Verify(module); !status.ok()) {
    return Internal("partitioning gave an invalid program: %s", status.message());
  }
  return shardings.tile_assignments;
}

}  // namespace tenon::partition
