#include "core/compiler/kernel/cpu/subnormals.h"

#include <algorithm>

#include "core/compiler/elements/floats.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/kernel/cpu/stages.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

// So many find subnormals that are one element in a hundred, in a few percent of a task's time.
constexpr int64_t kSampledVectors = 16;

bool SumsSingleProducts(const Stage& stage) {
  const auto suits = [](const Fold& fold) {
    return fold.is_contraction() && fold.initial[0].type() == ScalarType::kF32;
  };
  return stage.kind == Stage::Kind::kReduction && std::ranges::all_of(stage.folds, suits);
}

Stage SummingInDoubles(Stage stage) {
  ScalarGraph& scalars = ScalarsOf(stage);
  constexpr ScalarType kWide = ScalarType::kF64;
  Rewriter narrowed;
  for (Fold& fold : stage.folds) {
    const Scalar sum = scalars.Placeholder(kWide);
    narrowed.Bind(fold.combiner.left[0], Convert(sum, ScalarType::kF32));
    const Scalar initial = Convert(fold.initial[0], kWide);
    fold = SumOfProducts(sum, {Convert(fold.elements[0], kWide), Convert(fold.elements[1], kWide)});
    fold.initial = {initial};
  }
  RewriteRoots(stage, narrowed);
  return stage;
}

// Whether a factor is subnormal at any of some points, which lie evenly through the nest.
Scalar SampleHasSubnormal(KernelBuilder& builder, const Nest& nest, int vector_axis, int lanes) {
  constexpr int kGreatestSubnormalBits = (1 << 23) - 1;
  Dims space;  // Of the whole vectors that even the last box has.
  for (const Stretch& stretch : nest.box) space.push_back(stretch.last);
  space[vector_axis] /= lanes;
  const int64_t samples = std::min(kSampledVectors, Product(space));
  // An odd step keeps the samples out of a single column.
  const int64_t step = std::max<int64_t>(Product(space) / samples - 1, 1) | 1;

  // One less than the bits, so that zero is the greatest.
  const auto least = builder.NewVariable(builder.scalars().Bits(ScalarType::kI32, -1), lanes);
  builder.For(builder.scalars().Index(samples), [&](Scalar sample) {
    const Index place = Delinearize(sample * step, space);
    Point point(builder, nest.stage);
    for (int axis = 0; axis < std::ssize(place); ++axis) point[axis] = place[axis];
    point[vector_axis] = place[vector_axis] * lanes + builder.Lane(lanes);
    Scalar so_far = builder.Get(least);
    for (const Fold& fold : nest.stage.folds) {
      for (Scalar x : point.Rewrite()(fold.elements)) so_far = MinU(so_far, BitsOf(Abs(x)) - 1);
    }
    builder.Set(least, so_far);
  });
  return LtU(JoinLanes(builder, Opcode::kMinU, builder.Get(least), lanes), kGreatestSubnormalBits);
}

}  // namespace

bool StallsOnSubnormals(const KernelContext& context) {
  return context.optimize && context.target.subnormals == Subnormals::kSlow;
}

void EmitNestAvoidingStalls(KernelBuilder& builder, const Nest& nest, const Schedule& schedule) {
  const int lanes = builder.context().target.vector_bytes / ByteSize(ScalarType::kF32);
  const int axis = schedule.vector_axis;
  if (!StallsOnSubnormals(builder.context()) || !SumsSingleProducts(nest.stage) || axis < 0 ||
      nest.box[axis].last < lanes) {
    return EmitNest(builder, nest, schedule);
  }
  builder.Fence();
  const Scalar would_stall = SampleHasSubnormal(builder, nest, axis, lanes);
  builder.If(Not(would_stall), [&] { EmitNest(builder, nest, schedule); });
  builder.If(would_stall, [&] { EmitNest(builder, {SummingInDoubles(nest.stage), nest.box}); });
}

}  // namespace tenon
