// Divides the custom calls for which a host has registered a partitioner.
#pragma once

#include "absl/status/statusor.h"
#include "core/compiler/partition/divide.h"
#include "core/compiler/partition/rule_builder.h"

namespace tenon::partition {

bool HasCustomPartitioner(const hlo::Op& op);

// The rule that the call's `sdy.sharding_rule` states. One that does not suit it ties nothing.
void StatedRule(RuleBuilder& b);

struct CustomBody {
  Division division;
  hlo::Function function;  // Takes and returns tiles, and has no calls.
};

// Asks the partitioner. An error does not name the op.
absl::StatusOr<CustomBody> AskPartitioner(const hlo::Function& function, const hlo::Op& op,
                                          const std::vector<Sharding>& shardings, int64_t devices);

}  // namespace tenon::partition
