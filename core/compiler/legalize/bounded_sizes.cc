// An array whose sizes are known only at run time stays at its bounds, and the sizes travel beside
// it as scalars: through ops, as further values of loops, branches and calls, and to the host.
#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/hash_table.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/legalize/padded_ops.h"
#include "core/compiler/legalize/passes.h"
#include "core/compiler/stablehlo/dynamic_axes.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/verify.h"
#include "core/plan/result_sizes.h"

namespace tenon::hlo {
namespace {

// Calls and regions together, since they are followed by recursion.
constexpr int kMaxDepth = 2 * kMaxNestingDepth;
// In all the copies of functions, and all the passes over loops.
constexpr int64_t kMaxOps = int64_t{1} << 22;

using Values = std::vector<ValueId>;
// For each axis of each array in a list of values, whether its size travels with them.
using Pattern = std::vector<bool>;

bool MakesPadding(const Op& op) {
  return op.kind == OpKind::kSetDimensionSize ||
         (op.kind == OpKind::kDynamicReshape && op.attributes.Has(kDynamicAxesAttribute));
}

bool MakesPaddingAnywhere(const Region& region) {
  return std::ranges::any_of(region.ops, [](const Op& op) {
    return MakesPadding(op) || std::ranges::any_of(op.regions, MakesPaddingAnywhere);
  });
}

// A tuple has the axes of its elements, one after another.
Dims BoundsOf(const Type& type) {
  Dims bounds = type.shape.dims;
  for (const Type& element : type.elements) {
    std::ranges::copy(BoundsOf(element), std::back_inserter(bounds));
  }
  return bounds;
}

bool HasAny(const Pattern& pattern) { return std::ranges::count(pattern, true) > 0; }

// Returns whether `pattern` grew.
bool Widen(Pattern& pattern, const Pattern& other) {
  pattern.resize(other.size());
  const Pattern before = pattern;
  for (size_t i = 0; i < other.size(); ++i) pattern[i] = before[i] || other[i];
  return pattern != before;
}

// A copy of a function for one pattern of its arguments.
struct Instance {
  std::string name;
  Pattern results;
};

struct Copies {
  const Module& module;
  std::map<std::pair<const Function*, Pattern>, Instance> made;
  std::vector<Function> functions;
  int64_t suffixes = 0;
  int64_t ops = 0;
  int depth = 0;

  absl::StatusOr<Instance> Get(const Function& function, Pattern arguments);
};

// Writes one copy of a function, in which the source's values keep their numbers.
class Rewriter {
 public:
  Rewriter(Copies& copies, const Function& source)
      : copies_(copies), source_(source), function_(source) {}

  Function Take() { return std::move(function_); }

  // Returns the pattern of the results.
  absl::StatusOr<Pattern> RewriteCallee(const Pattern& arguments) {
    TENON_ASSIGN_OR_RETURN(function_.body, Rewrite(source_.body, arguments));
    Region& body = function_.body;
    Pattern results = PatternOf(body.results);
    Pass(body.results, results, body.ops);
    function_.result_types.resize(body.results.size(), TensorType(ElementType::kI64));
    function_.argument_attributes.resize(body.arguments.size());
    function_.result_attributes.resize(body.results.size());
    return results;
  }

  absl::Status RewriteEntry() {
    TENON_ASSIGN_OR_RETURN(function_.body, Rewrite(source_.body, {}));
    if (!HasAny(PatternOf(function_.body.results))) return absl::OkStatus();
    if (copies_.module.attributes.Int("mhlo.num_partitions") > 1) {
      return Unimplemented("%s: a partitioned program's results must have static sizes",
                           Describe(source_));
    }
    ReportResultSizes();
    return absl::OkStatus();
  }

 private:
  Dims Bounds(ValueId value) const { return BoundsOf(function_.value_types[value]); }

  Sizes SizesOf(ValueId value) const {
    const auto found = sizes_.find(value);
    return found != sizes_.end() ? found->second : Sizes(Bounds(value).size(), kAtBound);
  }

