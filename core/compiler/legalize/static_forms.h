// The ops that take sizes as operands.
#pragma once

#include "absl/status/status.h"
#include "core/compiler/legalize/known_values.h"

namespace tenon::hlo {

bool TakesSizes(const Op& op);

// Whether the op leaves its result less than its type says, or may. The op has passed CheckForm.
bool SetsSizeAtRunTime(const Op& op, const Function& function, const KnownValues& known);

// Where those operands are known, gives the op its static form, or its results their sizes. The
// op has passed CheckForm, and must be checked again.
absl::Status MakeStatic(Op& op, Function& function, const KnownValues& known);

// Gives the dynamic sizes of a gather's result, which its check cannot.
void InferGatherSizes(const Op& op, Function& function);

}  // namespace tenon::hlo
