// The options of a client. docs/options.md describes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tenon {

inline constexpr int kMaxThreads = 4096;
inline constexpr int kMaxCpuDevices = 4096;
inline constexpr int kMaxNodes = 1 << 16;

struct Options {
  int threads = 1;
  int cpu_devices = 1;
  std::optional<int> cpu_cores;  // None for the machine's.
  std::string cpu_features = "native";
  std::string matrix_units = "native";
  std::optional<int64_t> memory_limit;
  std::optional<double> memory_fraction;
  std::string cache_dir;  // Absolute, or empty for no cache.
  int64_t cache_limit = 256 << 20;
  std::string cublas;
  std::optional<bool> graphs;        // None leaves it to the plugin.
  std::vector<int> visible_devices;  // Empty for all.
  bool vulkan_software = false;
  std::string vulkan_without;
  std::string dump_dir;
  bool optimize = true;
  bool verify = false;
  bool flushes_subnormals = false;
  bool prefers_tf32 = false;
  bool await_callbacks = false;
  std::string reported_name;  // Empty for the plugin's own.

  int node_id = 0;  // This process, among `num_nodes`.
  int num_nodes = 1;
  std::chrono::milliseconds collective_timeout = std::chrono::minutes(5);
  std::string collective_interface;
  std::optional<bool> library_collectives;  // None leaves it to the size and the kind of the job.
};

// Takes each option from `given`, or else from its TENON_* variable, or else its default. Other
// names are ignored, because hosts send the same options to every plugin.
absl::StatusOr<Options> ReadOptions(const std::map<std::string, std::string>& given);

}  // namespace tenon
