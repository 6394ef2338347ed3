// The PTX target, and with it all that the two GPU targets share.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/compiler/codegen/generate.h"
#include "core/compiler/codegen/gpu_passes.h"
#include "core/runtime/gpu/driver_calls.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "plugins/cuda/ptx_target.h"
#include "tests/gpu_code/kernels.h"

// The simulated driver's.
extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxPushCurrent_v2(void* context);
int cuModuleLoadDataEx(void** module, const char* text, unsigned count, int* options,
                       void** values);
}

namespace tenon {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using enum ScalarType;

template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return std::string(result.status().message());
}

std::string PtxOf(const Kernel& kernel, int compute_capability = 90, int driver_version = 0) {
  const auto ptx = CompileOne(kernel, PtxTarget(compute_capability, driver_version));
  return ptx.ok() ? *ptx : ErrorOf(ptx);
}

int Count(const std::string& text, absl::string_view part) {
  const std::vector<absl::string_view> between = absl::StrSplit(text, part);
  return static_cast<int>(between.size()) - 1;
}

TEST(PtxTarget, IsTheNewestThatGpuAndDriverTake) {
  const struct {
    int compute_capability;
    int driver_version;
    const char* header;
  } cases[] = {
      {53, 10020, ".version 6.0\n.target sm_50"},  {62, 10020, ".version 6.0\n.target sm_60"},
      {72, 11040, ".version 6.0\n.target sm_70"},  {87, 11040, ".version 7.0\n.target sm_80"},
      {90, 11070, ".version 7.0\n.target sm_80"},  {90, 0, ".version 7.8\n.target sm_90"},
      {250, 20000, ".version 7.8\n.target sm_90"},
  };
  for (const auto& at : cases) {
    EXPECT_THAT(PtxOf(KernelWriter().kernel, at.compute_capability, at.driver_version),
                HasSubstr(at.header));
  }
}

TEST(PtxTarget, SaysWhatIsTooOld) {
  EXPECT_THAT(ErrorOf(PtxTarget(37, 11040)), AllOf(HasSubstr("sm_37"), HasSubstr("sm_50")));
  EXPECT_THAT(ErrorOf(PtxTarget(61, 8000)), AllOf(HasSubstr("CUDA 8.0"), HasSubstr("Update")));
}

class EveryBaseline : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    auto objects = GenerateCode(EveryOperation(), PtxTarget(GetParam(), 0).value(), 1);
    ASSERT_EQ(ErrorOf(objects), "");
    objects_ = *std::move(objects);
  }

  std::vector<std::string> objects_;
};

INSTANTIATE_TEST_SUITE_P(, EveryBaseline, testing::Values(50, 60, 70, 80, 90),
                         testing::PrintToStringParamName());

TEST_P(EveryBaseline, IsExactAndSelfContained) {
  for (const std::string& ptx : objects_) {
    for (const char* word : {".approx", ".ftz", ".full", ".local", ".extern", ".func", "call."}) {
      EXPECT_EQ(Count(ptx, word), 0) << word;
    }
  }
}

TEST_P(EveryBaseline, PleasesPtxas) {
  const char* ptxas = std::getenv("TENON_TEST_PTXAS");
  if (ptxas == nullptr) GTEST_SKIP() << "ptxas is not installed";
  // Every ptxas from CUDA 11.8 to 13 knows this GPU.
  const std::string command = absl::StrCat("'", ptxas, "' -O0 -arch=sm_90 -o /dev/null /dev/stdin");
  for (const std::string& ptx : objects_) {
    FILE* input = popen(command.c_str(), "w");  // NOLINT(bugprone-command-processor)
    ASSERT_NE(input, nullptr);
    EXPECT_EQ(std::fwrite(ptx.data(), 1, ptx.size(), input), ptx.size());
    EXPECT_EQ(pclose(input), 0);
  }
}

TEST_P(EveryBaseline, IsKnownToTheSimulator) {
  void* context = nullptr;
  ASSERT_EQ(cuInit(0), 0);
  ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), 0);
  ASSERT_EQ(cuCtxPushCurrent_v2(context), 0);
  for (const std::string& ptx : objects_) {
    void* module = nullptr;
    char log[512] = "";
    int options[] = {gpu::kJitErrorLog, gpu::kJitErrorLogBytes};
    void* values[] = {log,
                      reinterpret_cast<void*>(sizeof log)};  // NOLINT(performance-no-int-to-ptr)
    EXPECT_EQ(cuModuleLoadDataEx(&module, ptx.c_str(), 2, options, values), 0) << log;
  }
}

TEST(Ptx, MovesVectorsAsWideAsTheirAlignment) {
  const auto loads = [](int lanes, int alignment) {
    KernelWriter writer;
    writer.Store(writer.Load({kF32, lanes}, alignment));
    const std::string ptx = PtxOf(writer.kernel);
    return std::tuple(Count(ptx, "ld.global"), Count(ptx, "ld.global.v4"));
  };
  EXPECT_EQ(loads(4, 64), std::tuple(1, 1));
  EXPECT_EQ(loads(4, 8), std::tuple(2, 0));
  EXPECT_EQ(loads(4, 0), std::tuple(4, 0));
  EXPECT_EQ(loads(3, 16), std::tuple(2, 0)) << "the fourth element may lie outside the buffer";
}

