#include "core/pjrt/program.h"

#include <utility>

#include "core/base/format.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/identity.h"
#include "core/pjrt/op_sharding.h"
#include "core/pjrt/shapes.h"

namespace tenon {
namespace {

PJRT_NamedValue Estimate(absl::string_view name, double value) {
  return {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
          .name = name.data(),
          .name_size = name.size(),
          .type = PJRT_NamedValue_kFloat,
          .float_value = static_cast<float>(value),
          .value_size = 1};
}

}  // namespace

Program::Program(std::string source, std::string compiler_id, Plan compiled)
    : source(std::move(source)),
      compiler_id(std::move(compiler_id)),
      plan(std::move(compiled)),
      fingerprint(Format("%016x%016x", Checksum(this->source), Checksum(this->compiler_id))) {
  const auto describe = [this](const Shape& shape, MemoryKind memory) {
    layouts.push_back({shape.rank()});
    const absl::string_view kind = kMemoryKindNames[static_cast<int>(memory)];
    Lend(kind, memory_kinds.emplace_back(), memory_kind_sizes.emplace_back());
  };
  for (const PlanParameter& parameter : plan.parameters) {
    describe(parameter.shape, parameter.memory);
  }
  for (const PlanResult& result : plan.results) {
    describe(result.shape, result.memory);
    result_types.push_back(ToBufferType(result.shape.type));
    result_dims.insert(result_dims.end(), result.shape.dims.begin(), result.shape.dims.end());
    result_ranks.push_back(result.shape.rank());
  }
  for (PJRT_Layouts_MemoryLayout& layout : layouts) layout_pointers.push_back(&layout);
  for (const TileAssignment& assignment : plan.tile_assignments)
    shardings.push_back(WriteSharding(assignment));
  for (const std::string& sharding : shardings) {
    Lend(sharding, sharding_pointers.emplace_back(), sharding_sizes.emplace_back());
  }
  costs = {Estimate("flops", plan.cost.flops), Estimate("bytes accessed", plan.cost.bytes_accessed),
           Estimate("work", plan.work)};
}

}  // namespace tenon
