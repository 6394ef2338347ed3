// Functions that underflow on ordinary data make their subnormal results without arithmetic on
// subnormals, which stalls some processors.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/compiler/elements/elements.h"
#include "core/compiler/graph/rewrite.h"

namespace tenon {
namespace {

using Real = long double;

struct Function {
  const char* op;
  Real (*reference)(Real);
  Real (*inverse)(Real);  // The argument for a tiny result, roughly.
  bool has_base = false;  // The op takes 1/2 before the argument.
};

constexpr Function kFunctions[] = {
    {"exponential", expl, logl},
    {"exp2", exp2l, log2l},
    {"logistic", [](Real x) { return 1 / (1 + expl(-x)); }, logl},
    {"logistic", [](Real x) { return 1 / (1 + expl(-x)); }, [](Real y) { return -logl(y); }},
    {"power", [](Real x) { return exp2l(-x); }, [](Real y) { return -log2l(y); }, true},
};

bool IsSubnormal(Scalar constant) {
  if (!IsFloat(constant.type())) return false;
  const double value = std::abs(FloatValue(constant));
  const bool is_single = constant.type() == ScalarType::kF32;
  return value > 0 && value < (is_single ? std::numeric_limits<float>::min()
                                         : std::numeric_limits<double>::min());
}

// How many of the arithmetic operations in `root` take or yield a subnormal.
int CountStalls(Scalar root, Rewriter& evaluate) {
  const auto is_subnormal = [&](Scalar x) { return IsSubnormal(evaluate(x)); };
  return std::ranges::count_if(Reachable({root}), [&](Scalar node) {
    const bool only_moves = node->opcode == Opcode::kBitcast || node->opcode == Opcode::kSelect;
    return !only_moves && (is_subnormal(node) || std::ranges::any_of(node->operands, is_subnormal));
  });
}

// From far below the subnormals to above them, and the neighbours of each end of their range.
template <typename T>
std::vector<T> Arguments(const Function& function) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> arguments;
  for (int hundredths = -100 * (Limits::digits + 8); hundredths < 400; hundredths += 37) {
    arguments.push_back(function.inverse(Limits::min() * exp2l(hundredths / 100.0L)));
  }
  for (const Real end : {Real{Limits::min()}, Real{Limits::denorm_min()} / 2}) {
    const T middle = function.inverse(end);
    arguments.insert(arguments.end(), {middle, std::nextafter(middle, T{0}),
                                       std::nextafter(middle, 2 * middle), 2 * middle});
  }
  return arguments;
}

template <typename T>
void ExpectGentleUnderflow(ElementType type, const Function& function, bool has_fma) {
  ScalarGraph graph(has_fma);
  const Scalar x = graph.Placeholder(StorageType(type));
  std::vector<Stored> operands = {{type, {x}}};
  if (function.has_base) operands.insert(operands.begin(), {type, {graph.Number(x.type(), 0.5)}});
  const Scalar y =
      ApplyElementwise({.kind = OpKindNamed(function.op)}, operands, type).value().parts[0];
  for (const T argument : Arguments<T>(function)) {
    SCOPED_TRACE(testing::Message() << function.op << " of " << argument << ", FMA " << has_fma);
    Rewriter evaluate;
    evaluate.Bind(x, graph.Number(x.type(), argument));
    EXPECT_EQ(CountStalls(y, evaluate), 0);
    // The error of a normal result, and one rounding to a subnormal.
    const Real exact = function.reference(argument);
    const Real allowed = 2 * std::numeric_limits<T>::epsilon() * exact +
                         Real{std::numeric_limits<T>::denorm_min()} / 2;
    EXPECT_LE(std::abs(FloatValue(evaluate(y)) - exact), allowed);
  }
}

TEST(Underflow, NeedsNoSubnormalArithmeticInF32) {
  for (const Function& function : kFunctions) {
    for (const bool has_fma : {true, false}) {
      ExpectGentleUnderflow<float>(ElementType::kF32, function, has_fma);
    }
  }
}

TEST(Underflow, NeedsNoSubnormalArithmeticInF64) {
  if (std::numeric_limits<Real>::digits < 64) GTEST_SKIP() << "long double is too short";
  for (const Function& function : kFunctions) {
    for (const bool has_fma : {true, false}) {
      ExpectGentleUnderflow<double>(ElementType::kF64, function, has_fma);
    }
  }
}

}  // namespace
}  // namespace tenon
