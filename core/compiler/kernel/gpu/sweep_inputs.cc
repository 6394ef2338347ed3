#include "core/compiler/kernel/gpu/sweep_inputs.h"

#include <algorithm>

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

// Each costs a rewriting of all the inputs.
constexpr int kMaxTriedMasks = 8;

std::vector<Scalar> NodesOf(const SweepInputs& inputs) {
  Scalars roots;
  for (const Scalars& some : inputs) roots.insert(roots.end(), some.begin(), some.end());
  return Reachable(roots);
}

int CountNeeded(const SweepInputs& inputs, const Scalars& accumulators) {
  return std::ranges::count_if(accumulators, [&](Scalar sum) { return NeedsSum(inputs, sum); });
}

SweepInputs Assuming(SweepInputs inputs, Scalar condition, bool value) {
  Rewriter known;
  known.Bind(condition, condition.graph().Bool(value));
  for (Scalars& some : inputs) some = known(some);
  return inputs;
}

}  // namespace

SweepInputs InlineWideTensors(const Group& group, const SweepInputs& own) {
  ScalarGraph& scalars = ScalarsOf(group.stages[0]);
  const Index shared = Axes(scalars, group.tiling->extents);
  HashMap<TensorId, Scalar> wide;
  SweepInputs inputs;
  for (size_t i = 0; i < group.stages.size(); ++i) {
    const Stage& stage = group.stages[i];
    Index point(stage.rank(), scalars.Index(0));
    for (size_t axis = 0; axis < shared.size(); ++axis)
      point[group.tiling->axes[i][axis]] = shared[axis];
    Rewriter in_shared_axes([&](Scalar load) {
      const auto found = wide.find(LoadedTensor(load));
      if (found == wide.end()) return load;
      return Select(LoadGuard(load), found->second, scalars.Bits(load.type(), 0));
    });
    in_shared_axes.Bind(Axes(scalars, stage.extents()), point);
    inputs.push_back(in_shared_axes(own[i]));
    if (!own[i].empty()) continue;
    for (const Store* store : AllStores(stage)) {
      const Scalar value = in_shared_axes(store->value);
      wide[store->tensor] = value;
    }
  }
  return inputs;
}

bool NeedsSum(const SweepInputs& inputs, Scalar accumulator) {
  return std::ranges::count(NodesOf(inputs), accumulator) > 0;
}

std::optional<SweepMask> FindSweepMask(const SweepInputs& inputs, const Scalars& accumulators) {
  const int needed = CountNeeded(inputs, accumulators);
  int tried = 0;
  for (Scalar select : NodesOf(inputs)) {
    if (select->opcode != Opcode::kSelect) continue;
    const Scalar condition = select->operands[0];
    const auto has_sum = [&](Scalar x) { return CountNeeded({{x}}, accumulators) > 0; };
    const bool shows_if_true = has_sum(select->operands[1]);
    if (shows_if_true == has_sum(select->operands[2]) || has_sum(condition)) continue;
    SweepInputs hidden = Assuming(inputs, condition, !shows_if_true);
    if (CountNeeded(hidden, accumulators) < needed) {
      return SweepMask{shows_if_true ? condition : Not(condition), std::move(hidden)};
    }
    if (++tried == kMaxTriedMasks) break;
  }
  return std::nullopt;
}

}  // namespace tenon
