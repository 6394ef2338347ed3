// The AMDGPU target and its linker.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "core/compiler/codegen/generate.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ELF.h"
#include "plugins/rocm/amdgpu_target.h"
#include "tests/gpu_code/kernels.h"

// The simulated runtime's.
extern "C" {
int hipInit(unsigned flags);
int hipModuleLoadDataEx(void** module, const void* image, unsigned count, int* options,
                        void** values);
}

namespace tenon {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// As much of AMD's code object manager as reads an object's target and metadata.
class Comgr {
 public:
  using Handle = uint64_t;

  Comgr(const char* library, const std::string& object) : library_(dlopen(library, RTLD_NOW)) {
    constexpr int kExecutable = 8;
    Call("amd_comgr_create_data", kExecutable, &data_);
    Call("amd_comgr_set_data", data_, object.size(), object.data());
  }
  Comgr(const Comgr&) = delete;
  Comgr& operator=(const Comgr&) = delete;
  ~Comgr() { Call("amd_comgr_release_data", data_); }

  std::string Isa() { return Text("amd_comgr_get_data_isa_name", data_); }

  // A field of the first kernel's metadata.
  std::string KernelField(const char* name) {
    Handle root = 0;
    Handle kernels = 0;
    Handle kernel = 0;
    Handle field = 0;
    Call("amd_comgr_get_data_metadata", data_, &root);
    Call("amd_comgr_metadata_lookup", root, "amdhsa.kernels", &kernels);
    Call("amd_comgr_index_list_metadata", kernels, size_t{0}, &kernel);
    Call("amd_comgr_metadata_lookup", kernel, name, &field);
    std::string text = Text("amd_comgr_get_metadata_string", field);
    for (Handle node : {field, kernel, kernels, root}) Call("amd_comgr_destroy_metadata", node);
    return text;
  }

 private:
  template <typename... Arguments>
  void Call(const char* name, Arguments... arguments) {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    ASSERT_NE(function, nullptr) << name;
    EXPECT_EQ(function(arguments...), 0) << name;
  }

  std::string Text(const char* name, Handle handle) {
    size_t size = 1;  // With the terminator.
    Call(name, handle, &size, static_cast<char*>(nullptr));
    std::string text(size - 1, '\0');
    Call(name, handle, &size, text.data());
    return text;
  }

  void* library_;
  Handle data_ = 0;
};

struct Gpu {
  const char* name;
  int wave_size;
};

class EveryGpu : public testing::TestWithParam<Gpu> {
 protected:
  static Target GetTarget() { return AmdgpuTarget(GetParam().name, GetParam().wave_size).value(); }
};

INSTANTIATE_TEST_SUITE_P(, EveryGpu,
                         testing::Values(Gpu{"gfx90a", 64}, Gpu{"gfx942", 64}, Gpu{"gfx1030", 32},
                                         Gpu{"gfx1030", 64}, Gpu{"gfx1100", 32}, Gpu{"gfx1100", 64},
                                         Gpu{"gfx1201", 32}, Gpu{"gfx1201", 64}),
                         [](const auto& test) {
                           return absl::StrCat(test.param.name, "_wave", test.param.wave_size);
                         });

// Counts the kernels in the object's bitcode.
void CheckCodeObject(const std::string& object, int& kernels) {
  const auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(object));
  EXPECT_EQ(file.getHeader().e_type, llvm::ELF::ET_DYN);
  EXPECT_EQ(file.getHeader().e_ident[llvm::ELF::EI_ABIVERSION],
            llvm::ELF::ELFABIVERSION_AMDGPU_HSA_V5);
  for (const auto& section : llvm::cantFail(file.sections())) {
    if (llvm::cantFail(file.getSectionName(section)) != ".tenon.bitcode") continue;
    EXPECT_EQ(section.sh_flags & llvm::ELF::SHF_ALLOC, 0);
    llvm::LLVMContext context;
    const llvm::StringRef bitcode(object.data() + section.sh_offset, section.sh_size);
    const auto module = llvm::cantFail(llvm::parseBitcodeFile({bitcode, ""}, context));
    for (const llvm::Function& function : *module) kernels += function.isDeclaration() ? 0 : 1;
  }
}

llvm::ArrayRef<uint32_t> TextOf(const std::string& object) {
  const auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(object));
  for (const auto& section : llvm::cantFail(file.sections())) {
    if (llvm::cantFail(file.getSectionName(section)) != ".text") continue;
    return {reinterpret_cast<const uint32_t*>(object.data() + section.sh_offset),
            section.sh_size / sizeof(uint32_t)};
  }
  return {};
}

TEST_P(EveryGpu, CompilesEveryOperationToCodeObjects) {
  const KernelLibrary library = EveryOperation();
  const auto objects = GenerateCode(library, GetTarget(), 2);
  ASSERT_TRUE(objects.ok()) << objects.status();
  int kernels = 0;
  for (const std::string& object : *objects) CheckCodeObject(object, kernels);
  EXPECT_EQ(kernels, library.size() - 1) << "all but the routine";
}

