// A device's queue: one thread that runs jobs, each once its prerequisites are ready.
#pragma once

#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/runtime/event.h"

namespace tenon {

struct Job {
  absl::AnyInvocable<absl::Status()> run;
  std::vector<Event> prerequisites;  // Of jobs that were pushed before, to any queue.
  // Whether it may start before earlier jobs that are still waiting for their prerequisites. If so,
  // it must itself wait for nothing.
  bool may_overtake = false;
  int64_t held_bytes = 0;  // Memory that it keeps alive while it waits.
};

class WorkQueue {
 public:
  static constexpr int kDefaultDepth = 64;

  // A host may be `max_depth` short jobs ahead. The thread starts with the first job.
  explicit WorkQueue(int max_depth = kDefaultDepth);
  ~WorkQueue();

  // Returns `done`. The job is destroyed before that is set, so whoever waits finds its memory
  // free.
  Event Push(Job job, Event done = Event::Pending());

  // Whether every job pushed so far has run, and an event for when they will have.
  bool IsIdle() const;
  Event WhenIdle();

  // Whether the caller is inside one of this queue's jobs, as a program's callback to its host is.
  // Work that it pushed would have to wait for it.
  bool IsCalledFromJob() const;

  // None of these waits on a queue's thread, where the callbacks of events run.
  void WaitForRoom(int64_t most_held_bytes);  // Keeps a host from running far ahead of the device.
  void WaitUntil(absl::FunctionRef<bool()> holds);  // Asks after each job, until none is left.
  void Drain();

 private:
  struct State;

  // The thread shares the state because a job may hold the last reference to the queue's owner.
  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace tenon
