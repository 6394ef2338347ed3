// The verifiers accept what the builders make, and name each way of breaking it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/compiler/graph/graph.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {
namespace {

using ::testing::HasSubstr;

class GraphVerifier : public ::testing::Test {
 protected:
  // Negates its parameter twice.
  GraphVerifier() {
    GraphFunction& main = graph_.functions.emplace_back(GraphFunction{.name = "main"});
    TensorId last = main.parameters.emplace_back(graph_.AddTensor({ScalarType::kF32, {8}}));
    const Index index = Axes(graph_.scalars, {8});
    const Scalar always = graph_.scalars.Bool(true);
    for (int i = 0; i < 2; ++i) {
      const Scalar value = -Load(ScalarType::kF32, last, index, always);
      last = graph_.AddTensor(graph_.type(last));
      main.body.nodes.push_back(
          StageNode({.parallel = {8}, .stores = {{last, index, value, always}}}));
    }
    main.body.results = {last};
  }

  std::vector<Node>& nodes() { return graph_.functions[0].body.nodes; }
  Stage& first() { return std::get<Stage>(nodes()[0].op); }
  std::string Fault() const { return std::string(Verify(graph_).message()); }

  Graph graph_{/*has_fma=*/true};
};

TEST_F(GraphVerifier, AcceptsASoundGraph) { EXPECT_EQ(Fault(), ""); }

TEST_F(GraphVerifier, FindsAReadBeforeItsDefinition) {
  std::swap(nodes()[0], nodes()[1]);
  EXPECT_THAT(Fault(), HasSubstr("t1 is read where it is not defined"));
}

TEST_F(GraphVerifier, FindsASecondDefinition) {
  nodes().push_back(nodes()[0]);
  EXPECT_THAT(Fault(), HasSubstr("t1 is defined twice"));
}

TEST_F(GraphVerifier, FindsAStageOfTheWrongKind) {
  first().kind = Stage::Kind::kReduction;
  EXPECT_THAT(Fault(), HasSubstr("not of its kind"));
}

TEST_F(GraphVerifier, FindsAStrayAxis) {
  first().parallel = {4};
  EXPECT_THAT(Fault(), HasSubstr("i0 is not an axis of the stage"));
}

TEST_F(GraphVerifier, FindsAStoreOfTheWrongType) {
  first().stores[0].value = graph_.scalars.Bits(ScalarType::kI32, 0);
  EXPECT_THAT(Fault(), HasSubstr("wrong type"));
}

TEST_F(GraphVerifier, HoldsAGraphToItsPhase) {
  graph_.phase = Phase::kGrouped;
  EXPECT_THAT(Fault(), HasSubstr("in no group"));
}

// The fault of a kernel that stores what `value` gives.
std::string FaultOfStoring(absl::FunctionRef<Scalar(KernelBuilder&)> value) {
  ScalarGraph scalars(/*has_fma=*/true);
  const Target target;
  KernelLibrary library;
  KernelBuilder builder({scalars, target, library});
  builder.Store(0, scalars.Index(0), value(builder));
  library.Add(std::move(builder).Finish());
  return std::string(Verify(library).message());
}

TEST(KernelVerifier, AcceptsASoundKernel) {
  const auto one = [](KernelBuilder& builder) {
    return builder.scalars().Bits(ScalarType::kI64, 1);
  };
  EXPECT_EQ(FaultOfStoring(one), "");
}

TEST(KernelVerifier, FindsAValueUsedAfterItsBlock) {
  const auto escaped = [](KernelBuilder& builder) {
    Scalar inner;
    builder.For(builder.scalars().Index(4),
                [&](Scalar i) { inner = builder.LoadNow(ScalarType::kI64, 1, i); });
    return inner;
  };
  EXPECT_THAT(FaultOfStoring(escaped), HasSubstr("unbound"));
}

}  // namespace
}  // namespace tenon