TEST_P(EveryGpu, IsReadByComgr) {
  const char* library = std::getenv("TENON_TEST_COMGR");
  if (library == nullptr) GTEST_SKIP() << "libamd_comgr is not installed";
  KernelWriter writer;
  writer.Store(writer.Load({ScalarType::kF32}));
  Comgr comgr(library, CompileOne(writer.kernel, GetTarget()).value());
  EXPECT_EQ(comgr.Isa(), absl::StrCat("amdgcn-amd-amdhsa--", GetParam().name));
  EXPECT_EQ(comgr.KernelField(".wavefront_size"), std::to_string(GetParam().wave_size));
  EXPECT_EQ(comgr.KernelField(".kernarg_segment_size"), "16");
  EXPECT_EQ(comgr.KernelField(".max_flat_workgroup_size"), "128");
  EXPECT_EQ(comgr.KernelField(".private_segment_fixed_size"), "0");
}

TEST(Amdgpu, IsKnownToTheSimulator) {
  ASSERT_EQ(hipInit(0), 0);
  const auto objects = GenerateCode(EveryOperation(), AmdgpuTarget("gfx90a", 64).value(), 2);
  ASSERT_TRUE(objects.ok()) << objects.status();
  for (const std::string& object : *objects) {
    void* module = nullptr;
    EXPECT_EQ(hipModuleLoadDataEx(&module, object.data(), 0, nullptr, nullptr), 0);
  }
}

// The division in floating point, which is wrong for some 24-bit dividends, is the only one that
// truncates a float.
TEST(Amdgpu, DividesTwentyFourBitsAsIntegers) {
  constexpr uint32_t kOpcodeMask = 0xFE01FE00;  // Of a VOP1 instruction.
  constexpr uint32_t kTruncateF32 = 0x7E003800;
  const auto divides_as_floats = [](ScalarType element) {
    KernelWriter writer;
    const auto compute = [&](Opcode opcode, const Values& operands) {
      return writer.Add({Operation::kCompute, {element}, operands, 0, opcode});
    };
    const Value eight = writer.Add({Operation::kConstant, {element}, {}, 8});
    const Value dividend = compute(Opcode::kShrU, {writer.Load({element}), eight});
    const Value divisor = compute(Opcode::kConvertU, {writer.Load({ScalarType::kI8})});
    writer.Store(compute(Opcode::kDivU, {dividend, divisor}));
    const std::string object = CompileOne(writer.kernel, AmdgpuTarget("gfx90a", 64)).value();
    return std::ranges::any_of(TextOf(object),
                               [](uint32_t word) { return (word & kOpcodeMask) == kTruncateF32; });
  };
  EXPECT_TRUE(divides_as_floats(ScalarType::kI16));
  EXPECT_FALSE(divides_as_floats(ScalarType::kI32));
}

// The pass that folds a shift into the next instruction's operand would sign-extend this one to 32
// bits.
TEST(Amdgpu, KeepsASixteenBitShiftApart) {
  constexpr uint32_t kOperandMask = 0x800001FF;  // The first of a VOP1 or VOP2 instruction.
  constexpr uint32_t kSdwa = 0xF9;
  KernelWriter writer;
  const auto compute = [&](ScalarType element, Opcode opcode, const Values& operands) {
    return writer.Add({Operation::kCompute, {element}, operands, 0, opcode});
  };
  const Value x = writer.Load({ScalarType::kI16});
  const Value eight = writer.Add({Operation::kConstant, {ScalarType::kI16}, {}, 8});
  const Value square = compute(ScalarType::kI16, Opcode::kMul, {x, x});
  const Value high = compute(ScalarType::kI16, Opcode::kShr, {square, eight});
  const Value wide = compute(ScalarType::kI32, Opcode::kConvertU, {high});
  writer.Store(compute(ScalarType::kI32, Opcode::kAdd, {wide, writer.Load({ScalarType::kI32})}));
  for (const char* when : {"at first", "after a link"}) {
    const std::string object = CompileOne(writer.kernel, AmdgpuTarget("gfx90a", 64)).value();
    for (const uint32_t word : TextOf(object)) EXPECT_NE(word & kOperandMask, kSdwa) << when;
  }
}

TEST(AmdgpuTarget, TakesTheNameThatHipGives) {
  const Target target = AmdgpuTarget("gfx90a:sramecc+:xnack-", 0).value();
  EXPECT_EQ(target.cpu, "gfx90a");
  EXPECT_EQ(target.gpu->warp_size, 64);
}

TEST(AmdgpuTarget, RefusesWhatLlvmWouldGuessAt) {
  for (const char* name : {"gfx9999", "gfx803", "gfx11-generic", "sm_90", ""}) {
    EXPECT_THAT(AmdgpuTarget(name, 0).status().ToString(),
                AllOf(HasSubstr(absl::StrCat("\"", name, "\"")), HasSubstr("gfx942")));
  }
  EXPECT_THAT(AmdgpuTarget("gfx90a", 32).status().ToString(), HasSubstr("no waves of 32"));
}

TEST(Lld, InstallsNoSignalHandler) {
  ASSERT_TRUE(CompileOne({.tasks = 5}, AmdgpuTarget("gfx942", 0)).ok());
  for (int number : {SIGINT, SIGSEGV, SIGTERM, SIGUSR1}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    EXPECT_THAT(action.sa_handler, testing::AnyOf(SIG_DFL, SIG_IGN)) << number;
  }
}

}  // namespace
}  // namespace tenon
