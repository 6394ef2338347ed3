// What the CPU plugin would generate on Apple Silicon. Nothing here runs it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "absl/strings/str_replace.h"
#include "core/compiler/codegen/object_file.h"
#include "core/compiler/compile.h"
#include "llvm-c/Core.h"
#include "llvm-c/Object.h"
#include "llvm-c/Target.h"

namespace tenon {
namespace {

// Each op is one that a back end might leave to a library. The loop copies and calls a routine.
constexpr absl::string_view kProgram = R"(
  func.func @main(%x: $M, %start: $S) -> ($M, $M, tensor<600x600xbf16>, tensor<600x600xf16>) {
    %sin = stablehlo.sine %x : $M
    %cos = stablehlo.cosine %x : $M
    %power = stablehlo.power %sin, %cos : $M
    %rest = stablehlo.remainder %power, %x : $M
    %round = stablehlo.round_nearest_even %rest : $M
    %product = stablehlo.dot_general %round, %x, contracting_dims = [1] x [0] : ($M, $M) -> $M
    %sorted = "stablehlo.sort"(%product) ({
      ^bb0(%a: $S, %b: $S):
        %less = stablehlo.compare LT, %a, %b : ($S, $S) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
    }) {dimension = 1 : i64} : ($M) -> $M
    %zeros = stablehlo.constant dense<0.0> : $M
    %end:3 = stablehlo.while(%i = %start, %a = %sorted, %b = %zeros) : $S, $M, $M
    cond {
      %more = stablehlo.compare GT, %i, %start : ($S, $S) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %next = stablehlo.log %i : $S
      stablehlo.return %next, %b, %a : $S, $M, $M
    }
    %brain = stablehlo.convert %x : ($M) -> tensor<600x600xbf16>
    %half = stablehlo.convert %x : ($M) -> tensor<600x600xf16>
    return %end#1, %end#2, %brain, %half : $M, $M, tensor<600x600xbf16>, tensor<600x600xf16>
  })";

struct Symbols {
  std::set<std::string> defined;
  std::set<std::string> used;
};

void ReadMachO(const std::string& object, Symbols& symbols) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "");
  char* error = nullptr;
  LLVMBinaryRef binary = LLVMCreateBinary(buffer, nullptr, &error);
  ASSERT_NE(binary, nullptr) << error;
  EXPECT_EQ(LLVMBinaryGetType(binary), LLVMBinaryTypeMachO64L);
  LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
  LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
  for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
    LLVMMoveToContainingSection(section, symbol);
    const bool is_import = LLVMObjectFileIsSectionIteratorAtEnd(binary, section);
    (is_import ? symbols.used : symbols.defined).insert(LLVMGetSymbolName(symbol));
  }
  LLVMDisposeSymbolIterator(symbol);
  LLVMDisposeSectionIterator(section);
  LLVMDisposeBinary(binary);
  LLVMDisposeMemoryBuffer(buffer);
}

TEST(MachO, KernelsImportOnlyWhatThePluginSupplies) {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  const Target target = {.generator = std::make_shared<LlvmGenerator>(),
                         .triple = "arm64-apple-darwin23.0.0",
                         .cpu = "apple-m1",
                         .vector_registers = 32,
                         .has_fma = true};
  for (const std::string type : {"f32", "f64"}) {
    const std::string program = absl::StrReplaceAll(
        kProgram, {{"$M", "tensor<600x600x" + type + ">"}, {"$S", "tensor<" + type + ">"}});
    const absl::StatusOr<Plan> plan = Compile(program, target, {});
    ASSERT_TRUE(plan.ok()) << plan.status();
    Symbols symbols;
    for (const std::string& object : plan->objects) {
      ReadMachO(object, symbols);
      // The JIT would have to register such tables with the system.
      EXPECT_THAT(object, Not(testing::HasSubstr("__compact_unwind")));
    }
    for (const PlanKernel& kernel : plan->kernels)
      EXPECT_TRUE(symbols.defined.contains("_" + kernel.symbol));
    std::erase_if(symbols.used, [&](const auto& name) { return symbols.defined.contains(name); });
    EXPECT_THAT(symbols.used, testing::IsSubsetOf({"_bzero", "_memcpy", "_memmove", "_memset"}));
  }
}

}  // namespace
}  // namespace tenon
