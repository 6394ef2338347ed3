// Sizes flow forwards, from each op's operands to its results. The verifier's checks infer them.
#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/hash_table.h"
#include "core/base/limits.h"
#include "core/compiler/legalize/passes.h"
#include "core/compiler/legalize/static_forms.h"
#include "core/compiler/stablehlo/checks/form.h"

namespace tenon::hlo {
namespace {

// Calls and regions together, since they are followed by recursion.
constexpr int kMaxDepth = 2 * kMaxNestingDepth;
// In all the copies of functions, of which there could be exponentially many.
constexpr int64_t kMaxValues = int64_t{1} << 22;

bool TakesSizesAnywhere(const Region& region) {
  return std::ranges::any_of(region.ops, [](const Op& op) {
    return TakesSizes(op) || std::ranges::any_of(op.regions, TakesSizesAnywhere);
  });
}

bool NeedsResolving(const Function& function) {
  return std::ranges::any_of(function.value_types, HasDynamicSize) ||
         std::ranges::any_of(function.result_types, HasDynamicSize) ||
         TakesSizesAnywhere(function.body);
}

// What is known about a value that crosses a call.
struct Facts {
  Type type;
  std::optional<KnownValues::Elements> elements;
};

// A copy of a function for one way of calling it.
struct Instance {
  std::string name;
  std::vector<Facts> results;
};

enum class Mode : uint8_t {
  kExact,    // Every size follows from constants.
  kBounded,  // Some are set at run time, so a type gives only bounds.
};

class Instances {
 public:
  Instances(const Module& module, Mode mode) : module_(module), mode_(mode) {}

  const Module& module() const { return module_; }
  ScalarGraph& scalars() { return scalars_; }
  int& depth() { return depth_; }
  Mode& mode() { return mode_; }

  // An argument that `arguments` lacks keeps its declared type.
  absl::StatusOr<Instance> Get(const Function& function, const std::vector<Facts>& arguments);

  std::vector<Function> Take() {
    std::ranges::sort(functions_, {}, &Function::name);
    return std::move(functions_);
  }

 private:
  // The first copy keeps the name.
  std::string NewName(const std::string& name) {
    std::string unique = name;
    while (!names_.insert(unique).second || (unique != name && module_.Find(unique) != nullptr)) {
      unique = absl::StrCat(name, ".", ++suffixes_);
    }
    return unique;
  }

  const Module& module_;
  Mode mode_;
  ScalarGraph scalars_{/*has_fma=*/false};
  std::map<std::pair<const Function*, std::vector<int64_t>>, Instance> made_;
  std::vector<Function> functions_;
  HashSet<std::string> names_;
  int64_t suffixes_ = 0;
  int64_t values_ = 0;
  int depth_ = 0;
};

// Resolves one function in place.
class Resolver {
 public:
  Resolver(Instances& instances, Function& function)
      : instances_(instances), function_(function), known_(instances.scalars(), function) {}

  absl::StatusOr<std::vector<Facts>> Resolve(const std::vector<Facts>& arguments) {
    Learn(function_.body.arguments, arguments);
    TENON_RETURN_IF_ERROR(WithContext(CheckTypes(function_.body.arguments), Describe(function_)));
    TENON_RETURN_IF_ERROR(ResolveOps(function_.body));
    std::vector<Facts> results = FactsOf(function_.body.results);
    for (size_t i = 0; i < std::min(results.size(), function_.result_types.size()); ++i) {
      FillDynamicSizes(function_.result_types[i], results[i].type);
    }
    return results;
  }

 private:
  absl::Status ResolveOps(Region& region) {
    if (++instances_.depth() > kMaxDepth) {
      return Invalid("%s: calls recurse, or nest deeper than %d, the limit with dynamic sizes",
                     Describe(function_), kMaxDepth);
    }
    for (Op& op : region.ops) TENON_RETURN_IF_ERROR(ResolveOp(op));
    --instances_.depth();
    return absl::OkStatus();
  }

