// A Graph as text, for dumps. `t` numbers tensors, `i` axes, `p` placeholders and `v` values.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/compiler/graph/graph.h"
#include "core/plan/external_call.h"

namespace tenon {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string Reference(Scalar x);

std::string References(absl::Span<const Scalar> xs) {
  return absl::StrJoin(xs, ", ", [](std::string* out, Scalar x) { *out += Reference(x); });
}

// Leaves and sums are spelled out where they are used; every other node gets a line.
bool IsSpelledOut(Scalar x) { return x->operands.empty() || x->opcode == Opcode::kSum; }

std::string Reference(Scalar x) {
  if (!IsSpelledOut(x)) return StrCat("v", x->id);
  if (x->opcode == Opcode::kAxis) return StrCat("i", x->immediate);
  if (x->opcode == Opcode::kPlaceholder) return StrCat("p", x->immediate);
  if (IsConstant(x)) return IsFloat(x.type()) ? StrCat(FloatValue(x)) : StrCat(IntegerValue(x));
  std::vector<std::string> terms;
  for (const Term& term : ToAffine(x).terms) {
    terms.push_back(
        StrCat(term.coefficient == 1 ? "" : StrCat(term.coefficient, "*"), Reference(term.atom)));
  }
  if (x->immediate != 0) terms.push_back(StrCat(x->immediate));
  return absl::StrJoin(terms, " + ");
}

absl::string_view Name(Stage::Kind kind) {
  switch (kind) {
    case Stage::Kind::kMap: return "map";
    case Stage::Kind::kReduction: return "reduction";
    case Stage::Kind::kScan: return "scan";
    case Stage::Kind::kUpdate: return "update";
    case Stage::Kind::kSort: return "sort";
  }
  return "unknown";
}

std::string Guard(Scalar guard) { return IsTrue(guard) ? "" : StrCat(" if ", Reference(guard)); }

std::string Definition(Scalar x) {
  if (x->opcode == Opcode::kLoad) {
    return StrCat("t", x->immediate, "[", References(LoadIndex(x)), "]", Guard(LoadGuard(x)));
  }
  return StrCat(Name(x->opcode), ".", Name(x.type()), " ", References(x->operands),
                Arity(x->opcode) == 0 ? StrCat(", #", x->immediate) : "");
}

std::string Describe(const GroupTiling& tiling) {
  return StrCat("[", absl::StrJoin(tiling.extents, ","), "] in tiles of ", tiling.tile_rows, "x",
                tiling.tile_columns, ", ", tiling.parts, " parts", tiling.proof ? ", masked" : "");
}

class Printer {
 public:
  explicit Printer(const Graph& graph) : graph_(graph) {}

  std::string Print() && {
    for (const GraphFunction& function : graph_.functions) {
      Line(0, "function ", function.name, "(", Typed(function.parameters), ")");
      PrintBlock(function.body, 1);
    }
    return std::move(text_);
  }

 private:
  template <typename... Pieces>
  void Line(int depth, const Pieces&... pieces) {
    StrAppend(&text_, std::string(2 * depth, ' '), pieces..., "\n");
  }

  std::string Typed(const Tensors& tensors) const {
    return absl::StrJoin(tensors, ", ", [&](std::string* out, TensorId tensor) {
      const TensorType& type = graph_.type(tensor);
      StrAppend(out, "t", tensor, ": ", Name(type.element), "[", absl::StrJoin(type.dims, ","),
                "]");
    });
  }

  void PrintStore(absl::string_view when, const Store& store, int depth) {
    Line(depth, when, "t", store.tensor, "[", References(store.index), "] ",
         store.atomic ? Name(*store.atomic) : "", "= ", Reference(store.value), Guard(store.guard));
  }

  void PrintStage(const Stage& stage, int depth) {
    Line(depth++, Name(stage.kind), " parallel [", absl::StrJoin(stage.parallel, ","), "] serial [",
         absl::StrJoin(stage.serial, ","), "]",
         stage.updated.empty() ? "" : StrCat(" updates ", Typed(stage.updated)));
    for (Scalar x : Reachable(Roots(stage))) {
      if (!IsSpelledOut(x)) Line(depth, Reference(x), " = ", Definition(x));
    }
    for (const Fold& fold : stage.folds) {
      Line(depth, "fold (", References(fold.combiner.left), " = ", References(fold.initial), ") (",
           References(fold.combiner.right), " = ", References(fold.elements), ") -> ",
           References(fold.combiner.results));
    }
    if (stage.ordering) {
      Line(depth, Reference(stage.ordering->position), " = order of ",
           References(stage.ordering->elements), ", keeping ", stage.ordering->keep);
    }
    if (!stage.proceeds.is_null()) Line(depth, "while ", Reference(stage.proceeds));
    for (const Store& store : stage.stores) PrintStore("", store, depth);
    for (const Store& store : stage.final_stores) PrintStore("finally ", store, depth);
  }

  std::string Heading(const Node& node) const {
    if (const auto* group = std::get_if<Group>(&node.op)) {
      return group->tiling ? Describe(*group->tiling) : StrCat(group->rows, " rows");
    }
    if (const auto* loop = std::get_if<While>(&node.op)) {
      return StrCat(loop->is_counted ? "repeat (" : "while (", Typed(loop->carried), ") from ");
    }
    if (const auto* call = std::get_if<Call>(&node.op)) {
      return StrCat("call ", graph_.functions[call->function].name, " with ");
    }
    if (const auto* external = std::get_if<External>(&node.op)) {
      return StrCat("external ", external->call->target, " with ");
    }
    if (std::holds_alternative<Barrier>(node.op)) return "barrier ";
    if (std::holds_alternative<Uninitialized>(node.op)) return "uninitialized";
    return std::holds_alternative<Case>(node.op) ? "case " : "";
  }

  void PrintBlock(const Block& block, int depth) {
    for (const Node& node : block.nodes) {
      Line(depth, Typed(node.outputs), " = ", Heading(node), Typed(node.operands));
      for (const Stage& stage : StagesOf(node)) PrintStage(stage, depth + 1);
      for (const Block& inner : node.blocks) PrintBlock(inner, depth + 1);
    }
    Line(depth, "yield ", Typed(block.results));
  }

  const Graph& graph_;
  std::string text_;
};

}  // namespace

std::string Print(const Graph& graph) { return Printer(graph).Print(); }

}  // namespace tenon
