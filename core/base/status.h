// Errors: constructors that format, and early returns.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/format.h"

namespace tenon {

// The caller's input is wrong.
template <typename... Args>
absl::Status Invalid(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(Format(format, args...));
}

// The input is valid, and Tenon cannot handle it.
template <typename... Args>
absl::Status Unimplemented(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::UnimplementedError(Format(format, args...));
}

// One of Tenon's own invariants is broken.
template <typename... Args>
absl::Status Internal(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InternalError(Format(format, args...));
}

// The same error with "`context`: " before its message. OK stays OK.
inline absl::Status WithContext(const absl::Status& status, absl::string_view context) {
  if (status.ok()) return status;
  return {status.code(), Format("%s: %s", context, status.message())};
}

}  // namespace tenon

#define TENON_RETURN_IF_ERROR(...)                                                          \
  do {                                                                                      \
    if (absl::Status tenon_status = (__VA_ARGS__); !tenon_status.ok()) return tenon_status; \
  } while (false)

#define TENON_CONCAT_INNER(a, b) a##b
#define TENON_CONCAT(a, b) TENON_CONCAT_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TENON_ASSIGN_OR_RETURN_INNER(holder, target, ...) \
  auto holder = (__VA_ARGS__);                            \
  if (!holder.ok()) return std::move(holder).status();    \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define TENON_ASSIGN_OR_RETURN(target, ...) \
  TENON_ASSIGN_OR_RETURN_INNER(TENON_CONCAT(tenon_result_, __LINE__), target, __VA_ARGS__)
