// The outside of a serialized HLO module: telling it from other bytes, and the messages around it.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "core/base/grid.h"

namespace tenon::hlo::proto {

// The HloModuleProto that `bytes` is, or that it wraps: hosts send an HloModuleProtoWithConfig, and
// XLA dumps an HloProto or an HloSnapshot. Only the start is looked at, so it may be damaged.
std::optional<absl::string_view> FindModule(absl::string_view bytes);

// An HloModuleProtoWithConfig of a module that has been read without error.
std::string WithConfig(absl::string_view module, const Grid& grid);

}  // namespace tenon::hlo::proto
