#include "core/pjrt/placement.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <set>

#include "core/base/status.h"

namespace tenon {
namespace {

using protozero::pbf_reader;

// Readers switch on number and wire type together: protozero asserts when the type is wrong.
constexpr uint32_t VarintField(int number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr uint32_t BytesField(int number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

// Field numbers, by message.
namespace compile_options {
enum { kBuildOptions = 3, kPortable = 4, kOverrides = 7 };
}
namespace option_override {
enum { kName = 1, kValue = 2, kStringOfValue = 1 };
}
namespace build_options {
enum {
  kDeviceOrdinal = 1,
  kReplicas = 4,
  kPartitions = 5,
  kDeviceAssignment = 9,
  kMayShardResults = 12,
  kMayShardParameters = 18
};
}
namespace device_assignment {
enum { kReplicas = 1, kPartitions = 2, kDevicesOfPartition = 3 };
}
constexpr int kDeviceIdsField = 1;

struct Request {
  bool portable = false;
  int64_t device_ordinal = -1;
  Placement placement;  // Its devices are by partition, and then by replica.
};

// The current field, which is repeated and may be packed.
template <typename T>
void ReadNumbers(pbf_reader& message, std::vector<T>& numbers) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    numbers.push_back(message.get_int64());
  } else if (message.wire_type() == protozero::pbf_wire_type::length_delimited) {
    for (const int64_t number : message.get_packed_int64()) numbers.push_back(number);
  } else {
    message.skip();
  }
}

void ReadAssignment(pbf_reader message, std::vector<int64_t>& device_ids) {
  using namespace device_assignment;
  while (message.next(kDevicesOfPartition, protozero::pbf_wire_type::length_delimited)) {
    pbf_reader partition = message.get_message();
    while (partition.next(kDeviceIdsField)) ReadNumbers(partition, device_ids);
  }
}

void ReadBuildOptions(pbf_reader message, Request& request) {
  using namespace build_options;
  Placement& placement = request.placement;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case VarintField(kDeviceOrdinal): request.device_ordinal = message.get_int64(); break;
      case VarintField(kReplicas): placement.grid.replicas = message.get_int64(); break;
      case VarintField(kPartitions): placement.grid.partitions = message.get_int64(); break;
      case BytesField(kDeviceAssignment):
        ReadAssignment(message.get_message(), placement.device_ids);
        break;
      case VarintField(kMayShardResults):
      case BytesField(kMayShardResults): ReadNumbers(message, placement.may_shard_results); break;
      case VarintField(kMayShardParameters):
      case BytesField(kMayShardParameters):
        ReadNumbers(message, placement.may_shard_parameters);
        break;
      default: message.skip();
    }
  }
}

// Of the options that a host may give by name, the others are XLA's.
void ReadOverride(const pbf_reader& entry, Request& request) {
  using namespace option_override;
  const auto bytes_of = [](pbf_reader message, int field) {
    const bool is_there = message.next(field, protozero::pbf_wire_type::length_delimited);
    return is_there ? message.get_string() : std::string();
  };
  if (bytes_of(entry, kName) != "tenon_function") return;
  const std::string value = bytes_of(entry, kValue);
  request.placement.function = bytes_of(pbf_reader(value), kStringOfValue);
}

absl::StatusOr<Request> ReadRequest(absl::string_view bytes) {
  using namespace compile_options;
  Request request;
  try {
    for (pbf_reader message(bytes.data(), bytes.size()); message.next();) {
      switch (message.tag_and_type()) {
        case VarintField(kPortable): request.portable = message.get_int64(); break;
        case BytesField(kBuildOptions): ReadBuildOptions(message.get_message(), request); break;
        case BytesField(kOverrides): ReadOverride(message.get_message(), request); break;
        default: message.skip();
      }
    }
  } catch (const protozero::exception& error) {
    return Invalid("the compile options are not a serialized CompileOptionsProto: %s",
                   error.what());
  }
  return request;
}

absl::Status CheckRequest(const Request& request, int64_t device_count) {
  const auto [replicas, partitions] = request.placement.grid;
  const std::vector<int64_t>& ids = request.placement.device_ids;
  if (replicas < 1 || partitions < 1) {
    return Invalid("num_replicas is %d and num_partitions is %d: each must be at least 1", replicas,
                   partitions);
  }
  if (replicas > device_count / partitions) {
    return Invalid(
        "num_replicas is %d and num_partitions is %d, which takes more than the number of devices, "
        "%d",
        replicas, partitions, device_count);
  }
  if (!ids.empty() && ids.size() != replicas * partitions) {
    return Invalid(
        "the device assignment has %d devices, but num_replicas is %d and num_partitions is %d",
        ids.size(), replicas, partitions);
  }
  if (std::set(ids.begin(), ids.end()).size() < ids.size()) {
    return Invalid("the device assignment names a device twice");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Placement> ReadPlacement(absl::string_view compile_options, int64_t device_count) {
  TENON_ASSIGN_OR_RETURN(const Request request, ReadRequest(compile_options));
  TENON_RETURN_IF_ERROR(CheckRequest(request, device_count));
  Placement placement = request.placement;
  const Grid grid = placement.grid;
  const std::vector<int64_t>& given = request.placement.device_ids;
  placement.is_portable = request.portable && grid.size() == 1;
  placement.device_ids.resize(grid.size());
  for (int64_t rank = 0; rank < grid.size(); ++rank) {
    const int64_t place = rank % grid.partitions * grid.replicas + rank / grid.partitions;
    placement.device_ids[rank] = given.empty() ? rank : given[place];
  }
  if (given.empty() && grid.size() == 1 && request.device_ordinal > 0) {
    placement.device_ids = {request.device_ordinal};
  }
  return placement;
}

CompileOptions WithPlacement(CompileOptions options, const Placement& placement) {
  options.function = placement.function;
  options.grid = placement.grid;
  options.may_shard_parameters = placement.may_shard_parameters;
  options.may_shard_results = placement.may_shard_results;
  return options;
}

std::string WriteDeviceAssignment(const Placement& placement) {
  using namespace device_assignment;
  const Grid grid = placement.grid;
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_int64(kReplicas, grid.replicas);
  message.add_int64(kPartitions, grid.partitions);
  for (int64_t partition = 0; partition < grid.partitions; ++partition) {
    protozero::pbf_writer devices(message, kDevicesOfPartition);
    protozero::packed_field_int64 ids(devices, kDeviceIdsField);
    for (int64_t rank = partition; rank < grid.size(); rank += grid.partitions) {
      ids.add_element(placement.device_ids[rank]);
    }
  }
  return bytes;
}

}  // namespace tenon
