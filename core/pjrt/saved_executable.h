// The stored form of an executable. docs/reliability.md describes it.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tenon {

// Views of bytes that somebody else owns.
struct SavedExecutable {
  absl::string_view source;
  absl::string_view compile_options;
  absl::string_view compiler_id;
  absl::string_view plan;  // Means nothing to a compiler with another id.
};

std::string WriteSavedExecutable(const SavedExecutable& saved);
absl::StatusOr<SavedExecutable> ReadSavedExecutable(absl::string_view bytes);

}  // namespace tenon
