#include "core/runtime/collectives/network.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/runtime/block.h"
#include "core/runtime/collectives/courier.h"
#include "core/runtime/local_device.h"

namespace tenon {
namespace {

// A key can be set only once, and each process makes its clients in the same order.
std::string NextPrefix(int node) {
  static std::mutex mutex;
  static std::map<int, int> clients;
  const std::lock_guard lock(mutex);
  return absl::StrCat("tenon/", clients[node]++, "/");
}

// Publishes `own`, and returns what each member has published. `unit` says what a member is.
absl::StatusOr<std::vector<std::string>> MeetAll(const Membership& member, const std::string& own,
                                                 absl::string_view unit) {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + member.timeout;
  TENON_RETURN_IF_ERROR(member.store->Put(absl::StrCat(member.prefix, "here/", member.rank), own));
  std::vector<std::string> all;
  for (int peer = 0; peer < member.size; ++peer) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
    absl::StatusOr<std::string> value = member.store->Get(
        absl::StrCat(member.prefix, "here/", peer), std::max(left, milliseconds(1)));
    if (absl::IsDeadlineExceeded(value.status())) {
      return TimedOut(absl::StrCat(unit, " ", peer, " did not arrive"), member.timeout);
    }
    TENON_ASSIGN_OR_RETURN(all.emplace_back(), std::move(value));
  }
  return all;
}

// A stamp says which execution of which program a device is in. Gloo pairs messages by size, and
// few arrays have a prime number of bytes.
constexpr int64_t kStampBytes = 101;

class RemoteCommunicator final : public Communicator {
 public:
  RemoteCommunicator(std::shared_ptr<Engine> engine, Membership membership,
                     const std::shared_ptr<LocalDevice>& device)
      : engine_(std::move(engine)),
        membership_(std::move(membership)),
        stamps_(device, kStampBytes * membership_.size),
        is_in_step_(membership_.size),
        courier_(device->device()) {}

  absl::Status Exchange(absl::string_view program, absl::Span<const Message> sends,
                        absl::Span<const Message> receives, Stream& stream) override {
    std::vector<int> peers;
    for (const auto& messages : {sends, receives}) {
      for (const Message& message : messages) peers.push_back(message.peer);
    }
    TENON_RETURN_IF_ERROR(Greet(program, peers, stream));
    return connection_->Exchange(sends, receives, stream);
  }

  // No member's collective ends before all have begun theirs, so when each has compared its stamp
  // with its neighbours', all the stamps are equal.
  absl::Status Collect(absl::string_view program, const Dims& group, const LibraryCall& call,
                       Stream& stream) override {
    const int size = group.size();
    const int own = std::ranges::find(group, membership_.rank) - group.begin();
    const int next = group[(own + 1) % size];
    const int previous = group[(own + size - 1) % size];
    TENON_RETURN_IF_ERROR(Greet(program, {next, previous}, stream));
    if (size == membership_.size && std::ranges::is_sorted(group)) {
      return connection_->Collect(call, stream);
    }
    std::unique_ptr<Connection>& connection = group_connections_[group];
    if (connection == nullptr) {
      Membership member = membership_;
      absl::StrAppend(&member.prefix, absl::StrJoin(group, ","), "/");
      member.rank = own;
      member.size = size;
      TENON_ASSIGN_OR_RETURN(connection, Connect(member, "member of a group"));
    }
    return connection->Collect(call, stream);
  }

  absl::Status Start(Work work, Stream& stream) override {
    TENON_RETURN_IF_ERROR(stream.Await());
    courier_.Start(std::move(work));
    return absl::OkStatus();
  }

  absl::Status Await(int pending) override { return courier_.Await(pending); }

  // Messages may be left on the way, which a later execution would take for its own.
  void Leave(const absl::Status& outcome) override {
    courier_.Cancel();
    failure_.Update(outcome);
    if (!failure_.ok()) {
      group_connections_.clear();
      connection_.reset();
    }
    ++execution_;
    std::fill(is_in_step_.begin(), is_in_step_.end(), false);
  }

 private:
  // An engine may wait without limit for a peer that never comes.
  absl::StatusOr<std::unique_ptr<Connection>> Connect(const Membership& member,
                                                      absl::string_view unit) {
    TENON_RETURN_IF_ERROR(MeetAll(member, "yes", unit).status());
    return engine_->Connect(member);
  }

