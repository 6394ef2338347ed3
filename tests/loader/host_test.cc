// Host arrays and their files, and the wrapper, `tenon` and the C example on real devices.
#include "loader/host.h"

#include "loader/tools/elements.h"
#include "loader/tools/npy.h"
#include "tests/loader/scratch.h"
#include "tests/support/every_device.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char kProgram[] = R"(
  func.func @main(%x: tensor<2x3xf32>, %y: tensor<i32>) -> (tensor<2x3xf32>, tensor<i32>) {
    %0 = stablehlo.add %x, %x : tensor<2x3xf32>
    %1 = stablehlo.negate %y : tensor<i32>
    return %0, %1 : tensor<2x3xf32>, tensor<i32>
  })";

std::string BytesOf(const Array& array) { return {array.bytes.begin(), array.bytes.end()}; }

std::string NpyOf(const Array& array) { return tools::NpyHeader(array) + BytesOf(array); }

std::string Npy(const std::string& header, const std::string& data, char format = 1) {
  std::string size(format == 1 ? 2 : 4, '\0');
  size[0] = static_cast<char>(header.size());
  return "\x93NUMPY" + std::string{format, 0} + size + header + data;
}

std::string Header(const std::string& descr, const std::string& shape,
                   const char* fortran = "False") {
  return "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

Outcome Parse(const std::string& file, std::optional<PJRT_Buffer_Type> as = std::nullopt) {
  Array array;
  Outcome outcome = Attempt([&] { array = tools::ParseNpy({file.begin(), file.end()}, as); });
  outcome.arrays = {array};
  return outcome;
}

TEST(Npy, ReadsEveryWayOfStoringAnArray) {
  const Array pair = I16({0x0201, 0x0403});
  const std::pair<std::string, Array> cases[] = {
      {Npy(Header("<i2", "(2,)"), "\1\2\3\4"), pair},
      {Npy(Header("<i2", "(2,)"), "\1\2\3\4", 2), pair},
      {Npy(Header(">i2", "(2L,)"), "\2\1\4\3", 3), pair},
      {Npy(R"({"shape":(2,),"fortran_order":False,"descr":"=i2"})", "\1\2\3\4"), pair},
      {Npy(Header(">c8", "()"), "\1\2\3\4\5\6\7\1"),
       FromBits(C64.type, {0x01020304, 0x05060701}, {})},
      {Npy(Header("|u1", "(2, 3, 2)", "True"), BytesOf(U8({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}))),
       U8({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {2, 3, 2})},
      {Npy(Header(">f8", "(3, 0)", "True"), ""), F64({}, {3, 0})},
      {Npy(Header("|b1", "(1,)"), "\2"), Bools({1})},
      {Npy(Header("<V2", "(1,)"), "\x80\x3f"), BF16({1})},
  };
  for (const auto& [file, array] : cases) {
    EXPECT_THAT(Parse(file), Yields(array));
    EXPECT_THAT(Parse(NpyOf(array)), Yields(array));
    EXPECT_EQ(tools::NpyHeader(array).size() % 64, 0);
  }
  EXPECT_THAT(Parse(NpyOf(I4({-3})), I4.type), Yields(I4({-3})));
}

TEST(Npy, SaysWhyItRefusesAFile) {
  const std::pair<std::string, const char*> cases[] = {
      {"1, 2, 3", "not an .npy file"},
      {Npy("{}", "", 4), "format 4"},
      {Npy("{}", ""), "lacks 'descr'"},
      {Npy("{'descr': [('a', '<f4')]}", ""), "named fields"},
      {Npy("{'descr' '<f4'}", ""), "expected : before"},
      {Npy(Header("|O", "()"), ""), "dtype 'O' is not supported"},
      {Npy(Header("|V1", "()"), "a"), "f8E4M3FN:FILE"},
      {Npy(Header("<f4", "(2,)"), "abcd"), "holds 4 bytes, but its shape needs 8"},
      {Npy(Header("<f4", "(-1,)"), ""), "negative"},
      {Npy(Header("<f4", "(4294967296, 4294967296)"), ""), "does not fit in 64 bits"},
  };
  for (const auto& [file, message] : cases) {
    EXPECT_THAT(Parse(file), Fails(PJRT_Error_Code_INVALID_ARGUMENT, message));
  }
  const std::string whole = NpyOf(F32({1}));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(Parse(whole.substr(0, size)), Fails(PJRT_Error_Code_INVALID_ARGUMENT));
  }
  EXPECT_THAT(Parse(whole, BF16.type), Fails(PJRT_Error_Code_INVALID_ARGUMENT, "differ in size"));
}

TEST(Elements, PrintTheValuesOfTheirEncodings) {
  const std::pair<Array, const char*> cases[] = {
      {Bools({0, 1}), "[false, true]"},
      {I4({-8, 7}), "[-8, 7]"},
      {U64.Scalar(UINT64_MAX), "18446744073709551615"},
      {F32({0.1, -0.0, -kInf, kNan}, {2, 2}), "[[0.1, -0],\n [-inf, nan]]"},
      {F64({5e-324}), "[5e-324]"},
      {C64({{1, -2}}), "[(1, -2)]"},
      {FromBits(F16.type, {0x7bff, 0x0001, 0xfc00}), "[65504, 5.9604645e-08, -inf]"},
      {FromBits(F8E4M3FN.type, {0x7e, 0x7f}), "[448, nan]"},
      {FromBits(F8E5M2FNUZ.type, {0x7f, 0x80}), "[57344, nan]"},
      {FromBits(F8E8M0FNU.type, {126, 255}), "[0.5, nan]"},
      {FromBits(F4E2M1FN.type, {1, 15}), "[0.5, -6]"},
      {I8({}, {2, 0}), "[]"},
      {I8({1, 2, 3, 4, 5, 6, 7, 8}), "[1, 2, 3, ..., 6, 7, 8]"},
  };
  for (const auto& [array, text] : cases) EXPECT_EQ(tools::FormatValues(array, 7), text);
}

TEST(TestSupport, RoundsFloatsAsTheHardwareDoes) {
  for (double value : {0.1, -1e-45, 7e-46, 1e-39, 1 + 0x1p-24, 1 + 0x3p-24, 2 - 0x1p-30, kInf}) {
    EXPECT_EQ(F32({value}).bytes, Array::Of<float>({static_cast<float>(value)}).bytes) << value;
  }
  EXPECT_EQ(ToDoubles(F16({65519, 65520})), (std::vector<double>{65504, kInf}));
  EXPECT_EQ(ToDoubles(F8E8M0FNU({0x1p-127, 4})), (std::vector<double>{0x1p-127, 4}));
  EXPECT_THROW(F8E4M3FN({500}), std::invalid_argument);
}

TEST(TestSupport, MatchersRejectWhatDiffers) {
  const Outcome outcome = {{F32({0, kNan, 1})}};
  EXPECT_THAT(outcome, Yields(FromBits(F32.type, {0, 0xffc00001, 0x3f800000})));
  EXPECT_THAT(outcome, YieldsNear({.ulps = 2}, F32({-0.0, kNan, 1 + 0x2p-23})));
  EXPECT_THAT(outcome, YieldsNear({.relative = 0.1}, F32({0, kNan, 1.1})));
  for (const auto& matcher : {
           Yields(),
           Yields(F32({-0.0, kNan, 1})),
           Yields(F32({0, kNan, 1}, {3, 1})),
           Yields(F64({0, kNan, 1})),
           YieldsNear({.ulps = 2}, F32({0, kNan, 1 + 0x3p-23})),
           YieldsNear({.absolute = 1}, F32({0, 0, 1})),
           YieldsNear({.relative = 1}, F32({0, kNan, kInf})),
           Fails(PJRT_Error_Code_INTERNAL),
       }) {
    EXPECT_THAT(outcome, Not(matcher));
  }
}

TEST_P(EveryDevice, WrapperHandlesOutliveTheirClient) {
  std::optional<host::Client> owner = NewClient();
  const host::Executable executable = owner->Compile(kProgram);
  const host::Buffer x = owner->Upload(Array::Of<float>({1, 2, 3, 4, 5, 6}, {2, 3}));
  const host::Buffer y = owner->Upload(Array::Of<int32_t>({7}, {}));
  owner.reset();
  const std::vector<host::Buffer> results = executable.Run(executable.Run({x, y}));
  EXPECT_EQ(results[0].Download().Values<float>(), (std::vector<float>{4, 8, 12, 16, 20, 24}));
  EXPECT_EQ(results[1].Download().Values<int32_t>(), std::vector<int32_t>{7});
  EXPECT_THROW(results[1].Download().Values<float>(), host::Error);
  EXPECT_THROW(executable.Run({x}), host::Error);
}

// A folder with a program and its inputs, from which only the plugin under test is found.
class Workspace : public Scratch {
 public:
  Workspace() {
    SetVariable("TENON_PLUGIN_PATH", EveryDevice::plugin_path());
    Write("p.mlir", kProgram);
    Write("bad.mlir", "func.func @main() {\n  nonsense\n}");
    Write("x.npy", NpyOf(F32({1, 2, 3, 4, 5, 6.25}, {2, 3})));
    Write("y.npy", NpyOf(I32.Scalar(7)));
  }
};

TEST_P(EveryDevice, TenonPrintsTheResultsThatItDoesNotSave) {
  const Workspace workspace;
  const std::string second = "result 1: tensor<i32>\n-7\n";
  EXPECT_EQ(workspace.Run(TENON_TOOL, "run --input x.npy --input y.npy - <p.mlir").out,
            "result 0: tensor<2x3xf32>\n[[2, 4, 6],\n [8, 10, 12.5]]\n" + second);
  const Exit exit =
      workspace.Run(TENON_TOOL, "run p.mlir -i x.npy -i i32:y.npy -o z.npy --platform " +
                                    client().platform_name());
  EXPECT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(exit.out, second);
  EXPECT_THAT(Parse(workspace.Read("z.npy")), Yields(F32({2, 4, 6, 8, 10, 12.5}, {2, 3})));
  EXPECT_EQ(workspace.Run(TENON_TOOL, "check p.mlir").out,
            "p.mlir: compiles for " + client().platform_name() + "\n");
}

TEST_P(EveryDevice, TenonNamesTheFileAtFault) {
  const Workspace workspace;
  std::filesystem::resize_file("y.npy", 130);
  workspace.Write("huge.mlir", "");
  std::filesystem::resize_file("huge.mlir", (uint64_t{2} << 30) + 1);
  workspace.Write("w.npy", NpyOf(I32.Scalar(7)));
  const std::pair<const char*, const char*> cases[] = {
      {"check absent.mlir", "cannot read absent.mlir: No such file"},
      {"check .", "cannot read .: Is a directory"},
      {"check huge.mlir", "huge.mlir is larger than the limit of 2048 MiB"},
      {"check bad.mlir", "bad.mlir:"},
      {"check p.mlir --platform abacus", "no plugin is named 'abacus'"},
      {"run p.mlir -i x.npy", "argument"},
      {"run p.mlir -i w.npy -i x.npy", "argument 0"},
      {"run p.mlir -i x.npy -i y.npy", "y.npy: the array holds 2 bytes"},
      {"run p.mlir -i x.npy -i w.npy -o a -o b -o c", "no result for --output c"},
      {"run p.mlir -i x.npy -i w.npy -o absent/a", "cannot write absent/a"},
  };
  for (const auto& [arguments, message] : cases) {
    const Exit exit = workspace.Run(TENON_TOOL, arguments);
    EXPECT_EQ(exit.status, 1) << arguments;
    EXPECT_EQ(exit.out, "") << arguments;
    EXPECT_THAT(exit.err, HasSubstr(message));
  }
}

TEST_P(EveryDevice, NamesFromAProgramStayText) {
  Workspace workspace;
  const auto named = [](const std::string& op) {
    return R"(module @"../../up \1B[31m\0A.entry evil" {
      func.func @main(%x: tensor<f32>) -> tensor<f32> {
        %y = func.call @"evil\22; }"(%x) : (tensor<f32>) -> tensor<f32>
        return %y : tensor<f32>
      }
      func.func private @"evil\22; }"(%x: tensor<f32>) -> tensor<f32> {
        %y = stablehlo.)" +
           op + R"( %x : tensor<f32> loc("evil\1B]0;title\07.py":1:2)
        return %y : tensor<f32>
      }})";
  };
  workspace.Write("good.mlir", named("abs"));
  workspace.Write("bad.mlir", named("popcnt"));
  workspace.SetVariable("TENON_DUMP_DIR", workspace.Path("dumps/inner"));
  ASSERT_EQ(workspace.Run(TENON_TOOL, "check good.mlir").status, 0);
  const std::string folder = "dumps/inner/______up___31m__entry_evil.0/";
  const std::string code = workspace.Read(folder + "object-0.o") +
                           workspace.Read(folder + "object-0.ptx") +
                           workspace.Read(folder + "object-0.spv");
  EXPECT_NE(code, "");
  EXPECT_THAT(code, Not(HasSubstr("evil")));

  const std::string message = workspace.Run(TENON_TOOL, "check bad.mlir").err;
  EXPECT_THAT(message, HasSubstr("evil\\x1b]0;title\\x07.py:1:2"));
}

TEST_P(EveryDevice, AHostMayUnloadThePluginWithWorkInFlight) {
  const Workspace workspace;
  const Exit exit =
      workspace.Run(UNLOADING_HOST, "'" + host::Discover().plugins[0].library_path + "'");
  EXPECT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(exit.out, "done\n");
}

TEST_P(EveryDevice, RunsTheCExample) {
  const Exit exit = Workspace().Run(EXAMPLE_HOST);
  EXPECT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(exit.out, "1 4 9 16\n");
}

}  // namespace
}  // namespace tenon::test
