// All about a GPU and its driver that changes the code for them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tenon::vulkan {

// For one block. Every GPU of a laptop or a desktop has it.
inline constexpr int64_t kSharedBytes = 32 << 10;

// Of a cooperative product. All zeros if there is none.
struct MatrixShape {
  int rows = 0;
  int columns = 0;
  int depth = 0;
};

// Whether the schedule of products can use it.
bool IsUsable(const MatrixShape& shape);

struct Architecture {
  int subgroup_size = 32;
  int buffer_mebibytes = 1024;  // The largest allocation. Vulkan promises this much.
  MatrixShape half_matrix;
  MatrixShape int8_matrix;

  bool has_f64 = false;
  bool has_64_bit_atomics = false;
  bool has_f32_atomics = false;
  bool has_fma = false;              // By the next one, or because GLSL's Fma is known to fuse.
  bool has_fma_extension = false;    // OpFmaKHR, for every float type in use.
  bool has_exact_division = false;   // Vulkan allows 2.5 ULP.
  bool keeps_subnormals = false;     // For every float type in use.
  bool has_rounding_mode = false;    // It can be asked to round to nearest.
  bool needs_no_contraction = true;  // Otherwise it fuses nothing unasked anyway.
  // It makes a load whose address all threads share, even in a branch that none of them takes.
  bool has_eager_loads = false;
};

// Such as "vulkan:subgroup=32:buffer=2048:f64:fma". docs/vulkan.md lists the parts.
std::string Name(const Architecture& architecture);

// Reads that, or the name of a known driver in place of "vulkan".
absl::StatusOr<Architecture> ParseArchitecture(absl::string_view name);

// `features` is the option vulkan_without.
absl::StatusOr<Architecture> Without(Architecture architecture, absl::string_view features);

}  // namespace tenon::vulkan
