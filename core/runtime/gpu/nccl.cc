#include "core/runtime/gpu/nccl.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "core/runtime/gpu/driver.h"
#include "core/runtime/gpu/gpu_stream.h"
#include "core/runtime/gpu/launch_window.h"
#include "core/runtime/gpu/nccl_calls.h"
#include "core/runtime/gpu/rendezvous.h"

namespace tenon::nccl {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Exchange::Kind;

// Most exchanges end within this time, and a sleep would be a large part of it.
constexpr std::chrono::milliseconds kSpinTime{2};
constexpr std::chrono::microseconds kPollInterval{100};
// How long the last sends have to leave, when the peers do not end too.
constexpr std::chrono::milliseconds kFinalizeTime{2000};

struct Library {
  const char* name;
  Calls calls;

  absl::Status Check(Result result, absl::string_view action) const {
    if (result == kSuccess || result == kInProgress) return absl::OkStatus();
    return absl::UnavailableError(Format("%s cannot %s: %s. NCCL_DEBUG=WARN shows more.", name,
                                         action, calls.describe(result)));
  }
};

Type TypeOf(ElementType type) {
  switch (type) {
    case ElementType::kI8: return kInt8;
    case ElementType::kI32: return kInt32;
    case ElementType::kI64: return kInt64;
    case ElementType::kU32: return kUint32;
    case ElementType::kU64: return kUint64;
    case ElementType::kBF16: return kBfloat16;
    case ElementType::kF16: return kFloat16;
    case ElementType::kF32: return kFloat32;
    case ElementType::kF64: return kFloat64;
    default: return kUint8;  // The compiler hands over no other.
  }
}

Reduction ReductionOf(Exchange::Reduction reduction) {
  if (reduction == Exchange::Reduction::kSum) return kSum;
  return reduction == Exchange::Reduction::kMinimum ? kMin : kMax;
}

// The time that a peer has, and the pauses between looks at it.
class Patience {
 public:
  explicit Patience(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  Clock::time_point deadline() const { return start_ + timeout_; }
  absl::Status Exhausted() const { return TimedOut("a peer did not take part", timeout_); }

  absl::Status Pause() const {
    const Clock::time_point now = Clock::now();
    if (now > deadline()) return Exhausted();
    if (now < start_ + kSpinTime) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kPollInterval);
    }
    return absl::OkStatus();
  }

 private:
  const std::chrono::milliseconds timeout_;
  const Clock::time_point start_ = Clock::now();
};

// The library's kernels spin until their peers come, and only an abort ends them. It allows one
// only for a communicator that does not block, and while no other thread is calling it.
class NcclConnection final : public Connection {
 public:
  NcclConnection(const Library& library, const Membership& member,
                 std::shared_ptr<gpu::Rendezvous> local_ranks)
      : library_(library),
        rank_(member.rank),
        timeout_(member.timeout),
        local_ranks_(std::move(local_ranks)) {
    for (int rank = 0; rank < member.size; ++rank) all_ranks_.insert(rank);
    local_ranks_->Add(rank_);
  }

  ~NcclConnection() override {
    local_ranks_->Remove(rank_);
    if (handle_ == nullptr) return;
    CatchExceptions([&] {
      TENON_RETURN_IF_ERROR(library_.Check(library_.calls.finalize(handle_), "finish"));
      return AwaitCall("finish", Patience(std::min(timeout_, kFinalizeTime)));
    }).IgnoreError();
    Abort();
  }

  absl::Status Connect(const UniqueId& id, int size) {
    return AbortUnless([&] {
      Config config;
      const Result result = library_.calls.connect(&handle_, size, id, rank_, &config);
      TENON_RETURN_IF_ERROR(library_.Check(result, "connect"));
      return AwaitCall("connect", Patience(timeout_));
    });
  }

  absl::Status Exchange(absl::Span<const Message> sends, absl::Span<const Message> receives,
                        Stream& stream) override {
    std::set<int> peers;
    for (const Message& send : sends) peers.insert(send.peer);
    for (const Message& receive : receives) peers.insert(receive.peer);
    return RunGroup(peers, stream, [&](gpu::StreamHandle lent) {
      const Calls& calls = library_.calls;
      for (const auto& [peer, address, bytes] : sends) {
        TENON_RETURN_IF_ERROR(
            library_.Check(calls.send(address, bytes, kUint8, peer, handle_, lent), "send"));
      }
      for (const auto& [peer, address, bytes] : receives) {
        TENON_RETURN_IF_ERROR(
            library_.Check(calls.receive(address, bytes, kUint8, peer, handle_, lent), "receive"));
      }
      return absl::OkStatus();
    });
  }

  absl::Status Collect(const LibraryCall& call, Stream& stream) override {
    return RunGroup(all_ranks_, stream, [&](gpu::StreamHandle lent) {
      for (const LibraryCall::Array& array : call.arrays) {
        TENON_RETURN_IF_ERROR(library_.Check(Post(call, array, lent), "start a collective"));
      }
      return absl::OkStatus();
    });
  }

 private:
  absl::Status Launch(const Patience& patience, absl::FunctionRef<absl::Status()> post) {
    TENON_RETURN_IF_ERROR(library_.Check(library_.calls.start_group(), "start a group"));
    absl::Status posted = CatchExceptions(post);
    posted.Update(library_.Check(library_.calls.end_group(), "exchange"));
    TENON_RETURN_IF_ERROR(posted);
    return AwaitCall("exchange", patience);
  }

