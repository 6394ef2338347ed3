#include "tests/fuzz/mutate_text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/element_type.h"
#include "core/compiler/stablehlo/op_table.h"

namespace tenon::fuzz {
namespace {

constexpr const char* kNumbers[] = {"0",
                                    "1",
                                    "2",
                                    "3",
                                    "4",
                                    "7",
                                    "17",
                                    "64",
                                    "-1",
                                    "?",
                                    "255",
                                    "65537",
                                    "2147483647",
                                    "4294967296",
                                    "1099511627776",
                                    "4611686018427387904",
                                    "9223372036854775807",
                                    "-9223372036854775808"};

// Splits "tensor<2x3xf32>" into "tensor", "<", "2", "x", "3", "x", "f32" and ">".
std::vector<std::string> Words(const std::string& text) {
  std::vector<std::string> words = {""};
  for (const char c : text) {
    const std::string& last = words.back();
    const bool is_letter = absl::ascii_isalpha(c) || c == '_';
    const bool in_name = absl::ascii_isalpha(last[0]) && last != "x";
    const bool continues =
        absl::ascii_isdigit(c) ? in_name || absl::ascii_isdigit(last[0]) : is_letter && in_name;
    if (!continues) words.emplace_back();
    words.back().push_back(c);
  }
  return words;
}

bool IsElementType(const std::string& word) {
  return std::ranges::any_of(AllElementTypes(),
                             [&](const auto& info) { return info.name == word; });
}

// Empty if the word is of no kind that is worth replacing.
std::string Alternative(const std::string& word, std::minstd_rand& random) {
  const auto pick = [&](const auto& list) { return list[random() % std::size(list)]; };
  if (absl::ascii_isdigit(word[0])) return pick(kNumbers);
  if (IsElementType(word)) return std::string(pick(AllElementTypes()).name);
  if (OpKindNamed(word) != OpKind::kUnknown) return std::string(pick(hlo::AllOps()).name);
  return "";
}

}  // namespace

std::string ReplaceWord(const std::string& text, std::minstd_rand& random) {
  std::vector<std::string> words = Words(text);
  for (int tries = 0; tries < 100; ++tries) {
    std::string& chosen = words[random() % words.size()];
    const std::string alternative = Alternative(chosen, random);
    if (alternative.empty()) continue;
    if (random() % 3 != 0) std::ranges::replace(words, std::string(chosen), alternative);
    chosen = alternative;
    break;
  }
  return absl::StrJoin(words, "");
}

}  // namespace tenon::fuzz
