// Writes the forms of one program, and the time that each step took, to a folder of their own.
#pragma once

#include <chrono>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tenon {

class Dump {
 public:
  // With an empty `parent`, nothing is printed or written.
  explicit Dump(std::string parent) : parent_(std::move(parent)) {}

  // Makes a new folder, with the program's name in its own.
  absl::Status Open(absl::string_view program_name);

  // Notes the time since the last step, and writes the form that this one left, if it has one, to
  // a file named after it. Printing is not timed.
  void Step(absl::string_view name);
  void Step(absl::string_view name, absl::string_view extension,
            absl::FunctionRef<std::string()> print);

  // Writes the code, as the device will get it.
  void Objects(absl::Span<const std::string> objects, absl::string_view extension);

  // Writes the timings, and reports the first file that could not be written.
  absl::Status Close();

 private:
  using Clock = std::chrono::steady_clock;

  void Write(const std::string& file, absl::string_view text);

  std::string parent_;
  std::string folder_;
  std::string timings_;
  int files_ = 0;
  absl::Status status_;
  Clock::time_point step_start_ = Clock::now();
};

}  // namespace tenon
