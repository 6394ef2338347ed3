#include "loader/tools/device_report.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "loader/host.h"
#include "loader/tools/child.h"
#include "loader/tools/json.h"
#include "loader/tools/terminal.h"

namespace tenon::tools {
namespace {

using Row = std::vector<std::string>;

// In bytes; null if the plugin does not say.
Json MemoryLimit(const PJRT_Api* api, const host::Device& device) {
  try {
    const auto stats = TENON_PJRT_CALL(api, PJRT_Device_MemoryStats, .device = device.get());
    return stats.bytes_limit_is_set ? Json(stats.bytes_limit) : Json();
  } catch (const host::Error&) {
    return nullptr;
  }
}

Json DescribeDevice(const PJRT_Api* api, const host::Device& device) {
  Json attributes = Json::object();
  for (const auto& [name, value] : device.attributes()) {
    attributes[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return {{"id", device.id()},
          {"kind", device.kind()},
          {"memory_limit", MemoryLimit(api, device)},
          {"attributes", attributes}};
}

// Runs in the child. Returns the fields that only the plugin can fill in.
std::string AskPlugin(const host::PluginInfo& plugin) {
  try {
    // Kept to the end of the process: a plugin that hangs as it shuts down still has its devices.
    static const host::Client client(plugin.path());
    Json devices = Json::array();
    for (const host::Device& device : client.devices())
      devices.push_back(DescribeDevice(client.api(), device));
    const PJRT_Api_Version& pjrt = client.api()->pjrt_api_version;
    return Dump({{"version", client.platform_version()},
                 {"pjrt_version",
                  std::to_string(pjrt.major_version) + "." + std::to_string(pjrt.minor_version)},
                 {"devices", devices}});
  } catch (const std::exception& exception) {
    return Dump({{"error", exception.what()}});
  }
}

Json DescribePlugin(const host::PluginInfo& plugin, std::chrono::seconds timeout) {
  Json description = {
      {"name", plugin.name},
      {"path", plugin.library_path.empty() ? plugin.manifest_path : plugin.library_path},
      {"manifest", plugin.manifest_path.empty() ? Json() : Json(plugin.manifest_path)},
      {"priority", plugin.priority},
      {"version", nullptr},
      {"pjrt_version", nullptr},
      {"error", nullptr},
      {"devices", Json::array()},
  };
  try {
    description.update(Json::parse(RunInChild([&] { return AskPlugin(plugin); }, timeout)));
  } catch (const host::Error& error) {
    description["error"] = error.what();
  }
  return description;
}

std::string FormatMemory(const Json& bytes) {
  if (bytes.is_null()) return "-";
  const bool large = bytes.get<int64_t>() >= 1 << 30;
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << bytes.get<double>() / (large ? 1 << 30 : 1 << 20)
       << (large ? " GiB" : " MiB");
  return text.str();
}

// The last cell of a row runs on, and widens no column.
std::string FormatRows(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text += row[i] + std::string(widths[i] - row[i].size() + 2, ' ');
    text += row.back() + "\n";
  }
  return text;
}

std::string FormatTable(const Json& plugins) {
  if (plugins.empty()) {
    return "No plugin was found. Add a plugin's folder to TENON_PLUGIN_PATH; `devices --verbose` "
           "lists the places searched.\n";
  }
  std::vector<Row> rows = {{"PLATFORM", "ID", "KIND", "MEMORY"}};
  for (const Json& plugin : plugins) {
    const std::string name = Text(plugin["name"]);
    if (!plugin["error"].is_null())
      rows.push_back({name, "-", "unavailable: " + Text(plugin["error"])});
    for (const Json& device : plugin["devices"]) {
      rows.push_back(
          {name, Text(device["id"]), Text(device["kind"]), FormatMemory(device["memory_limit"])});
    }
  }
  return FormatRows(rows);
}

std::string FormatDetails(const Json& plugin) {
  std::string text = Text(plugin["name"]) + "\n";
  for (const std::string key : {"path", "manifest", "priority", "version", "pjrt_version"}) {
    if (!plugin[key].is_null()) text += "  " + key + ": " + Text(plugin[key]) + "\n";
  }
  for (const Json& device : plugin["devices"]) {
    for (const auto& attribute : device["attributes"].items()) {
      text += "  device " + Text(device["id"]) + " " + Printable(attribute.key()) + ": " +
              Text(attribute.value()) + "\n";
    }
  }
  return text;
}

}  // namespace

std::string ReportDevices(const ReportOptions& options) {
  const host::Discovery discovery = host::Discover();
  Json plugins = Json::array();
  for (const host::PluginInfo& plugin : discovery.plugins) {
    plugins.push_back(DescribePlugin(plugin, std::chrono::seconds(options.timeout_seconds)));
  }
  if (options.json) {
    Json report = {{"plugins", plugins}};
    if (options.verbose) report["search"] = discovery.log;
    return Dump(report, 2) + "\n";
  }
  std::string text;
  if (options.verbose) {
    for (const std::string& line : discovery.log) text += Printable(line) + "\n";
    for (const Json& plugin : plugins) text += "\n" + FormatDetails(plugin);
    text += "\n";
  }
  return text + FormatTable(plugins);
}

}  // namespace tenon::tools
