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

// The present, as events give it.
int64_t TraceTime();
// Adds an event of the calling thread, if a trace is running.
void AddTraceEvent(absl::string_view name, absl::string_view source, int64_t begin_ns,
                   int64_t end_ns) noexcept;

// An event that lasts as long as this object, which the texts outlive. Next to free with no trace.
class TraceSpan {
 public:
  explicit TraceSpan(absl::string_view name, absl::string_view source = {})
      : name_(name), source_(source), begin_ns_(IsTracing() ? TraceTime() : 0) {}
  ~TraceSpan() {
    if (begin_ns_ != 0) AddTraceEvent(name_, source_, begin_ns_, TraceTime());
  }
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;

 private:
  absl::string_view name_;
  absl::string_view source_;
  int64_t begin_ns_;
};

}  // namespace tenon
