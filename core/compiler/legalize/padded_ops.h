// What each op does about padding, and the sizes that it gives its results.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/compiler/legalize/padded_builder.h"

namespace tenon::hlo {

// Changes a verified `op` so that padding reaches none of its results' elements, and returns the
// sizes that all its results share. What `builder` emits comes before the op.
absl::StatusOr<Sizes> AdaptToPadding(Op& op, const std::vector<Sizes>& operands,
                                     PaddedBuilder& builder);

}  // namespace tenon::hlo