  absl::Status ResolveOp(Op& op) {
    if (FindOp(op.kind) == nullptr) return UnknownOp(op);
    const std::string context = Describe(op);
    TENON_RETURN_IF_ERROR(WithContext(Prepare(op), context));
    TENON_RETURN_IF_ERROR(ResolveRegions(op));
    TENON_RETURN_IF_ERROR(ResolveCallees(op));
    TENON_RETURN_IF_ERROR(WithContext(InferResults(op), context));
    if (instances_.mode() == Mode::kExact || op.kind != OpKind::kGetDimensionSize)
      known_.Evaluate(op);
    return absl::OkStatus();
  }

  // Gives the op its static form, and the arguments of its regions their sizes.
  absl::Status Prepare(Op& op) {
    const OpView view(instances_.module(), function_, op);
    TENON_RETURN_IF_ERROR(CheckForm(view, *FindOp(op.kind)));
    const bool is_bounded = SetsSizeAtRunTime(op, function_, known_);
    if (is_bounded) instances_.mode() = Mode::kBounded;
    if (!is_bounded &&
        (instances_.mode() == Mode::kExact || op.kind != OpKind::kSetDimensionSize)) {
      TENON_RETURN_IF_ERROR(MakeStatic(op, function_, known_));
    }
    TENON_RETURN_IF_ERROR(CheckForm(view, *FindOp(op.kind)));
    for (const Region& region : op.regions) {
      if (FindOp(op.kind)->kinds == kAnyValues) Learn(region.arguments, EnteringFacts(op));
      TENON_RETURN_IF_ERROR(CheckTypes(region.arguments));
    }
    for (ValueId result : op.results) {
      if (!HasDynamicSize(function_.value_types[result])) {
        TENON_RETURN_IF_ERROR(CheckTypes({result}));
      }
    }
    return absl::OkStatus();
  }

  // A loop keeps the elements only of what its body passes on unchanged, and a shard has others.
  std::vector<Facts> EnteringFacts(const Op& op) const {
    std::vector<Facts> facts = FactsOf(op.operands);
    for (size_t i = 0; i < facts.size(); ++i) {
      const Region& body = op.regions.back();
      const bool is_invariant = op.kind == OpKind::kWhile && i < body.arguments.size() &&
                                i < body.results.size() && body.arguments[i] == body.results[i];
      if (!is_invariant) facts[i].elements.reset();
    }
    return facts;
  }

  absl::Status ResolveRegions(Op& op) {
    for (Region& region : op.regions) TENON_RETURN_IF_ERROR(ResolveOps(region));
    return absl::OkStatus();
  }