  Sizes SizesOfAll(const Values& values) const {
    Sizes all;
    for (const ValueId value : values) std::ranges::copy(SizesOf(value), std::back_inserter(all));
    return all;
  }

  Pattern PatternOf(const Values& values) const {
    Pattern pattern;
    for (const ValueId size : SizesOfAll(values)) pattern.push_back(size != kAtBound);
    return pattern;
  }

  // Deals out `all`, from `next` on, to the axes of `values`.
  void SetSizes(const Values& values, const Sizes& all, size_t next = 0) {
    for (const ValueId value : values) {
      const size_t count = Bounds(value).size();
      sizes_[value] = Sizes(all.begin() + next, all.begin() + next + count);
      next += count;
    }
  }

  // Appends to `values` the sizes that `pattern` asks for.
  void Pass(Values& values, const Pattern& pattern, std::vector<Op>& ops) {
    PaddedBuilder builder(function_, ops, source_.location);
    size_t next = 0;
    for (const ValueId value : Values(values)) {
      const Dims bounds = Bounds(value);
      const Sizes sizes = SizesOf(value);
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (pattern[next++]) values.push_back(builder.SizeOrBound(sizes[axis], bounds[axis]));
      }
    }
  }

  // The other end of Pass: appends new values, and takes them for the sizes of the earlier ones.
  void Receive(Values& values, const Pattern& pattern) {
    if (pattern.empty()) return;
    Sizes sizes;
    for (const bool travels : pattern) {
      sizes.push_back(travels ? function_.AddValue(TensorType(ElementType::kI64)) : kAtBound);
    }
    SetSizes(values, sizes);
    std::ranges::remove_copy(sizes, std::back_inserter(values), kAtBound);
  }

  // An empty pattern leaves the arguments at their bounds.
  absl::StatusOr<Region> Rewrite(const Region& source, const Pattern& arguments) {
    copies_.ops += std::ssize(source.ops) + std::ssize(source.arguments);
    if (++copies_.depth > kMaxDepth || copies_.ops > kMaxOps) {
      return Invalid("%s: with sizes known only at run time, the limits are %d ops, nested %d deep",
                     Describe(source_), kMaxOps, kMaxDepth);
    }
    Region region{.arguments = source.arguments, .results = source.results};
    Receive(region.arguments, arguments);
    for (const Op& given : source.ops) {
      Op op{given.kind, given.operands, given.results, given.attributes, {}, given.location};
      TENON_RETURN_IF_ERROR(RewriteOp(given, op, region.ops));
      region.ops.push_back(std::move(op));
    }
    --copies_.depth;
    return region;
  }

  // `op` is `given` without its regions. It will follow `ops`.
  absl::Status RewriteOp(const Op& given, Op& op, std::vector<Op>& ops) {
    if (op.kind == OpKind::kWhile) return RewriteLoop(given, op, ops);
    if (op.kind == OpKind::kIf || op.kind == OpKind::kCase) return RewriteBranches(given, op);
    if (op.kind == OpKind::kCall || op.kind == OpKind::kComposite) return RewriteCall(op, ops);
    TENON_RETURN_IF_ERROR(RewriteStaticParts(given, op));
    PaddedBuilder builder(function_, ops, op.location);
    if (op.kind == OpKind::kConstant) {
      NoteConstant(op);
    } else if (op.kind == OpKind::kTuple || op.kind == OpKind::kOptimizationBarrier) {
      SetSizes(op.results, SizesOfAll(op.operands));
    } else if (op.kind == OpKind::kGetTupleElement) {
      SelectElement(op);
    } else if (op.kind == OpKind::kGetDimensionSize) {
      GetSize(op);
    } else if (op.kind == OpKind::kSetDimensionSize) {
      SetSize(op, builder);
    } else if (MakesPadding(op) || HasAny(PatternOf(op.operands))) {
      return WithContext(Adapt(op, builder), Describe(given));
    }
    return absl::OkStatus();
  }

