// The instructions that are more than an op with some fields for its attributes.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/compiler/hlo/opcodes.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/stablehlo/dynamic_axes.h"
#include "core/compiler/stablehlo/structs.h"
#include "core/compiler/stablehlo/text/reader.h"

namespace tenon::hlo::proto {
namespace {

using namespace instruction_proto;
using List = std::vector<Attribute>;

struct Algorithm {
  absl::string_view factors;
  absl::string_view sum;
  int products = 1;
};

// By PrecisionConfig.Algorithm, from 3. Those before it leave the factors' types as they are.
constexpr int kFirstAlgorithm = 3;
constexpr Algorithm kAlgorithms[] = {
    {"f16", "f16"},     {"f16", "f32"},     {"bf16", "bf16"},   {"bf16", "f32"},
    {"bf16", "f32", 3}, {"bf16", "f32", 6}, {"tf32", "f32"},    {"tf32", "f32", 3},
    {"f32", "f32"},     {"f64", "f64"},     {"bf16", "f32", 9},
};

absl::Status ExpectCount(size_t found, size_t expected, absl::string_view what) {
  if (found == expected) return absl::OkStatus();
  return Invalid("it has %d %s; expected %d", found, what, expected);
}

Attribute NameOf(Computation& callee) {
  callee.is_called = true;
  return Attribute::String(callee.function.name);
}

// An FFI handler's attributes travel as the text of an MLIR dictionary.
Attribute ReadBackendConfig(const Site& site) {
  absl::string_view config = site.instruction.String(kBackendConfig);
  if (site.instruction.Has(kConfigPayload)) {
    const Message payload = site.instruction.Child(kConfigPayload);
    const uint64_t id = payload.Int(payload_proto::kId);
    const bool is_shared = payload.Has(payload_proto::kId) && id < site.context.payloads.size();
    config = is_shared ? site.context.payloads[id] : payload.String(payload_proto::kValue);
    site.state.Spend(std::ssize(config));
  }
  const Attribute dictionary = text::ReadEmbeddedAttribute(config);
  return dictionary.As<Attributes>() != nullptr ? dictionary : Attribute::String(config);
}

void AddLayouts(ReadState& state, const FlatShape& shape, List& layouts) {
  for (const Dims& axes : shape.minor_to_major) {
    layouts.push_back(IndexTensor(state, {std::ssize(axes)}, axes));
  }
}

void ReadLayouts(Site& site) {
  List operands;
  for (const Message& shape : site.instruction.Children(kOperandShapes)) {
    AddLayouts(site.state, ReadShape(shape), operands);
  }
  List results;
  AddLayouts(site.state, site.shape, results);
  site.op.attributes.Set("operand_layouts", Attribute::List(std::move(operands)));
  site.op.attributes.Set("result_layouts", Attribute::List(std::move(results)));
}

absl::StatusOr<List> ReadAliases(const Site& site) {
  std::vector<int64_t> firsts = {0};  // Of each operand's leaves.
  for (const Value* operand : site.operands) firsts.push_back(firsts.back() + operand->tree.count);
  List aliases;
  for (const Message& alias : site.instruction.Children(kOutputAliases)) {
    const uint64_t operand = alias.Int(alias_proto::kOperand);
    const Tree* to = PartAt(site.shape.tree, alias.Ints(alias_proto::kOutputPath));
    const Tree* from =
        operand < site.operands.size()
            ? PartAt(site.operands[operand]->tree, alias.Ints(alias_proto::kOperandPath))
            : nullptr;
    if (to == nullptr || from == nullptr || to->count != from->count ||
        aliases.size() + to->count > site.shape.types.size()) {
      return Invalid("an alias must pair a part of its result with a like part of an operand");
    }
    for (int i = 0; i < to->count; ++i) {
      aliases.push_back(
          MakeOutputOperandAlias(site.shape.tree.count > 1 ? Dims{to->first + i} : Dims(),
                                 firsts[operand] + from->first + i, {}));
    }
  }
  return aliases;
}

}  // namespace

Translated Operands(Site& site) { return std::move(site.op.operands); }

Translated FirstOperand(Site& site) {
  if (site.operands.empty()) return Invalid("it has no operand");
  return site.operands[0]->leaves;
}

Translated TupleElement(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.operands.size(), 1, "operands"));
  const Value& tuple = *site.operands[0];
  const int64_t index = site.instruction.Int(kTupleIndex);
  const Tree* part = PartAt(tuple.tree, {index});
  if (part == nullptr) return Invalid("its operand has no element %d", index);
  const auto first = tuple.leaves.begin() + part->first;
  return Values(first, first + part->count);
}

Translated Constant(Site& site) {
  Values leaves;
  for (Literal& literal : ReadLiterals(site.instruction.Child(kLiteral))) {
    leaves.push_back(site.builder.EmitConstant(Attribute::Tensor(std::move(literal))));
  }
  return leaves;
}

// Any other kind of comparison follows from the operands' type.
Translated Compare(Site& site) {
  const bool is_total = site.instruction.String(kComparisonType) == "TOTALORDER" ||
                        site.instruction.String(kComparisonOrder) == "TOTAL";
  const Values& operands = site.op.operands;
  if (is_total && !operands.empty() && IsFloat(site.builder.TypeOf(operands[0]).shape.type)) {
    site.op.attributes.Set("compare_type", Attribute::String("TOTALORDER"));
  }
  return Plain(site);
}

