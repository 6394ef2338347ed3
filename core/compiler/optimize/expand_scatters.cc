#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// So few points that may collide are left to one thread, in order.
constexpr int64_t kMaxOrderedPoints = 32;

// The store as an atomic one, if it joins a value into the element in a way that the GPU has.
std::optional<Store> AsAtomic(Store store, const GpuLimits& gpu) {
  using enum Opcode;
  const Scalar joined = store.value;
  const int bits = BitWidth(joined.type());
  const bool has_width = bits == 32 || (bits == 64 && gpu.has_64_bit_atomics);
  if (!has_width || joined->operands.size() != 2) return std::nullopt;
  const Scalar old = Load(joined.type(), store.tensor, store.index, store.guard);
  const bool old_is_first = joined->operands[0] == old;
  const Scalar value = joined->operands[old_is_first ? 1 : 0];
  if (!old_is_first && joined->operands[1] != old) return std::nullopt;
  if (std::ranges::count(Loads({value}), old) > 0) return std::nullopt;

  const bool subtracts = joined->opcode == kSub && old_is_first;
  store.atomic = subtracts ? kAdd : joined->opcode;
  store.value = subtracts ? -value : value;
  constexpr Opcode kForIntegers[] = {kMin, kMax, kMinU, kMaxU, kAnd, kOr, kXor};
  const bool exists = store.atomic == kAdd || (!IsFloat(joined.type()) &&
                                               std::ranges::count(kForIntegers, store.atomic) > 0);
  return exists ? std::optional(store) : std::nullopt;
}

// Sorts the serial points by destination. The thread of the first point of each destination then
// does all its points, in their order.
class SortedScatter {
 public:
  SortedScatter(Graph& graph, Stage stage)
      : graph_(graph), scalars_(graph.scalars), stage_(std::move(stage)) {
    FlattenSerialAxes(stage_);
    length_ = stage_.serial[0];
    axes_ = Axes(scalars_, stage_.extents());
    // An axis that only shifts the destination leaves the order as it is.
    const Store& store = stage_.stores[0];
    Scalar destination = Position(store);
    for (int axis = 0; axis < std::ssize(stage_.parallel); ++axis) {
      const std::optional<int64_t> stride = Stride(destination, axis);
      const bool shifts = stride && !DependsOnAxis(store.guard, axis);
      if (shifts) destination = destination - axes_[axis] * *stride;
      space_.push_back(shifts ? 1 : stage_.parallel[axis]);
    }
    space_.push_back(length_);
    const bool is_small = graph.elements(store.tensor) <= INT32_MAX;
    key_ = Select(store.guard, Convert(destination, is_small ? ScalarType::kI32 : ScalarType::kI64),
                  -1);
    order_ = graph.AddTensor({length_ <= INT32_MAX ? ScalarType::kI32 : ScalarType::kI64, space_});
  }

  Stage Sort() const {
    const Scalar position = scalars_.Placeholder(graph_.type(order_).element);
    return {
        .kind = Stage::Kind::kSort,
        .parallel = Dims(space_.begin(), space_.end() - 1),
        .serial = {length_},
        .stores = {StoreAt(order_, Linearize(scalars_, Axes(scalars_, space_), space_), position)},
        .ordering = Ordering{.elements = {key_}, .keep = length_, .position = position}};
  }

  Stage Update() const {
    const Scalar first = axes_.back();
    const Scalar current = first + scalars_.Axis(axes_.size(), length_);
    Stage update = stage_;
    update.parallel.push_back(length_);
    Rewriter at_current = AtPlace(Min(current, length_ - 1));
    RewriteRoots(update, at_current);
    const Scalar key = AtPlace(first)(key_);
    const Scalar is_first = Eq(first, 0) | Ne(AtPlace(Max(first - 1, 0))(key_), key);
    update.proceeds = is_first & Ne(key, -1) & Lt(current, length_) & Eq(at_current(key_), key);
    return update;
  }

 private:
  // Rewrites the stage's expressions to the point that sorts to `place`.
  Rewriter AtPlace(Scalar place) const {
    Index index = Axes(scalars_, space_);
    index.back() = place;
    const Scalar point =
        LoadAt(graph_.type(order_).element, order_, Linearize(scalars_, index, space_));
    Rewriter rewriter;
    rewriter.Bind(axes_.back(), AssumeIndex(point, {0, length_ - 1}));
    return rewriter;
  }

  Graph& graph_;
  ScalarGraph& scalars_;
  Stage stage_;
  int64_t length_ = 0;
  Index axes_;
  Dims space_;  // Of the sort.
  Scalar key_;  // All ones for a point that writes nothing.
  TensorId order_ = 0;
};

}  // namespace

void ExpandScatters(Graph& graph, const Target& target) {
  ExpandStages(graph, [&](Stage stage) -> std::vector<Stage> {
    if (!stage.is_update() || Product(stage.serial) <= kMaxOrderedPoints) return {std::move(stage)};
    const std::optional<Store> atomic = AsAtomic(stage.stores[0], *target.gpu);
    if (atomic && stage.stores.size() == 1) {
      return {{.kind = Stage::Kind::kUpdate,
               .parallel = stage.extents(),
               .stores = {*atomic},
               .updated = stage.updated}};
    }
    const SortedScatter scatter(graph, std::move(stage));
    return {scatter.Sort(), scatter.Update()};
  });
}

}  // namespace tenon
