#include "core/runtime/trace.h"

#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "core/runtime/exception.h"
#include "core/runtime/fork.h"

namespace tenon {
namespace {

constexpr size_t kMaxEvents = 1'000'000;

struct Trace {
  std::mutex mutex;
  bool is_running = false;
  std::vector<TraceEvent> events;
};

std::atomic<bool> takes_new_events = false;

// Never destroyed: a queue may still be running as the process ends.
Trace& TheTrace() {
  static auto* trace = new PerProcess<Trace>([] { return std::make_unique<Trace>(); });
  return trace->get();
}

int ThreadNumber() {
  static std::atomic<int> threads = 0;
  thread_local const int number = ++threads;
  return number;
}

}  // namespace

bool IsTracing() { return takes_new_events.load(std::memory_order_relaxed); }

bool StartTrace() {
  Trace& trace = TheTrace();
  const std::lock_guard lock(trace.mutex);
  if (std::exchange(trace.is_running, true)) return false;
  takes_new_events = true;
  return true;
}

std::vector<TraceEvent> StopTrace() {
  Trace& trace = TheTrace();
  const std::lock_guard lock(trace.mutex);
  trace.is_running = false;
  takes_new_events = false;
  return std::exchange(trace.events, {});
}

int64_t TraceTime() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void AddTraceEvent(absl::string_view name, absl::string_view source, int64_t begin_ns,
                   int64_t end_ns) noexcept {
  CatchExceptions([&] {
    TraceEvent event{std::string(name), std::string(source), ThreadNumber(), begin_ns, end_ns};
    Trace& trace = TheTrace();
    const std::lock_guard lock(trace.mutex);
    if (trace.is_running) trace.events.push_back(std::move(event));
    takes_new_events = trace.is_running && trace.events.size() < kMaxEvents;
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace tenon
