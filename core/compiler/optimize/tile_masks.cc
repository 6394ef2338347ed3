// A mask is the condition of a Select with a constant on one side. At the points that it hides, an
// expression has a value that depends on the row alone, or else a bound on its magnitude. Both are
// computed at run time, so that skipping never changes a result, not even a NaN.
#include "core/compiler/optimize/tile_masks.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/compiler/elements/elements.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"

namespace tenon {
namespace {

// In instructions. A mask is computed at every point, to find the blocks that it empties.
constexpr int64_t kMaxMaskCost = 16;
// Adding a constant of this size, as an additive mask does, leaves nothing of an ordinary number.
constexpr double kMinAbsorbingMagnitude = 1e30;

// A stage's expressions, with the shared axes for the first ones.
Stage InSharedAxes(const TiledStage& tiled) {
  Stage stage = tiled.stage;
  Index point;
  for (int64_t extent : stage.extents()) {
    const int own = static_cast<int>(point.size());
    const auto shared = std::ranges::find(tiled.axes, own);
    const int64_t number = shared - tiled.axes.begin() + (shared == tiled.axes.end() ? own : 0);
    point.push_back(ScalarsOf(stage).Axis(number, extent));
  }
  Reindex(stage, point, stage.parallel, stage.serial);
  return stage;
}

// What the stages of a group compute, in the shared axes.
struct GroupValues {
  GroupValues(const std::vector<TiledStage>& tiled_stages, const Dims& extents)
      : extents(extents), row_axis(static_cast<int>(extents.size()) - 2) {
    for (const TiledStage& tiled : tiled_stages) {
      for (const Store* store : AllStores(tiled.stage)) internal.insert(store->tensor);
      if (!tiled.has_columns()) continue;
      const Stage& stage = stages.emplace_back(InSharedAxes(tiled));
      const bool accumulates = tiled.folds_rows() || tiled.folds_columns();
      for (const Store& store : stage.stores) Define(store);
      if (accumulates) {
        folds.push_back(stage);
        continue;
      }
      for (const Store& store : stage.final_stores) Define(store);
      if (stage.is_contraction()) products[stage.folds[0].combiner.left[0]] = stage;
    }
  }

  // A tensor that is stored in several parts has no one definition.
  void Define(const Store& store) {
    if (!wide.try_emplace(store.tensor, store.value).second) wide[store.tensor] = Scalar();
  }

  bool ReadsWide(Scalar x) const {
    const auto is_wide = [&](Scalar load) { return wide.contains(LoadedTensor(load)); };
    return x->has_placeholders || std::ranges::any_of(Loads({x}), is_wide);
  }
  bool ReadsInternal(Scalar x) const {
    const auto is_internal = [&](Scalar load) { return internal.contains(LoadedTensor(load)); };
    return x->has_placeholders || std::ranges::any_of(Loads({x}), is_internal);
  }
  int column_axis() const { return row_axis + 1; }

  Dims extents;
  int row_axis;
  std::vector<Stage> stages;  // Those with columns.
  std::vector<Stage> folds;   // Those of them that fold rows or columns.
  HashSet<TensorId> internal;
  HashMap<TensorId, Scalar> wide;
  HashMap<Scalar, Stage> products;  // That yield a wide tensor, by their sum.
};

struct Mask {
  Scalar condition;
  bool hides_when = false;
};

// The axes from `first` on that `x` depends on, in the order in which it finds them in memory.
std::vector<Scalar> AxesInMemoryOrder(Scalar x, int first) {
  std::vector<Scalar> axes = Reachable({x});
  std::erase_if(axes, [&](Scalar y) { return y->opcode != Opcode::kAxis || y->immediate < first; });
  if (const std::vector<Scalar> loads = Loads({x}); !loads.empty()) {
    std::ranges::sort(axes, std::greater(), [&](Scalar axis) {
      return std::pair(Stride(Position(loads.back()), axis->immediate).value_or(0),
                       axis->immediate);
    });
  }
  return axes;
}

// Exact and Bound give a null Scalar for what they cannot tell.
class Prover {
 public:
  Prover(Graph& graph, const GroupValues& group, const Mask& mask)
      : graph_(graph), group_(group), mask_(mask), proof_(graph.scalars.Bool(true)) {
    exact_[mask.condition] = graph.scalars.Bool(mask.hides_when);
  }

