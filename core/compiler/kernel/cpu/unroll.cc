#include "core/compiler/kernel/cpu/unroll.h"

#include "core/compiler/graph/access.h"

namespace tenon {

bool Unroller::Suits(const Stage& stage) {
  constexpr int64_t kMaxPoints = 6;  // Each has its own copy of the code.
  constexpr int64_t kMaxCost = 20;   // Past this, a vector's work makes up for its stall.
  if (!stage.is_map() || stage.points() > kMaxPoints) return false;
  return stage.points() == 1 || Cost(Reachable(Roots(stage))) <= kMaxCost;
}

void Unroller::Emit(const Stage& stage) {
  ScalarGraph& scalars = builder_.scalars();
  std::vector<Store> stores;
  for (int64_t point = 0; point < stage.points(); ++point) {
    Rewriter at_point([&](Scalar load) {
      if (!IsConstant(Position(load))) return load;
      const auto found = stored_.find({LoadedTensor(load), IntegerValue(Position(load))});
      return found == stored_.end() ? load : found->second;
    });
    at_point.Bind(Axes(scalars, stage.parallel), Delinearize(scalars.Index(point), stage.parallel));
    for (Store store : stage.stores) {
      store.index = at_point(store.index);
      store.value = at_point(store.value);
      builder_.Emit(store.value);
      store.guard = at_point(store.guard);
      builder_.Emit(store.guard);
      stores.push_back(std::move(store));
    }
  }
  for (const Store& store : stores) {
    builder_.Store(store);
    if (!IsConstant(Position(store)) || !IsTrue(store.guard)) continue;
    // The expression itself might be computed again, from memory that has changed.
    stored_[{store.tensor, IntegerValue(Position(store))}] =
        IsConstant(store.value) ? store.value
                                : builder_.Wrap(builder_.Emit(store.value), store.value.type());
  }
}

}  // namespace tenon
