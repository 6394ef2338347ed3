// Batches that have run before, recorded as graphs, which the driver launches in one call.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/base/hash_table.h"
#include "core/runtime/gpu/batch.h"
#include "core/runtime/gpu/context.h"

namespace tenon::gpu {

// Whoever launches a graph keeps it until it has run.
using CommandGraph = std::shared_ptr<OpaqueGraphExec>;

// Puts a batch's commands on the stream that it is given.
using Issue = absl::FunctionRef<absl::Status(StreamHandle)>;

// Thread-safe.
class GraphCache {
 public:
  explicit GraphCache(Context& context) : context_(context) {}

  // The graph of `batch`, or null if the caller must issue it. A batch is recorded when it comes a
  // second time. A graph may not outlive the memory that it names, so all are dropped when `frees`,
  // the device's count of freed blocks, has grown.
  CommandGraph Find(const Batch& batch, int64_t frees, Issue issue);

 private:
  Context& context_;
  std::mutex mutex_;
  HashMap<Batch, std::optional<CommandGraph>> graphs_;
  int64_t frees_ = 0;
};

}  // namespace tenon::gpu