  std::optional<TileMask> Prove() && {
    for (const Stage& stage : group_.folds) {
      const Store* result = stage.final_stores.data();
      for (const Fold& fold : stage.folds) {
        const Scalar holds = IsUnchanged(fold, *result++);
        if (holds.is_null() || IsFalse(holds)) return std::nullopt;
        proof_ = proof_ & holds;
      }
    }
    const Scalar shown = mask_.hides_when ? Not(mask_.condition) : mask_.condition;
    return TileMask{MapOf(shown, group_.extents.size()), MapOf(proof_, group_.column_axis()),
                    std::move(row_bounds_), std::move(bounds_)};
  }

 private:
  // The shared axes of a stage that has the first `rank` of them.
  SharedAxes FirstAxes(int rank) const {
    SharedAxes axes = AxisRange(0, rank);
    axes.resize(group_.extents.size(), kNoAxis);
    return axes;
  }

  TiledStage MapOf(Scalar value, int rank) {
    const Dims extents(group_.extents.begin(), group_.extents.begin() + rank);
    return {{.parallel = extents, .stores = {StoreInNewTensor(graph_, extents, value)}},
            FirstAxes(rank)};
  }

  // Whether the masked elements leave the fold's `result` as it is.
  Scalar IsUnchanged(const Fold& fold, const Store& result) {
    if (fold.join == Opcode::kAdd && IsFloat(fold.initial[0].type())) {
      const Scalar term = BoundOfProduct(fold.elements);
      return term.is_null() ? term : Eq(term, 0);
    }
    if (fold.join != Opcode::kMax && fold.join != Opcode::kMin) return {};
    const Scalar element = Exact(fold.elements[0]);
    if (element.is_null() || !IsOfRow(Position(result))) return {};
    const Scalar so_far = LoadAt(element.type(), result.tensor, Position(result));
    return Eq(JoinParts(fold, {so_far}, {element})[0], so_far);
  }

  // Whether `x` is the same throughout a row, and no two rows must share it.
  bool IsOfRow(Scalar x) const {
    return x->axes < AxisBit(group_.column_axis()) && DependsOnAxis(x, group_.row_axis);
  }

  Scalar StoredValue(Scalar load) const {
    const auto found = group_.wide.find(LoadedTensor(load));
    return found != group_.wide.end() && IsTrue(LoadGuard(load)) ? found->second : Scalar();
  }

  // The value of `x` at the masked points of a row.
  Scalar Exact(Scalar x) {
    if (x.is_null()) return x;
    if (const auto found = exact_.find(x); found != exact_.end()) return found->second;
    const Scalar value = FindExact(x);
    exact_[x] = value;
    return value;
  }

  Scalar FindExact(Scalar x) {
    if (!x->has_placeholders && x->axes < AxisBit(group_.column_axis())) return x;
    if (x->opcode == Opcode::kLoad) return Exact(StoredValue(x));
    if (x->operands.empty()) return {};
    if (x->opcode == Opcode::kSelect) {
      if (const Scalar side = ChosenSide(x); !side.is_null()) return Exact(side);
      if (Exact(x->operands[1]) == Exact(x->operands[2])) return Exact(x->operands[1]);
    }
    Scalars operands;
    for (Scalar operand : x->operands) operands.push_back(Exact(operand));
    if (std::ranges::any_of(operands, &Scalar::is_null)) return Absorbed(x);
    Rewriter with_values;
    with_values.Bind(x->operands, operands);
    return with_values(x);
  }

