#include "core/compiler/stablehlo/text/op_parser.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/text/sharding_parser.h"

namespace tenon::hlo::text {
namespace {

constexpr absl::string_view kGenericModule = "\"builtin.module\"";

std::string NameOfModule(const Attributes& attributes) {
  const absl::string_view name = attributes.String("sym_name");
  return name.empty() ? "one without a name" : Format("@%.99s", name);
}

}  // namespace

absl::StatusOr<Module> OpParser::ReadModule() {
  Attributes attributes;
  while (AcceptDefinition()) continue;
  if (in_.AtEnd()) in_.FailExpecting("a module or a function");
  const bool is_wrapped = AtModule();
  if (is_wrapped) attributes = ReadWrapper();
  while (!in_.AtEnd()) {
    if (AcceptDefinition()) continue;
    if (is_wrapped) in_.FailExpecting("the end of the text");
    ReadSymbol();
  }
  return builder_.Finish(std::move(attributes));
}

// An alias, or the `{-# ... #-}` that holds resources.
bool OpParser::AcceptDefinition() {
  switch (in_.Peek()) {
    case '#': attributes_.ReadAlias(); return true;
    case '!': types_.ReadAlias(); return true;
    default: break;
  }
  if (!in_.Accept("{-#")) return false;
  while (!in_.AtEnd() && in_.Peek() != '#') in_.SkipToken();
  in_.Expect("#-}");
  return true;
}

bool OpParser::AtModule() {
  const size_t start = in_.Position();
  const bool found =
      in_.Accept(kGenericModule) || in_.AcceptWord("module") || in_.AcceptWord("builtin.module");
  in_.Seek(start);
  return found;
}

// MLIR's tools wrap a file's modules in one more, which then holds nothing else.
Attributes OpParser::ReadWrapper() {
  std::optional<Attributes> inner;
  Attributes attributes = ReadModuleOp([&] {
    in_.Expect("{");
    if (in_.Peek() == '^') {
      in_.Name("^");
      in_.Expect(":");
    }
    if (AtModule()) {
      const ReadState::Nested nested(in_.state(), ReadState::Nested::kRegion);
      inner = ReadWrapper();
    }
    while (!in_.AtEnd() && in_.Peek() != '}') ReadSymbol();
    in_.Expect("}");
  });
  if (inner) attributes = *std::move(inner);
  RefuseMoreModules(attributes);
  return attributes;
}

// Returns the module's attributes, and leaves its braces to `read_body`.
Attributes OpParser::ReadModuleOp(absl::FunctionRef<void()> read_body) {
  Attributes attributes;
  if (in_.Accept(kGenericModule)) {
    in_.Expect("(");
    in_.Expect(")");
    AcceptProperties(attributes);
    in_.Expect("(");
    read_body();
    in_.Expect(")");
    attributes_.AcceptDictionary(attributes);
    in_.Expect(":");
    ReadFunctionType();
  } else {
    in_.Word();
    if (in_.Peek() == '@') attributes.Set("sym_name", Attribute::String(in_.Symbol()));
    if (in_.AcceptWord("attributes")) attributes_.AcceptDictionary(attributes);
    read_body();
  }
  locations_.Skip();
  return attributes;
}

void OpParser::RefuseMoreModules(const Attributes& first) {
  constexpr int kMaxNames = 20;
  std::string names = NameOfModule(first);
  int count = 1;
  while (!in_.AtEnd()) {
    if (AcceptDefinition()) continue;
    if (!AtModule()) break;
    const Attributes next = ReadModuleOp([&] { in_.SkipBrackets(); });
    if (++count <= kMaxNames) absl::StrAppend(&names, ", ", NameOfModule(next));
  }
  if (count == 1) return;
  in_.state().Fail(Invalid("the text holds %d modules (%s%s); put each in a file of its own", count,
                           names, count > kMaxNames ? " ..." : ""));
}

void OpParser::ReadSymbol() {
  if (in_.Peek() == '"') return builder_.AddSymbol(ReadOp());
  Op op{.location = in_.Here()};
  if (in_.AcceptWord("func.func")) {
    op.SetName("func");
    ReadFunction(op);
  } else if (in_.AcceptWord("sdy.mesh")) {
    op.SetName("sdy.mesh");
    op.attributes.Set("sym_name", Attribute::String(in_.Symbol()));
    in_.Expect("=");
    op.attributes.Set("mesh", ReadMesh(in_));
    attributes_.AcceptDictionary(op.attributes);
  } else if (in_.PeekWord() == "HloModule") {
    in_.Fail(
        Invalid("this is XLA's HLO text, which Tenon does not read; send StableHLO, or HLO as a "
                "serialized HloModuleProto"));
  } else {
    in_.FailExpecting("StableHLO text with `func.func` here");
  }
  if (Location location = locations_.Accept(); location.known()) op.location = std::move(location);
  builder_.AddSymbol(std::move(op));
}

void OpParser::ReadFunction(Op& op) {
  for (absl::string_view visibility : {"public", "private", "nested"}) {
    if (in_.AcceptWord(visibility))
      op.attributes.Set("sym_visibility", Attribute::String(visibility));
  }
  op.attributes.Set("sym_name", Attribute::String(in_.Symbol()));

  std::vector<Argument> arguments;
  Signature signature;
  std::vector<Attribute> argument_attributes;
  in_.Expect("(");
  in_.ListUntil(")", [&] {
    if (in_.Peek() == '%') {
      arguments.push_back(ReadArgument());
      signature.operands.push_back(arguments.back().type);
    } else {
      signature.operands.push_back(types_.Read());
    }
    argument_attributes.push_back(ReadValueAttributes());
    locations_.Skip();
  });

  std::vector<Attribute> result_attributes;
  if (in_.Accept("->")) {
    if (in_.Accept("(")) {
      in_.ListUntil(")", [&] {
        signature.results.push_back(types_.Read());
        result_attributes.push_back(ReadValueAttributes());
      });
    } else {
      signature.results.push_back(types_.Read());
    }
  }
  if (in_.AcceptWord("attributes")) attributes_.AcceptDictionary(op.attributes);
  op.attributes.Set("arg_attrs", Attribute::List(std::move(argument_attributes)));
  op.attributes.Set("res_attrs", Attribute::List(std::move(result_attributes)));
  op.attributes.Set("function_type", Attribute::OfType(FunctionType(std::move(signature.operands),
                                                                    std::move(signature.results))));
  op.regions.push_back(in_.Peek() == '{' ? ReadRegion(std::move(arguments)) : Region());
}

Attribute OpParser::ReadValueAttributes() {
  return in_.Peek() == '{' ? attributes_.Read() : Attribute();
}

Op OpParser::ReadOp() {
  Op op{.location = in_.Here()};
  const std::vector<ResultName> names = ReadResultNames();
  Signature signature = in_.Peek() == '"' ? ReadGenericOp(op) : ReadPrettyOp(op);
  CheckOperandTypes(op, signature.operands);
  DefineResults(names, std::move(signature.results), op);
  if (Location location = locations_.Accept(); location.known()) op.location = std::move(location);
  return op;
}

std::vector<OpParser::ResultName> OpParser::ReadResultNames() {
  std::vector<ResultName> names;
  if (in_.Peek() != '%') return names;
  in_.ListUntil("=", [&] {
    names.push_back({in_.Name("%"), in_.Accept(":") ? in_.Integer() : 1});
    if (names.back().count < 1 || names.back().count > INT32_MAX) {
      in_.Fail(Invalid("the number of results before this is out of range"));
    }
  });
  return names;
}

OpParser::Signature OpParser::ReadGenericOp(Op& op) {
  op.SetName(ShortName(in_.String()));
  ReadOperandsInParentheses(op);
  AcceptProperties(op.attributes);
  AcceptRegionList(op);
  attributes_.AcceptDictionary(op.attributes);
  in_.Expect(":");
  return ReadFunctionType();
}

void OpParser::AcceptProperties(Attributes& attributes) {
  if (!in_.Accept("<")) return;
  attributes_.AcceptDictionary(attributes);
  in_.Expect(">");
}

void OpParser::AcceptRegionList(Op& op) {
  if (in_.Accept("(")) in_.ListUntil(")", [&] { op.regions.push_back(ReadRegion()); });
}

OpParser::Signature OpParser::ReadFunctionType() {
  if (in_.Peek() != '(') in_.FailExpecting("a function type, such as `(T, T) -> T`");
  Type type = types_.Read();
  if (!in_.ok()) return {};
  return {std::move(type.elements[0].elements), std::move(type.elements[1].elements)};
}

void OpParser::CheckOperandTypes(const Op& op, const std::vector<Type>& written) {
  if (in_.ok() && written.size() != op.operands.size()) {
    in_.state().Fail(Invalid("%s: it has %d operands and types for %d", Describe(op),
                             op.operands.size(), written.size()));
  }
  for (size_t i = 0; i < written.size() && in_.ok(); ++i) {
    const Type& actual = builder_.TypeOf(op.operands[i]);
    if (actual == written[i]) continue;
    in_.state().Fail(Invalid("%s: operand %d has type %s, and is written here as %s", Describe(op),
                             i, ToString(actual), ToString(written[i])));
  }
}

void OpParser::DefineResults(const std::vector<ResultName>& names, std::vector<Type> types,
                             Op& op) {
  if (!in_.ok()) return;
  int64_t named = 0;
  for (const ResultName& name : names) named += name.count;
  if (named != 0 && named != types.size()) {
    return in_.state().Fail(
        Invalid("%s: it has %d results and names for %d", Describe(op), types.size(), named));
  }
  for (Type& type : types) op.results.push_back(builder_.AddValue(std::move(type)));
  size_t next = 0;
  for (const ResultName& name : names) {
    Define(name.name, {op.results[next], name.count});
    next += name.count;
  }
}

Region OpParser::ReadRegion(std::vector<Argument> arguments) {
  const ReadState::Nested nested(in_.state(), ReadState::Nested::kRegion);
  const size_t outer_names = defined_.size();
  in_.Expect("{");
  if (in_.Peek() == '^' && arguments.empty()) {
    in_.Name("^");
    if (in_.Peek() == '(') arguments = ReadArguments();
    in_.Expect(":");
  }
  Region region;
  for (Argument& argument : arguments) {
    region.arguments.push_back(builder_.AddValue(std::move(argument.type)));
    Define(argument.name, {region.arguments.back(), 1});
  }
  while (!in_.AtEnd() && in_.Peek() != '}') {
    if (in_.Peek() == '^') in_.Fail(Invalid("a region can have only one block"));
    builder_.AddOp(ReadOp(), region);
  }
  in_.Expect("}");
  for (size_t i = outer_names; i < defined_.size(); ++i) visible_.erase(defined_[i]);
  defined_.resize(outer_names);
  return region;
}

OpParser::Argument OpParser::ReadArgument() {
  Argument argument{in_.Name("%")};
  in_.Expect(":");
  argument.type = types_.Read();
  locations_.Skip();
  return argument;
}

std::vector<OpParser::Argument> OpParser::ReadArguments() {
  std::vector<Argument> arguments;
  in_.Expect("(");
  in_.ListUntil(")", [&] { arguments.push_back(ReadArgument()); });
  return arguments;
}

void OpParser::Define(absl::string_view name, Values values) {
  if (!visible_.emplace(name, values).second) {
    return in_.Fail(Invalid("%%%.99s, just before this, is defined twice", name));
  }
  defined_.push_back(name);
}

ValueId OpParser::ReadOperand() {
  const size_t start = in_.Position();
  const absl::string_view name = in_.Name("%");
  const int64_t index = in_.Accept("#") ? in_.Integer() : 0;
  const auto found = visible_.find(name);
  if (found != visible_.end() && index >= 0 && index < found->second.count) {
    return static_cast<ValueId>(found->second.first + index);
  }
  in_.Seek(start);
  in_.Fail(found == visible_.end()
               ? Invalid("%%%.99s is not defined before this use", name)
               : Invalid("%%%.99s has no value #%d; it has %d", name, index, found->second.count));
  return 0;
}

void OpParser::ReadOperandsInParentheses(Op& op) {
  in_.Expect("(");
  in_.ListUntil(")", [&] { op.operands.push_back(ReadOperand()); });
}

}  // namespace tenon::hlo::text
