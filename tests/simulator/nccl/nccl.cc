// NCCL, on a simulated driver. A message is a file in a temporary folder, whose path is the
// communicator's id. In a collective, each member sends to every member. The macros name the
// driver's functions.
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/gpu/nccl_calls.h"
#include "tests/simulator/nccl/reduce.h"

extern "C" int UPLOAD(void* to, const void* from, size_t bytes, void* stream);
extern "C" int DOWNLOAD(void* to, const void* from, size_t bytes, void* stream);
extern "C" int AWAIT(void* stream);

namespace {

using tenon::nccl::Reduction;
using tenon::nccl::Type;
using tenon::nccl::UniqueId;
using tenon::simulated_nccl::ByteSize;
using tenon::simulated_nccl::Reduce;

enum Result {
  kSuccess = 0,
  kDriverError = 1,
  kSystemError = 2,
  kInvalidUsage = 5,
  kInProgress = 7
};

struct Communicator;

struct Transfer {
  void* address;
  size_t bytes;
  int peer;
  Communicator* communicator;
  void* stream;
  std::function<void(std::string&)> on_arrival;  // May change the data before it is stored.
};

// It never blocks: a call that has to wait leaves it in progress, and asking for its state moves it
// on.
struct Communicator {
  std::filesystem::path folder;
  int rank;
  std::vector<int> sent;  // To each peer.
  std::vector<int> received;
  Result state = kInProgress;
  std::deque<Transfer> awaited;

  std::filesystem::path File(int from, int to, int number) const {
    return folder /
           (std::to_string(from) + "-" + std::to_string(to) + "-" + std::to_string(number));
  }
};

thread_local bool is_in_group = false;
thread_local std::vector<Transfer> sends;
thread_local std::vector<Transfer> receives;

Result Add(std::vector<Transfer>& transfers, const Transfer& transfer) {
  const Communicator& communicator = *transfer.communicator;
  if (!is_in_group || transfer.bytes == 0 || communicator.state != kSuccess || transfer.peer < 0 ||
      transfer.peer >= communicator.sent.size()) {
    return kInvalidUsage;
  }
  transfers.push_back(transfer);
  return kSuccess;
}

// Sends each peer its part of `from`, which for a reduce-scatter is a `stride` further each time.
Result AddReduction(char* from, size_t stride, void* to, size_t count, Type type,
                    Reduction reduction, Communicator* communicator, void* stream) {
  const size_t bytes = count * ByteSize(type);
  const auto total = std::make_shared<std::string>();
  const auto fold = [=](std::string& data) {
    if (!total->empty()) Reduce(type, reduction, *total, data);
    *total = data;
  };
  // The last rank comes first, as nothing may depend on the order.
  for (int peer = communicator->sent.size() - 1; peer >= 0; --peer) {
    Result result = Add(sends, {from + peer * stride, bytes, peer, communicator, stream});
    if (result == kSuccess) result = Add(receives, {to, bytes, peer, communicator, stream, fold});
    if (result != kSuccess) return result;
  }
  return kSuccess;
}

Result Send(const Transfer& transfer) {
  const auto& [address, bytes, peer, communicator, stream, on_arrival] = transfer;
  std::string data(bytes, '\0');
  if (DOWNLOAD(data.data(), address, bytes, stream) != 0 || AWAIT(stream) != 0) return kDriverError;
  const auto file = communicator->File(communicator->rank, peer, communicator->sent[peer]++);
  const std::string draft = file.string() + ".draft";
  std::ofstream(draft, std::ios::binary) << data;
  return std::rename(draft.c_str(), file.c_str()) == 0 ? kSuccess : kSystemError;
}

// Like the real library, it waits for ever for a peer that has died.
Result Receive(const Transfer& transfer) {
  const auto& [address, bytes, peer, communicator, stream, on_arrival] = transfer;
  const auto file = communicator->File(peer, communicator->rank, communicator->received[peer]);
  if (!exists(file)) return kInProgress;
  ++communicator->received[peer];
  if (file_size(file) != bytes) return kInvalidUsage;
  std::string data(bytes, '\0');
  std::ifstream(file, std::ios::binary).read(data.data(), bytes);
  remove(file);
  if (on_arrival) on_arrival(data);
  return UPLOAD(address, data.data(), bytes, stream) == 0 && AWAIT(stream) == 0 ? kSuccess
                                                                                : kDriverError;
}

Result Advance(std::deque<Transfer>& awaited) {
  for (; !awaited.empty(); awaited.pop_front()) {
    if (const Result result = Receive(awaited.front()); result != kSuccess) return result;
  }
  return kSuccess;
}

}  // namespace