  // Comes before any data passes between this device and its `peers`.
  absl::Status Greet(absl::string_view program, const std::vector<int>& peers, Stream& stream) {
    if (!failure_.ok()) {
      return WithContext(failure_, "these devices lost their connection, so restart the job");
    }
    if (connection_ == nullptr) {
      TENON_ASSIGN_OR_RETURN(connection_, Connect(membership_, "rank"));
    }
    std::vector<int> new_peers;
    for (const int peer : peers) {
      if (!is_in_step_[peer]) new_peers.push_back(peer);
      is_in_step_[peer] = true;
    }
    return new_peers.empty() ? absl::OkStatus() : CompareStamps(program, new_peers, stream);
  }

  // Two devices do this once in each execution.
  absl::Status CompareStamps(absl::string_view program, const std::vector<int>& peers,
                             Stream& stream) {
    std::string own = Format("execution %d, of %s", execution_, program);
    own.resize(kStampBytes);
    TENON_ASSIGN_OR_RETURN(void* const memory, stamps_.Address());
    char* const received = static_cast<char*>(memory) + kStampBytes;
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (const int peer : peers) {
      sends.push_back({peer, memory, kStampBytes});
      receives.push_back({peer, received + kStampBytes * receives.size(), kStampBytes});
    }
    std::string theirs(kStampBytes * peers.size(), '\0');
    TENON_RETURN_IF_ERROR(stream.Upload(memory, {own.data(), kStampBytes}));
    TENON_RETURN_IF_ERROR(connection_->Exchange(sends, receives, stream));
    TENON_RETURN_IF_ERROR(stream.Download({theirs.data(), std::ssize(theirs)}, received));
    for (size_t i = 0; i < peers.size(); ++i) {
      const std::string other = theirs.substr(kStampBytes * i, kStampBytes);
      if (other == own) continue;
      return absl::FailedPreconditionError(Format(
          "the processes run different programs, or one has skipped a step: rank %d is in %s, and "
          "rank %d in %s. Every process must run the same programs in the same order, with the "
          "same "
          "value of the option collectives.",
          membership_.rank, own.c_str(), peers[i], other.c_str()));
    }
    return absl::OkStatus();
  }

  const std::shared_ptr<Engine> engine_;
  const Membership membership_;
  MemoryBlock stamps_;                      // This device's, and then its peers'.
  std::unique_ptr<Connection> connection_;  // Of all the ranks, in their order.
  std::map<Dims, std::unique_ptr<Connection>> group_connections_;  // For a library's collectives.
  absl::Status failure_;
  int64_t execution_ = 1;         // Counts those with collectives on these devices.
  std::vector<bool> is_in_step_;  // For each rank: whether this execution has compared stamps.
  Courier courier_;
};

}  // namespace

Network::Network(std::shared_ptr<KeyValueStore> store, std::unique_ptr<Engine> engine,
                 const Options& options)
    : engine_(std::move(engine)),
      process_{std::move(store), NextPrefix(options.node_id), options.node_id, options.num_nodes,
               options.collective_timeout} {}

absl::StatusOr<std::vector<std::vector<std::string>>> Network::Introduce(
    const std::vector<std::string>& kinds) {
  TENON_ASSIGN_OR_RETURN(const std::vector<std::string> lists,
                         MeetAll(process_, absl::StrJoin(kinds, "\n"), "process"));
  std::vector<std::vector<std::string>> processes;
  processes.reserve(lists.size());
  for (const std::string& list : lists) processes.push_back(absl::StrSplit(list, '\n'));
  return processes;
}

std::shared_ptr<Communicator> Network::Join(const std::vector<int64_t>& device_ids, int rank,
                                            const std::shared_ptr<LocalDevice>& device) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Communicator>& communicator = communicators_[{device_ids, rank}];
  if (communicator == nullptr) {
    Membership membership = process_;
    absl::StrAppend(&membership.prefix, absl::StrJoin(device_ids, ","), "/");
    membership.rank = rank;
    membership.size = device_ids.size();
    communicator = std::make_shared<RemoteCommunicator>(engine_, std::move(membership), device);
  }
  return communicator;
}

}  // namespace tenon
