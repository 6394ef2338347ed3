#include "core/runtime/gpu/graph_cache.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/runtime/exception.h"

namespace tenon::gpu {
namespace {

// Launching a graph is itself a call to the driver.
constexpr size_t kMinCommands = 3;
// A full cache is emptied, so a cycle of more batches than this never pays for recording.
constexpr size_t kMaxFamilies = 512;
// The results of a step that donates nothing alternate between two places.
constexpr size_t kMaxRecordings = 2;

Batch WithoutMovableAddresses(Batch batch) {
  for (const Command& command : batch.commands) {
    if (!command.is_movable) continue;
    std::fill_n(batch.addresses.begin() + command.first_address, command.address_count, nullptr);
  }
  return batch;
}

// The node that a stream has just recorded, or null.
NodeHandle LastNode(const DriverCalls& calls, StreamHandle stream) {
  int status = 0;
  const NodeHandle* last = nullptr;
  size_t count = 0;
  const Result result = calls.get_capture_info(stream, &status, nullptr, nullptr, &last, &count);
  return result == kSuccess && count == 1 ? last[0] : nullptr;
}

}  // namespace

absl::StatusOr<CommandGraph> GraphCache::Replay(const Work& work, int64_t frees,
                                                StreamHandle stream) {
  if (work.batch.commands.size() < kMinCommands) return nullptr;
  // Held until the launch, since another thread would move the graph's commands.
  const std::lock_guard lock(mutex_);
  if (frees > frees_ || families_.size() > kMaxFamilies) families_.clear();
  frees_ = std::max(frees_, frees);

  const auto [found, is_new] = families_.try_emplace(WithoutMovableAddresses(work.batch));
  Family& family = found->second;
  if (is_new || !Prepare(family, work)) return nullptr;
  const CommandGraph& graph = family.recordings.back().graph;
  TENON_RETURN_IF_ERROR(
      context_.Check(context_.calls().launch_graph(graph.get(), stream), "launch a graph"));
  return graph;
}

bool GraphCache::Prepare(Family& family, const Work& work) {
  std::vector<Recording>& recordings = family.recordings;
  auto chosen = std::ranges::find(recordings, work.batch.addresses, &Recording::addresses);
  if (chosen == recordings.end()) {
    if (family.is_refused) return false;
    if (recordings.size() < kMaxRecordings) return Record(family, work);
    chosen = recordings.begin();
    if (!Move(*chosen, work)) {
      recordings.erase(chosen);
      family.is_refused = true;
      return false;
    }
  }
  std::rotate(chosen, chosen + 1, recordings.end());
  return true;
}

// A failure costs only speed: an error of the commands comes again when they are issued.
bool GraphCache::Record(Family& family, const Work& work) {
  const DriverCalls& calls = context_.calls();
  // A stream of its own, since a recording that fails can leave it unusable.
  const Owned<StreamHandle> stream = context_.CreateStream().value_or(nullptr);
  if (stream == nullptr) return false;

  Recording recording{.addresses = work.batch.addresses};
  GraphHandle captured = nullptr;
  bool is_whole = false;
  const bool has_tried = Context::WhileNoneReleases([&] {
    if (calls.begin_capture(stream.get(), kCaptureRelaxed) != kSuccess) return;
    is_whole = Capture(stream.get(), work, recording.nodes);
    if (calls.end_capture(stream.get(), &captured) != kSuccess) captured = nullptr;
  });
  if (!has_tried) return false;

  recording.source = context_.Own(captured, calls.destroy_graph);
  GraphExecHandle graph = nullptr;
  family.is_refused =
      captured == nullptr || !is_whole || calls.instantiate_graph(&graph, captured, 0) != kSuccess;
  if (family.is_refused) return false;
  recording.graph = context_.Own(graph, calls.destroy_graph_exec);
  family.recordings.push_back(std::move(recording));
  return true;
}

bool GraphCache::Capture(StreamHandle stream, const Work& work, std::vector<NodeHandle>& nodes) {
  const auto issue_all = [&] {
    for (const Command& command : work.batch.commands) {
      TENON_RETURN_IF_ERROR(work.issue(command, stream));
      nodes.push_back(command.is_movable ? LastNode(context_.calls(), stream) : nullptr);
    }
    return absl::OkStatus();
  };
  return CatchExceptions(issue_all).ok();
}

// Only the commands whose addresses have changed cost a call.
bool GraphCache::Move(Recording& recording, const Work& work) {
  for (size_t i = 0; i < recording.nodes.size(); ++i) {
    const Command& command = work.batch.commands[i];
    const absl::Span<void* const> wanted = work.batch.AddressesOf(command);
    const auto recorded = recording.addresses.begin() + command.first_address;
    if (std::equal(wanted.begin(), wanted.end(), recorded)) continue;
    const NodeHandle node = recording.nodes[i];
    if (node == nullptr || work.move(command, recording.graph.get(), node) != kSuccess)
      return false;
    std::ranges::copy(wanted, recorded);
  }
  return true;
}

}  // namespace tenon::gpu
