#include "core/runtime/work_queue.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "core/runtime/exception.h"
#include "core/runtime/spin.h"

namespace tenon {
namespace {

using Clock = std::chrono::steady_clock;

// With one job running and one waiting, the device never idles.
constexpr int kMinDepth = 2;
// A host that is interrupted still has to wait for what it has queued.
constexpr std::chrono::seconds kMaxQueuedTime{1};
// A host sleeps through short jobs for this long, since waking it for each would slow both threads.
constexpr std::chrono::milliseconds kMinSleep{10};

}  // namespace

struct WorkQueue::State {
  struct Entry {
    Job job;
    Event done;
  };

  // Of the calling thread, if it is a queue's.
  static inline thread_local State* served = nullptr;
  static inline thread_local bool is_in_job = false;

  int max_depth = kMinDepth;
  std::mutex mutex;
  std::condition_variable changed;  // An entry may have become able to start.
  std::condition_variable progressed;
  std::deque<Entry> entries;        // Not yet started.
  std::atomic<int> unfinished = 0;  // Jobs that have not returned.
  int unsettled = 0;                // Jobs whose events have not called everyone back.
  int64_t held_bytes = 0;           // Of the unsettled jobs.
  int watchers = 0;                 // Threads that want to hear of every job that settles.
  Clock::duration last_job_time{1};
  Clock::time_point last_push;
  bool closing = false;

  void Serve() {
    served = this;
    while (AwaitEntry()) RunNext();
  }

  // Needs `mutex` held.
  std::deque<Entry>::iterator FindStartable() {
    return std::ranges::find_if(entries, [&](const Entry& entry) {
      return (entry.job.may_overtake || &entry == &entries.front()) &&
             std::ranges::all_of(entry.job.prerequisites, &Event::IsReady);
    });
  }

  bool AwaitEntry() {
    SpinUntil(Spin::kYielding, [&] { return unfinished > 0; });
    std::unique_lock lock(mutex);
    changed.wait(lock,
                 [&] { return entries.empty() ? closing : FindStartable() != entries.end(); });
    return !entries.empty();
  }

  std::optional<Entry> Take() {
    const std::lock_guard lock(mutex);
    const auto found = FindStartable();
    if (found == entries.end()) return std::nullopt;
    Entry entry = std::move(*found);
    entries.erase(found);
    return entry;
  }

  // Returns whether a job could start.
  bool RunNext() {
    std::optional<Entry> entry = Take();
    if (!entry) return false;
    Event::WorkWhileAwaiting(nullptr);
    is_in_job = true;
    const Clock::time_point start = Clock::now();
    absl::Status status = CatchExceptions(entry->job.run);
    const Clock::duration time = Clock::now() - start;
    entry->job.run = nullptr;
    is_in_job = false;
    --unfinished;
    // A host's callback may start more work and wait for it.
    Event::WorkWhileAwaiting([] { return served->RunNext(); });
    entry->done.Set(std::move(status));
    Settle(entry->job, time);
    return true;
  }

  void Settle(const Job& job, Clock::duration time) {
    const std::lock_guard lock(mutex);
    --unsettled;
    held_bytes -= job.held_bytes;
    last_job_time = std::max(time, Clock::duration(1));
    if (watchers > 0 || IsHalfEmpty()) progressed.notify_all();
  }

  void Wake() {
    const std::lock_guard lock(mutex);
    changed.notify_one();
  }

  // These need `mutex` held.
  int Depth() const {
    return std::clamp<int64_t>(kMaxQueuedTime / last_job_time, kMinDepth, max_depth);
  }
  bool IsHalfEmpty() const { return unsettled <= Depth() / 2; }
  void Watch(std::unique_lock<std::mutex>& lock, absl::FunctionRef<bool()> holds) {
    ++watchers;
    progressed.wait(lock, holds);
    --watchers;
  }
};

WorkQueue::WorkQueue(int max_depth) : state_(std::make_shared<State>()) {
  state_->max_depth = max_depth;
}

WorkQueue::~WorkQueue() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(state_->mutex);
    state_->closing = true;
  }
  state_->changed.notify_one();
  if (State::served != nullptr) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

Event WorkQueue::Push(Job job, Event done) {
  for (const Event& prerequisite : job.prerequisites) {
    prerequisite.OnReady([state = state_](const absl::Status&) { state->Wake(); });
  }
  {
    const std::lock_guard lock(state_->mutex);
    if (!thread_.joinable()) thread_ = std::thread([state = state_] { state->Serve(); });
    state_->entries.push_back({std::move(job), done});
    ++state_->unfinished;
    ++state_->unsettled;
    state_->last_push = Clock::now();
    state_->held_bytes += state_->entries.back().job.held_bytes;
  }
  state_->changed.notify_one();
  return done;
}

bool WorkQueue::IsIdle() const { return state_->unfinished == 0; }

Event WorkQueue::WhenIdle() { return IsIdle() ? Event() : Push({.run = absl::OkStatus}); }

bool WorkQueue::IsCalledFromJob() const {
  return State::served == state_.get() && State::is_in_job;
}

void WorkQueue::WaitForRoom(int64_t most_held_bytes) {
  if (State::served != nullptr) return;
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  if (state.unsettled >= state.Depth()) {
    // Two jobs end for the one that is added, and the host is soon back to handle its signals.
    // Counted from the last push, the sleeps for a program's several devices overlap.
    const auto sleep = std::max<Clock::duration>(2 * state.last_job_time, kMinSleep);
    state.progressed.wait_until(lock, state.last_push + sleep, [&] { return state.IsHalfEmpty(); });
  }
  state.Watch(lock, [&] {
    return state.unsettled < kMinDepth ||
           (state.unsettled < state.max_depth && state.held_bytes <= most_held_bytes);
  });
}

void WorkQueue::WaitUntil(absl::FunctionRef<bool()> holds) {
  if (State::served != nullptr) return;
  std::unique_lock lock(state_->mutex);
  state_->Watch(lock, [&] { return state_->unsettled == 0 || holds(); });
}

void WorkQueue::Drain() {
  WaitUntil([] { return false; });
}

}  // namespace tenon
