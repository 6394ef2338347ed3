#include "core/compiler/stablehlo/read.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/op_table.h"
#include "core/compiler/stablehlo/print.h"
#include "core/compiler/stablehlo/verify.h"
#include "tests/stablehlo/helpers.h"

namespace tenon::hlo {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Program(absl::string_view name) {
  return ReadFile(absl::StrCat("tests/stablehlo/programs/", name));
}

Module MustRead(absl::string_view program) {
  absl::StatusOr<Module> module = Read(program);
  EXPECT_EQ(module.status(), absl::OkStatus());
  return module.ok() ? *std::move(module) : Module();
}

std::string ErrorOf(absl::string_view program) {
  return std::string(ReadAndVerify(program).message());
}

std::string Main(absl::string_view body) {
  return absl::StrCat("func.func @main(%x: tensor<f32>, %p: tensor<i1>) {\n", body, "\nreturn }");
}

std::string Repeat(absl::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) absl::StrAppend(&all, text);
  return all;
}

TEST(OpTable, ListsAttributesInTheOrderOfBytecode) {
  for (const OpInfo& op : AllOps()) {
    EXPECT_EQ(FindOp(OpKindNamed(op.name)), &op);
    EXPECT_TRUE(std::ranges::is_sorted(op.attributes, {}, &AttributeInfo::name)) << op.name;
  }
}

TEST(Bytecode, GivesTheSameModuleAsItsText) {
  for (std::string name : {"classic.0.9.0", "classic.0.10.0", "classic.0.12.0", "classic.0.14.0",
                           "classic.1.25.0", "modern.1.25.0"}) {
    SCOPED_TRACE(name);
    Module artifact = MustRead(Program(name + ".mlirbc"));
    EXPECT_EQ(Difference(artifact, MustRead(Program(name.substr(0, name.find('.')) + ".mlir"))),
              "");
    EXPECT_EQ(Verify(artifact), absl::OkStatus());
  }
}

TEST(Read, FlattensStructsAndSuppliesDefaults) {
  const std::string classic = Print(MustRead(Program("classic.mlir")));
  const std::string modern = Print(MustRead(Program("modern.mlir")));
  for (const char* expected : {
           "module @classic {mhlo.num_replicas = 1}",
           "%0: tensor<2x3xf32> {tf.aliasing_output = 0}",
           "dense<1, 0, 1, 1, 0, 0, 0, 0, 1> : tensor<9xi1>",
           "dense<(1, -2.5), (inf, 0)>",
           "lhs_batching_dimensions = [], lhs_contracting_dimensions = [1]",
           "kernel_output_feature_dimension = 0, kernel_spatial_dimensions = [1]",
           "lhs_dilation = [1]",
           "output_spatial_dimensions = [2], padding = [1, 2]",
           "{exponent_bits = 5, mantissa_bits = 10}",
           "{dimension = -1, is_stable = false}",
           "channel_id = 5",
           R"(lhs_precision_type = "tf32", num_primitive_operations = 3)",
           "{k = -3, scale = 0.100098}",
           R"({name = "a", sub_axis = {pre_size = 1, size = 2}}], closed = false, priority = 1})",
       }) {
    EXPECT_THAT(classic + modern, HasSubstr(expected));
  }
}

TEST(Read, LocatesAnOpAtItsInnermostFrame) {
  for (const char* name : {"classic.mlir", "classic.0.9.0.mlirbc", "classic.1.25.0.mlirbc"}) {
    const Module module = MustRead(Program(name));
    ASSERT_NE(module.Find("halve"), nullptr);
    EXPECT_EQ(Describe(module.Find("halve")->body.ops[1]), "model.py:12:7: stablehlo.multiply");
  }
}

