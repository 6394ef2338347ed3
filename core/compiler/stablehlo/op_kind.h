// The ops of ops.inc, as an enumeration.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace tenon {

enum class OpKind : uint8_t {
#define TENON_OP(kind, ...) kind,
#include "core/compiler/stablehlo/ops.inc"
#undef TENON_OP
  kUnknown,  // No verified module has one.
};

// StableHLO's ops have no prefix ("add", "dot_general"), and neither has "call". The other dialects
// keep theirs ("chlo.erf", "sdy.manual_computation"). That of kUnknown is empty.
absl::string_view Name(OpKind kind);
OpKind OpKindNamed(absl::string_view name);

}  // namespace tenon
