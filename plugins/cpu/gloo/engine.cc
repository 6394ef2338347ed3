#include "plugins/cpu/gloo/engine.h"

#include <dlfcn.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/runtime/exception.h"
#include "os/os.h"
#include "plugins/cpu/gloo/bridge.h"
#include "plugins/cpu/gloo/combiners.h"

namespace tenon {
namespace {

namespace bridge = gloo_bridge;

// The host's store as the bridge takes it.
struct StoreAdapter {
  const Membership& member;
  absl::Status status;
  std::string value;

  bool Try(absl::FunctionRef<absl::Status()> work) {
    status.Update(CatchExceptions(work));
    return status.ok();
  }

  static bool Put(void* self, const char* key, bridge::Bytes value) {
    auto& adapter = *static_cast<StoreAdapter*>(self);
    const Membership& member = adapter.member;
    return adapter.Try(
        [&] { return member.store->Put(member.prefix + key, {value.data, value.size}); });
  }

  static bool Get(void* self, const char* key, bridge::Bytes* value) {
    auto& adapter = *static_cast<StoreAdapter*>(self);
    const Membership& member = adapter.member;
    return adapter.Try([&] {
      TENON_ASSIGN_OR_RETURN(adapter.value, member.store->Get(member.prefix + key, member.timeout));
      *value = {adapter.value.data(), adapter.value.size()};
      return absl::OkStatus();
    });
  }
};

class GlooConnection final : public Connection {
 public:
  GlooConnection(const bridge::Calls& calls, bridge::Peers* peers,
                 std::chrono::milliseconds timeout)
      : calls_(calls), peers_(peers), timeout_(timeout) {}
  ~GlooConnection() override { calls_.close(peers_); }

  absl::Status Exchange(absl::Span<const Message> sends, absl::Span<const Message> receives,
                        Stream&) override {
    // Receives go first, since Gloo holds a send back until it has heard of the receive.
    std::vector<bridge::Transfer> transfers;
    for (const bool is_send : {false, true}) {
      for (const auto& [peer, address, bytes] : is_send ? sends : receives) {
        transfers.push_back({is_send, peer, address, static_cast<size_t>(bytes)});
      }
    }
    return Attempt([&](bridge::Error* error) {
      return calls_.exchange(peers_, transfers.data(), transfers.size(), error);
    });
  }

  absl::Status Collect(const LibraryCall& call, Stream&) override {
    using Kind = tenon::Exchange::Kind;
    if (call.kind == Kind::kReduceScatter) return Internal("Gloo has no reduce-scatter");
    for (const LibraryCall::Array& array : call.arrays) {
      const bridge::Operand operand{array.from, array.to, static_cast<size_t>(array.count),
                                    ByteSize(array.type)};
      TENON_RETURN_IF_ERROR(Attempt([&](bridge::Error* error) {
        if (call.kind == Kind::kAllGather) return calls_.all_gather(peers_, &operand, error);
        return calls_.all_reduce(peers_, &operand, CombinerFor(call.reduction, array.type), error);
      }));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Attempt(absl::FunctionRef<bool(bridge::Error*)> succeeds) const {
    const auto start = std::chrono::steady_clock::now();
    bridge::Error error;
    if (succeeds(&error)) return absl::OkStatus();
    if (std::chrono::steady_clock::now() - start >= timeout_) {
      return TimedOut("a peer did not take part", timeout_);
    }
    return absl::UnavailableError(
        Format("a peer has failed or ended; its own output says why (Gloo: %s)", error.text));
  }

  const bridge::Calls& calls_;
  bridge::Peers* const peers_;
  const std::chrono::milliseconds timeout_;
};

class GlooEngine final : public Engine {
 public:
  GlooEngine(const bridge::Calls& calls, std::string interface)
      : calls_(calls), interface_(std::move(interface)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(const Membership& member) override {
    StoreAdapter adapter{member};
    const bridge::Store store{&adapter, StoreAdapter::Put, StoreAdapter::Get};
    const bridge::Settings settings{member.rank, member.size, member.timeout.count(),
                                    interface_.c_str()};
    bridge::Error error;
    bridge::Peers* peers = calls_.connect(&settings, &store, &error);
    if (peers != nullptr) return std::make_unique<GlooConnection>(calls_, peers, member.timeout);
    TENON_RETURN_IF_ERROR(WithContext(adapter.status, "cannot learn the peers' addresses"));
    return absl::UnavailableError(
        Format("Gloo cannot connect (%s). Set the option collective_interface "
               "(TENON_COLLECTIVE_INTERFACE) "
               "to a network interface that reaches the other processes, such as eth0.",
               error.text));
  }

 private:
  const bridge::Calls& calls_;
  const std::string interface_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenGloo(const Options& options) {
  Dl_info plugin = {};
  if (dladdr(reinterpret_cast<void*>(&OpenGloo), &plugin) == 0)
    return Internal("cannot find the plugin's file");
  const std::string name = std::string(bridge::kLibrary) + os::kLibrarySuffix;
  const auto file = std::filesystem::path(plugin.dli_fname).replace_filename(name);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* calls = library != nullptr ? dlsym(library, bridge::kSymbol) : nullptr;
  if (calls == nullptr) {
    return absl::UnavailableError(Format(
        "a job of several processes needs Gloo (%s). Install the package libgloo-dev, and build "
        "Tenon from source, if %s is missing or this system's libraries are too old for it.",
        dlerror(), name));
  }
  return std::make_unique<GlooEngine>(*static_cast<const bridge::Calls*>(calls),
                                      options.collective_interface);
}

}  // namespace tenon
