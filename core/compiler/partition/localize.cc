#include "core/compiler/partition/localize.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/compiler/partition/custom_calls.h"
#include "core/compiler/partition/reshard.h"
#include "core/compiler/partition/site.h"

namespace tenon::partition {
namespace {

// A resharded copy serves the ops that follow closely. Kept for longer, the gathered weights of a
// forward pass would stay in memory until the backward one.
constexpr size_t kCopyLifeInOps = 48;

// What the regions of main share.
struct Context {
  hlo::Function& main;
  const hlo::Function whole;  // Has only the types that the values had.
  Shardings shardings;
  const Settings& settings;
  ValueId partition;
  std::vector<int> uses;
  absl::Status status;  // Nothing more is written after an error.
};

void CountUses(const hlo::Region& region, std::vector<int>& uses) {
  for (const ValueId result : region.results) ++uses[result];
  for (const hlo::Op& op : region.ops) {
    for (const ValueId operand : op.operands) ++uses[operand];
    for (const hlo::Region& inner : op.regions) CountUses(inner, uses);
  }
}

// The sharding outside a manual computation of an array that has `inside` within it.
Sharding Outside(Sharding cut, const Sharding& inside) {
  for (size_t axis = 0; axis < cut.axes.size(); ++axis) {
    cut.axes[axis] = Concatenate(cut.axes[axis], inside.axes[axis]);
  }
  cut.addends = Concatenate(cut.addends, inside.addends);
  return cut;
}

// Writes one region's ops.
class Localizer {
 public:
  Localizer(Context& context, std::vector<hlo::Op>& ops)
      : context_(context),
        ops_(ops),
        emit_(context.main, context.settings.grid, context.partition, ops) {}

  void Write(std::vector<hlo::Op> ops) {
    for (const hlo::Op& op : ops) {
      if (op.kind == OpKind::kAdd) added_.insert(op.operands.begin(), op.operands.end());
    }
    for (hlo::Op& op : ops) {
      if (!context_.status.ok()) return;
      emit_.SetOrigin(op.location);
      if (op.kind == OpKind::kSdyShardingGroup) continue;
      if (op.kind == OpKind::kPartitionId) {
        emit_.Rename(context_.partition, op.results[0]);
      } else if (op.kind == OpKind::kSdyManualComputation) {
        WriteManual(op);
      } else if (HandsValuesOn(op)) {
        WriteControlFlow(std::move(op));
      } else if (context_.settings.asks_partitioners && HasCustomPartitioner(op)) {
        context_.status = WithContext(WriteCustom(op), Describe(op));
      } else {
        WritePlain(op);
      }
    }
  }

 private:
  struct Copy {
    Sharding sharding;
    ValueId value;
    size_t position;
  };

  const Sharding& Own(ValueId value) const { return context_.shardings.values[value]; }

  const Dims& Whole(ValueId value) const { return context_.whole.value_types[value].shape.dims; }

  // `value` is a tile of the array that `name` stands for.
  ValueId Move(ValueId name, ValueId value, const Sharding& from, const Sharding& to) {
    return Reshard(emit_, value, Whole(name), from, to, context_.shardings.enclosing[name]);
  }

  ValueId As(ValueId value, const Sharding& sharding) {
    if (sharding == Own(value)) return value;
    const auto [entry, is_new] = copies_.try_emplace(value);
    Copy& copy = entry->second;
    if (is_new || copy.sharding != sharding || ops_.size() > copy.position + kCopyLifeInOps) {
      copy.value = Move(value, value, Own(value), sharding);
      copy.sharding = sharding;
    }
    copy.position = ops_.size();
    return copy.value;
  }

  // Defines `name` from a value that holds the same array with another sharding.
  void Define(ValueId name, ValueId value, const Sharding& sharding) {
    emit_.Rename(Move(name, value, sharding, Own(name)), name);
  }

  // Addends that are only added to others can wait, and share one collective with them.
  void PutOffSum(ValueId value, const Sharding& computed) {
    if (computed.addends.empty() || context_.uses[value] != 1 || !added_.contains(value)) return;
    context_.shardings.values[value] = computed;
    context_.main.value_types[value].shape.dims = TileOf(Whole(value), computed);
  }

  // Padding inside would lie in the middle of the array outside, so none crosses the border.
  void WriteManual(hlo::Op& op) {
    hlo::Region& body = op.regions[0];
    const std::map<ValueId, Sharding>& cuts = context_.shardings.manual;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const ValueId argument = body.arguments[i];
      const Sharding even = EvenPart(Own(argument), Whole(argument));
      Define(argument, As(op.operands[i], Outside(cuts.at(argument), even)), even);
    }
    Write(std::move(body.ops));
    emit_.SetOrigin(op.location);
    for (size_t i = 0; i < op.results.size(); ++i) {
      const ValueId result = body.results[i];
      const Sharding even = EvenPart(Own(result), Whole(result));
      Define(op.results[i], As(result, even), Outside(cuts.at(op.results[i]), even));
    }
  }

