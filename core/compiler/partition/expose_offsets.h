// Makes plain which elements the ops that move them take, where that is known at compile time.
#pragma once

#include "core/compiler/stablehlo/module.h"

namespace tenon::partition {

// On a dynamic_update_slice: its clamped start along each axis, or kUnknownStart.
inline constexpr hlo::AttributeName kStartsAttribute = "tenon.starts";
inline constexpr int64_t kUnknownStart = -1;

// On a concatenate: where its part of each operand begins and ends along the joined axis.
inline constexpr hlo::AttributeName kExcerptsAttribute = "tenon.excerpts";

// A scatter of one window at a constant place becomes a dynamic_update_slice, and what is constant
// of a dynamic_slice becomes a slice. A concatenation of slices, as in a roll, reads their source.
// Each op of the two kinds above gains its attribute, which only the partitioner understands.
void ExposeOffsets(hlo::Function& main);

}  // namespace tenon::partition
