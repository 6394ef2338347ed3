// The seam between the compiler and an instruction set: kernels in, an object out.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/compiler/target.h"

namespace tenon {

class KernelLibrary;

// Several threads use one at once.
class CodeGenerator {
 public:
  virtual ~CodeGenerator() = default;

  // One object that defines these kernels.
  virtual absl::StatusOr<std::string> CompileObject(const KernelLibrary& library,
                                                    absl::Span<const int> kernels,
                                                    const Target& target) const = 0;

  // Whether an object may hold several kernels.
  virtual bool SharesObjects() const { return true; }

  // For dumps: the extension of an object's file, and the LLVM IR on the way to it, if any.
  virtual absl::string_view ObjectExtension() const = 0;
  virtual std::string PrintIr(const KernelLibrary&, const Target&) const { return ""; }
};

}  // namespace tenon
