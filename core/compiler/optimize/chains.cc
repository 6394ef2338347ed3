#include "core/compiler/optimize/chains.h"

#include <algorithm>
#include <bit>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/graph/rename.h"

namespace tenon {
namespace {

// In steps. SplitFolds does not reach into a group, so a sum in one must be short enough as it is.
constexpr int64_t kLongestOwnFold = 1024;

// The least size of a wide tensor, in bytes. A smaller one stays in the caches.
constexpr int64_t kMinFusedBytes = 2 << 20;
// A deep product takes long beside a trip of its result through memory, so only the room counts.
constexpr int64_t kMinDeepBytes = 64 << 20;
constexpr int64_t kMaxShallowDepth = 128;
constexpr int64_t kMinSide = 256;  // In elements, of a wide matrix.

// The longest axis of each factor, if the product's result is worth keeping out of memory.
std::optional<std::pair<int, int>> WideAxes(const Node& node) {
  const auto* stage = std::get_if<Stage>(&node.op);
  const std::optional<MatrixAxes> axes = stage != nullptr ? AsMatrixProduct(*stage) : std::nullopt;
  if (!axes) return std::nullopt;
  const auto extent = [&](int axis) { return stage->parallel[axis]; };
  const int first = std::ranges::max(axes->of_factor[0], {}, extent);
  const int second = std::ranges::max(axes->of_factor[1], {}, extent);
  const auto [shorter, longer] = std::minmax({extent(first), extent(second)});
  const int64_t depth = Product(stage->serial);
  const int64_t least_bytes = depth <= kMaxShallowDepth ? kMinFusedBytes : kMinDeepBytes;
  // The result is at least twice the size of one factor, and four times that of the other.
  const bool dwarfs_factors = shorter >= 2 * depth && longer >= 4 * depth;
  const bool is_wide = dwarfs_factors && shorter >= kMinSide && ResultBytes(*stage) >= least_bytes;
  return is_wide ? std::optional(std::pair(first, second)) : std::nullopt;
}

// As far as the form of `premise` shows.
bool Implies(Scalar premise, Scalar conclusion) {
  Rewriter denied;
  denied.Bind(conclusion, conclusion.graph().Bool(false));
  return IsTrue(conclusion) || IsFalse(denied(premise));
}

// An Update of one element in each row, such as the gradient of a lookup, as a Map of all of them.
std::optional<Stage> UpdateAsMap(const Graph& graph, const Stage& update) {
  if (update.stores.size() != 1 || !update.serial.empty() || update.points() == 0)
    return std::nullopt;
  ScalarGraph& scalars = ScalarsOf(update);
  const Store& store = update.stores[0];
  const int64_t length = graph.elements(store.tensor) / update.points();
  const Scalar row = Linearize(scalars, Axes(scalars, update.parallel), update.parallel);
  const Scalar changed = Position(store) - row * length;
  const auto is_elsewhere = [&](Scalar position) { return position != Position(store); };
  if (length * update.points() != graph.elements(store.tensor) ||
      !Implies(store.guard, InBounds(changed, length)) ||
      std::ranges::any_of(LoadPositions(update, store.tensor), is_elsewhere)) {
    return std::nullopt;
  }
  const Scalar column = scalars.Axis(update.rank(), length);
  const Scalar before = LoadAt(store.value.type(), update.updated[0], row * length + column);
  Rewriter from_before(
      [&](Scalar load) { return LoadedTensor(load) == store.tensor ? before : load; });
  const Scalar is_changed = from_before(store.guard) & Eq(column, changed);
  Stage map{.parallel = update.parallel};
  map.parallel.push_back(length);
  map.stores = {StoreAt(store.tensor, Position(before),
                        Select(is_changed, from_before(store.value), before))};
  return map;
}

std::optional<Stage> AsMapOrReduction(const Graph& graph, const Node& node) {
  const auto* stage = std::get_if<Stage>(&node.op);
  if (stage == nullptr || stage->is_scan() || stage->is_sort()) return std::nullopt;
  return stage->is_update() ? UpdateAsMap(graph, *stage) : *stage;
}

// Of the stage's accesses to `tensor`, the one that runs along the most axes.
Scalar WidestAccess(const Stage& stage, TensorId tensor) {
  return std::ranges::max(Positions(stage, tensor), {},
                          [](Scalar position) { return std::popcount(position->axes); });
}

// Splits each axis whose steps take `position` across one of the ascending `boundaries`.
void SplitAtBoundaries(Stage& stage, Scalar position, const Dims& boundaries) {
  std::vector<Dims> parts;
  for (int64_t extent : stage.extents()) {
    int64_t stride = Stride(position, parts.size()).value_or(0);
    Dims& own = parts.emplace_back(Dims{extent});
    for (int64_t boundary : boundaries) {
      if (stride <= 0 || boundary % stride != 0) continue;
      const int64_t inner = boundary / stride;
      if (inner == 1 || inner >= own[0] || own[0] % inner != 0) continue;
      own[0] /= inner;
      own.insert(own.begin() + 1, inner);
      stride = boundary;
    }
  }
  ReplaceAxes(stage, parts);
}

bool CanRunInTiles(const TiledStage& tiled) {
  const Stage& stage = tiled.stage;
  const auto is_guarded = [](const Store* store) { return !IsTrue(store->guard); };
  if (std::ranges::any_of(AllStores(stage), is_guarded)) return false;
  std::vector<int> own_serial = AxisRange(stage.parallel.size(), stage.rank());
  std::erase_if(own_serial, [&](int axis) { return std::ranges::count(tiled.axes, axis) > 0; });
  if (!AsMatrixProduct(stage) && ProductOf(stage.extents(), own_serial) > kLongestOwnFold) {
    return false;
  }
  if (tiled.folds_rows()) return tiled.has_columns() && CanRegroup(stage);
  const auto is_serial = [&](int axis) { return tiled.is_serial(axis); };
  return std::none_of(tiled.axes.begin(), tiled.axes.end() - 1, is_serial);
}

class ChainFinder {
 public:
  ChainFinder(const Graph& graph, const DataFlow& flow) : graph_(graph), flow_(flow) {}

