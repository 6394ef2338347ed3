#include "core/runtime/event.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/runtime/exception.h"
#include "core/runtime/fork.h"

namespace tenon {
namespace {

// How soon a thread that awaits an event notices new work of its own.
constexpr std::chrono::milliseconds kWorkInterval{1};

thread_local bool (*work_while_awaiting)() = nullptr;

}  // namespace

struct Event::State {
  const int generation = ForkGeneration();
  std::atomic<bool> done = false;
  absl::Status status;  // Constant once `done`.
  std::mutex mutex;
  std::condition_variable finished;
  absl::InlinedVector<Callback, 2> callbacks;
  std::optional<Event> submitted;
};

Event Event::Finished(absl::Status status) noexcept {
  if (status.ok()) return {};
  try {
    Event event = Pending();
    event.Set(std::move(status));
    return event;
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
}

// Takes no memory: the state is static, and so is an error without a message.
Event Event::OutOfMemory() noexcept {
  static State state{.done = true, .status = absl::ResourceExhaustedError("")};
  Event event;
  event.state_ = {std::shared_ptr<State>(), &state};
  return event;
}

Event Event::Pending() {
  Event event;
  event.state_ = std::make_shared<State>();
  return event;
}

Event Event::Pending(Event submitted) {
  Event event = Pending();
  event.state_->submitted = std::move(submitted);
  return event;
}

const Event& Event::submitted() const {
  return !IsReady() && state_->submitted ? *state_->submitted : *this;
}

bool Event::Set(absl::Status status) const {
  if (IsReady()) return false;
  const std::shared_ptr<State> state = state_;  // A waiter or a callback may destroy this handle.
  std::unique_lock lock(state->mutex);
  if (state->done) return false;
  state->status = std::move(status);
  state->done = true;
  auto callbacks = std::move(state->callbacks);
  lock.unlock();

  state->finished.notify_all();
  for (Callback& callback : callbacks) {
    // Nobody is left to hear of a callback that throws, and the others must still run.
    CatchExceptions([&] {
      callback(state->status);
      return absl::OkStatus();
    }).IgnoreError();
  }
  return true;
}

bool Event::IsReady() const {
  return state_ == nullptr || state_->done || state_->generation != ForkGeneration();
}

absl::Status Event::Await() const {
  if (state_ == nullptr) return absl::OkStatus();
  const auto is_done = [&] { return state_->done.load(); };
  while (!IsReady()) {
    if (work_while_awaiting != nullptr && work_while_awaiting()) continue;
    std::unique_lock lock(state_->mutex);
    if (work_while_awaiting == nullptr) {
      state_->finished.wait(lock, is_done);
    } else {
      state_->finished.wait_for(lock, kWorkInterval, is_done);
    }
  }
  if (state_->done) return state_->status;
  return absl::FailedPreconditionError(
      "this work was still running when the process called fork(), and only the parent finishes "
      "it. Wait for results before forking, or start the child with spawn.");
}

void Event::OnReady(Callback callback) const {
  if (!IsReady()) {
    const std::lock_guard lock(state_->mutex);
    if (!state_->done) {
      state_->callbacks.push_back(std::move(callback));
      return;
    }
  }
  callback(Await());
}

void Event::WorkWhileAwaiting(bool (*work)()) { work_while_awaiting = work; }

}  // namespace tenon
