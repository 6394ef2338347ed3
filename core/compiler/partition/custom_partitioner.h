// Lets a host say how the devices share a custom call.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/grid.h"

namespace tenon::partition {

struct TiledArray {
  Shape shape;  // The whole one.
  TileAssignment assignment;
};

// A call, as shardings have spread to it.
struct CustomCall {
  std::vector<TiledArray> operands;
  std::vector<TiledArray> results;
  absl::string_view config;
};

// What one device runs in its place. The shardings are serialized OpShardings.
struct CustomDivision {
  std::string program;
  std::vector<std::string> operand_shardings;
  std::string result_sharding;  // A tuple, for several results.
};

using CustomPartitioner = std::function<absl::StatusOr<CustomDivision>(const CustomCall&)>;

// For the whole process. It replaces any that the target had. Thread-safe.
void RegisterCustomPartitioner(absl::string_view target, CustomPartitioner partitioner);

}  // namespace tenon::partition
