// Shares buffers across copies, innermost loops first, and packs what is left into an arena.
#include <map>

#include "core/base/limits.h"
#include "core/compiler/buffers/actions.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/rows.h"

namespace tenon {
namespace {

// Variables that share memory.
struct Buffer {
  Variable storage;
  std::map<int, LiveRange> ranges;  // By their beginnings.
};

class BufferSharing {
 public:
  BufferSharing(const Graph& graph, const ActionFunction& function)
      : graph_(graph), function_(function) {
    for (const Variable& variable : function.variables) {
      merged_into_.push_back(static_cast<VariableId>(buffers_.size()));
      buffers_.push_back({variable});
    }
    for (const LiveRange& range : LiveRanges(function)) {
      buffers_[range.variable].ranges[range.begin] = range;
    }
    Index(function.body, 0);
    std::ranges::sort(copies_, {},
                      [](const Copy& copy) { return std::pair(-copy.loop_depth, copy.time); });
    for (const Copy& copy : copies_) Share(Find(copy.from), Find(copy.to));
  }

  // The variable that stands for all those in its buffer.
  VariableId Find(VariableId variable) {
    while (merged_into_[variable] != variable) {
      merged_into_[variable] = merged_into_[merged_into_[variable]];  // Halves the path.
      variable = merged_into_[variable];
    }
    return variable;
  }

  const std::vector<Buffer>& buffers() const { return buffers_; }

 private:
  struct Copy {
    VariableId from;
    VariableId to;
    int loop_depth;
    int time;
  };

  void Index(const ActionList& list, int loop_depth) {
    for (const Action& action : list.actions) {
      action_at_[action.time] = &action;
      if (action.node == nullptr)
        copies_.push_back({action.reads[0], action.writes[0], loop_depth, action.time});
      for (const ActionList& block : action.blocks) {
        Index(block, loop_depth + std::holds_alternative<While>(action.node->op));
      }
    }
  }

  TensorId TensorIn(const Tensors& tensors, VariableId variable) const {
    return *std::ranges::find_if(
        tensors, [&](TensorId tensor) { return function_.variable_of.at(tensor) == variable; });
  }

  // Whether one action may read the end of `earlier` and write the start of `later` in one place.
  bool MayFollow(const LiveRange& earlier, const LiveRange& later) const {
    if (earlier.end != later.begin || earlier.begin == later.begin) {
      return earlier.end < later.begin;
    }
    const Action& action = *action_at_.at(later.begin);
    if (action.node == nullptr) return true;
    const auto* group = std::get_if<Group>(&action.node->op);
    return group != nullptr &&
           MayOverwrite(graph_, *group, TensorIn(action.node->outputs, later.variable),
                        TensorIn(Inputs(*action.node), earlier.variable));
  }

  bool Fits(const LiveRange& range, const Buffer& buffer) const {
    const auto next = buffer.ranges.lower_bound(range.begin);
    if (next != buffer.ranges.end() && !MayFollow(range, next->second)) return false;
    return next == buffer.ranges.begin() || MayFollow(std::prev(next)->second, range);
  }

  void Share(VariableId a, VariableId b) {
    if (buffers_[a].ranges.size() > buffers_[b].ranges.size()) std::swap(a, b);
    Buffer& small = buffers_[a];
    Buffer& large = buffers_[b];
    if (a == b || small.storage.is_read_only() || large.storage.is_read_only() ||
        (small.storage.home && large.storage.home)) {
      return;
    }
    for (const auto& [begin, range] : small.ranges) {
      if (!Fits(range, large)) return;
    }
    large.ranges.merge(small.ranges);
    if (small.storage.home) large.storage.home = small.storage.home;
    merged_into_[a] = b;
  }

  const Graph& graph_;
  const ActionFunction& function_;
  std::vector<Buffer> buffers_;
  std::vector<VariableId> merged_into_;
  std::vector<Copy> copies_;
  HashMap<int, const Action*> action_at_;
};

// Best fit, growing at the top.
class Arena {
 public:
  int64_t Take(int64_t bytes) {
    auto best = free_.end();
    for (auto gap = free_.begin(); gap != free_.end(); ++gap) {
      if (gap->second >= bytes && (best == free_.end() || gap->second < best->second)) best = gap;
    }
    if (best == free_.end()) best = Grow(bytes);
    const auto [offset, size] = *best;
    free_.erase(best);
    if (size > bytes) free_[offset + bytes] = size - bytes;
    return offset;
  }

