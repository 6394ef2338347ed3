// Ops, regions and functions in text. The pretty forms of ops are in pretty_ops.cc.
#pragma once

#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/stablehlo/module_builder.h"
#include "core/compiler/stablehlo/op_table.h"
#include "core/compiler/stablehlo/text/attribute_parser.h"
#include "core/compiler/stablehlo/text/location_parser.h"
#include "core/compiler/stablehlo/text/scanner.h"
#include "core/compiler/stablehlo/text/type_parser.h"

namespace tenon::hlo::text {

class OpParser {
 public:
  explicit OpParser(Scanner& in)
      : in_(in), types_(in), attributes_(in, types_), locations_(in), builder_(in.state()) {}

  absl::StatusOr<Module> ReadModule();

 private:
  // `%name: T` in a region's arguments, or `%name:count` in an op's results.
  struct Argument {
    absl::string_view name;
    Type type;
  };
  struct ResultName {
    absl::string_view name;
    int64_t count = 1;
  };
  // The consecutive values that a name stands for.
  struct Values {
    ValueId first = 0;
    int64_t count = 0;
  };
  // The types that an op is written with.
  struct Signature {
    std::vector<Type> operands;
    std::vector<Type> results;
  };

  // The module.
  bool AcceptDefinition();
  bool AtModule();
  Attributes ReadWrapper();
  Attributes ReadModuleOp(absl::FunctionRef<void()> read_body);
  void RefuseMoreModules(const Attributes& first);
  void ReadSymbol();
  void ReadFunction(Op& op);
  Attribute ReadValueAttributes();

  // Ops and regions.
  Op ReadOp();
  std::vector<ResultName> ReadResultNames();
  Signature ReadGenericOp(Op& op);
  void AcceptProperties(Attributes& attributes);
  void AcceptRegionList(Op& op);
  void CheckOperandTypes(const Op& op, const std::vector<Type>& written);
  void DefineResults(const std::vector<ResultName>& names, std::vector<Type> types, Op& op);
  // The arguments are those given, or else those of the block's label.
  Region ReadRegion(std::vector<Argument> arguments = {});
  Argument ReadArgument();
  std::vector<Argument> ReadArguments();

  // Values.
  void Define(absl::string_view name, Values values);
  ValueId ReadOperand();
  void ReadOperandsInParentheses(Op& op);

  // Pretty forms.
  Signature ReadPrettyOp(Op& op);
  void ReadPrefix(Op& op);
  void ReadItems(const OpInfo& info, Op& op);
  bool AcceptItem(const OpInfo& info, Op& op);
  void ReadKeyword(const OpInfo& info, Op& op);
  void ReadSuffix(Op& op);
  void ReadSliceRanges(Op& op);
  void ReadFloatFormat(Op& op);
  Signature ReadPrettyTypes(const OpInfo& info, const Op& op);
  Signature ReadFunctionType();
  Signature ReadConstant(Op& op);
  Signature ReadReturn(Op& op);
  Signature ReadWhile(Op& op);
  Signature ReadReduce(Op& op);
  Region ReadReducer();
  Region MakeReducer(const Op& reduce, absl::string_view combiner);
  Signature ReadScan(const OpInfo& info, Op& op);
  Signature ReadSdyComputation(Op& op);

  Scanner& in_;
  TypeParser types_;
  AttributeParser attributes_;
  LocationParser locations_;
  ModuleBuilder builder_;
  HashMap<absl::string_view, Values> visible_;
  std::vector<absl::string_view> defined_;  // The keys of `visible_`, innermost region last.
};

}  // namespace tenon::hlo::text
