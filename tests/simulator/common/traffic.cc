#include "tests/simulator/common/traffic.h"

#include <algorithm>
#include <array>
#include <set>

namespace tenon::sim {
namespace {

constexpr uint64_t kSectorBytes = 32;  // The least that moves to or from global memory.
constexpr uint32_t kBanks = 32;
constexpr uint32_t kBankBytes = 4;

}  // namespace

void Traffic::Note(int thread, const void* instruction, bool is_shared, uint64_t address,
                   uint32_t size) {
  Site& site = sites_[{thread / warp_size_, instruction}];
  site.is_shared = is_shared;
  site.size = size;
  site.addresses.resize(warp_size_);
  site.addresses[thread % warp_size_].push_back(address);
}

void Traffic::Settle() {
  for (const auto& [key, site] : sites_) {
    size_t turns = 0;
    for (const std::vector<uint64_t>& lane : site.addresses) turns = std::max(turns, lane.size());
    // Shared memory serves as many lanes at once as would fill its banks.
    const int together = kBanks * kBankBytes / std::max(site.size, kBankBytes);
    for (size_t turn = 0; turn < turns; ++turn) {
      if (!site.is_shared) CountGlobal(site, turn);
      for (int first = 0; site.is_shared && first < warp_size_; first += together) {
        CountShared(std::span(site.addresses).subspan(first, together), site.size, turn);
      }
    }
  }
  sites_.clear();
}

void Traffic::CountGlobal(const Site& site, size_t turn) {
  std::set<uint64_t> addresses;
  std::set<uint64_t> sectors;
  for (const std::vector<uint64_t>& lane : site.addresses) {
    if (turn >= lane.size()) continue;
    addresses.insert(lane[turn]);
    sectors.insert({lane[turn] / kSectorBytes, (lane[turn] + site.size - 1) / kSectorBytes});
  }
  counters_["global_bytes"] += addresses.size() * site.size;
  counters_["global_sectors"] += sectors.size();
}

void Traffic::CountShared(std::span<const std::vector<uint64_t>> lanes, uint32_t size,
                          size_t turn) {
  std::set<uint64_t> words;
  for (const std::vector<uint64_t>& lane : lanes) {
    if (turn >= lane.size()) continue;
    for (uint32_t byte = 0; byte < size; byte += kBankBytes) {
      words.insert((lane[turn] + byte) / kBankBytes);
    }
  }
  if (words.empty()) return;
  std::array<int, kBanks> words_in_bank = {};
  for (const uint64_t word : words) ++words_in_bank[word % kBanks];
  ++counters_["shared_requests"];
  counters_["bank_conflicts"] += std::ranges::max(words_in_bank) - 1;
}

}  // namespace tenon::sim
