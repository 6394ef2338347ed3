// Which frame of a traceback stands for an op.
#pragma once

#include "absl/strings/match.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// Whether the place is known, and lies neither in an installed package nor in Python itself.
inline bool IsInUserCode(const Location& location) {
  if (location.file == nullptr) return location.known();
  return location.known() && !absl::StrContains(*location.file, "-packages/") &&
         !location.file->starts_with("<frozen ");
}

// The innermost frame of the user's own code, or else the innermost that is known.
inline Location NearerToUser(const Location& callee, const Location& caller) {
  return !callee.known() || (!IsInUserCode(callee) && IsInUserCode(caller)) ? caller : callee;
}

}  // namespace tenon::hlo
