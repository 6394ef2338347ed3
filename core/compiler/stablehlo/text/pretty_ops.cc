// The pretty forms of ops. Most share one:
//
//   name prefix item, item, ... suffix {attributes} : types
//
// An item is an operand or `keyword = value`, and the op table says which attribute a keyword sets.
#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/text/op_parser.h"
#include "core/compiler/stablehlo/text/sharding_parser.h"

namespace tenon::hlo::text {
namespace {

const AttributeInfo* FindKeyword(const OpInfo& info, absl::string_view keyword) {
  for (const AttributeInfo& attribute : info.attributes) {
    if ((attribute.keyword.empty() ? attribute.name : attribute.keyword) == keyword) {
      return &attribute;
    }
  }
  return nullptr;
}

}  // namespace

OpParser::Signature OpParser::ReadPrettyOp(Op& op) {
  if (in_.PeekWord().empty()) in_.FailExpecting("an op");
  const absl::string_view written = in_.Word();
  op.SetName(ShortName(written));
  if (op.name() == "return") return ReadReturn(op);
  const OpInfo* info = FindOp(op.kind);
  if (op.kind != OpKind::kCall && !absl::StrContains(written, '.') && in_.ok()) {
    in_.state().Fail(
        Invalid("%s: expected an op with its dialect, such as stablehlo.add, found `%s`",
                ToString(op.location), op.name()));
  }
  if (info == nullptr) in_.state().Fail(UnknownOp(op));
  if (!in_.ok()) return {};
  if (absl::EndsWith(op.name(), "constant")) return ReadConstant(op);
  if (op.kind == OpKind::kWhile) return ReadWhile(op);
  if (op.kind == OpKind::kReduce) return ReadReduce(op);
  if (op.kind == OpKind::kChloScan) return ReadScan(*info, op);
  if (absl::EndsWith(op.name(), "_computation")) return ReadSdyComputation(op);

  ReadPrefix(op);
  if (in_.Accept("(")) {
    ReadItems(*info, op);
    in_.Expect(")");
  }
  if (op.kind == OpKind::kOptimizationBarrier && in_.Peek() != '%') return {};
  ReadItems(*info, op);
  ReadSuffix(op);
  attributes_.AcceptDictionary(op.attributes);
  in_.Expect(":");
  return ReadPrettyTypes(*info, op);
}

void OpParser::ReadPrefix(Op& op) {
  if (op.kind == OpKind::kCall) {
    op.attributes.Set("callee", Attribute::String(in_.Symbol()));
  } else if (op.kind == OpKind::kCustomCall) {
    op.attributes.Set("call_target_name", Attribute::String(in_.Symbol()));
  } else if (op.kind == OpKind::kComposite) {
    op.attributes.Set("name", Attribute::String(in_.String()));
    AcceptRegionList(op);
  } else if (op.kind == OpKind::kCompare) {
    op.attributes.Set("comparison_direction", Attribute::String(in_.Word()));
    in_.Expect(",");
  } else if (op.kind == OpKind::kOptimizationBarrier) {
    attributes_.AcceptDictionary(op.attributes);
  }
}

// Shardy leaves out the comma before a keyword.
void OpParser::ReadItems(const OpInfo& info, Op& op) {
  if (!AcceptItem(info, op)) return;
  while (in_.Accept(",") || FindKeyword(info, in_.PeekWord()) != nullptr) {
    if (!AcceptItem(info, op)) in_.FailExpecting("an operand or an attribute");
  }
}

bool OpParser::AcceptItem(const OpInfo& info, Op& op) {
  if (in_.Peek() == '%') {
    op.operands.push_back(ReadOperand());
  } else if (in_.PeekWord().empty()) {
    return false;
  } else if (op.kind == OpKind::kCompare) {
    op.attributes.Set("compare_type", Attribute::String(in_.Word()));
  } else {
    ReadKeyword(info, op);
  }
  return true;
}

void OpParser::ReadKeyword(const OpInfo& info, Op& op) {
  const size_t start = in_.Position();
  const absl::string_view keyword = in_.Word();
  in_.Expect("=");
  if (const AttributeInfo* attribute = FindKeyword(info, keyword)) {
    in_.state().Set(op.attributes, attribute->name, attributes_.ReadField());
  } else if (keyword == "batching_dims" || keyword == "contracting_dims") {
    const absl::string_view role = keyword.substr(0, keyword.find('_'));
    op.attributes.Set(absl::StrCat("lhs_", role, "_dimensions"), attributes_.ReadField());
    in_.Expect("x");
    op.attributes.Set(absl::StrCat("rhs_", role, "_dimensions"), attributes_.ReadField());
  } else if (keyword == "algorithm") {
    op.attributes.Set(keyword, attributes_.ReadField());
  } else if (keyword == "dim_numbers") {
    attributes_.ReadConvolutionAxes(op.attributes);
  } else if (keyword == "window") {
    const ReadState::Nested nested(in_.state(), ReadState::Nested::kValue);
    in_.Expect("{");
    in_.ListUntil("}", [&] { ReadKeyword(info, op); });
  } else if (keyword == "format") {
    ReadFloatFormat(op);
  } else {
    in_.Seek(start);
    in_.Fail(Invalid("%s has no `%.99s`", FullName(op), keyword));
  }
}

void OpParser::ReadSuffix(Op& op) {
  if (op.kind == OpKind::kSlice) {
    ReadSliceRanges(op);
  } else if (op.kind == OpKind::kGetTupleElement) {
    in_.Expect("[");
    op.attributes.Set("index", Attribute::Int(in_.Integer()));
    in_.Expect("]");
  } else if (op.kind == OpKind::kComposite) {
    AcceptRegionList(op);
  } else if (op.kind == OpKind::kSdyShardingConstraint || op.kind == OpKind::kSdyReshard) {
    op.attributes.Set("sharding", ReadSharding(in_));
  }
}

// [start:limit:stride, start:limit]
void OpParser::ReadSliceRanges(Op& op) {
  Dims starts;
  Dims limits;
  Dims strides;
  in_.Expect("[");
  in_.ListUntil("]", [&] {
    starts.push_back(in_.Integer());
    in_.Expect(":");
    limits.push_back(in_.Integer());
    strides.push_back(in_.Accept(":") ? in_.Integer() : 1);
  });
  op.attributes.Set("start_indices", Attribute::Ints(std::move(starts)));
  op.attributes.Set("limit_indices", Attribute::Ints(std::move(limits)));
  op.attributes.Set("strides", Attribute::Ints(std::move(strides)));
}

// e5m10
void OpParser::ReadFloatFormat(Op& op) {
  in_.Expect("e");
  op.attributes.Set("exponent_bits", Attribute::Int(in_.Integer()));
  in_.Expect("m");
  op.attributes.Set("mantissa_bits", Attribute::Int(in_.Integer()));
}

OpParser::Signature OpParser::ReadPrettyTypes(const OpInfo& info, const Op& op) {
  if (in_.Peek() == '(') return ReadFunctionType();
  std::vector<Type> types = types_.ReadSeveral();
  if (in_.Accept("->")) {  // CHLO's form.
    return {std::move(types), in_.Peek() == '(' ? types_.ReadResults() : types_.ReadSeveral()};
  }
  if (op.kind == OpKind::kOptimizationBarrier) return {types, types};
  if (op.kind == OpKind::kSelect && types.size() == 2)
    return {{types[0], types[1], types[1]}, {types[1]}};
  if (types.size() != 1) in_.FailExpecting("one type or a function type before this");

  // The one type is the result's, and the operands' follow from it.
  Signature signature;
  Type& operand = types[0];
  if (info.results.max > 0) signature.results.push_back(operand);
  if (op.kind == OpKind::kTuple) return {std::move(operand.elements), std::move(signature.results)};
  if (op.kind == OpKind::kComplex) operand.shape.type = PartType(operand.shape.type);
  for (size_t i = 0; i < op.operands.size(); ++i) {
    signature.operands.push_back(in_.state().Copy(operand));
  }
  return signature;
}

OpParser::Signature OpParser::ReadConstant(Op& op) {
  if (in_.Accept("(")) {  // The generic form, less the quotes.
    in_.Expect(")");
    AcceptProperties(op.attributes);
    attributes_.AcceptDictionary(op.attributes);
    in_.Expect(":");
    return ReadFunctionType();
  }
  attributes_.AcceptDictionary(op.attributes);
  Signature signature;
  op.attributes.Set("value", attributes_.ReadDense(signature.results.emplace_back()));
  return signature;
}

OpParser::Signature OpParser::ReadReturn(Op& op) {
  attributes_.AcceptDictionary(op.attributes);
  if (in_.Peek() != '%') return {};
  do {
    op.operands.push_back(ReadOperand());
  } while (in_.Accept(","));
  attributes_.AcceptDictionary(op.attributes);
  in_.Expect(":");
  return {types_.ReadSeveral(), {}};
}

// while(%i = %a, %j = %b) : T, T cond {...} do {...}
OpParser::Signature OpParser::ReadWhile(Op& op) {
  std::vector<Argument> arguments;
  in_.Expect("(");
  in_.ListUntil(")", [&] {
    arguments.push_back({in_.Name("%")});
    locations_.Skip();
    in_.Expect("=");
    op.operands.push_back(ReadOperand());
  });
  std::vector<Type> types;
  if (in_.Accept(":")) types = types_.ReadSeveral();
  CheckOperandTypes(op, types);
  if (!in_.ok()) return {};
  for (size_t i = 0; i < types.size(); ++i) arguments[i].type = types[i];
  if (in_.AcceptWord("attributes")) attributes_.AcceptDictionary(op.attributes);
  for (absl::string_view keyword : {"cond", "do"}) {
    in_.ExpectWord(keyword);
    op.regions.push_back(ReadRegion(arguments));
  }
  return {types, types};
}

// reduce(%a init: %x), (%b init: %y) [applies op] across dimensions = [0] : F [reducer ...]
OpParser::Signature OpParser::ReadReduce(Op& op) {
  std::vector<ValueId> initial_values;
  do {
    in_.Expect("(");
    op.operands.push_back(ReadOperand());
    in_.ExpectWord("init");
    in_.Expect(":");
    initial_values.push_back(ReadOperand());
    in_.Expect(")");
  } while (in_.Accept(",") || in_.Peek() == '(');
  op.operands.insert(op.operands.end(), initial_values.begin(), initial_values.end());
  const absl::string_view combiner = in_.AcceptWord("applies") ? in_.Word() : "";
  in_.ExpectWord("across");
  in_.ExpectWord("dimensions");
  in_.Expect("=");
  op.attributes.Set("dimensions", attributes_.ReadField());
  attributes_.AcceptDictionary(op.attributes);
  in_.Expect(":");
  Signature signature = ReadFunctionType();
  if (!in_.ok()) return {};
  op.regions.push_back(combiner.empty() ? ReadReducer() : MakeReducer(op, combiner));
  return signature;
}

// The arguments are written in pairs. The region takes all the first ones, then all the second.
Region OpParser::ReadReducer() {
  std::vector<Argument> firsts;
  std::vector<Argument> seconds;
  in_.ExpectWord("reducer");
  while (in_.Accept("(")) {
    firsts.push_back(ReadArgument());
    in_.Expect(",");
    seconds.push_back(ReadArgument());
    in_.Expect(")");
  }
  std::ranges::move(seconds, std::back_inserter(firsts));
  return ReadRegion(std::move(firsts));
}

Region OpParser::MakeReducer(const Op& reduce, absl::string_view combiner) {
  Type scalar = in_.state().Copy(builder_.TypeOf(reduce.operands[0]));
  scalar.shape.dims.clear();
  Region region{.arguments = {builder_.AddValue(scalar), builder_.AddValue(scalar)}};
  const ValueId result = builder_.AddValue(scalar);
  Op step{.operands = region.arguments, .results = {result}, .location = reduce.location};
  step.SetName(ShortName(combiner));
  builder_.AddOp(std::move(step), region);
  builder_.AddOp({.operands = {result}, .unknown_name = "return"}, region);
  return region;
}

// chlo.scan(%a) inits(%x) dimension=0 {...} : F
OpParser::Signature OpParser::ReadScan(const OpInfo& info, Op& op) {
  ReadOperandsInParentheses(op);
  const auto inputs = static_cast<int64_t>(op.operands.size());
  in_.ExpectWord("inits");
  ReadOperandsInParentheses(op);
  const int64_t carries = static_cast<int64_t>(op.operands.size()) - inputs;
  op.attributes.Set("operandSegmentSizes", Attribute::Ints({inputs, carries}));
  ReadItems(info, op);
  if (in_.AcceptWord("attributes")) attributes_.AcceptDictionary(op.attributes);
  op.regions.push_back(ReadRegion());
  in_.Expect(":");
  return ReadFunctionType();
}

// sdy.manual_computation(%a) in_shardings=[...] out_shardings=[...] manual_axes={...} (%x: T) {...}
// sdy.named_computation<"name">(%a) (%x: T) {...}
OpParser::Signature OpParser::ReadSdyComputation(Op& op) {
  if (in_.Accept("<")) {
    op.attributes.Set("name", Attribute::String(in_.String()));
    in_.Expect(">");
  }
  ReadOperandsInParentheses(op);
  for (absl::string_view name : {"in_shardings", "out_shardings", "manual_axes"}) {
    if (!in_.AcceptWord(name)) continue;
    in_.Expect("=");
    op.attributes.Set(name, name == "manual_axes" ? ReadManualAxes(in_) : ReadShardings(in_));
  }
  op.regions.push_back(ReadRegion(ReadArguments()));
  attributes_.AcceptDictionary(op.attributes);
  in_.Expect(":");
  return ReadFunctionType();
}

}  // namespace tenon::hlo::text
