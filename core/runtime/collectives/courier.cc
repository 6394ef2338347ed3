#include "core/runtime/collectives/courier.h"

#include <utility>

#include "core/base/status.h"
#include "core/runtime/exception.h"

namespace tenon {

void Courier::Start(Communicator::Work work) {
  Job job;
  job.run = [this, work = std::move(work)]() mutable {
    if (drops_work_) return absl::CancelledError("an earlier step failed");
    const auto run = [&](Stream& stream) { return work(stream); };
    absl::Status status = CatchExceptions([&] { return device_.Run(run); });
    if (!status.ok()) drops_work_ = true;
    return status;
  };
  // Whatever runs out of memory, no job may be queued that is not in the list.
  started_.emplace_back();
  started_.back() = queue_.get().Push(std::move(job));
}

absl::Status Courier::Await(int pending) {
  for (; std::ssize(started_) > pending; started_.pop_front()) {
    TENON_RETURN_IF_ERROR(started_.front().Await());
  }
  return absl::OkStatus();
}

void Courier::Cancel() {
  drops_work_ = true;
  for (const Event& done : started_) done.Await().IgnoreError();
  started_.clear();
  drops_work_ = false;
}

}  // namespace tenon
