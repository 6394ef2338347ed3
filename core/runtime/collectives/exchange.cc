#include "core/runtime/collectives/exchange.h"

#include <algorithm>
#include <utility>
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

absl::string_view ProgramOf(const ExternalCall& call) { return call.attributes.at(0).bytes; }

const Dims& GroupOf(const Exchange& exchange, int rank) {
  const auto holds = [&](const Dims& group) { return std::ranges::count(group, rank) > 0; };
  return *std::ranges::find_if(exchange.groups, holds);
}

// Does `work`, or only starts it. Its error then surfaces in a later step, so it names its own.
absl::Status Carry(const ExternalCall& call, const Invocation& invocation,
                   Communicator::Work work) {
  Communicator& communicator = *invocation.context.communicator;
  if (!call.exchange->overlaps) {
    TENON_RETURN_IF_ERROR(communicator.Await(0));
    return work(invocation.stream);
  }
  auto named = [&call, work = std::move(work)](Stream& stream) mutable {
    return WithContext(work(stream), call.origin);
  };
  return communicator.Start(std::move(named), invocation.stream);
}

absl::Status Deliver(const ExternalCall& call, const Invocation& invocation, Messages messages) {
  const CallContext& context = invocation.context;
  TENON_RETURN_IF_ERROR(CopyOwn(context.rank, messages, invocation.stream));
  if (!call.exchange) return absl::OkStatus();
  return Carry(call, invocation, [&call, &context, messages = std::move(messages)](Stream& stream) {
    return context.communicator->Exchange(ProgramOf(call), messages.sends, messages.receives,
                                          stream);
  });
}

class LibraryCollective final : public Callee {
 public:
  explicit LibraryCollective(const ExternalCall& call) : call_(call) {}

  absl::Status Call(const Invocation& invocation) const override {
    LibraryCall part{call_.exchange->kind, call_.exchange->reduction, ArraysOf(invocation)};
    if (part.arrays.empty()) return absl::OkStatus();
    const CallContext& context = invocation.context;
    return Carry(call_, invocation, [this, &context, part = std::move(part)](Stream& stream) {
      const Dims& group = GroupOf(*call_.exchange, context.rank);
      return context.communicator->Collect(ProgramOf(call_), group, part, stream);
    });
  }

 private:
  std::vector<LibraryCall::Array> ArraysOf(const Invocation& invocation) const {
    const bool gathers = call_.exchange->kind == Exchange::Kind::kAllGather;
    std::vector<LibraryCall::Array> arrays;
    for (size_t i = 0; i < call_.operands.size(); ++i) {
      const Shape& smaller = gathers ? *call_.operands[i] : *call_.results[i];
      const ElementType type = gathers ? ElementType::kU8 : smaller.type;
      const int64_t count = ByteSize(smaller) / ByteSize(type);
      if (count > 0) arrays.push_back({invocation.operands[i], invocation.results[i], type, count});
    }
    return arrays;
  }

  const ExternalCall& call_;
};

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
    return Deliver(call_, invocation, std::move(messages));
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

// The operands are the rows to send and those to overwrite, and then for each of the two a table of
// first rows and one of counts. A table has a row of i64 for each member of the group.
class RaggedCall final : public Callee {
 public:
  explicit RaggedCall(const ExternalCall& call) : call_(call) {}

  absl::Status Call(const Invocation& invocation) const override {
    const int rank = invocation.context.rank;
    const Dims group = call_.exchange ? GroupOf(*call_.exchange, rank) : Dims{rank};
    Messages messages;
    TENON_ASSIGN_OR_RETURN(messages.sends, Slices(invocation, group, 0, invocation.operands[0]));
    TENON_ASSIGN_OR_RETURN(messages.receives, Slices(invocation, group, 1, invocation.results[0]));
    return Deliver(call_, invocation, std::move(messages));
  }

 private:
  absl::StatusOr<Dims> ReadTable(const Invocation& invocation, int operand) const {
    const Shape& shape = *call_.operands[operand];
    Dims table(Product(shape.dims));
    if (table.empty()) return table;
    TENON_RETURN_IF_ERROR(
        invocation.stream.Download({table.data(), ByteSize(shape)}, invocation.operands[operand]));
    return table;
  }

  absl::StatusOr<std::vector<Message>> Slices(const Invocation& invocation, const Dims& group,
                                              int array, void* address) const {
    TENON_ASSIGN_OR_RETURN(const Dims firsts, ReadTable(invocation, 2 + 2 * array));
    TENON_ASSIGN_OR_RETURN(const Dims counts, ReadTable(invocation, 3 + 2 * array));
    const Shape& shape = *call_.operands[array];
    const int64_t rows = shape.dims[0];
    const int64_t row_bytes = ByteSize(shape) / std::max<int64_t>(rows, 1);
    std::vector<Message> slices;
    for (size_t i = 0; i < counts.size(); ++i) {
      const int peer = group[i / (counts.size() / group.size())];
      if (counts[i] == 0) continue;
      if (counts[i] < 0 || firsts[i] < 0 || counts[i] > rows - firsts[i]) {
        return Invalid("the slice %s rank %d has %d rows from row %d on, in an array of %d rows",
                       array == 0 ? "for" : "from", peer, counts[i], firsts[i], rows);
      }
      if (row_bytes == 0) continue;
      slices.push_back(
          {peer, static_cast<char*>(address) + firsts[i] * row_bytes, counts[i] * row_bytes});
    }
    return slices;
  }

  const ExternalCall& call_;
};

}  // namespace

std::unique_ptr<Callee> BindRaggedAllToAll(const ExternalCall& call) {
  return std::make_unique<RaggedCall>(call);
}

std::unique_ptr<Callee> BindRank() { return std::make_unique<RankCall>(); }

std::unique_ptr<Callee> BindExchange(const ExternalCall& call) {
  if (call.exchange->is_by_library()) return std::make_unique<LibraryCollective>(call);
  return std::make_unique<ExchangeCall>(call);
}

absl::Status TimedOut(absl::string_view what, std::chrono::milliseconds timeout) {
  return absl::DeadlineExceededError(Format(
      "%s within %g s. Every device must run the same programs in the same order; if a peer is "
      "only slow, raise the option collective_timeout (TENON_COLLECTIVE_TIMEOUT).",
      what, timeout.count() / 1e3));
}

}  // namespace tenon
