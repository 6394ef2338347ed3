// printf for strings.
#pragma once

#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"

namespace tenon {

// Abseil writes the text from a destructor, where a failed allocation would end the process.
class FormatSink {
 public:
  // Throws if there was no memory for some of the text.
  std::string Take();

 private:
  friend void AbslFormatFlush(FormatSink* sink, absl::string_view text) noexcept;

  std::string text_;
  bool is_whole_ = true;
};

// Use it in place of absl::StrFormat.
template <typename... Args>
std::string Format(const absl::FormatSpec<Args...>& format, const Args&... args) {
  FormatSink sink;
  absl::Format(&sink, format, args...);
  return sink.Take();
}

}  // namespace tenon
