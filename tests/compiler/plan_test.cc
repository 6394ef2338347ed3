// What makes programs fast, as counts of kernels, copies and bytes in their plans.
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/compiler/compile.h"
#include "plugins/cpu/host_target.h"

namespace tenon {
namespace {

// In `program`, M stands for a large matrix, V for a column of it, and S and I for scalars.
Plan PlanOf(absl::string_view program) {
  const std::string text = absl::StrReplaceAll(program, {{"$M", "tensor<512x512xf32>"},
                                                         {"$V", "tensor<512xf32>"},
                                                         {"$S", "tensor<f32>"},
                                                         {"$I", "tensor<i32>"}});
  absl::StatusOr<Plan> plan = Compile(text, *DetectHostTarget("native"), {.verify = true});
  if (!plan.ok()) throw std::runtime_error(plan.status().ToString());
  return *std::move(plan);
}

size_t StepCount(const Plan& plan) { return plan.functions[0].steps.size(); }
int64_t ArenaBytes(const Plan& plan) { return plan.functions[0].arena_bytes; }

TEST(Plan, FusesARowReductionWithWhatSurroundsIt) {
  const Plan plan = PlanOf(R"(
    func.func @main(%x: $M, %zero: $S) -> $M {
      %e = stablehlo.exponential %x : $M
      %sum = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1]
          : ($M, $S) -> $V
      %wide = stablehlo.broadcast_in_dim %sum, dims = [0] : ($V) -> $M
      %y = stablehlo.divide %e, %wide : $M
      return %y : $M
    })");
  EXPECT_EQ(StepCount(plan), 1);
  EXPECT_EQ(ArenaBytes(plan), 0);
}

TEST(Plan, FusesTransposesAndAnEpilogueIntoAProduct) {
  const Plan plan = PlanOf(R"(
    func.func @main(%a: $M, %b: $M, %bias: $V) -> $M {
      %t = stablehlo.transpose %a, dims = [1, 0] : ($M) -> $M
      %p = stablehlo.dot_general %t, %b, contracting_dims = [1] x [0] : ($M, $M) -> $M
      %wide = stablehlo.broadcast_in_dim %bias, dims = [1] : ($V) -> $M
      %sum = stablehlo.add %p, %wide : $M
      %y = stablehlo.tanh %sum : $M
      return %y : $M
    })");
  EXPECT_EQ(StepCount(plan), 1);
  EXPECT_EQ(ArenaBytes(plan), 0);
}

TEST(Plan, CompilesEqualKernelsOnce) {
  const auto chain = [](int length) {
    std::string program = "func.func @main(%x0: $M, %w: $M) -> $M {\n";
    for (int i = 0; i < length; ++i) {
      absl::StrAppend(&program, "%x", i + 1, " = stablehlo.dot %x", i, ", %w : ($M, $M) -> $M\n");
    }
    return PlanOf(absl::StrCat(program, "return %x", length, " : $M }"));
  };
  const Plan plan = chain(20);
  EXPECT_EQ(StepCount(plan), 20);
  EXPECT_EQ(plan.kernels.size(), chain(1).kernels.size());
  EXPECT_EQ(ArenaBytes(plan), 2 * (512 * 512 * 4 + 320));  // Each is staggered by five cache lines.
}

TEST(Plan, FusesAProductWithWhatReadsItsTranspose) {
  const Plan plan = PlanOf(R"(
    func.func @main(%a: tensor<256x64xf32>, %b: tensor<64x128xf32>, %w: tensor<128x256xf32>)
        -> tensor<128x256xf32> {
      %p = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
          : (tensor<256x64xf32>, tensor<64x128xf32>) -> tensor<256x128xf32>
      %t = stablehlo.transpose %p, dims = [1, 0] : (tensor<256x128xf32>) -> tensor<128x256xf32>
      %r = stablehlo.subtract %w, %t : tensor<128x256xf32>
      return %r : tensor<128x256xf32>
    })");
  EXPECT_EQ(StepCount(plan), 1);
  EXPECT_EQ(ArenaBytes(plan), 0);
}

TEST(Plan, UpdatesADonatedArgumentInPlace) {
  const Plan plan = PlanOf(R"(
    func.func @main(%x: $M {tf.aliasing_output = 0 : i32}, %row: tensor<1x512xf32>, %i: $I) -> $M {
      %y = stablehlo.dynamic_update_slice %x, %row, %i, %i : ($M, tensor<1x512xf32>, $I, $I) -> $M
      return %y : $M
    })");
  EXPECT_EQ(StepCount(plan), 1);
  EXPECT_LT(plan.work, 16 * 512);
}

// The work counts every byte that is copied, in each iteration.
TEST(Plan, RunsACountedLoopAsOneStepWithNoCopies) {
  const Plan plan = PlanOf(R"(
    func.func @main(%x: $M {tf.aliasing_output = 0 : i32}, %row: tensor<1x512xf32>) -> $M {
      %zero = stablehlo.constant dense<0> : $I
      %one = stablehlo.constant dense<1> : $I
      %end = stablehlo.constant dense<100> : $I
      %r:2 = stablehlo.while(%i = %zero, %m = %x) : $I, $M
      cond {
        %more = stablehlo.compare LT, %i, %end : ($I, $I) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %n = stablehlo.dynamic_update_slice %m, %row, %i, %zero
            : ($M, tensor<1x512xf32>, $I, $I) -> $M
        %j = stablehlo.add %i, %one : $I
        stablehlo.return %j, %n : $I, $M
      }
      return %r#1 : $M
    })");
  EXPECT_LE(StepCount(plan), 2);
  EXPECT_LT(plan.work, 100 * 16 * 512);
  EXPECT_LT(ArenaBytes(plan), 1024);
}

}  // namespace
}  // namespace tenon