  absl::Status Adapt(Op& op, PaddedBuilder& builder) {
    std::vector<Sizes> operands;
    operands.reserve(op.operands.size());
    for (const ValueId operand : op.operands) operands.push_back(SizesOf(operand));
    TENON_ASSIGN_OR_RETURN(const Sizes sizes, AdaptToPadding(op, operands, builder));
    for (const ValueId result : op.results) sizes_[result] = sizes;
    return absl::OkStatus();
  }

  // A size travels round the loop if it does on entry, or after any number of iterations.
  absl::Status RewriteLoop(const Op& given, Op& op, std::vector<Op>& ops) {
    // Kept from the last pass over an outer loop, or nested loops would take exponential time.
    Pattern& pattern = loop_patterns_[&given];
    Widen(pattern, PatternOf(op.operands));
    Region body;
    do {
      TENON_ASSIGN_OR_RETURN(body, Rewrite(given.regions[1], pattern));
    } while (Widen(pattern, PatternOf(body.results)));
    Pass(body.results, pattern, body.ops);
    TENON_ASSIGN_OR_RETURN(op.regions.emplace_back(), Rewrite(given.regions[0], pattern));
    op.regions.push_back(std::move(body));
    Pass(op.operands, pattern, ops);
    Receive(op.results, pattern);
    return absl::OkStatus();
  }

  absl::Status RewriteBranches(const Op& given, Op& op) {
    Pattern pattern;
    for (const Region& branch : given.regions) {
      TENON_ASSIGN_OR_RETURN(op.regions.emplace_back(), Rewrite(branch, {}));
      Widen(pattern, PatternOf(op.regions.back().results));
    }
    for (Region& branch : op.regions) Pass(branch.results, pattern, branch.ops);
    Receive(op.results, pattern);
    return absl::OkStatus();
  }

  absl::Status RewriteCall(Op& op, std::vector<Op>& ops) {
    const AttributeName key = CalleeAttribute(op);
    const Pattern arguments = PatternOf(op.operands);
    TENON_ASSIGN_OR_RETURN(const Instance callee,
                           copies_.Get(*copies_.module.Find(op.attributes.String(key)), arguments));
    op.kind = OpKind::kCall;
    op.attributes.Set("callee", Attribute::String(callee.name));
    Pass(op.operands, arguments, ops);
    Receive(op.results, callee.results);
    return absl::OkStatus();
  }

  // The regions and the computations of other ops take and return arrays at their bounds.
  absl::Status RewriteStaticParts(const Op& given, Op& op) {
    bool returns_padding = false;
    for (const Region& region : given.regions) {
      TENON_ASSIGN_OR_RETURN(op.regions.emplace_back(), Rewrite(region, {}));
      returns_padding |= HasAny(PatternOf(op.regions.back().results));
    }
    if (op.kind == OpKind::kCustomCall) {
      for (const absl::string_view name : op.attributes.Strings("called_computations")) {
        TENON_ASSIGN_OR_RETURN(const Instance callee, copies_.Get(*copies_.module.Find(name), {}));
        returns_padding |= HasAny(callee.results);
      }
    }
    if (!returns_padding) return absl::OkStatus();
    return Unimplemented("%s: its body must return arrays of static sizes", Describe(op));
  }

  void NoteConstant(const Op& op) {
    const Literal& value = op.attributes.Tensor("value");
    if (value.shape != Shape{ElementType::kI32}) return;
    constants_[op.results[0]] = DecodeInteger(ElementType::kI32, ElementBits(value, 0));
  }

  void SelectElement(const Op& op) {
    const std::vector<Type>& elements = function_.value_types[op.operands[0]].elements;
    size_t first = 0;
    for (int64_t i = 0; i < op.attributes.Int("index"); ++i) first += BoundsOf(elements[i]).size();
    SetSizes(op.results, SizesOf(op.operands[0]), first);
  }

  void GetSize(Op& op) const {
    const ValueId size = SizesOf(op.operands[0])[op.attributes.Int("dimension")];
    if (size == kAtBound) return;
    op = {.kind = OpKind::kConvert,
          .operands = {size},
          .results = op.results,
          .location = op.location};
  }

