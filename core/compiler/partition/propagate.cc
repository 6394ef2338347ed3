#include "core/compiler/partition/propagate.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/compiler/partition/spread.h"

namespace tenon::partition {
namespace {

using hlo::ValueId;

bool IsAllowed(const std::vector<bool>& flags, size_t i) {
  return flags.size() == 1 ? flags[0] : i < flags.size() && flags[i];
}

Urgency UrgencyOf(const hlo::Function& function, const hlo::Op& op, const Rule& rule) {
  const auto size = [&](ValueId value) { return Product(function.value_types[value].shape.dims); };
  if (op.kind == OpKind::kBroadcastInDim && size(op.results[0]) > size(op.operands[0])) {
    return Urgency::kBroadcasts;
  }
  const auto is_parallel = [](const Factor& f) { return f.kind == Factor::Kind::kParallel; };
  return std::ranges::all_of(rule.factors, is_parallel) && op.kind != OpKind::kDotGeneral
             ? Urgency::kSameElements
             : Urgency::kComputes;
}

// The start of `digits` that consists of whole axes.
Digits WholeAxesOf(const Digits& digits, const std::vector<Digits>& axes) {
  Digits kept;
  while (true) {
    const auto next = std::ranges::find_if(
        axes, [&](const Digits& axis) { return StartsWith(digits, Concatenate(kept, axis)); });
    if (next == axes.end()) return kept;
    kept = Concatenate(kept, *next);
  }
}

class Propagator {
 public:
  Propagator(const hlo::Module& module, hlo::Function& main, const Settings& settings)
      : module_(module), main_(main), settings_(settings), devices_(settings.grid.partitions) {}

  absl::StatusOr<Shardings> Run() {
    GiveResultsOps();
    for (const hlo::Type& type : main_.value_types) {
      const int rank = type.shape.rank();
      slots_.push_back({type.shape.dims, {std::vector<Digits>(rank)}, std::vector<bool>(rank)});
      if (type.kind != hlo::Type::Kind::kTensor) Close(slots_.size() - 1);
    }
    owners_.resize(slots_.size());
    std::iota(owners_.begin(), owners_.end(), 0);
    result_.enclosing.resize(slots_.size());
    is_generated_.resize(slots_.size());

    absl::Status status = StateSignature(main_.body.arguments, main_.argument_attributes,
                                         settings_.may_shard_parameters);
    status.Update(
        StateSignature(main_.body.results, main_.result_attributes, settings_.may_shard_results));
    TENON_RETURN_IF_ERROR(WithContext(status, Describe(main_)));
    TENON_RETURN_IF_ERROR(Visit(main_.body, {}));
    Spread(links_, slots_);

    for (const auto* values : {&main_.body.arguments, &main_.body.results}) {
      for (const ValueId value : *values) result_.tile_assignments.push_back(Publish(value));
    }
    for (const ValueId owner : owners_) result_.values.push_back(slots_[owner].sharding);
    return std::move(result_);
  }

 private:
  const Dims& dims(ValueId value) const { return main_.value_types[value].shape.dims; }

  void GiveResultsOps() {
    for (ValueId& result : main_.body.results) {
      const ValueId own = main_.AddValue(main_.value_types[result]);
      main_.body.ops.push_back(IdentityOp(std::exchange(result, own), own));
    }
  }

  void Close(ValueId value) {
    slots_[value].is_closed.assign(dims(value).size(), true);
    slots_[value].is_stated = true;
  }

  absl::StatusOr<Annotation> Read(const hlo::Attribute& attribute, ValueId value) {
    TENON_ASSIGN_OR_RETURN(Annotation annotation,
                           ReadAnnotation(module_, attribute, dims(value).size(), devices_));
    std::vector<Digits> axes = annotation.mesh.WholeAxes();
    if (std::ranges::count(meshes_, axes) == 0) meshes_.push_back(std::move(axes));
    return annotation;
  }

  // Drops the digits that an axis is too short for.
  void State(ValueId value, const Annotation& annotation) {
    Slot& slot = slots_[value];
    if (main_.value_types[value].kind != hlo::Type::Kind::kTensor) return;
    slot.sharding = {{}, Without(annotation.sharding.addends, slot.barred)};
    for (size_t axis = 0; axis < dims(value).size(); ++axis) {
      Digits digits = Without(annotation.sharding.axes[axis], slot.barred);
      const auto clashes = [&](const Digit& digit) { return Clashes(digit, slot.barred); };
      while (!CanDivide(dims(value)[axis], SizeOf(digits)) ||
             std::ranges::any_of(digits, clashes)) {
        digits.pop_back();
      }
      slot.sharding.axes.push_back(digits);
    }
    slot.is_closed = annotation.is_closed;
    slot.barred = Concatenate(slot.barred, annotation.replicated);
    slot.is_stated = true;
  }

