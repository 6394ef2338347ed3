// What the folds of a sweep take in, with the maps between them and the wide products put in place.
#pragma once

#include <optional>
#include <vector>

#include "core/compiler/graph/graph.h"

namespace tenon {

// For each stage, in terms of the shared axes and the accumulators of the wide products.
using SweepInputs = std::vector<Scalars>;

// `own` has what each fold takes in, in its stage's axes, and nothing for the other stages.
SweepInputs InlineWideTensors(const Group& group, const SweepInputs& own);

bool NeedsSum(const SweepInputs& inputs, Scalar accumulator);

// Where `is_shown` is false, the inputs are `hidden`, which need fewer of the products.
struct SweepMask {
  Scalar is_shown;
  SweepInputs hidden;
};

std::optional<SweepMask> FindSweepMask(const SweepInputs& inputs, const Scalars& accumulators);

}  // namespace tenon
