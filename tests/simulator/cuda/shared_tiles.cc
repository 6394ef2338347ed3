#include "tests/simulator/cuda/shared_tiles.h"

#include <cstring>

#include "tests/simulator/common/flow.h"

namespace tenon::sim::ptx {
namespace {

constexpr uint32_t kCopyBytes = 16;
constexpr int kWarpSize = 32;
constexpr int kMatrices = 4;
constexpr int kSide = 8;

std::byte* Target(Block& block, uint64_t offset) {
  return block.Shared(offset, kCopyBytes, kCopyBytes, Access::kWrite);
}

// Lanes 8m to 8m + 7 name the rows of matrix m. Without .trans, lane t would get row t / 4, and its
// columns 2 (t % 4) and the next.
void Transpose(std::span<const Stop* const> lanes) {
  uint16_t elements[kWarpSize][kSide];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int column = 0; column < kSide; ++column) {
      elements[lane][column] = lanes[lane]->operands[column / 2] >> (column % 2 * 16);
    }
  }
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int matrix = 0; matrix < kMatrices; ++matrix) {
      const int row = matrix * kSide + lane % 4 * 2;
      lanes[lane]->operands[matrix] =
          elements[row][lane / 4] | uint32_t{elements[row + 1][lane / 4]} << 16;
    }
  }
}

}  // namespace

// The target may change at any time from now until the wait, and until then holds NaNs.
const Op* StartCopy(const Op* op, Slot* frame, Thread& thread) {
  Block& block = *thread.block;
  thread.at = op;
  PendingCopy copy = {thread.copy_group, frame[op->fields[0]]};
  const uint64_t source = frame[op->fields[1]];
  const auto bytes = FromSlot<uint32_t>(frame[op->fields[2]]);
  if (bytes > kCopyBytes) Bug(kLaunchFailed, "a copy reads more than it writes");
  if (bytes > 0) {
    std::memcpy(copy.bytes.data(), block.Global(source, bytes, kCopyBytes, Access::kRead), bytes);
  }
  std::memset(Target(block, copy.target), kFillByte, kCopyBytes);
  if (Traffic* traffic = block.traffic()) {
    if (bytes > 0) traffic->Note(thread.number, op, /*is_shared=*/false, source, bytes);
    traffic->Note(thread.number, &op->fields, /*is_shared=*/true, copy.target, kCopyBytes);
  }
  thread.copies.push_back(copy);
  return Next(op, frame, thread);
}

const Op* CommitCopies(const Op* op, Slot* frame, Thread& thread) {
  ++thread.copy_group;
  return Next(op, frame, thread);
}

const Op* AwaitCopies(const Op* op, Slot* frame, Thread& thread) {
  thread.at = op;
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() && copy->group < thread.copy_group - op->fields[0]; ++copy) {
    std::memcpy(Target(*thread.block, copy->target), copy->bytes.data(), kCopyBytes);
  }
  thread.copies.erase(thread.copies.begin(), copy);
  return Next(op, frame, thread);
}

const Op* TransposeMatrices(const Op* op, Slot* frame, Thread& thread) {
  Halt(op, thread, Stop::kShuffle);
  thread.stop.lanes = ~uint64_t{0};
  thread.stop.source_lane = 0;
  thread.stop.operands = frame + op->fields[1];
  thread.stop.exchange = Transpose;
  return nullptr;
}

}  // namespace tenon::sim::ptx
