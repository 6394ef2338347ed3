// Liveness, in one walk from the last action to the first.
#include "core/compiler/buffers/actions.h"

namespace tenon {
namespace {

class LivenessWalk {
 public:
  explicit LivenessWalk(const ActionFunction& function)
      : function_(function), needed_until_(function.variables.size(), kDead) {}

  std::vector<LiveRange> Run() && {
    Read(function_.results, function_.body.end);
    Walk(function_.body);
    for (VariableId result : function_.results) {
      if (needed_until_[result] != kDead) Close(result, 0);  // A donated parameter.
    }
    return std::move(ranges_);
  }

 private:
  static constexpr int kDead = -1;

  void Read(absl::Span<const VariableId> variables, int time) {
    for (VariableId variable : variables) {
      if (needed_until_[variable] != kDead || function_.variables[variable].is_read_only())
        continue;
      needed_until_[variable] = time;
      opened_.push_back(variable);
    }
  }

  void Close(VariableId variable, int time) {
    ranges_.push_back({time, std::max(time, needed_until_[variable]), variable});
    needed_until_[variable] = kDead;
  }

  void Walk(const ActionList& list) {
    for (auto action = list.actions.rbegin(); action != list.actions.rend(); ++action) {
      if (action->blocks.empty()) {
        for (VariableId variable : action->writes) Close(variable, action->time);
        Read(action->reads, action->time);
      } else if (std::holds_alternative<While>(action->node->op)) {
        WalkLoop(*action);
      } else {
        WalkBranches(*action);
      }
    }
  }

  static void CollectUses(const Action& action, std::vector<VariableId>& read,
                          HashSet<VariableId>& written) {
    read.insert(read.end(), action.reads.begin(), action.reads.end());
    written.insert(action.writes.begin(), action.writes.end());
    for (const ActionList& block : action.blocks) {
      for (const Action& inner : block.actions) CollectUses(inner, read, written);
    }
  }

  // What a loop reads from outside lives through all of it. What it carries is dead from the
  // body's last read until the body sets it again, which is where the next value is computed.
  void WalkLoop(const Action& loop) {
    const ActionList& condition = loop.blocks[0];
    const ActionList& body = loop.blocks[1];
    std::vector<VariableId> outer;
    HashSet<VariableId> written;
    for (const ActionList& block : loop.blocks) {
      for (const Action& inner : block.actions) CollectUses(inner, outer, written);
    }
    outer.insert(outer.end(), loop.reads.begin(), loop.reads.end());
    std::erase_if(outer, [&](VariableId variable) { return written.contains(variable); });
    Read(outer, body.end);
    Read(loop.writes, body.end);
    Walk(body);
    Read(loop.writes, condition.end);
    Read(loop.reads, condition.end);
    Walk(condition);
  }

  // What dies in the branches is dead in those that do not read it.
  void WalkBranches(const Action& branches) {
    std::vector<VariableId> needed = branches.reads;
    for (auto branch = branches.blocks.rbegin(); branch != branches.blocks.rend(); ++branch) {
      Read(branches.writes, branch->end);
      const size_t first_opened = opened_.size();
      Walk(*branch);
      for (size_t i = first_opened; i < opened_.size(); ++i) {
        if (needed_until_[opened_[i]] == kDead) continue;
        Close(opened_[i], branch->begin);
        needed.push_back(opened_[i]);
      }
    }
    Read(needed, branches.time);
  }

  const ActionFunction& function_;
  std::vector<int> needed_until_;
  std::vector<VariableId> opened_;  // Each variable as it became needed.
  std::vector<LiveRange> ranges_;
};

}  // namespace

std::vector<LiveRange> LiveRanges(const ActionFunction& function) {
  return LivenessWalk(function).Run();
}

}  // namespace tenon
