// The outcome of work that may still be running.
#pragma once

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace tenon {

// A handle: copies share one outcome, and any thread may use them. In the child of a fork, an
// event that was still pending has failed.
class Event {
 public:
  using Callback = absl::AnyInvocable<void(const absl::Status&)>;

  Event() = default;  // Has succeeded already, and costs nothing.
  static Event Finished(absl::Status status) noexcept;
  static Event Pending();
  // For work on an asynchronous device, which is in the compute stream once `submitted` succeeds.
  static Event Pending(Event submitted);

  // Runs the callbacks on this thread. Returns false, and does nothing, if there is an outcome.
  bool Set(absl::Status status) const;

  bool operator==(const Event&) const = default;

  // What later work in the same compute stream must wait for: that earlier event, or else this one.
  const Event& submitted() const;

  bool IsReady() const;
  absl::Status Await() const;
  // Calls back at once if the event is ready.
  void OnReady(Callback callback) const;

  // For a thread that others depend on: from now on, its calls of Await keep calling `work`, which
  // returns whether it did any.
  static void WorkWhileAwaiting(bool (*work)());

 private:
  struct State;

  static Event OutOfMemory() noexcept;

  std::shared_ptr<State> state_;
};

}  // namespace tenon
