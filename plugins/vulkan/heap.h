// Memory of one kind, taken from the driver when it is needed.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "plugins/vulkan/address_space.h"
#include "plugins/vulkan/context.h"

namespace tenon::vulkan {

// Small blocks share a slab, since every allocation adds to the cost of every submission.
// Thread-safe.
class Heap {
 public:
  enum class Use : uint8_t {
    kArrays,   // Mapped where the GPU shares the host's memory.
    kTables,   // The host writes it, and kernels read it.
    kStaging,  // The host reads and writes it.
  };
  using Block = std::unique_ptr<char, std::function<void(char*)>>;

  Heap(Context& context, AddressSpace& addresses, Device& device, Use use);
  ~Heap();

  // Null when memory is exhausted.
  absl::StatusOr<char*> Allocate(int64_t bytes);
  void Free(char* address);

  // The same with an owner, and an error that names `purpose` in place of null.
  absl::StatusOr<Block> Take(int64_t bytes, absl::string_view purpose);

 private:
  // One of the driver's allocations: a slab, or a single large block.
  struct Chunk {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    uint32_t driver_heap = 0;
    int64_t bytes = 0;
    int64_t block_bytes = 0;
    int64_t blocks_in_use = 1;
  };
  using Chunks = std::map<char*, Chunk>;

  // Those with blocks of one size.
  struct Slabs {
    int64_t blocks = 0;
    std::vector<char*> free_blocks;
  };

  // These need `mutex_` held.
  Chunks::iterator ChunkOf(char* block) { return std::prev(chunks_.upper_bound(block)); }
  absl::StatusOr<char*> NewSlab(Slabs& slabs, int64_t block_bytes);
  absl::StatusOr<char*> NewChunk(int64_t bytes, int64_t block_bytes);
  absl::StatusOr<std::optional<uint32_t>> Back(Chunk& chunk);
  absl::StatusOr<Location> Locate(const Chunk& chunk, uint32_t memory_type) const;

  Context& context_;
  AddressSpace& addresses_;
  Device& device_;
  const std::vector<VkMemoryPropertyFlags> preferences_;
  std::mutex mutex_;
  Chunks chunks_;
  std::map<int64_t, Slabs> slabs_;  // By the size of their blocks.
  std::array<uint64_t, VK_MAX_MEMORY_HEAPS> taken_bytes_ = {};
};

}  // namespace tenon::vulkan