  std::optional<Chain> Find(int seed, SharedAxes axes) && {
    const auto& stage = std::get<Stage>(flow_.block.nodes[seed].op);
    for (int axis : axes) chain_.extents.push_back(stage.parallel[axis]);
    if (!AddStage(seed, {stage, std::move(axes)})) return std::nullopt;
    while (!pending_.empty()) {
      const TensorId tensor = pending_.back();
      pending_.pop_back();
      if (!AddUsersOf(tensor)) return std::nullopt;
    }
    return std::move(chain_);
  }

 private:
  // The first access to a tensor that runs along both rows and columns makes it wide.
  void Notice(const TiledStage& tiled, TensorId tensor, const SharedLayout& layout) {
    const bool is_wide = tiled.has_columns() && layout.points() == Product(chain_.extents);
    if (is_wide && chain_.wide.try_emplace(tensor, layout).second) pending_.push_back(tensor);
  }

  bool AddStage(int node, TiledStage tiled) {
    if (!CanRunInTiles(tiled)) return false;
    for (const Store* store : AllStores(tiled.stage)) {
      const auto layout = SharedLayout::Of(tiled, Position(*store));
      if (!layout) return false;
      Notice(tiled, store->tensor, *layout);
    }
    for (Scalar load : Loads(Roots(tiled.stage))) {
      if (!flow_.expanded.contains(LoadedTensor(load))) continue;
      const auto layout = SharedLayout::Of(tiled, Position(load));
      if (layout) Notice(tiled, LoadedTensor(load), *layout);
    }
    chain_.stages.emplace(node, std::move(tiled));
    return true;
  }

  // A stage without columns gathers its elements one by one.
  bool LooksUpTooMuch(const TiledStage& tiled) const {
    constexpr int64_t kMaxLookupsPerRow = 32;
    const int64_t rows = Product(chain_.extents) / chain_.extents.back();
    return !tiled.has_columns() && tiled.stage.points() > kMaxLookupsPerRow * rows;
  }

  bool AddUser(int node, TensorId tensor) {
    const SharedLayout layout = chain_.wide.at(tensor);
    if (!chain_.stages.contains(node)) {
      std::optional<TiledStage> tiled = MatchAxes(graph_, flow_.block.nodes[node], tensor, layout);
      if (!tiled || LooksUpTooMuch(*tiled) || !AddStage(node, *std::move(tiled))) return false;
    }
    return Follows(chain_.stages.at(node), tensor, layout);
  }

  bool AddUsersOf(TensorId tensor) {
    const auto readers = flow_.readers.find(tensor);
    const int producer = flow_.producers.at(tensor);
    if (readers == flow_.readers.end() || std::ranges::count(flow_.block.results, tensor) > 0 ||
        graph_.elements(tensor) % Product(chain_.extents) != 0) {
      return false;
    }
    return AddUser(producer, tensor) && chain_.stages.at(producer).has_columns() &&
           std::ranges::all_of(readers->second, [&](int node) { return AddUser(node, tensor); });
  }

