// Module -> Module: rewrites what the lowering does not take into what it does.
#pragma once

#include "absl/status/status.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// Gives the name "main" to the function that is `requested`. If that is empty, the entry is @main,
// or else the only public function. The module need not be verified.
absl::Status SelectEntry(Module& module, absl::string_view requested);

// Replaces each quantized type with its storage type. An op that computes on quantized values
// gets them dequantized, and its results are quantized. The module need not be verified.
absl::Status EraseQuantization(Module& module);

// Works out the sizes written `?`, from main's arguments and from arithmetic on constants, with a
// copy of a function for each way that it is called. Dynamic ops whose operands turn out constant
// take their static forms. If any size is set at run time, each `?` becomes its bound. The module
// need not be verified.
absl::Status ResolveSizes(Module& module);

// Replaces a composite that bears the name and the signature of a function that Tenon has with that
// function. The module is verified.
void UnwrapComposites(Module& module);

// Makes main take and return the leaves of its tuples, as hosts pass them. The module is verified.
void FlattenEntryTuples(Module& module);

// Computes on arrays whose sizes are set at run time as on their bounds, with masks where padding
// would show. The module is verified, and main has no tuples.
absl::Status PadBoundedSizes(Module& module);

}  // namespace tenon::hlo
