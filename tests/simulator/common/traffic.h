// What a kernel's loads and stores would cost: the transactions that a warp's accesses make
// together.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "tests/simulator/common/counters.h"

namespace tenon::sim {

// The lanes of a warp are taken to be in step: their nth accesses by one instruction go together.
class Traffic {
 public:
  Traffic(Counters& counters, int warp_size) : counters_(counters), warp_size_(warp_size) {}

  void Note(int thread, const void* instruction, bool is_shared, uint64_t address, uint32_t size);
  // Counts what has been noted. For a point that all of the block's threads have reached.
  void Settle();

 private:
  struct Site {
    bool is_shared = false;
    uint32_t size = 0;
    std::vector<std::vector<uint64_t>> addresses;  // Of each lane, in turn.
  };

  void CountGlobal(const Site& site, size_t turn);
  void CountShared(std::span<const std::vector<uint64_t>> lanes, uint32_t size, size_t turn);

  Counters& counters_;
  int warp_size_;
  std::map<std::pair<int, const void*>, Site> sites_;  // By warp and instruction.
};

}  // namespace tenon::sim
