// Finds the launches that can be one. Each launch on many cores costs microseconds, and a kernel of
// few tasks leaves cores idle.
#include <algorithm>

#include "core/compiler/buffers/actions.h"
#include "core/compiler/graph/work.h"

namespace tenon {
namespace {

// Every task looks through them all for its share.
constexpr int kMaxLaunchesInBatch = 32;

class BatchFinder {
 public:
  BatchFinder(const ActionFunction& function, int cores,
              absl::FunctionRef<VariableId(VariableId)> buffer_of)
      : function_(function), max_work_(cores * kMaxSideBySideWorkPerCore), buffer_of_(buffer_of) {}

  Batches Find() && {
    Visit(function_.body);
    return std::move(batches_);
  }

 private:
  struct Batch {
    int first_time = 0;
    int last_time = 0;
    int launches = 0;
    int64_t work = 0;
    int64_t largest_work = 0;
    HashSet<VariableId> read;  // Buffers, as is `written`.
    HashSet<VariableId> written;
  };

  void Visit(const ActionList& list) {
    for (const Action& action : list.actions) {
      if (DoesNothing(action)) continue;
      if (action.node != nullptr && std::holds_alternative<Group>(action.node->op)) {
        Add(action);
        continue;
      }
      Close();
      for (const ActionList& block : action.blocks) Visit(block);
    }
    Close();
  }

  bool DoesNothing(const Action& action) const {
    if (action.node != nullptr) return std::holds_alternative<Uninitialized>(action.node->op);
    return buffer_of_(action.reads[0]) == buffer_of_(action.writes[0]);
  }

  VariableId BufferOf(TensorId tensor) const {
    return buffer_of_(function_.variable_of.at(tensor));
  }

  bool DependsOnBatch(const Action& launch) const {
    const auto is_written = [&](VariableId read) {
      return open_.written.contains(buffer_of_(read));
    };
    const auto is_in_use = [&](TensorId output) {
      return open_.written.contains(BufferOf(output)) || open_.read.contains(BufferOf(output));
    };
    return std::ranges::any_of(launch.reads, is_written) ||
           std::ranges::any_of(launch.node->outputs, is_in_use);
  }

  void Add(const Action& launch) {
    const int64_t work = Work(StagesOf(*launch.node));
    const bool is_full = open_.launches == kMaxLaunchesInBatch || work > max_work_ - open_.work;
    if (is_full || DependsOnBatch(launch)) Close();
    if (open_.launches == 0) open_.first_time = launch.time;
    open_.last_time = launch.time;
    ++open_.launches;
    open_.work += work;
    open_.largest_work = std::max(open_.largest_work, work);
    for (VariableId read : launch.reads) open_.read.insert(buffer_of_(read));
    for (TensorId output : launch.node->outputs) open_.written.insert(BufferOf(output));
  }

  // The gain is the time of all but the largest, at most.
  void Close() {
    if (open_.work - open_.largest_work >= kMinParallelWork) {
      batches_[open_.first_time] = open_.last_time;
    }
    open_ = {};
  }

  const ActionFunction& function_;
  const int64_t max_work_;
  const absl::FunctionRef<VariableId(VariableId)> buffer_of_;
  Batch open_;
  Batches batches_;
};

}  // namespace

Batches FindBatches(const ActionFunction& function, int cores,
                    absl::FunctionRef<VariableId(VariableId)> buffer_of) {
  return cores == 1 ? Batches() : BatchFinder(function, cores, buffer_of).Find();
}

}  // namespace tenon