TEST(Text, ResolvesLocationsDefinedLaterAndFallsBackOnItsOwnLines) {
  const std::string bad = "  %y = stablehlo.not %x : tensor<f32> ";
  EXPECT_THAT(ErrorOf(Main(bad)), HasSubstr("line 2:3: stablehlo.not"));
  EXPECT_THAT(ErrorOf(Main(bad + "loc(#a)") + "#a = loc(#a)"), HasSubstr("line 2:3"));
  EXPECT_THAT(ErrorOf(Main(bad + "loc(#a)") + R"(
                #b = loc("f.py":8:2 to :9)
                #a = loc("jit(f)/not"(callsite(fused[unknown, #b] at "g.py":1:1))))"),
              HasSubstr("f.py:8:2: stablehlo.not"));
}

TEST(Text, IgnoresByteOrderMarksLineEndingsAndComments) {
  const std::string plain = Program("classic.mlir");
  const std::string dressed = "\xEF\xBB\xBF" + absl::StrReplaceAll(plain, {{"\n", " // \"{<\r\n"}});
  EXPECT_EQ(Difference(MustRead(plain), MustRead(dressed)), "");
}

TEST(Text, ReadsTheGenericFormOfEverything) {
  const Module generic = MustRead(R"(
    !v = tensor<2xsi32>
    #axes = dense<0> : tensor<1xi64>
    "builtin.module"() <{sym_name = "m"}> ({
      "func.func"() <{function_type = (!v) -> (!v, !v), sym_name = "main", arg_attrs = [{a}]}> ({
      ^bb0(%x: !v):
        %y = "stablehlo.reverse"(%x) {dimensions = #axes} : (!v) -> !v
        %p, %q = "stablehlo.optimization_barrier"(%x, %y) : (!v, !v) -> (!v, !v)
        "func.return"(%q, %p) : (!v, !v) -> ()
      }) : () -> ()
    }) : () -> ())");
  const Module pretty = MustRead(R"(
    module @m {
      func.func @main(%x: tensor<2xi32> {a = true}) -> (tensor<2xi32>, tensor<2xi32>) {
        %y = stablehlo.reverse %x, dims = [0] : tensor<2xi32>
        %b:2 = stablehlo.optimization_barrier %x, %y : tensor<2xi32>, tensor<2xi32>
        return %b#1, %b#0 : tensor<2xi32>, tensor<2xi32>
      }
    })");
  EXPECT_EQ(Difference(generic, pretty), "");
}

TEST(Text, EncodesConstants) {
  const std::pair<const char*, const char*> cases[] = {
      {"dense<[255, -128, 0x10]> : tensor<3xi8>", "ff8010"},
      {"dense<[1, -2]> : tensor<2xi4>", "010e"},
      {"dense<18446744073709551615> : tensor<ui64>", "ffffffffffffffff"},
      {"dense<[[7, 7], [7, 7]]> : tensor<2x2xui8>", "07"},
      {"dense<1> : tensor<0x3xi32>", ""},
      {"dense<[-0.0, 1., 0x7FC00001]> : tensor<3xf32>", "000000800000803f0100c07f"},
      {"dense<[65519.9, 65520.0, 3.0e-8, 2.9e-8]> : tensor<4xf16>", "ff7b007c01000000"},
      {"dense<[1.00390625, 1.01171875]> : tensor<2xbf16>", "803f823f"},
      {"dense<[1.0e999, 4.9e-324]> : tensor<2xf64>", "000000000000f07f0100000000000000"},
      {"dense<[448.0, 500.0]> : tensor<2xf8E4M3FN>", "7e7f"},
      {"dense<[-0.0, -1.0, 999.0]> : tensor<3xf8E4M3FNUZ>", "00c080"},
      {"dense<[0.25, -99.0]> : tensor<2xf4E2M1FN>", "000f"},
      {"dense<[0.0, 1.0, 3.0]> : tensor<3xf8E8M0FNU>", "007f81"},
      {"dense<\"0x0102\"> : tensor<5xi16>", "0102"},
      {"dense<\"0x010001\"> : tensor<3xi1>", "010001"},
      {"dense<\"0x05\"> : tensor<3xi1>", "010001"},
      {"dense<\"0x01\"> : tensor<3xi1>", "01"},
  };
  for (const auto& [constant, bytes] : cases) {
    const Module module = MustRead(Main(absl::StrCat("%c = stablehlo.constant ", constant)));
    ASSERT_EQ(module.functions.size(), 1) << constant;
    const Literal& literal = module.functions[0].body.ops[0].attributes.Tensor("value");
    EXPECT_EQ(absl::BytesToHexString(*literal.bytes), bytes) << constant;
  }
}

TEST(Literal, EveryNarrowFloatSurvivesDecodingAndEncoding) {
  for (const ElementInfo& info : AllElementTypes()) {
    if (info.kind != ElementKind::kFloat || info.bits > 16) continue;
    for (uint64_t bits = 0; bits < uint64_t{1} << info.bits; ++bits) {
      const double value = DecodeFloat(info.type, bits);
      if (std::isnan(value)) continue;
      ASSERT_EQ(EncodeFloat(info.type, value), bits) << info.name;
    }
  }
}

TEST(Text, SaysWhatIsWrongAndWhere) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "expected a module or a function, found the end"},
      {"HloModule m", "send StableHLO"},
      {"\x89PNG", "found `\\x89PNG`"},
      {"module {", "expected `}`"},
      {Main("") + Main(""), "@main is defined twice"},
      {"func.func @main() { %x = stablehlo.replica_id : tensor<ui32> }", "must end with a return"},
      {Main("return\nreturn"), "it follows a return"},
      {Main("%y = stablehlo.abs %z : tensor<f32>"), "line 2:20: %z is not defined"},
      {Main("%y = stablehlo.abs %x#1 : tensor<f32>"), "%x has no value #1"},
      {Main("%x = stablehlo.abs %x : tensor<f32>"), "defined twice"},
      {Main("%y:2 = stablehlo.abs %x : tensor<f32>"), "1 results and names for 2"},
      {Main("%y = stablehlo.abs %x : tensor<f64>"), "has type tensor<f32>, and is written here as"},
      {Main("%y = stablehlo.abs %x, dims = [] : tensor<f32>"), "stablehlo.abs has no `dims`"},
      {Main("%y = stablehlo.frob %x : tensor<f32>"), "stablehlo.frob: Tenon does not know this op"},
      {Main("\"my.frob\"() : () -> ()"), "my.frob: Tenon does not know this op"},
      {Main("%y = stablehlo.constant dense<256> : tensor<i8>"), "a number of type i8, found `256"},
      {Main("%y = stablehlo.constant dense<-1> : tensor<ui8>"), "a number of type ui8"},
      {Main("%y = stablehlo.constant dense<1> : tensor<f32>"), "with a decimal point"},
      {Main("%y = stablehlo.constant dense<[1]> : tensor<2xi8>"), "has 1 elements, and axis 0"},
      {Main("%y = stablehlo.constant dense<\"0x000000\"> : tensor<2xi8>"),
       "has 3 bytes; expected 2"},
      {Main("%y = stablehlo.constant dense<\"0xZZ\"> : tensor<i8>"), "hexadecimal digits"},
      {Main("%y = stablehlo.abs %x {a = \"b} : tensor<f32>"), "no closing quote"},
  };
  for (const auto& [program, error] : cases) EXPECT_THAT(ErrorOf(program), HasSubstr(error));
}

