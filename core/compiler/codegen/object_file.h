// Runs LLVM's back end.
#pragma once

#include <string>

#include "core/compiler/code_generator.h"

namespace tenon {

class GpuBackEnd;

// For a target in LLVM's spelling, whose back end the plugin has registered. By itself, for a CPU.
class LlvmGenerator : public CodeGenerator {
 public:
  absl::StatusOr<std::string> CompileObject(const KernelLibrary& library,
                                            absl::Span<const int> kernels,
                                            const Target& target) const final;
  absl::string_view ObjectExtension() const final;
  // Before any optimisation.
  std::string PrintIr(const KernelLibrary& library, const Target& target) const final;

 private:
  virtual const GpuBackEnd* gpu() const { return nullptr; }
};

// Sets one of LLVM's command-line options, for all later compiles. Call it before any.
void SetLlvmOption(const char* name, const char* value);

}  // namespace tenon
