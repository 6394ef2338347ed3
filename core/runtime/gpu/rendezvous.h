// Where the ranks of one communicator that share a process meet on the host.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace tenon::gpu {

// A collective's kernel spins until its peers' kernels run, and a peer that allocates memory or
// makes a graph on the way there may wait for that kernel. So none is launched before the peers
// have arrived. Thread-safe.
class Rendezvous {
 public:
  void Add(int rank);
  void Remove(int rank);

  // Whether any of `peers`, other than `rank`, is in this process.
  bool HasPeers(int rank, const std::set<int>& peers);

  // Waits until those of `peers` that are in this process have come as often to meet `rank`.
  // Returns false if the deadline comes first.
  bool Meet(int rank, const std::set<int>& peers, std::chrono::steady_clock::time_point deadline);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<int> ranks_;
  std::map<std::pair<int, int>, int64_t> arrivals_;  // Of the first rank, to meet the second.
};

}  // namespace tenon::gpu