  const Graph& graph_;
  const DataFlow& flow_;
  Chain chain_;
  Tensors pending_;  // Wide, and not yet followed to their users.
};

}  // namespace

Node TiledGroupNode(Graph& graph, std::vector<TiledStage> stages, GroupTiling tiling,
                    absl::FunctionRef<bool(const TiledStage&, const Store&)> is_wide) {
  Node node;
  Group group;
  Renaming renaming;
  for (TiledStage& tiled : stages) {
    for (const Store* store : AllStores(tiled.stage)) {
      if (is_wide(tiled, *store)) {
        renaming.Add(store->tensor, graph.AddTensor(graph.type(store->tensor)));
      } else if (std::ranges::count(node.outputs, store->tensor) == 0) {
        node.outputs.push_back(store->tensor);
      }
    }
    group.stages.push_back(std::move(tiled.stage));
    tiling.axes.push_back(std::move(tiled.axes));
  }
  group.tiling = std::move(tiling);
  node.op = std::move(group);
  renaming.Apply(node);
  return node;
}

int64_t ResultBytes(const Stage& product) {
  return Product(product.parallel) * ByteSize(product.folds[0].initial[0].type());
}

DataFlow::DataFlow(const Graph& graph, const Block& block) : block(block) {
  for (const Node& node : block.nodes) {
    const int number = static_cast<int>(inputs.size());
    int64_t largest_input = 0;
    for (TensorId input : inputs.emplace_back(Inputs(node))) {
      readers[input].push_back(number);
      if (!expanded.contains(input)) largest_input = std::max(largest_input, graph.elements(input));
    }
    for (TensorId output : node.outputs) {
      producers[output] = number;
      const bool is_much_larger = graph.elements(output) >= 2 * largest_input;
      if (is_much_larger && AsMapOrReduction(graph, node)) expanded.insert(output);
    }
  }
}

std::optional<Chain> FindChain(const Graph& graph, const DataFlow& flow, int seed, int row_axis,
                               int column_axis) {
  SharedAxes axes = AxisRange(0, std::get<Stage>(flow.block.nodes[seed].op).parallel.size());
  std::erase_if(axes, [&](int axis) { return axis == row_axis || axis == column_axis; });
  axes.insert(axes.end(), {row_axis, column_axis});
  return ChainFinder(graph, flow).Find(seed, std::move(axes));
}

void FuseChains(Graph& graph, ChainFuser fuse) {
  ForEachBlock(graph, [&](Block& block) {
    HashSet<TensorId> tried;
    std::optional<DataFlow> flow;
    for (int node = 0; node < std::ssize(block.nodes); ++node) {
      const auto axes = WideAxes(block.nodes[node]);
      if (!axes || !tried.insert(block.nodes[node].outputs[0]).second) continue;
      if (!flow) flow.emplace(graph, block);
      if (!fuse(block, *flow, node, *axes)) continue;
      flow.reset();
      node = -1;  // The nodes have new numbers.
    }
  });
}

std::optional<TiledStage> MatchAxes(const Graph& graph, const Node& node, TensorId tensor,
                                    const SharedLayout& layout) {
  const std::optional<Stage> stage = AsMapOrReduction(graph, node);
  if (!stage || Positions(*stage, tensor).empty()) return std::nullopt;
  TiledStage tiled{*stage};
  SplitAtBoundaries(tiled.stage, WidestAccess(tiled.stage, tensor), layout.Boundaries());
  for (Scalar coordinate : layout.Coordinates(WidestAccess(tiled.stage, tensor))) {
    const bool is_axis = coordinate->opcode == Opcode::kAxis;
    tiled.axes.push_back(is_axis ? static_cast<int>(coordinate->immediate) : kNoAxis);
  }
  const bool lacks_an_axis = std::count(tiled.axes.begin(), tiled.axes.end() - 1, kNoAxis) > 0;
  if (lacks_an_axis || !Follows(tiled, tensor, layout) || !CanRunInTiles(tiled))
    return std::nullopt;
  return tiled;
}

bool Follows(const TiledStage& tiled, TensorId tensor, const SharedLayout& layout) {
  return std::ranges::all_of(Positions(tiled.stage, tensor),
                             [&](Scalar position) { return layout.IsFollowedBy(tiled, position); });
}

}  // namespace tenon
