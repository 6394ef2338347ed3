// A Profile as text.
#include <algorithm>
#include <filesystem>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/format.h"
#include "core/runtime/allocator.h"
#include "core/runtime/profile.h"

namespace tenon {
namespace {

// Together they fill a screen.
constexpr size_t kMaxSteps = 20;
constexpr size_t kMaxPrograms = 10;
constexpr size_t kMaxHolders = 10;

using Row = std::vector<std::string>;

// The first `numbers` columns are set flush right. A row may be short.
std::string Align(const std::vector<Row>& rows, size_t numbers) {
  std::vector<int> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line +=
          i < numbers ? Format("  %*s", widths[i], row[i]) : Format("  %-*s", widths[i], row[i]);
    }
    // Names come from the program, and must not drive the terminal.
    std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

// The `most` entries that weigh most, the heaviest first.
template <typename Map, typename Weigh>
auto Heaviest(const Map& map, size_t most, Weigh weigh) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  std::ranges::sort(entries, [&](const auto* a, const auto* b) {
    const auto first = weigh(a->second);
    const auto second = weigh(b->second);
    return first != second ? first > second : a->first < b->first;
  });
  entries.resize(std::min(most, entries.size()));
  return entries;
}

std::string Remainder(size_t count, size_t shown) {
  return count > shown ? Format("  and %d more\n", count - shown) : "";
}

double Seconds(const Tally& tally) { return std::chrono::duration<double>(tally.time).count(); }

std::string Time(double seconds) {
  if (seconds >= 1) return Format("%.2f s", seconds);
  return seconds >= 1e-3 ? Format("%.1f ms", seconds * 1e3) : Format("%.1f us", seconds * 1e6);
}

std::string Percent(double part, double whole) {
  return whole > 0 ? Format("%.1f%%", 100 * part / whole) : "-";
}

std::string BillionsPerSecond(double amount, double seconds) {
  return amount > 0 && seconds > 0 ? Format("%.1f", amount / seconds / 1e9) : "-";
}

// From the folder of installed packages, or from the working folder.
std::string ShortSource(absl::string_view source) {
  constexpr absl::string_view kPackages = "-packages/";
  if (const size_t at = source.rfind(kPackages); at != source.npos) {
    return std::string(source.substr(at + kPackages.size()));
  }
  std::error_code error;
  const std::string here = std::filesystem::current_path(error).string();
  if (!error) absl::ConsumePrefix(&source, here + "/");
  return source.empty() ? "-" : std::string(source);
}

std::string PrintSteps(const Profile& profile) {
  const auto seconds_of = [](const Profile::StepTotals& step) { return Seconds(step.calls); };
  double total = 0;
  for (const auto& [key, step] : profile.steps) total += seconds_of(step);
  std::vector<Row> rows = {
      {"time", "share", "calls", "GB/s", "Gop/s", "program", "source", "kernel and ops"}};
  for (const auto* entry : Heaviest(profile.steps, kMaxSteps, seconds_of)) {
    const auto& [key, step] = *entry;
    const double seconds = seconds_of(step);
    rows.push_back({Time(seconds), Percent(seconds, total), absl::StrCat(step.calls.count),
                    BillionsPerSecond(step.cost.bytes_accessed, seconds),
                    BillionsPerSecond(step.cost.flops, seconds), key.program,
                    ShortSource(key.source), key.name});
  }
  return absl::StrCat("Kernels: ", Time(total), "\n", Align(rows, 5),
                      Remainder(profile.steps.size(), kMaxSteps));
}

std::string PrintPrograms(const Profile& profile) {
  const auto seconds_of = [](const Profile::ProgramTotals& program) {
    return Seconds(program.compiles) + Seconds(program.runs);
  };
  Tally compiles;
  for (const auto& [name, program] : profile.programs) compiles += program.compiles;
  std::vector<Row> rows = {{"compile time", "compiles", "run time", "runs", "program"}};
  for (const auto* entry : Heaviest(profile.programs, kMaxPrograms, seconds_of)) {
    const auto& [name, program] = *entry;
    rows.push_back({Time(Seconds(program.compiles)), absl::StrCat(program.compiles.count),
                    Time(Seconds(program.runs)), absl::StrCat(program.runs.count), name});
  }
  return absl::StrCat("Programs: ", Time(Seconds(compiles)), " to compile\n", Align(rows, 4),
                      Remainder(profile.programs.size(), kMaxPrograms));
}

std::string PrintMemory(const Profile& profile) {
  int64_t total = 0;
  for (const auto& [holder, bytes] : profile.bytes_at_peak) total += bytes;
  std::vector<Row> rows = {{"size", "share", "program", "source", "held by"}};
  for (const auto* entry : Heaviest(profile.bytes_at_peak, kMaxHolders, std::identity())) {
    const auto& [holder, bytes] = *entry;
    rows.push_back({FormatBytes(bytes), Percent(bytes, total),
                    holder.program.empty() ? "-" : holder.program, ShortSource(holder.source),
                    holder.name});
  }
  return absl::StrCat("Memory at its peak: ", FormatBytes(total), "\n", Align(rows, 2),
                      Remainder(profile.bytes_at_peak.size(), kMaxHolders));
}

std::string PrintNotes(const Profile& profile) {
  std::string text = profile.notes.empty() ? "" : "\nNotes\n";
  for (const std::string& note : profile.notes) absl::StrAppend(&text, "  ", note, "\n");
  return text;
}

}  // namespace

std::string Print(const Profile& profile, absl::string_view platform) {
  return absl::StrCat("Profile of ", platform, "\n\n", PrintSteps(profile), "\n",
                      PrintPrograms(profile), "\n", PrintMemory(profile), PrintNotes(profile));
}

}  // namespace tenon
