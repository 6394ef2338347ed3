#include "core/compiler/kernel/point.h"

#include <bit>

#include "core/compiler/graph/partial_folds.h"

namespace tenon {

Variables NewVariables(KernelBuilder& builder, const State& initial, int lanes) {
  Variables variables;
  for (Scalar x : initial) variables.push_back(builder.NewVariable(x, lanes));
  return variables;
}

State Get(KernelBuilder& builder, const Variables& variables) {
  State state;
  for (const auto& variable : variables) state.push_back(builder.Get(variable));
  return state;
}

Scalar JoinLanes(KernelBuilder& builder, Opcode join, Scalar x, int lanes) {
  const Scalar identity = Identity(builder.scalars(), join, x.type());
  while (lanes > 1) {
    const int half = static_cast<int>(std::bit_ceil<uint32_t>(lanes)) / 2;
    const Scalar padding = 2 * half == lanes ? x : identity;
    const Scalar low = builder.Shuffle(x, x, lanes, AxisRange(0, half));
    const Scalar high = builder.Shuffle(x, padding, lanes, AxisRange(half, 2 * half));
    x = Apply(join, x.type(), {low, high});
    lanes = half;
  }
  return x;
}

Point::Point(KernelBuilder& builder, const Stage& stage)
    : builder_(builder),
      stage_(stage),
      axes_(Axes(builder.scalars(), stage.extents())),
      coordinates_(axes_.size(), builder.scalars().Index(0)) {}

void Point::MoveTo(absl::Span<const int> axes, Scalar position) {
  const Dims all = stage_.extents();
  Dims extents;
  for (int axis : axes) extents.push_back(all[axis]);
  const Index index = Delinearize(position, extents);
  for (size_t i = 0; i < axes.size(); ++i) coordinates_[axes[i]] = index[i];
}

Rewriter Point::Rewrite(const State& state) {
  Rewriter rewriter([this](Scalar load) {
    const bool is_updated = stage_.is_update() &&
                            std::ranges::count(stage_.stores, load->immediate, &Store::tensor) > 0;
    return is_updated ? builder_.LoadNow(load) : load;
  });
  rewriter.Bind(axes_, coordinates_);
  for (const auto& [x, replacement] : replaced_) rewriter.Redirect(x, replacement);
  if (!state.empty()) rewriter.Bind(Accumulators(stage_.folds), state);
  return rewriter;
}

State Point::Initial() {
  Rewriter at_point = Rewrite();
  State state;
  for (const Fold& fold : stage_.folds) {
    for (Scalar initial : fold.initial) state.push_back(at_point(initial));
  }
  return state;
}

// One branch serves the load and the store of an Update's point.
void Point::StepUpdate() {
  const Scalar guard = stage_.stores[0].guard;
  const Scalar here = Rewrite()(guard);
  if (DependsOnAxis(here, kLaneAxis)) return DoStores({});
  builder_.If(here, [&] { Assuming({guard}, [&] { DoStores({}); }); });
}

void Point::Assuming(absl::Span<const Scalar> conditions, absl::FunctionRef<void()> body) {
  for (Scalar condition : conditions) Replace(condition, builder_.scalars().Bool(true));
  body();
  replaced_.resize(replaced_.size() - conditions.size());
}

State Point::Step(const State& state) {
  if (stage_.is_update()) {
    StepUpdate();
    return {};
  }
  Rewriter at_point = Rewrite(state);
  State next;
  for (const Fold& fold : stage_.folds) {
    at_point.Bind(fold.combiner.right, at_point(fold.elements));
    for (Scalar result : fold.combiner.results) next.push_back(at_point(result));
  }
  for (Scalar x : next) builder_.Emit(x);  // Before a store can overwrite what they read.
  DoStores(next);
  return next;
}

void Point::Step(const Variables& variables) {
  const State next = Step(Get(builder_, variables));
  for (size_t i = 0; i < next.size(); ++i) builder_.Set(variables[i], next[i]);
}

void Point::EmitStores(std::vector<Store> stores, const State& state) {
  if (stores.empty()) return;
  Rewriter at_point = Rewrite(state);
  for (Store& store : stores) {
    store.index = at_point(store.index);
    store.value = at_point(store.value);
    builder_.Emit(store.value);
    store.guard = at_point(store.guard);
    builder_.Emit(store.guard);
  }
  builder_.StoreAll(stores);
}

}  // namespace tenon
