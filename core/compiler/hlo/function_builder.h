// Assembles the Function of one HLO computation.
#pragma once

#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "core/compiler/stablehlo/module.h"
#include "core/compiler/stablehlo/read_state.h"

namespace tenon::hlo::proto {

using Values = std::vector<ValueId>;

// Errors go to `state`.
class FunctionBuilder {
 public:
  explicit FunctionBuilder(ReadState& state) : state_(state) {}

  Values AddValues(absl::Span<const Type> types);
  const Type& TypeOf(ValueId value) const { return function_.value_types[value]; }

  // Appends the op, which must be in the op table, with results of these types and its defaults.
  Values Emit(Op op, absl::Span<const Type> results);
  ValueId EmitConstant(const Attribute& tensor);

  // A copy of the body of `callee`, for an op of this function.
  Region Inline(const Function& callee);
  // The same without arguments: it reads `arguments` in their place.
  Region InlineWith(const Function& callee, const Values& arguments);

  Function Finish(Values arguments, Values results) &&;

 private:
  // `names` has this function's value for each of the callee's that is defined so far.
  Region Copy(const Function& callee, const Region& region, bool has_arguments, Values& names);

  ReadState& state_;
  Function function_;
};

}  // namespace tenon::hlo::proto