  absl::Status StateSignature(const std::vector<ValueId>& values,
                              const std::vector<hlo::Attributes>& attributes,
                              const std::vector<bool>& may_shard) {
    for (size_t i = 0; i < values.size(); ++i) {
      slots_[values[i]].is_stated = true;
      const hlo::Attribute* stated = attributes[i].Find(kShardingAttribute);
      if (stated == nullptr) {
        if (!IsAllowed(may_shard, i)) Close(values[i]);
        continue;
      }
      TENON_ASSIGN_OR_RETURN(const Annotation annotation, Read(*stated, values[i]));
      State(values[i], annotation);
      if (EvenPart(annotation.sharding, dims(values[i])) != annotation.sharding) {
        return Invalid("the sharding of %s does not divide it evenly",
                       ToString(main_.value_types[values[i]]));
      }
      if (annotation.mesh.device_ids().size() == devices_ && !annotation.sharding.Used().empty()) {
        result_.device_orders[values[i]] = annotation.mesh.device_ids();
      }
    }
    return absl::OkStatus();
  }

  // A host can name only whole mesh axes and even tiles, so the signature keeps to those.
  TileAssignment Publish(ValueId value) {
    Slot& slot = slots_[value];
    Sharding best{std::vector<Digits>(dims(value).size()), slot.sharding.addends};
    for (const std::vector<Digits>& mesh : meshes_) {
      Sharding whole = EvenPart(slot.sharding, dims(value));
      for (size_t axis = 0; axis < whole.axes.size(); ++axis) {
        if (!slot.is_closed[axis]) whole.axes[axis] = WholeAxesOf(whole.axes[axis], mesh);
      }
      if (SizeOf(whole.Used()) > SizeOf(best.Used())) best = whole;
    }
    slot.sharding = best;
    TileAssignment assignment = TileAssignmentOf(best, devices_);
    if (result_.device_orders.contains(value)) {
      for (int64_t& partition : assignment.partitions)
        partition = result_.device_orders[value][partition];
    }
    return assignment;
  }

  void AddLink(Link link) {
    for (Rule::Array& array : link.rule.arrays) array.value = owners_[array.value];
    links_.push_back(std::move(link));
  }

  void LinkAlike(const std::vector<ValueId>& values) {
    AddLink({.rule = SameSharding(main_, values), .carries_addends = true});
  }

  void Enclose(const std::vector<ValueId>& values, const Digits& manual) {
    for (const ValueId value : values) {
      result_.enclosing[value] = manual;
      slots_[value].barred = Concatenate(slots_[value].barred, manual);
    }
  }

  absl::Status Visit(const hlo::Region& region, const Digits& manual) {
    for (const hlo::Op& op : region.ops) {
      Enclose(op.results, manual);
      TENON_RETURN_IF_ERROR(WithContext(StateResults(op), Describe(op)));
      if (op.kind == OpKind::kSdyManualComputation) {
        TENON_RETURN_IF_ERROR(VisitManual(op, manual));
      } else if (HandsValuesOn(op)) {
        TENON_RETURN_IF_ERROR(VisitControlFlow(op, manual));
      } else {
        VisitPlain(op);
      }
    }
    return absl::OkStatus();
  }

  absl::Status StateResults(const hlo::Op& op) {
    std::vector<hlo::Attribute> stated = op.attributes.List(kShardingAttribute);
    if (op.kind == OpKind::kSdyShardingConstraint || op.kind == OpKind::kSdyReshard) {
      stated = {*op.attributes.Find("sharding")};
    }
    for (size_t i = 0; i < std::min(stated.size(), op.results.size()); ++i) {
      TENON_ASSIGN_OR_RETURN(const Annotation annotation, Read(stated[i], op.results[i]));
      State(op.results[i], annotation);
      if (annotation.mesh.device_ids().size() == 1) {
        result_.only_device[op.results[0]] = annotation.mesh.device_ids()[0];
      }
    }
    return absl::OkStatus();
  }

  // Any device can make any part of such a value, so it need not tie its users to each other.
  bool IsGenerated(const hlo::Op& op) const {
    if (op.kind != OpKind::kBroadcastInDim) return op.operands.empty() && op.results.size() == 1;
    return dims(op.operands[0]).empty() || is_generated_[op.operands[0]];
  }

  void VisitPlain(const hlo::Op& op) {
    if (op.kind == OpKind::kSdyShardingGroup) {
      const ValueId first =
          groups_.emplace(op.attributes.Int("group_id"), op.operands[0]).first->second;
      if (dims(first) == dims(op.operands[0])) LinkAlike({first, op.operands[0]});
    } else if (IsGenerated(op)) {
      is_generated_[op.results[0]] = true;
      Close(op.results[0]);
    } else if (std::optional<Rule> rule = RuleFor(main_, op)) {
      const Urgency urgency = UrgencyOf(main_, op, *rule);
      AddLink({*std::move(rule), urgency, /*carries_addends=*/absl::StartsWith(op.name(), "sdy.")});
    }
  }

