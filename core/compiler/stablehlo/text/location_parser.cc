#include "core/compiler/stablehlo/text/location_parser.h"

#include "core/base/limits.h"
#include "core/compiler/stablehlo/locations.h"

namespace tenon::hlo::text {

void LocationParser::Skip() {
  if (!in_.AcceptWord("loc")) return;
  if (in_.Peek() != '(') in_.FailExpecting("`(`");
  in_.SkipBrackets();
}

Location LocationParser::Accept() {
  const size_t start = in_.Position();
  Skip();
  const size_t end = in_.Position();
  Location location;
  in_.Seek(start);
  while (in_.Position() < end && !IsInUserCode(location)) {
    if (in_.Peek() == '"') {
      location = NearerToUser(location, ReadFilePosition());
    } else if (in_.Peek() == '#') {
      location = NearerToUser(location, Resolve(in_.Name("#")));
    } else {
      in_.SkipToken();
    }
  }
  in_.Seek(end);
  return location;
}

// A string with no line after it is only a name.
Location LocationParser::ReadFilePosition() {
  const std::string name = in_.String();
  if (!in_.Accept(":")) return {};
  std::shared_ptr<const std::string>& file = files_[name];
  if (file == nullptr) file = std::make_shared<const std::string>(name);
  return {.file = file, .line = in_.Integer(), .column = in_.Accept(":") ? in_.Integer() : 0};
}

Location LocationParser::Resolve(absl::string_view name) {
  const size_t resume = in_.Position();
  if (!found_aliases_) FindAliases();
  const auto found = aliases_.find(name);
  Location location;
  if (found != aliases_.end() && depth_ < kMaxNestingDepth) {
    Alias& alias = found->second;
    if (!alias.visited) {
      alias.visited = true;  // Unknown, if it turns out to contain itself.
      in_.Seek(alias.position);
      ++depth_;
      alias.location = Accept();
      --depth_;
    }
    location = alias.location;
  }
  in_.Seek(resume);
  return location;
}

void LocationParser::FindAliases() {
  found_aliases_ = true;
  in_.Seek(0);
  while (!in_.AtEnd()) {
    if (!in_.Accept("#")) {
      in_.SkipToken();
      continue;
    }
    const absl::string_view name = in_.PeekWord();
    if (name.empty()) continue;
    in_.SkipToken();
    if (!in_.Accept("=") || in_.PeekWord() != "loc") continue;
    aliases_[name].position = in_.Position();
    Skip();
  }
}

}  // namespace tenon::hlo::text
