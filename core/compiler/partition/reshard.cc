#include "core/compiler/partition/reshard.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/compiler/partition/halo.h"

namespace tenon::partition {
namespace {

struct ReshardStep {
  enum class Kind : uint8_t {
    kSlice,          // The digits join `to_axis`.
    kReduceScatter,  // They stop being addends, and join `to_axis`.
    kAllToAll,       // They move from `from_axis` to `to_axis`.
    kAllReduce,      // They stop being addends.
    kAllGather,      // They leave `from_axis`.
    kEmbed,          // They leave `from_axis` and become addends: the other tiles are zeros.
    kMask,           // They become addends: all devices but the first hold zeros.
    kPermute,        // Tiles keep their size, and change devices.
  };

  Kind kind;
  Digits digits;
  int from_axis = 0;
  int to_axis = 0;
  Sharding after;
};

using enum ReshardStep::Kind;

// The digits that an axis may take next; none while it has any that it must lose.
Digits Missing(const Digits& now, const Digits& wanted) {
  return StartsWith(wanted, now) ? Digits(wanted.begin() + now.size(), wanted.end()) : Digits();
}

Digits Excess(const Digits& now, const Digits& wanted) {
  return {std::ranges::mismatch(now, wanted).in1, now.end()};
}

Digits TakeWhile(const Digits& digits, absl::FunctionRef<bool(const Digit&)> holds) {
  return {digits.begin(), std::ranges::find_if_not(digits, holds)};
}

std::optional<ReshardStep> Shrinking(const Sharding& now, const Sharding& to) {
  const Digits used = now.Used();
  for (int axis = 0; axis < now.axes.size(); ++axis) {
    const Digits missing = Missing(now.axes[axis], to.axes[axis]);
    const Digits unused = TakeWhile(missing, [&](const Digit& d) { return !Clashes(d, used); });
    if (!unused.empty()) return ReshardStep{.kind = kSlice, .digits = unused, .to_axis = axis};
    const Digits summed =
        TakeWhile(missing, [&](const Digit& d) { return std::ranges::count(now.addends, d) > 0; });
    if (!summed.empty())
      return ReshardStep{.kind = kReduceScatter, .digits = summed, .to_axis = axis};
  }
  return std::nullopt;
}

std::optional<ReshardStep> Moving(const Sharding& now, const Sharding& to) {
  if (std::ranges::equal(now.axes, to.axes, {}, hlo::SizeOf, hlo::SizeOf) &&
      SizeOf(now.addends) == SizeOf(to.addends)) {
    return ReshardStep{.kind = kPermute};
  }
  for (int from = 0; from < now.axes.size(); ++from) {
    const Digits excess = Excess(now.axes[from], to.axes[from]);
    for (auto first = excess.begin(); first != excess.end(); ++first) {
      const Digits last(first, excess.end());
      for (int axis = 0; axis < now.axes.size(); ++axis) {
        if (StartsWith(Missing(now.axes[axis], to.axes[axis]), last)) {
          return ReshardStep{kAllToAll, last, from, axis};
        }
      }
    }
  }
  return std::nullopt;
}

// A sharding with tiles as large as those of `now`, each axis of which starts as that of `to` does.
// The digits after those are the ones that other axes lack, or else ones that `to` has no use for.
std::optional<Sharding> Relabelled(const Sharding& now, const Sharding& to) {
  Sharding relabelled;
  const auto fits = [&](size_t axis, const Digit& digit) {
    return SizeOf(now.axes[axis]) % (SizeOf(relabelled.axes[axis]) * digit.size) == 0;
  };
  for (size_t axis = 0; axis < now.axes.size(); ++axis) {
    relabelled.axes.emplace_back();
    for (const Digit& digit : to.axes[axis]) {
      if (!fits(axis, digit)) break;
      relabelled.axes[axis].push_back(digit);
    }
  }
  for (size_t axis = 0; axis < now.axes.size(); ++axis) {
    for (const Digit& digit : Concatenate(to.Used(), now.Used())) {
      if (!fits(axis, digit) || Clashes(digit, relabelled.Used())) continue;
      relabelled.axes[axis].push_back(digit);
    }
    if (SizeOf(relabelled.axes[axis]) != SizeOf(now.axes[axis])) return std::nullopt;
  }
  return relabelled;
}

// Whether the step gathers what a later one would have to slice again.
bool IsDetour(const ReshardStep& step, const Sharding& now, const Sharding& to) {
  if (step.kind != kAllGather || !now.addends.empty() || !to.addends.empty()) return false;
  return std::ranges::any_of(step.digits, [&](const Digit& d) { return Clashes(d, to.Used()); });
}

// Steps that make tiles smaller come first, and those that make them larger last.
ReshardStep NextStep(const Sharding& now, const Sharding& to) {
  if (std::optional<ReshardStep> step = Shrinking(now, to)) return *step;
  const Digits summed = Without(now.addends, to.addends);
  if (!summed.empty()) return {kAllReduce, summed};
  if (std::optional<ReshardStep> step = Moving(now, to)) return *step;
  for (int axis = 0; axis < now.axes.size(); ++axis) {
    const Digits excess = Excess(now.axes[axis], to.axes[axis]);
    if (excess.empty()) continue;
    return {Without(excess, to.addends).empty() ? kEmbed : kAllGather, excess, axis};
  }
  return {kMask, Without(to.addends, now.addends)};
}

Sharding Apply(const ReshardStep& step, Sharding sharding, const Sharding& to) {
  if (step.kind == kPermute || step.kind == kMask) return to;
  sharding.addends = Without(sharding.addends, step.digits);
  for (Digits& axis : sharding.axes) axis = Without(axis, step.digits);
  if (step.kind == kEmbed) {
    sharding.addends = Concatenate(sharding.addends, step.digits);
  } else if (step.kind != kAllReduce && step.kind != kAllGather) {
    sharding.axes[step.to_axis] = Concatenate(sharding.axes[step.to_axis], step.digits);
  }
  return sharding;
}

double TileFraction(const Sharding& sharding) {
  return static_cast<double>(SizeOf(sharding.addends)) / SizeOf(sharding.Used());
}

std::vector<ReshardStep> PlanReshard(const Sharding& from, const Sharding& to) {
  std::vector<ReshardStep> steps;
  Sharding now = from;
  while (now.axes != to.axes || !std::ranges::is_permutation(now.addends, to.addends)) {
    ReshardStep step = NextStep(now, to);
    step.after = Apply(step, now, to);
    if (IsDetour(step, now, to) && std::ranges::count(steps, kPermute, &ReshardStep::kind) == 0) {
      const std::optional<Sharding> relabelled = Relabelled(now, to);
      if (relabelled && *relabelled != now) step = {.kind = kPermute, .after = *relabelled};
    }
    now = steps.emplace_back(std::move(step)).after;
  }
  return steps;
}

// Lists the devices by array, and then as a TileAssignment does.
Dims Holders(Sharding sharding, const Digits& manual, int64_t devices) {
  sharding.axes.insert(sharding.axes.begin(), manual);
  return TileAssignmentOf(sharding, devices).partitions;
}

ValueId Embed(DeviceOps& emit, ValueId tile, const Digits& digits, int axis) {
  const int64_t length = emit.Size(tile, axis);
  const Shape whole = Resized(emit.ShapeOf(tile), axis, length * SizeOf(digits));
  Values starts(whole.rank(), emit.Index(0));
  starts[axis] = emit.TileStart(digits, length);
  return emit.DynamicUpdateSlice(emit.Zeros(whole), tile, starts);
}

ValueId Mask(DeviceOps& emit, ValueId value, const Digits& digits) {
  const ValueId position = emit.TileStart(digits, 1);
  const ValueId is_first = emit.Compare("EQ", position, emit.Index(0));
  return emit.Select(is_first, value, emit.Zeros(emit.ShapeOf(value)));
}

// Any step but a permute, on tiles that it divides evenly.
ValueId Write(DeviceOps& emit, const ReshardStep& step, ValueId value) {
  const Digits& digits = step.digits;
  if (step.kind == kAllReduce) return emit.AllReduce(value, digits, OpKind::kAdd);
  if (step.kind == kMask) return Mask(emit, value, digits);
  if (step.kind == kEmbed) return Embed(emit, value, digits, step.from_axis);
  if (step.kind == kAllGather) return emit.AllGather(value, digits, step.from_axis);
  if (step.kind == kReduceScatter) return emit.ReduceScatter(value, digits, step.to_axis);
  if (step.kind == kAllToAll) return emit.AllToAll(value, digits, step.to_axis, step.from_axis);
  const int64_t length = emit.Size(value, step.to_axis) / SizeOf(digits);
  return emit.DynamicSlice(value, step.to_axis, emit.TileStart(digits, length), length);
}

// With padding, a tile is not simply so many smaller ones, so it is adjusted before it is split and
// after it is joined.
ValueId WriteWithPadding(DeviceOps& emit, const ReshardStep& step, const Sharding& before,
                         const Dims& whole, ValueId value) {
  const Dims tile = TileOf(whole, step.after);
  if (step.kind == kSlice || step.kind == kReduceScatter || step.kind == kAllToAll) {
    const int axis = step.to_axis;
    value =
        Retile(emit, value, axis, whole[axis], before.axes[axis], tile[axis] * SizeOf(step.digits));
  }
  value = Write(emit, step, value);
  if (step.kind == kAllGather || step.kind == kEmbed || step.kind == kAllToAll) {
    const int axis = step.from_axis;
    value = Retile(emit, value, axis, whole[axis], step.after.axes[axis], tile[axis]);
  }
  return value;
}

}  // namespace

ValueId Reshard(DeviceOps& emit, ValueId value, const Dims& whole, const Sharding& from,
                const Sharding& to, const Digits& manual) {
  Sharding now = from;
  for (const ReshardStep& step : PlanReshard(from, to)) {
    if (step.kind == kPermute) {
      value = emit.Permute(value, Holders(now, manual, emit.partitions()),
                           Holders(step.after, manual, emit.partitions()));
    } else {
      value = WriteWithPadding(emit, step, now, whole, value);
    }
    now = step.after;
  }
  return value;
}

double ReshardCost(const Sharding& from, const Sharding& to) {
  double cost = 0;
  double before = TileFraction(from);
  for (const ReshardStep& step : PlanReshard(from, to)) {
    const double after = TileFraction(step.after);
    const double share = step.kind == kPermute ? 1 : 1 - 1.0 / SizeOf(step.digits);
    const bool is_local = step.kind == kSlice || step.kind == kEmbed || step.kind == kMask;
    const int passes = is_local ? 0 : step.kind == kAllReduce ? 2 : 1;
    cost += passes * share * std::max(before, after);
    before = after;
  }
  return cost;
}

}  // namespace tenon::partition
