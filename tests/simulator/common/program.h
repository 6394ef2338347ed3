// Runs a kernel, one block after another and one thread at a time. A vendor supplies the `Program`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tests/simulator/common/error.h"
#include "tests/simulator/common/memory.h"
#include "tests/simulator/common/shadow.h"
#include "tests/simulator/common/traffic.h"

namespace tenon::sim {

using Dim3 = std::array<uint32_t, 3>;

class Program;
struct MatrixInstruction;

struct Launch {
  std::shared_ptr<const Program> program;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;  // They follow the program's static ones.
  std::vector<std::byte> arguments;   // Laid out as the program likes.

  int threads_per_block() const { return block[0] * block[1] * block[2]; }
};

// What a running thread sees of its block. The accessors check an access, record it, and return
// where its bytes are. They throw an `Error`, which must leave `Threads::Run` as one.
class Block {
 public:
  Block(const Launch& launch, int device, Memory& memory, Clock& clock, Traffic* traffic);

  const Launch& launch() const { return launch_; }
  const Dim3& index() const { return index_; }
  Traffic* traffic() const { return traffic_; }  // Null unless it is counted.
  Dim3 ThreadIndex(int thread) const;

  // Begins the block at `index`, or the next phase of this one.
  void Begin(const Dim3& index);
  void PassBarrier();
  // Later accesses are `thread`'s.
  void Select(int thread) { clock_.thread = clock_.phase + thread * kStampStep; }

  // `alignment` is a power of two. An atomic load is kAtomic too.
  std::byte* Global(uint64_t address, uint32_t size, uint32_t alignment, Access access);
  std::byte* Shared(uint64_t offset, uint32_t size, uint32_t alignment, Access access);

 private:
  const Launch& launch_;
  int device_;
  Memory& memory_;
  Clock& clock_;
  Traffic* traffic_;
  Dim3 index_ = {};
  std::vector<std::byte> shared_;
  Shadow<Scope::kShared> shared_shadow_;
};

[[gnu::always_inline]] inline void CheckBounds(uint64_t offset, uint32_t size, uint64_t limit,
                                               const char* what) {
  if (offset > limit || size > limit - offset) {
    Bug(kIllegalAddress, "out of bounds: ", size, " bytes at offset ", static_cast<int64_t>(offset),
        " of ", limit, " bytes of ", what);
  }
}

[[gnu::always_inline]] inline void CheckAlignment(uint64_t address, uint32_t alignment) {
  if ((address & (alignment - 1)) != 0) {
    Bug(kMisalignedAddress, "misaligned: ", Hex{address}, " is not a multiple of ", alignment);
  }
}

[[gnu::always_inline]] inline std::byte* Block::Global(uint64_t address, uint32_t size,
                                                       uint32_t alignment, Access access) {
  Allocation& allocation = memory_.Find(address, size);
  CheckAlignment(address, alignment);
  if (allocation.device != device_ && allocation.device != kHost) {
    Bug(kIllegalAddress, Hex{address}, " is memory of device ", allocation.device);
  }
  const uint64_t offset = address - allocation.address;
  allocation.shadow.Record(clock_, offset, size, access);
  return &allocation.data[offset];
}

[[gnu::always_inline]] inline std::byte* Block::Shared(uint64_t offset, uint32_t size,
                                                       uint32_t alignment, Access access) {
  CheckBounds(offset, size, shared_.size(), "shared memory");
  CheckAlignment(offset, alignment);
  shared_shadow_.Record(clock_, offset, size, access);
  return &shared_[offset];
}

// Why a thread stopped.
struct Stop {
  enum Kind : uint8_t { kExit, kBarrier, kShuffle };

  Kind kind = kExit;
  uint64_t site = 0;  // Tells instructions apart: threads must meet at the same one.
  // For a shuffle: the lanes that take part, the lane to read, and this lane's value.
  uint64_t lanes = 0;
  int source_lane = 0;
  uint64_t value = 0;
  // For a matrix instruction, which stops as a shuffle of all lanes does: this lane's operands.
  const MatrixInstruction* matrix = nullptr;
  uint64_t* operands = nullptr;
  // For another instruction of a whole warp: carries it out on each lane's operands.
  void (*exchange)(std::span<const Stop* const> lanes) = nullptr;
};

// The state of a block's threads. One object serves each block of a launch in turn.
class Threads {
 public:
  virtual ~Threads() = default;
  // Runs `thread` from the kernel's entry until it stops. The result holds until it resumes.
  virtual const Stop& Start(int thread) = 0;
  // Runs `thread` on from its last stop. After a shuffle, `received` is the source lane's value.
  virtual const Stop& Resume(int thread, uint64_t received) = 0;
  // The instruction at which `thread` stopped or threw, for a report.
  virtual std::string Position(int thread) const = 0;
};

class Program {
 public:
  virtual ~Program() = default;
  // `block` outlives the result, which may be destroyed with threads unfinished.
  virtual std::unique_ptr<Threads> MakeThreads(Block& block) const = 0;

  std::string name;
  uint32_t static_shared_bytes = 0;
  int min_threads = 1;
  int max_threads = 1024;
};

// Runs the whole grid, and returns how many matrix instructions its warps ran. Throws an `Error`
// that names the kernel, block, thread and instruction.
int64_t RunKernel(const Launch& launch, int device, int warp_size, Memory& memory, Clock& clock,
                  Traffic* traffic);

}  // namespace tenon::sim
