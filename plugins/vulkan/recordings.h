// Command buffers that are recorded once, and replayed whatever their kernels' arguments are.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/hash_table.h"
#include "plugins/vulkan/heap.h"

namespace tenon::vulkan {

// A dispatch, or without a pipeline a copy.
struct Command {
  VkPipeline pipeline = VK_NULL_HANDLE;
  int64_t first_task = 0;
  int64_t tasks = 0;
  int64_t first_argument = 0;  // Among the batch's.

  const void* to = nullptr;
  const void* from = nullptr;
  int64_t bytes = 0;

  bool operator==(const Command&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Command& command) {
    return Hash::combine(std::move(hash), command.pipeline, command.first_task, command.to,
                         command.from);
  }
};

// What is submitted together. Each command waits for all earlier ones.
struct Batch {
  std::vector<Command> commands;
  std::vector<VkDeviceAddress> arguments;
};

// Thread-safe. It waits for its submissions when it is destroyed.
class Recordings {
 public:
  Recordings(Context& context, const AddressSpace& addresses, Heap& tables)
      : context_(context), addresses_(addresses), tables_(tables) {}
  ~Recordings() { context_.Await(last_use_).IgnoreError(); }

  absl::StatusOr<Fence> Submit(const Batch& batch);

 private:
  struct Recording {
    Heap::Block table;  // Of the arguments.
    Owned<VkCommandPool> pool;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    Fence last_use = 0;
  };

  // These need `mutex_` held.
  absl::StatusOr<Recording*> FindIdle(const Batch& batch);
  absl::StatusOr<Recording> Record(const Batch& batch);
  void Record(const Command& command, VkDeviceAddress table, VkCommandBuffer to) const;

  Context& context_;
  const AddressSpace& addresses_;
  Heap& tables_;
  std::mutex mutex_;
  HashMap<std::vector<Command>, std::deque<Recording>> recordings_;  // The least recent first.
  Fence last_use_ = 0;
};

}  // namespace tenon::vulkan
