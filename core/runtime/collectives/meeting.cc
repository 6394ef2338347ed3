#include "core/runtime/collectives/meeting.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/exception.h"

namespace tenon {
namespace {

// One execution. A sender offers its memory, and the receiver copies from it on its own stream.
// Only the threads of the devices' queues wait here, never those that run kernels.
class Meeting {
 public:
  Meeting(int size, std::chrono::milliseconds timeout) : timeout_(timeout), members_(size) {}

  absl::Status Exchange(int rank, absl::Span<const Message> sends,
                        absl::Span<const Message> receives, Stream& stream) {
    const Deadline deadline = std::chrono::steady_clock::now() + timeout_;
    std::vector<Offer> offers;
    offers.reserve(sends.size());
    for (const Message& send : sends) offers.push_back({send, rank});
    std::vector<Offer*> taken;
    taken.reserve(receives.size());

    absl::Status status = CatchExceptions([&] {
      TENON_RETURN_IF_ERROR(stream.Await());
      Post(offers);
      for (const Message& receive : receives) {
        TENON_ASSIGN_OR_RETURN(Offer* const offer, Take(rank, receive, deadline));
        taken.push_back(offer);
        TENON_RETURN_IF_ERROR(
            stream.CopyFromPeer(receive.address, offer->message.address, receive.bytes));
      }
      return absl::OkStatus();
    });
    status.Update(CatchExceptions([&] { return stream.Await(); }));
    Release(taken);
    if (status.ok()) status = CatchExceptions([&] { return AwaitTaken(rank, offers, deadline); });
    Withdraw(rank, offers);
    return status;
  }

  void Leave(int rank, const absl::Status& outcome) {
    const std::lock_guard lock(mutex_);
    if (members_[rank].outcome) return;
    members_[rank].outcome = outcome;
    for (Member& member : members_) member.changed.notify_one();
  }

 private:
  using Deadline = std::chrono::steady_clock::time_point;

  struct Offer {
    enum class State : uint8_t { kOpen, kBeingRead, kRead };

    Message message;
    int sender;
    State state = State::kOpen;
  };

  struct Member {
    std::deque<Offer*> inbox;
    std::optional<absl::Status> outcome;  // Once it has left.
    std::condition_variable changed;
  };

  void Post(std::vector<Offer>& offers) {
    const std::lock_guard lock(mutex_);
    for (Offer& offer : offers) {
      members_[offer.message.peer].inbox.push_back(&offer);
      members_[offer.message.peer].changed.notify_one();
    }
  }

  // Waits for something that `peer` is to do.
  absl::Status Await(std::unique_lock<std::mutex>& lock, int rank, int peer, Deadline deadline,
                     absl::FunctionRef<bool()> has_happened) {
    const std::optional<absl::Status>& outcome = members_[peer].outcome;
    members_[rank].changed.wait_until(lock, deadline, [&] { return has_happened() || outcome; });
    if (has_happened()) return absl::OkStatus();
    if (!outcome) return TimedOut(Format("rank %d did not take part", peer), timeout_);
    if (!outcome->ok()) return WithContext(*outcome, Format("rank %d failed", peer));
    return Invalid("rank %d ended without taking part: devices must agree on their control flow",
                   peer);
  }

  absl::StatusOr<Offer*> Take(int rank, const Message& receive, Deadline deadline) {
    std::deque<Offer*>& inbox = members_[rank].inbox;
    const auto find = [&] { return std::ranges::find(inbox, receive.peer, &Offer::sender); };
    std::unique_lock lock(mutex_);
    TENON_RETURN_IF_ERROR(
        Await(lock, rank, receive.peer, deadline, [&] { return find() != inbox.end(); }));
    Offer* offer = *find();
    if (offer->message.bytes != receive.bytes) {
      return Invalid("rank %d is in another collective: devices must agree on their control flow",
                     receive.peer);
    }
    inbox.erase(find());
    offer->state = Offer::State::kBeingRead;
    return offer;
  }

  void Release(const std::vector<Offer*>& taken) {
    const std::lock_guard lock(mutex_);
    for (Offer* offer : taken) {
      offer->state = Offer::State::kRead;
      members_[offer->sender].changed.notify_one();
    }
  }

  absl::Status AwaitTaken(int rank, const std::vector<Offer>& offers, Deadline deadline) {
    std::unique_lock lock(mutex_);
    for (const Offer& offer : offers) {
      TENON_RETURN_IF_ERROR(Await(lock, rank, offer.message.peer, deadline,
                                  [&] { return offer.state == Offer::State::kRead; }));
    }
    return absl::OkStatus();
  }

  // Returns when no peer can reach the offers.
  void Withdraw(int rank, const std::vector<Offer>& offers) {
    std::unique_lock lock(mutex_);
    for (const Offer& offer : offers) {
      if (offer.state == Offer::State::kOpen)
        std::erase(members_[offer.message.peer].inbox, &offer);
    }
    members_[rank].changed.wait(lock, [&] {
      return std::ranges::count(offers, Offer::State::kBeingRead, &Offer::state) == 0;
    });
  }

  const std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  std::vector<Member> members_;
};

class Seat final : public Communicator {
 public:
  Seat(std::shared_ptr<Meeting> meeting, int rank) : meeting_(std::move(meeting)), rank_(rank) {}
  // For a part that never ran. An empty message needs no memory.
  ~Seat() override { meeting_->Leave(rank_, absl::AbortedError("")); }

  // The devices of a meeting run one loaded program.
  absl::Status Exchange(absl::string_view /*program*/, absl::Span<const Message> sends,
                        absl::Span<const Message> receives, Stream& stream) override {
    return meeting_->Exchange(rank_, sends, receives, stream);
  }

  absl::Status Collect(absl::string_view, const Dims&, const LibraryCall&, Stream&) override {
    return Internal("the devices of one process were given a plan for several");
  }

  void Leave(const absl::Status& outcome) override { meeting_->Leave(rank_, outcome); }

 private:
  const std::shared_ptr<Meeting> meeting_;
  const int rank_;
};

}  // namespace

std::shared_ptr<Communicator> Meetings::Join(int rank) {
  const std::lock_guard lock(mutex_);
  if (waiting_[rank].empty()) {
    const auto meeting = std::make_shared<Meeting>(waiting_.size(), timeout_);
    Seats seats;
    for (int i = 0; i < waiting_.size(); ++i) seats.push_back(std::make_shared<Seat>(meeting, i));
    for (Seats& waiting : waiting_) waiting.splice(waiting.end(), seats, seats.begin());
  }
  std::shared_ptr<Communicator> seat = std::move(waiting_[rank].front());
  waiting_[rank].pop_front();
  return seat;
}

}  // namespace tenon