  Scalar ChosenSide(Scalar select) {
    const Scalar condition = Exact(select->operands[0]);
    if (condition.is_null() || !IsConstant(condition)) return {};
    return select->operands[IsTrue(condition) ? 1 : 2];
  }

  // The huge constant that `x` adds to something, on condition that this is too small to show.
  Scalar Absorbed(Scalar x) {
    if (x->opcode != Opcode::kAdd || !IsFloat(x.type())) return {};
    for (int side : {0, 1}) {
      const Scalar huge = Exact(x->operands[side]);
      if (huge.is_null() || !IsConstant(huge)) continue;
      if (std::abs(FloatValue(huge)) < kMinAbsorbingMagnitude) continue;
      const Scalar other = Bound(x->operands[1 - side]);
      if (other.is_null()) continue;
      proof_ = proof_ & Eq(huge + other, huge) & Eq(huge - other, huge);
      return huge;
    }
    return {};
  }

  // No less than the magnitude of the float `x` at the masked points of a row; NaN if that may be.
  // Rounding keeps order, so each operation on bounds gives a bound.
  Scalar Bound(Scalar x) {
    if (x.is_null()) return x;
    if (const auto found = bound_.find(x); found != bound_.end()) return found->second;
    const Scalar bound = IsFloat(x.type()) ? FindBound(x) : BoundOfBits(x);
    bound_[x] = bound;
    return bound;
  }

  Scalar FindBound(Scalar x) {
    if (const Scalar value = Exact(x); !value.is_null()) return Abs(value);
    const bool is_matrix =
        DependsOnAxis(x, group_.row_axis) && DependsOnAxis(x, group_.column_axis());
    if (!is_matrix && !group_.ReadsWide(x)) return LargestMagnitude(x);
    for (ElementType type : {ElementType::kBF16, ElementType::kF16}) {
      const std::optional<Scalar> stored = AsDecoded(type, x);
      if (stored && !Bound(*stored).is_null()) return Decode(type, Bound(*stored));
    }
    return BoundOfOperation(x);
  }

  // For the bits of a narrow float: those of its bound.
  Scalar BoundOfBits(Scalar x) {
    if (x->opcode == Opcode::kLoad) return Bound(StoredValue(x));
    for (ElementType type : {ElementType::kBF16, ElementType::kF16}) {
      const std::optional<Scalar> value = AsEncoded(type, x);
      if (value && !Bound(*value).is_null()) return Encode(type, Bound(*value));
    }
    return {};
  }

  Scalar BoundOfOperation(Scalar x) {
    const Scalars& operands = x->operands;
    switch (x->opcode) {
      case Opcode::kLoad: return Bound(StoredValue(x));
      case Opcode::kPlaceholder: return BoundOfSum(x);
      case Opcode::kNeg:
      case Opcode::kAbs: return Bound(operands[0]);
      case Opcode::kMul: return BoundOfProduct(operands);
      case Opcode::kAdd:
      case Opcode::kSub: return Join(Opcode::kAdd, Bound(operands[0]), Bound(operands[1]));
      case Opcode::kDiv: {
        const Scalar divisor = Exact(operands[1]);
        return divisor.is_null() ? divisor : Join(Opcode::kDiv, Bound(operands[0]), Abs(divisor));
      }
      case Opcode::kSelect:
        if (const Scalar side = ChosenSide(x); !side.is_null()) return Bound(side);
        return Join(Opcode::kAdd, Bound(operands[1]), Bound(operands[2]));
      default: return {};
    }
  }

  static Scalar Join(Opcode opcode, Scalar x, Scalar y) {
    return x.is_null() || y.is_null() ? Scalar() : Apply(opcode, x.type(), {x, y});
  }

  // Of one factor or two.
  Scalar BoundOfProduct(const Scalars& factors) {
    const Scalar first = Bound(factors[0]);
    return factors.size() == 1 ? first : Join(Opcode::kMul, first, Bound(factors[1]));
  }

