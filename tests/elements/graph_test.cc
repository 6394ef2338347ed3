// What the rest of the compiler relies on: the nodes that ops become, and how many.
#include <gtest/gtest.h>

#include <set>

#include "core/compiler/elements/elements.h"

namespace tenon {
namespace {

using enum ElementType;

class ElementGraph : public testing::Test {
 protected:
  Stored Unknown(ElementType type) { return {type, {graph_.Placeholder(StorageType(type))}}; }
  Stored Known(ElementType type, double x) { return {type, {graph_.Number(StorageType(type), x)}}; }

  static Scalar Build(const char* op, const std::vector<Stored>& operands) {
    return ApplyElementwise({.kind = OpKindNamed(op)}, operands, operands[0].type).value().parts[0];
  }

  static size_t CountOperations(Scalar root) {
    std::set<int> seen;
    std::vector<Scalar> pending = {root};
    while (!pending.empty()) {
      const Scalar x = pending.back();
      pending.pop_back();
      if (x->operands.empty() || !seen.insert(x->id).second) continue;
      pending.insert(pending.end(), x->operands.begin(), x->operands.end());
    }
    return seen.size();
  }

 private:
  ScalarGraph graph_{/*has_fma=*/true};
};

TEST_F(ElementGraph, CombinersAreSingleNodes) {
  for (const ElementType type : {kBool, kI8, kU32, kI64, kF32, kF64}) {
    for (const char* op : {"add", "multiply", "maximum", "minimum"}) {
      EXPECT_EQ(CountOperations(Build(op, {Unknown(type), Unknown(type)})), 1) << op;
    }
  }
}

TEST_F(ElementGraph, ConstantOperandsNeedNoGuards) {
  for (const char* op : {"divide", "remainder", "shift_left", "shift_right_arithmetic", "power"}) {
    EXPECT_EQ(CountOperations(Build(op, {Unknown(kI32), Known(kI32, 2)})), 1) << op;
  }
  EXPECT_EQ(CountOperations(Build("power", {Unknown(kF32), Known(kF32, 2)})), 1);
}

TEST_F(ElementGraph, TheCommonFunctionsStaySmall) {
  for (const char* op : {"exponential", "log", "tanh", "logistic", "sine", "cosine"}) {
    EXPECT_LE(CountOperations(Build(op, {Unknown(kF32)})), 30) << op;
  }
  EXPECT_LE(CountOperations(Build("chlo.erf", {Unknown(kF32)})), 34);
}

}  // namespace
}  // namespace tenon
