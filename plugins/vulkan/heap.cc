#include "plugins/vulkan/heap.h"

#include <bit>

#include "absl/cleanup/cleanup.h"
#include "core/runtime/allocator.h"

namespace tenon::vulkan {
namespace {

constexpr int64_t kLargestSmallBytes = 64 << 10;
// A slab has so many blocks, and at least a few pages.
constexpr int64_t kSlabBlocks = 32;
constexpr int64_t kMinSlabBytes = 64 << 10;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

// What a type of memory should have, the best first.
std::vector<VkMemoryPropertyFlags> Preferences(Heap::Use use, Gpu::Kind kind) {
  if (use == Heap::Use::kTables) return {kLocal | kMapped, kMapped};
  if (use == Heap::Use::kStaging) return {kMapped | kCached, kMapped};
  if (kind == Gpu::Kind::kDiscrete) return {kLocal};
  return {kLocal | kMapped | kCached, kLocal | kMapped, kMapped};
}

bool Suits(const VkMemoryType& type, VkMemoryPropertyFlags wanted) {
  const bool is_ordinary = (type.propertyFlags & ~(kLocal | kMapped | kCached)) == 0;
  return is_ordinary && (type.propertyFlags & wanted) == wanted;
}

}  // namespace

Heap::Heap(Context& context, AddressSpace& addresses, Device& device, Use use)
    : context_(context),
      addresses_(addresses),
      device_(device),
      preferences_(Preferences(use, context.gpu().kind)) {}

Heap::~Heap() {
  for (const auto& [start, chunk] : chunks_) addresses_.Remove(start);
}

absl::StatusOr<char*> Heap::Allocate(int64_t bytes) {
  const int64_t most = int64_t{context_.gpu().architecture.buffer_mebibytes} << 20;
  if (bytes > most) {
    return absl::ResourceExhaustedError(
        Format("cannot allocate %s: the driver of %s allows %s in one buffer. Use smaller arrays.",
               FormatBytes(bytes), context_.gpu().name, FormatBytes(most)));
  }
  const std::lock_guard lock(mutex_);
  if (bytes > kLargestSmallBytes) return NewChunk(bytes, bytes);

  const int64_t block_bytes = std::bit_ceil<uint64_t>(std::max(bytes, kBufferAlignment));
  Slabs& slabs = slabs_[block_bytes];
  if (slabs.free_blocks.empty()) return NewSlab(slabs, block_bytes);
  char* const block = slabs.free_blocks.back();
  slabs.free_blocks.pop_back();
  ++ChunkOf(block)->second.blocks_in_use;
  return block;
}

void Heap::Free(char* address) {
  const std::lock_guard lock(mutex_);
  const auto found = ChunkOf(address);
  char* const start = found->first;
  Chunk& chunk = found->second;
  --chunk.blocks_in_use;
  if (chunk.blocks_in_use > 0) return slabs_.at(chunk.block_bytes).free_blocks.push_back(address);
  if (chunk.block_bytes < chunk.bytes) {
    Slabs& slabs = slabs_.at(chunk.block_bytes);
    std::erase_if(slabs.free_blocks,
                  [&](const char* block) { return block >= start && block < start + chunk.bytes; });
    slabs.blocks -= chunk.bytes / chunk.block_bytes;
  }
  taken_bytes_[chunk.driver_heap] -= chunk.bytes;
  addresses_.Remove(start);
  chunks_.erase(found);
}

absl::StatusOr<Heap::Block> Heap::Take(int64_t bytes, absl::string_view purpose) {
  TENON_ASSIGN_OR_RETURN(char* address, Allocate(bytes));
  if (address != nullptr) return Block(address, [this](char* owned) { Free(owned); });
  return absl::ResourceExhaustedError(
      Format("out of memory: the GPU has no room for %s of %s. Delete arrays, or stop other "
             "processes that use it.",
             FormatBytes(bytes), purpose));
}

// Returns its first block, and lists the others as free.
absl::StatusOr<char*> Heap::NewSlab(Slabs& slabs, int64_t block_bytes) {
  const int64_t blocks = std::max(kSlabBlocks, kMinSlabBytes / block_bytes);
  slabs.free_blocks.reserve(slabs.blocks + blocks);  // So that freeing needs no memory.
  TENON_ASSIGN_OR_RETURN(char* const start, NewChunk(blocks * block_bytes, block_bytes));
  if (start == nullptr) return start;
  for (int64_t i = 1; i < blocks; ++i) slabs.free_blocks.push_back(start + i * block_bytes);
  slabs.blocks += blocks;
  return start;
}

absl::StatusOr<char*> Heap::NewChunk(int64_t bytes, int64_t block_bytes) {
  const Driver& vk = context_.driver();
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(bytes),
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  Chunk chunk = {.bytes = bytes, .block_bytes = block_bytes};
  TENON_ASSIGN_OR_RETURN(chunk.buffer, context_.Create(vk.vkCreateBuffer, vk.vkDestroyBuffer, info,
                                                       "create a buffer"));
  TENON_ASSIGN_OR_RETURN(const std::optional<uint32_t> memory_type, Back(chunk));
  if (!memory_type) return static_cast<char*>(nullptr);
  TENON_ASSIGN_OR_RETURN(const Location location, Locate(chunk, *memory_type));

  char* const start = addresses_.Add(location, bytes);
  absl::Cleanup forget = [&] { addresses_.Remove(start); };
  const Chunk& kept = chunks_.emplace(start, std::move(chunk)).first->second;
  std::move(forget).Cancel();
  taken_bytes_[kept.driver_heap] += bytes;
  return start;
}

// Gives the chunk's buffer memory of the best type that has room, and returns that type. A driver
// may promise more than its heap holds, so the heap's size is a limit here.
absl::StatusOr<std::optional<uint32_t>> Heap::Back(Chunk& chunk) {
  const Driver& vk = context_.driver();
  const VkPhysicalDeviceMemoryProperties& memory = context_.gpu().memory;
  VkMemoryRequirements needs = {};
  vk.vkGetBufferMemoryRequirements(context_.device(), chunk.buffer.get(), &needs);
  const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (const VkMemoryPropertyFlags wanted : preferences_) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const uint32_t heap = memory.memoryTypes[type].heapIndex;
      const bool is_allowed = (needs.memoryTypeBits >> type & 1) != 0;
      const bool has_room = taken_bytes_[heap] + needs.size <= memory.memoryHeaps[heap].size;
      if (!is_allowed || !has_room || !Suits(memory.memoryTypes[type], wanted)) continue;
      absl::StatusOr<Owned<VkDeviceMemory>> backing = context_.Create(
          vk.vkAllocateMemory, vk.vkFreeMemory,
          {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type}, "allocate memory");
      if (absl::IsResourceExhausted(backing.status())) continue;
      TENON_ASSIGN_OR_RETURN(chunk.memory, std::move(backing));
      chunk.driver_heap = heap;
      return type;
    }
  }
  return std::nullopt;
}

absl::StatusOr<Location> Heap::Locate(const Chunk& chunk, uint32_t memory_type) const {
  const Driver& vk = context_.driver();
  VkDevice device = context_.device();
  TENON_RETURN_IF_ERROR(Check(
      vk.vkBindBufferMemory(device, chunk.buffer.get(), chunk.memory.get(), 0), "bind memory"));
  void* mapped = nullptr;
  if ((preferences_.front() & kMapped) != 0) {
    TENON_RETURN_IF_ERROR(Check(
        vk.vkMapMemory(device, chunk.memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped), "map memory"));
  }
  const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = chunk.buffer.get()};
  const VkMemoryPropertyFlags has = context_.gpu().memory.memoryTypes[memory_type].propertyFlags;
  return Location{.device = &device_,
                  .buffer = chunk.buffer.get(),
                  .address = vk.vkGetBufferDeviceAddress(device, &info),
                  .mapped = static_cast<char*>(mapped),
                  .is_cached = mapped != nullptr && (has & kCached) != 0};
}

}  // namespace tenon::vulkan
