#include "core/compiler/partition/inline_calls.h"

#include <algorithm>
#include <utility>

#include "core/base/hash_table.h"
#include "core/base/limits.h"
#include "core/base/status.h"

namespace tenon::partition {
namespace {

// Inlining can grow a program exponentially.
constexpr int64_t kMaxShardedOps = 1 << 20;

using Values = std::vector<hlo::ValueId>;

// One use of a function.
struct Instance {
  const hlo::Function& function;
  HashMap<hlo::ValueId, hlo::ValueId> copies;

  Values CopiesOf(Values values) const {
    for (hlo::ValueId& value : values) value = copies.at(value);
    return values;
  }

  void Bind(const Values& values, const Values& to) {
    for (size_t i = 0; i < values.size(); ++i) copies[values[i]] = to[i];
  }
};

class Inliner {
 public:
  explicit Inliner(const hlo::Module& module) : module_(module) {}

  absl::Status CopyInto(hlo::Function& copy, const hlo::Function& function) {
    Instance instance{function};
    TENON_ASSIGN_OR_RETURN(hlo::Region body, CopyRegion(instance, function.body));
    copy.body = std::move(body);
    copy.value_types = std::move(types_);
    return absl::OkStatus();
  }

  bool names_functions() const { return names_functions_; }

 private:
  Values Define(Instance& instance, const Values& values) {
    for (const hlo::ValueId value : values) {
      instance.copies[value] = types_.size();
      types_.push_back(instance.function.value_types[value]);
    }
    return instance.CopiesOf(values);
  }

  absl::StatusOr<hlo::Region> CopyRegion(Instance& instance, const hlo::Region& region) {
    if (++depth_ > kMaxNestingDepth) {
      return Unimplemented("with its calls inlined, the sharded program nests regions over %d deep",
                           kMaxNestingDepth);
    }
    hlo::Region copy{.arguments = Define(instance, region.arguments)};
    TENON_ASSIGN_OR_RETURN(copy.results, Splice(instance, region, copy.arguments, copy.ops));
    --depth_;
    return copy;
  }

  // Appends the region's ops, and returns its results.
  absl::StatusOr<Values> Splice(Instance& instance, const hlo::Region& region,
                                const Values& arguments, std::vector<hlo::Op>& ops) {
    instance.Bind(region.arguments, arguments);
    for (const hlo::Op& op : region.ops) {
      if (++visited_ > kMaxShardedOps) {
        return Unimplemented("with its calls inlined, the sharded program has over %d ops",
                             kMaxShardedOps);
      }
      TENON_ASSIGN_OR_RETURN(const Values results, Expand(instance, op, ops));
      instance.Bind(op.results, results);
    }
    return instance.CopiesOf(region.results);
  }

  absl::StatusOr<Values> Expand(Instance& instance, const hlo::Op& op, std::vector<hlo::Op>& ops) {
    const Values operands = instance.CopiesOf(op.operands);
    if (op.kind == OpKind::kSdyNamedComputation)
      return Splice(instance, op.regions[0], operands, ops);
    if (op.kind == OpKind::kCall) return Call(op.attributes.String("callee"), operands, ops);
    if (op.kind != OpKind::kComposite) return CopyOp(instance, op, ops);
    return Call(op.attributes.String("decomposition"), operands, ops);
  }

  absl::StatusOr<Values> Call(absl::string_view name, const Values& operands,
                              std::vector<hlo::Op>& ops) {
    Instance callee{*module_.Find(name)};
    return Splice(callee, callee.function.body, operands, ops);
  }

  absl::StatusOr<Values> CopyOp(Instance& instance, const hlo::Op& op, std::vector<hlo::Op>& ops) {
    names_functions_ |= !op.attributes.Strings("called_computations").empty();
    std::vector<hlo::Region> regions;
    for (const hlo::Region& region : op.regions) {
      TENON_ASSIGN_OR_RETURN(regions.emplace_back(), CopyRegion(instance, region));
    }
    ops.push_back({op.kind, instance.CopiesOf(op.operands), Define(instance, op.results),
                   op.attributes, std::move(regions), op.location});
    return ops.back().results;
  }

  const hlo::Module& module_;
  std::vector<hlo::Type> types_;
  int depth_ = 0;
  int64_t visited_ = 0;
  bool names_functions_ = false;
};

}  // namespace

absl::Status InlineCalls(hlo::Module& module) {
  hlo::Function& main = *std::ranges::find(module.functions, "main", &hlo::Function::name);
  Inliner inliner(module);
  TENON_RETURN_IF_ERROR(inliner.CopyInto(main, main));
  if (!inliner.names_functions()) {
    std::erase_if(module.functions,
                  [](const hlo::Function& other) { return other.name != "main"; });
  }
  return absl::OkStatus();
}

}  // namespace tenon::partition
