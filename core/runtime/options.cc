#include "core/runtime/options.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "os/os.h"

namespace tenon {
namespace {

absl::Status ParseWhole(absl::string_view text, int least, int most, int& number) {
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return absl::OkStatus();
  return Invalid("expected a whole number from %d to %d", least, most);
}

// A host's store takes a timeout as an int of milliseconds.
absl::Status ParseSeconds(absl::string_view text, std::chrono::milliseconds& time) {
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds) || !(seconds >= 1e-3 && seconds <= 2e6)) {
    return Invalid("expected a number of seconds from 0.001 to 2000000");
  }
  time = std::chrono::milliseconds(static_cast<int64_t>(seconds * 1e3));
  return absl::OkStatus();
}

absl::Status ParseBytes(absl::string_view text, int64_t& bytes) {
  const std::string upper = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(text));
  absl::string_view number = upper;
  if (!absl::ConsumeSuffix(&number, "IB")) absl::ConsumeSuffix(&number, "B");
  double unit = 1;
  const size_t power = number.empty() ? number.npos : absl::string_view("KMGT").find(number.back());
  if (power != number.npos) {
    unit = static_cast<double>(int64_t{1024} << 10 * power);
    number.remove_suffix(1);
  }
  double amount = 0;
  if (!absl::SimpleAtod(number, &amount) || !(amount * unit >= 1 && amount * unit < 0x1p63)) {
    return Invalid("expected a positive number of bytes, such as 1048576, 512M or 1.5G");
  }
  bytes = static_cast<int64_t>(amount * unit);
  return absl::OkStatus();
}

absl::Status ParseFraction(absl::string_view text, double& fraction) {
  if (absl::SimpleAtod(text, &fraction) && fraction > 0) return absl::OkStatus();
  return Invalid("expected a positive fraction, such as 0.5");
}

absl::Status ParseSwitch(absl::string_view text, bool& value) {
  return absl::SimpleAtob(text, &value) ? absl::OkStatus() : Invalid("expected 0 or 1");
}

absl::Status ParseSubnormals(absl::string_view text, bool& flushes) {
  flushes = text == "flush";
  return flushes || text == "keep" ? absl::OkStatus() : Invalid("expected keep or flush");
}

absl::Status ParseProducts(absl::string_view text, bool& prefers_tf32) {
  prefers_tf32 = text == "tf32";
  return prefers_tf32 || text == "exact" ? absl::OkStatus() : Invalid("expected exact or tf32");
}

absl::Status ParseGraphs(absl::string_view text, std::optional<bool>& graphs) {
  if (text == "auto") return absl::OkStatus();
  graphs = text == "on";
  if (text == "on" || text == "off" || absl::SimpleAtob(text, &*graphs)) return absl::OkStatus();
  return Invalid("expected auto, on or off");
}

absl::Status ParseCollectives(absl::string_view text, std::optional<bool>& by_library) {
  if (text == "auto") return absl::OkStatus();
  by_library = text == "library";
  if (text == "library" || text == "ordered") return absl::OkStatus();
  return Invalid("expected auto, ordered or library");
}

absl::Status ParseDevices(absl::string_view text, std::vector<int>& devices) {
  if (text == "all") return absl::OkStatus();
  for (const absl::string_view entry : absl::StrSplit(text, ',')) {
    int device = 0;
    if (!absl::SimpleAtoi(entry, &device) || device < 0) {
      return Invalid("expected all, or a list of numbers such as 0,2");
    }
    devices.push_back(device);
  }
  return absl::OkStatus();
}

absl::Status ParseText(absl::string_view text, std::string& value) {
  value = std::string(text);
  return absl::OkStatus();
}

// No shell has expanded a tilde that comes from a manifest or from a host's code.
absl::Status ParsePath(absl::string_view text, std::string& path) {
  if (!absl::ConsumePrefix(&text, "~")) return ParseText(text, path);
  const std::string home = os::Variable("HOME");
  if (!home.starts_with('/') || !(text.empty() || text.front() == '/')) {
    return Invalid("only a lone ~ is expanded, and only if HOME is set: give the path in full");
  }
  path = home + std::string(text);
  return absl::OkStatus();
}

// The host may change its working directory later.
absl::Status ParseCacheDir(absl::string_view text, std::string& folder) {
  TENON_RETURN_IF_ERROR(ParsePath(text, folder));
  std::error_code empty_on_error;
  folder = text == "off" ? "" : std::filesystem::absolute(folder, empty_on_error);
  return absl::OkStatus();
}