  // A constant that equals the bound is how a front end makes an axis static again.
  void SetSize(Op& op, PaddedBuilder& builder) {
    const int64_t axis = op.attributes.Int("dimension");
    const int64_t bound = Bounds(op.operands[0])[axis];
    const auto constant = constants_.find(op.operands[1]);
    Sizes sizes = SizesOf(op.operands[0]);
    sizes[axis] = constant != constants_.end() && constant->second == bound
                      ? kAtBound
                      : builder.Clamp(builder.Convert(op.operands[1], ElementType::kI64), bound);
    sizes_[op.results[0]] = std::move(sizes);
    op.kind = OpKind::kReshape;
    op.operands.pop_back();
    op.attributes = {};
  }

  // Makes each result dense, and sends the host their sizes.
  void ReportResultSizes() {
    PaddedBuilder b(function_, function_.body.ops, source_.location);
    Values list;
    for (ValueId& result : function_.body.results) {
      if (function_.value_types[result] == TokenType()) {  // The host sees an empty array.
        list.push_back(b.Reshape(b.Index(0), {1}));
        continue;
      }
      const Dims bounds = Bounds(result);
      const Sizes sizes = SizesOf(result);
      ValueId count = b.Index(1);
      for (size_t axis = 0; axis < bounds.size(); ++axis) {
        const ValueId size = b.SizeOrBound(sizes[axis], bounds[axis]);
        list.push_back(b.Reshape(size, {1}));
        count = b.Multiply(count, size);
      }
      if (AreAtBounds(sizes)) continue;
      result = b.Reshape(b.Repad(result, sizes, {Product(bounds)}, {count}), bounds);
    }
    const ValueId all =
        b.Emit(OpKind::kConcatenate, list, TensorType(ElementType::kI64, {std::ssize(list)}),
               {{"dimension", Attribute::Int(0)}});
    b.Emit(OpKind::kSend, {all, b.Emit(OpKind::kAfterAll, {}, TokenType())}, TokenType(),
           {{"channel_id", Attribute::Int(kResultSizesChannel)},
            {"is_host_transfer", Attribute::Bool(true)}});
  }

  Copies& copies_;
  const Function& source_;
  Function function_;
  HashMap<ValueId, Sizes> sizes_;  // A value that it lacks is at its bounds.
  HashMap<ValueId, int64_t> constants_;
  std::map<const Op*, Pattern> loop_patterns_;
};

// The copy whose arguments are all static keeps the name.
absl::StatusOr<Instance> Copies::Get(const Function& function, Pattern arguments) {
  if (!HasAny(arguments)) arguments.clear();
  auto key = std::pair(&function, arguments);
  if (const auto found = made.find(key); found != made.end()) return found->second;
  Instance instance{function.name};
  while (!arguments.empty() && module.Find(instance.name) != nullptr) {
    instance.name = absl::StrCat(function.name, ".bounded.", ++suffixes);
  }
  Rewriter rewriter(*this, function);
  if (function.has_body) {
    TENON_ASSIGN_OR_RETURN(instance.results, rewriter.RewriteCallee(arguments));
  }
  functions.emplace_back(rewriter.Take()).name = instance.name;
  return made[std::move(key)] = std::move(instance);
}

}  // namespace

absl::Status PadBoundedSizes(Module& module) {
  if (std::ranges::none_of(module.functions, MakesPaddingAnywhere, &Function::body)) {
    return absl::OkStatus();
  }
  Copies copies{module};
  Rewriter entry(copies, *module.Find("main"));
  TENON_RETURN_IF_ERROR(entry.RewriteEntry());
  copies.functions.push_back(entry.Take());
  module.functions = std::move(copies.functions);
  std::ranges::sort(module.functions, {}, &Function::name);
  const absl::Status status = Verify(module);
  return status.ok() ? status : Internal("padding left a broken module: %s", status.message());
}

}  // namespace tenon::hlo