Translated Dot(Site& site) {
  const uint64_t number = site.instruction.Child(kPrecision).Int(precision_proto::kAlgorithm);
  if (number - kFirstAlgorithm >= std::size(kAlgorithms)) return Plain(site);
  const Algorithm& algorithm = kAlgorithms[number - kFirstAlgorithm];
  Attributes& attributes = site.op.attributes;
  attributes.Take("precision_config");
  attributes.Set("lhs_precision_type", Attribute::String(algorithm.factors));
  attributes.Set("rhs_precision_type", Attribute::String(algorithm.factors));
  attributes.Set("accumulation_type", Attribute::String(algorithm.sum));
  attributes.Set("lhs_component_count", Attribute::Int(1));
  attributes.Set("rhs_component_count", Attribute::Int(1));
  attributes.Set("num_primitive_operations", Attribute::Int(algorithm.products));
  attributes.Set("allow_imprecise_accumulation", Attribute::Bool(false));
  return Plain(site);
}

Translated Reshape(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.shape.types.size(), 1, "results"));
  const Dims& axes = site.shape.dynamic_axes[0];
  if (!axes.empty()) site.op.attributes.Set(kDynamicAxesAttribute, Attribute::Ints(axes));
  return Plain(site);
}

// HLO has an operand for each size, and StableHLO one list.
Translated DynamicReshape(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.shape.types.size(), 1, "results"));
  const int rank = site.shape.types[0].shape.rank();
  TENON_RETURN_IF_ERROR(ExpectCount(site.op.operands.size(), rank + 1, "operands"));
  if (rank == 0) {
    site.op.kind = OpKind::kReshape;
    return Plain(site);
  }
  Op list{.kind = OpKind::kConcatenate, .location = site.op.location};
  list.attributes.Set("dimension", Attribute::Int(0));
  for (int axis = 0; axis < rank; ++axis) {
    Op entry{.kind = OpKind::kReshape,
             .operands = {site.op.operands[axis + 1]},
             .location = list.location};
    list.operands.push_back(
        site.builder.Emit(std::move(entry), {TensorType(ElementType::kI32, {1})})[0]);
  }
  site.op.operands.resize(1);
  site.op.operands.push_back(
      site.builder.Emit(std::move(list), {TensorType(ElementType::kI32, {rank})})[0]);
  site.op.attributes.Set(kDynamicAxesAttribute, Attribute::Ints(site.shape.dynamic_axes[0]));
  return Plain(site);
}

Translated Map(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.shape.types.size(), 1, "results"));
  Dims axes(site.shape.types[0].shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  site.op.attributes.Set("dimensions", Attribute::Ints(std::move(axes)));
  return Plain(site);
}

Translated Random(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.shape.types.size(), 1, "results"));
  const Dims& dims = site.shape.types[0].shape.dims;
  site.op.operands.push_back(
      site.builder.EmitConstant(IndexTensor(site.state, {std::ssize(dims)}, dims)));
  return Plain(site);
}

Translated Scan(Site& site) {
  const int64_t count = std::ssize(site.op.operands);
  const int64_t carries = std::clamp<int64_t>(site.instruction.Int(kCarries), 0, count);
  site.op.attributes.Set("operandSegmentSizes", Attribute::Ints({count - carries, carries}));
  return Plain(site);
}

Translated TopK(Site& site) {
  if (site.instruction.Int(kLargest) != 0) return Plain(site);
  return Unimplemented("only `largest=true` is supported; sort and slice instead");
}

// HLO lists the body before the condition.
Translated While(Site& site) {
  std::ranges::reverse(site.callees);
  return Plain(site);
}

// Each branch has an operand of its own, after the selector.
Translated Conditional(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.operands.size(), site.callees.size() + 1, "operands"));
  site.op.operands = site.operands[0]->leaves;
  TENON_RETURN_IF_ERROR(ExpectCount(site.op.operands.size(), 1, "selectors"));
  const bool is_if = site.builder.TypeOf(site.op.operands[0]).shape.type == ElementType::kBool;
  site.op.kind = is_if ? OpKind::kIf : OpKind::kCase;
  for (size_t i = 0; i < site.callees.size(); ++i) {
    site.op.regions.push_back(
        site.builder.InlineWith(site.callees[i]->function, site.operands[i + 1]->leaves));
  }
  return site.builder.Emit(std::move(site.op), site.shape.types);
}

Translated Call(Site& site) {
  TENON_RETURN_IF_ERROR(ExpectCount(site.callees.size(), 1, "computations"));
  site.op.attributes.Set("callee", NameOf(*site.callees[0]));
  return site.builder.Emit(std::move(site.op), site.shape.types);
}

Translated CustomCall(Site& site) {
  Attributes& attributes = site.op.attributes;
  List callees;
  for (Computation* callee : site.callees) callees.push_back(NameOf(*callee));
  attributes.Set("called_computations", Attribute::List(std::move(callees)));
  attributes.Set("backend_config", ReadBackendConfig(site));
  if (site.instruction.Int(kConstrainsLayout) != 0) ReadLayouts(site);
  TENON_ASSIGN_OR_RETURN(List aliases, ReadAliases(site));
  attributes.Set("output_operand_aliases", Attribute::List(std::move(aliases)));
  return site.builder.Emit(std::move(site.op), site.shape.types);
}

}  // namespace tenon::hlo::proto
