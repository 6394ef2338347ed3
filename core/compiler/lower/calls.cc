// Calls and composites, and the choice between inlining a function and calling it.
#include <algorithm>
#include <utility>

#include "core/base/dense.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

// A function with several callers is inlined up to this many ops.
constexpr int64_t kMaxRepeatedOps = 300;
constexpr int64_t kMaxOpsOnDenseArrays = 2000;  // A transformer block with quantized weights fits.
// Inlining nests regions no deeper than this, which bounds the stack that later passes need.
constexpr int kMaxInlinedDepth = 64;

// A function that `main` reaches.
struct Node {
  std::vector<std::pair<absl::string_view, int>> calls;  // Each callee, and the call's depth.
  int callers = 0;
  // These two count what is inlined into the function, once that is known.
  int64_t ops = 0;
  int depth = 0;
};

class CallGraph {
 public:
  explicit CallGraph(Program& program) : program_(program) {}

  // The functions that `main` reaches, each after those that it calls. A chain of calls may be
  // too long for recursion.
  std::vector<absl::string_view> CalleesFirst(const hlo::Function& main) {
    std::vector<absl::string_view> order;
    std::vector<std::pair<absl::string_view, size_t>> stack = {{main.name, 0}};
    Survey(main.body, 1, nodes_[main.name]);
    while (!stack.empty()) {
      const absl::string_view name = stack.back().first;
      const size_t call = stack.back().second++;
      if (call == nodes_[name].calls.size()) {
        stack.pop_back();
        if (!stack.empty()) order.push_back(name);
        continue;
      }
      const absl::string_view callee = nodes_[name].calls[call].first;
      if (Node& node = nodes_[callee]; node.callers++ == 0) {
        Survey(program_.callees.at(callee).function->body, 1, node);
        stack.emplace_back(callee, 0);
      }
    }
    return order;
  }

  // Its callees must have been decided.
  bool ShouldInline(absl::string_view name) {
    Node& node = nodes_.at(name);
    for (const auto& [callee_name, depth] : node.calls) {
      const Callee& callee = program_.callees.at(callee_name);
      program_.callees.at(name).has_calls |= callee.number.has_value() || callee.has_calls;
      if (callee.number.has_value()) continue;
      node.ops += nodes_.at(callee_name).ops;
      node.depth = std::max(node.depth, depth + nodes_.at(callee_name).depth);
    }
    const bool is_worth_it = node.callers == 1 || node.ops <= kMaxRepeatedOps ||
                             (node.ops <= kMaxOpsOnDenseArrays && TakesDenseArray(name));
    return node.depth <= kMaxInlinedDepth && is_worth_it;
  }

 private:
  // A call would need it unpacked and stored first.
  bool TakesDenseArray(absl::string_view name) const {
    const hlo::Function& function = *program_.callees.at(name).function;
    return std::ranges::any_of(FlatShapes(function, function.body.arguments),
                               [](const Shape& shape) { return DenseFormOf(shape).has_value(); });
  }

  void Survey(const hlo::Region& region, int depth, Node& node) {
    node.ops += region.ops.size();
    node.depth = std::max(node.depth, depth);
    for (const hlo::Op& op : region.ops) {
      for (absl::string_view name : Callees(op)) node.calls.emplace_back(name, depth);
      for (const hlo::Region& inner : op.regions) Survey(inner, depth + 1, node);
    }
  }

  Program& program_;
  HashMap<absl::string_view, Node> nodes_;
};

absl::StatusOr<int> AddFunction(Program& program, const hlo::Function& function) {
  const Shapes shapes = FlatShapes(function, function.body.arguments);
  const auto body = [&](const Tensors& parameters) -> absl::StatusOr<Tensors> {
    TENON_ASSIGN_OR_RETURN(
        const Arrays results,
        Scope(program, function).Lower(function.body, FromParts(shapes, parameters)));
    return PartsOf(results);
  };
  return program.arrays.graph().Function(function.name, PartTypes(shapes), body);
}

Lowered Call(const Site& site, absl::string_view name) {
  Program& program = site.scope.program();
  const Callee& callee = program.callees.at(name);
  if (callee.number.has_value()) {
    if (!site.arrays.pointwise()) {
      return FromParts(site.results,
                       site.arrays.graph().Call(*callee.number, PartsOf(site.operands)));
    }
    if (callee.has_calls) {
      return site.Refuse("the body of a reduction, scatter, sort or map is too large to inline");
    }
  }
  return Scope(program, *callee.function).Lower(callee.function->body, site.operands);
}

}  // namespace

absl::Status LowerCallees(Program& program, const hlo::Function& main) {
  for (const hlo::Function& function : program.module.functions) {
    program.callees[function.name].function = &function;
  }
  CallGraph graph(program);
  for (absl::string_view name : graph.CalleesFirst(main)) {
    if (graph.ShouldInline(name)) continue;
    Callee& callee = program.callees.at(name);
    TENON_ASSIGN_OR_RETURN(callee.number, AddFunction(program, *callee.function));
  }
  return absl::OkStatus();
}

Lowered LowerCall(const Site& site) { return Call(site, site.op.attributes.String("callee")); }

Lowered LowerComposite(const Site& site) {
  return Call(site, site.op.attributes.String("decomposition"));
}

}  // namespace tenon::lower
