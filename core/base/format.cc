#include "core/base/format.h"

#include <new>
#include <utility>

namespace tenon {

std::string FormatSink::Take() { return is_whole_ ? std::move(text_) : throw std::bad_alloc(); }

void AbslFormatFlush(FormatSink* sink, absl::string_view text) noexcept {
  try {
    sink->text_.append(text.data(), text.size());
  } catch (const std::bad_alloc&) {
    sink->is_whole_ = false;
  }
}

}  // namespace tenon
