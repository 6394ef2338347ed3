// HLO modules that no front end would write. tests/python/test_hlo.py runs those that JAX writes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>

#include "absl/strings/str_format.h"
#include "core/compiler/device_program.h"
#include "core/compiler/stablehlo/print.h"
#include "core/compiler/stablehlo/read.h"
#include "tests/stablehlo/helpers.h"

namespace tenon::hlo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A message is its fields, joined. The numbers are those of hlo.proto and xla_data.proto.
std::string Field(int number, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, bytes);
  return field;
}

std::string Numbers(int number, const Dims& values) {
  std::string fields;
  for (const int64_t value : values) protozero::pbf_writer(fields).add_int64(number, value);
  return fields;
}

std::string S32(const Dims& dims = {}) { return Numbers(2, {4}) + Numbers(3, dims); }

std::string Tuple(const std::vector<std::string>& elements) {
  std::string shape = Numbers(2, {13});
  for (const std::string& element : elements) shape += Field(4, element);
  return shape;
}

std::string Instruction(int64_t id, const std::string& opcode, const std::string& shape,
                        const Dims& operands = {}, const std::string& rest = "") {
  return Field(2, Field(1, opcode + "." + std::to_string(id)) + Field(2, opcode) + Field(3, shape) +
                      Numbers(35, {id}) + Numbers(36, operands) + rest);
}

// Its root has the id 9.
std::string Computation(int64_t id, const std::string& instructions) {
  return Field(3, Field(1, "f") + instructions + Numbers(5, {id}) + Numbers(6, {9}));
}

std::string ModuleOf(const std::string& entry, const std::string& before = "") {
  return Field(1, "m") + before + Computation(1000, entry) + Numbers(6, {1000});
}

std::string ErrorOf(const std::string& module) {
  return std::string(ReadAndVerify(module).message());
}

absl::StatusOr<Plan> SignatureOf(const std::string& module, int64_t partitions = 1) {
  Plan plan;
  Dump dump("");
  const CompileOptions options{.grid = {.partitions = partitions}};
  const absl::Status status = ReadDeviceProgram(module, options, plan, dump).status();
  return status.ok() ? absl::StatusOr<Plan>(plan) : status;
}

// (a, (b, c)) -> (c, a + b)
std::string TupledModule() {
  const std::string pair = Tuple({S32({2}), S32({3})});
  return ModuleOf(Instruction(1, "parameter", Tuple({S32({2}), pair})) +
                  Instruction(2, "get-tuple-element", S32({2}), {1}) +
                  Instruction(3, "get-tuple-element", pair, {1}, Numbers(13, {1})) +
                  Instruction(4, "get-tuple-element", S32({2}), {3}) +
                  Instruction(5, "get-tuple-element", S32({3}), {3}, Numbers(13, {1})) +
                  Instruction(6, "add", S32({2}), {2, 4}) +
                  Instruction(9, "tuple", Tuple({S32({3}), S32({2})}), {5, 6}));
}

TEST(Hlo, FlattensTuplesAndFindsTheirAliasesAndDonors) {
  const std::string alias = Field(8, Field(1, Numbers(1, {1}) + Numbers(3, {1, 0})));
  const std::string donor = Field(18, Field(1, Numbers(2, {1, 1})));
  const absl::StatusOr<Plan> plan = SignatureOf(TupledModule() + alias + donor);
  ASSERT_EQ(plan.status(), absl::OkStatus());
  ASSERT_EQ(plan->parameters.size(), 3);
  EXPECT_FALSE(plan->parameters[0].donated);
  EXPECT_THAT(plan->results, ElementsAre(testing::Field(&PlanResult::donor, 2),
                                         testing::Field(&PlanResult::donor, 1)));
}

TEST(Hlo, TakesIdsWithAndWithoutTheirComputations) {
  constexpr int64_t kHigh = int64_t{1000} << 32;
  EXPECT_EQ(ErrorOf(ModuleOf(Instruction(kHigh + 1, "parameter", S32()) +
                             Instruction(kHigh + 9, "add", S32(), {1, kHigh + 1}))),
            "");
}

