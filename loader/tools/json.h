// JSON, as the tools write it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "loader/tools/terminal.h"

namespace tenon::tools {

using Json = nlohmann::ordered_json;

// Paths and plugins' messages need not be UTF-8, and JSON must be.
inline std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// A value for the terminal: a string without its quotes.
inline std::string Text(const Json& value) {
  return Printable(value.is_string() ? value.get<std::string>() : Dump(value));
}

}  // namespace tenon::tools