  // Twice the exact sum leaves room for its rounding errors.
  Scalar BoundOfSum(Scalar sum) {
    const auto product = group_.products.find(sum);
    if (product == group_.products.end()) return {};
    const Scalar term = BoundOfProduct(product->second.folds[0].elements);
    return term.is_null() ? term : term * (2 * Product(product->second.serial));
  }

  // Over each row if the group itself makes `x`, and otherwise once, over everything.
  Scalar LargestMagnitude(Scalar x) {
    ScalarGraph& scalars = graph_.scalars;
    const int rank = group_.ReadsInternal(x) ? group_.column_axis() : 0;
    Stage stage{.kind = Stage::Kind::kReduction,
                .parallel = Dims(group_.extents.begin(), group_.extents.begin() + rank)};
    Rewriter renumbered;
    for (Scalar axis : AxesInMemoryOrder(x, rank)) {
      renumbered.Bind(axis, scalars.Axis(stage.rank(), axis->range.max + 1));
      stage.serial.push_back(axis->range.max + 1);
    }
    stage.folds = {JoinOf(Opcode::kMax, Abs(renumbered(x)))};
    const Store store = StoreInNewTensor(graph_, stage.parallel, stage.folds[0].combiner.left[0]);
    stage.final_stores = {store};
    if (rank == 0) {
      bounds_.push_back(std::move(stage));
    } else {
      row_bounds_.push_back({std::move(stage), FirstAxes(rank)});
    }
    return LoadAt(x.type(), store.tensor, Position(store));
  }

  Graph& graph_;
  const GroupValues& group_;
  Mask mask_;
  Scalar proof_;
  HashMap<Scalar, Scalar> exact_;
  HashMap<Scalar, Scalar> bound_;
  std::vector<TiledStage> row_bounds_;
  std::vector<Stage> bounds_;
};

// Those that vary from row to row come first: a causal mask empties more than padding does.
std::vector<Mask> Candidates(const GroupValues& group) {
  std::vector<Mask> masks;
  HashSet<Scalar> seen;
  for (const Stage& stage : group.stages) {
    for (Scalar x : Reachable(Roots(stage))) {
      if (x->opcode != Opcode::kSelect || x.type() == ScalarType::kBool) continue;
      const Scalar condition = x->operands[0];
      const bool suits = DependsOnAxis(condition, group.column_axis()) &&
                         condition->axes < AxisBit(group.column_axis() + 1) &&
                         !group.ReadsInternal(condition) &&
                         Cost(Reachable({condition})) <= kMaxMaskCost;
      if (!suits || !seen.insert(condition).second) continue;
      if (IsConstant(x->operands[2])) masks.push_back({condition, false});
      if (IsConstant(x->operands[1])) masks.push_back({condition, true});
    }
  }
  std::ranges::sort(masks, {}, [&](const Mask& mask) {
    const bool is_for_all_rows = !DependsOnAxis(mask.condition, group.row_axis);
    return std::tuple(is_for_all_rows, mask.condition->id, mask.hides_when);
  });
  return masks;
}

// A stage without columns may read any column, and a fold over rows cannot be done again.
bool AllowsSkipping(const TiledStage& tiled, const GroupValues& group) {
  if (tiled.has_columns()) return !tiled.folds_rows() || tiled.stage.stores.empty();
  return std::ranges::none_of(Loads(Roots(tiled.stage)),
                              [&](Scalar load) { return group.wide.contains(LoadedTensor(load)); });
}

}  // namespace

std::optional<TileMask> FindMask(Graph& graph, const std::vector<TiledStage>& stages,
                                 const Dims& extents) {
  const GroupValues group(stages, extents);
  const auto allows = [&](const TiledStage& tiled) { return AllowsSkipping(tiled, group); };
  if (!std::ranges::all_of(stages, allows)) return std::nullopt;
  for (const Mask& mask : Candidates(group)) {
    if (std::optional<TileMask> found = Prover(graph, group, mask).Prove()) return found;
  }
  return std::nullopt;
}

}  // namespace tenon