  absl::Status ResolveCallees(Op& op) {
    if (op.kind == OpKind::kCall || op.kind == OpKind::kComposite) {
      const AttributeName attribute = CalleeAttribute(op);
      TENON_ASSIGN_OR_RETURN(const Instance callee,
                             Instantiate(op, op.attributes.String(attribute), op.operands));
      op.attributes.Set(attribute, Attribute::String(callee.name));
      Learn(op.results, callee.results);
    } else if (op.kind == OpKind::kCustomCall) {
      std::vector<Attribute> names;
      for (absl::string_view name : op.attributes.Strings("called_computations")) {
        TENON_ASSIGN_OR_RETURN(const Instance callee, Instantiate(op, name, {}));
        names.push_back(Attribute::String(callee.name));
      }
      op.attributes.Set("called_computations", Attribute::List(std::move(names)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Instance> Instantiate(const Op& op, absl::string_view name,
                                       const std::vector<ValueId>& arguments) {
    const Function* callee = instances_.module().Find(name);
    if (callee == nullptr || !callee->has_body) {
      return Invalid("%s: the module has no function @%.999s with a body", Describe(op), name);
    }
    return instances_.Get(*callee, FactsOf(arguments));
  }

  absl::Status InferResults(const Op& op) {
    const std::vector<Type> passed = PassedTypes(op);
    for (size_t i = 0; i < std::min(passed.size(), op.results.size()); ++i) {
      FillDynamicSizes(function_.value_types[op.results[i]], passed[i]);
    }
    if (op.kind == OpKind::kGather) InferGatherSizes(op, function_);
    if (const OpInfo& info = *FindOp(op.kind); info.kinds != kAnyValues) {
      TENON_RETURN_IF_ERROR(info.check(OpView(instances_.module(), function_, op)));
    }
    return CheckTypes(op.results);
  }

  // The types of the results, where they are those of other values.
  std::vector<Type> PassedTypes(const Op& op) const {
    std::vector<Type> operands = TypesOf(function_, op.operands);
    if (op.kind == OpKind::kTuple) return {TupleType(std::move(operands))};
    if (op.kind == OpKind::kAsyncDone) return operands[0].elements;
    if (op.kind == OpKind::kGetTupleElement) {
      const uint64_t index = op.attributes.Int("index");
      if (index >= operands[0].elements.size()) return {};
      return {operands[0].elements[index]};
    }
    if (op.kind == OpKind::kWhile || op.kind == OpKind::kSort) return operands;
    if (FindOp(op.kind)->kinds != kAnyValues || op.kind == OpKind::kCustomCall) return {};
    if (op.regions.empty()) return operands;
    std::vector<Type> returned = TypesOf(function_, op.regions[0].results);
    if (op.kind == OpKind::kAsyncStart) return {FutureType(std::move(returned))};
    return returned;
  }

  std::vector<Facts> FactsOf(const std::vector<ValueId>& values) const {
    std::vector<Facts> facts;
    facts.reserve(values.size());
    for (ValueId value : values) {
      // Floats are data, and not worth a copy of a function.
      const Type& type = function_.value_types[value];
      facts.push_back({type, IsFloat(type.shape.type) ? std::nullopt : known_.Find(value)});
    }
    return facts;
  }

  // What does not fit is left for the verifier to find.
  void Learn(const std::vector<ValueId>& values, const std::vector<Facts>& facts) {
    for (size_t i = 0; i < std::min(values.size(), facts.size()); ++i) {
      Type& type = function_.value_types[values[i]];
      FillDynamicSizes(type, facts[i].type);
      if (type == facts[i].type) known_.Set(values[i], facts[i].elements);
    }
  }

  absl::Status CheckTypes(const std::vector<ValueId>& values) const {
    for (ValueId value : values) TENON_RETURN_IF_ERROR(CheckType(function_.value_types[value]));
    return absl::OkStatus();
  }

  Instances& instances_;
  Function& function_;
  KnownValues known_;
};

void AppendSizes(const Type& type, std::vector<int64_t>& key) {
  key.insert(key.end(), type.shape.dims.begin(), type.shape.dims.end());
  for (const Type& element : type.elements) AppendSizes(element, key);
}

// Tells apart the ways of calling one function.
std::vector<int64_t> KeyOf(const std::vector<Facts>& arguments) {
  std::vector<int64_t> key;
  for (const Facts& argument : arguments) {
    AppendSizes(argument.type, key);
    key.push_back(argument.elements ? -1 : -2);
    if (!argument.elements) continue;
    for (Scalar element : *argument.elements) key.push_back(element->id);
  }
  return key;
}

absl::StatusOr<Instance> Instances::Get(const Function& function,
                                        const std::vector<Facts>& arguments) {
  auto key = std::pair(&function, KeyOf(arguments));
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  values_ += function.value_types.size() + function.body.ops.size();
  if (values_ > kMaxValues) {
    return Invalid("%s: with dynamic sizes resolved the program has over %d values, the limit",
                   Describe(function), kMaxValues);
  }
  Function copy = function;
  copy.name = NewName(function.name);
  Instance instance{copy.name};
  TENON_ASSIGN_OR_RETURN(instance.results, Resolver(*this, copy).Resolve(arguments));
  functions_.push_back(std::move(copy));
  return made_[std::move(key)] = std::move(instance);
}

}  // namespace

absl::Status ResolveSizes(Module& module) {
  const Function* main = module.Find("main");
  if (main == nullptr || !main->has_body) return absl::OkStatus();  // The verifier will say so.
  if (std::ranges::none_of(module.functions, NeedsResolving)) return absl::OkStatus();
  Instances exact(module, Mode::kExact);
  absl::Status status = exact.Get(*main, {}).status();
  if (exact.mode() == Mode::kExact) {
    if (status.ok()) module.functions = exact.Take();
    return status;
  }
  // What came before the first run-time size took bounds for sizes, and is done again.
  Instances bounded(module, Mode::kBounded);
  TENON_RETURN_IF_ERROR(bounded.Get(*main, {}).status());
  module.functions = bounded.Take();
  return absl::OkStatus();
}

}  // namespace tenon::hlo
