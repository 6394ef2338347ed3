#include "core/runtime/gpu/graph_cache.h"

#include <algorithm>

#include "core/runtime/exception.h"

namespace tenon::gpu {
namespace {

// Launching a graph is itself a call to the driver.
constexpr size_t kMinCommands = 3;
// A full cache is emptied, so a cycle of more batches than this never pays for recording.
constexpr size_t kMaxBatches = 512;

// Null if the driver cannot make a graph, and nothing if it is too busy to try. That costs only
// speed: an error of the commands comes again when they are issued.
std::optional<CommandGraph> Record(Context& context, Issue issue) {
  const DriverCalls& calls = context.calls();
  // A stream of its own, since a recording that fails can leave it unusable.
  const Owned<StreamHandle> stream = context.CreateStream().value_or(nullptr);
  if (stream == nullptr) return nullptr;

  GraphHandle captured = nullptr;
  bool is_whole = false;
  const bool has_tried = Context::WhileNoneReleases([&] {
    if (calls.begin_capture(stream.get(), kCaptureRelaxed) != kSuccess) return;
    is_whole = CatchExceptions([&] { return issue(stream.get()); }).ok();
    if (calls.end_capture(stream.get(), &captured) != kSuccess) captured = nullptr;
  });
  if (!has_tried) return std::nullopt;

  const Owned<GraphHandle> owner = context.Own(captured, calls.destroy_graph);
  GraphExecHandle graph = nullptr;
  if (owner == nullptr || !is_whole || calls.instantiate_graph(&graph, captured, 0) != kSuccess) {
    return nullptr;
  }
  return context.Own(graph, calls.destroy_graph_exec);
}

}  // namespace

CommandGraph GraphCache::Find(const Batch& batch, int64_t frees, Issue issue) {
  if (batch.commands.size() < kMinCommands) return nullptr;
  const std::lock_guard lock(mutex_);
  if (frees > frees_ || graphs_.size() > kMaxBatches) graphs_.clear();
  frees_ = std::max(frees_, frees);

  const auto [found, is_new] = graphs_.try_emplace(batch);
  std::optional<CommandGraph>& graph = found->second;
  if (!is_new && !graph) graph = Record(context_, issue);
  return graph.value_or(nullptr);
}

}  // namespace tenon::gpu
