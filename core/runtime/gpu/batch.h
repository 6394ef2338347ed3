// Launches and copies that are handed to the driver together.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"

namespace tenon::gpu {

struct Command {
  static constexpr int kCopy = -1;

  int kernel = kCopy;
  // Among the batch's: a kernel's arguments, or a copy's target and source.
  int first_address = 0;
  int address_count = 0;
  int64_t bytes = 0;  // Of a copy.
  // It is a copy, or one launch of Tenon's own kernel, which a graph can point at other memory.
  bool is_movable = false;

  bool operator==(const Command&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Command& command) {
    return Hash::combine(std::move(hash), command.kernel, command.bytes);
  }
};

// Equal batches of one Plan do the same work on the same memory.
struct Batch {
  std::vector<Command> commands;
  std::vector<void*> addresses;
  void* scratch = nullptr;

  absl::Span<void* const> AddressesOf(const Command& command) const {
    return absl::MakeSpan(addresses).subspan(command.first_address, command.address_count);
  }

  bool operator==(const Batch&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Batch& batch) {
    return Hash::combine(std::move(hash), batch.commands, batch.addresses, batch.scratch);
  }
};

}  // namespace tenon::gpu
