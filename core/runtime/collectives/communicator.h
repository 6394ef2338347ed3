// How one device of a grid reaches the others.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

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

// For the device's queue alone. Messages between two ranks arrive in order.
class Communicator {
 public:
  virtual ~Communicator() = default;

  // Takes effect in the order of the stream. No peer uses the memory after it has returned. It
  // fails if a peer is running another `program`.
  virtual absl::Status Exchange(absl::string_view program, absl::Span<const Message> sends,
                                absl::Span<const Message> receives, Stream& stream) = 0;

  // This device's part of an execution has ended, so its peers need not wait for more of it.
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

  // As Communicator's. It is not called again after a failure.
  virtual absl::Status Exchange(absl::Span<const Message> sends, absl::Span<const Message> receives,
                                Stream& stream) = 0;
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
