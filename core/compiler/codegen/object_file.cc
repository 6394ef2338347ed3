#include "core/compiler/codegen/object_file.h"

#include <map>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "core/base/status.h"
#include "core/compiler/codegen/functions.h"
#include "core/compiler/codegen/generate.h"
#include "core/compiler/codegen/gpu_back_end.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

namespace tenon {
namespace {

struct LlvmFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// LLVM is linked privately, so none of this reaches another copy in the process.
void ConfigureLlvm(const Target& target) {
  llvm::install_fatal_error_handler(
      [](void*, const char* reason, bool) { throw LlvmFailure(reason); });
  if (target.gpu) return;
  // A CPU's kernels arrive with their addresses and constants hoisted and their values shared, and
  // the processor orders instructions itself. These passes took a third of the time, for no gain.
  for (const char* name :
       {"disable-lsr", "disable-constant-hoisting", "disable-mergeicmps",
        "disable-partial-libcall-inlining", "disable-early-taildup", "disable-tail-duplicate",
        "disable-postra-machine-licm", "disable-machine-sink", "disable-postra-machine-sink",
        "disable-machine-cse", "disable-ssc", "disable-early-ifcvt", "disable-post-ra",
        "disable-replace-with-vec-lib", "disable-expand-reductions",
        "disable-x86-domain-reassignment", "disable-x86-lea-opt", "no-x86-call-frame-opt",
        "x86-disable-avoid-SFB"}) {
    SetLlvmOption(name, "true");
  }
  for (const char* name : {"enable-misched", "enable-post-misched", "enable-shrink-wrap",
                           "x86-cmov-converter", "x86-machine-combiner"}) {
    SetLlvmOption(name, "false");
  }
}

// Without a handler, LLVM prints a warning, and exits on an error.
class ErrorCollector : public llvm::DiagnosticHandler {
 public:
  explicit ErrorCollector(std::string& errors) : stream_(errors) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    llvm::DiagnosticPrinterRawOStream printer(stream_);
    if (diagnostic.getSeverity() == llvm::DS_Error) diagnostic.print(printer);
    return true;
  }

