#include "core/runtime/gpu/nccl.h"

#include <condition_variable>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/gpu/driver.h"
#include "core/runtime/gpu/gpu_stream.h"
#include "core/runtime/gpu/nccl_calls.h"

namespace tenon::nccl {
namespace {

struct Library {
  const char* name;
  Calls calls;

  absl::Status Check(Result result, absl::string_view action) const {
    if (result == kSuccess) return absl::OkStatus();
    return absl::UnavailableError(Format("%s cannot %s: %s. NCCL_DEBUG=WARN shows more.", name,
                                         action, calls.describe(result)));
  }
};

// Calls `bite` from a thread of its own if it stays armed for too long.
class Watchdog {
 public:
  Watchdog(std::chrono::milliseconds patience, std::function<void()> bite)
      : patience_(patience), bite_(std::move(bite)), thread_([this] { Watch(); }) {}

  ~Watchdog() {
    Change([&] { is_closing_ = true; });
    thread_.join();
  }

  void Arm() {
    Change([&] { deadline_ = std::chrono::steady_clock::now() + patience_; });
  }

  // Returns whether it has ever bitten.
  bool Disarm() {
    const std::lock_guard lock(mutex_);
    deadline_.reset();
    return has_bitten_;
  }

 private:
  void Change(absl::FunctionRef<void()> change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_one();
  }

  void Watch() {
    std::unique_lock lock(mutex_);
    while (!is_closing_ && !has_bitten_) {
      if (!deadline_) {
        changed_.wait(lock);
      } else if (const auto deadline = *deadline_; std::chrono::steady_clock::now() < deadline) {
        changed_.wait_until(lock, deadline);
      } else {
        has_bitten_ = true;
        bite_();
      }
    }
  }

  const std::chrono::milliseconds patience_;
  const std::function<void()> bite_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  bool is_closing_ = false;
  bool has_bitten_ = false;
  std::thread thread_;
};

// The library's kernels spin until their peers come, and only an abort ends them.
class NcclConnection final : public Connection {
 public:
  NcclConnection(const Library& library, Handle handle, std::chrono::milliseconds timeout)
      : library_(library),
        handle_(handle),
        timeout_(timeout),
        watchdog_(timeout, [this] { library_.calls.abort(handle_); }) {}

  // Unlike the library's orderly end, an abort does not wait for the peers.
  ~NcclConnection() override {
    if (!watchdog_.Disarm()) library_.calls.abort(handle_);
  }

  absl::Status Exchange(absl::Span<const Message> sends, absl::Span<const Message> receives,
                        Stream& stream) override {
    const Calls& calls = library_.calls;
    TENON_ASSIGN_OR_RETURN(const gpu::StreamHandle lane,
                           static_cast<gpu::GpuStream&>(stream).Lend());
    TENON_RETURN_IF_ERROR(library_.Check(calls.start_group(), "start a group"));
    absl::Status status;
    for (const auto& [peer, address, bytes] : sends) {
      status.Update(
          library_.Check(calls.send(address, bytes, kBytes, peer, handle_, lane), "send"));
    }
    for (const auto& [peer, address, bytes] : receives) {
      status.Update(
          library_.Check(calls.receive(address, bytes, kBytes, peer, handle_, lane), "receive"));
    }
    watchdog_.Arm();
    status.Update(library_.Check(calls.end_group(), "exchange"));
    status.Update(stream.Await());
    if (watchdog_.Disarm()) return TimedOut("a peer did not take part", timeout_);
    TENON_RETURN_IF_ERROR(status);
    Result late = kSuccess;
    TENON_RETURN_IF_ERROR(
        library_.Check(calls.get_async_error(handle_, &late), "report its state"));
    return library_.Check(late, "exchange");
  }

 private:
  const Library library_;
  const Handle handle_;
  const std::chrono::milliseconds timeout_;
  Watchdog watchdog_;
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
    Handle handle = nullptr;
    TENON_RETURN_IF_ERROR(
        library_.Check(library_.calls.connect(&handle, member.size, id, member.rank), "connect"));
    return std::make_unique<NcclConnection>(library_, handle, member.timeout);
  }

 private:
  const Library library_;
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
  return gpu::Unavailable("a job of several processes needs %s (%s). %s", name, reason, remedy);
}

}  // namespace tenon::nccl
