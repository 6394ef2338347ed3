#include "plugins/vulkan/architecture.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace tenon::vulkan {
namespace {

struct Feature {
  absl::string_view name;
  bool Architecture::* flag;
  bool when_named = true;
};

constexpr Feature kFeatures[] = {
    {"f64", &Architecture::has_f64},
    {"atomic64", &Architecture::has_64_bit_atomics},
    {"atomic_f32", &Architecture::has_f32_atomics},
    {"fma", &Architecture::has_fma},
    {"fma_extension", &Architecture::has_fma_extension},
    {"division", &Architecture::has_exact_division},
    {"subnormals", &Architecture::keeps_subnormals},
    {"rounding", &Architecture::has_rounding_mode},
    {"uncontracted", &Architecture::needs_no_contraction, false},
    {"eager_loads", &Architecture::has_eager_loads},
};

struct Preset {
  absl::string_view name;
  absl::string_view parts;
};

constexpr Preset kPresets[] = {
    {"vulkan", ""},
    {"moltenvk", "subgroup=32:buffer=2048:atomic_f32:fma:uncontracted"},
    {"lavapipe",
     "subgroup=8:buffer=2048:f64:atomic64:atomic_f32:fma:division:rounding:eager_loads:"
     "matrix_f16=8x8x8:matrix_int8=8x8x8"},
};

template <typename Row, size_t kSize>
const Row* Find(const Row (&table)[kSize], absl::string_view name) {
  const Row* row = std::ranges::find(table, name, &Row::name);
  return row == std::end(table) ? nullptr : row;
}

template <typename Row, size_t kSize>
std::string Names(const Row (&table)[kSize]) {
  return absl::StrJoin(table, ", ",
                       [](std::string* text, const Row& row) { absl::StrAppend(text, row.name); });
}

bool IsPowerOfTwo(int number, int least, int most) {
  return number >= least && number <= most && std::has_single_bit<uint32_t>(number);
}

bool ParseShape(absl::string_view text, MatrixShape& shape) {
  const std::vector<absl::string_view> sizes = absl::StrSplit(text, 'x');
  return sizes.size() == 3 && absl::SimpleAtoi(sizes[0], &shape.rows) &&
         absl::SimpleAtoi(sizes[1], &shape.columns) && absl::SimpleAtoi(sizes[2], &shape.depth) &&
         IsUsable(shape);
}

bool ParsePart(absl::string_view part, Architecture& to) {
  if (const Feature* feature = Find(kFeatures, part)) {
    to.*feature->flag = feature->when_named;
    return true;
  }
  const std::pair<absl::string_view, absl::string_view> setting =
      absl::StrSplit(part, absl::MaxSplits('=', 1));
  const auto [key, value] = setting;
  if (key == "subgroup") {
    return absl::SimpleAtoi(value, &to.subgroup_size) && IsPowerOfTwo(to.subgroup_size, 4, 128);
  }
  if (key == "buffer") {
    return absl::SimpleAtoi(value, &to.buffer_mebibytes) && to.buffer_mebibytes > 0;
  }
  if (key == "matrix_f16") return ParseShape(value, to.half_matrix);
  return key == "matrix_int8" && ParseShape(value, to.int8_matrix);
}

absl::Status ParseParts(absl::string_view parts, Architecture& to) {
  for (const absl::string_view part : absl::StrSplit(parts, ':', absl::SkipEmpty())) {
    if (ParsePart(part, to)) continue;
    return Invalid(
        "\"%s\" is no part of a Vulkan architecture: expected subgroup=N (a power of two from 4 to "
        "128), buffer=MEBIBYTES, matrix_f16=MxNxK, matrix_int8=MxNxK, or one of %s",
        absl::Utf8SafeCEscape(part), Names(kFeatures));
  }
  return absl::OkStatus();
}

std::string ShapePart(absl::string_view key, const MatrixShape& shape) {
  if (shape.rows == 0) return "";
  return Format(":%s=%dx%dx%d", key, shape.rows, shape.columns, shape.depth);
}

}  // namespace

bool IsUsable(const MatrixShape& shape) {
  return IsPowerOfTwo(shape.rows, 8, 16) && IsPowerOfTwo(shape.columns, 8, 16) &&
         IsPowerOfTwo(shape.depth, 8, 32);
}

std::string Name(const Architecture& architecture) {
  std::string name = Format("vulkan:subgroup=%d:buffer=%d", architecture.subgroup_size,
                            architecture.buffer_mebibytes);
  for (const Feature& feature : kFeatures) {
    if (architecture.*feature.flag == feature.when_named) absl::StrAppend(&name, ":", feature.name);
  }
  return name + ShapePart("matrix_f16", architecture.half_matrix) +
         ShapePart("matrix_int8", architecture.int8_matrix);
}

absl::StatusOr<Architecture> ParseArchitecture(absl::string_view name) {
  const std::pair<absl::string_view, absl::string_view> halves =
      absl::StrSplit(name, absl::MaxSplits(':', 1));
  const Preset* preset = Find(kPresets, halves.first);
  if (preset == nullptr) {
    return Invalid(
        "\"%s\" is not a Vulkan architecture: expected one of %s, or the architecture that "
        "`devices --verbose` shows for a GPU",
        absl::Utf8SafeCEscape(name), Names(kPresets));
  }
  Architecture architecture;
  TENON_RETURN_IF_ERROR(ParseParts(preset->parts, architecture));
  TENON_RETURN_IF_ERROR(ParseParts(halves.second, architecture));
  return architecture;
}

absl::StatusOr<Architecture> Without(Architecture architecture, absl::string_view features) {
  for (const absl::string_view name : absl::StrSplit(features, ',', absl::SkipWhitespace())) {
    const Feature* feature = Find(kFeatures, absl::StripAsciiWhitespace(name));
    if (feature == nullptr) {
      return Invalid(
          "the option vulkan_without (TENON_VULKAN_WITHOUT) names \"%s\": expected some of %s",
          absl::Utf8SafeCEscape(name), Names(kFeatures));
    }
    architecture.*feature->flag = !feature->when_named;
  }
  architecture.has_fma_extension &= architecture.has_fma;
  return architecture;
}

}  // namespace tenon::vulkan