TEST(Limits, AreRefusedByName) {
  const auto nested_regions = [](int depth) {
    return Main(Repeat("\"stablehlo.if\"(%p) ({", depth) +
                Repeat("stablehlo.return}, {stablehlo.return}) : (tensor<i1>) -> ()\n", depth));
  };
  EXPECT_EQ(ErrorOf(nested_regions(kMaxNestingDepth)), "");
  EXPECT_THAT(ErrorOf(nested_regions(kMaxNestingDepth + 1)), HasSubstr("the limit is 256"));
  for (const char* opening : {"[", "{a = ", "tuple<", "(", "tensor<", "#stablehlo.s<a = "}) {
    EXPECT_THAT(ErrorOf("#a = " + Repeat(opening, 100'000)), HasSubstr("the limit is 256"));
  }
  EXPECT_THAT(ErrorOf("!a = tensor<" + Repeat("1x", 65) + "f32>"), HasSubstr("the limit is 64"));
}

TEST(Limits, HoldThroughAliases) {
  const auto chain = [](absl::string_view first, absl::string_view link, int length) {
    std::string text(first);
    for (int i = 0; i < length; ++i) {
      text += absl::StrReplaceAll(link, {{"NEW", absl::StrCat(i + 1)}, {"OLD", absl::StrCat(i)}});
    }
    return text;
  };
  EXPECT_THAT(ErrorOf(chain("#a0 = 1\n", "#aNEW = [#aOLD]\n", 999)), HasSubstr("the limit is 256"));
  EXPECT_THAT(ErrorOf(chain("!a0 = i1\n", "!aNEW = tuple<!aOLD, !aOLD>\n", 99)),
              HasSubstr("expand past the limit"));
  // Attributes are shared, so this one of 2^99 numbers is harmless.
  const Module module = MustRead(chain("#a0 = 1\n", "#aNEW = [#aOLD, #aOLD]\n", 99) +
                                 Main("%y = stablehlo.abs %x {a = #a99} : tensor<f32>"));
  EXPECT_LT(Print(module).size(), 10'000);
}

TEST(Print, ElidesLargeConstants) {
  const std::string text = Print(MustRead(
      Main("%c = stablehlo.constant dense<[" + Repeat("77, ", 99) + "0]> : tensor<100xi32>")));
  EXPECT_THAT(text, HasSubstr("dense<...> : tensor<100xi32>"));
  EXPECT_THAT(text, Not(HasSubstr("77")));
}

TEST(Bytecode, RefusesEveryTruncationAndANewerFormat) {
  std::string bytes = Program("modern.1.25.0.mlirbc");
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(ReadAndVerify(bytes.substr(0, size)).ok()) << size;
  }
  bytes[4] = 7 << 1 | 1;
  EXPECT_THAT(ErrorOf(bytes), HasSubstr("format version 7"));
}

TEST(Bytecode, NamesAnOpVersionThatItDoesNotKnow) {
  const std::string bytes =
      absl::StrReplaceAll(Program("modern.1.25.0.mlirbc"), {{"fma_v1", "fma_v2"}});
  EXPECT_THAT(ErrorOf(bytes), HasSubstr("vhlo.fma_v2: Tenon does not know this op"));
}

TEST(Read, AnswersDamagedProgramsWithAStatus) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const char* name : {"classic.mlir", "modern.mlir", "classic.0.9.0.mlirbc",
                           "classic.1.25.0.mlirbc", "modern.1.25.0.mlirbc"}) {
    const std::string original = Program(name);
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
      std::string damaged = original;
      for (int i = 0; i <= round % 3; ++i) {
        damaged[random() % damaged.size()] = original[random() % original.size()];
      }
      const absl::Status status = ReadAndVerify(damaged);
      ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status) || absl::IsUnimplemented(status));
      refused += status.ok() ? 0 : 1;
    }
    EXPECT_GT(refused, 500) << name;
  }
}

}  // namespace
}  // namespace tenon::hlo
