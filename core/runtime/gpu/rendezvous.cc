#include "core/runtime/gpu/rendezvous.h"

#include <algorithm>

namespace tenon::gpu {

void Rendezvous::Add(int rank) {
  const std::lock_guard lock(mutex_);
  ranks_.insert(rank);
}

void Rendezvous::Remove(int rank) {
  const std::lock_guard lock(mutex_);
  ranks_.erase(rank);
  changed_.notify_all();
}

bool Rendezvous::HasPeers(int rank, const std::set<int>& peers) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(peers,
                             [&](int peer) { return peer != rank && ranks_.contains(peer); });
}

bool Rendezvous::Meet(int rank, const std::set<int>& peers,
                      std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  for (const int peer : peers) ++arrivals_[{rank, peer}];
  changed_.notify_all();
  const auto is_awaited = [&](int peer) {
    return ranks_.contains(peer) && arrivals_[{peer, rank}] < arrivals_[{rank, peer}];
  };
  return changed_.wait_until(lock, deadline,
                             [&] { return std::ranges::none_of(peers, is_awaited); });
}

}  // namespace tenon::gpu
