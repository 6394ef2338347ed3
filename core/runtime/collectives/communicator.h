// How one device of a grid reaches the others.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/runtime/device.h"

namespace tenon {

// Bytes on this device, on their way to or from the device of another rank.
struct Message {
  int peer = 0;
  void* address = nullptr;
  int64_t bytes = 0;
};

// One device's part in a collective that a library carries out.
struct LibraryCall {
  struct Array {
    const void* from = nullptr;
    void* to = nullptr;
    ElementType type = ElementType::kU8;  // A gather moves bytes.
    int64_t count = 0;                    // Of elements, in the smaller of the two.
  };

  Exchange::Kind kind = Exchange::Kind::kAllReduce;
  Exchange::Reduction reduction = Exchange::Reduction::kSum;
  std::vector<Array> arrays;  // None is empty.
};

// For the device's queue alone. Messages between two ranks arrive in order.
class Communicator {
 public:
  virtual ~Communicator() = default;

  // Takes effect in the order of the stream. No peer uses the memory after it has returned. It
  // fails if a peer is running another `program`.
  virtual absl::Status Exchange(absl::string_view program, absl::Span<const Message> sends,
                                absl::Span<const Message> receives, Stream& stream) = 0;

  // The same for a library's collective among the ranks of `group`.
  virtual absl::Status Collect(absl::string_view program, const Dims& group,
                               const LibraryCall& call, Stream& stream) = 0;

  // Runs `work`, which makes one of the calls above, after the operations so far on the stream and
  // after all work that was started before. It may go on beside later operations.
  using Work = absl::AnyInvocable<absl::Status(Stream&)>;
  virtual absl::Status Start(Work work, Stream& stream) { return work(stream); }
  // Waits for the work that has been started, but for the latest `pending`. The queue's own thread
  // may make the calls above only when none is pending.
  virtual absl::Status Await(int /*pending*/) { return absl::OkStatus(); }

  // This device's part of an execution has ended, so its peers need not wait for more of it. No
  // started work uses memory after this has returned.
  virtual void Leave(const absl::Status& outcome) = 0;
};

// The host's store, which all the processes of a job share. Thread-safe.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  virtual absl::Status Put(const std::string& key, const std::string& value) = 0;
  virtual absl::StatusOr<std::string> Get(const std::string& key,
                                          std::chrono::milliseconds timeout) = 0;
};

// One device's place among those that connect to each other.
struct Membership {
  std::shared_ptr<KeyValueStore> store;
  std::string prefix;  // Of keys that only these devices use.
  int rank = 0;
  int size = 0;
  std::chrono::milliseconds timeout{};
};

// One device's connections. Destroying it closes them, which fails the peers' exchanges.
class Connection {
 public:
  virtual ~Connection() = default;

  // As Communicator's, with all the members as the group. Neither is called after a failure.
  virtual absl::Status Exchange(absl::Span<const Message> sends, absl::Span<const Message> receives,
                                Stream& stream) = 0;
  virtual absl::Status Collect(const LibraryCall& call, Stream& stream) = 0;
};

// A library that carries messages between processes. Thread-safe.
class Engine {
 public:
  virtual ~Engine() = default;

  // Called inside the device's Run, once all the members are known to be about to call it.
  virtual absl::StatusOr<std::unique_ptr<Connection>> Connect(const Membership& membership) = 0;
};

// The error for a peer that is late, with the way out.
absl::Status TimedOut(absl::string_view what, std::chrono::milliseconds timeout);

}  // namespace tenon
