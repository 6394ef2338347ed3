// Batches that have run before, recorded as graphs, which the driver launches in one call.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/base/hash_table.h"
#include "core/runtime/gpu/batch.h"
#include "core/runtime/gpu/lane.h"

namespace tenon::gpu {

// Thread-safe.
class GraphCache {
 public:
  // The graph of `batch`, or null if the caller must issue it. `record`, which is as Lane::Record,
  // is called when a batch comes a second time. A graph may not outlive the memory that it names,
  // so all are dropped when `frees`, the device's count of freed blocks, has grown.
  Graph Find(const Batch& batch, int64_t frees, absl::FunctionRef<std::optional<Graph>()> record);

 private:
  std::mutex mutex_;
  HashMap<Batch, std::optional<Graph>> graphs_;
  int64_t frees_ = 0;
};

}  // namespace tenon::gpu
