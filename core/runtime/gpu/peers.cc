#include "core/runtime/gpu/peers.h"

namespace tenon::gpu {
namespace {

absl::Status Reach(Context& from, const Context& to) {
  return from.Use([&] {
    int can = 0;
    const Result asked = from.calls().can_access_peer(&can, from.gpu().handle, to.gpu().handle);
    if (asked == kSuccess && can != 0) from.EnablePeerAccess(to);
    return absl::OkStatus();
  });
}

}  // namespace

void Peers::Add(Context& gpu) {
  const std::lock_guard lock(mutex_);
  tried_.try_emplace(&gpu);
}

void Peers::Remove(Context& gpu) {
  if (!CheckNotForked().ok()) return;  // A thread of the parent may have held the lock.
  const std::lock_guard lock(mutex_);
  tried_.erase(&gpu);
}

void Peers::Connect(Context& gpu) {
  const std::lock_guard lock(mutex_);
  std::set<Context*>& own = tried_[&gpu];
  for (auto& [peer, theirs] : tried_) {
    if (peer == &gpu || !own.insert(peer).second) continue;
    theirs.insert(&gpu);
    Reach(gpu, *peer).IgnoreError();
    Reach(*peer, gpu).IgnoreError();
  }
}

}  // namespace tenon::gpu
