#include "core/runtime/work_queue.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "core/runtime/exception.h"
#include "core/runtime/spin.h"

namespace tenon {
namespace {

constexpr int kMaxUnfinishedJobs = 64;

}  // namespace

struct WorkQueue::State {
  struct Entry {
    Job job;
    Event done;
  };

  // Of the calling thread, if it is a queue's.
  static inline thread_local State* served = nullptr;
  static inline thread_local bool is_in_job = false;

  std::mutex mutex;
  std::condition_variable pushed;
  std::condition_variable progressed;
  std::deque<Entry> entries;        // Not yet started.
  std::atomic<int> unfinished = 0;  // Jobs that have not returned.
  int unsettled = 0;                // Jobs whose events have not called everyone back.
  bool closing = false;

  void Serve() {
    served = this;
    while (AwaitEntry()) RunNext();
  }

  bool AwaitEntry() {
    SpinUntil(Spin::kYielding, [&] { return unfinished > 0; });
    std::unique_lock lock(mutex);
    pushed.wait(lock, [&] { return closing || !entries.empty(); });
    return !entries.empty();
  }

  void RunNext() {
    Entry entry = Take();
    Event::WorkWhileAwaiting(nullptr);
    is_in_job = true;
    absl::Status status = CatchExceptions(entry.job);
    entry.job = nullptr;
    is_in_job = false;
    --unfinished;
    // A host's callback may start more work and wait for it.
    Event::WorkWhileAwaiting([] {
      const bool has_work = served->unfinished > 0;
      if (has_work) served->RunNext();
      return has_work;
    });
    entry.done.Set(std::move(status));
    const std::lock_guard lock(mutex);
    if (--unsettled <= kMaxUnfinishedJobs / 2) progressed.notify_all();
  }

  Entry Take() {
    const std::lock_guard lock(mutex);
    Entry entry = std::move(entries.front());
    entries.pop_front();
    return entry;
  }

  void WaitForAtMost(int count) {
    if (served != nullptr) return;
    std::unique_lock lock(mutex);
    progressed.wait(lock, [&] { return unsettled <= count; });
  }
};

WorkQueue::WorkQueue() : state_(std::make_shared<State>()) {}

WorkQueue::~WorkQueue() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(state_->mutex);
    state_->closing = true;
  }
  state_->pushed.notify_one();
  if (State::served != nullptr) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

Event WorkQueue::Push(Job job) {
  Event done = Event::Pending();
  {
    const std::lock_guard lock(state_->mutex);
    if (!thread_.joinable()) thread_ = std::thread([state = state_] { state->Serve(); });
    state_->entries.push_back({std::move(job), done});
    ++state_->unfinished;
    ++state_->unsettled;
  }
  state_->pushed.notify_one();
  return done;
}

bool WorkQueue::IsIdle() const { return state_->unfinished == 0; }

bool WorkQueue::IsCalledFromJob() const {
  return State::served == state_.get() && State::is_in_job;
}

void WorkQueue::WaitForRoom() {
  if (state_->unfinished >= kMaxUnfinishedJobs) state_->WaitForAtMost(kMaxUnfinishedJobs / 2);
}

void WorkQueue::Drain() { state_->WaitForAtMost(0); }

}  // namespace tenon
