#include "loader/manifest.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

namespace tenon::loader {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kMaxManifestBytes = 1 << 20;
constexpr int kMaxDepth = 256;

// What is wrong with a manifest. Line 0 stands for the file as a whole.
struct Fault {
  int line;
  std::string cause;
};

struct Document {
  Json root;
  std::map<std::string, int> key_lines;     // Of the outermost object's keys.
  std::map<std::string, int> option_lines;  // Of the keys of "create_options".
};

std::string Quoted(const std::string& text) { return '"' + text + '"'; }

std::string ReadText(const fs::path& path) {
  std::error_code error;
  // Opening a pipe would wait for a writer.
  if (!fs::is_regular_file(path, error))
    throw Fault{0, error ? error.message() : "not a regular file"};
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw Fault{0, error.message()};
  if (size > kMaxManifestBytes) {
    throw Fault{
        0, "the file has " + std::to_string(size) + " bytes; the limit for a manifest is 1 MiB"};
  }
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), size)) {
    throw Fault{0, std::generic_category().message(errno)};
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Fault{0, "the file is in UTF-16; save it as UTF-8"};
  }
  return text;
}

// The parser's message, less its own error number and position.
std::string Cause(const Json::exception& exception) {
  const std::string message = exception.what();
  if (message.find("empty input") != std::string::npos) return "unexpected end of input";
  const size_t dash = message.find(" - ");
  std::string cause = message.substr(dash != std::string::npos ? dash + 3 : message.find("] ") + 2);
  if (cause.starts_with("unexpected '}'; expected string") ||
      cause.starts_with("unexpected ']'; expected '['")) {
    cause += ". JSON allows no comma after the last item";
  }
  return cause;
}

Document Parse(const std::string& text) {
  std::istringstream stream(text);
  size_t counted = 0;
  int line = 1;
  // The line of the last character that the parser has taken.
  const auto current_line = [&] {
    const size_t taken = stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted + 1 < taken; ++counted) line += text[counted] == '\n';
    return line;
  };

  Document document;
  bool in_options = false;
  const auto note_key = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxDepth) throw Fault{current_line(), "values are nested more than 256 deep"};
    if (event != Json::parse_event_t::key) return true;
    const auto& key = parsed.get_ref<const std::string&>();
    if (depth == 1) in_options = key == "create_options";
    if (depth != 1 && !(depth == 2 && in_options)) return true;
    auto& lines = depth == 1 ? document.key_lines : document.option_lines;
    const auto [first, is_new] = lines.emplace(key, current_line());
    if (is_new) return true;
    throw Fault{current_line(), Quoted(key) + " is already set on line " +
                                    std::to_string(first->second) + "; keep one of the two"};
  };
  try {
    document.root =
        Json::parse(stream, note_key, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& exception) {
    throw Fault{current_line(), "not valid JSON: " + Cause(exception)};
  }
  return document;
}

template <typename Integer>
bool Holds(const Json& value) {
  using Limits = std::numeric_limits<Integer>;
  if (value.is_number_float()) {  // Some writers spell 100 as 100.0.
    const double real = value.get<double>();
    return real == std::trunc(real) && std::abs(real) < -static_cast<double>(Limits::min());
  }
  if (value.is_number_unsigned()) return value.get<uint64_t>() <= Limits::max();
  return value.is_number_integer() && value.get<int64_t>() >= Limits::min();
}

std::string TextOf(const std::string& key, const Json& value, int line) {
  if (!value.is_string())
    throw Fault{line, Quoted(key) + " must be a string; found " + value.type_name()};
  std::string text = value.get<std::string>();
  if (text.empty()) throw Fault{line, Quoted(key) + " is empty"};
  if (text.find('\0') != std::string::npos) throw Fault{line, Quoted(key) + " holds a zero byte"};
  return text;
}

host::Value OptionValue(const std::string& key, const Json& value, int line) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer() && Holds<int64_t>(value)) return value.get<int64_t>();
  if (value.is_number_float() &&
      std::abs(value.get<double>()) <= std::numeric_limits<float>::max()) {
    return value.get<float>();
  }
  if (value.is_array() && std::all_of(value.begin(), value.end(), Holds<int64_t>)) {
    return value.get<std::vector<int64_t>>();
  }
  throw Fault{line, "the option " + Quoted(key) +
                        " must be a string, a boolean, a 64-bit integer, a list of such integers "
                        "or a 32-bit float"};
}

// Links are followed, so that a link to a manifest is enough to install a plugin.
fs::path FolderOf(const fs::path& manifest) {
  std::error_code error;
  const fs::path file = fs::canonical(manifest, error);
  if (error) throw Fault{0, "cannot find the file's folder: " + error.message()};
  return file.parent_path();
}

void Interpret(const Document& document, Manifest& manifest) {
  const Json& root = document.root;
  if (!root.is_object())
    throw Fault{1, std::string("a manifest is a JSON object; found ") + root.type_name()};
  // First, so that a manifest with another fault is still known by its name.
  if (root.contains("name")) {
    const int line = document.key_lines.at("name");
    const std::string name = TextOf("name", root["name"], line);
    if (name.find('/') != std::string::npos) throw Fault{line, "\"name\" may not contain a slash"};
    manifest.name = name;
  }
  for (const auto& [key, line] : document.key_lines) {
    const Json& value = root[key];
    if (key == "library_path") {
      manifest.library = FolderOf(manifest.path) / TextOf(key, value, line);
    } else if (key == "priority") {
      if (!Holds<int>(value))
        throw Fault{line, "\"priority\" must be a 32-bit integer, such as 100"};
      manifest.priority = value.get<int>();
    } else if (key == "create_options") {
      if (!value.is_object())
        throw Fault{line, Quoted(key) + " must be an object; found " + value.type_name()};
      for (const auto& [option, option_line] : document.option_lines) {
        manifest.create_options[option] = OptionValue(option, value[option], option_line);
      }
    } else if (key != "name") {
      manifest.unknown_keys.push_back(key);
    }
  }
  if (manifest.library.empty()) {
    throw Fault{1,
                "\"library_path\" is missing; set it to the plugin's library, which may be "
                "relative to the manifest"};
  }
}

}  // namespace

Manifest ReadManifest(const fs::path& path) {
  Manifest manifest = {.name = path.stem(), .path = path};
  try {
    Interpret(Parse(ReadText(path)), manifest);
  } catch (const Fault& fault) {
    const std::string line = fault.line > 0 ? ":" + std::to_string(fault.line) : "";
    return {
        .name = manifest.name, .path = path, .error = path.string() + line + ": " + fault.cause};
  }
  return manifest;
}

}  // namespace tenon::loader