  void Release(int64_t offset, int64_t bytes) {
    if (const auto after = free_.find(offset + bytes); after != free_.end()) {
      bytes += after->second;
      free_.erase(after);
    }
    const auto next = free_.lower_bound(offset);
    if (next != free_.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
      std::prev(next)->second += bytes;
    } else {
      free_[offset] = bytes;
    }
  }

  int64_t size() const { return size_; }

 private:
  using Gaps = std::map<int64_t, int64_t>;  // Offset to size.

  Gaps::iterator Grow(int64_t bytes) {
    const bool top_is_free =
        !free_.empty() && free_.rbegin()->first + free_.rbegin()->second == size_;
    const int64_t offset = top_is_free ? free_.rbegin()->first : size_;
    size_ = offset + bytes;
    return free_.insert_or_assign(offset, bytes).first;
  }

  Gaps free_;
  int64_t size_ = 0;
};

// The first variable of each buffer that is in the arena at `time`.
std::vector<VariableId> InArenaAt(const std::vector<Buffer>& buffers, int time) {
  std::vector<VariableId> variables;
  for (const Buffer& buffer : buffers) {
    if (buffer.storage.home || buffer.ranges.empty()) continue;
    const LiveRange& first = buffer.ranges.begin()->second;
    if (first.begin <= time && time <= buffer.ranges.rbegin()->second.end) {
      variables.push_back(first.variable);
    }
  }
  return variables;
}

// When all that may run beside the action at `time` has ended.
int EndOfBatch(const Batches& batches, int time) {
  const auto later = batches.upper_bound(time);
  return later == batches.begin() ? time : std::max(time, std::prev(later)->second);
}

}  // namespace

absl::StatusOr<Layout> LayOut(const Graph& graph, const ActionFunction& function, int cores) {
  BufferSharing sharing(graph, function);
  const std::vector<Buffer>& buffers = sharing.buffers();
  const Batches batches =
      FindBatches(function, cores, [&](VariableId variable) { return sharing.Find(variable); });
  // At one time, everything is taken before anything is released.
  std::vector<std::tuple<int, /*releases*/ bool, VariableId>> events;
  for (VariableId id = 0; id < std::ssize(buffers); ++id) {
    const Buffer& buffer = buffers[id];
    if (buffer.storage.home || buffer.ranges.empty() || buffer.storage.bytes == 0) continue;
    events.emplace_back(buffer.ranges.begin()->first, false, id);
    events.emplace_back(EndOfBatch(batches, buffer.ranges.rbegin()->second.end), true, id);
  }
  std::ranges::sort(events);

  Arena arena;
  std::vector<int64_t> offsets(buffers.size());
  int64_t live_bytes = 0;
  int64_t peak_bytes = 0;
  int peak_time = 0;
  for (const auto& [time, releases, id] : events) {
    const int64_t bytes = Staggered(buffers[id].storage.bytes);
    if (releases) {
      arena.Release(offsets[id], bytes);
    } else {
      offsets[id] = arena.Take(bytes);
    }
    live_bytes += releases ? -bytes : bytes;
    if (live_bytes > peak_bytes) std::tie(peak_bytes, peak_time) = std::pair(live_bytes, time);
    if (arena.size() > kMaxTensorBytes) {
      return absl::ResourceExhaustedError(
          "the program's temporary arrays are too large for any memory. Use smaller shapes.");
    }
  }
  Layout layout{
      .arena_bytes = arena.size(), .at_peak = InArenaAt(buffers, peak_time), .batches = batches};
  for (VariableId variable = 0; variable < std::ssize(buffers); ++variable) {
    const VariableId id = sharing.Find(variable);
    layout.places.push_back(
        buffers[id].storage.home.value_or(Place{Place::Space::kArena, offsets[id]}));
  }
  return layout;
}

}  // namespace tenon