  // The peers in this process meet before any has launched, and again when all have.
  absl::Status LaunchWithPeers(const std::set<int>& peers, const Patience& patience,
                               absl::FunctionRef<absl::Status()> post) {
    const auto meet = [&] {
      const bool has_met = local_ranks_->Meet(rank_, peers, patience.deadline());
      return has_met ? absl::OkStatus() : patience.Exhausted();
    };
    TENON_RETURN_IF_ERROR(meet());
    std::optional<gpu::LaunchWindow> window;
    if (local_ranks_->HasPeers(rank_, peers)) window.emplace();
    TENON_RETURN_IF_ERROR(Launch(patience, post));
    return meet();
  }

  // Returns when all that `post` asks of the library is done.
  absl::Status RunGroup(const std::set<int>& peers, Stream& stream,
                        absl::FunctionRef<absl::Status(gpu::StreamHandle)> post) {
    return AbortUnless([&] {
      auto& gpu_stream = static_cast<gpu::GpuStream&>(stream);
      TENON_ASSIGN_OR_RETURN(const gpu::StreamHandle lent, gpu_stream.Lend());
      const Patience patience(timeout_);
      TENON_RETURN_IF_ERROR(LaunchWithPeers(peers, patience, [&] { return post(lent); }));
      TENON_RETURN_IF_ERROR(gpu_stream.Poll([&] {
        TENON_RETURN_IF_ERROR(library_.Check(State(), "exchange"));
        return patience.Pause();
      }));
      return library_.Check(State(), "exchange");
    });
  }

  Result Post(const LibraryCall& call, const LibraryCall::Array& array,
              gpu::StreamHandle stream) const {
    const Calls& calls = library_.calls;
    const Type type = TypeOf(array.type);
    if (call.kind == Kind::kAllGather) {
      return calls.all_gather(array.from, array.to, array.count, type, handle_, stream);
    }
    const auto reduce = call.kind == Kind::kAllReduce ? calls.all_reduce : calls.reduce_scatter;
    return reduce(array.from, array.to, array.count, type, ReductionOf(call.reduction), handle_,
                  stream);
  }

  Result State() const {
    Result state = kSuccess;
    const Result asked = library_.calls.get_async_error(handle_, &state);
    return asked != kSuccess ? asked : state;
  }

  // Waits for the library to finish the last call. Until then, its kernels may not be in the
  // stream.
  absl::Status AwaitCall(absl::string_view action, const Patience& patience) const {
    while (true) {
      const Result state = State();
      if (state != kInProgress) return library_.Check(state, action);
      TENON_RETURN_IF_ERROR(patience.Pause());
    }
  }

  absl::Status AbortUnless(absl::FunctionRef<absl::Status()> succeeds) {
    absl::Status status = CatchExceptions(succeeds);
    if (!status.ok()) Abort();
    return status;
  }

  // Also frees the communicator, and unlike the library's orderly end does not wait for the peers.
  void Abort() {
    if (handle_ != nullptr) library_.calls.abort(std::exchange(handle_, nullptr));
  }

  const Library library_;
  const int rank_;
  const std::chrono::milliseconds timeout_;
  const std::shared_ptr<gpu::Rendezvous> local_ranks_;
  std::set<int> all_ranks_;
  Handle handle_ = nullptr;
};

class NcclEngine final : public Engine {
 public:
  explicit NcclEngine(const Library& library) : library_(library) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(const Membership& member) override {
    const std::string key = member.prefix + "id";
    UniqueId id = {};
    if (member.rank == 0) {
      TENON_RETURN_IF_ERROR(library_.Check(library_.calls.get_unique_id(&id), "make an id"));
      TENON_RETURN_IF_ERROR(member.store->Put(key, std::string(id.bytes, sizeof id)));
    }
    TENON_ASSIGN_OR_RETURN(const std::string shared, member.store->Get(key, member.timeout));
    shared.copy(id.bytes, sizeof id);
    auto connection = std::make_unique<NcclConnection>(library_, member, LocalRanks(member.prefix));
    TENON_RETURN_IF_ERROR(connection->Connect(id, member.size));
    return connection;
  }

 private:
  std::shared_ptr<gpu::Rendezvous> LocalRanks(const std::string& prefix) {
    const std::lock_guard lock(mutex_);
    return local_ranks_.try_emplace(prefix, std::make_shared<gpu::Rendezvous>()).first->second;
  }

  const Library library_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<gpu::Rendezvous>> local_ranks_;  // By communicator.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Open(const std::vector<std::string>& files,
                                             const char* name, const char* remedy) {
  std::string reason;
  for (const std::string& file : files) {
    absl::StatusOr<gpu::Symbols> opened = gpu::Symbols::Open(file);
    if (!opened.ok()) {
      if (reason.empty()) reason = std::string(opened.status().message());
      continue;
    }
    gpu::Symbols& symbols = *opened;
    Calls calls = {};
    TENON_NCCL_SYMBOLS(TENON_BIND_SYMBOL)
    const char* missing = symbols.TakeMissing();
    if (missing == nullptr) return std::make_unique<NcclEngine>(Library{name, calls});
    reason = Format("%s has no %s", file, missing);
  }
  return gpu::Unavailable("a job of several processes needs %s 2.14 or later (%s). %s", name,
                          reason, remedy);
}

}  // namespace tenon::nccl
