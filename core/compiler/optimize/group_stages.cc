// A stage joins the group of its latest producer when each row needs only the same row of that
// group. That one rule fuses softmax, layer norm and their gradients.
#include <numeric>

#include "core/base/hash_table.h"
#include "core/compiler/gpu_block.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/optimize/passes.h"
#include "core/compiler/optimize/rows.h"
#include "core/plan/plan.h"

namespace tenon {
namespace {

constexpr int64_t kMaxGroupCost = 1000;  // In instructions. A longer kernel is slow to compile.
// Of short rows taken together: they stay in the nearest cache.
constexpr int64_t kIdealRowPoints = 4 << 10;

struct Limits {
  int64_t small_work;  // What one task does alone.
  int64_t least_rows;
  int64_t plenty_rows;          // Short rows are taken together only while so many are left.
  int64_t plenty_rows_of_maps;  // The same where no fold's order could depend on it.
  int64_t most_row_points;
  int64_t scratch_bytes;
};

// A CPU keeps a row in its second-level cache, and a GPU in shared memory.
Limits LimitsOf(int cores) {
  constexpr int kRows = 8;
  return {.small_work = kWorkPerTask,
          .least_rows = kRows,
          .plenty_rows = kRows,
          .plenty_rows_of_maps = std::max(kRows, cores),
          .most_row_points = 64 << 10,
          .scratch_bytes = INT64_MAX};
}

// A third of shared memory is left for joining folds.
Limits LimitsOf(const GpuLimits& gpu) {
  constexpr int kPlentyBlocks = 1024;
  return {.small_work = 16 << 10,
          .least_rows = 32,
          .plenty_rows = kPlentyBlocks,
          .plenty_rows_of_maps = kPlentyBlocks,
          .most_row_points = 16 << 10,
          .scratch_bytes = gpu.shared_bytes * 2 / 3};
}

// Whether cutting the first axis into narrow pieces costs the stage nothing.
bool SplitsIntoRows(const Stage& stage) {
  if (stage.parallel.empty() || stage.is_update() || stage.is_sort() || AsMatrixProduct(stage)) {
    return false;
  }
  return std::ranges::none_of(Loads(Roots(stage)), [](Scalar load) {
    return IsDenseAlong(Position(load), 0) && Position(load)->axes != AxisBit(0);
  });
}

class Grouper {
 public:
  Grouper(const Graph& graph, const Limits& limits, bool fuse)
      : graph_(graph), limits_(limits), fuse_(fuse) {}

  void Add(Node node) {
    const Tensors inputs = Inputs(node);
    const Tensors outputs = node.outputs;
    int place = static_cast<int>(slots_.size());
    if (auto* stage = std::get_if<Stage>(&node.op)) {
      place = AddStage(std::move(*stage), inputs);
      Tensors& all = slots_[place].node.outputs;
      all.insert(all.end(), outputs.begin(), outputs.end());
    } else {
      slots_.push_back({std::move(node)});
    }
    for (TensorId output : outputs) producer_[output] = place;
    for (TensorId input : inputs) {
      if (ProducerOf(input) != place) escaping_.insert(input);
    }
  }

  std::vector<Node> TakeNodes(const Tensors& results) && {
    escaping_.insert(results.begin(), results.end());
    std::vector<Node> nodes;
    for (Slot& slot : slots_) {
      auto* group = std::get_if<Group>(&slot.node.op);
      if (group != nullptr && group->stages.size() > 1) {
        if (slot.kind == Kind::kRows) group->rows = CoarsenRows(slot);
        KeepInScratch(slot.node.outputs, group->rows);
      }
      nodes.push_back(std::move(slot.node));
    }
    return nodes;
  }

 private:
  enum class Kind { kAlone, kSmall, kRows };

  struct Slot {
    Node node;
    Kind kind = Kind::kAlone;
    int64_t rows = 0;  // The most that every stage can be cut into.
    int64_t most_points = 0;
    int64_t cost = 0;
    size_t tensors = 0;  // At most.
  };

