// Programs that consist of one op.
#pragma once

#include <string>
#include <vector>

#include "loader/tools/elements.h"
#include "tests/support/every_device.h"
#include "tests/support/subnormals.h"

namespace tenon::test {

// "1, 2, 3".
inline std::string Join(const Dims& numbers) {
  std::string text;
  for (int64_t number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return text;
}

// A region that applies a binary op to two elements of `type`.
inline std::string Body(const std::string& op, const std::string& type) {
  const std::string scalar = "tensor<" + type + ">";
  return "{ ^bb0(%x: " + scalar + ", %y: " + scalar + "): %z = stablehlo." + op +
         " %x, %y : " + scalar + " stablehlo.return %z : " + scalar + " }";
}

// `op` is an op's text without its results and its type. Its operands are %0, %1 and so on.
inline std::string OneOp(const std::string& op, const std::vector<Array>& operands,
                         const std::vector<Array>& results) {
  std::string parameters;
  std::string operand_types;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string comma = i == 0 ? "" : ", ";
    parameters += comma + "%" + std::to_string(i) + ": " + tools::FormatType(operands[i]);
    operand_types += comma + tools::FormatType(operands[i]);
  }
  std::string names;
  std::string types;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string comma = i == 0 ? "" : ", ";
    names += comma + "%r" + std::to_string(i);
    types += comma + tools::FormatType(results[i]);
  }
  return "func.func @main(" + parameters + ") -> (" + types + ") {\n" + names + " = " + op +
         " : (" + operand_types + ") -> (" + types + ")\nreturn " + names + " : " + types + "\n}";
}

struct OpCase {
  std::string op;
  std::vector<Array> operands;
  std::vector<Array> results;
  Tolerance tolerance;
};

inline void ExpectResults(const OpCase& example) {
  const std::string program = OneOp(example.op, example.operands, example.results);
  const Outcome outcome = EveryDevice::Execute(program, example.operands);
  EXPECT_THAT(example.results.empty() ? outcome : ExcuseSubnormals(outcome, example.results[0]),
              YieldsNear(example.tolerance, example.results))
      << program;
}

}  // namespace tenon::test
