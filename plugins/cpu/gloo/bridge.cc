#include "plugins/cpu/gloo/bridge.h"

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>
#include <gloo/transport/unbound_buffer.h>
#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "os/os.h"

namespace tenon::gloo_bridge {

struct Peers {
  std::shared_ptr<gloo::rendezvous::Context> context;
};

namespace {

class HostStore final : public gloo::rendezvous::Store {
 public:
  explicit HostStore(const gloo_bridge::Store& store) : store_(store) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    Check(store_.put(store_.self, key.c_str(), {data.data(), data.size()}));
  }

  std::vector<char> get(const std::string& key) override {
    Bytes value = {};
    Check(store_.get(store_.self, key.c_str(), &value));
    return {value.data, value.data + value.size};
  }

  using gloo::rendezvous::Store::wait;
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  static void Check(bool has_succeeded) {
    if (!has_succeeded) throw std::runtime_error("the key-value store failed");
  }

  const gloo_bridge::Store store_;
};

// A write to a dead peer would end the process. The calling thread is a device's own, and Gloo's
// inherits its mask.
void BlockBrokenPipes() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

template <typename Work>
bool Attempt(Error* error, Work work) noexcept {
  try {
    work();
    return true;
  } catch (const std::exception& exception) {
    std::snprintf(error->text, sizeof error->text, "%s", exception.what());
    return false;
  }
}

// Gloo's thread spins while another holds a connection's lock. It starts as a batch thread, which
// does not preempt when it wakes, lest it spin in the place of that very thread.
std::shared_ptr<gloo::transport::Device> StartDevice(const gloo::transport::tcp::attr& address) {
  const auto start = [&] {
    os::BecomeBatchThread();
    return gloo::transport::tcp::CreateDevice(address);
  };
  return std::async(std::launch::async, start).get();
}

Peers* Connect(const Settings* settings, const Store* store, Error* error) {
  Peers* peers = nullptr;
  Attempt(error, [&] {
    BlockBrokenPipes();
    gloo::transport::tcp::attr address;
    address.iface = settings->interface;
    std::shared_ptr<gloo::transport::Device> device = StartDevice(address);
    auto context = std::make_shared<gloo::rendezvous::Context>(settings->rank, settings->size);
    context->setTimeout(std::chrono::milliseconds(settings->timeout_ms));
    HostStore host_store(*store);
    context->connectFullMesh(host_store, device);
    peers = new Peers{context};
  });
  return peers;
}

// Gloo pairs transfers of one slot in order. With the size as the slot, peers that disagree time
// out, where Gloo's own thread would throw.
bool Exchange(Peers* peers, const Transfer* transfers, size_t count, Error* error) {
  return Attempt(error, [&] {
    BlockBrokenPipes();
    std::vector<std::unique_ptr<gloo::transport::UnboundBuffer>> buffers;
    for (size_t i = 0; i < count; ++i) {
      const auto& [is_send, peer, address, bytes] = transfers[i];
      auto& buffer = *buffers.emplace_back(peers->context->createUnboundBuffer(address, bytes));
      is_send ? buffer.send(peer, bytes) : buffer.recv(peer, bytes);
    }
    for (size_t i = 0; i < count; ++i) {
      transfers[i].is_send ? buffers[i]->waitSend() : buffers[i]->waitRecv();
    }
  });
}

bool AllGather(Peers* peers, const Operand* operand, Error* error) {
  return Attempt(error, [&] {
    BlockBrokenPipes();
    const size_t bytes = operand->count * operand->element_bytes;
    gloo::AllgatherOptions options(peers->context);
    options.setInput(static_cast<char*>(const_cast<void*>(operand->from)), bytes);
    options.setOutput(static_cast<char*>(operand->to), bytes * peers->context->size);
    gloo::allgather(options);
  });
}

// Gloo learns the size of an element from a type.
template <typename Word>
void SetArrays(gloo::AllreduceOptions& options, const Operand& operand) {
  options.setInput(static_cast<Word*>(const_cast<void*>(operand.from)), operand.count);
  options.setOutput(static_cast<Word*>(operand.to), operand.count);
}

bool AllReduce(Peers* peers, const Operand* operand, Combine combine, Error* error) {
  // While each member's piece is under this, a ring's time goes into its many steps. Halving and
  // doubling takes a logarithmic number, but needs room for a copy of the array.
  constexpr size_t kMinRingPieceBytes = 256 << 10;
  return Attempt(error, [&] {
    BlockBrokenPipes();
    gloo::AllreduceOptions options(peers->context);
    switch (operand->element_bytes) {
      case 1: SetArrays<uint8_t>(options, *operand); break;
      case 2: SetArrays<uint16_t>(options, *operand); break;
      case 4: SetArrays<uint32_t>(options, *operand); break;
      default: SetArrays<uint64_t>(options, *operand); break;
    }
    const size_t piece_bytes = operand->count * operand->element_bytes / peers->context->size;
    using Algorithm = gloo::AllreduceOptions::Algorithm;
    options.setAlgorithm(piece_bytes < kMinRingPieceBytes ? Algorithm::BCUBE : Algorithm::RING);
    options.setReduceFunction(combine);
    gloo::allreduce(options);
  });
}

void Close(Peers* peers) {
  Error ignored;
  Attempt(&ignored, [&] { peers->context->closeConnections(); });
  delete peers;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Calls TenonGlooCalls2 = {
    Connect, Exchange, AllGather, AllReduce, Close};

}  // namespace tenon::gloo_bridge
