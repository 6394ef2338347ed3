// The extension through which a host says how the devices share its custom calls.
#include <memory>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "abi/extensions/custom_partitioner.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/hlo/shapes.h"
#include "core/compiler/partition/custom_partitioner.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/op_sharding.h"
#include "core/pjrt/placement.h"

namespace tenon {
namespace {

namespace shape_proto = hlo::proto::shape_proto;
namespace sharding_proto = hlo::proto::sharding_proto;

using Callbacks = JAX_CustomCallPartitioner_Callbacks;
using Text = JAX_CustomCallPartitioner_string;

// An array or a tuple of them, serialized.
struct Described {
  std::string shape;
  std::string sharding;

  JAX_CustomCallPartitioner_aval Lent() const {
    return {{shape.data(), shape.size()}, true, {sharding.data(), sharding.size()}};
  }
};

Described Describe(const partition::TiledArray& array) {
  Described described{.sharding = WriteSharding(array.assignment)};
  protozero::pbf_writer shape(described.shape);
  shape.add_enum(shape_proto::kType, hlo::proto::PrimitiveTypeOf(array.shape.type));
  shape.add_packed_int64(shape_proto::kDims, array.shape.dims.begin(), array.shape.dims.end());
  return described;
}

Described DescribeResults(const std::vector<partition::TiledArray>& arrays) {
  if (arrays.size() == 1) return Describe(arrays[0]);
  Described tuple;
  protozero::pbf_writer shape(tuple.shape);
  protozero::pbf_writer sharding(tuple.sharding);
  shape.add_enum(shape_proto::kType, shape_proto::kTuple);
  sharding.add_enum(sharding_proto::kType, sharding_proto::kTuple);
  for (const partition::TiledArray& array : arrays) {
    const Described element = Describe(array);
    shape.add_message(shape_proto::kElements, element.shape);
    sharding.add_message(sharding_proto::kElements, element.sharding);
  }
  return tuple;
}

absl::StatusOr<partition::CustomDivision> ReadAnswer(
    const JAX_CustomCallPartitioner_Partition_Args& args) {
  if (args.header.has_error) {
    const Text& message = args.header.error_msg;
    return ReadStatus(args.header.code, message.data, message.size);
  }
  partition::CustomDivision division;
  const auto copy = [](const char* field, const Text& text, std::string& to) -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const absl::string_view bytes, ReadText(field, text.data, text.size));
    to = std::string(bytes);
    return absl::OkStatus();
  };
  TENON_RETURN_IF_ERROR(copy("mlir_module", args.mlir_module, division.program));
  TENON_RETURN_IF_ERROR(copy("result_sharding", args.result_sharding, division.result_sharding));
  TENON_ASSIGN_OR_RETURN(const auto operands,
                         ReadList("args_sharding", args.args_sharding, args.num_args));
  for (const Text& operand : operands) {
    TENON_RETURN_IF_ERROR(
        copy("args_sharding", operand, division.operand_shardings.emplace_back()));
  }
  return division;
}

absl::StatusOr<partition::CustomDivision> Ask(Callbacks& callbacks,
                                              const partition::CustomCall& call) {
  std::vector<Described> operands;
  std::vector<JAX_CustomCallPartitioner_aval> lent;
  operands.reserve(call.operands.size());
  lent.reserve(call.operands.size());
  for (const partition::TiledArray& operand : call.operands) {
    lent.push_back(operands.emplace_back(Describe(operand)).Lent());
  }
  const Described results = DescribeResults(call.results);
  JAX_CustomCallPartitioner_Partition_Args args = {
      .num_args = lent.size(),
      .op_args = lent.data(),
      .op_result = results.Lent(),
      .backend_config = {call.config.data(), call.config.size()}};
  callbacks.partition(&callbacks, &args);
  const auto clean_up = [](JAX_CustomCallPartitioner_version_and_error* header) {
    if (header->cleanup_fn != nullptr) header->cleanup_fn(header->data);
  };
  const std::unique_ptr<decltype(args.header), decltype(clean_up)> answer(&args.header, clean_up);
  return ReadAnswer(args);
}

absl::Status Register(PJRT_Register_Custom_Partitioner_Args& args) {
  TENON_ASSIGN_OR_RETURN(const absl::string_view name, ReadText("name", args.name, args.name_size));
  if (args.callbacks->partition == nullptr) return Invalid("callbacks->partition is null");
  const std::shared_ptr<Callbacks> callbacks(args.callbacks, [](Callbacks* spent) {
    if (spent->dtor != nullptr) spent->dtor(spent);
  });
  partition::RegisterCustomPartitioner(
      name, [callbacks](const partition::CustomCall& call) { return Ask(*callbacks, call); });
  return absl::OkStatus();
}

// These slots are not named after their types, as TENON_BIND needs.
struct Slots {
  PJRT_SLOT(PJRT_Register_Custom_Partitioner)
  PJRT_SLOT(PJRT_Register_Batch_Partitionable)
};

}  // namespace

PJRT_Extension_Base* PartitionerExtension(PJRT_Extension_Base* next) {
  Slots slots;
  TENON_BIND(slots, PJRT_Register_Custom_Partitioner, callbacks, callbacks, Register);
  TENON_BIND_FREE(slots, PJRT_Register_Batch_Partitionable, name_size, [](auto&) {});
  static PJRT_Custom_Partitioner_Extension extension = {
      {PJRT_Custom_Partitioner_Extension_STRUCT_SIZE, PJRT_Extension_Type_Custom_Partitioner, next},
      slots.PJRT_Register_Custom_Partitioner,
      slots.PJRT_Register_Batch_Partitionable};
  return &extension.base;
}

}  // namespace tenon