  absl::Status VisitControlFlow(const hlo::Op& op, const Digits& manual) {
    for (const hlo::Region& region : op.regions) {
      Enclose(region.arguments, manual);
      for (size_t i = 0; i < region.arguments.size(); ++i)
        owners_[region.arguments[i]] = op.results[i];
    }
    if (op.kind == OpKind::kWhile || op.regions.empty()) {
      for (size_t i = 0; i < op.results.size(); ++i) LinkAlike({op.operands[i], op.results[i]});
    }
    for (const hlo::Region& region : op.regions) {
      TENON_RETURN_IF_ERROR(Visit(region, manual));
      if (op.kind == OpKind::kWhile && &region == &op.regions[0]) continue;
      for (size_t i = 0; i < op.results.size(); ++i) LinkAlike({region.results[i], op.results[i]});
    }
    return absl::OkStatus();
  }

  absl::Status VisitManual(const hlo::Op& op, const Digits& enclosing) {
    const hlo::Region& body = op.regions[0];
    absl::StatusOr<Digits> manual = ReadManualDigits(op, enclosing);
    if (!manual.ok()) return WithContext(manual.status(), Describe(op));
    const Digits inside = Concatenate(enclosing, *manual);
    Enclose(body.arguments, inside);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const absl::Status status = LinkAcross(op.attributes.List("in_shardings")[i], *manual,
                                             op.operands[i], body.arguments[i], body.arguments[i]);
      TENON_RETURN_IF_ERROR(WithContext(status, Describe(op)));
    }
    TENON_RETURN_IF_ERROR(Visit(body, inside));
    for (size_t i = 0; i < op.results.size(); ++i) {
      const absl::Status status = LinkAcross(op.attributes.List("out_shardings")[i], *manual,
                                             op.results[i], body.results[i], op.results[i]);
      TENON_RETURN_IF_ERROR(WithContext(status, Describe(op)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Digits> ReadManualDigits(const hlo::Op& op, const Digits& enclosing) {
    constexpr hlo::AttributeName kLists[] = {"in_shardings", "out_shardings"};
    for (const hlo::AttributeName list : kLists) {
      if (op.attributes.List(list).empty()) continue;
      const ValueId first = list == "in_shardings" ? op.operands[0] : op.results[0];
      TENON_ASSIGN_OR_RETURN(const Annotation annotation, Read(op.attributes.List(list)[0], first));
      if (annotation.mesh.device_ids().size() > 1) {
        return Unimplemented("its mesh lists the devices in another order than the program does");
      }
      TENON_ASSIGN_OR_RETURN(Digits manual,
                             annotation.mesh.DigitsOf(op.attributes.List("manual_axes")));
      const auto clashes = [&](const Digit& digit) { return Clashes(digit, enclosing); };
      if (std::ranges::any_of(manual, clashes)) return Invalid("an axis is manual already");
      return manual;
    }
    return Digits();
  }

  // Joins an array outside a manual computation to its part inside. `defined` is the one of them
  // that the op defines.
  absl::Status LinkAcross(const hlo::Attribute& stated, const Digits& manual, ValueId outer,
                          ValueId inner, ValueId defined) {
    TENON_ASSIGN_OR_RETURN(const Annotation annotation, Read(stated, outer));
    const auto only_manual = [&](const Digits& digits) {
      return Without(digits, Without(digits, manual));
    };
    Sharding& cut = result_.manual[defined] = {{}, only_manual(annotation.sharding.addends)};
    Rule rule{.arrays = {{outer}, {inner}}};
    for (int axis = 0; axis < dims(outer).size(); ++axis) {
      const Digits& digits = cut.axes.emplace_back(only_manual(annotation.sharding.axes[axis]));
      if (dims(outer)[axis] % SizeOf(digits) != 0 ||
          dims(outer)[axis] / SizeOf(digits) != dims(inner)[axis]) {
        return Invalid("its manual axes do not cut %s into %s", ToString(main_.value_types[outer]),
                       ToString(main_.value_types[inner]));
      }
      rule.factors.push_back({.size = SizeOf(digits), .pinned = digits});
      rule.factors.push_back({.size = dims(inner)[axis]});
      rule.arrays[0].axes.push_back({2 * axis, 2 * axis + 1});
      rule.arrays[1].axes.push_back({2 * axis + 1});
    }
    State(defined, annotation);
    AddLink({std::move(rule)});
    return absl::OkStatus();
  }

  const hlo::Module& module_;
  hlo::Function& main_;
  const Settings& settings_;
  const int64_t devices_;

  std::vector<Slot> slots_;
  std::vector<ValueId> owners_;  // Whose slot each value uses: a loop's arguments use its results'.
  std::vector<bool> is_generated_;
  std::vector<Link> links_;
  std::map<int64_t, ValueId> groups_;        // A member of each sharding group.
  std::vector<std::vector<Digits>> meshes_;  // The axes of each that has been met.
  Shardings result_;
};

}  // namespace

bool HandsValuesOn(const hlo::Op& op) {
  return op.kind == OpKind::kWhile || op.kind == OpKind::kCase || op.kind == OpKind::kIf ||
         op.kind == OpKind::kOptimizationBarrier;
}

absl::StatusOr<Shardings> Propagate(const hlo::Module& module, hlo::Function& main,
                                    const Settings& settings) {
  return Propagator(module, main, settings).Run();
}

}  // namespace tenon::partition
