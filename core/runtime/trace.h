// Records when each step of an execution ran, for a host's profiler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tenon {

struct TraceEvent {
  std::string name;
  std::string source;
  int thread = 0;        // Numbered from 1, in the order of their first events.
  int64_t begin_ns = 0;  // Since the Unix epoch, as `end_ns` is.
  int64_t end_ns = 0;
};

// There is one trace for the process. Returns false if it is running already.
bool StartTrace();
std::vector<TraceEvent> StopTrace();
// False, too, once the trace has a million events. Only those that have begun are then added.
bool IsTracing();

// An event that lasts as long as this object, which the texts outlive. Next to free with no trace.
class TraceSpan {
 public:
  explicit TraceSpan(absl::string_view name, absl::string_view source = {})
      : name_(name), source_(source), begin_ns_(IsTracing() ? Now() : 0) {}
  ~TraceSpan() {
    if (begin_ns_ != 0) Record();
  }
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;

 private:
  static int64_t Now();
  void Record() const noexcept;

  absl::string_view name_;
  absl::string_view source_;
  int64_t begin_ns_;
};

}  // namespace tenon
