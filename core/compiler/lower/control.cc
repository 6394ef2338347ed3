// Control flow, and the ops that only pass values along.
#include <algorithm>

#include "core/compiler/lower/loop.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

constexpr absl::string_view kShardsDiffer =
    "its shards differ from the whole array, but the program is compiled for one partition";

GraphBuilder::BlockBody Block(const Site& site, const hlo::Region& region, Shapes parameters) {
  return [&site, &region,
          shapes = std::move(parameters)](const Tensors& tensors) -> absl::StatusOr<Tensors> {
    TENON_ASSIGN_OR_RETURN(const Arrays results,
                           site.scope.Lower(region, FromParts(shapes, tensors)));
    return PartsOf(results);
  };
}

// Among scalars there is no control flow: every branch is computed, and one is chosen.
Lowered SelectBranch(const Site& site, const Array& index) {
  ArrayBuilder& arrays = site.arrays;
  TENON_ASSIGN_OR_RETURN(Arrays results, site.scope.Lower(site.op.regions.back(), {}));
  for (int branch = 0; branch + 1 < site.op.regions.size(); ++branch) {
    TENON_ASSIGN_OR_RETURN(const Arrays values, site.scope.Lower(site.op.regions[branch], {}));
    const Scalar taken = Eq(arrays.LoadOnly(index).parts[0], branch);
    for (int i = 0; i < results.size(); ++i) {
      const Stored chosen = Choose(taken, arrays.LoadOnly(values[i]), arrays.LoadOnly(results[i]));
      results[i] = arrays.Fill(results[i].dims(), chosen);
    }
  }
  return results;
}

Lowered Branch(const Site& site, const Array& index) {
  if (site.arrays.pointwise()) return SelectBranch(site, index);
  if (!index.uniform.empty()) {
    const size_t branch = index.uniform[0]->immediate;  // Zero-extended, so never negative.
    return site.scope.Lower(site.op.regions[std::min(branch, site.op.regions.size() - 1)], {});
  }
  std::vector<GraphBuilder::BlockBody> branches;
  branches.reserve(site.op.regions.size());
  for (const hlo::Region& region : site.op.regions) branches.push_back(Block(site, region, {}));
  TENON_ASSIGN_OR_RETURN(const Tensors results, site.arrays.graph().Case(index.parts[0], branches));
  return FromParts(site.results, results);
}

}  // namespace

Lowered LowerWhile(const Site& site) {
  TENON_ASSIGN_OR_RETURN(const Tensors results,
                         site.arrays.graph().While(PartsOf(site.operands),
                                                   Block(site, site.op.regions[0], site.results),
                                                   Block(site, site.op.regions[1], site.results)));
  return FromParts(site.results, results);
}

// The operands are inputs, then carried values. The results are outputs, then carried values.
Lowered LowerScan(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const int inputs = site.Ints("operandSegmentSizes")[0];
  const int outputs = site.results.size() - (site.operands.size() - inputs);
  const int axis = site.Int("dimension");
  const int64_t count = (inputs > 0 ? site.operands[0].dims() : site.results[0].dims)[axis];
  Arrays initial;
  for (int i = 0; i < outputs; ++i) initial.push_back(arrays.Zeros(site.results[i]));
  initial.insert(initial.end(), site.operands.begin() + inputs, site.operands.end());

  return Repeat(arrays, count, initial, [&](Scalar turn, const Arrays& state) -> Lowered {
    const Scalar position = site.op.attributes.Bool("is_reverse") ? count - 1 - turn : turn;
    Arrays arguments;
    for (int i = 0; i < inputs; ++i) {
      arguments.push_back(arrays.Layer(site.operands[i], axis, position));
    }
    arguments.insert(arguments.end(), state.begin() + outputs, state.end());
    TENON_ASSIGN_OR_RETURN(Arrays next, site.scope.Lower(site.op.regions[0], arguments));
    for (int i = 0; i < outputs; ++i) {
      next[i] = arrays.OverwriteLayer(state[i], next[i], axis, position);
    }
    return next;
  });
}

Lowered LowerCase(const Site& site) { return Branch(site, site.operands[0]); }

Lowered LowerIf(const Site& site) {
  const Scalar is_false = Not(site.arrays.LoadOnly(site.operands[0]).parts[0]);
  const Stored index{ElementType::kI32, {ConvertU(is_false, ScalarType::kI32)}};
  return Branch(site, site.arrays.Fill({}, index));
}

Lowered LowerInlineRegion(const Site& site) {
  const hlo::Region& body = site.op.regions[0];
  const auto type = [&](hlo::ValueId value) -> const hlo::Type& { return site.scope.type(value); };
  if (!std::ranges::equal(body.arguments, site.op.operands, {}, type, type) ||
      !std::ranges::equal(body.results, site.op.results, {}, type, type)) {
    return site.Refuse(kShardsDiffer);
  }
  return site.scope.Lower(body, site.operands);
}

// The work is done at once, so a future is just its arrays.
Lowered LowerAsyncStart(const Site& site) {
  return site.scope.Lower(site.op.regions[0], site.operands);
}

Lowered LowerIdentity(const Site& site) {
  if (ShapesOf(site.operands) != site.results) return site.Refuse(kShardsDiffer);
  return site.operands;
}

Lowered LowerBarrier(const Site& site) {
  if (site.arrays.pointwise()) return site.operands;
  return FromParts(site.results, site.arrays.graph().Barrier(PartsOf(site.operands)));
}

Lowered LowerNothing(const Site&) { return Arrays(); }

Array LowerToken(const Site& site) { return site.arrays.Zeros(site.results[0]); }

Lowered LowerTupleElement(const Site& site) {
  const hlo::Type& tuple = site.scope.type(site.op.operands[0]);
  const int64_t index = site.Int("index");
  auto first = site.operands.begin();
  for (int64_t i = 0; i < index; ++i) first += ArrayCount(tuple.elements[i]);
  return Arrays(first, first + site.results.size());
}

}  // namespace tenon::lower
