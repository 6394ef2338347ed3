// Batches that have run before, recorded as graphs, which the driver launches in one call.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/hash_table.h"
#include "core/runtime/gpu/batch.h"
#include "core/runtime/gpu/context.h"

namespace tenon::gpu {

// Whoever launches a graph keeps it until it has run.
using CommandGraph = std::shared_ptr<OpaqueGraphExec>;

// A batch, and how to give its commands to the driver.
struct Work {
  const Batch& batch;
  absl::FunctionRef<absl::Status(const Command&, StreamHandle)> issue;
  // Gives a node the addresses of a movable command.
  absl::FunctionRef<Result(const Command&, GraphExecHandle, NodeHandle)> move;
};

// Thread-safe.
class GraphCache {
 public:
  explicit GraphCache(Context& context) : context_(context) {}

  // Launches the batch's graph and returns it, or null if the caller must issue the commands. A
  // batch is recorded when it comes a second time, wherever its movable commands point. A graph may
  // not outlive the memory that it names, so all are dropped when `frees`, the device's count of
  // freed blocks, has grown.
  absl::StatusOr<CommandGraph> Replay(const Work& work, int64_t frees, StreamHandle stream);

 private:
  struct Recording {
    Owned<GraphHandle> source;      // It owns the nodes.
    std::vector<NodeHandle> nodes;  // Of each movable command, and null for the others.
    CommandGraph graph;
    std::vector<void*> addresses;
  };

  // The batches that differ only in where their movable commands point.
  struct Family {
    std::vector<Recording> recordings;  // The last one was used last.
    bool is_refused = false;            // The driver cannot record or change them.
  };

  // Returns whether the family's last recording is now that of the batch.
  bool Prepare(Family& family, const Work& work);
  bool Record(Family& family, const Work& work);
  bool Capture(StreamHandle stream, const Work& work, std::vector<NodeHandle>& nodes);
  static bool Move(Recording& recording, const Work& work);

  Context& context_;
  std::mutex mutex_;
  HashMap<Batch, Family> families_;
  int64_t frees_ = 0;
};

}  // namespace tenon::gpu
