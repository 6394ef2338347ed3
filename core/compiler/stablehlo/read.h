// Bytes -> Module.
#pragma once

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// The versions of StableHLO whose bytecode can be read: major, minor, patch.
inline constexpr std::array<int64_t, 3> kOldestVersion = {0, 9, 0};
inline constexpr std::array<int64_t, 3> kNewestVersion = {1, 25, 0};

// The newest version of Shardy, whose attributes come mixed with StableHLO.
inline constexpr std::array<int64_t, 3> kNewestShardyVersion = {0, 0, 2};

// Reads bytecode, text or a serialized HLO module, whichever `bytes` holds. The module does not
// refer to `bytes`, and is not to be trusted until it is verified.
absl::StatusOr<Module> Read(absl::string_view bytes);

}  // namespace tenon::hlo
