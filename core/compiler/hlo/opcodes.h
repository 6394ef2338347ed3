// HLO's instructions as StableHLO's ops. opcodes.cc has the table.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/compiler/hlo/computation.h"
#include "core/compiler/hlo/function_builder.h"

namespace tenon::hlo::proto {

// What an instruction gives.
struct Value {
  Tree tree;
  Values leaves;
  std::vector<Attributes> shardings;  // Of each leaf; or none.
};

// An instruction that is being translated.
struct Site {
  ReadState& state;
  ModuleContext& context;
  FunctionBuilder& builder;
  const Message& instruction;
  const FlatShape& shape;
  Op op;  // From the table, it gets its name and attributes, and the operands' leaves.
  std::vector<const Value*> operands;
  std::vector<Computation*> callees;
};

// The leaves of an instruction's value. The verifier checks the ops that compute them.
using Translated = absl::StatusOr<Values>;

Translated TranslateInstruction(Site& site);

// The translations that the table names. This one emits the op, with a region for each callee.
Translated Plain(Site& site);

// In translations.cc.
Translated Operands(Site& site);
Translated FirstOperand(Site& site);
Translated TupleElement(Site& site);
Translated Constant(Site& site);
Translated Compare(Site& site);
Translated Dot(Site& site);
Translated Reshape(Site& site);
Translated DynamicReshape(Site& site);
Translated Map(Site& site);
Translated Random(Site& site);
Translated Scan(Site& site);
Translated TopK(Site& site);
Translated While(Site& site);
Translated Conditional(Site& site);
Translated Call(Site& site);
Translated CustomCall(Site& site);

// In collectives.cc.
Translated Collective(Site& site);
Translated AllToAll(Site& site);
Translated Permute(Site& site);
Translated StartTransfer(Site& site);
Translated EndTransfer(Site& site);

}  // namespace tenon::hlo::proto
