// Direct copies between the GPUs of one client, which would otherwise pass through host memory.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "core/runtime/gpu/context.h"

namespace tenon::gpu {

// Thread-safe.
class Peers {
 public:
  // A GPU is added when it first has memory, so that an idle one never gets a context.
  void Add(Context& gpu);
  void Remove(Context& gpu);

  // Lets `gpu` and the others reach each other's memory. Where they cannot, copies are only slower.
  void Connect(Context& gpu);

 private:
  std::mutex mutex_;
  std::map<Context*, std::set<Context*>> tried_;  // For each GPU, the peers that it has asked for.
};

}  // namespace tenon::gpu
