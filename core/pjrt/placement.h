// Which devices run a program: what Tenon reads of a host's compile options.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compiler/compile.h"

namespace tenon {

struct Placement {
  Grid grid;
  std::vector<int64_t> device_ids;  // By rank.
  bool is_portable = false;         // An execution may name any device.
  // As in CompileOptions.
  std::string function;
  std::vector<bool> may_shard_parameters;
  std::vector<bool> may_shard_results;
};

// `compile_options` is a serialized CompileOptionsProto, and may be empty.
absl::StatusOr<Placement> ReadPlacement(absl::string_view compile_options, int64_t device_count);

CompileOptions WithPlacement(CompileOptions options, const Placement& placement);

// A serialized DeviceAssignmentProto.
std::string WriteDeviceAssignment(const Placement& placement);

}  // namespace tenon
