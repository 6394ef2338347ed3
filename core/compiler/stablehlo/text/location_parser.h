// `loc(...)` in text.
#pragma once

#include <memory>
#include <string>

#include "core/base/hash_table.h"
#include "core/compiler/stablehlo/module.h"
#include "core/compiler/stablehlo/text/scanner.h"

namespace tenon::hlo::text {

// Reduces a location to its first file position: in a chain of calls, the innermost one's.
class LocationParser {
 public:
  explicit LocationParser(Scanner& in) : in_(in) {}

  // Consumes a location if one is next. The result is unknown if none is.
  Location Accept();
  void Skip();

 private:
  struct Alias {
    size_t position = 0;  // Of its `loc`.
    bool visited = false;
    Location location;
  };

  Location ReadFilePosition();
  Location Resolve(absl::string_view alias);
  // Aliases may be defined after their uses, so the first use looks for them all.
  void FindAliases();

  Scanner& in_;
  bool found_aliases_ = false;
  int depth_ = 0;
  HashMap<absl::string_view, Alias> aliases_;
  HashMap<std::string, std::shared_ptr<const std::string>> files_;
};

}  // namespace tenon::hlo::text