TEST(Hlo, ReadsALiteralInItsOwnLayout) {
  const std::string by_columns = S32({2, 3}) + Field(5, Numbers(1, {0, 1}));
  const std::string literal = Field(8, Field(1, by_columns) + Numbers(4, {1, 4, 2, 5, 3, -6}));
  const auto module = Read(ModuleOf(Instruction(9, "constant", S32({2, 3}), {}, literal)));
  ASSERT_EQ(module.status(), absl::OkStatus());
  EXPECT_THAT(Print(*module), HasSubstr("dense<1, 2, 3, 4, 5, -6>"));
}

TEST(Hlo, IsFoundInsideTheMessagesThatWrapIt) {
  const std::string with_buffers = Field(1, TupledModule()) + Field(3, "");
  for (const std::string& file : {with_buffers, Field(1, with_buffers) + Field(2, "")}) {
    EXPECT_EQ(ErrorOf(file), "");
  }
}

TEST(Hlo, ShardingsKeepTheirTilesAndDevices) {
  const auto tiling_of = [](const std::string& sharding) {
    const std::string tiled = Field(40, Numbers(1, {3}) + sharding);
    return SignatureOf(ModuleOf(Instruction(1, "parameter", S32({12, 12}), {}, tiled) +
                                Instruction(9, "negate", S32({12, 12}), {1})),
                       6);
  };
  const std::pair<std::string, TileAssignment> cases[] = {
      {Numbers(3, {2, 3}) + Numbers(4, {0, 1, 2, 3, 4, 5}), {{2, 3}, 1, {0, 1, 2, 3, 4, 5}}},
      {Numbers(3, {6, 1}) + Numbers(4, {0, 2, 4, 1, 3, 5}), {{6, 1}, 1, {0, 2, 4, 1, 3, 5}}},
      {Numbers(3, {1, 3, 2}) + Numbers(6, {1}) + Numbers(9, {2, 3}) + Numbers(10, {1, 0}),
       {{1, 3}, 1, {0, 3, 1, 4, 2, 5}}},
  };
  for (const auto& [sharding, expected] : cases) {
    const absl::StatusOr<Plan> plan = tiling_of(sharding);
    ASSERT_EQ(plan.status(), absl::OkStatus());
    EXPECT_EQ(plan->tile_assignments[0].tiles, expected.tiles);
    EXPECT_EQ(plan->tile_assignments[0].partitions, expected.partitions);
  }
  EXPECT_THAT(tiling_of(Numbers(3, {6, 1}) + Numbers(4, {0, 1, 2, 3, 5, 4})).status().message(),
              HasSubstr("not a transposed mesh"));
}

// Of a program whose argument and constraint have `sharding`.
absl::StatusOr<Plan> SignatureWithText(absl::string_view sharding) {
  return SignatureOf(absl::StrFormat(R"(
    func.func @main(%%x: tensor<12x12xi32> {mhlo.sharding = "%1$s"}) -> tensor<12x12xi32> {
      %%y = stablehlo.custom_call @Sharding(%%x) {mhlo.sharding = "%1$s"}
          : (tensor<12x12xi32>) -> tensor<12x12xi32>
      return %%y : tensor<12x12xi32>
    })",
                                     sharding),
                     6);
}

TEST(Hlo, ShardingsAreReadFromTheirText) {
  const std::pair<const char*, TileAssignment> cases[] = {
      {"{devices=[2,3]<=[6]}", {{2, 3}, 1, {0, 1, 2, 3, 4, 5}}},
      {"{devices=[6,1]0,2,4,1,3,5}", {{6, 1}, 1, {0, 2, 4, 1, 3, 5}}},
      {"{devices=[1,3,2]<=[2,3]T(1,0) last_tile_dim_replicate}", {{1, 3}, 1, {0, 3, 1, 4, 2, 5}}},
  };
  for (const auto& [sharding, expected] : cases) {
    const absl::StatusOr<Plan> plan = SignatureWithText(sharding);
    ASSERT_EQ(plan.status(), absl::OkStatus());
    EXPECT_EQ(plan->tile_assignments[0].tiles, expected.tiles);
    EXPECT_EQ(plan->tile_assignments[0].partitions, expected.partitions);
  }
  EXPECT_EQ(SignatureWithText("{replicated}").status(), absl::OkStatus());
  for (const char* refused : {"{manual}", "{devices=[6,1]0,1,2,3,5,4}", "{devices=[6]<=[6]}",
                              "{devices=[6,1]<=[2,3]T(1,1)}", "{devices=[6,1]<=[99999999999]}",
                              "{devices=[0,1]<=[0]}", "{devices=[6,1]<=[6,]}", "{devices=[6,1"}) {
    EXPECT_THAT(SignatureWithText(refused).status().message(), HasSubstr("mhlo.sharding"))
        << refused;
  }
}

