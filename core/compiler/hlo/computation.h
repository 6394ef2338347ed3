// HloComputationProto -> Function.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/hash_table.h"
#include "core/compiler/hlo/message.h"
#include "core/compiler/hlo/shapes.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo::proto {

// The function takes and returns the leaves of the computation's parameters and of its root.
struct Computation {
  Function function;
  std::vector<Tree> parameters;
  std::vector<int> first_arguments;  // Of each parameter.
  bool has_dynamic_parameter = false;
  Tree result;
  bool is_called = false;  // By name. Otherwise it is needed only in its users' regions.
};

// What a module's computations share.
struct ModuleContext {
  std::map<int64_t, Computation> computations;  // By id: those that have been read.
  std::vector<Location> stack_frames;
  std::vector<absl::string_view> payloads;
  HashMap<absl::string_view, std::shared_ptr<const std::string>> files;

  std::shared_ptr<const std::string> File(absl::string_view name);
};

absl::StatusOr<Computation> ReadComputation(const Message& computation, ModuleContext& context);

}  // namespace tenon::hlo::proto
