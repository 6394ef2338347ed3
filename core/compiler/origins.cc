#include "core/compiler/origins.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/stablehlo/locations.h"

namespace tenon {
namespace {

// What fits in a row of a table.
constexpr size_t kMaxOps = 4;
constexpr size_t kMaxLines = 3;
// Of a name or a path, which a program may make as long as it likes.
constexpr size_t kMaxTextBytes = 512;

std::string NameOf(const hlo::Op& op) {
  const absl::string_view name =
      op.kind == OpKind::kCustomCall ? op.attributes.String("call_target_name") : op.name();
  return std::string(name.substr(0, kMaxTextBytes));
}

std::string FileOf(const hlo::Location& location) {
  return location.file != nullptr ? location.file->substr(0, kMaxTextBytes) + ":" : "line ";
}

// Sums the work of equal keys.
template <typename Key>
class Ranking {
 public:
  void Add(const Key& key, double work) {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) {
      entries_.emplace_back(key, work);
    } else {
      found->second += work;
    }
  }

  // The costliest first. What costs nothing, as a broadcast does, counts only if all is so.
  std::vector<Key> Keys() && {
    std::ranges::sort(entries_, {},
                      [](const Entry& entry) { return std::pair(-entry.second, entry.first); });
    std::vector<Key> keys;
    for (const auto& [key, work] : entries_) {
      if (work > 0 || entries_.front().second == 0) keys.push_back(key);
    }
    return keys;
  }

 private:
  using Entry = std::pair<Key, double>;

  std::vector<Entry> entries_;
};

template <typename Key>
std::string JoinFirst(absl::Span<const Key> keys, size_t count, absl::string_view separator) {
  const std::string joined = absl::StrJoin(keys.subspan(0, count), separator);
  return keys.size() > count ? absl::StrCat(joined, separator, "...") : joined;
}

}  // namespace

void Origins::BeginOp(const hlo::Op& op, const hlo::Function& function) {
  ClaimNewTensors();
  const hlo::Location& outer =
      open_ops_.empty() ? function.location : ops_[open_ops_.back()].location;
  SourceOp source{NameOf(op), hlo::NearerToUser(op.location, outer)};
  open_ops_.push_back(static_cast<int>(ops_.size()));
  ops_.push_back(std::move(source));
}

void Origins::EndOp() {
  ClaimNewTensors();
  open_ops_.pop_back();
}

void Origins::ClaimNewTensors() {
  Definition definition;
  if (!open_ops_.empty()) definition.op = open_ops_.back();
  definitions_.resize(graph_.tensors.size(), definition);
}

void Origins::NoteUnfusedStages() {
  ClaimNewTensors();
  first_late_tensor_ = static_cast<TensorId>(definitions_.size());
  for (const GraphFunction& function : graph_.functions) NoteUnfused(function.body);
}

void Origins::NoteUnfused(const Block& block) {
  for (const Node& node : block.nodes) {
    for (const Stage& stage : StagesOf(node)) NoteUnfused(stage);
    for (const Block& inner : node.blocks) NoteUnfused(inner);
  }
}

void Origins::NoteUnfused(const Stage& stage) {
  std::vector<Scalar> computed = Reachable(Roots(stage));
  const auto is_load = [](Scalar x) { return x->opcode == Opcode::kLoad; };
  Tensors inputs = stage.updated;
  for (Scalar x : computed) {
    if (is_load(x)) inputs.push_back(LoadedTensor(x));
  }
  std::erase_if(computed, is_load);
  const int64_t cost = Cost(computed) + (stage.is_map() ? 0 : 1);

  for (const Store* store : AllStores(stage)) {
    Definition& definition = definitions_[store->tensor];
    definition.is_staged = true;
    definition.inputs = inputs;
    definition.work = static_cast<double>(cost) * static_cast<double>(stage.points());
    // What a pass has made in the place of an op is put down to an input's op.
    for (TensorId input : inputs) {
      if (!definition.op) definition.op = definitions_[input].op;
    }
  }
}

void Origins::NoteFinalStages() {
  ClaimNewTensors();
  for (const GraphFunction& function : graph_.functions) NoteFinal(function.body);
}

// Readers come first, so that they can pass their goals on.
void Origins::NoteFinal(const Block& block) {
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    for (const Block& inner : node->blocks) NoteFinal(inner);
    const absl::Span<const Stage> stages = StagesOf(*node);
    for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
      for (const Store* store : AllStores(*stage)) definitions_[store->tensor].is_stored = true;
      for (Scalar load : Loads(Roots(*stage))) {
        const TensorId tensor = LoadedTensor(load);
        if (tensor >= first_late_tensor_) goals_.try_emplace(tensor, RootsOf(*stage));
      }
    }
  }
}

// The tensors from before fusion that the stage computes, or helps to.
Tensors Origins::RootsOf(const Stage& stage) const {
  Tensors roots;
  for (const Store* store : AllStores(stage)) {
    if (definitions_[store->tensor].is_staged) {
      roots.push_back(store->tensor);
    } else if (const auto found = goals_.find(store->tensor); found != goals_.end()) {
      for (TensorId goal : found->second) {
        if (std::ranges::count(roots, goal) == 0) roots.push_back(goal);
      }
    }
  }
  return roots;
}

std::vector<Origins::Share> Origins::SharesOf(const Node& group) const {
  Tensors pending;
  for (const Stage& stage : StagesOf(group)) {
    for (TensorId root : RootsOf(stage)) pending.push_back(root);
  }
  HashSet<TensorId> seen;
  std::vector<Share> shares;
  while (!pending.empty()) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    if (!seen.insert(tensor).second) continue;
    const Definition& definition = definitions_[tensor];
    if (definition.op) shares.push_back({*definition.op, definition.work});
    for (TensorId input : definition.inputs) {
      if (definitions_[input].is_staged && !definitions_[input].is_stored) pending.push_back(input);
    }
  }
  return shares;
}

// The lines are those of one file: that of the costliest op whose place is known.
Origin Origins::Describe(const std::vector<Share>& shares) const {
  Ranking<absl::string_view> names;
  const Share* costliest = nullptr;
  for (const Share& share : shares) {
    names.Add(ops_[share.op].name, share.work);
    const bool is_costlier = costliest == nullptr || share.work > costliest->work;
    if (is_costlier && ops_[share.op].location.known()) costliest = &share;
  }
  Origin origin{.ops = JoinFirst<absl::string_view>(std::move(names).Keys(), kMaxOps, ", ")};
  if (costliest == nullptr) return origin;

  const hlo::Location& place = ops_[costliest->op].location;
  Ranking<int64_t> lines;
  for (const Share& share : shares) {
    const hlo::Location& location = ops_[share.op].location;
    if (location.known() && location.file == place.file) lines.Add(location.line, share.work);
  }
  origin.source = FileOf(place) + JoinFirst<int64_t>(std::move(lines).Keys(), kMaxLines, ",");
  return origin;
}

Origin Origins::OfTensor(TensorId tensor) const {
  if (const auto found = goals_.find(tensor); found != goals_.end() && !found->second.empty()) {
    tensor = found->second.front();
  }
  const std::optional<int> op = definitions_[tensor].op;
  return op ? Describe({{*op, 0}}) : Origin();
}

Origin Origins::OfKernel(const Node& group) const { return Describe(SharesOf(group)); }

}  // namespace tenon
