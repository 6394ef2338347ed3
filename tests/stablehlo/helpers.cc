#include "tests/stablehlo/helpers.h"

#include <filesystem>
#include <fstream>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/print.h"
#include "core/compiler/stablehlo/read.h"
#include "core/compiler/stablehlo/verify.h"

namespace tenon::hlo {
namespace {

std::string Difference(const Attributes& a, const Attributes& b) {
  if (a == b) return "";
  return absl::StrCat(ToString(Attribute::Dictionary(a)), " against ",
                      ToString(Attribute::Dictionary(b)));
}

std::string Difference(const Region& a, const Region& b) {
  if (a.arguments != b.arguments || a.results != b.results || a.ops.size() != b.ops.size()) {
    return "the arguments, results or length of a region";
  }
  for (size_t i = 0; i < a.ops.size(); ++i) {
    const Op& x = a.ops[i];
    const Op& y = b.ops[i];
    if (x.name() != y.name() || x.operands != y.operands || x.results != y.results ||
        x.regions.size() != y.regions.size()) {
      return absl::StrCat(Describe(x), " against ", Describe(y));
    }
    std::string found = Difference(x.attributes, y.attributes);
    for (size_t k = 0; k < x.regions.size() && found.empty(); ++k) {
      found = Difference(x.regions[k], y.regions[k]);
    }
    if (!found.empty()) return absl::StrCat(Describe(x), ": ", found);
  }
  return "";
}

std::string Difference(const Function& a, const Function& b) {
  if (a.name != b.name || a.has_body != b.has_body || a.result_types != b.result_types ||
      a.argument_attributes != b.argument_attributes ||
      a.result_attributes != b.result_attributes) {
    return "the signature";
  }
  if (a.value_types != b.value_types) {
    return absl::StrCat(ToString(a.value_types), " against ", ToString(b.value_types));
  }
  return Difference(a.body, b.body);
}

}  // namespace

std::string ReadFile(const std::string& path) {
  std::ifstream file(std::filesystem::path(TENON_SOURCE_DIR) / path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

absl::Status ReadAndVerify(absl::string_view program) {
  TENON_ASSIGN_OR_RETURN(Module module, Read(program));
  return Verify(module);
}

std::string Difference(const Module& a, const Module& b) {
  if (a.name != b.name || a.functions.size() != b.functions.size()) {
    return "the name or the number of functions";
  }
  for (size_t i = 0; i < a.functions.size(); ++i) {
    const std::string found = Difference(a.functions[i], b.functions[i]);
    if (!found.empty()) return absl::StrCat("@", a.functions[i].name, ": ", found);
  }
  return Difference(a.attributes, b.attributes) + Difference(a.meshes, b.meshes);
}

}  // namespace tenon::hlo