 private:
  llvm::raw_string_ostream stream_;
};

// A back end, and the passes that write its output to `object`.
struct Generator {
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::SmallVector<char, 0> object;
  llvm::raw_svector_ostream stream{object};
  std::optional<llvm::legacy::PassManager> passes;
};

absl::StatusOr<std::unique_ptr<Generator>> NewGenerator(const Target& target) {
#if LLVM_VERSION_MAJOR >= 21
  const llvm::Triple triple(target.triple);
#else
  const std::string& triple = target.triple;
#endif
  std::string error;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  if (back_end == nullptr)
    return Unimplemented("no code generator for %s: %s", target.triple, error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const auto level = target.gpu ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::Less;
  auto generator = std::make_unique<Generator>();
  generator->machine.reset(back_end->createTargetMachine(triple, target.cpu, target.features,
                                                         options, llvm::Reloc::PIC_,
                                                         llvm::CodeModel::Small, level));
  return generator;
}

// A generator serves one thread at a time, and takes milliseconds to set up, so idle ones are kept.
class GeneratorPool {
 public:
  static GeneratorPool& Get() {
    static auto* const pool = new GeneratorPool;
    return *pool;
  }

  absl::StatusOr<std::unique_ptr<Generator>> Take(const Target& target) {
    std::call_once(configured_, ConfigureLlvm, target);
    const std::lock_guard lock(mutex_);
    const auto found = idle_.find(TargetKey(target));
    if (found == idle_.end()) return NewGenerator(target);
    return std::move(idle_.extract(found).mapped());
  }

  void Give(const Target& target, std::unique_ptr<Generator> generator) {
    const std::lock_guard lock(mutex_);
    idle_.emplace(TargetKey(target), std::move(generator));
  }

 private:
  std::once_flag configured_;
  std::mutex mutex_;
  std::multimap<std::string, std::unique_ptr<Generator>> idle_;
};

struct Job {
  std::unique_ptr<Generator> generator;
  std::string errors;
  llvm::LLVMContext context;
  llvm::Module module{"tenon", context};
};

absl::Status DefineKernels(const KernelLibrary& library, absl::Span<const int> kernels,
                           const Target& target, const GpuBackEnd* gpu, llvm::Module& module) {
  for (int number : kernels) {
    const Kernel& kernel = library[number];
    if (gpu == nullptr) {
      TENON_RETURN_IF_ERROR(DefineHostFunction(library, kernel, target, module));
    } else if (!kernel.is_routine) {
      TENON_RETURN_IF_ERROR(DefineGpuFunction(library, kernel, target, *gpu, module));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RunBackEnd(Job& job, const GpuBackEnd* gpu) {
  std::string complaint;
  if (llvm::raw_string_ostream stream(complaint); llvm::verifyModule(job.module, &stream)) {
    return Internal("code generation made invalid LLVM IR: %s", complaint);
  }
  Generator& generator = *job.generator;
  llvm::TargetMachine& machine = *generator.machine;
  if (gpu) TENON_RETURN_IF_ERROR(gpu->Prepare(job.module, machine));
  const auto type = gpu ? gpu->FileType() : llvm::CodeGenFileType::ObjectFile;
  if (!generator.passes &&
      machine.addPassesToEmitFile(generator.passes.emplace(), generator.stream, nullptr, type)) {
    return Unimplemented("LLVM cannot write objects for %s", machine.getTargetTriple().str());
  }
  generator.passes->run(job.module);
  if (gpu) generator.passes.reset();  // Only the CPU back ends are made to be run again.
  if (!job.errors.empty()) return Internal("LLVM failed on a kernel: %s", job.errors);
  std::string object(generator.object.begin(), generator.object.end());
  generator.object.clear();
  if (gpu) return gpu->MakeLoadable(std::move(object));
  return object;
}

}  // namespace

void SetLlvmOption(const char* name, const char* value) {
  llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name);
  if (option != nullptr) option->addOccurrence(0, name, value);
}

absl::StatusOr<std::string> LlvmGenerator::CompileObject(const KernelLibrary& library,
                                                         absl::Span<const int> kernels,
                                                         const Target& target) const {
  auto job = std::make_unique<Job>();
  TENON_ASSIGN_OR_RETURN(job->generator, GeneratorPool::Get().Take(target));
  job->context.setDiscardValueNames(true);
  job->context.setDiagnosticHandler(std::make_unique<ErrorCollector>(job->errors));
  job->module.setDataLayout(job->generator->machine->createDataLayout());
#if LLVM_VERSION_MAJOR >= 21
  job->module.setTargetTriple(job->generator->machine->getTargetTriple());
#else
  job->module.setTargetTriple(target.triple);
#endif
  std::string object;
  try {
    TENON_RETURN_IF_ERROR(DefineKernels(library, kernels, target, gpu(), job->module));
    TENON_ASSIGN_OR_RETURN(object, RunBackEnd(*job, gpu()));
  } catch (const LlvmFailure& failure) {
    // LLVM was unwound without its destructors, so nothing that it touched can be freed.
    [[maybe_unused]] const Job* abandoned = job.release();
    return Internal("LLVM failed on a kernel: %s", failure.what());
  } catch (...) {
    [[maybe_unused]] const Job* abandoned = job.release();
    throw;
  }
  std::unique_ptr<Generator> generator = std::move(job->generator);
  job.reset();
  GeneratorPool::Get().Give(target, std::move(generator));
  return object;
}

absl::string_view LlvmGenerator::ObjectExtension() const {
  return gpu() && gpu()->FileType() == llvm::CodeGenFileType::AssemblyFile ? "ptx" : "o";
}

std::string LlvmGenerator::PrintIr(const KernelLibrary& library, const Target& target) const {
  llvm::LLVMContext context;
  llvm::Module module("tenon", context);
  std::vector<int> kernels(library.size());
  std::iota(kernels.begin(), kernels.end(), 0);
  std::string text(DefineKernels(library, kernels, target, gpu(), module).message());
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

}  // namespace tenon