absl::Status ParseCacheLimit(absl::string_view text, Options& options) {
  if (text != "0") return ParseBytes(text, options.cache_limit);
  options.cache_dir.clear();
  return absl::OkStatus();
}

std::string DefaultCacheDir() {
  if (const std::string cache = os::Variable("XDG_CACHE_HOME"); cache.starts_with('/')) {
    return cache + "/tenon";
  }
  // Under sudo, HOME can be another user's, who could not use the folders made there.
  const std::string home = os::Variable("HOME");
  struct stat status;
  const bool is_ours =
      home.starts_with('/') && stat(home.c_str(), &status) == 0 && status.st_uid == geteuid();
  return is_ours ? home + "/" + os::kDefaultFolders.user_cache + "/tenon" : "";
}

struct OptionInfo {
  const char* name;
  absl::Status (*parse)(absl::string_view text, Options& options);
};

constexpr OptionInfo kOptions[] = {
    {"threads", [](auto text, auto& to) { return ParseWhole(text, 1, kMaxThreads, to.threads); }},
    {"cpu_devices",
     [](auto text, auto& to) { return ParseWhole(text, 1, kMaxCpuDevices, to.cpu_devices); }},
    {"cpu_cores",
     [](auto text, auto& to) { return ParseWhole(text, 1, kMaxThreads, to.cpu_cores.emplace()); }},
    {"cpu_features", [](auto text, auto& to) { return ParseText(text, to.cpu_features); }},
    {"matrix_units", [](auto text, auto& to) { return ParseText(text, to.matrix_units); }},
    {"memory_limit",
     [](auto text, auto& to) { return ParseBytes(text, to.memory_limit.emplace()); }},
    {"memory_fraction",
     [](auto text, auto& to) { return ParseFraction(text, to.memory_fraction.emplace()); }},
    {"cache_dir", [](auto text, auto& to) { return ParseCacheDir(text, to.cache_dir); }},
    {"cache_limit", [](auto text, auto& to) { return ParseCacheLimit(text, to); }},
    {"cublas", [](auto text, auto& to) { return ParsePath(text, to.cublas); }},
    {"f32_products", [](auto text, auto& to) { return ParseProducts(text, to.prefers_tf32); }},
    {"graphs", [](auto text, auto& to) { return ParseGraphs(text, to.graphs); }},
    {"visible_devices", [](auto text, auto& to) { return ParseDevices(text, to.visible_devices); }},
    {"vulkan_software", [](auto text, auto& to) { return ParseSwitch(text, to.vulkan_software); }},
    {"vulkan_without", [](auto text, auto& to) { return ParseText(text, to.vulkan_without); }},
    {"dump_dir", [](auto text, auto& to) { return ParsePath(text, to.dump_dir); }},
    {"optimize", [](auto text, auto& to) { return ParseSwitch(text, to.optimize); }},
    {"verify", [](auto text, auto& to) { return ParseSwitch(text, to.verify); }},
    {"subnormals",
     [](auto text, auto& to) { return ParseSubnormals(text, to.flushes_subnormals); }},
    {"await_callbacks", [](auto text, auto& to) { return ParseSwitch(text, to.await_callbacks); }},
    {"reported_name", [](auto text, auto& to) { return ParseText(text, to.reported_name); }},
    {"num_nodes", [](auto text, auto& to) { return ParseWhole(text, 1, kMaxNodes, to.num_nodes); }},
    {"node_id",
     [](auto text, auto& to) { return ParseWhole(text, 0, to.num_nodes - 1, to.node_id); }},
    {"collectives",
     [](auto text, auto& to) { return ParseCollectives(text, to.library_collectives); }},
    {"collective_timeout",
     [](auto text, auto& to) { return ParseSeconds(text, to.collective_timeout); }},
    {"collective_interface",
     [](auto text, auto& to) { return ParseText(text, to.collective_interface); }},
};

}  // namespace

absl::StatusOr<Options> ReadOptions(const std::map<std::string, std::string>& given) {
  Options options{.threads = std::min(os::UsableCpus(), kMaxThreads),
                  .cache_dir = DefaultCacheDir()};
  for (const OptionInfo& option : kOptions) {
    std::string source = "TENON_" + absl::AsciiStrToUpper(option.name);
    std::string text = os::Variable(source);
    if (const auto found = given.find(option.name); found != given.end()) {
      source = Format("the option %s", option.name);
      text = found->second;
    }
    if (text.empty()) continue;
    if (const absl::Status status = option.parse(text, options); !status.ok()) {
      return Invalid("%s is \"%s\": %s", source, absl::Utf8SafeCEscape(text), status.message());
    }
  }
  return options;
}

}  // namespace tenon