extern "C" {

Result ncclGetUniqueId(UniqueId* id) {
  std::string folder = std::filesystem::temp_directory_path() / "tenon-nccl-XXXXXX";
  if (folder.size() >= sizeof id->bytes || mkdtemp(folder.data()) == nullptr) return kSystemError;
  folder.copy(id->bytes, folder.size());
  id->bytes[folder.size()] = '\0';
  return kSuccess;
}

// Only a communicator that does not block may be aborted, so no other kind is simulated.
Result ncclCommInitRankConfig(Communicator** communicator, int size, UniqueId id, int rank,
                              const tenon::nccl::Config* config) {
  if (rank < 0 || rank >= size || !std::filesystem::is_directory(id.bytes)) return kInvalidUsage;
  if (config == nullptr || config->blocking != 0) return kInvalidUsage;
  *communicator = new Communicator{id.bytes, rank, std::vector<int>(size), std::vector<int>(size)};
  return kInProgress;
}

Result ncclCommFinalize(Communicator* communicator) {
  if (communicator->state != kSuccess) return kInvalidUsage;
  communicator->state = kInProgress;
  return kInProgress;
}

Result ncclCommAbort(Communicator* communicator) {
  delete communicator;
  return kSuccess;
}

Result ncclCommGetAsyncError(Communicator* communicator, Result* error) {
  if (communicator->state == kInProgress) communicator->state = Advance(communicator->awaited);
  *error = communicator->state;
  return kSuccess;
}

const char* ncclGetErrorString(Result result) {
  return result == kInvalidUsage ? "invalid usage" : "simulated failure";
}

Result ncclGroupStart() { return std::exchange(is_in_group, true) ? kInvalidUsage : kSuccess; }

Result ncclSend(void* from, size_t count, Type type, int peer, Communicator* communicator,
                void* stream) {
  return Add(sends, {from, count * ByteSize(type), peer, communicator, stream});
}

Result ncclRecv(void* to, size_t count, Type type, int peer, Communicator* communicator,
                void* stream) {
  return Add(receives, {to, count * ByteSize(type), peer, communicator, stream});
}

Result ncclAllGather(void* from, char* to, size_t count, Type type, Communicator* communicator,
                     void* stream) {
  for (int peer = 0; peer < communicator->sent.size(); ++peer) {
    char* const part = to + peer * count * ByteSize(type);
    Result result = ncclSend(from, count, type, peer, communicator, stream);
    if (result == kSuccess) result = ncclRecv(part, count, type, peer, communicator, stream);
    if (result != kSuccess) return result;
  }
  return kSuccess;
}

Result ncclAllReduce(char* from, void* to, size_t count, Type type, Reduction reduction,
                     Communicator* communicator, void* stream) {
  return AddReduction(from, 0, to, count, type, reduction, communicator, stream);
}

Result ncclReduceScatter(char* from, void* to, size_t count, Type type, Reduction reduction,
                         Communicator* communicator, void* stream) {
  return AddReduction(from, count * ByteSize(type), to, count, type, reduction, communicator,
                      stream);
}

Result ncclGroupEnd() {
  Result result = std::exchange(is_in_group, false) ? kSuccess : kInvalidUsage;
  for (const Transfer& transfer : std::exchange(sends, {})) {
    if (result == kSuccess) result = Send(transfer);
  }
  for (const Transfer& transfer : std::exchange(receives, {})) {
    transfer.communicator->awaited.push_back(transfer);
    transfer.communicator->state = kInProgress;
  }
  return result == kSuccess ? kInProgress : result;
}

}  // extern "C"
