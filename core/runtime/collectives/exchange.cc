#include "core/runtime/collectives/exchange.h"

#include <algorithm>
#include <vector>

#include "core/base/status.h"
#include "core/runtime/collectives/communicator.h"
#include "core/runtime/external/context.h"

namespace tenon {
namespace {

class RankCall final : public Callee {
 public:
  absl::Status Call(const Invocation& invocation) const override {
    int32_t rank = invocation.context.rank;
    return invocation.stream.Upload(invocation.results[0], {&rank, sizeof rank});
  }
};

struct Messages {
  std::vector<Message> sends;
  std::vector<Message> receives;
};

// Adds what `group` moves of one array to and from `rank`, which is at `own` in it.
void Route(Exchange::Kind kind, const Dims& group, int64_t own, char* operand, char* result,
           int64_t bytes, Messages& messages) {
  if (kind == Exchange::Kind::kPass) {
    if (own > 0) return messages.receives.push_back({static_cast<int>(group[0]), result, bytes});
    for (size_t i = 1; i < group.size(); ++i) {
      messages.sends.push_back({static_cast<int>(group[i]), operand, bytes});
    }
    return;
  }
  const int64_t size = group.size();
  const bool deals = kind == Exchange::Kind::kDeal;
  const int64_t piece = deals ? bytes / size : bytes;
  // Each member starts with its neighbour, so that they do not all crowd the first.
  for (int64_t step = 0; step < size; ++step) {
    const int64_t to = (own + step) % size;
    const int64_t from = (own + size - step) % size;
    messages.sends.push_back(
        {static_cast<int>(group[to]), operand + (deals ? to * piece : 0), piece});
    messages.receives.push_back({static_cast<int>(group[from]), result + from * piece, piece});
  }
}

// Carries out the messages from a device to itself, and leaves the rest.
absl::Status CopyOwn(int rank, Messages& messages, Stream& stream) {
  const auto is_own = [&](const Message& message) { return message.peer == rank; };
  auto send = messages.sends.begin();
  for (const Message& receive : messages.receives) {
    if (!is_own(receive)) continue;
    send = std::find_if(send, messages.sends.end(), is_own);
    TENON_RETURN_IF_ERROR(stream.Copy(receive.address, send++->address, receive.bytes));
  }
  std::erase_if(messages.sends, is_own);
  std::erase_if(messages.receives, is_own);
  return absl::OkStatus();
}

class ExchangeCall final : public Callee {
 public:
  explicit ExchangeCall(const ExternalCall& call) : call_(call) {}

  absl::Status Call(const Invocation& invocation) const override {
    const int rank = invocation.context.rank;
    Messages messages;
    for (const Dims& group : call_.exchange->groups) {
      for (int64_t own = 0; own < group.size(); ++own) {
        if (group[own] == rank) RouteArrays(invocation, group, own, messages);
      }
    }
    TENON_RETURN_IF_ERROR(CopyOwn(rank, messages, invocation.stream));
    return invocation.context.communicator->Exchange(messages.sends, messages.receives,
                                                     invocation.stream);
  }

 private:
  void RouteArrays(const Invocation& invocation, const Dims& group, int64_t own,
                   Messages& messages) const {
    for (size_t i = 0; i < call_.operands.size(); ++i) {
      const int64_t bytes = ByteSize(*call_.operands[i]);
      if (bytes == 0) continue;
      Route(call_.exchange->kind, group, own, static_cast<char*>(invocation.operands[i]),
            static_cast<char*>(invocation.results[i]), bytes, messages);
    }
  }

  const ExternalCall& call_;
};

}  // namespace

std::unique_ptr<Callee> BindRank() { return std::make_unique<RankCall>(); }

std::unique_ptr<Callee> BindExchange(const ExternalCall& call) {
  return std::make_unique<ExchangeCall>(call);
}

absl::Status TimedOut(absl::string_view what, std::chrono::milliseconds timeout) {
  return absl::DeadlineExceededError(Format(
      "%s within %g s. Every device must run the same programs in the same order; if a peer is "
      "only slow, raise the option collective_timeout (TENON_COLLECTIVE_TIMEOUT).",
      what, timeout.count() / 1e3));
}

}  // namespace tenon