TEST(Ptx, AddsFloatsAtomicallyWithoutFlushing) {
  const auto add = [](ScalarType type, int64_t bits, int compute_capability) {
    KernelWriter writer;
    const Value addend = writer.Add({Operation::kConstant, {type}, {}, bits});
    writer.Add({Operation::kAtomic, {}, {writer.output, addend}, 0, Opcode::kAdd});
    return PtxOf(writer.kernel, compute_capability);
  };
  const auto is_native = AllOf(ContainsRegex("\\.add\\.f(32|64)"), Not(HasSubstr(".cas.")));
  const auto is_loop = AllOf(Not(ContainsRegex("\\.add\\.f(32|64)")), HasSubstr(".cas."));
  constexpr int64_t kMinExact = (127 - 101) << 23;
  EXPECT_THAT(add(kF32, kMinExact, 90), is_native);
  EXPECT_THAT(add(kF32, kMinExact - 1, 90), is_loop);
  EXPECT_THAT(add(kF64, 1, 60), is_native);
  EXPECT_THAT(add(kF64, 1, 50), is_loop);
}

TEST(Ptx, ChangesOnlyTheSignOfANan) {
  for (ValueType type : {ValueType{kF32}, ValueType{kF32, 4}, ValueType{kF64}}) {
    KernelWriter writer;
    for (Opcode opcode : {Opcode::kNeg, Opcode::kAbs}) {
      writer.Store(writer.Add({Operation::kCompute, type, {writer.Load(type, 16)}, 0, opcode}), 16);
    }
    EXPECT_THAT(PtxOf(writer.kernel),
                AllOf(HasSubstr("xor.b"), Not(ContainsRegex("(neg|abs)\\.f"))));
  }
}

TEST(Ptx, ChangesNoSignIn16Bits) {
  for (ValueType type : {ValueType{kI16}, ValueType{kI16, 8}}) {
    KernelWriter writer;
    for (Opcode opcode : {Opcode::kNeg, Opcode::kAbs}) {
      writer.Store(writer.Add({Operation::kCompute, type, {writer.Load(type, 16)}, 0, opcode}), 16);
    }
    EXPECT_THAT(PtxOf(writer.kernel), AllOf(HasSubstr("abs.s32"), HasSubstr("neg.s32"),
                                            Not(ContainsRegex("(neg|abs|sub)\\.s16"))));
  }
}

TEST(GpuKernel, IsRefusedBeyondALaunchLimit) {
  EXPECT_THAT(PtxOf({.arguments = 480, .tasks = 7}), HasSubstr("_param_479"));
  EXPECT_THAT(PtxOf({.arguments = 481}), HasSubstr("481 buffers"));
  EXPECT_THAT(PtxOf({.threads = 1025}), HasSubstr("1025 threads in a block"));
  EXPECT_THAT(PtxOf({.scratch_bytes = 49153}), HasSubstr("49153 bytes of shared memory"));
  EXPECT_THAT(PtxOf({.tasks = int64_t{1} << 31}), HasSubstr("2147483648 blocks"));
  EXPECT_THAT(PtxOf({.tasks = 1 << 22, .threads = 1024}), HasSubstr("4294967296 threads"));
}

TEST(GpuKernel, IsRefusedWithAnOperationOfTheCpu) {
  KernelWriter writer;
  writer.Add({Operation::kCopy, {}, {writer.output, writer.input}, 8});
  EXPECT_THAT(PtxOf(writer.kernel), HasSubstr("another kind of device"));
}

TEST(AllowList, RefusesWhatBackEndsGetWrong) {
  const auto check = [](const char* instruction) {
    llvm::LLVMContext context;
    llvm::SMDiagnostic error;
    const std::string text = absl::StrCat(
        "declare float @llvm.sqrt.f32(float) declare float @llvm.sin.f32(float) "
        "declare float @sinf(float) define void @k(float %x, i128 %i) { %y = ",
        instruction, " ret void }");
    const auto module = llvm::parseAssemblyString(text, error, context);
    return module ? CheckAllowList(*module, "llvm.nvvm.").ToString() : error.getMessage().str();
  };
  EXPECT_EQ(check("call float @llvm.sqrt.f32(float %x)"), "OK");
  for (const char* instruction :
       {"frem float %x, %x", "call float @llvm.sin.f32(float %x)", "call float @sinf(float %x)",
        "sitofp i128 %i to float", "fpext float %x to fp128", "alloca float"}) {
    EXPECT_THAT(check(instruction), AllOf(HasSubstr("not allowed"), HasSubstr(instruction)));
  }
}

TEST(Llvm, FailsWithoutEndingTheProcess) {
  KernelWriter writer;
  writer.Store(writer.Add({Operation::kWarpShuffle, {kI32}, {writer.Load({kI32})}, 1}));
  Target without_shuffles = PtxTarget(50, 0).value();
  without_shuffles.features = "+ptx42";
  EXPECT_THAT(ErrorOf(CompileOne(writer.kernel, without_shuffles)), HasSubstr("LLVM failed"));
  EXPECT_THAT(PtxOf(writer.kernel, 50), HasSubstr("shfl.sync.bfly"));
}

}  // namespace
}  // namespace tenon