  void WriteControlFlow(hlo::Op op) {
    const bool takes_values = op.kind == OpKind::kWhile || op.regions.empty();
    for (size_t i = 0; i < op.operands.size(); ++i) {
      op.operands[i] = As(op.operands[i], takes_values ? Own(op.results[i]) : Sharding());
    }
    for (hlo::Region& region : op.regions) {
      std::vector<hlo::Op> ops = std::exchange(region.ops, {});
      Localizer inner(context_, region.ops);
      inner.Write(std::move(ops));
      const bool is_condition = op.kind == OpKind::kWhile && &region == &op.regions[0];
      for (size_t i = 0; i < region.results.size(); ++i) {
        region.results[i] =
            inner.As(region.results[i], is_condition ? Sharding() : Own(op.results[i]));
      }
    }
    ops_.push_back(std::move(op));
  }

  absl::Status WriteCustom(const hlo::Op& op) {
    TENON_ASSIGN_OR_RETURN(
        const CustomBody body,
        AskPartitioner(context_.whole, op, context_.shardings.values, emit_.partitions()));
    Values operands;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      operands.push_back(As(op.operands[i], body.division.operands[i]));
    }
    const Values results = emit_.Inline(body.function, operands);
    for (size_t i = 0; i < results.size(); ++i) {
      Define(op.results[i], results[i], body.division.results[i]);
    }
    return absl::OkStatus();
  }

  std::optional<int64_t> OnlyDevice(const hlo::Op& op) const {
    const std::map<ValueId, int64_t>& devices = context_.shardings.only_device;
    if (op.results.empty() || !devices.contains(op.results[0])) return std::nullopt;
    return devices.at(op.results[0]);
  }

  void WritePlain(const hlo::Op& op) {
    const std::optional<int64_t> only_device = OnlyDevice(op);
    const std::optional<Rule> rule = only_device ? std::nullopt : RuleFor(context_.whole, op);
    const Division division = rule ? Divide(context_.whole, op, *rule, context_.shardings.values)
                                   : Undivided(context_.whole, op);
    Site site{emit_, context_.whole, op, division, /*local=*/op};
    if (!rule) emit_.SetOrigin(op.location, "no rule divides " + FullName(op));
    for (size_t i = 0; i < op.operands.size(); ++i) {
      site.operand(i) = As(op.operands[i], division.operands[i]);
    }
    emit_.SetOrigin(op.location);

    const size_t first_op = ops_.size();
    Values results = only_device ? emit_.RunOnOne(site.local, site.ResultTiles(), *only_device)
                                 : (rule ? rule->write : WriteAsItIs)(site);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!division.combined.empty()) {
        results[i] = emit_.AllReduce(results[i], division.combined, rule->combiner);
      }
      const ValueId name = op.results[i];
      PutOffSum(name, division.results[i]);
      const bool is_named = division.results[i] == Own(name) && ops_.size() > first_op &&
                            RenameLatest(results[i], name);
      if (!is_named) Define(name, results[i], division.results[i]);
    }
  }

  // Saves an op that would only rename `value`, if the latest op defines it.
  bool RenameLatest(ValueId value, ValueId name) {
    const auto result = std::ranges::find(ops_.back().results, value);
    if (result == ops_.back().results.end()) return false;
    *result = name;
    return true;
  }

  Context& context_;
  std::vector<hlo::Op>& ops_;
  DeviceOps emit_;
  std::map<ValueId, Copy> copies_;
  std::set<ValueId> added_;  // The operands of the region's sums.
};

}  // namespace

absl::Status Localize(hlo::Function& main, const Shardings& shardings, const Settings& settings) {
  const Grid& grid = settings.grid;
  Context context{main, {.value_types = main.value_types}, shardings, settings};
  for (size_t value = 0; value < shardings.values.size(); ++value) {
    Dims& dims = main.value_types[value].shape.dims;
    dims = TileOf(dims, shardings.values[value]);
  }
  context.uses.resize(main.value_types.size());
  CountUses(main.body, context.uses);
  context.partition = main.AddValue(hlo::TensorType(ElementType::kU32));
  hlo::Region& body = main.body;
  std::vector<hlo::Op> ops =
      std::exchange(body.ops, {{.kind = OpKind::kPartitionId, .results = {context.partition}}});

  Dims in_order(grid.partitions);
  std::iota(in_order.begin(), in_order.end(), 0);
  DeviceOps emit(main, grid, context.partition, body.ops);
  for (ValueId& parameter : body.arguments) {
    if (!shardings.device_orders.contains(parameter)) continue;
    const ValueId name = std::exchange(parameter, main.AddValue(main.value_types[parameter]));
    emit.Rename(emit.Permute(parameter, shardings.device_orders.at(name), in_order), name);
  }
  Localizer(context, body.ops).Write(std::move(ops));
  for (size_t i = 0; i < body.results.size(); ++i) {
    ValueId& result = body.results[i];
    main.result_types[i] = main.value_types[result];
    if (!shardings.device_orders.contains(result)) continue;
    result = emit.Permute(result, in_order, shardings.device_orders.at(result));
  }
  return context.status;
}

}  // namespace tenon::partition
