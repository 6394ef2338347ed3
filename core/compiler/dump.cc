#include "core/compiler/dump.h"

#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace tenon {
namespace {

// A program's name is the user's text, and must not steer the path.
std::string AsFileName(absl::string_view name) {
  std::string file(name.substr(0, 64));
  for (char& c : file) c = absl::ascii_isalnum(c) ? c : '_';
  return file.empty() ? "program" : file;
}

absl::Status CannotWrite(const std::string& path) {
  return Invalid(
      "cannot write %s. Set dump_dir (TENON_DUMP_DIR) to a writable folder, or unset it.", path);
}

}  // namespace

absl::Status Dump::Open(absl::string_view program_name) {
  if (parent_.empty()) return absl::OkStatus();
  const Clock::time_point start = Clock::now();
  std::error_code error;
  std::filesystem::create_directories(parent_, error);
  // Creating the folder claims its number, among threads and processes alike.
  for (int number = 0; !error; ++number) {
    folder_ = Format("%s/%s.%d", parent_, AsFileName(program_name), number);
    if (std::filesystem::create_directory(folder_, error)) break;
  }
  step_start_ += Clock::now() - start;
  return error ? CannotWrite(parent_) : absl::OkStatus();
}

void Dump::Step(absl::string_view name) {
  if (parent_.empty()) return;
  const std::chrono::duration<double, std::milli> elapsed = Clock::now() - step_start_;
  timings_ += Format("%-16s%10.3f ms\n", name, elapsed.count());
  step_start_ = Clock::now();
}

void Dump::Step(absl::string_view name, absl::string_view extension,
                absl::FunctionRef<std::string()> print) {
  if (parent_.empty()) return;
  Step(name);
  const std::string form = print();
  if (!form.empty()) Write(Format("%02d-%s.%s", ++files_, name, extension), form);
  step_start_ = Clock::now();
}

void Dump::Objects(absl::Span<const std::string> objects, absl::string_view extension) {
  if (parent_.empty()) return;
  for (size_t i = 0; i < objects.size(); ++i) {
    Write(Format("object-%d.%s", i, extension), objects[i]);
  }
}

absl::Status Dump::Close() {
  if (!parent_.empty()) Write("timings.txt", timings_);
  return status_;
}

void Dump::Write(const std::string& file, absl::string_view text) {
  const std::string path = folder_ + "/" + file;
  std::ofstream stream(path, std::ios::binary);
  stream.write(text.data(), std::ssize(text));
  stream.close();
  if (!stream) status_.Update(CannotWrite(path));
}

}  // namespace tenon