TEST(Hlo, SaysWhatIsWrongAndWhere) {
  const std::string x = Instruction(1, "parameter", S32());
  const std::string at_line = Field(7, Field(3, "net.py") + Numbers(4, {12}));
  const std::string frames = Field(17, Field(1, "train.py") + Field(4, Numbers(1, {1})) +
                                           Field(3, Numbers(1, {1}) + Numbers(3, {7})));
  const std::pair<std::string, const char*> cases[] = {
      {ModuleOf(x + Instruction(9, "bitcast", S32(), {1}, at_line)),
       "net.py:12:0: the HLO instruction bitcast.9: its opcode, `bitcast`, has no meaning"},
      {ModuleOf(x + Instruction(9, "sine", S32(), {1}, Field(7, Numbers(15, {1})))) + frames,
       "train.py:7:0: stablehlo.sine: operand 0 has type tensor<i32>"},
      {ModuleOf(x + Instruction(9, "negate", S32(), {2})), "operand 2 is not defined"},
      {ModuleOf(x + Instruction(9, "copy", S32({2}), {1})), "and its shape says"},
      {ModuleOf(x + Instruction(9, "get-tuple-element", S32(), {1})), "has no element 0"},
      {ModuleOf(x + Instruction(9, "call", S32(), {1}, Numbers(38, {1000}))), "computation 1000"},
      {ModuleOf(x + x), "is another's too"},
      {ModuleOf(x), "has no root"},
      {ModuleOf(Instruction(9, "parameter", S32(), {}, Numbers(9, {1}))), "has no parameter 0"},
      {ModuleOf(Instruction(9, "parameter", Numbers(2, {30}))), "PrimitiveType 30"},
      {ModuleOf(Instruction(9, "constant", S32(), {}, Field(8, Field(1, S32({2}))))),
       "has 0 bytes; tensor<2xi32> takes 8"},
      {TupledModule() + Field(18, Field(1, Numbers(1, {5}))), "names parameter 5"},
      {TupledModule().substr(0, 50), "damaged or cut short"},
  };
  for (const auto& [module, error] : cases) EXPECT_THAT(ErrorOf(module), HasSubstr(error));
}

TEST(Hlo, KeepsToTheLimits) {
  std::string deep = S32();
  for (int i = 0; i < 1000; ++i) deep = Tuple({deep});
  EXPECT_THAT(ErrorOf(ModuleOf(Instruction(9, "parameter", deep))), HasSubstr("the limit is 256"));

  // Each computation has `branches` copies of the one before it.
  const auto chain = [](int length, int branches) {
    const std::string x = Instruction(1, "parameter", S32());
    std::string all = Computation(0, Instruction(9, "parameter", S32()));
    for (int id = 1; id < length; ++id) {
      all += Computation(id, x + Instruction(9, "conditional", S32(), Dims(branches + 1, 1),
                                             Numbers(38, Dims(branches, id - 1))));
    }
    return ModuleOf(Instruction(9, "parameter", S32()), all);
  };
  EXPECT_EQ(ErrorOf(chain(5, 2)), "");
  EXPECT_THAT(ErrorOf(chain(99, 2)), HasSubstr("expand past the limit"));
  EXPECT_THAT(ErrorOf(chain(300, 1)), HasSubstr("the limit is 256"));
}

TEST(Hlo, AnswersDamagedModulesWithAStatus) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::string original = TupledModule();
  for (size_t size = 0; size < original.size(); ++size) {
    EXPECT_FALSE(ReadAndVerify(original.substr(0, size)).ok()) << size;
  }
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = original;
    for (int i = 0; i <= round % 3; ++i) {
      damaged[random() % damaged.size()] = original[random() % original.size()];
    }
    const absl::Status status = ReadAndVerify(damaged);
    ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status) || absl::IsUnimplemented(status));
  }
}

}  // namespace
}  // namespace tenon::hlo
