// A slice of a result, such as the last token's logits, needs only a slice of the work. The part of
// each tensor that is read follows from the ranges of its readers' indices, last reader first.
#include <algorithm>

#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// Of a stage's points. For less, as at a stencil's edges, its rows would only lose their alignment.
constexpr double kMinTrimmedShare = 0.25;

using Region = std::vector<Interval>;  // Along each axis.

class Trimmer {
 public:
  explicit Trimmer(Graph& graph) : graph_(graph) {}

  void Run() {
    for (GraphFunction& function : graph_.functions) Trim(function.body);
    if (kept_.empty()) return;
    Rewriter in_kept_part([&](Scalar load) { return InKeptPart(load); });
    ForEachBlock(graph_, [&](Block& block) {
      for (Node& node : block.nodes) {
        if (auto* stage = std::get_if<Stage>(&node.op)) RewriteRoots(*stage, in_kept_part);
      }
    });
  }

 private:
  void Trim(Block& block) {
    NeedWhole(block.results);
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      NeedWhole(node->operands);
      for (Block& inner : node->blocks) Trim(inner);
      auto* stage = std::get_if<Stage>(&node->op);
      if (stage == nullptr) continue;
      if (const std::optional<Region> region = NeededPoints(*stage)) Restrict(*stage, *region);
      NeedWhole(stage->updated);
      for (Scalar load : Loads(Roots(*stage))) NoteRead(load);
    }
  }

  void NeedWhole(const Tensors& tensors) { needed_whole_.insert(tensors.begin(), tensors.end()); }

  // Where a load's guard is false, its index may lie outside the tensor.
  void NoteRead(Scalar load) {
    const Dims& dims = graph_.type(LoadedTensor(load)).dims;
    if (Product(dims) == 0) return;
    Region region;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const auto inside = [&](int64_t i) { return std::clamp<int64_t>(i, 0, dims[axis] - 1); };
      const Interval range = LoadIndex(load)[axis]->range;
      region.push_back({inside(range.min), inside(range.max)});
    }
    Include(region, read_[LoadedTensor(load)]);
  }

  static void Include(const Region& part, Region& whole) {
    if (whole.empty()) whole = part;
    for (size_t axis = 0; axis < part.size(); ++axis) {
      whole[axis] = {std::min(whole[axis].min, part[axis].min),
                     std::max(whole[axis].max, part[axis].max)};
    }
  }

  static Dims Extents(const Region& region) {
    Dims extents;
    for (const Interval& range : region) extents.push_back(range.max - range.min + 1);
    return extents;
  }

  // Set if each parallel point stores one element of each result, and enough of them go unread.
  std::optional<Region> NeededPoints(const Stage& stage) {
    if (!stage.is_map() && stage.kind != Stage::Kind::kReduction) return std::nullopt;
    const Index point = Axes(graph_.scalars, stage.parallel);
    Region region;
    for (const Store* store : AllStores(stage)) {
      const bool is_plain =
          store->index == point && graph_.type(store->tensor).dims == stage.parallel;
      if (!is_plain || needed_whole_.contains(store->tensor)) return std::nullopt;
      Include(read_[store->tensor], region);
    }
    const double kept = static_cast<double>(Product(Extents(region)));
    const bool repays = !region.empty() && kept <= (1 - kMinTrimmedShare) * Product(stage.parallel);
    return repays ? std::optional(region) : std::nullopt;
  }

  void Restrict(Stage& stage, const Region& region) {
    const Dims extents = Extents(region);
    const Index point = Axes(graph_.scalars, extents);
    Index old_axes;
    for (size_t axis = 0; axis < point.size(); ++axis)
      old_axes.push_back(point[axis] + region[axis].min);
    for (Scalar axis : Axes(graph_.scalars, stage.serial, extents.size())) old_axes.push_back(axis);
    Reindex(stage, old_axes, extents, stage.serial);
    for (Store& store : stage.is_map() ? stage.stores : stage.final_stores) {
      store.index = point;
      graph_.tensors[store.tensor].type.dims = extents;
      kept_[store.tensor] = region;
    }
  }

  Scalar InKeptPart(Scalar load) const {
    const auto found = kept_.find(LoadedTensor(load));
    if (found == kept_.end()) return load;
    Index index(LoadIndex(load).begin(), LoadIndex(load).end());
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = index[axis] - found->second[axis].min;
    return Load(load.type(), LoadedTensor(load), index, LoadGuard(load));
  }

  Graph& graph_;
  HashSet<TensorId> needed_whole_;
  HashMap<TensorId, Region> read_;
  HashMap<TensorId, Region> kept_;  // What is left of each trimmed tensor, in its former indices.
};

}  // namespace

void TrimUnread(Graph& graph) { Trimmer(graph).Run(); }

}  // namespace tenon