  // Takes from `outputs` those that no other node reads, while there is room for them.
  void KeepInScratch(Tensors& outputs, int64_t rows) const {
    int64_t room = limits_.scratch_bytes;
    for (TensorId tensor : std::exchange(outputs, {})) {
      const int64_t bytes = RoundUp(graph_.bytes(tensor) / rows, kBufferAlignment);
      if (escaping_.contains(tensor) || bytes > room) {
        outputs.push_back(tensor);
      } else {
        room -= bytes;
      }
    }
  }

  int ProducerOf(TensorId tensor) const {
    const auto found = producer_.find(tensor);
    return found == producer_.end() ? -1 : found->second;
  }

  Kind KindOf(const Stage& stage) const {
    if (!fuse_ || stage.is_update() || stage.is_sort()) return Kind::kAlone;
    if (Work(stage) < limits_.small_work) return Kind::kSmall;
    return SplitsIntoRows(stage) ? Kind::kRows : Kind::kAlone;
  }

  bool SharesRows(int place, const Stage& stage, const Tensors& inputs) const {
    const Slot& slot = slots_[place];
    if (slot.kind != Kind::kRows || !SplitsIntoRows(stage)) return false;
    const int64_t rows = std::gcd(slot.rows, stage.parallel[0]);
    if (rows < limits_.least_rows ||
        std::max(slot.most_points, stage.points()) / rows > limits_.most_row_points) {
      return false;
    }
    return std::ranges::all_of(inputs, [&](TensorId input) {
      const auto stays = [&](const Stage& user) { return StaysInRow(graph_, user, input); };
      return ProducerOf(input) != place ||
             (stays(stage) && std::ranges::all_of(StagesOf(slot.node), stays));
    });
  }

  int AddStage(Stage stage, const Tensors& inputs) {
    const Kind kind = KindOf(stage);
    const int64_t cost = Cost(Reachable(Roots(stage))) + 8 * (stage.rank() + 1);
    const size_t tensors = inputs.size() + AllStores(stage).size();
    const auto has_room = [&](int place) {
      return place >= 0 && slots_[place].cost + cost <= kMaxGroupCost &&
             slots_[place].tensors + tensors <= kMaxFusedTensors;
    };
    int place = -1;
    for (TensorId input : inputs) place = std::max(place, ProducerOf(input));
    if (!has_room(place) || !SharesRows(place, stage, inputs)) {
      place = static_cast<int>(slots_.size()) - 1;
      if (kind != Kind::kSmall || !has_room(place) || slots_[place].kind != Kind::kSmall) {
        slots_.push_back({{.op = Group{}}, kind});
        ++place;
      }
    }
    Slot& slot = slots_[place];
    if (slot.kind == Kind::kRows) slot.rows = std::gcd(slot.rows, stage.parallel[0]);
    slot.most_points = std::max(slot.most_points, stage.points());
    slot.cost += cost;
    slot.tensors += tensors;
    std::get<Group>(slot.node.op).stages.push_back(std::move(stage));
    return place;
  }

  // Takes several short rows as one.
  int64_t CoarsenRows(const Slot& slot) const {
    const int64_t row_points = std::max<int64_t>(slot.most_points / slot.rows, 1);
    const bool only_maps = std::ranges::all_of(StagesOf(slot.node), &Stage::is_map);
    const int64_t plenty = only_maps ? limits_.plenty_rows_of_maps : limits_.plenty_rows;
    int64_t together = std::min(kIdealRowPoints / row_points, slot.rows / plenty);
    while (together > 1 && slot.rows % together != 0) --together;
    return slot.rows / std::max<int64_t>(together, 1);
  }

  const Graph& graph_;
  const Limits& limits_;
  bool fuse_;
  std::vector<Slot> slots_;
  HashMap<TensorId, int> producer_;
  HashSet<TensorId> escaping_;  // Read outside the group that stores them.
};

}  // namespace

void GroupStages(Graph& graph, const Target& target, bool fuse) {
  const Limits limits = target.gpu ? LimitsOf(*target.gpu) : LimitsOf(target.cores);
  ForEachBlock(graph, [&](Block& block) {
    Grouper grouper(graph, limits, fuse);
    for (Node& node : block.nodes) grouper.Add(std::move(node));
    block.nodes = std::move(grouper).TakeNodes(block.results);
  });
  graph.phase = Phase::kGrouped;
}

}  // namespace tenon
